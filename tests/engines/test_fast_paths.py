"""Optimized evaluation paths, compared with exact values from the definitions."""

import csv
import io
import json
import math
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction as F

import numpy as np
import pytest
import sympy
from flint import arb, fmpq, fmpq_poly
from hypothesis import example, given
from hypothesis import strategies as st

import lowdeg as ld
from lowdeg._engines.grid import find_determined_cells
from lowdeg._numeric.decimal_rounding import Digits
from lowdeg._rings.extended_range import ExtendedRangeArray
from lowdeg.report import render


def round_to_digits(value, digits):
    return Context(digits, ROUND_HALF_UP, -9999, 9999).divide(Decimal(value.numerator), Decimal(value.denominator))


@given(
    st.integers(1, 10), st.integers(-3000, 3000), st.integers(-8, 8), st.sampled_from([0, 0.5, 9.5]), st.floats(0, 1)
)
def test_determined_cells_have_unique_rounding(digits, exponent, steps, offset, position):
    """The values lie a few errors from a rounding boundary, or from a power of ten."""
    significand = 10 ** (digits - 1) * (1 + 8 * F(position) * (offset == 0.5)) // 1
    boundary = significand + F(1, 2) if offset == 0.5 else significand - F(1, 20) * (offset > 0)
    error = 1e-13
    values = ExtendedRangeArray.from_numbers([boundary * (1 + steps * F(error) / 3) * F(10) ** exponent])
    value = F(values.mantissa[0]) * F(2) ** int(values.exponent[0])
    low, high = (round_to_digits(value * (1 + sign * F(error)), digits) for sign in (-1, 1))
    if find_determined_cells(values, np.array([error]), digits)[0]:
        assert low == high == Decimal(str(Digits.from_binary_arrays(values.mantissa, values.exponent, digits)[0]))
    else:
        assert (offset and abs(steps) <= 3) or offset == 9.5


@given(st.floats(1e-300, 1e300), st.integers(1, 25))
@example(9.9999996, 6)
@example(1e-5, 3)
def test_double_prints_correctly_rounded(value, digits):
    printed, exact = Decimal(text := str(Digits.from_ball(arb(value), digits))), round_to_digits(F(value), digits)
    assert abs(F(printed) - F(value)) == abs(F(exact) - F(value))
    assert len(text.partition("e")[0].replace(".", "").lstrip("0")) == digits


@pytest.mark.parametrize(("d", "n"), [(10**6, 1000), (3000, 5000), (400, 10**4), (50, 3)])
@pytest.mark.slow
def test_high_degree_hypercube_sum(d, n):
    """Here phi^n is (1 - t^2 / 10^4)^(-n/2), and m_k is k! [t^k] cosh(t / d)^d."""
    half = 300
    cosh = fmpq_poly([fmpq(1, math.factorial(2 * j)) for j in range(half + 1)]).pow_trunc(d, half + 1)
    excess, coefficient = F(0), F(1)
    for j in range(1, half + 1):
        coefficient *= (F(n, 2) + j - 1) / j / 10**4
        excess += coefficient * F(int(cosh[j].p), int(cosh[j].q)) * math.factorial(2 * j) / d ** (2 * j)
    result = ld.advantage(ld.PlantedDirection(ld.Gaussian(0, 1.01), ld.Hypercube(d), n), 2 * half, digits=40)
    assert Decimal(str(result.excess)) == round_to_digits(excess, 40)


@pytest.mark.parametrize("d", [3, 30, 300, 10**5])
def test_high_degree_two_row_sum(d):
    """For variance 2 and two rows, every even coefficient is 1."""
    excess, moment = F(0), F(1)
    for k in range(0, 2000, 2):
        excess += (moment := moment * (k + 1) / (d + k))
    result = ld.advantage(ld.PlantedDirection(ld.Gaussian(0, 2), ld.Sphere(d), 2), 2000, digits=30)
    assert Decimal(str(result.excess)) == round_to_digits(excess, 30)


@pytest.mark.parametrize("x", [F(1, 3), F(3, 5), F(9, 10)])
def test_clique_exponent_is_maximum_over_subgraphs(x):
    """Any graph on v vertices gives (k^2 / n)^v, and D edges cover from 2 to 2 D vertices."""
    expected = max(v * (2 * x - 1) for v in range(2, 2 * 40 + 1))
    assert ld.exponent(ld.PlantedClique("n", f"n**({x})"), 40) == sympy.Rational(expected)


def test_region_excludes_bounded_counts():
    (term, *_) = ld.leading_terms(ld.PlantedClique("n", "3 + n**a"), 2)
    assert not term.region.subs("a", -1)
    assert term.region.subs("a", 0.25)


def test_csv_and_json_round_trip():
    rng, row_count = np.random.default_rng(1), 9000
    reals = rng.standard_normal(row_count) * 10.0 ** rng.integers(-300, 300, row_count)
    reals[::1000] = -math.inf
    labels = ['a,"b"', "c\nd", "e\rf", "plain"] * (row_count // 4)
    columns = {"100%,": np.array(labels, dtype=object), "n": rng.integers(2**63, size=row_count), "x": reals}
    for records in (
        csv.DictReader(io.StringIO(render(columns, "csv"), newline="")),
        json.loads(render(columns, "json")),
    ):
        parsed_rows = [(row["100%,"], int(row["n"]), float(row["x"])) for row in records]
        assert parsed_rows == list(zip(*columns.values(), strict=True))
