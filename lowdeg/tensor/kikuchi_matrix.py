"""The Kikuchi hierarchy (Wein, El Alaoui and Moore), for an even order and a direction with entries of equal size."""

import math

import numpy as np
from numpy.typing import ArrayLike

from lowdeg._numeric.eigenpairs import compute_dense_eigenpair, compute_operator_eigenpair
from lowdeg._parameters import parse_integer
from lowdeg._support import Floats
from lowdeg.errors import LowdegError
from lowdeg.relaxation.inputs import parse_tensor, require_feasible_dimension
from lowdeg.relaxation.monomials import Indices, list_monomials, multiply_monomials, rank_monomials
from lowdeg.tensor.contractions import Estimate, build_estimate, symmetrize_tensor

_MAX_TABLE_ENTRIES, _MAX_PRODUCT_OPERATIONS = 2 * 10**7, 4 * 10**9


def _list_subsets(d: int, size: int) -> Indices:
    """List the subsets of range(d) of this `size`. Adding 0, 1, 2, ... makes a sorted multiset a set."""
    return list_monomials(d - size + 1, size) + np.arange(size)


def _index_unions(d: int, left_size: int, right_size: int) -> Indices:
    """Return the index of each union of two subsets of these sizes, or the last index + 1 if they intersect."""
    members = np.sort(multiply_monomials(_list_subsets(d, left_size), _list_subsets(d, right_size)), axis=-1)
    is_disjoint = np.diff(members, axis=-1).all(axis=-1)
    indices = np.full(is_disjoint.shape, math.comb(d, left_size + right_size))
    indices[is_disjoint] = rank_monomials(members[is_disjoint] - np.arange(left_size + right_size))
    return indices


def _compute_couplings(S: Floats) -> Floats:
    """Return the normalized entry of S at each union of two subsets of size k / 2, or 0 where they intersect."""
    d, half = len(S), S.ndim // 2
    subsets = _list_subsets(d, half)
    rows = np.ravel_multi_index(tuple(subsets.T), (d,) * half)
    membership = np.eye(d, dtype=np.float32)[subsets].sum(axis=1)
    couplings: Floats = S.reshape(d**half, -1)[np.ix_(rows, rows)] * (membership @ membership.T == 0)
    if not couplings.any():
        raise LowdegError("kikuchi reads only entries with distinct indices, and those of A are zero; use unfolding")
    return np.asarray(couplings / np.linalg.norm(couplings))


def _parse_level(level: int | None, d: int, half: int) -> int:
    if d < 2 * half:
        raise LowdegError(f"kikuchi needs d to be at least the order, {2 * half}, not {d}; use unfolding")
    level = parse_integer(min(half + 1, d - half) if level is None else level, "level", at_least=half, at_most=d - half)

    def is_feasible(size: int) -> bool:
        table_size = math.comb(size, level - half) * math.comb(size, half)
        voting_size = math.comb(size, level - 1) * size
        return (
            max(table_size, voting_size) * level <= _MAX_TABLE_ENTRIES
            and table_size * math.comb(size, half) <= _MAX_PRODUCT_OPERATIONS
        )

    require_feasible_dimension(d, is_feasible, f"kikuchi at level {level}", "Lower the level, or use unfolding.")
    return level


def kikuchi(A: ArrayLike, level: int | None = None) -> Estimate:
    """Estimate u from the top eigenvector of M[P, Q] = S[P xor Q], over the subsets of `level` coordinates.

    `A` has an even order k. The least `level` is k / 2, and the default is one more. Each further level finds a
    weaker signal, at a greater cost.
    """
    tensor = parse_tensor(A)
    d, (half, is_odd) = len(tensor.entries), divmod(tensor.entries.ndim, 2)
    if is_odd:
        raise LowdegError(f"kikuchi needs an even order, but A has order {tensor.entries.ndim}; use recover")
    level = _parse_level(level, d, half)
    couplings, unions, size = (
        _compute_couplings(symmetrize_tensor(tensor)),
        _index_unions(d, level - half, half),
        math.comb(d, level),
    )

    def apply(weights: Floats) -> Floats:
        # P and Q are their intersection, a row of `unions`, plus one half each. So M is never formed.
        sums = np.bincount(unions.ravel(), (np.append(weights, 0)[unions] @ couplings).ravel(), size + 1)
        return sums[:size].astype(np.float64)

    partial_weights = np.append(compute_operator_eigenpair(apply, size, 1e-4)[1], 0)[_index_unions(d, 1, level - 1)]
    voting_matrix = partial_weights @ partial_weights.T
    np.fill_diagonal(voting_matrix, 0)
    return build_estimate(tensor, compute_dense_eigenpair(voting_matrix)[1])
