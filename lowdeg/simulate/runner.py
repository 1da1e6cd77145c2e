"""Runs batches of trials. Each batch has its own seed, so neither the workers nor an interruption changes a result."""

import math
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, partial
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from lowdeg._parallel import SERIAL
from lowdeg._support import Floats, report_progress, track_progress
from lowdeg._support.memory import UNCHECKED_MEMORY_BYTES, get_available_memory
from lowdeg.errors import LowdegError
from lowdeg.models.trials import Batch, Cost
from lowdeg.simulate.checkpoint import BatchKey, Checkpoint
from lowdeg.simulate.options import RunOptions

# One core takes days to draw this many.
MAX_RANDOM_NUMBERS = 10**14


@dataclass(frozen=True)
class Task:
    """`trial_count` trials of one experiment, in batches whose size is set by `cost`."""

    run_trials: Batch
    trial_count: int
    result_shape: tuple[int, ...]
    """The shape of one trial's result."""
    cost: Cost
    stream: int = 0
    """Tasks on different streams draw independent random numbers."""

    @property
    def batch_starts(self) -> range:
        """The index of the first trial of each batch."""
        return range(0, self.trial_count, self.cost.batch)

    @property
    def progress_weight(self) -> int:
        """The weight of one trial in the reported progress."""
        return max(self.cost.work, 1)

    def run_batch(self, seed: int, start: int) -> Floats:
        """Run the batch whose first trial has index `start`."""
        seed_sequence = np.random.SeedSequence(seed, spawn_key=(self.stream, start))
        batch_size = min(self.cost.batch, self.trial_count - start)
        return self.run_trials(batch_size, np.random.Generator(np.random.SFC64(seed_sequence)))


def require_memory(bytes_per_worker: int, worker_count: int = 1) -> None:
    required = bytes_per_worker * worker_count
    if required > UNCHECKED_MEMORY_BYTES and required > (available := get_available_memory()):
        max_jobs = available // bytes_per_worker
        hint = f"use jobs={max_jobs} or fewer" if max_jobs else "make the model smaller"
        raise LowdegError(
            f"the simulation needs about {Decimal(required) / 10**9:.3g} GB of memory, "
            f"but {available / 1e9:.3g} GB is available; {hint}"
        )


def require_within_limits(tasks: Sequence[Task], worker_count: int) -> None:
    """Raise an error if the batches or their results exceed the memory, or the trials draw too many numbers."""
    require_memory(max(task.cost.memory for task in tasks), worker_count)
    require_memory(sum(16 * task.trial_count * (math.prod(task.result_shape) + 1) for task in tasks))
    if (number_count := sum(task.trial_count * task.cost.work for task in tasks)) > MAX_RANDOM_NUMBERS:
        raise LowdegError(
            f"the simulation would draw {Decimal(number_count):.2g} random numbers, and the limit is "
            f"{MAX_RANDOM_NUMBERS:.0e}; make the model smaller or reduce trials"
        )


@cache
def _get_thread_controller() -> Any:
    """Return the controller that limits trials to one thread, since BLAS rounding depends on the thread count.

    threadpoolctl cannot limit Apple's Accelerate, which reads VECLIB_MAXIMUM_THREADS when a process starts.
    """
    # SciPy loads a second BLAS, and the controller sees only the libraries that are already loaded.
    import scipy.linalg  # noqa: F401

    return ThreadpoolController()


def _run_batch_on_one_thread(task: Task, seed: int, start: int) -> Floats:
    for library in _get_thread_controller().lib_controllers:
        # threadpoolctl 3.8 ignores a limit if another thread has set one, as a worker's start-up script may.
        if hasattr(library, "clear_controlling_thread"):
            library.clear_controlling_thread(force=True)
    with _get_thread_controller().limit(limits=1):
        return task.run_batch(seed, start)


class _Results:
    """The finished batches of every task. `is_done[task_index]` is set at the first trial of each."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        self.tasks = tasks
        self.arrays: list[Floats] = [np.empty((task.trial_count, *task.result_shape)) for task in tasks]
        self.is_done = [np.zeros(task.trial_count, dtype=bool) for task in tasks]
        self._completed_work, self._total_work = 0, sum(task.trial_count * task.progress_weight for task in tasks)

    def get_batch(self, task_index: int, start: int) -> Floats:
        return self.arrays[task_index][start : start + self.tasks[task_index].cost.batch]

    def add_batch(self, task_index: int, start: int, values: Floats) -> None:
        self.get_batch(task_index, start)[:], self.is_done[task_index][start] = values, True
        self._completed_work += len(values) * self.tasks[task_index].progress_weight
        report_progress(self._completed_work / self._total_work)

    def iterate_pending(self) -> Iterator[BatchKey]:
        """Yield every task's first batch before any second one, so that a model without a sampler fails at once."""
        for span in (slice(1), slice(1, None)):
            for index, task in enumerate(self.tasks):
                yield from ((index, start) for start in task.batch_starts[span] if not self.is_done[index][start])


def _load_batches(checkpoint: Checkpoint, results: _Results) -> None:
    for (index, start), values in checkpoint.read_batches():
        is_valid_key = index in range(len(results.tasks)) and start in results.tasks[index].batch_starts
        if not is_valid_key or values.shape != results.get_batch(index, start).shape:
            raise checkpoint.create_mismatch_error(f"its batch at trial {start} of task {index} does not fit this run")
        if not results.is_done[index][start]:
            results.add_batch(index, start, values)
        elif not np.array_equal(results.get_batch(index, start), values, equal_nan=True):
            raise checkpoint.create_mismatch_error(f"it mixes two runs, which differ at trial {start} of task {index}")


def _select_replays(results: _Results, unverified_settings: set[str]) -> Iterator[BatchKey]:
    """Yield the stored batches to run again. Fingerprints do not detect a change in lowdeg, a library or a file."""
    for index, is_done in enumerate(results.is_done):
        starts = np.flatnonzero(is_done).tolist()
        selected = set(starts if "models" in unverified_settings else starts[:1] + starts[-1:])
        if unverified_settings and starts:
            # A changed threshold affects the extremes. A value that repeats is weak evidence, so each is replayed.
            batches = {start: results.get_batch(index, start) for start in starts}
            counts = Counter(batch.tobytes() for batch in batches.values())
            selected |= {start for start, batch in batches.items() if counts[batch.tobytes()] > 1}
            selected |= {max(starts, key=lambda x: batches[x].max()), min(starts, key=lambda x: batches[x].min())}
        yield from ((index, start) for start in sorted(selected))


def _verify_by_replay(
    checkpoint: Checkpoint,
    results: _Results,
    run_batches: Callable[[Iterable[BatchKey]], Generator[tuple[BatchKey, Floats]]],
) -> None:
    with closing(run_batches(_select_replays(results, checkpoint.unverified_settings))) as replays:
        for key, values in replays:
            if not np.allclose(values, results.get_batch(*key), checkpoint.replay_tolerance, 1e-9, equal_nan=True):
                raise checkpoint.create_mismatch_error(
                    "a stored trial does not repeat, so the model, test or method has changed, "
                    "or draws unseeded random numbers"
                )


def run_tasks(
    tasks: Sequence[Task], run_options: RunOptions, describe_experiment: Callable[[], Mapping[str, object]]
) -> list[Floats]:
    """Return each task's results, with the trials along the first axis.

    `describe_experiment` returns the settings that identify the experiment. It is called only for a checkpoint.
    """
    workers = run_options.workers
    require_within_limits(tasks, workers.jobs)
    results, checkpoint = _Results(tasks), None

    def get_settings() -> dict[str, object]:
        return {**describe_experiment(), "trials": run_options.trial_count, "seed": run_options.seed}

    with track_progress(run_options.progress), _get_thread_controller().limit(limits=1), ExitStack() as stack:
        if run_options.checkpoint_path is not None:
            checkpoint = Checkpoint(run_options.checkpoint_path, initial_settings := get_settings())
            stack.enter_context(checkpoint.lock())
        pool = stack.enter_context(workers.open_pool())
        # This process is limited already, but a cluster's workers may have any number of threads.
        run_batch = Task.run_batch if workers == SERIAL else _run_batch_on_one_thread
        run_batches = partial(pool.run_unordered, [partial(run_batch, task, run_options.seed) for task in tasks])
        if checkpoint is not None:
            _load_batches(checkpoint, results)
            _verify_by_replay(checkpoint, results, run_batches)
            checkpoint.append_settings(initial_settings)
            # A function that fills a cache or counts its calls changes its own fingerprint as it runs.
            stack.callback(lambda: checkpoint.append_settings(get_settings()))
        for key, values in stack.enter_context(closing(run_batches(results.iterate_pending()))):
            if checkpoint is not None:
                checkpoint.append_batch(key, values)
            results.add_batch(*key, values)
    return results.arrays
