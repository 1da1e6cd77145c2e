"""Check an installed lowdeg against the checkout given as the argument. `.ci/wheel` runs this script."""

import doctest
import importlib
import re
import subprocess
import sys
from importlib.metadata import files
from pathlib import Path

import lowdeg


def run_shell(command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, shell=True, capture_output=True, text=True, timeout=120)


def check_contents(checkout: Path) -> None:
    assert Path(lowdeg.__file__).is_relative_to(sys.prefix), lowdeg.__file__
    installed_files = {str(path): path for path in files("lowdeg") or ()}
    assert "lowdeg/py.typed" in installed_files
    licenses = [path.read_text() for path in installed_files.values() if path.name == "LICENSE"]
    assert licenses == [(checkout / "LICENSE").read_text()]
    for package in checkout.glob("lowdeg/**/__init__.py"):
        importlib.import_module(".".join(package.parent.relative_to(checkout).parts))


def check_readme(readme: Path) -> None:
    examples = doctest.testfile(str(readme), module_relative=False, encoding="utf-8")
    assert examples.attempted and not examples.failed
    text = readme.read_text(encoding="utf-8")
    transcripts = re.findall(r"^\$ (lowdeg .*)\n((?:(?!\$ |```).*\n)*)", text, re.MULTILINE)
    first_commands = re.findall(r"\.venv/bin/(lowdeg .*)", text)
    assert transcripts and first_commands
    for command, expected_output in transcripts:
        result = run_shell(command)
        assert (result.returncode, result.stdout, result.stderr) == (0, expected_output, ""), result
    for command in first_commands:
        result = run_shell(command)
        assert result.returncode == 0 and result.stdout and not result.stderr, result


def check_missing_extra() -> None:
    result = run_shell(
        "lowdeg sample --model 'TensorPCA(20, Sphere(4))' -o A.npy && lowdeg recover A.npy --method sum_of_squares"
    )
    assert result.returncode == 2 and re.fullmatch(r"lowdeg: .*\bsdp\b.*\n", result.stderr), result


if __name__ == "__main__":
    check_contents(Path(sys.argv[1]))
    check_readme(Path(sys.argv[1], "README.md"))
    check_missing_extra()
    print("The installed package works.")
