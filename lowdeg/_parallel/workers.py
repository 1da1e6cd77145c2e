"""The `jobs` and `scheduler` options, and the pool that they select."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from lowdeg._parallel.pool import Pool
from lowdeg._parameters import Number, parse_integer
from lowdeg._support import raise_on_interrupt
from lowdeg.errors import LowdegError

if TYPE_CHECKING:
    from distributed import Client

type Scheduler = str | Client | None

WORKER_OPTIONS = ("jobs", "scheduler")


class Workers(NamedTuple):
    jobs: int = 1
    """The number of local processes. It is 1 with a scheduler."""
    scheduler: Scheduler = None

    @classmethod
    def parse(cls, jobs: Number, scheduler: Scheduler) -> Workers:
        """Validate the options. A negative `jobs` means the core count + 1 + `jobs`, as in joblib."""
        if not (job_count := parse_integer(jobs, "jobs", at_least=-1024, at_most=1024)):
            raise LowdegError("jobs must not be 0; give the number of workers, or -1 for one on each core")
        if scheduler is not None or job_count == 1:
            return cls(1, scheduler)
        from joblib import cpu_count, parallel_config

        # Without arguments, this gives the caller's configuration. Of joblib's backends, only Dask's has a client.
        with parallel_config() as config:
            if (client := getattr(config["backend"], "client", None)) is not None:
                return cls(1, client)
        return cls(job_count if job_count > 0 else max(int(cpu_count()) + 1 + job_count, 1))

    @contextmanager
    def open_pool(self) -> Iterator[Pool]:
        """Yield the pool. Ctrl-C raises KeyboardInterrupt in the block, so that workers stop and queues are cleared."""
        if self.scheduler is not None:
            from lowdeg._parallel.dask_pool import open_dask_pool

            with raise_on_interrupt(), open_dask_pool(self.scheduler) as pool:
                yield pool
        elif self.jobs > 1:
            from lowdeg._parallel.process_pool import LocalPool

            with raise_on_interrupt():
                yield LocalPool(self.jobs)
        else:
            yield Pool()


SERIAL = Workers()
