"""Polynomials of a row, summed over the rows. Below, q = |y|^2.

`rows` is n-by-d, or a stack of such arrays. It may be in single precision; the sums are in double precision.
"""

from itertools import islice

import numpy as np

from lowdeg._numeric import iterate_hermite
from lowdeg._parameters import Number, parse_integer
from lowdeg._support import Floats
from lowdeg.errors import LowdegError

MAX_DEGREE = 64


def parse_hermite_degree(degree: Number) -> int:
    return parse_integer(degree, "the Hermite degree", at_least=1, at_most=MAX_DEGREE)


def sum_hermite_values(x: Floats, degree: int, weights: Floats | None = None) -> Floats:
    """Sum h_degree = He_degree / sqrt(degree!) over each column of `x`, with optional `weights` for the rows."""
    polynomials = iterate_hermite(x.astype(np.float64, copy=False), normalization="orthonormal")
    values = next(islice(polynomials, degree, None))
    total: Floats = values.sum(axis=-2) if weights is None else weights @ values
    return total


def compute_squared_norms(rows: Floats) -> Floats:
    squared_norms: Floats = np.einsum("...j,...j->...", rows, rows)
    return squared_norms.astype(np.float64, copy=False)


def evaluate_laguerre(q: Floats, order: int, alpha: float) -> Floats:
    """Evaluate the Laguerre polynomial L_order^(alpha)(q / 2), scaled to be monic in q."""
    if order == 0:
        return np.ones_like(q)
    previous: Floats | float = 1.0
    current = q - 2 * (alpha + 1)
    for j in range(1, order):
        previous, current = current, (q - 2 * (2 * j + alpha + 1)) * current - 4 * j * (j + alpha) * previous
    return current


def compute_weighted_gram(rows: Floats, weights: Floats, shift: Floats | float = 0.0) -> Floats:
    """Return the sum of weight * y y^T over the rows y, minus `shift` times the identity."""
    n, d = rows.shape[-2:]
    # Weights of high degree would overflow single precision.
    scale = np.abs(weights).max() or 1.0
    scaled = (weights / scale).astype(rows.dtype, copy=False)
    if weights.size > n:
        product = (rows * scaled[..., None]).mT @ rows
    else:
        # A^T A takes half the work of a general product, so the rows are split by their weight's sign.
        is_negative = scaled < 0
        split = len(nonnegative := np.flatnonzero(~is_negative))
        order = np.concatenate([nonnegative, np.flatnonzero(is_negative)])
        scaled_rows = rows.take(order, axis=-2)
        scaled_rows *= np.sqrt(np.abs(scaled.take(order)))[:, None]
        positive_rows, negative_rows = scaled_rows[..., :split, :], scaled_rows[..., split:, :]
        product = positive_rows.mT @ positive_rows
        product -= negative_rows.mT @ negative_rows
    gram: Floats = np.multiply(product, scale, dtype=np.float64)
    gram.reshape(*gram.shape[:-2], -1)[..., :: d + 1] -= np.asarray(shift)[..., None]
    return gram


def compute_partial_trace(rows: Floats, degree: int, weights: Floats | float = 1.0) -> Floats:
    """Sum the rows' Hermite tensors of `degree`, traced down to a matrix, or to a vector if `degree` is odd.

    Its null mean is 0, and its planted mean is n E He_degree(v) times u u^T, or times u. Degree 4 gives H.
    `weights` multiply the rows' terms.
    """
    q, half, order = compute_squared_norms(rows), rows.shape[-1] / 2, (degree - 1) // 2
    if degree % 2:
        vector: Floats = ((weights * evaluate_laguerre(q, order, half))[..., None, :] @ rows)[..., 0, :]
        return vector
    return compute_weighted_gram(
        rows,
        weights * evaluate_laguerre(q, order, half + 1),
        (weights * evaluate_laguerre(q, order, half)).sum(axis=-1),
    )


def compute_centered_matrix(rows: Floats) -> Floats:
    """Return M, the sum of (q - (d - 1)) y y^T over the rows y, minus 3 n I."""
    n, d = rows.shape[-2:]
    return compute_weighted_gram(rows, compute_squared_norms(rows) - (d - 1), 3.0 * n)


def compute_any_basis_matrix(basis: Floats) -> Floats:
    """Return the traceless part of the sum of (q - d) w w^T over the rows w of W."""
    q, d = compute_squared_norms(basis), basis.shape[-1]
    return compute_weighted_gram(basis, q - d, float((q - d) @ q / d))


def require_finite(total: Floats) -> Floats:
    if not np.isfinite(total).all():
        raise LowdegError("the data's entries are so large that a polynomial of them overflows a double")
    return total
