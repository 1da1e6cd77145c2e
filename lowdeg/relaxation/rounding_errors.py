"""Bounds on floating-point rounding errors, and outward rounding for output.

With u = 2^-53, a sum of products whose terms each pass through at most n roundings has an error of at most 2 n u
times the same sum of absolute values. This assumes IEEE doubles, and a BLAS that multiplies matrices by ordinary
sums of products, in any order.
"""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

import numpy as np

from lowdeg._support import Floats


def bound_relative_error(rounding_count: int) -> float:
    """Return 2 n u, where n = `rounding_count` is the most roundings that any one term passes through.

    This is twice the classical n u, which covers the terms of higher order, underflow, and the rounding of the error
    bound itself.
    """
    return rounding_count * 2.0**-52


def certify_eigenvalue_bound(matrix: Floats, trial_bound: float) -> float | None:
    """Return a proved bound, just above `trial_bound`, on the eigenvalues of the symmetric `matrix`, or None.

    If the Cholesky factorization of B succeeds, then B + E is positive definite for some |E| <= (n + 1) u tr(B).
    `matrix` is overwritten.
    """
    from scipy.linalg.lapack import dpotrf

    np.negative(matrix, out=matrix)
    matrix[np.diag_indices_from(matrix)] += trial_bound
    slack = bound_relative_error(len(matrix) + 4) * (abs(float(matrix.trace())) + abs(trial_bound))
    factor, status = dpotrf(matrix.T, lower=True, clean=False, overwrite_a=True)
    return None if status or not np.isfinite(factor.diagonal()).all() else trial_bound + slack


def _format_rounded(value: float, rounding: str) -> str:
    return f"{Context(prec=6, rounding=rounding).create_decimal(Decimal(value)):g}"


def format_rounded_up(value: float) -> str:
    """Format `value` to 6 significant digits, rounded toward +infinity.

    >>> format_rounded_up(1 / 3), format_rounded_up(-1 / 3)
    ('0.333334', '-0.333333')
    """
    return _format_rounded(value, ROUND_CEILING)


def format_rounded_down(value: float) -> str:
    return _format_rounded(value, ROUND_FLOOR)
