"""Runs lowdeg in a subprocess, with limits on CPU time and memory that make an excessive run fail."""

import os
import resource
import shlex
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

MEMORY_LIMIT_BYTES = 1 << 30
_CPU_LIMIT_SECONDS = 20
# Each BLAS thread adds to the address space. stdout is buffered, as it is by default.
_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": str(Path(__file__).parents[1]), "PYTHONUNBUFFERED": ""}


@contextmanager
def start_process(command, working_directory, *, script=None, stdout=subprocess.PIPE, resource_limits=None):
    """Start `command` in a new process group, as a shell would. `script` is Python code that replaces `-m lowdeg`."""

    def configure_process():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        for resource_id, limit in {
            resource.RLIMIT_AS: MEMORY_LIMIT_BYTES,
            resource.RLIMIT_CPU: _CPU_LIMIT_SECONDS,
            **(resource_limits or {}),
        }.items():
            resource.setrlimit(resource_id, (limit, limit))

    with subprocess.Popen(
        [sys.executable, *(("-c", script) if script else ("-m", "lowdeg")), *shlex.split(command)],
        cwd=working_directory,
        env=os.environ | _ENVIRONMENT,
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=configure_process,
    ) as process:
        try:
            yield process
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def wait_for_result(process):
    """Return the exit status, stdout and stderr. Workers share stderr, so this waits for them too."""
    output, errors = process.communicate(timeout=60)
    return process.returncode, output or "", errors


def run_process(command, working_directory, **options):
    with start_process(command, working_directory, **options) as process:
        return wait_for_result(process)


def run_expecting_error(command, working_directory, **options):
    """Assert that `command` exits with status 2 and a one-line error message, and return that message."""
    status, output, errors = run_process(command, working_directory, **options)
    assert (status, output) == (2, ""), errors
    assert errors.startswith("lowdeg: ") and errors.count("\n") == 1 and len(errors) < 300, errors
    return errors
