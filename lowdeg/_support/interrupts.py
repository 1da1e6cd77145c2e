"""SIGINT handling for the command line."""

# `signal` wraps this module, and importing it would increase the start-up time.
import _signal  # type: ignore[import-not-found]
import threading
from collections.abc import Iterator
from contextlib import contextmanager


def exit_immediately_on_interrupt() -> None:
    """Restore the default SIGINT action, as Python's handler would wait for FLINT or LAPACK to return."""
    if _signal.getsignal(_signal.SIGINT) is _signal.default_int_handler:
        _signal.signal(_signal.SIGINT, _signal.SIG_DFL)


@contextmanager
def raise_on_interrupt() -> Iterator[None]:
    """Make SIGINT raise KeyboardInterrupt inside the block, so that its cleanup code runs."""
    if _signal.getsignal(_signal.SIGINT) != _signal.SIG_DFL or threading.current_thread() != threading.main_thread():
        yield
        return
    _signal.signal(_signal.SIGINT, _signal.default_int_handler)
    try:
        yield
    finally:
        exit_immediately_on_interrupt()
