"""One call at three sizes, each measured in a process of its own."""

import math
import multiprocessing
import os
import resource
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from typing import NamedTuple

import lowdeg as ld

TIMEOUT_SECONDS = 20
_RSS_PER_MEGABYTE = 1 << (20 if sys.platform == "darwin" else 10)


@dataclass(frozen=True)
class Job:
    """`call`, `setup` and `baseline` are Python in `size`; a call that starts with `lowdeg ` is a command line."""

    call: str
    sizes: tuple[int, int, int]
    setup: str = ""
    subject: str = ""
    baseline: str | None = None


class Measurement(NamedTuple):
    seconds: float
    megabytes: float = math.nan
    error_message: str = ""


def _get_peak_megabytes(usage_scope):
    return resource.getrusage(usage_scope).ru_maxrss / _RSS_PER_MEGABYTE


def _measure_command(line, namespace):
    # The command reports its own peak: a child's count would start from this process's size.
    program = (
        "import sys; from lowdeg.cli import main; status = main(); from pathlib import Path;"
        "Path('peak').write_text(Path('/proc/self/status').read_text()); sys.exit(status)"
    )
    arguments = shlex.split(eval(f"f{line!r}", namespace))[1:]
    start = time.perf_counter()
    process = subprocess.run(
        [sys.executable, "-c", program, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    seconds = time.perf_counter() - start
    if process.returncode not in (0, 2):
        raise RuntimeError(process.stderr.decode())
    with open("peak") as status:
        kilobytes = next(int(row.split()[1]) for row in status if row.startswith("VmHWM"))
    return Measurement(seconds, kilobytes / 1024, process.stderr.decode().strip() if process.returncode else "")


def _measure_call(code, namespace):
    before, start, error_message = _get_peak_megabytes(resource.RUSAGE_SELF), time.perf_counter(), ""
    try:
        eval(code, namespace)
    except ld.LowdegError as error:
        error_message = str(error)
    return Measurement(time.perf_counter() - start, _get_peak_megabytes(resource.RUSAGE_SELF) - before, error_message)


def _run_child(code, setup, namespace, working_directory, sender):
    os.setpgrp()
    os.chdir(working_directory)
    exec(setup, namespace)
    sender.send("ready")
    sender.send((_measure_command if code.startswith("lowdeg ") else _measure_call)(code, namespace))


def measure_in_subprocess(code, setup, namespace):
    """Run `code` in a fork, which has the libraries loaded and nothing cached. A timeout gives an infinite time."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    with tempfile.TemporaryDirectory() as working_directory, receiver:
        child = context.Process(target=_run_child, args=(code, setup, namespace, working_directory, sender))
        child.start()
        sender.close()
        try:
            receiver.recv()
            return receiver.recv() if receiver.poll(TIMEOUT_SECONDS) else Measurement(math.inf)
        except EOFError:
            return Measurement(math.nan, error_message="FAILED")
        finally:
            os.killpg(child.pid, signal.SIGKILL)
            child.join()
