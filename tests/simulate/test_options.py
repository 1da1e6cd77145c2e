"""Errors for invalid arguments of the experiments."""

import threading

import numpy as np
import pytest
from simulation_cases import FAMILY, SPARSE_MODEL, ShiftModel

import lowdeg as ld
from lowdeg import simulate

LOCK = threading.Lock()
MODEL_WITHOUT_SAMPLER = ld.PlantedDirection(ld.FromMoments([1, 0, 1, 0, 2]), ld.Sphere(3), 10)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: simulate.sample(MODEL_WITHOUT_SAMPLER), "FromMoments.*cannot be drawn"),
        (lambda: simulate.detection(MODEL_WITHOUT_SAMPLER), "FromMoments.*cannot be drawn"),
        (lambda: simulate.advantage(MODEL_WITHOUT_SAMPLER, 4), "FromMoments.*cannot be drawn"),
        (lambda: simulate.detection(ld.PlantedDirection(ld.Uniform(), ld.FromOverlap(ld.Rademacher()), 9)), "drawn"),
        (lambda: simulate.sample(FAMILY, rho=1), "no value for d, n"),
        (lambda: simulate.sample(SPARSE_MODEL, view="basis"), "unknown view"),
        (lambda: simulate.sample(SPARSE_MODEL, seed=-1), "seed must be at least 0"),
        (lambda: simulate.sample(FAMILY, rho=1, n=1e12, d=1e4), "GB of memory"),
        (lambda: simulate.recovery(FAMILY, rho=1, n="1e400", d=10), "GB of memory"),
        (lambda: simulate.detection(FAMILY, rho=1, n=100, d=1e7), "GB of memory"),
        (lambda: simulate.detection(FAMILY, rho=1, n=1e30, d=10), "random numbers"),
        (lambda: simulate.detection(SPARSE_MODEL, test="spectrl"), "did you mean spectral"),
        (lambda: simulate.detection(SPARSE_MODEL, test=3), "a name or a function"),
        (lambda: simulate.detection(SPARSE_MODEL, test=lambda Y: np.nan), "one real number"),
        (lambda: simulate.detection(SPARSE_MODEL, test=lambda Y: Y[0]), "one real number"),
        (lambda: simulate.detection(SPARSE_MODEL, method="recover"), "only by the test 'reduction'"),
        (lambda: simulate.detection(SPARSE_MODEL, level=5), "between 0 and 1"),
        (lambda: simulate.detection(SPARSE_MODEL, calibration=18), "at least 19 calibration draws"),
        (lambda: simulate.detection(SPARSE_MODEL, trials=0), "trials must be at least 1"),
        (lambda: simulate.detection(SPARSE_MODEL, jobs=0), "jobs must not be 0"),
        pytest.param(
            lambda: simulate.detection(SPARSE_MODEL, test=lambda Y, lock=LOCK: 0, jobs=2),
            "use jobs=1",
            marks=pytest.mark.slow,
        ),
        pytest.param(
            lambda: simulate.detection(MODEL_WITHOUT_SAMPLER, jobs=2), "cannot be drawn", marks=pytest.mark.slow
        ),
        (lambda: simulate.detection(SPARSE_MODEL, trails=5), "unknown parameter trails"),
        (lambda: simulate.detection(SPARSE_MODEL, checkpoint="missing/run"), "no folder|does not exist"),
        (lambda: simulate.detection(FAMILY.at(rho="level"), n=9, d=2), "named like an option"),
        (lambda: simulate.detection(FAMILY.at(rho="power"), power=1, n=9, d=2), "named like a result column"),
        (lambda: simulate.detection(FAMILY, rho=1, n=range(1, 1000), d=range(1, 1000)), "the limit for a simulation"),
        (lambda: simulate.detection(ld.PlantedDirection(ld.Gaussian(0, 1e307), ld.Sphere(2), 99), D=2), "overflows"),
        (lambda: simulate.recovery(SPARSE_MODEL, method=lambda Y: Y[:, 0]), "length 4, not 60"),
        (lambda: simulate.recovery(ShiftModel(2)), "no methods by name"),
        (lambda: simulate.advantage(ShiftModel(2), 2), "no Monte Carlo advantage"),
        (lambda: simulate.advantage(SPARSE_MODEL, 100), "at most 64"),
        (lambda: simulate.normalized_mean(SPARSE_MODEL, lambda Y: 1, trials=5), "one value"),
    ],
)
def test_invalid_request_raises(call, cause):
    with pytest.raises(ld.LowdegError, match=cause):
        call()
