"""Individual families of priors, and the validation of their arguments."""

import math
import re
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy
import sympy.stats

import lowdeg as ld


def test_sparse_priors_at_huge_sizes():
    d, s = 10**30, 10**12
    assert ld.Hypercube(d).overlap_moments(4)[4] == Fraction(3 * d - 2, d**3)
    pairs = Fraction(s * s * (s - 1) ** 2, d * (d - 1))
    assert ld.SparseSigned(d, s).overlap_moments(4)[4] == (Fraction(s * s, d) + 3 * pairs) / s**4
    assert ld.SparseNonnegative(d, s).overlap_moments(2)[2] == (Fraction(s * s, d) + pairs) / s**2


def test_centered_finite_set_has_exact_zero_moment():
    triangle = ld.FiniteSet([[1, 0], [-0.5, "sqrt(3)/2"], [-0.5, "-sqrt(3)/2"]])
    assert triangle.overlap_moments(3) == [1, 0, Fraction(1, 2), Fraction(1, 4)]
    assert ld.advantage(ld.PlantedDirection(ld.Gaussian(1, 1), triangle, 10**100), 1).excess == 0


def test_rounded_unit_vector_is_normalized():
    assert ld.FiniteSet([[1, 0], [0.5**0.5, 0.5**0.5]]).overlap_moments(2)[2] == Fraction(3, 4)


@pytest.mark.parametrize("signs", [[1], [1, -1]])
def test_many_rounded_vectors(signs):
    rows = np.random.default_rng(0).standard_normal((20, 6))
    rows = (rows / np.linalg.norm(rows, axis=1, keepdims=True)).round(7)
    rows = np.concatenate([sign * rows for sign in signs])
    prior = ld.FiniteSet(rows)
    with mpmath.workdps(60):
        vectors = [mpmath.matrix([str(x) for x in row]) for row in rows]
        overlaps = [mpmath.fdot(u, v) / mpmath.norm(u) / mpmath.norm(v) for u in vectors for v in vectors]
        moments = [mpmath.fsum(t**k for t in overlaps) / len(overlaps) for k in range(4)]
        # The weights of N(1, 1) are 1 / j!, so n rows give n^k / k!.
        expected = sum(7**k * moments[k] / math.factorial(k) for k in (1, 2, 3))
        model = ld.PlantedDirection(ld.Gaussian(1, 1), prior, "n")
        assert abs(ld.advantage(model, 3, n=7, digits=40).excess / expected - 1) < 1e-39
        assert abs(prior.overlap_moments(3)[2] / moments[2] - 1) < 1e-25
    assert (ld.advantage(model, 1, n=7).excess == 0) == (len(signs) == 2)
    assert ld.leading_term(model, 2).expression.has(sympy.Symbol("m_2"))
    assert f"m_{len(signs)}" in str(ld.explain(model.at(n=7), 4))
    with pytest.raises(ld.LowdegError, match="no closed form"):
        ld.formula(model, 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ld.SparseSigned(3, 4), "s must be at most d"),
        (lambda: ld.FiniteSet([[1, 1]]), "squared length 2"),
        (lambda: ld.FiniteSet([[1, 0], [1]]), "has 1 entries"),
        (lambda: ld.FromOverlap(ld.Discrete([-1, 1], [0.6, 0.4])), "negative moment of order 1"),
        (lambda: ld.FromOverlap(ld.Gaussian(0, 0.001)), "has mass outside"),
        (lambda: ld.FromOverlap(ld.FromMoments([1, 0, 0.1, 0, 0.2])), "has mass outside"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_input_error_message(call, message):
    with pytest.raises(ld.LowdegError, match=re.escape(message)):
        call()
