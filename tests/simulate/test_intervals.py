"""Coverage of the confidence intervals, and the rank of the critical value."""

import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats
from simulation_cases import compute_coverage

from lowdeg.simulate.intervals import (
    compute_binomial_interval,
    compute_critical_values,
    compute_mean_interval,
    compute_power_interval,
)

LEVEL, CONFIDENCE, REPETITION_COUNT = Fraction(1, 20), Fraction(19, 20), 400


def test_binomial_interval_matches_scipy():
    for successes in (0, 1, 17, 40):
        expected = stats.binomtest(successes, 40).proportion_ci(0.9)
        np.testing.assert_allclose(
            compute_binomial_interval(np.array(successes), 40, Fraction(9, 10)), expected, atol=1e-10
        )


@pytest.mark.parametrize(("null_count", "rank"), [(19, 19), (38, 38), (39, 38), (200, 191)])
def test_critical_value_is_smallest_rank_within_level(null_count, rank):
    """A new draw exceeds the r-th smallest of m with probability (m + 1 - r) / (m + 1)."""
    assert compute_critical_values(np.arange(null_count, 0, -1), Fraction(1, 20)) == rank


@pytest.mark.parametrize(("trials", "calibration"), [(200, 2000), (200, 200), (30, 19), (1000, 100)])
@pytest.mark.parametrize(
    ("null", "planted"),
    [
        (stats.norm(), stats.norm()),
        (stats.norm(), stats.norm(1.645)),
        (stats.norm(), stats.norm(1.6, 0.05)),
        (stats.cauchy(), stats.uniform(0, 9)),
        (stats.poisson(2), stats.poisson(5)),
    ],
)
def test_power_interval_covers_exact_level_power(null, planted, trials, calibration):
    rng = np.random.default_rng(0)
    draws = null.rvs((calibration, REPETITION_COUNT), rng), planted.rvs((trials, REPETITION_COUNT), rng)
    assert compute_coverage(compute_power_interval(*draws, LEVEL, CONFIDENCE), planted.sf(null.isf(0.05))) >= 0.95


@pytest.mark.parametrize("trials", [1, 10, 50])
@pytest.mark.parametrize("law", [stats.bernoulli(0.97), stats.beta(0.05, 2), stats.beta(2, 2)])
def test_mean_interval_covers_skewed_and_rare_outcomes(law, trials):
    values = law.rvs((trials, REPETITION_COUNT), np.random.default_rng(0)).astype(float)
    interval = compute_mean_interval(values, CONFIDENCE)
    assert compute_coverage(interval, law.mean()) >= 0.95
    hoeffding_width = 2 * math.sqrt(math.log(40) / (2 * trials))
    assert np.mean(interval[1] - interval[0]) < hoeffding_width
