"""The Hermite recurrence, against the explicit formula for the polynomials."""

import math
from fractions import Fraction
from itertools import islice

import numpy as np
import pytest

from lowdeg._numeric.hermite import iterate_hermite


def evaluate_explicit_formula(x, variance, degree):
    return sum(
        math.comb(degree, 2 * j) * math.prod(range(1, 2 * j, 2)) * (-variance) ** j * x ** (degree - 2 * j)
        for j in range(degree // 2 + 1)
    )


@pytest.mark.parametrize("variance", [1, 0, Fraction(-2, 3)])
def test_exact_values_match_explicit_formula(variance):
    x = Fraction(3, 7)
    expected = [evaluate_explicit_formula(x, variance, k) for k in range(10)]
    assert list(islice(iterate_hermite(x, variance, scale=5), 10)) == [5 * value for value in expected]
    reduced = islice(iterate_hermite(1, variance, odd_step_factor=x * x), 10)
    assert [value * x ** (k % 2) for k, value in enumerate(reduced)] == expected


@pytest.mark.parametrize(
    ("normalization", "compute_divisor"),
    [("orthonormal", lambda k: math.isqrt(math.factorial(k) * 4**60) / Fraction(2**60)), ("factorial", math.factorial)],
)
def test_normalized_arrays_match_explicit_formula(normalization, compute_divisor):
    values = list(islice(iterate_hermite(np.array([-3.0, 20.0]), 2, normalization=normalization), 301))
    for k in (1, 2, 9, 300):
        expected = [float(Fraction(evaluate_explicit_formula(x, 2, k)) / compute_divisor(k)) for x in (-3, 20)]
        np.testing.assert_allclose(values[k], expected, rtol=1e-10)
