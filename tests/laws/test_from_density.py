"""Laws from densities, and the error estimates of their quadrature."""

import math
from decimal import Decimal
from fractions import Fraction

import catalogue
import mpmath
import oracles
import pytest
import sympy
import sympy.stats

import lowdeg as ld
from tests.laws.helpers import REAL_LINE, assert_uncertified_digits_match, compute_advantage


@pytest.mark.parametrize(
    ("density", "min_digits"),
    [
        ("exp(-sqrt(2) * abs(x)) / sqrt(2)", 30),
        (sympy.exp(-sympy.sqrt(2) * abs(sympy.Symbol("x"))) / sympy.sqrt(2), 30),
        (lambda x: mpmath.exp(-mpmath.sqrt(2) * abs(x)) / mpmath.sqrt(2), 30),
        (lambda x: math.exp(-math.sqrt(2) * abs(x)) / math.sqrt(2), 8),
    ],
    ids=["text", "sympy", "mpmath", "doubles"],
)
@pytest.mark.slow
def test_quadrature_reports_correct_uncertified_digits(density, min_digits):
    result = compute_advantage(ld.FromDensity(density, REAL_LINE), 12, digits=30)
    assert_uncertified_digits_match(
        result, oracles.compute_exact_excess(catalogue.compute_laplace_moment, 1000, 10**6, 12)
    )
    assert result.digits >= min_digits and mpmath.mp.dps == 15


def test_table_with_quadrature_meets_tolerance():
    family = ld.PlantedDirection(ld.FromDensity("exp(-abs(x) / b) / (2 * b)"), ld.Sphere(1000), "n")
    frame = ld.table(family, D=12, b="sqrt(1/2)", n=[10, 10**9])
    expected = [
        math.log10(oracles.compute_exact_excess(catalogue.compute_laplace_moment, 1000, n, 12)) for n in frame.n
    ]
    assert list(frame.log10_excess) == pytest.approx(expected, abs=1e-10)
    assert all("not certified" in note for note in frame.note)


def test_distant_narrow_peak_is_detected():
    law = ld.FromDensity("100 * exp(-5000 * (x - 1000)**2) / sqrt(2 * pi)", REAL_LINE)
    excess = oracles.compute_exact_excess(
        lambda k: oracles.compute_gaussian_moment(k, 1000, Fraction(1, 10**4)), 1000, 10**6, 6
    )
    assert_uncertified_digits_match(compute_advantage(law, 6), excess)


def test_undetected_peak_requires_breakpoint():
    density = "(exp(-abs(x)) / 2 + 1e6 * exp(-1e12 * (x - 7.3)**2) / sqrt(pi)) / 2"
    with pytest.raises(ld.LowdegError, match=r"total mass found .* is 0\.5"):
        ld.FromDensity(density, REAL_LINE)
    assert float(ld.FromDensity(density, (-math.inf, 7.3, math.inf)).moment(1)) == pytest.approx(3.65, rel=1e-14)


@pytest.mark.parametrize(
    ("density", "support", "second_moment"),
    [("1 / (pi * sqrt(x * (1 - x)))", (0, 1), Fraction(3, 8)), ("1 - abs(x - 0.3)", (-0.7, 1.3), Fraction(77, 300))],
)
@pytest.mark.slow
def test_singular_ends_and_kinks(density, support, second_moment):
    assert Decimal(str(ld.FromDensity(density, support).moment(2))) == oracles.to_digits(second_moment, 30)


@pytest.mark.slow
def test_undecided_weight_raises_only_if_significant():
    gaussian = ld.FromDensity("exp(-x**2 / 2) / sqrt(2 * pi)", REAL_LINE)
    with pytest.raises(ld.CertificationError, match=r"indistinguishable from zero \(b_1, b_2"):
        compute_advantage(gaussian, 4)
    assert "+/-" in str(gaussian.hermite_weights(2)[2])
    laplace = ld.FromDensity("exp(-sqrt(2) * abs(x)) / sqrt(2)", REAL_LINE)
    assert compute_advantage(laplace, 4, n=10**30).digits == 15
    with pytest.raises(ld.CertificationError, match="b_2"):
        compute_advantage(laplace, 4, n=10**1000)


@pytest.mark.parametrize(
    ("density", "support"),
    [
        (lambda x: 3 * float(x) ** -4, (1, math.inf)),
        ("exp(-x**2 / 2) / sqrt(2 * pi) + 1e-200 / (1 + x**4)", (-math.inf, math.inf)),
        ("9 * log(x) / x**4", (1, math.inf)),
    ],
)
def test_from_density_names_first_missing_order(density, support):
    with pytest.raises(ld.LowdegError, match="order 3"):
        ld.FromDensity(density, support).moment(4)


def test_underflow_does_not_truncate_a_moment():
    """E x^12 = exp(648) comes from x near exp(108), where this density is 0 in floats."""
    law = ld.FromDensity(lambda x: math.exp(-(math.log(x) ** 2) / 18) / (3 * float(x) * math.tau**0.5), (0, math.inf))
    with pytest.raises(ld.LowdegError, match="converges too slowly"):
        law.moment(12)


def test_support_is_known_to_dependent_objects():
    assert ld.FromOverlap(ld.FromDensity("2 * x", (0, 1))).unit_norm
    with pytest.raises(ld.LowdegError, match="has mass outside"):
        ld.FromOverlap(ld.FromDensity("1 / 1.001", (0, 1.001)))
