"""The spectral method and exact recovery on planted instances."""

import math

import numpy as np
import pytest

from lowdeg import subspace
from tests.subspace.instances import plant_vector, sample_bernoulli_gaussian, sample_signs


@pytest.mark.slow
@pytest.mark.parametrize("matrix", ["hermite", "centred", "any_basis"])
@pytest.mark.parametrize(
    ("rho", "end", "opposite_end"), [(0.05, "top", "bottom"), (0.25, "top", "bottom"), (1, "bottom", "top")]
)
def test_automatic_spectrum_end_selection(rng, matrix, rho, end, opposite_end):
    v = sample_signs(rng, 200_000, rho)
    Y = plant_vector(rng, v, 10)
    estimate = subspace.spectral(Y, matrix)
    assert subspace.squared_overlap(estimate.vector, v) > 0.98
    assert np.linalg.norm(estimate.direction) == pytest.approx(1)
    np.testing.assert_allclose(estimate.vector, Y @ estimate.direction)
    np.testing.assert_array_equal(subspace.spectral(Y, matrix, end=end).direction, estimate.direction)
    assert subspace.squared_overlap(subspace.spectral(Y, matrix, end=opposite_end).vector, v) < 0.02


@pytest.mark.parametrize("condition", [1, 1e4, 1e8])
def test_invariance_to_change_of_basis(rng, condition):
    Y = plant_vector(rng, sample_signs(rng, 3000, 0.1), 8)
    left, _, right = np.linalg.svd(rng.standard_normal((8, 8)))
    remixed = Y @ (left * np.geomspace(1, condition, 8)) @ right * np.geomspace(1e-100, 1e100, 8)
    for method in (lambda basis: subspace.spectral(basis, "any_basis"), subspace.recover):
        assert subspace.entrywise_error(method(remixed).vector, method(Y).vector) < 1e-6
    assert subspace.recover(remixed).accepted


def compute_mean_and_error(values):
    return np.mean(values), np.std(values, ddof=1) / math.sqrt(len(values))


@pytest.mark.slow
@pytest.mark.parametrize(("law", "published"), [(sample_bernoulli_gaussian, 0.962), (sample_signs, 0.524)])
def test_spectral_matches_published_overlaps(rng, law, published):
    """Gregory et al., arXiv 2406.01552. Their figure is a mean too, taken here to rest on as few as 2000 draws."""
    vectors = [law(rng, 100, 0.25) for _ in range(2000)]
    estimates = [
        subspace.spectral(plant_vector(rng, v, 5, "orthonormal"), "any_basis", end="top").vector for v in vectors
    ]
    mean, error = compute_mean_and_error(list(map(subspace.squared_overlap, estimates, vectors)))
    assert abs(mean - published) < 3 * math.sqrt(2) * error


@pytest.mark.slow
def test_recover_exceeds_published_overlap(rng):
    vectors = [sample_bernoulli_gaussian(rng, 100, 0.25) for _ in range(300)]
    estimates = [subspace.recover(plant_vector(rng, v, 5, "orthonormal")).vector for v in vectors]
    mean, error = compute_mean_and_error(list(map(subspace.squared_overlap, estimates, vectors)))
    assert mean - 4 * error > 0.962


@pytest.mark.parametrize(
    ("law", "rho", "n", "d"),
    [
        (sample_signs, 1, 10_000, 80),
        (sample_signs, 1, 500, 15),
        (sample_signs, 0.25, 10_000, 30),
        (sample_signs, 1 / 3, 10_000, 10),
        (sample_signs, 0.1, 1000, 60),
        (sample_signs, 0.1, 50, 1),
        (sample_bernoulli_gaussian, 0.1, 10_000, 60),
        (sample_bernoulli_gaussian, 0.5, 2000, 2),
    ],
)
@pytest.mark.slow
def test_exact_recovery(rng, law, rho, n, d):
    for _ in range(3):
        v = law(rng, n, rho)
        Y = plant_vector(rng, v, d, "any")
        estimate = subspace.recover(Y)
        assert estimate.accepted
        np.testing.assert_array_equal(estimate.vector == 0, v == 0)
        assert subspace.entrywise_error(estimate.vector, v) < 1e-10
        np.testing.assert_allclose(Y @ estimate.direction, estimate.vector, atol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("method", subspace.CHECKED_METHODS.values())
@pytest.mark.parametrize(("n", "d"), [(2, 1), (6, 2), (12, 10), (60, 6)])
def test_generic_subspace_not_accepted(rng, method, n, d):
    Y = rng.standard_normal((n, d))
    assert method(Y).accepted is False
    if n > d + 2:
        # Repeated rows and rows of zeros add no independent equation.
        assert method(np.vstack([Y, -Y, np.zeros((9, d))])).accepted is False


@pytest.mark.slow
def test_noisy_vector_accepted_only_within_tolerance(rng):
    v = sample_signs(rng, 2000, 1)
    Y = plant_vector(rng, v + 1e-4 * rng.standard_normal(2000), 10)
    strict, lenient = subspace.recover(Y), subspace.recover(Y, tolerance=1e-3)
    assert (strict.accepted, lenient.accepted) == (False, True)
    assert subspace.squared_overlap(strict.vector, v) > 0.99
    assert subspace.entrywise_error(lenient.vector, v) < 1e-12


def test_continuous_law_estimated_but_not_accepted(rng):
    v = rng.uniform(-1, 1, 5000)
    estimate = subspace.recover(plant_vector(rng, v, 10, "any"))
    assert estimate.accepted is False
    assert subspace.squared_overlap(estimate.vector, v) > 0.98


def test_success_condition_matches_closed_form():
    n, k, d = 10_000, 400, 30
    condition, rho = subspace.success_condition([-7] * k + [0] * (n - k), d), k / n
    assert condition.kappa == pytest.approx(1 / rho - 3)
    assert condition.value == pytest.approx(rho * d / math.sqrt(n) + math.sqrt(d / n))
    assert condition.signal == pytest.approx((1 / rho - 3) * math.sqrt(n) / d)


@pytest.mark.slow
@pytest.mark.parametrize("codimension", [1, 3])
def test_small_codimension_not_accepted_at_max_tolerance(rng, codimension):
    """A subspace that nearly fills the space comes close to many structured vectors."""
    for _ in range(10):
        assert not subspace.recover(rng.standard_normal((40, 40 - codimension)), tolerance=0.01).accepted
