"""Measured size and power, against closed forms and reference values. Tolerances are 4 standard errors."""

import math

import numpy as np
import pytest
from scipy import stats
from simulation_cases import FAMILY, SKEWED_LAW, ShiftModel, build_model, compute_coverage

import lowdeg as ld
from lowdeg import simulate, subspace


@pytest.mark.slow
@pytest.mark.parametrize("test", ["spectral", "centred", "coordinate", "degree4", "trace_power", "reduction"])
@pytest.mark.parametrize("level", [0.05, 0.3])
def test_size_matches_nominal_level(test, level):
    trials = 1000 if test == "reduction" else 10_000
    model = build_model(ld.Gaussian(0, 1), 4, 30)
    row = simulate.detection(model, test=test, level=level, trials=trials, calibration=trials, seed=1).iloc[0]
    # The calibration and the measurement each add a binomial variance. This law is the null, so its power is the size.
    error = math.sqrt(2 * level * (1 - level) / trials)
    assert abs(row.false_positive_rate - level) < 4 * error
    assert abs(row.power - level) < 4 * error


@pytest.mark.slow
def test_false_positive_rate_is_independent_of_calibration():
    model = FAMILY.at(rho=1, n=20, d=3)
    rates = [simulate.detection(model, trials=19, calibration=19, seed=x).false_positive_rate[0] for x in range(200)]
    assert abs(np.mean(rates) - 0.05) < 4 * stats.sem(rates)


@pytest.mark.slow
@pytest.mark.parametrize("is_user_test", [False, True])
def test_shifted_mean_power_matches_noncentral_chi_square(is_user_test):
    n, d, mean, trials = np.array([50, 200, 400]), 5, 0.2, 1500 if is_user_test else 5000
    test = (lambda Y: np.linalg.norm(Y.sum(axis=0))) if is_user_test else "spectral"
    frame = simulate.detection(
        build_model(ld.Gaussian(mean, 1), d, "n"), test=test, n=n, trials=trials, calibration=trials, confidence=0.9999
    )
    power = stats.ncx2.sf(frame.critical_value**2 / n, d, n * mean**2)
    assert ((frame.power_low < power) & (power < frame.power_high)).all()
    assert np.abs(stats.chi2.sf(frame.critical_value**2 / n, d) - 0.05).max() < 4 * math.sqrt(0.05 * 0.95 / trials)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mu", "n", "is_quartic"),
    [
        (ld.Gaussian(0.3, 1), 400, False),
        (ld.Gaussian(0, 0.5), 1000, False),
        (SKEWED_LAW, 2000, False),
        (ld.SparseRademacher(0.25), 20_000, True),
        (ld.SparseRademacher("1/3"), 50_000, False),
    ],
    ids=str,
)
def test_spectral_algorithms_use_first_nonzero_weight(mu, n, is_quartic):
    model = build_model(mu, 4, n)
    assert simulate.detection(model, trials=40, calibration=40).power[0] == 1
    assert simulate.recovery(model, trials=10).overlap2[0] > 0.85
    assert (model.tests()["spectral"] == subspace.HermiteNorm(4)) == is_quartic


@pytest.mark.slow
@pytest.mark.parametrize("prior", [ld.SparseSigned(60, 1), ld.FiniteSet([[0.5] * 4 + [0] * 56, [0] * 56 + [0.5] * 4])])
def test_coordinate_test_uses_prior(prior):
    model = build_model(ld.Rademacher(), prior, 300)
    assert simulate.detection(model, test="coordinate", trials=100, calibration=100).power[0] == 1
    assert simulate.detection(model, test="spectral", trials=100).power_high[0] < 0.3


@pytest.mark.slow
@pytest.mark.parametrize("method", ["spectral", "recover", subspace.spectral])
def test_reduction_detects_with_recovery_method(method):
    frame = simulate.detection(FAMILY, test="reduction", method=method, trials=20, calibration=20, rho=1, n=1000, d=5)
    assert frame.power[0] == 1


@pytest.mark.slow
@pytest.mark.parametrize(("rho", "signal", "trials"), [(1, 2.3, 400), (0.1, 1.75, 100)])
def test_half_power_threshold_matches_reference(rho, signal, trials):
    """`signal` is the |kappa| sqrt(n) / d at which an independent implementation measured power 1/2."""
    d = round(abs(1 / rho - 3) * 100 / signal)
    power = simulate.detection(FAMILY, trials=trials, calibration=trials, seed=1, rho=rho, n=10_000, d=d).power[0]
    # For a shift of a Gaussian statistic, the calibration adds 0.05 * 0.95 * (phi(0) / phi(1.645))^2 = 0.71.
    assert abs(power - 0.5) < 4 * math.sqrt((0.25 + 0.71) / trials)


@pytest.mark.slow
def test_default_power_interval_coverage_and_width():
    model = build_model(ld.Gaussian(1.96, 1), 1, 1)
    interval = np.transpose([simulate.detection(model, seed=x).loc[0, ["power_low", "power_high"]] for x in range(60)])
    assert compute_coverage(interval, stats.ncx2.sf(stats.chi2.isf(0.05, 1), 1, 1.96**2)) >= 0.95
    # With a known critical value, 200 trials give a width of 0.143.
    assert np.mean(interval[1] - interval[0]) < 0.22


@pytest.mark.slow
def test_user_model_detection_and_recovery():
    row = simulate.detection(ShiftModel(2), test="length", trials=2000, calibration=2000, confidence=0.9999).iloc[0]
    assert row.power_low < stats.ncx2.sf(row.critical_value**2, 2, 1) < row.power_high
    assert simulate.recovery(ShiftModel(1), method=lambda y: y, trials=5).exact_rate[0] == 1
