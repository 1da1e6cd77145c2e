"""Calls on the workers of a Dask cluster that is already running."""

import asyncio
import logging
import pickle
import re
import time
import warnings
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any

from lowdeg._parallel.pool import Pool
from lowdeg._parallel.process_pool import ProcessPool, Request, Response, compute_source_digest
from lowdeg._parameters import format_value
from lowdeg.errors import LowdegError, truncate_text

CONNECT_TIMEOUT_SECONDS = 5.0
FIRST_WORKER_TIMEOUT_SECONDS = 5.0
# The time that a cluster has to start a worker after it loses all of them.
RESTART_TIMEOUT_SECONDS = 30.0
_POLL_SECONDS = 0.5
# A Dask task costs milliseconds, so short requests are batched up to this duration.
_TARGET_TASK_SECONDS = 0.2
_TASKS_PER_WORKER = 3
# Dask's own parser fills in a missing host or port.
_ADDRESS = re.compile(r"(?:(?:tcp|tls)://)?(?:[\w.-]+|\[[0-9a-fA-F:.]+\]):([0-9]{1,5})/?", re.ASCII)


def _import_distributed() -> Any:
    try:
        return import_module("distributed")
    except ImportError:
        raise LowdegError("a scheduler needs the cluster extra (Dask): pip install '.[cluster]' in a clone") from None


@contextmanager
def _translate_cluster_errors() -> Iterator[None]:
    """Convert failures of the cluster to LowdegError. Errors of the calls themselves are returned as responses."""
    try:
        yield
    except LowdegError:
        raise
    except _import_distributed().KilledWorker:
        raise LowdegError("one task killed each worker that tried it, perhaps for lack of memory") from None
    except CancelledError, asyncio.CancelledError, OSError:
        raise LowdegError("the scheduler was lost, or cancelled the work; check the cluster and run again") from None
    except ImportError as error:
        raise LowdegError(
            f"{error}; install the same lowdeg on every worker, with the cluster extra, and restart them"
        ) from None
    except Exception as error:
        raise LowdegError(
            f"the cluster could not run the work: {truncate_text(' '.join(str(error).split()), 300)}"
        ) from None


def _create_entry_point(expected_digest: str) -> Callable[[bytes], tuple[list[Response], float]]:
    """Create the function that workers run. It is nested, and so pickled by value, to run where lowdeg is missing."""

    def run_lowdeg_requests(requests: bytes) -> tuple[list[Response], float]:
        try:
            from joblib import parallel_config

            from lowdeg._parallel import process_pool

            digest = process_pool.compute_source_digest()
        except (ImportError, AttributeError) as error:
            raise ImportError(f"a worker has no lowdeg, or another version ({error})") from None
        if digest != expected_digest:
            raise ImportError("a worker has another version of lowdeg")
        start = time.monotonic()
        # A call holds its worker's lock, so joblib in a user's function must not wait for the cluster.
        with parallel_config("sequential"):
            responses = [process_pool.handle_request(*request) for request in pickle.loads(requests)]
        return responses, time.monotonic() - start

    return run_lowdeg_requests


def _check_python_versions(client: Any) -> set[str]:
    """Return the workers' addresses. Pickled bytecode can crash another Python version, and this check sends none."""
    versions = client.get_versions()
    hosts = {"the scheduler": versions["scheduler"], **{f"worker {x}": info for x, info in versions["workers"].items()}}
    expected = versions["client"]["host"]["python"].split(".")[:2]
    for name, info in hosts.items():
        if (actual := info["host"]["python"].split(".")[:2]) != expected:
            raise LowdegError(
                f"{name} runs Python {'.'.join(actual)}, and this process runs Python {'.'.join(expected)}; "
                "use one Python version on the whole cluster"
            )
    return set(versions["workers"])


def _wait_for_first_worker(client: Any) -> set[str]:
    # An adaptive cluster starts workers only once it has a task. `int` is pickled by name.
    probe = client.submit(int, pure=False)
    try:
        probe.result(timeout=FIRST_WORKER_TIMEOUT_SECONDS)
    except TimeoutError:
        command = f"dask worker {client.scheduler.address} --nthreads 1 --dashboard-address 127.0.0.1:0"
        raise LowdegError(f"the cluster has no workers; start some with: {command}") from None
    finally:
        probe.release()
    return _check_python_versions(client)


class DaskPool(ProcessPool):
    def __init__(self, client: Any) -> None:
        # Every task checks the digest again, as workers may join later.
        self._client, self._entry_point = client, _create_entry_point(compute_source_digest())
        with _translate_cluster_errors():
            self._addresses = _check_python_versions(client) or _wait_for_first_worker(client)
            for result in client.run(self._entry_point, pickle.dumps([]), on_error="return").values():
                if isinstance(result, ImportError):
                    raise result
        super().__init__(max(len(self._addresses), 1), sends_user_modules=True)
        self._last_poll_time = self._last_worker_time = time.monotonic()

    def _poll_workers(self) -> None:
        if (now := time.monotonic()) < self._last_poll_time + _POLL_SECONDS:
            return
        if self._client.status != "running":
            raise ConnectionError
        addresses = set(self._client.nthreads(callback_timeout=RESTART_TIMEOUT_SECONDS))
        if addresses - self._addresses:
            _check_python_versions(self._client)
        if addresses or self._addresses:
            self._last_worker_time = now
        elif now > self._last_worker_time + RESTART_TIMEOUT_SECONDS:
            raise LowdegError("the cluster lost all its workers; start some and run again")
        self._addresses, self._last_poll_time = addresses, now

    def send_requests(self, requests: Iterator[Request], auto_batch: bool) -> Generator[Response]:
        running: set[Any] = set()
        completed: SimpleQueue[Any] = SimpleQueue()
        batch_size = 1
        try:
            while True:
                capacity = _TASKS_PER_WORKER * max(len(self._addresses), 1)
                while len(running) < capacity and (batch := list(islice(requests, batch_size))):
                    with _translate_cluster_errors():
                        running.add(future := self._client.submit(self._entry_point, pickle.dumps(batch), pure=False))
                        future.add_done_callback(completed.put)
                if not running:
                    return
                responses: list[Response] = []
                with _translate_cluster_errors(), suppress(Empty):
                    self._poll_workers()
                    future = completed.get(timeout=_POLL_SECONDS)
                    try:
                        responses, seconds = future.result(timeout=RESTART_TIMEOUT_SECONDS)
                    except TimeoutError:
                        # The worker that held the result died, and Dask is running the task again.
                        future.add_done_callback(completed.put)
                        continue
                    running.remove(future)
                    future.release()
                    if auto_batch:
                        growth = min(_TARGET_TASK_SECONDS / max(seconds, 1e-6), 4)
                        batch_size = max(int(growth * len(responses)), 1)
                yield from responses
        finally:
            for future in running:
                future.release()


async def _probe_address(address: str) -> None:
    """Connect with a timeout that covers the handshake. `Client` would hang on a port that accepts and is silent."""
    distributed = _import_distributed()
    connection = distributed.comm.connect(address, **distributed.Security().get_connection_args("client"))
    await (await asyncio.wait_for(connection, CONNECT_TIMEOUT_SECONDS)).close()


def _connect_client(address: str, stack: ExitStack) -> Any:
    if not (match := _ADDRESS.fullmatch(address)) or not 0 < int(match[1]) < 2**16:
        raise LowdegError(f"scheduler must be an address such as tcp://10.0.0.5:8786, not {truncate_text(address)!r}")
    # A failure is reported once, as an error.
    for logger in map(logging.getLogger, ("distributed", "distributed.client")):
        stack.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL + 1)
    try:
        # The calling thread may have an event loop already, as in a notebook.
        with ThreadPoolExecutor(1) as executor:
            executor.submit(asyncio.run, _probe_address(address.rstrip("/"))).result()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", r"(?s)Mismatched versions.*\| python ")
            client = _import_distributed().Client(
                address.rstrip("/"), timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False
            )
    except Exception as error:
        # A server of another protocol, or missing TLS settings, can fail in any way.
        reason = "" if isinstance(error, OSError) else f" ({truncate_text(str(error), 120)})"
        raise LowdegError(
            f"no Dask scheduler answers at {address}{reason}; check the address, and that the scheduler is running"
        ) from None
    stack.callback(client.close)
    return client


@contextmanager
def open_dask_pool(scheduler: object) -> Iterator[Pool]:
    """Yield a pool for `scheduler`, an address or a `distributed.Client`. The caller's client is left open."""
    client_class = _import_distributed().Client
    with ExitStack() as stack:
        client: Any = _connect_client(scheduler, stack) if isinstance(scheduler, str) else scheduler
        if not isinstance(client, client_class):
            raise LowdegError(f"scheduler must be an address or a distributed.Client, not {format_value(client)}")
        if client.asynchronous or client.status != "running":
            raise LowdegError(
                "the scheduler's Client is closed or asynchronous; give an open, blocking one, or an address"
            )
        yield DaskPool(client)
