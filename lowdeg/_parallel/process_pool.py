"""Calls in other processes: the protocol that every worker follows, and the pool of local workers."""

import hashlib
import pickle
import signal
import traceback
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import mpmath
from joblib import Parallel, delayed, parallel_config

from lowdeg._numeric import use_precision
from lowdeg._parallel.pool import Pool
from lowdeg._parallel.serialization import deserialize, serialize
from lowdeg._support import report_progress
from lowdeg.errors import LowdegError

type Request = tuple[int, bytes, bytes, int]
"""The arguments of `handle_request`. joblib and Dask see only numbers and bytes, so a scheduler needs no lowdeg."""
type Response = tuple[int, bytes]

# A law can take far longer to deserialize than a call takes, so the caller and workers cache the last few functions.
_FUNCTION_CACHE_SIZE = 4
_DEFAULT_BITS = 53
# Several batches for each worker balance unequal items. The maximum size keeps progress reports frequent.
_BATCHES_PER_WORKER, _MAX_BATCH_SIZE = 8, 128

_deserialize_function = lru_cache(_FUNCTION_CACHE_SIZE)(deserialize)


@cache
def compute_source_digest() -> str:
    """Hash lowdeg's source, since two clones can differ and have one version number."""
    root = Path(__file__).parents[1]
    paths = sorted(path.relative_to(root).parts for path in root.rglob("*.py"))
    # Editors leave hidden backup files.
    sources = (root.joinpath(*parts).read_text("utf-8") for parts in paths if not any(x[0] == "." for x in parts))
    return hashlib.sha256("".join(sources).encode()).hexdigest()


@dataclass(frozen=True)
class _Failure:
    error: Exception


def _serialize_failure(error: Exception) -> bytes:
    trace = "".join(traceback.format_exception(error))
    if not isinstance(error, LowdegError):
        error.add_note(f"In a worker:\n{trace}")
    try:
        pickle.loads(payload := serialize(_Failure(error)))
    except Exception:
        return serialize(_Failure(RuntimeError(f"in a worker:\n{trace}")))
    return payload


def handle_request(request_id: int, function: bytes, argument: bytes, mpmath_bits: int) -> Response:
    """Run one call in a worker, and return its serialized result or error.

    FLINT, mpmath and BLAS have process-wide settings, and a Dask worker may have several threads. `use_precision`
    holds a process-wide lock, so no two calls overlap, even in user code.
    """
    with use_precision(_DEFAULT_BITS), mpmath.workprec(mpmath_bits):
        try:
            return request_id, serialize(_deserialize_function(function)(deserialize(argument)))
        except Exception as error:
            return request_id, _serialize_failure(error)


def _map_batch[Item, Result](function: Callable[[Item], Result], batch: tuple[int, list[Item]]) -> list[Result]:
    return [function(item) for item in batch[1]]


@dataclass
class ProcessPool(Pool, ABC):
    worker_count: int
    sends_user_modules: bool = False

    @abstractmethod
    def send_requests(self, requests: Iterator[Request], auto_batch: bool) -> Generator[Response]:
        """Yield `handle_request` of each request, in completion order. `auto_batch` groups short requests."""

    def run_unordered[Item, Result](
        self, functions: Sequence[Callable[[Item], Result]], calls: Iterable[tuple[int, Item]], auto_batch: bool = True
    ) -> Generator[tuple[tuple[int, Item], Result]]:
        # A user's function may rely on the caller's mpmath precision. The lock hides that of a worker thread.
        with use_precision(_DEFAULT_BITS):
            mpmath_bits = int(mpmath.mp.prec)
        serialize_value = partial(serialize, include_user_modules=self.sends_user_modules)
        serialize_function = lru_cache(_FUNCTION_CACHE_SIZE)(lambda index: serialize_value(functions[index]))
        pending: dict[int, tuple[int, Item]] = {}
        failures: dict[int, Exception] = {}

        def generate_requests() -> Iterator[Request]:
            for request_id, (index, argument) in enumerate(calls):
                pending[request_id] = index, argument
                yield request_id, serialize_function(index), serialize_value(argument), mpmath_bits

        with closing(self.send_requests(generate_requests(), auto_batch)) as responses:
            for request_id, payload in responses:
                call = pending.pop(request_id)
                if isinstance(result := pickle.loads(payload), _Failure):
                    failures[request_id] = result.error
                else:
                    yield call, result
                # One process would raise the error of the first call that fails, so earlier calls must finish.
                if failures and min(failures) < min(pending.copy(), default=min(failures) + 1):
                    raise failures[min(failures)]

    def map[Item, Result](self, function: Callable[[Item], Result], items: Iterable[Item], count: int) -> list[Result]:
        if not count:
            return []
        batch_size = min(max(count // (_BATCHES_PER_WORKER * self.worker_count), 1), _MAX_BATCH_SIZE)
        remaining = iter(items)
        calls = ((0, (start, list(islice(remaining, batch_size)))) for start in range(0, count, batch_size))
        results: list[Any] = [None] * count
        done_count = 0
        # Automatic batches are sized by the first items, and a table's last cells can cost far more.
        with closing(self.run_unordered([partial(_map_batch, function)], calls, auto_batch=False)) as batches:
            for (_, (start, _)), batch in batches:
                results[start : start + len(batch)] = batch
                report_progress((done_count := done_count + len(batch)) / count)
        return results


@contextmanager
def _block_sigint() -> Iterator[None]:
    """Block SIGINT, so that workers started in the block inherit the mask and print no traceback on Ctrl-C."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


def _close_without_warnings(responses: Generator[Response]) -> None:
    """Close `responses` without joblib's warning about the calls that it cancels."""
    with warnings.catch_warnings(action="ignore"):
        responses.close()


class LocalPool(ProcessPool):
    def send_requests(self, requests: Iterator[Request], auto_batch: bool) -> Generator[Response]:
        # This sets each BLAS's environment variable in the workers, including Accelerate's VECLIB_MAXIMUM_THREADS.
        with parallel_config("loky", inner_max_num_threads=1):
            parallel = Parallel(
                self.worker_count, return_as="generator_unordered", batch_size="auto" if auto_batch else 1
            )
        try:
            with ExitStack() as stack:
                with _block_sigint():
                    responses = parallel(delayed(handle_request)(*request) for request in requests)
                    stack.callback(_close_without_warnings, responses)
                # `yield from` would close `responses` before the warnings are suppressed.
                for response in responses:  # noqa: UP028
                    yield response
        except BrokenExecutor:
            raise LowdegError(
                "a worker process died, perhaps killed for lack of memory; try again with fewer jobs"
            ) from None
