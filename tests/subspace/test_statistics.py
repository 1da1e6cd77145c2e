"""Row sums and test statistics, against their definitions."""

import math

import numpy as np
import pytest
import sympy
from scipy import special

from lowdeg import subspace


def test_matrices_and_statistics_match_definitions(rng):
    n, d = 40, 5
    Y, identity = rng.standard_normal((n, d)), np.eye(d)
    M = sum((y @ y - (d - 1)) * np.outer(y, y) for y in Y) - 3 * n * identity
    H = sum((y @ y - (d + 4)) * np.outer(y, y) - (y @ y - (d + 2)) * identity for y in Y)
    W = np.linalg.qr(Y)[0] * math.sqrt(n)
    A = sum((w @ w - d) * np.outer(w, w) for w in W)
    np.testing.assert_allclose(subspace.spectral_matrix(Y, "centred"), M, atol=1e-10)
    np.testing.assert_allclose(subspace.spectral_matrix(Y), H, atol=1e-10)
    np.testing.assert_allclose(subspace.spectral_matrix(W, "any_basis"), A - np.trace(A) / d * identity, atol=1e-10)
    assert subspace.HermiteNorm()(Y) == pytest.approx(np.linalg.norm(H, 2), rel=1e-12)
    assert subspace.CentredNorm()(Y) == pytest.approx(np.linalg.norm(M, 2), rel=1e-12)
    scaled = M / (d * math.sqrt(n))
    assert subspace.TracePower(3)(Y) == pytest.approx(np.trace(np.linalg.matrix_power(scaled, 6)), rel=1e-12)
    q = (Y**2).sum(axis=1)
    assert subspace.Quartic(-1)(Y) == pytest.approx(-np.sum(q**2 - 2 * (d + 2) * q + d * (d + 2)), rel=1e-12)


@pytest.mark.parametrize("d", [3, 90])
def test_hermite_norm_matches_spectral_norm(rng, d):
    for scale in (0.9, 1.1):
        Y = scale * rng.standard_normal((5000, d))
        assert subspace.HermiteNorm(2)(Y) == pytest.approx(np.linalg.norm(Y.T @ Y - 5000 * np.eye(d), 2), rel=1e-12)


@pytest.mark.parametrize("degree", range(1, 9))
def test_partial_trace_matches_gaussian_density_derivative(rng, degree):
    """The Hermite tensor is (-1)^k times the k-th derivative of the density, over it. A trace is a Laplacian."""
    x = sympy.symbols("x:3")
    polynomial = sympy.Poly(1, *x)

    def apply_raising_operator(p, variable):
        return p * variable - p.diff(variable)

    for _ in range((degree - 1) // 2):
        polynomial = sum(
            apply_raising_operator(apply_raising_operator(polynomial, variable), variable) for variable in x
        )
    entries = [apply_raising_operator(polynomial, a) for a in x]
    if degree % 2 == 0:
        entries = [apply_raising_operator(entry, b) for entry in entries for b in x]
    Y = rng.standard_normal((4, 3))
    expected = [sum(float(entry(*y)) for y in Y) for entry in entries]
    np.testing.assert_allclose(subspace.spectral_matrix(Y, degree=degree).ravel(), expected, rtol=1e-9)


def test_coordinate_sums_match_definition(rng):
    Y, vectors = rng.standard_normal((50, 3)), rng.standard_normal((40, 3))
    for directions, projections in ((None, Y), (vectors, Y @ vectors.T)):
        expected = np.abs(special.eval_hermitenorm(5, projections).sum(axis=0)).max() / math.sqrt(120 * 50)
        assert subspace.CoordinateSums(5, directions)(Y) == pytest.approx(expected, rel=1e-12)
