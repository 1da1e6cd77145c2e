"""Laws conditioned on abs(x) <= bound."""

from decimal import Decimal
from fractions import Fraction

import mpmath
import oracles
import pytest
import sympy
import sympy.stats
from scipy import stats

import lowdeg as ld
from tests.laws.helpers import compute_advantage


@pytest.mark.parametrize(
    ("law", "density", "kinks"),
    [
        (ld.Gaussian(1, 2), lambda x: mpmath.npdf(x, 1, mpmath.sqrt(2)), []),
        (ld.Laplace(), lambda x: mpmath.exp(-mpmath.sqrt(2) * abs(x)), [0]),
        (ld.Exponential(), lambda x: mpmath.exp(-x) * (x > -1), [-1]),
        (ld.StudentT(3), lambda x: (1 + x * x) ** -2, [0]),
        (ld.Laplace().truncated(9).truncated(30), lambda x: mpmath.exp(-mpmath.sqrt(2) * abs(x)), [0]),
        (ld.as_law(stats.expon(1, 2)), lambda x: mpmath.exp(-x / 2) * (x > 1), [1]),
        (ld.Rademacher().smoothed(0.36), lambda x: mpmath.exp(-x * x * 25 / 18) * mpmath.cosh(x * 20 / 9), [0]),
    ],
    ids=lambda value: repr(value) if isinstance(value, ld.Law) else "",
)
def test_truncation_matches_density_integral(law, density, kinks):
    with mpmath.workdps(45):
        integrals = [mpmath.quad(lambda x, k=k: x**k * density(x), [-2.5, *kinks, 2.5]) for k in range(9)]
    excess = oracles.compute_exact_excess(
        lambda k: oracles.to_fraction(integrals[k]) / oracles.to_fraction(integrals[0]), 9, 40, 8
    )
    result = compute_advantage(law.truncated(2.5), 8, n=40, d=9, digits=25)
    assert result.certified and Decimal(str(result.excess)) == oracles.to_digits(excess, 25)


def test_truncated_gauss_hermite_retains_inner_nodes():
    with mpmath.workdps(40):
        assert abs(ld.GaussHermite(4).truncated(1).moment(2) - (3 - mpmath.sqrt(6))) < 1e-29
    assert ld.GaussHermite(5).truncated(3).hermite_weights(10) == ld.GaussHermite(5).hermite_weights(10)


def test_negligible_truncated_tail_terminates():
    assert str(compute_advantage(ld.Laplace().truncated(10**6), 4).excess) == str(
        oracles.to_digits(Fraction(9000, 8016), 15)
    )


def test_leading_term_uses_symbol_for_opaque_weight():
    model = ld.PlantedDirection(ld.StudentT(5).truncated(3), ld.Sphere(10), "n")
    assert ld.leading_term(model, 2).expression == sympy.sympify("b_2 * n / 10")


def integrate_exponential_moment(k, high, shift=0, scale=1):
    """Return E[((x - shift) / scale)^k | x <= high] for the density exp(-x) on the positive axis."""
    return mpmath.quad(lambda x: ((x - shift) / scale) ** k * mpmath.exp(-x), [0, high]) / -mpmath.expm1(-high)


def test_truncation_of_standardized_density_respects_support():
    law = ld.FromDensity("exp(-x)", (0, "inf")).standardized().truncated(3)
    assert float(law.moment(3)) == pytest.approx(float(integrate_exponential_moment(3, 4, shift=1)), rel=1e-12)


def test_standardization_of_truncated_density_respects_support():
    mean = integrate_exponential_moment(1, 3)
    expected = integrate_exponential_moment(3, 3, mean, mpmath.sqrt(integrate_exponential_moment(2, 3, mean)))
    law = ld.FromDensity("exp(-x)", (0, "inf")).truncated(3).standardized()
    assert float(law.moment(3)) == pytest.approx(float(expected), rel=1e-12)


def test_truncation_of_standardized_polynomial_density_is_exact():
    assert ld.FromDensity("1/2", (3, 5)).standardized().truncated(2).moment(4) == Fraction(9, 5)
