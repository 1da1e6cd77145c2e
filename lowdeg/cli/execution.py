"""The options that control a computation, and the progress bar for a long one."""

import sys
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from typing import Annotated, Any

from cyclopts import Group, Parameter

from lowdeg._support import Progress
from lowdeg.errors import LowdegError

_WORKER_GROUP = Group("Workers", sort_key=9)
Jobs = Annotated[int, Parameter(group=_WORKER_GROUP, help="The number of worker processes; -1 for one on each core.")]
SchedulerAddress = Annotated[
    str | None,
    Parameter(group=_WORKER_GROUP, help="Run on the Dask cluster at this address, such as tcp://10.0.0.5:8786."),
]


_DELAY_SECONDS = 0.5


def select_options(subject: str, allowed_names: Collection[str], /, **options: Any) -> dict[str, Any]:
    """Return the `options` that are not None. Raise if one is not in `allowed_names`, those that `subject` takes."""
    specified = {name: value for name, value in options.items() if value is not None}
    if unused := [name for name in specified if name not in allowed_names]:
        raise LowdegError(f"{'-' if len(unused[0]) == 1 else '--'}{unused[0]} does not apply to {subject}")
    return specified


@contextmanager
def show_progress(label: str) -> Iterator[Progress | None]:
    """Yield a callback that draws a progress bar on stderr after `_DELAY_SECONDS`, or None if it is no terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    next_update_time, bar = time.monotonic() + _DELAY_SECONDS, None

    def update_bar(fraction: float) -> None:
        nonlocal next_update_time, bar
        if time.monotonic() < next_update_time:
            return
        if bar is None:
            from rich import console, progress

            bar = stack.enter_context(progress.Progress(console=console.Console(stderr=True), transient=True))
            # Ctrl-C terminates the process immediately, and would leave the cursor hidden.
            bar.console.show_cursor()
            bar.add_task(label, total=1)
        bar.update(bar.task_ids[0], completed=fraction, refresh=True)
        next_update_time = time.monotonic() + 0.1

    with ExitStack() as stack:
        yield update_bar
