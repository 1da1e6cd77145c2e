"""Proved bounds on the maximum of a polynomial p over the unit sphere.

p(x) <= max p <= max (p + s), for any unit vector x and any sum of squares s. The solver only proposes x and s; both
sides are then bounded with rounding errors included, under the assumptions of `rounding_errors`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lowdeg._expressions import require_number
from lowdeg._numeric.eigenpairs import sample_start_vectors
from lowdeg._parameters import Number, format_value, normalize_sign, parse_integer, parse_real_parameter
from lowdeg._support import Floats
from lowdeg.errors import LowdegError
from lowdeg.relaxation.inputs import require_feasible_dimension
from lowdeg.relaxation.monomials import count_monomials
from lowdeg.relaxation.polynomial import Polynomial, parse_polynomial
from lowdeg.relaxation.program import Program, certify_upper_bound
from lowdeg.relaxation.rounding_errors import format_rounded_down, format_rounded_up

_DRAW_COUNT, _ASCENT_COUNT = 32, 4


def _find_local_maximum(polynomial: Polynomial, start: Floats) -> Floats:
    from scipy.optimize import minimize

    def compute_loss(point: Floats) -> tuple[float, Floats]:
        norm = np.linalg.norm(point)
        x = point / norm
        gradient = polynomial.compute_gradient(x)
        return -polynomial(x), ((gradient @ x) * x - gradient) / norm

    point: Floats = minimize(compute_loss, start, jac=True, method="BFGS", options={"gtol": 1e-10, "maxiter": 200}).x
    return np.asarray(point / np.linalg.norm(point))


def _round_to_sphere(polynomial: Polynomial, second_moments: Floats) -> Floats:
    """Ascend from the top eigenvector of `second_moments`, and from draws with that covariance in case of ties."""
    values, vectors = np.linalg.eigh(second_moments)
    draws = (sample_start_vectors((_DRAW_COUNT, polynomial.d)) * np.sqrt(values.clip(1e-12))) @ vectors.T
    draws /= np.linalg.norm(draws, axis=1, keepdims=True)
    starts = [vectors[:, -1], -vectors[:, -1], *sorted(draws, key=polynomial.__call__)[-_ASCENT_COUNT:]]
    best = max((_find_local_maximum(polynomial, start) for start in starts), key=polynomial.__call__)
    has_free_sign = all(degree % 2 == 0 for degree in polynomial.forms)
    return normalize_sign(best) if has_free_sign else best


MAX_DEGREE = 40
# Each iteration of the solver diagonalises the moment matrix. This is its size at degree 4 and d = 40.
_MAX_MOMENT_MATRIX_SIZE = 860


@dataclass(frozen=True, eq=False, repr=False)
class Relaxation:
    """lower <= the maximum over the sphere <= bound. Both are proved, whether or not the solver converged."""

    bound: float
    lower: float
    """The polynomial at `direction`, less the possible rounding error."""
    direction: Floats
    """The best unit vector found."""
    degree: int
    converged: bool
    """If not, `bound` is still true, but may be far above the relaxation's optimum."""
    solver_value: float | None
    """The solver's estimate of the relaxation's optimum. It is no bound: it can be below the maximum."""
    second_moments: Floats | None
    """The solver's pseudo-mean of x x^T."""
    variables: tuple[str, ...] | None
    """The names of `direction`'s coordinates, if the polynomial had names."""

    def __repr__(self) -> str:
        warning = "" if self.converged else "; the solver stopped early, so the upper bound may be loose"
        enclosure = f"{format_rounded_down(self.lower)} <= maximum <= {format_rounded_up(self.bound)}"
        return f"{enclosure} (proved, by sum of squares of degree {self.degree}{warning})"


def _choose_relaxation_degree(d: int, polynomial_degree: int, requested_degree: int | None) -> int:
    if polynomial_degree > MAX_DEGREE:
        raise LowdegError(f"the polynomial has degree {format_value(polynomial_degree)}; the limit is {MAX_DEGREE}")
    min_degree = max(2, polynomial_degree + polynomial_degree % 2)
    degree = min_degree if requested_degree is None else requested_degree
    if degree % 2 or degree < min_degree:
        raise LowdegError(f"degree must be even, and at least {min_degree} for this polynomial, not {degree}")
    require_feasible_dimension(
        d,
        lambda size: (
            count_monomials(size, degree // 2) + count_monomials(size, degree // 2 - 1) <= _MAX_MOMENT_MATRIX_SIZE
        ),
        f"sum of squares of degree {degree}",
        "Lower the degree."
        if degree > min_degree
        else "For a tensor, use tensor.recover, or tensor.certificate (order 3).",
    )
    return degree


def sum_of_squares(
    polynomial: Any,
    degree: int | None = None,
    *,
    variables: Sequence[Any] | None = None,
    iterations: int = 2500,
    tolerance: Number = 1e-7,
) -> Relaxation:
    """Bound the maximum of `polynomial` over the unit sphere. For the minimum, negate the polynomial.

    It is a cubical array A, standing for <A, x^k>; text or a SymPy expression, whose coordinates are its names or
    `variables`; or a dict from tuples of exponents to coefficients. `degree` is even, and by default the least that
    holds the polynomial. The solver stops at `tolerance`, or after `iterations`.

    >>> result = sum_of_squares("x*y*z")    # the maximum is 3^(-3/2) = 0.19245...
    >>> round(result.lower, 4), round(result.bound, 4), result.variables
    (0.1925, 0.1925, ('x', 'y', 'z'))
    """
    requested_degree = None if degree is None else parse_integer(degree, "degree", at_least=2, at_most=MAX_DEGREE)
    iterations = parse_integer(iterations, "iterations", at_least=1, at_most=10**6)
    require_number(accuracy := parse_real_parameter(tolerance, "tolerance", above=0, at_most=1))
    parsed = parse_polynomial(
        polynomial,
        variables,
        lambda d, polynomial_degree: _choose_relaxation_degree(d, polynomial_degree, requested_degree),
    )
    degree = _choose_relaxation_degree(parsed.d, max(parsed.forms), requested_degree)
    program = Program(parsed.d, degree, is_even=all(form_degree % 2 == 0 for form_degree in parsed.forms))
    objective = program.lift_forms(parsed.forms)
    moments, factor, converged = program.solve(objective, iterations, float(accuracy))
    second_moments = None if moments is None else program.extract_second_moments(moments)
    direction = _round_to_sphere(parsed, np.eye(parsed.d) if second_moments is None else second_moments)
    return Relaxation(
        bound=certify_upper_bound(parsed, program, factor),
        lower=parsed.bound_value_below(direction),
        direction=direction,
        degree=degree,
        converged=converged,
        solver_value=None if moments is None else parsed.scale * float(objective @ moments),
        second_moments=second_moments,
        variables=parsed.variables,
    )
