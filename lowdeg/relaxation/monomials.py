"""Indexing of the monomials of one degree. A monomial is the list of its variables: x0 x2^2 is (0, 2, 2)."""

import math
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lowdeg._support import Floats

type Indices = NDArray[np.integer[Any]]


def count_monomials(d: int, degree: int) -> int:
    return math.comb(d + degree - 1, degree)


def rank_monomials(monomials: Indices) -> Indices:
    """Return the index of each monomial along the last axis, in the combinatorial number system."""
    ordered = np.sort(monomials, axis=-1)
    ranks = np.zeros(ordered.shape[:-1], dtype=np.intp)
    variables = range(int(ordered.max(initial=0)) + 1)
    for column in range(ordered.shape[-1]):
        ranks += np.array([math.comb(i + column, column + 1) for i in variables])[ordered[..., column]]
    return ranks


def list_monomials(d: int, degree: int) -> Indices:
    """Return one monomial in each row, in the order of `rank_monomials`.

    >>> list_monomials(3, 2).tolist()
    [[0, 0], [0, 1], [1, 1], [0, 2], [1, 2], [2, 2]]
    """
    descending = np.array(list(combinations_with_replacement(range(d - 1, -1, -1), degree)), dtype=np.intp)
    return descending[::-1, ::-1]


def multiply_monomials(left: Indices, right: Indices) -> Indices:
    """Return the product of each row of `left` with each row of `right`."""
    shape = len(left), len(right)
    halves = np.broadcast_to(left[:, None], (*shape, left.shape[1])), np.broadcast_to(right, (*shape, right.shape[1]))
    return np.concatenate(halves, axis=-1)


def count_orderings(d: int, degree: int) -> Floats:
    """Count the tensor entries that belong to each monomial, with at most 2 `degree` roundings."""
    rows = list_monomials(d, degree)
    counts, run_lengths = np.ones(len(rows)), np.ones(len(rows))
    for column in range(1, degree):
        run_lengths = np.where(rows[:, column] == rows[:, column - 1], run_lengths + 1, 1)
        counts = counts * (column + 1) / run_lengths
    return counts


def build_squared_norm_multiplier(d: int, degree: int) -> Any:
    """Return the sparse 0-1 matrix that multiplies a form of this `degree` by |x|^2."""
    from scipy.sparse import csr_array

    squares = np.repeat(np.arange(d), 2).reshape(d, 2)
    rows = rank_monomials(multiply_monomials(list_monomials(d, degree), squares)).ravel()
    shape = count_monomials(d, degree + 2), count_monomials(d, degree)
    return csr_array((np.ones(len(rows)), (rows, np.arange(len(rows)) // d)), shape=shape)
