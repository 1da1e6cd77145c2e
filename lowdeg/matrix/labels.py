"""Recovery of u from labels y that depend on standard Gaussian rows x only through z = <u, x>."""

import numpy as np
from numpy.typing import ArrayLike

from lowdeg._parameters import normalize_vector, parse_real_array
from lowdeg._support import Floats
from lowdeg.errors import LowdegError
from lowdeg.matrix.eigenpairs import compute_extreme_eigenpair

# This offset keeps the weights above -5. A smaller one slightly increases the overlap, and reduces the test's power.
_WEIGHT_OFFSET = 0.2


def _parse_labeled_rows(X: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
    """Validate `X` and `y`, and rescale both to avoid overflow. The estimates do not depend on either scale."""
    rows, labels = parse_real_array(X, "X", axes=2), parse_real_array(y, "y", axes=1)
    if len(rows) != len(labels):
        raise LowdegError(f"X has {len(rows)} rows, but y has {len(labels)} labels")
    if not rows.any():
        raise LowdegError("X is zero, so no direction is better than another")
    rows = rows / np.abs(rows).max()
    # A standard Gaussian column has a norm within 7 of sqrt(n), with probability 1 - 1e-10.
    norms, sqrt_n = np.sqrt(np.einsum("ij,ij->j", rows, rows)), len(rows) ** 0.5
    if norms.max() * (sqrt_n - 7) > norms.min() * (sqrt_n + 7):
        raise LowdegError(
            f"columns {norms.argmin()} and {norms.argmax()} of X differ in scale, but this method needs rows that are "
            "standard Gaussian up to one common factor; centre and whiten X first"
        )
    return rows, labels / (np.abs(labels).max() or 1.0)


def _require_distinct_labels(labels: Floats, qualifier: str = "") -> Floats:
    if labels.min() == labels.max():
        raise LowdegError(f"every label is the same{qualifier}, so no direction is better than another")
    return labels


def compute_bounded_weights(squares: Floats) -> Floats:
    """Return T = (m - 1) / (m + 0.2), where m is `squares`, the values of E[z^2 | y], scaled to mean 1.

    This is 1 - 1 / m, bounded below. With weights that grow with m, the largest label would determine the top
    eigenvector.
    """
    means = squares / (squares.mean() or 1.0)
    weights: Floats = (means - 1) / (means + _WEIGHT_OFFSET)
    return weights


def first_order(X: ArrayLike, y: ArrayLike) -> Floats:
    """Return the unit vector along sum (y - mean y) x over the rows x of `X`, for labels `y` correlated with z.

    >>> first_order([[3, 4], [-3, -4]], [1, 0]).round(9).tolist()
    [0.6, 0.8]
    """
    rows, labels = _parse_labeled_rows(X, y)
    return normalize_vector((_require_distinct_labels(labels) - labels.mean()) @ rows, "the sum of y x")


def phase_retrieval(X: ArrayLike, y: ArrayLike) -> Floats:
    """Return the top eigenvector of sum T(y) x x^T over the rows x of `X`, for labels `y` that measure |z|.

    The weights are T = (m - 1) / (m + 0.2), with m = y^2 / mean y^2.

    >>> phase_retrieval([[2, 0], [0, 1], [-1, 0]], [2, 0, 1]).round(9).tolist()
    [1.0, 0.0]
    """
    rows, labels = _parse_labeled_rows(X, y)
    weights = compute_bounded_weights(_require_distinct_labels(labels**2, " in size"))
    return compute_extreme_eigenpair((rows.T * weights) @ rows).direction
