"""Pools of local workers, and of a Dask cluster on loopback that has two processes with two threads each."""

import importlib
import logging
import os
import re
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path

import flint
import joblib
import mpmath
import psutil
import pytest
from distributed import Client, LocalCluster
from threadpoolctl import threadpool_info

import lowdeg as ld
from lowdeg import simulate
from lowdeg._parallel import Workers, dask_pool

ROOT = Path(__file__).parents[2]
FAMILY = ld.PlantedDirection(ld.SparseRademacher("rho"), ld.Sphere("d"), "n")
AXES = {"rho": [0.1, "sqrt(1/5)"], "n": [300, 900], "d": [5, 12]}
TABLE_COMMAND = "table --mu 'Rademacher()' -n 1e6 -d 10,20,30 -D 8 --digits 20"
TIMEOUT_SECONDS = 60

pytestmark = [pytest.mark.cluster, pytest.mark.slow]


@contextmanager
def start_local_cluster(n_workers, processes=True):
    with (
        LocalCluster(
            n_workers=n_workers,
            threads_per_worker=2,
            processes=processes,
            host="127.0.0.1",
            protocol="tcp://",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def client():
    with start_local_cluster(2) as client:
        yield client


@pytest.fixture(params=["jobs", "scheduler"])
def workers(request):
    return {"jobs": 2} if request.param == "jobs" else {"scheduler": request.getfixturevalue("client")}


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def map_in_pool(function, items, **options):
    with Workers.parse(options.get("jobs", 1), options.get("scheduler")).open_pool() as pool:
        return pool.map(function, items, len(items))


def block_first_worker(marker):
    """Record the PID of the first worker that calls this in the symlink `marker`, and block that worker."""
    with suppress(FileExistsError):
        os.symlink(str(os.getpid()), marker)
        time.sleep(TIMEOUT_SECONDS)


def wait_for_blocked_pid(marker):
    return int(wait_until(lambda: marker.is_symlink() and os.readlink(marker)))


def run_blocking_table(marker, **options):
    parent_pid = os.getpid()

    class Signs(ld.Law):
        def moment(self, k):
            if os.getpid() != parent_pid:
                block_first_worker(marker)
            return 1 - k % 2

    return ld.table(
        ld.PlantedDirection(Signs(), ld.Sphere("d"), 10**6), D=[8, 20], d=range(5, 25), digits=30, **options
    )


def run_blocking_sweep(marker, **options):
    parent_pid = os.getpid()

    def sum_fourth_powers(Y):
        if os.getpid() != parent_pid:
            block_first_worker(marker)
        return (Y**4).sum()

    return simulate.detection(FAMILY, test=sum_fourth_powers, trials=20, calibration=20, **AXES, **options)


@pytest.mark.parametrize(
    "call",
    [
        lambda **options: ld.table({"a": FAMILY, "b": FAMILY}, D=[3, 30], digits=25, **AXES, **options),
        lambda **options: ld.table(FAMILY, D=["inf", 4], rho=1, n=[2, 3], d=[30, 40], **options),
        lambda **options: ld.table(FAMILY, D=[6, 1e9], rho=0.5, n=1e20, d=[1e15, 1e18], bounds=True, **options),
        lambda **options: ld.thresholds(FAMILY, "rho", D=4, n=1e8, d=[1000, 1e30], digits=4, **options),
        lambda **options: simulate.detection(FAMILY, trials=20, calibration=20, **AXES, **options),
        lambda **options: simulate.recovery(FAMILY, trials=3, **AXES, **options),
    ],
)
def test_parallel_table_matches_serial(call, workers):
    fractions = []
    parallel, serial = call(progress=fractions.append, **workers), call()
    assert parallel.to_csv() == serial.to_csv() and parallel.equals(serial)
    assert fractions == sorted(fractions) and fractions[-1] == 1 and len(set(fractions)) > 1


def test_quadrature_law_table_matches_serial(workers):
    def compute_table(**options):
        law = ld.FromDensity(lambda x: float(mpmath.cos(x)) / 2, ("-pi/2", "pi/2"))
        return ld.table(ld.PlantedDirection(law, ld.Sphere(9), 99), D=[10, 2, 4, 6], digits=11, **options)

    assert compute_table(**workers).equals(compute_table())


@pytest.mark.parametrize(
    "command",
    [
        "table --mu law.txt -n 1e6 -d 10,100 -D 4,20 --digits 30",
        "thresholds n --mu law.txt -d 10,100 -D 4",
        "simulate --mu law.txt -n 200 -d 4,8 --trials 20",
        "simulate advantage --mu law.txt -n 4 -d 3 -D 4 --trials 2000",
    ],
)
def test_command_output_matches_serial(run_cli, client, tmp_path, monkeypatch, command):
    # The path is relative, so the workers cannot open it.
    monkeypatch.chdir(tmp_path)
    Path("law.txt").write_text("-1.5\n0.25\n0.5\n2\n")
    serial = run_cli(command, "--format", "csv")
    initial_task_count = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
    assert run_cli(command, "--format", "csv", "--scheduler", client.scheduler.address) == serial
    assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > initial_task_count
    assert run_cli(command, "--format", "csv", "--jobs", 2) == serial and serial[0] == 0


def test_documented_command_matches_serial(run_cli, client):
    page = (ROOT / "docs/cluster.md").read_text()
    (command,) = re.findall(r"(?m)^ +lowdeg (.*) --scheduler tcp://\S+$", page)
    assert run_cli(command, "--scheduler", client.scheduler.address) == (0, run_cli(command)[1], "")


@pytest.mark.parametrize("call", [run_blocking_table, run_blocking_sweep])
def test_killed_cluster_worker_does_not_change_result(client, tmp_path, call):
    client.wait_for_workers(2, TIMEOUT_SECONDS)
    addresses = {pid: address for address, pid in client.run(os.getpid).items()}
    with ThreadPoolExecutor() as executor:
        future = executor.submit(call, tmp_path / "marker", scheduler=client.scheduler.address)
        worker_pid = wait_for_blocked_pid(tmp_path / "marker")
        assert client.processing()[addresses[worker_pid]] and not future.done()
        os.kill(worker_pid, signal.SIGKILL)
        assert future.result(TIMEOUT_SECONDS).to_csv() == call(None).to_csv()
    client.wait_for_workers(2, TIMEOUT_SECONDS)


def test_killed_local_worker_raises(tmp_path):
    with ThreadPoolExecutor() as executor:
        future = executor.submit(run_blocking_table, tmp_path / "marker", jobs=2)
        os.kill(wait_for_blocked_pid(tmp_path / "marker"), signal.SIGKILL)
        with pytest.raises(ld.LowdegError, match="a worker process died"):
            future.result(TIMEOUT_SECONDS)


def set_and_read_precision(bits):
    flint.ctx.prec = mpmath.mp.prec = bits
    time.sleep(0.02)
    return flint.ctx.prec, mpmath.mp.prec


def test_worker_threads_have_isolated_precision(client):
    precisions = range(100, 116)
    with start_local_cluster(1, processes=False) as threaded_client:
        for scheduler in (client, threaded_client):
            assert map_in_pool(set_and_read_precision, precisions, scheduler=scheduler) == [(x, x) for x in precisions]
    assert (flint.ctx.prec, mpmath.mp.prec) == (53, 53)


def test_mpmath_precision_and_balls_reach_workers(workers):
    ball = flint.arb(1) / 3
    with mpmath.workprec(200):
        bits, returned = map_in_pool(lambda _: (mpmath.mp.prec, ball), [0], **workers)[0]
    assert bits == 200 and returned.contains(ball) and returned.mid() == ball.mid()


def test_trials_limit_blas_to_one_thread(client):
    def raise_thread_limit():
        from scipy import linalg  # noqa: F401
        from threadpoolctl import threadpool_limits

        threadpool_limits(2)
        return count_threads(None)

    def count_threads(_):
        return max(pool["num_threads"] for pool in threadpool_info())

    assert set(client.run(raise_thread_limit).values()) == {2}
    frame = simulate.detection(FAMILY, test=count_threads, trials=1, level=0.5, rho=1, n=9, d=2, scheduler=client)
    assert frame.critical_value[0] == 1


def test_user_module_is_pickled_by_value(client, tmp_path, monkeypatch):
    (tmp_path / "my_laws.py").write_text(
        "import lowdeg\n"
        "def compute_moment(k): return 1 - k % 2\n"
        "class Signs(lowdeg.Law):\n"
        "    def moment(self, k): return compute_moment(k)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    laws = [importlib.import_module("my_laws").Signs(), ld.FromMoments(lambda k: Fraction(1 - k % 2, k + 1))]
    models = {index: ld.PlantedDirection(law, ld.Sphere("d"), 100) for index, law in enumerate(laws)}
    options = {"D": 8, "d": [3, 4], "digits": 20}
    assert ld.table(models, scheduler=client, **options).equals(ld.table(models, **options))


def test_first_error_in_call_order_is_raised(workers):
    def raise_error(index):
        time.sleep(0.3 if index == 0 else 0)
        raise ld.CertificationError(f"cell {index}")

    with pytest.raises(ld.CertificationError, match=r"^cell 0$"):
        map_in_pool(raise_error, range(8), **workers)
    with pytest.raises(ZeroDivisionError):
        map_in_pool(lambda x: 1 / x, [1, 0], **workers)


def test_interrupt_releases_tasks_and_sweep_resumes(client, tmp_path):
    def raise_interrupt(fraction):
        if fraction > 0.3:
            raise KeyboardInterrupt

    options = {"trials": 10, "checkpoint": tmp_path / "run", "scheduler": client, **AXES}
    with pytest.raises(KeyboardInterrupt):
        simulate.recovery(FAMILY, progress=raise_interrupt, **options)
    assert (tmp_path / "run").stat().st_size
    wait_until(lambda: not client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)))
    assert simulate.recovery(FAMILY, **options).equals(simulate.recovery(FAMILY, trials=10, **AXES))


def test_joblib_dask_backend_selects_cluster(client):
    with joblib.parallel_config("dask", client=client):
        assert set(map_in_pool(lambda _: os.getpid(), range(4), jobs=-1)) <= set(client.run(os.getpid).values())
        assert map_in_pool(lambda _: os.getpid(), [0]) == [os.getpid()]


@pytest.mark.parametrize("option", ["--jobs", "--scheduler"])
def test_sigint_exits_silently_and_stops_workers(client, option):
    # Minutes of work, in batches of a few milliseconds.
    command = ["simulate", "recovery", "--mu", "Rademacher()", "-n", "2000", "-d", "20", "--trials", "1e6", option]
    command = [sys.executable, "-m", "lowdeg", *command, "2" if option == "--jobs" else client.scheduler.address]
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, start_new_session=True) as process:
        try:
            list_children = psutil.Process(process.pid).children
            # Two trackers and two workers, which are still starting.
            wait_until(lambda: len(list_children()) >= 4 if option == "--jobs" else any(client.processing().values()))
            children = list_children()
            os.killpg(process.pid, signal.SIGINT)
            # A surviving child would hold the pipe open.
            assert (process.communicate(timeout=20)[1], process.returncode) == (b"", 130)
            wait_until(lambda: not any(map(is_alive, children)) and not any(client.processing().values()))
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def get_error_message(run_cli, address):
    status, output, errors = run_cli(TABLE_COMMAND, f"--scheduler={address}")
    assert (status, output, errors.count("\n")) == (2, "", 1)
    return errors


@pytest.mark.parametrize("address", ["", "8786", "127.0.0.1", "tcp://127.0.0.1:99999", "http://127.0.0.1:1"])
def test_malformed_address_is_rejected(run_cli, address):
    assert "must be an address" in get_error_message(run_cli, address)


@pytest.mark.parametrize("is_listening", [False, True])
def test_unresponsive_scheduler_times_out(run_cli, monkeypatch, caplog, is_listening):
    monkeypatch.setattr(dask_pool, "CONNECT_TIMEOUT_SECONDS", 0.3)
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if is_listening:
            server.listen()
        assert "no Dask scheduler answers" in get_error_message(run_cli, f"127.0.0.1:{server.getsockname()[1]}")
    assert not caplog.records


def test_empty_cluster_or_closed_client_raises(run_cli, monkeypatch):
    monkeypatch.setattr(dask_pool, "FIRST_WORKER_TIMEOUT_SECONDS", 0.2)
    with start_local_cluster(0) as client:
        assert "has no workers" in get_error_message(run_cli, client.scheduler.address)
    with pytest.raises(ld.LowdegError, match="closed"):
        map_in_pool(abs, [0], scheduler=client)


def test_loss_of_all_workers_raises(monkeypatch):
    monkeypatch.setattr(dask_pool, "RESTART_TIMEOUT_SECONDS", 1.0)
    with start_local_cluster(1, processes=False) as client, Workers(1, client).open_pool() as pool:
        client.cluster.scale(0)
        wait_until(lambda: not client.nthreads())
        with pytest.raises(ld.LowdegError, match="lost all its workers"):
            pool.map(abs, [0], 1)


def test_mismatched_or_missing_lowdeg_raises(run_cli, client, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(dask_pool, "compute_source_digest", lambda: "another")
        assert "a worker has another version of lowdeg" in get_error_message(run_cli, client.scheduler.address)
    client.run(lambda: sys.modules.update({"saved_package": sys.modules["lowdeg._parallel"], "lowdeg._parallel": None}))
    try:
        assert "a worker has no lowdeg" in get_error_message(run_cli, client.scheduler.address)
    finally:
        client.run(lambda: sys.modules.update({"lowdeg._parallel": sys.modules.pop("saved_package")}))


@pytest.mark.parametrize("role", ["scheduler", "workers"])
def test_python_version_mismatch_raises_before_code_is_sent(client, monkeypatch, role):
    versions = client.get_versions()
    info = versions["scheduler"] if role == "scheduler" else list(versions["workers"].values())[-1]
    info["host"]["python"] = "3.9.1.final.0"
    monkeypatch.setattr(client, "get_versions", lambda: versions)
    for method in ("run", "submit"):
        monkeypatch.setattr(client, method, lambda *args, **kwargs: pytest.fail("code was sent"))
    with pytest.raises(ld.LowdegError, match=rf"{role[:6]}.* runs Python 3\.9,"):
        map_in_pool(abs, [0], scheduler=client)


def test_local_workers_limit_accelerate_threads(monkeypatch):
    monkeypatch.setenv("VECLIB_MAXIMUM_THREADS", "8")
    assert map_in_pool(os.getenv, ["VECLIB_MAXIMUM_THREADS"], jobs=2) == ["1"]


def test_task_exceeding_allowed_failures_raises(client):
    def set_allowed_failures(failures, dask_scheduler):
        previous_limit, dask_scheduler.allowed_failures = dask_scheduler.allowed_failures, failures
        return previous_limit

    previous_limit = client.run_on_scheduler(set_allowed_failures, 0)
    try:
        with pytest.raises(ld.LowdegError, match="killed each worker"):
            map_in_pool(lambda _: os.kill(os.getpid(), signal.SIGKILL), [0], scheduler=client)
    finally:
        client.run_on_scheduler(set_allowed_failures, previous_limit)


def test_missing_dask_error_names_extra(run_cli, client, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "pip install '.[cluster]'" in get_error_message(run_cli, client.scheduler.address)


@pytest.mark.parametrize("name", ["jobs", "scheduler"])
def test_parameter_named_like_option_is_rejected(name):
    family = FAMILY.at(rho=name, n=50)
    for call in (ld.table, simulate.detection, lambda model, **axes: ld.thresholds(model, "D", **axes)):
        with pytest.raises(ld.LowdegError, match="named like an option"):
            call(family, d=3, **{name: 1})


def test_serial_run_imports_neither_joblib_nor_dask():
    arguments = ["table", "--mu", "Rademacher()", "-n", "99", "-d", "9", "-D", "4", "--digits", "20"]
    program = f"import sys, lowdeg.cli; lowdeg.cli.main({arguments}); print(*sys.modules)"
    module_names = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, cwd=ROOT
    ).stdout.split()
    assert "lowdeg._parallel" in module_names and not {"joblib", "dask", "distributed", "cloudpickle"}.intersection(
        module_names
    )
