"""Checkpoint validation and locking, and files in earlier formats."""

import io
import json
import subprocess
import sys
import zlib
from pathlib import Path

import pandas as pd
import pytest
from checkpoint_cases import CASES, MODEL, create_exceedance_test, detect, recover
from pandas.testing import assert_frame_equal
from simulation_cases import FAMILY, SPARSE_MODEL

import lowdeg as ld
from lowdeg import simulate
from lowdeg.simulate.checkpoint import Checkpoint

FIXTURES = Path(__file__).parents[1] / "fixtures"
COMMANDS = {
    "detection": "simulate --mu 'SparseRademacher(0.1)' -n 20000 -d 20,300 --trials 30 --seed 5",
    "recovery": "simulate recovery --mu 'Rademacher()' -n 2000 -d 10,40 --trials 6 --seed 5",
}
STORED_CHECKPOINTS = {
    version: json.loads((FIXTURES / f"checkpoints-v{version}.json").read_text()) for version in (1, 2)
}


def create_column_sum_test(column):
    return lambda Y: Y[:, column].sum()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run"


def read_fixture(name, version=1):
    return STORED_CHECKPOINTS[version][name].encode()


def list_batch_keys(content):
    records = (json.loads(line[9:]) for line in content.split(b"\n")[1:])
    return [tuple(record[:2]) for record in records if isinstance(record, list)]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seed": 1}, "seed = 0, not 1"),
        ({"trials": 21}, "trials = 20, not 21"),
        ({"calibration": 21}, "calibration = 20, not 21"),
        ({"level": 0.1}, "level = 0.05, not 0.1"),
        ({"rho": [0.3]}, "models = "),
        ({"test": "centred"}, "not centred"),
        ({"test": lambda Y: Y[:, 0].max()}, "it has test = "),
        ({"test": create_column_sum_test(1)}, "it has test = "),
    ],
)
def test_changed_settings_are_rejected(tmp_path, change, cause):
    path = tmp_path / "run"
    options = {"test": create_column_sum_test(0), "trials": 20, "calibration": 20, "rho": [0.2], "n": 30, "d": 3}
    options["checkpoint"] = path
    simulate.detection(FAMILY, **options)
    content = path.read_bytes()
    with pytest.raises(ld.LowdegError, match=f"another experiment.*{cause}"):
        simulate.detection(FAMILY, **options | change)
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"format": "lowdeg checkpoint", "version": 3}', "format version 3, not 1 or 2"),
        (b"n,d\n1,2\n", "not a lowdeg checkpoint"),
        (b"\x80\x04K\x01.", "not a lowdeg checkpoint"),
    ],
)
def test_foreign_file_is_not_modified(tmp_path, content, cause):
    (path := tmp_path / "run").write_bytes(content)
    with pytest.raises(ld.LowdegError, match=cause):
        simulate.detection(SPARSE_MODEL, checkpoint=path)
    assert path.read_bytes() == content


@pytest.mark.slow
@pytest.mark.parametrize("name", COMMANDS)
def test_format_1_commands_resume(run_cli, path, name):
    content = (FIXTURES / f"{name}-v1.checkpoint").read_bytes()
    path.write_bytes(content[:-150])
    status, output, errors = run_cli(COMMANDS[name], "--format", "csv", "--checkpoint", path)
    assert (status, errors) == (0, "")
    assert path.read_bytes().startswith(content[:-150])
    assert path.read_bytes().count(b" [0,1,") == 1
    # Format 1 stores trials only. Intervals and critical values depend on the current defaults.
    expected = pd.read_csv(FIXTURES / f"{name}-v1.csv").filter(regex="^(?!.*_low|.*_high|false_|critical_)")
    assert_frame_equal(pd.read_csv(io.StringIO(output))[expected.columns], expected, rtol=1e-4)


@pytest.mark.slow
def test_format_1_truncation_preserves_complete_lines(path):
    content = (FIXTURES / "recovery-v1.checkpoint").read_bytes()
    settings, keys = json.loads(content.split(b"\n")[0])["settings"], list_batch_keys(content)
    for length in range(len(content) + 1):
        path.write_bytes(content[:length])
        assert [key for key, _ in Checkpoint(path, settings).read_batches()] == keys[: content[:length].count(b"]]]")]


@pytest.mark.parametrize("length", [0, 1, 20, 100])
def test_truncated_header_is_rewritten(path, length):
    path.write_bytes(read_fixture("Laplace")[:length])
    assert CASES["Laplace"](checkpoint=path).equals(CASES["Laplace"]())
    assert len(list_batch_keys(path.read_bytes())) == 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("version", "name"), [(version, name) for version in STORED_CHECKPOINTS for name in STORED_CHECKPOINTS[version]]
)
def test_stored_fixtures_resume_without_new_batches(path, name, version):
    path.write_bytes(content := read_fixture(name, version))
    CASES[name](checkpoint=path)
    assert path.read_bytes().startswith(content)
    appended = [line[9:10] for line in path.read_bytes()[len(content) :].split(b"\n")[1:]]
    # A settings record means that the stored fingerprints differed, and the file was verified by a replay.
    assert appended == [] or (appended == [b"{"] and version == 1 and name.startswith("replayed"))


def test_migrated_file_compares_fingerprints(path):
    path.write_bytes(read_fixture("replayed-user-test"))
    with pytest.raises(ld.LowdegError, match="does not repeat"):
        detect(MODEL, test=create_exceedance_test(0.5), checkpoint=path)
    for _ in range(2):
        assert CASES["replayed-user-test"](checkpoint=path).equals(CASES["replayed-user-test"]())
    assert path.read_bytes().count(b'{"experiment":"') == 1
    with pytest.raises(ld.LowdegError, match="it has test = "):
        detect(MODEL, test=create_exceedance_test(2 + 1e-12), checkpoint=path)


def test_format_1_rejects_perturbed_model(path):
    path.write_bytes(read_fixture("smoothed"))
    with pytest.raises(ld.LowdegError, match="another experiment"):
        recover(ld.PlantedDirection(ld.Rademacher().smoothed(0.1001), ld.Sphere(3), 12), checkpoint=path)


def test_batches_from_two_runs_are_rejected(path):
    first, second = (read_fixture(name).split(b"\n") for name in ("Laplace", "Uniform"))
    for lines, cause in (([*first, *second[1:]], "mixes two runs"), ([*first[:3], second[3]], "does not repeat")):
        path.write_bytes(b"\n".join(lines))
        with pytest.raises(ld.LowdegError, match=cause):
            CASES["Laplace"](checkpoint=path)
    path.write_bytes(b"\n".join([*first, *first[1:]]))
    assert CASES["Laplace"](checkpoint=path).equals(CASES["Laplace"]())


@pytest.mark.parametrize("payload", [b"[9,0,[[1,1,1]]]", b"[0,-1,[[1,1,1]]]", b"[0,0,1]", b"[0,0,[[1]]]"])
def test_invalid_batch_key_or_shape_is_rejected(path, payload):
    path.write_bytes(read_fixture("Laplace") + b"\n%08x %s" % (zlib.crc32(payload), payload))
    with pytest.raises(ld.LowdegError, match="does not fit"):
        CASES["Laplace"](checkpoint=path)


def test_lock_excludes_second_run_through_symlink(path):
    (link := path.with_name("link")).symlink_to(path)

    def start_second_run(fraction):
        if fraction < 1:
            with pytest.raises(ld.LowdegError, match="in use by another run"):
                recover(MODEL, checkpoint=link)

    assert recover(MODEL, checkpoint=path, progress=start_second_run).equals(recover(MODEL, checkpoint=link))
    assert set(path.parent.iterdir()) == {path, link}


@pytest.mark.slow
def test_killed_run_releases_lock(path):
    program = (
        "import sys; from checkpoint_cases import *\n"
        "recover(MODEL, checkpoint=sys.argv[1], progress=lambda _: (print(flush=True), input()))"
    )
    program = f"import sys; sys.path[:0] = {[str(FIXTURES.parent), str(FIXTURES.parents[1])]}; {program}"
    with subprocess.Popen([sys.executable, "-c", program, path], stdin=-1, stdout=-1) as process:
        try:
            assert process.stdout.readline()
            with pytest.raises(ld.LowdegError, match="in use by another run"):
                recover(MODEL, checkpoint=path)
        finally:
            process.kill()
    assert recover(MODEL, checkpoint=path).equals(recover(MODEL))
