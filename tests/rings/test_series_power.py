"""Each ring's `raise_series` against repeated polynomial multiplication in Fractions."""

import math
import random
from fractions import Fraction

import pytest

from lowdeg._expressions.tree import make_symbol
from lowdeg._numeric.balls import convert_rational_to_ball, is_accurate, use_precision
from lowdeg._parameters.grid import Grid
from lowdeg._rings.ball import BALL_RING
from lowdeg._rings.base import is_recurrence_positive
from lowdeg._rings.exact import EXACT_RING
from lowdeg._rings.grid import GridRing, bound_relative_error
from lowdeg._rings.rational_functions import RationalFunctionRing

MAX_DEGREE = 30


def generate_coefficients(seed, first_degree, stride, max_log_scale):
    """Draw a series in t^stride whose first nonconstant term has degree `first_degree` * `stride`."""
    rng, coefficients = random.Random(seed), [Fraction(1)] + [Fraction(0)] * MAX_DEGREE
    for j in range(first_degree * stride, MAX_DEGREE + 1, stride):
        if j <= (first_degree + 1) * stride or rng.random() < 0.8:
            scale = Fraction(2) ** rng.randint(-max_log_scale, max_log_scale)
            coefficients[j] = scale * Fraction(rng.randint(1, 99), rng.choice([1, 3, 7]))
    return coefficients


def multiply_repeatedly(coefficients, max_exponent):
    """Return the truncated powers 0 to `max_exponent`."""
    powers = [[Fraction(1)] + [Fraction(0)] * (len(coefficients) - 1)]
    for _ in range(max_exponent):
        previous = powers[-1]
        powers.append([sum(previous[k - j] * coefficients[j] for j in range(k + 1)) for k in range(len(previous))])
    return powers


@pytest.fixture(
    scope="module",
    params=[(0, 1, 1, 0), (1, 3, 1, 8), (2, 1, 2, 20), (3, 2, 2, 600), (4, 4, 1, 600), (5, 2, 3, 3)],
    ids=str,
)
def case(request):
    """Return coefficients, and their exact powers for exponents on both sides of the positivity limit."""
    _, first_degree, stride, _ = request.param
    coefficients, limit = generate_coefficients(*request.param), math.ceil(MAX_DEGREE // stride / first_degree) - 1
    exponents = sorted({1, 2, 3, limit - 1, limit, limit + 1, limit + 2})
    assert not is_recurrence_positive(MAX_DEGREE // stride, limit - 1, first_degree)
    assert is_recurrence_positive(MAX_DEGREE // stride, limit, first_degree)
    powers = multiply_repeatedly(coefficients, exponents[-1])
    return coefficients, {n: powers[n] for n in exponents}


def test_exact_ring(case):
    coefficients, powers = case
    for n, expected in powers.items():
        assert list(EXACT_RING.raise_series(coefficients, n)) == expected


def test_ball_ring_encloses_with_relative_accuracy(case):
    coefficients, powers = case
    for n, expected in powers.items():
        with use_precision(80):
            balls = BALL_RING.raise_series(list(map(BALL_RING.convert, coefficients)), n)
        assert all(is_accurate(ball, 60) for ball in balls)
        with use_precision(1000):
            assert all(ball.contains(convert_rational_to_ball(x)) for ball, x in zip(balls, expected, strict=True))


def test_grid_ring_meets_error_bound(case):
    coefficients, powers = case
    ring = GridRing(Grid.from_axes({"n": list(powers)}, ["n"], ["n"]))
    stride = EXACT_RING.find_stride(coefficients)
    result = ring.raise_series(ring.stack(list(map(ring.convert, coefficients[::stride]))), make_symbol("n"))
    tolerance = Fraction(bound_relative_error(len(result), MAX_DEGREE))
    for column, expected in enumerate(powers.values()):
        for mantissa, exponent, x in zip(
            result.mantissa[:, column], result.exponent[:, column].tolist(), expected[::stride], strict=True
        ):
            actual = Fraction(mantissa) * Fraction(2) ** exponent if mantissa else 0
            assert abs(actual - x) <= tolerance * x


def test_rational_function_ring(case):
    """Scaling b_j by x^j scales the coefficient of degree k by x^k."""
    (coefficients, powers), x = case, make_symbol("x")
    ring = RationalFunctionRing([value * x**j for j, value in enumerate(coefficients)])
    for n, expected in powers.items():
        for k, (actual, value) in enumerate(zip(ring.raise_series(ring.elements, n), expected, strict=True)):
            assert ring.is_zero(actual - ring.convert(value * x**k))
