"""Reproducibility across workers and interruptions, progress, and resource limits."""

import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from checkpoint_cases import MODEL
from simulation_cases import FAMILY, SPARSE_MODEL, assert_identical

import lowdeg as ld
from lowdeg import simulate
from lowdeg._support import memory
from lowdeg.simulate import runner
from lowdeg.simulate.runner import Task

AXES = {"rho": [0.2, 1], "n": [2500, 400], "d": [5, 60]}
ROOT = Path(__file__).parents[2]


def create_interrupting_callback(limit):
    def report_progress(fraction):
        if fraction > limit:
            raise KeyboardInterrupt

    return report_progress


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run"


@pytest.mark.slow
def test_result_is_independent_of_worker_count():
    skewed = ld.PlantedDirection(ld.Exponential().smoothed(0.1), ld.SparseSigned(5, 2), 40)
    for experiment in (
        lambda **options: simulate.detection(FAMILY, trials=30, calibration=30, **AXES, **options).to_dict(),
        lambda **options: simulate.detection(
            skewed, test=lambda Y: Y.max(), trials=30, calibration=30, **options
        ).to_dict(),
        lambda **options: simulate.detection(skewed, test="coordinate", trials=150, **options).to_dict(),
        lambda **options: simulate.recovery(FAMILY, trials=3, **AXES, **options).to_dict(),
        lambda **options: simulate.advantage(skewed, 3, trials=1000, **options),
    ):
        assert experiment(seed=5, jobs=1) == experiment(seed=5, jobs=2) != experiment(seed=6)


def test_progress_increases_to_one():
    fractions = []
    simulate.recovery(SPARSE_MODEL, trials=10, progress=fractions.append)
    assert fractions[:10] == pytest.approx(np.arange(1, 11) / 10)


@pytest.mark.slow
@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("experiment", [simulate.detection, simulate.recovery])
def test_interrupted_sweep_resumes_identically(tmp_path, experiment, jobs):
    options = {"trials": 20, "rho": [0.2, 1], "n": [2500, 400], "d": [5, 30]}
    for limit in (0.2, 0.6):
        with pytest.raises(KeyboardInterrupt):
            experiment(
                FAMILY, checkpoint=tmp_path / "run", progress=create_interrupting_callback(limit), jobs=jobs, **options
            )
    assert_identical(experiment(FAMILY, checkpoint=tmp_path / "run", **options), experiment(FAMILY, **options))


def test_only_missing_or_corrupt_batches_are_recomputed(tmp_path):
    path, calls = tmp_path / "run", []

    def select_first_row(Y):
        calls.append(1)
        return Y[0]

    def count_recomputed_trials():
        calls.clear()
        assert_identical(simulate.recovery(SPARSE_MODEL, method=select_first_row, trials=30, checkpoint=path), expected)
        # The first and last stored batches are replayed.
        return len(calls) - 2

    expected = simulate.recovery(SPARSE_MODEL, method=select_first_row, trials=30, checkpoint=path)
    assert count_recomputed_trials() == 0
    lines = path.read_bytes().split(b"\n")
    lines[4] = lines[4].replace(b"[[", b"[[1")
    path.write_bytes(b"\n".join(lines[:21])[:-9])
    assert (count_recomputed_trials(), count_recomputed_trials()) == (12, 0)


@pytest.mark.slow
def test_killed_process_resumes(tmp_path, run_cli):
    command = "simulate --mu Rademacher -n 4000 -d 40 --trials 400 --calibration 400 --format csv"
    path = tmp_path / "run"
    arguments = [sys.executable, "-m", "lowdeg", *command.split(), "--checkpoint", path]
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, cwd=ROOT) as process:
        while process.poll() is None and not (path.exists() and path.stat().st_size > 1000):
            time.sleep(0.005)
        process.send_signal(signal.SIGKILL)
    assert path.stat().st_size > 1000
    assert run_cli(command, "--checkpoint", path) == run_cli(command)


def test_memory_limit_scales_with_worker_count(monkeypatch):
    monkeypatch.setattr(runner, "get_available_memory", lambda: 10**9)
    with pytest.raises(ld.LowdegError, match="use jobs=2 or fewer"):
        simulate.recovery(FAMILY, jobs=8, rho=1, n=10**5, d=100)


def test_available_memory_is_minimum_of_limits(path, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=5000))
    monkeypatch.setattr(memory, "_CGROUP_LIMIT_PATHS", [path])
    for cgroup_limit, expected in (("max", 5000), ("6000", 5000), ("4000\n", 4000)):
        path.write_text(cgroup_limit)
        assert memory.get_available_memory() == expected
    monkeypatch.setattr(pytest.importorskip("resource"), "getrlimit", lambda _: (3000, -1))
    assert memory.get_available_memory() == 3000


def test_every_task_is_replayed(path, monkeypatch):
    models = {"a": MODEL, "b": ld.PlantedDirection(ld.Laplace(), ld.Sphere(3), 9)}
    simulate.recovery(models, trials=10, checkpoint=path)
    replayed, run_batch = [], Task.run_batch
    monkeypatch.setattr(
        Task, "run_batch", lambda task, seed, start: replayed.append(start) or run_batch(task, seed, start)
    )
    simulate.recovery(models, trials=10, checkpoint=path)
    assert replayed == [0, 9, 0, 9]
    monkeypatch.setattr(ld.Laplace, "sample", lambda self, size, rng: rng.standard_normal(size))
    with pytest.raises(ld.LowdegError, match="does not repeat"):
        simulate.recovery(models, trials=10, checkpoint=path)


@pytest.mark.slow
def test_import_defers_heavy_dependencies():
    program = "import sys, lowdeg.simulate, lowdeg.cli.commands.simulation; print(*sys.modules)"
    module_names = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, cwd=ROOT
    ).stdout.split()
    assert "lowdeg.subspace" in module_names
    assert not {"scipy", "pandas", "sympy", "joblib"}.intersection(module_names)
