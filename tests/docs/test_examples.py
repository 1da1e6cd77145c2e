"""Run every command in the help, the README and docs/. The Python examples run as doctests."""

import importlib
import pkgutil
import re
import shlex
from pathlib import Path

import pytest

from lowdeg.cli import commands

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
PAGES = {page.name: page.read_text() for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
INDENTED_COMMAND = re.compile(r"^ +lowdeg (.*)", re.MULTILINE)
TRANSCRIPTS = re.findall(r"^\$ lowdeg (.*)\n((?:(?!\$ |```).*\n)*)", "".join(PAGES.values()), re.MULTILINE)
SUBCOMMANDS = [
    name
    for module in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}.")
    for name in importlib.import_module(module.name).COMMANDS
]


@pytest.fixture(autouse=True)
def use_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_examples(run_cli, examples):
    assert examples
    for example in examples:
        status, output, errors = run_cli(example)
        arguments = shlex.split(example)
        assert status == 0, errors
        assert Path(arguments[arguments.index("-o") + 1]).stat().st_size if "-o" in arguments else output
        # `recover` reports its verdict on stderr.
        assert not errors or arguments[0] == "recover"


@pytest.mark.parametrize("subcommand", ["", *SUBCOMMANDS])
def test_help_examples_run_at_narrow_terminal_width(run_cli, subcommand, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    run_examples(run_cli, INDENTED_COMMAND.findall(run_cli(f"{subcommand} --help")[1]))


# The example of a cluster needs one, so it runs in test_cluster.py.
@pytest.mark.parametrize(
    "page", [name for name in PAGES if INDENTED_COMMAND.search(PAGES[name]) and name != "cluster.md"]
)
def test_documented_commands_run(run_cli, page):
    run_examples(run_cli, INDENTED_COMMAND.findall(PAGES[page]))


@pytest.mark.parametrize(("command", "expected_output"), TRANSCRIPTS, ids=[command for command, _ in TRANSCRIPTS])
def test_transcripts_match_output(run_cli, command, expected_output):
    assert run_cli(command) == (0, expected_output, "")
