"""The span of Y's columns in a well-conditioned basis, estimates of a vector in it, and their errors."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from lowdeg._parameters import normalize_sign, normalize_vector, parse_real_array
from lowdeg._support import Floats
from lowdeg.errors import LowdegError


@dataclass(frozen=True, eq=False)
class Estimate:
    """A method's result. A subspace does not determine a sign, so the largest entry of `direction` is positive."""

    direction: Floats
    """A unit vector of length d."""
    vector: Floats
    """Y times `direction`, of length n; rounded exactly if `accepted`."""
    accepted: bool | None = None
    """Whether the vector has a structure that no vector of a generic subspace has; None if that was not checked."""


def build_estimate(Y: Floats, direction: Floats) -> Estimate:
    direction = normalize_vector(normalize_sign(direction), "the estimate")
    return Estimate(direction, Y @ direction)


def _align_vectors(estimate: ArrayLike, truth: ArrayLike) -> tuple[Floats, Floats]:
    """Normalize both vectors, and choose the sign of `estimate` that is nearer to `truth`."""
    arguments = {"the estimate": estimate, "the true vector": truth}
    first, second = (
        normalize_vector(parse_real_array(values, name, axes=1), name) for name, values in arguments.items()
    )
    if len(first) != len(second):
        raise LowdegError(f"the estimate has {len(first)} entries, but the true vector has {len(second)}")
    return first if first @ second >= 0 else -first, second


def squared_overlap(estimate: ArrayLike, truth: ArrayLike) -> float:
    """Return the squared cosine of the angle between the vectors `estimate` and `truth`.

    >>> round(squared_overlap([3, 4], [-1, 0]), 12)
    0.36
    """
    return min(float(np.dot(*_align_vectors(estimate, truth))) ** 2, 1.0)


def entrywise_error(estimate: ArrayLike, truth: ArrayLike) -> float:
    """Return max |estimate - truth| / max |truth|, after scaling `estimate` to the norm and sign of `truth`.

    >>> round(entrywise_error([-4, -3, 0], [1, 0, 0]), 12)
    0.6
    """
    first, second = _align_vectors(estimate, truth)
    return float(np.abs(first - second).max() / np.abs(second).max())


# The Gram matrix squares the condition number. Below this ratio of its eigenvalues, the SVD is used instead.
_MIN_GRAM_EIGENVALUE_RATIO = 1e-5


class NoBasisError(LowdegError):
    """Y's columns are not a basis of a proper subspace."""


def _compute_whitening(scaled: Floats) -> Floats:
    """Return T such that `scaled` T has orthonormal columns. T is diagonal if they were already orthogonal."""
    gram = scaled.T @ scaled
    norms = np.sqrt(np.maximum(gram.diagonal(), 1))
    eigenvalues, axes = np.linalg.eigh(gram / np.outer(norms, norms))
    if eigenvalues[0] > _MIN_GRAM_EIGENVALUE_RATIO * eigenvalues[-1]:
        singular_values = np.sqrt(eigenvalues)
    else:
        _, singular_values, transposed = np.linalg.svd(np.linalg.qr(scaled / norms, mode="r"))
        axes, rank = (
            transposed.T,
            np.count_nonzero(singular_values > singular_values[0] * len(scaled) * np.finfo(float).eps),
        )
        if rank < len(gram):
            raise NoBasisError(
                f"Y is rank-deficient: its {len(gram)} columns have rank {rank}; drop the dependent ones"
            )
    whitening: Floats = (axes / singular_values) @ axes.T / norms[:, None]
    return whitening


class Span:
    """The span of the columns of `Y`.

    `basis` is W: sqrt(n) times an orthonormal basis, so that W a has mean square 1 for every unit vector a.
    """

    def __init__(self, Y: ArrayLike) -> None:
        self.columns = parse_real_array(Y, "Y", axes=2)
        n, d = self.columns.shape
        if n <= d:
            raise NoBasisError(
                f"Y is {'wide' if n < d else 'square'} ({n} by {d}), but needs more rows than columns; "
                "the columns span the subspace, so transpose Y if its rows do"
            )
        column_scales = np.maximum(self.columns.max(axis=0), -self.columns.min(axis=0))
        column_scales[column_scales == 0] = 1
        scaled = self.columns / column_scales
        whitening = _compute_whitening(scaled) * np.sqrt(n)
        self.basis: Floats = scaled @ whitening
        self._to_columns = whitening * (column_scales.min() / column_scales)[:, None]

    def estimate(self, coefficients: Floats, accepted: bool | None = None, exact: Floats | None = None) -> Estimate:
        """Return the estimate W a for a = `coefficients`. `exact` is that vector after rounding, at any scale."""
        estimate = build_estimate(self.columns, self._to_columns @ coefficients)
        vector = estimate.vector if exact is None else exact * (estimate.vector @ exact / (exact @ exact)) + 0.0
        return Estimate(estimate.direction, vector, accepted)
