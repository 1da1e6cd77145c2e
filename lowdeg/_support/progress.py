"""Progress reporting through a context variable, so that the callback is not an argument of every call."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

type Progress = Callable[[float], None]
"""A callback that periodically receives the completed fraction of the work, from 0 to 1."""

_listener: ContextVar[Progress | None] = ContextVar("progress", default=None)


def report_progress(fraction: float) -> None:
    if (listener := _listener.get()) is not None:
        listener(fraction)


@contextmanager
def track_progress(progress: Progress | None) -> Iterator[None]:
    """Send the block's reports to `progress`. The fraction never decreases, even when work is repeated."""
    max_fraction = 0.0

    def report_max_fraction(fraction: float) -> None:
        nonlocal max_fraction
        max_fraction = max(max_fraction, fraction)
        if progress is not None:
            progress(max_fraction)

    with _listener.set(report_max_fraction if progress else None):
        yield
        report_progress(1.0)


@contextmanager
def track_stage(start: float, end: float) -> Iterator[None]:
    """Map the block's progress to the interval from `start` to `end` of the enclosing work."""
    outer_listener = _listener.get()
    with _listener.set(outer_listener and (lambda fraction: outer_listener(start + fraction * (end - start)))):
        yield
    report_progress(end)
