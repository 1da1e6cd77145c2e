"""Validation of symmetric matrices, and their extreme eigenpairs, dense or sparse."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lowdeg._numeric.eigenpairs import compute_top_eigenpair
from lowdeg._parameters import Number, normalize_sign, normalize_vector, parse_choice, parse_integer, parse_real_array
from lowdeg._support import Floats
from lowdeg.errors import LowdegError

# A product such as X^T W X, in single precision, is only this symmetric.
_SYMMETRY_TOLERANCE = 1e-6


def parse_end_sign(end: str) -> int:
    """Return the factor, 1 or -1, that maps this `end` of a spectrum to the top."""
    return 1 if parse_choice(end, "end", ("top", "bottom")) == "top" else -1


def parse_symmetric_matrix(values: ArrayLike, name: str) -> Floats:
    matrix = parse_real_array(values, name, axes=2)
    if matrix.shape[0] != matrix.shape[1]:
        raise LowdegError(f"{name} must be square, but has shape {matrix.shape}")
    if np.array_equal(matrix, matrix.T):
        return matrix
    halves = matrix / 2
    asymmetry = np.abs(halves - halves.T)
    if asymmetry.max() > _SYMMETRY_TOLERANCE * np.abs(halves).max():
        i, j = np.unravel_index(asymmetry.argmax(), asymmetry.shape)
        raise LowdegError(
            f"{name} must be symmetric, but {name}[{i}, {j}] is {matrix[i, j]:.7g} "
            f"and {name}[{j}, {i}] is {matrix[j, i]:.7g}"
        )
    return halves + halves.T


@dataclass(frozen=True, eq=False)
class Eigenpair:
    direction: Floats
    """A unit eigenvector, whose largest entry is positive."""
    value: float
    """Its eigenvalue: an estimate, and not a bound."""


def compute_extreme_eigenpair(matrix: Floats, sign: int = 1) -> Eigenpair:
    """Return the top eigenpair if `sign` is 1, and the bottom one if it is -1, without validating `matrix`."""
    scale = sign * (float(max(matrix.max(), -matrix.min())) or 1.0)
    value, vector = compute_top_eigenpair(matrix / scale)
    if not math.isfinite(value * scale):
        raise LowdegError("the eigenvalue overflows a double; scale the matrix down")
    return Eigenpair(normalize_vector(normalize_sign(vector)), value * scale)


def eigenpair(M: ArrayLike, end: str = "top") -> Eigenpair:
    """Return the eigenpair of the symmetric matrix `M` at one `end` of its spectrum, "top" or "bottom".

    >>> pair = eigenpair([[5, 2], [2, 2]])
    >>> round(pair.value, 9), (pair.direction * 5**0.5).round(9).tolist()
    (6.0, [2.0, 1.0])
    """
    return compute_extreme_eigenpair(parse_symmetric_matrix(M, "M"), parse_end_sign(end))


type Indices = NDArray[np.intp]


def find_largest_indices(scores: Floats, count: int) -> Indices:
    """Return the indices of the `count` largest `scores`, in increasing order. Ties go to the smaller index."""
    return np.sort(np.argsort(-scores, kind="stable")[:count])


def scatter_entries(entries: Floats | float, indices: Indices, length: int) -> Floats:
    """Return the vector of this `length` with `entries` at `indices`, and zeros elsewhere."""
    vector = np.zeros(length)
    vector[indices] = entries
    return vector


def diagonal_thresholding(M: ArrayLike, s: Number, end: str = "top") -> Eigenpair:
    """Return the eigenpair of the `s` rows and columns of `M` whose diagonal entries are nearest to `end`.

    The eigenvector is padded with zeros. A sparse spike is detectable on the diagonal below the spectral threshold.

    >>> diagonal_thresholding([[3, 1, 9], [1, 3, 9], [9, 9, 0]], 2).direction.round(3).tolist()
    [0.707, 0.707, 0.0]
    """
    matrix, sign = parse_symmetric_matrix(M, "M"), parse_end_sign(end)
    support = find_largest_indices(sign * matrix.diagonal(), parse_integer(s, "s", at_least=1, at_most=len(matrix)))
    pair = compute_extreme_eigenpair(matrix[np.ix_(support, support)], sign)
    return Eigenpair(scatter_entries(pair.direction, support, len(matrix)), pair.value)
