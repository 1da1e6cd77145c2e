"""Ctrl-C, a kill, a closed pipe, a full disk and a lack of memory, each in a real process."""

import os
import resource
import signal
import time
from pathlib import Path

import pytest
from processes import run_expecting_error, run_process, start_process, wait_for_result

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not os.path.exists("/proc/self/stat"), reason="needs Linux's /proc and /dev/full"),
]

TABLE = "table --mu Rademacher -n 100 -d 1:400 -D 4"
SWEEP = "simulate --mu Rademacher -n 4000 -d 20,40 --trials 100 --format csv"
SIGINT_RESULT = (-signal.SIGINT, "", "")
# Sends SIGINT at the first audit event that meets a condition.
INTERRUPT_SCRIPT = """
import os, sys
sys.addaudithook(lambda event, details: {} and os.kill(0, 2))
from _lowdeg_command import main
sys.exit(main())
"""


def wait_until(condition, process):
    deadline = time.monotonic() + 60
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.005)


def read_status_fields(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def read_cpu_seconds(pid):
    return int(read_status_fields(pid)[11]) / os.sysconf("SC_CLK_TCK")


def count_saved_batches(path):
    return path.read_bytes().count(b"\n") if path.exists() else 0


@pytest.mark.parametrize(
    "command",
    [
        "advantage --mu 'StudentT(30000)' -n 100 -d 100 -D 20000 --digits 1000",
        "table --mu 'SparseRademacher(rho)' --set rho=lin:0.1:0.2:300 -n 1000:1300 -d 100:150 -D 200 -o table.csv",
    ],
)
def test_sigint_interrupts_native_call(command, tmp_path):
    with start_process(command, tmp_path) as process:
        wait_until(lambda: read_cpu_seconds(process.pid) > 1.2, process)
        os.killpg(process.pid, signal.SIGINT)
        # Death by the signal shows that the kernel terminated the process, with no Python handler involved.
        assert wait_for_result(process) == SIGINT_RESULT
    assert not os.listdir(tmp_path)


def test_sigint_during_import_prints_nothing(tmp_path):
    script = INTERRUPT_SCRIPT.format("event == 'import' and details[0] == 'numpy'")
    assert run_process(TABLE, tmp_path, script=script) == SIGINT_RESULT


def test_sigint_during_write_preserves_file_and_removes_temporary(tmp_path):
    (tmp_path / "table.csv").write_text("old")
    script = INTERRUPT_SCRIPT.format("event == 'os.rename' and '.lowdeg-' in str(details[0])")
    assert run_process(f"{TABLE} -o table.csv", tmp_path, script=script) == (130, "", "")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"table.csv": "old"}


def test_sigint_terminates_workers(tmp_path):
    command = f"{SWEEP.replace('100', '1e5')} --jobs 2 --checkpoint run.txt"
    with start_process(command, tmp_path) as process:
        wait_until(lambda: count_saved_batches(tmp_path / "run.txt") > 10, process)
        os.killpg(process.pid, signal.SIGINT)
        # An orphan would hold stderr open.
        assert wait_for_result(process) == (130, "", "")


def test_killed_sweep_resumes_to_identical_table(tmp_path, run_cli):
    command, checkpoint = f"{SWEEP} --checkpoint run.txt", tmp_path / "run.txt"
    with start_process(command, tmp_path) as process:
        wait_until(lambda: count_saved_batches(checkpoint) > 2, process)
        process.kill()
        assert wait_for_result(process) == (-signal.SIGKILL, "", "")
    saved_content = checkpoint.read_bytes()
    resumed = run_cli(SWEEP, "--checkpoint", checkpoint)
    assert resumed == run_cli(SWEEP) and resumed[0] == 0
    assert checkpoint.read_bytes().startswith(saved_content + b"\n")


@pytest.mark.parametrize("command", [TABLE, "--help"])
def test_closed_pipe_prints_nothing(command, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe:
        status, _, errors = run_process(command, tmp_path, stdout=pipe)
    assert status != 0 and errors == ""


@pytest.mark.parametrize("command", [TABLE, "advantage --mu Rademacher -n 9 -d 9 -D 4", "--help"])
def test_full_disk_on_stdout_prints_one_error(command, tmp_path):
    with open("/dev/full", "w") as full:
        assert (
            run_expecting_error(command, tmp_path, stdout=full)
            == "lowdeg: cannot write the output: No space left on device\n"
        )


def test_file_size_limit_leaves_no_file(tmp_path):
    message = run_expecting_error(f"{TABLE} -o table.csv", tmp_path, resource_limits={resource.RLIMIT_FSIZE: 1000})
    assert message == "lowdeg: cannot write table.csv: File too large\n"
    assert not os.listdir(tmp_path)


def test_out_of_memory_prints_one_error(tmp_path):
    command = "table --mu Rademacher -n 1e19999:1e19999+1e6 -d 9 -D 4"
    assert "out of memory" in run_expecting_error(command, tmp_path, resource_limits={resource.RLIMIT_AS: 400 << 20})
