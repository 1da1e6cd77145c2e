"""Monte Carlo estimates against exact values, and the checks of their standard errors."""

import math

import numpy as np
import pytest
from simulation_cases import SKEWED_LAW, build_model

import lowdeg as ld
from lowdeg import simulate, subspace


@pytest.mark.slow
@pytest.mark.parametrize(("mu", "d", "n"), [(ld.SparseRademacher(0.1), 10, 200), (ld.Rademacher(), 5, 100)], ids=str)
def test_optimal_quartic_attains_advantage(mu, d, n):
    model = build_model(mu, d, n)
    measured, expected = simulate.normalized_mean(model, "degree4", trials=20_000), ld.advantage(model, 4).excess ** 0.5
    assert abs(measured.value - expected) < 4 * measured.standard_error < 0.06 * expected


def test_trace_power_is_bounded_by_advantage():
    model = build_model(ld.Rademacher(), 8, 100)
    measured = simulate.normalized_mean(model, subspace.TracePower(1), trials=5000)
    assert abs(measured.value) + 4 * measured.standard_error < ld.advantage(model, 8).excess ** 0.5


@pytest.mark.slow
def test_standard_error_matches_deviation_across_seeds():
    model, seeds = build_model(ld.Gaussian(0.5, 1), 2, 6), range(120)
    means = [simulate.normalized_mean(model, "spectral", trials=256, seed=seed) for seed in seeds]
    excesses = [simulate.advantage(model, 1, trials=128, seed=seed) for seed in seeds]
    for results, name in ((means, "value"), (excesses, "excess")):
        standard_deviation = np.std([getattr(x, name) for x in results], ddof=1)
        assert abs(np.mean([x.standard_error for x in results]) / standard_deviation - 1) < 4 / math.sqrt(
            2 * len(seeds)
        )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mu", "prior", "n", "D"),
    [
        (SKEWED_LAW, ld.SparseNonnegative(4, 2), 5, 4),
        (ld.Discrete([-2, 0.5], [0.3, 0.7]), ld.FiniteSet([[1, 0], [0.6, 0.8], [0, -1]]), 3, 5),
        (ld.Gaussian(0.6, 0.8), ld.Hypercube(3), 7, 6),
    ],
    ids=str,
)
def test_estimated_advantage_matches_exact_value(mu, prior, n, D):
    model = build_model(mu, prior, n)
    measured, expected = simulate.advantage(model, D, trials=40_000, seed=1), ld.advantage(model, D)
    assert abs(measured.squared - expected.squared) < 4 * measured.standard_error < 0.15 * expected.excess
    assert "not proved" in str(measured)


@pytest.mark.parametrize(
    ("model", "D", "cause"),
    [
        (build_model(ld.Laplace(), 20, 10), 16, "rare values"),
        (build_model(ld.SparseRademacher(1e-6), 3, 10), 4, "rare values"),
        (build_model(ld.StudentT(7), 3, 10), 4, "needs moment 8"),
        (ld.SpikedWigner(3, ld.Sphere(4)), 12, "heavy-tailed"),
        (ld.PlantedDenseSubgraph(8, 2, 1e-6, 1e-15), 1, "miss rare draws"),
    ],
    ids=str,
)
def test_advantage_rejects_unresolved_variance(model, D, cause):
    with pytest.raises(ld.LowdegError, match=cause):
        simulate.advantage(model, D, trials=2000)


@pytest.mark.parametrize(
    ("mu", "test", "cause"),
    [
        (ld.SparseRademacher(1e-7), "degree4", "rare values"),
        (ld.SparseRademacher(1e-7), np.linalg.norm, "rare values"),
        (ld.StudentT(5), "degree4", "needs moment 8"),
        (ld.Gaussian(1, 1), lambda Y: np.exp(3 * Y[0, 0]), "heavy-tailed"),
    ],
)
def test_normalized_mean_rejects_unresolved_variance(mu, test, cause):
    with pytest.raises(ld.LowdegError, match=cause):
        simulate.normalized_mean(build_model(mu, 3, 20), test)


@pytest.mark.slow
def test_lognormal_statistic_is_accurate_or_flagged():
    """For f = exp(s y), with y ~ N(0, 1) or N(1, 1), the normalised mean is (e^s - 1) / sqrt(exp(s^2) - 1)."""
    model, s = build_model(ld.Gaussian(1, 1), ld.FiniteSet([[1]]), 1), 1.5
    expected = math.expm1(s) / math.sqrt(math.expm1(s**2))
    results = []
    for seed in range(20):
        try:
            results.append(simulate.normalized_mean(model, lambda Y: np.exp(s * Y[0, 0]), seed=seed))
        except ld.LowdegError as error:
            assert "heavy-tailed" in str(error)
    assert all(x.caution or abs(x.value - expected) < 2.4 * x.standard_error for x in results)
    assert any(x.largest_share < 0.25 and "draws dominate the variance" in str(x) for x in results)


@pytest.mark.parametrize("trials", [50, 2000])
def test_gaussian_statistic_has_no_caution(trials):
    model = build_model(ld.Gaussian(1, 1), ld.FiniteSet([[1]]), 1)
    assert simulate.normalized_mean(model, np.sum, trials=trials).caution is None
