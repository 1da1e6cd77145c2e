"""The certificate and the pseudo-expectation."""

import math
import re
import tracemalloc
from fractions import Fraction
from itertools import permutations

import numpy as np
import pytest

from lowdeg import CertificationError, tensor
from lowdeg.tensor import certificates
from tests.tensor.instances import average_permutations, compute_tensor_power, sample_spiked_tensor


def sample_noise_tensor(d, seed=0):
    return np.random.default_rng([d, seed]).standard_normal((d, d, d))


@pytest.mark.slow
@pytest.mark.parametrize("d", [2, 5, 12])
def test_bound_ordering(d):
    for seed in range(3):
        A = sample_noise_tensor(d, seed)
        certified, relaxed = tensor.certificate(A), tensor.sum_of_squares(A)
        assert certified.confirmed
        assert max(certified.lower, relaxed.lower) <= min(certified.bound, relaxed.bound)
        assert tensor.pseudo_expectation(A).value <= relaxed.bound
        assert certified.bound <= certified.unfolding_bound
        assert certified.lower == pytest.approx(np.sum(A * compute_tensor_power(certified.direction, 3)), rel=1e-12)
        assert certified.unfolding_bound == pytest.approx(
            np.linalg.norm(average_permutations(A).reshape(d, -1), 2), rel=1e-9
        )


def test_bound_matches_dense_eigenvalue():
    d, A = 14, sample_noise_tensor(14)
    S = average_permutations(A)
    t = np.sum(S * S) / (d * (d + 1))
    operator = np.einsum("iac,ibe->abce", S, S) - t * compute_tensor_power(np.eye(d), 2)
    top_eigenvalue = np.linalg.eigvalsh((operator + operator.swapaxes(2, 3)).reshape(d * d, -1) / 2)[-1]
    assert math.sqrt(t + top_eigenvalue) < tensor.certificate(A).bound < math.sqrt(t + top_eigenvalue) * (1 + 1e-7)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("d", "unfolding_bound", "expected_bound", "expected_lower"), [(50, 25.0, 13.2, 11.4), (100, 47.1, 20.7, 15.8)]
)
def test_reference_values_on_noise(d, unfolding_bound, expected_bound, expected_lower):
    result = tensor.certificate(sample_noise_tensor(d))
    assert result.confirmed
    assert result.lower <= result.bound <= 0.75 * d**0.75
    # A norm or a maximum is 1-Lipschitz in the noise, so one draw has a standard deviation of at most 1.
    assert (result.unfolding_bound, result.bound, result.lower) == pytest.approx(
        (unfolding_bound, expected_bound, expected_lower), abs=1
    )


@pytest.mark.parametrize("vector", [[1], [3, 4], [1, 2, 2], [2, 3, 6], [1] * 16])
@pytest.mark.parametrize("scale", [1, 2.0**-700, 2.0**700])
def test_bounds_enclose_exact_maximum(vector, scale):
    maximum = math.isqrt(sum(x * x for x in vector)) ** 3 * scale
    result = tensor.certificate(scale * compute_tensor_power(np.array(vector, dtype=float), 3))
    assert maximum * (1 - 1e-12) < result.lower <= maximum <= result.bound < maximum * (1 + 1e-9)
    lower, bound, unfolding_bound = map(Fraction, re.findall(r"\d+\.\d+(?:e[+-]\d+)?", repr(result)))
    assert lower <= result.lower
    assert bound >= result.bound
    assert unfolding_bound >= result.unfolding_bound


def test_unconfirmed_bound_reported_as_estimate():
    A = sample_noise_tensor(20)
    estimate, proved = tensor.certificate(A, confirm=False), tensor.certificate(A)
    assert not estimate.confirmed
    assert "only an estimate" in str(estimate)
    assert "confirmed by factorisation" in str(proved)
    assert estimate.bound == pytest.approx(proved.bound, rel=1e-3)


def test_underestimated_eigenvalue_not_confirmed(monkeypatch):
    compute_spectrum = certificates.compute_kronecker_spectrum

    def underestimate_spectrum(*arguments):
        spectrum = compute_spectrum(*arguments)
        return spectrum._replace(eigenvalue=0.9 * spectrum.eigenvalue)

    monkeypatch.setattr(certificates, "compute_kronecker_spectrum", underestimate_spectrum)
    assert not tensor.certificate(sample_noise_tensor(12)).confirmed
    with pytest.raises(CertificationError, match="did not confirm"):
        tensor.certificate(sample_noise_tensor(12), confirm=True)


@pytest.mark.parametrize(
    "function", [tensor.kronecker_spectral, tensor.recover, lambda A: tensor.certificate(A, confirm=False)]
)
def test_peak_memory_below_dense_operator(function):
    d, A = 64, sample_noise_tensor(64)
    function(sample_noise_tensor(12))
    tracemalloc.start()
    try:
        function(A)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * (d * (d + 1) // 2) ** 2 / 2


@pytest.mark.slow
@pytest.mark.parametrize(("d", "tau"), [(1, 0), (2, 0), (9, 0), (9, 1000)])
def test_pseudo_expectation_feasibility(d, tau):
    A, _ = sample_spiked_tensor(np.random.default_rng(d), d, tau)
    witness = tensor.pseudo_expectation(A)
    moments = [np.array(1.0), *map(witness.moments, (1, 2, 3, 4))]
    for degree in (2, 3, 4):
        assert moments[degree].trace() == pytest.approx(moments[degree - 2], abs=1e-13)
        for axes in permutations(range(degree)):
            assert moments[degree].transpose(axes) == pytest.approx(moments[degree], abs=1e-13)
    full = np.block([[moments[i + j].reshape(d**i, d**j) for j in range(3)] for i in range(3)])
    assert np.linalg.eigvalsh(full)[0] > -1e-13
    assert 0 < witness.least_eigenvalue <= np.linalg.eigvalsh(witness.moment_matrix)[0]
    assert witness.value <= np.sum(A * moments[3]) <= witness.value * (1 + 1e-9)


def test_pseudo_expectation_scaling_exponent():
    for d in (20, 40):
        assert tensor.pseudo_expectation(sample_noise_tensor(d)).value / d**0.75 == pytest.approx(0.32, abs=0.02)
