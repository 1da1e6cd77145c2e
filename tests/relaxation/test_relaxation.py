"""The relaxation, against maxima known in closed form."""

import math
import sys
from fractions import Fraction

import numpy as np
import pytest
import sympy

from lowdeg import LowdegError, tensor
from lowdeg.relaxation import sum_of_squares
from lowdeg.relaxation.rounding_errors import certify_eigenvalue_bound

x, y, z = sympy.symbols("x y z")
MINUS_MOTZKIN = "3*x^2*y^2*z^2 - x^4*y^2 - x^2*y^4 - z^6"
MAXIMA = [
    ("x", 1),
    ("3*x - 4*y + 1/3", sympy.Rational(16, 3)),
    ("x*y", sympy.Rational(1, 2)),
    ("x*y*z", sympy.sqrt(3) / 9),
    (x * y**2, 2 * sympy.sqrt(3) / 9),
    (sympy.Poly(x * y**2), 2 * sympy.sqrt(3) / 9),
    ({(2, 1): 3, (0, 0): "-1/3"}, 2 / sympy.sqrt(3) - sympy.Rational(1, 3)),
    ("x^4 + y^4 + z^4", 1),
    ("-(x^4 + y^4 + z^4)", sympy.Rational(-1, 3)),
    ("x + y^2", sympy.Rational(5, 4)),
    ("(sqrt(2)*x + y)^5 / pi", 9 * sympy.sqrt(3) / sympy.pi),
    ("x^3/3 + y - x^3/3", 1),
    ("(x^2 + y^2)^2 - 1", 0),
    ("x^10 * y^10", sympy.Rational(1, 1024)),
    ([[2, 3], [-1, 2]], 3),
]


def encloses_maximum(result, maximum):
    return bool(sympy.Rational(result.lower) <= maximum) and bool(maximum <= sympy.Rational(result.bound))


@pytest.mark.parametrize(("polynomial", "maximum"), MAXIMA, ids=str)
def test_tight_enclosure_of_known_maxima(polynomial, maximum):
    result = sum_of_squares(polynomial)
    assert encloses_maximum(result, maximum)
    assert result.bound - result.lower < 1e-5
    assert np.linalg.norm(result.direction) == pytest.approx(1)
    lower, _, bound = str(result).partition(" (")[0].split(" <= ")
    assert Fraction(lower) <= result.lower
    assert Fraction(bound) >= result.bound


@pytest.mark.parametrize("iterations", [1, 3, 10])
@pytest.mark.slow
def test_bound_valid_after_early_stop(iterations):
    results = [(sum_of_squares(polynomial, iterations=iterations), maximum) for polynomial, maximum in MAXIMA]
    assert all(encloses_maximum(*pair) for pair in results)
    assert any("stopped early" in str(result) for result, _ in results)


def test_bound_valid_when_solver_value_too_low():
    results = [(sum_of_squares(polynomial, tolerance=0.01), maximum) for polynomial, maximum in MAXIMA]
    assert any(result.solver_value < maximum - 1e-6 for result, maximum in results)
    assert all(encloses_maximum(*pair) for pair in results)


def test_bound_valid_after_solver_error(monkeypatch):
    import cvxpy

    def raise_solver_error(*_, **__):
        raise cvxpy.SolverError

    monkeypatch.setattr(cvxpy.Problem, "unpack_results", raise_solver_error)
    result = sum_of_squares("x*y*z")
    assert encloses_maximum(result, sympy.sqrt(3) / 9)
    assert (result.converged, result.solver_value) == (False, None)


def test_motzkin_form_requires_degree_eight():
    """It is nonnegative but no sum of squares, and becomes one when multiplied by |x|^2."""
    low, high = sum_of_squares(MINUS_MOTZKIN), sum_of_squares(MINUS_MOTZKIN, 8)
    assert (low.degree, low.converged) == (6, True)
    assert low.solver_value > 1e-3 > 1e-4 > high.bound >= 0 >= high.lower > -1e-9


@pytest.mark.slow
def test_quadratic_form_matches_top_eigenpair():
    A = np.random.default_rng(0).standard_normal((15, 15))
    values, vectors = np.linalg.eigh((A + A.T) / 2)
    for degree in (2, 4):
        result = sum_of_squares(A, degree)
        assert (result.lower, result.bound) == pytest.approx((values[-1],) * 2, abs=1e-4)
        assert result.second_moments == pytest.approx(np.outer(vectors[:, -1], vectors[:, -1]), abs=1e-4)


def test_tensor_and_expression_inputs_agree():
    A = np.random.default_rng(1).integers(-9, 10, (3, 3, 3))
    formula = sum(int(A[i, j, k]) * (x, y, z)[i] * (x, y, z)[j] * (x, y, z)[k] for i, j, k in np.ndindex(A.shape))
    assert tensor.sum_of_squares(A).direction == pytest.approx(sum_of_squares(formula).direction, abs=1e-6)


def test_variables_define_dimension_and_coordinate_order():
    assert sum_of_squares("x10 + 2*x2").variables == ("x2", "x10")
    assert sum_of_squares("3*a + 4*b", variables=["b", "a"]).direction == pytest.approx([0.8, 0.6])
    assert encloses_maximum(sum_of_squares(-(x**2)), -1)
    assert encloses_maximum(sum_of_squares(-(x**2), variables=[x, y]), 0)
    assert encloses_maximum(sum_of_squares(sympy.Poly(-(x**2), x, y)), 0)


@pytest.mark.parametrize(
    ("polynomial", "options", "message"),
    [
        ("x^3", {"degree": 5}, "must be even"),
        ("x^5", {"degree": 4}, "at least 6"),
        ("sin(x)", {}, "not a polynomial"),
        ("x / y", {}, "not a polynomial"),
        ("x^0.5", {}, "not a polynomial"),
        ("x^-1", {}, "not a polynomial"),
        ("2^x", {}, "not a polynomial"),
        ("__import__('os').getcwd()", {}, "not arithmetic"),
        ("(x + y)^1e9", {}, "the limit is 40"),
        ("(a + b + c + d + e + f)^30", {}, "up to d = 3"),
        (np.ones((41, 41, 41)), {}, "at d = 41; it can up to d = 40"),
        ("x/3 - x/3", {}, "constant"),
        ("7", {}, "constant"),
        ("1e400 * x", {}, "rescale"),
        ("x * y", {"variables": ["x"]}, "each of x, y once"),
        ("x", {"variables": ["x", "x"]}, "once"),
        (np.eye(2), {"variables": ["x", "y"]}, "leave it out"),
        ({(1,): 1, (1, 1): 2}, {}, "tuple of d exponents"),
        ({(1, -1): 1}, {}, "exponent must be at least 0"),
        ({(1, 1): math.nan}, {}, "NaN"),
        ("x", {"iterations": 0}, "iterations"),
        ("x", {"tolerance": 0}, "tolerance"),
    ],
)
def test_invalid_input_error_messages(polynomial, options, message):
    with pytest.raises(LowdegError, match=message):
        sum_of_squares(polynomial, **options)


@pytest.mark.parametrize("module", ["cvxpy", "scs"])
def test_missing_sdp_extra_raises(monkeypatch, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(LowdegError, match="the sdp extra"):
        sum_of_squares("x*y")


def test_eigenvalue_bound_covers_cholesky_rounding():
    false_success_count = 0
    for a, b in np.random.default_rng(2).random((300, 2)) * (1e-3, 1):
        top_eigenvalue, trial = Fraction(a) + Fraction(b), a + b
        if (bound := certify_eigenvalue_bound(np.array([[a, b], [b, a]]), trial)) is not None:
            false_success_count += Fraction(trial) < top_eigenvalue
            assert Fraction(bound) >= top_eigenvalue
        assert certify_eigenvalue_bound(np.array([[a, b], [b, a]]), trial * (1 - 1e-9)) is None
    assert false_success_count
