import shlex
import signal

import pytest
from hypothesis import HealthCheck, settings

from lowdeg.cli import main

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# A background job starts with SIGINT ignored, and child processes would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def run_cli(capsys):
    """Return a function that runs a command in this process, and returns its exit status, stdout and stderr."""

    def run_main(command, *extra_arguments):
        status = main([*shlex.split(command), *map(str, extra_arguments)])
        return status, *capsys.readouterr()

    return run_main
