"""Contractions of a tensor with a vector, and the estimate that a vector defines.

S is the tensor averaged over the permutations of its indices.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from lowdeg._parameters import normalize_sign
from lowdeg._support import Floats
from lowdeg.errors import LowdegError
from lowdeg.relaxation.inputs import Tensor, parse_tensor
from lowdeg.relaxation.rounding_errors import bound_relative_error


def symmetrize_tensor(tensor: Tensor) -> Floats:
    """Return S, symmetrizing over one more axis at a time: k^2 / 2 passes instead of k!."""
    S = tensor.entries
    for axis in range(1, S.ndim):
        total = S + S.swapaxes(0, axis)
        for other_axis in range(1, axis):
            total += S.swapaxes(other_axis, axis)
        total /= axis + 1
        S = np.ascontiguousarray(total)
    if np.linalg.norm(S.ravel()) <= bound_relative_error(S.ndim**2) * tensor.norm:
        raise LowdegError("the symmetric part of A is zero, so <A, x^k> is zero in every direction")
    return S


def contract_axes(entries: Floats, x: Floats, free_axes: tuple[int, ...] = ()) -> Floats:
    """Contract every axis of `entries` with `x`, except `free_axes`."""
    d = len(x)
    for axis in reversed(range(entries.ndim)):
        if axis not in free_axes:
            is_last = axis == entries.ndim - 1
            product = entries.reshape(-1, d) @ x if is_last else x @ entries.reshape(d**axis, d, -1)
            entries = product.reshape(entries.shape[1:])
    return entries


def contract_to_matrix(entries: Floats, x: Floats) -> Floats:
    """Return the matrix S(x, ..., x, ., .), without forming S."""
    pairs = list(combinations(range(entries.ndim), 2))
    total = np.sum([contract_axes(entries, x, pair) for pair in pairs], axis=0)
    matrix: Floats = (total + total.T) / (2 * len(pairs))
    return matrix


def contract_to_vectors(S: Floats, points: Floats) -> Floats:
    """Return S(x, ..., x, .) for each row x of `points`."""
    count, d = points.shape
    contraction = points @ S.reshape(d, -1)
    for _ in range(S.ndim - 2):
        contraction = (points[:, None] @ contraction.reshape(count, d, -1))[:, 0]
    return np.asarray(contraction)


@dataclass(frozen=True, eq=False)
class Estimate:
    direction: Floats
    """A unit vector x. Its sign makes <A, x^k> positive for odd k, and its largest entry positive for even k."""
    value: float
    """<A, x^k>."""


def build_estimate(tensor: Tensor, vector: Floats) -> Estimate:
    x = vector.astype(np.float64)
    x /= np.linalg.norm(x)
    value = tensor.scale * float(contract_axes(tensor.entries, x))
    if tensor.entries.ndim % 2 == 0:
        return Estimate(normalize_sign(x), value)
    return Estimate(x if value >= 0 else -x, abs(value))


def parse_order_three_tensor(A: ArrayLike, operation: str, alternative: str) -> Tensor:
    tensor = parse_tensor(A)
    if tensor.entries.ndim != 3:
        raise LowdegError(
            f"{operation} needs a tensor of order 3, but A has order {tensor.entries.ndim}; use {alternative}"
        )
    return tensor
