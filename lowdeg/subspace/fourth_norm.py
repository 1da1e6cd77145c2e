"""The sum-of-squares method of Barak, Kelner and Steurer, at degree 4."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from lowdeg import relaxation
from lowdeg._support import Floats
from lowdeg.errors import LowdegError
from lowdeg.subspace.rounding import DEFAULT_TOLERANCE, parse_tolerance
from lowdeg.subspace.row_sums import compute_any_basis_matrix
from lowdeg.subspace.search import ALL_ROUNDINGS, score_non_gaussianity, select_estimate
from lowdeg.subspace.span import Estimate, Span

MAX_DIMENSION = 32
# The solution is only rounded, so the solver needs few digits.
_SOLVER_ITERATIONS, _SOLVER_TOLERANCE = 500, 1e-4
_BLOCK_ROWS = 2048


def compute_fourth_moments(basis: Floats) -> Floats:
    """Return the tensor T for which <T, a^4> is the mean of (W a)^4."""
    n, d = basis.shape
    total = np.zeros((d * d, d * d))
    for block in np.split(basis, range(_BLOCK_ROWS, n, _BLOCK_ROWS)):
        squares = (block[:, :, None] * block[:, None, :]).reshape(len(block), -1)
        total += squares.T @ squares
    tensor: Floats = total.reshape(d, d, d, d) / n
    return tensor


def _iterate_extrema(basis: Floats) -> Iterator[Floats]:
    """Yield the maximizer and the minimizer of the 4-norm, in the order that the spectrum suggests.

    The planted vector is the maximizer if E v^4 > 3, and else the minimizer.
    """
    tensor, values = compute_fourth_moments(basis), np.linalg.eigvalsh(compute_any_basis_matrix(basis))
    for sign in (1, -1) if values[-1] >= -values[0] else (-1, 1):
        yield relaxation.sum_of_squares(
            sign * tensor, iterations=_SOLVER_ITERATIONS, tolerance=_SOLVER_TOLERANCE
        ).direction[None]


def sum_of_squares(Y: ArrayLike, *, tolerance: float = DEFAULT_TOLERANCE) -> Estimate:
    """Find the vector of extreme 4-norm in the span of the columns of `Y`, by a semidefinite relaxation.

    Sum of squares is proved to work for sparse vectors with sqrt(rho) d << sqrt(n), though with another rounding than
    this one. The result is rounded and `accepted` within `tolerance` as in `recover`: a tight relaxation does not
    show that anything was planted. `Y` may be any basis. It needs the sdp extra.
    """
    tolerance, span = parse_tolerance(tolerance), Span(Y)
    if (d := span.basis.shape[1]) > MAX_DIMENSION:
        raise LowdegError(f"sum of squares takes up to d = {MAX_DIMENSION} columns, but Y has {d}; use recover")
    score = partial(score_non_gaussianity, span.basis)
    return select_estimate(span, _iterate_extrema(span.basis), score, ALL_ROUNDINGS, tolerance)
