"""Measured overlaps and exact recovery rates."""

import pytest
from simulation_cases import FAMILY, build_model

import lowdeg as ld
from lowdeg import simulate


@pytest.mark.slow
@pytest.mark.parametrize(("rho", "signal", "trials"), [(1, 2.15, 100), (0.1, 2.35, 30)])
def test_half_overlap_threshold_matches_reference(rho, signal, trials):
    d = round(abs(1 / rho - 3) * 100 / signal)
    row = simulate.recovery(FAMILY, trials=trials, seed=1, rho=rho, n=10_000, d=d).iloc[0]
    assert row.overlap2_low < 0.5 < row.overlap2_high


@pytest.mark.slow
@pytest.mark.parametrize("method", ["spectral", "any_basis", "recover"])
def test_exact_recovery_of_dense_and_near_gaussian_signs(method):
    frame = simulate.recovery(FAMILY, method=method, trials=4, rho=[0.25, 1], n=100_000, d=5)
    assert list(frame.exact_rate) == [1, 1]
    assert (frame.entrywise_error < (1e-12 if method == "recover" else 0.5)).all()


@pytest.mark.slow
def test_constant_estimate_has_overlap_one_over_d():
    row = simulate.recovery(FAMILY, method=lambda Y: [3, 0, 0, 0], trials=2000, confidence=0.99, rho=1, n=99, d=4)
    assert row.overlap2_low[0] < 1 / 4 < row.overlap2_high[0] < row.overlap2_low[0] + 0.05
    # Rounding gives the signs only if all 99 Gaussian errors are small, which takes an overlap near 1.
    assert row.exact_rate[0] < 0.05


def test_continuous_law_is_not_rounded():
    model = build_model(ld.BernoulliGaussian(0.1), 6, 300)
    rates = [simulate.recovery(model, method=x, trials=5).exact_rate[0] for x in ("spectral", "linear_program")]
    assert rates == [0, 1]


@pytest.mark.parametrize("method", ["spectral", "recover"])
def test_zero_vector_or_wide_matrix_scores_as_failure(method):
    frame = simulate.recovery(FAMILY, method=method, trials=5, rho=1e-9, n=[3, 30], d=5)
    assert list(frame.exact_rate) == [0, 0]
