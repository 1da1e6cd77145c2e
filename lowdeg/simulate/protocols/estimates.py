"""Validation of a recovery method's result, and rounding of an estimate to the support of a prior."""

import math
from typing import Any

import numpy as np

from lowdeg._parameters import normalize_vector, parse_integer, parse_real_array
from lowdeg._support import Floats
from lowdeg.errors import LowdegError
from lowdeg.matrix.eigenpairs import find_largest_indices, scatter_entries
from lowdeg.priors import FiniteSet, Hypercube, Prior, SparseNonnegative, SparseSigned


def parse_method_result(result: Any, d: int) -> tuple[Floats | None, Floats | None]:
    """Return the unit direction of a method's `result`, and its `.vector` if any. None or zero is no estimate."""
    if result is None:
        return None, None
    direction = parse_real_array(getattr(result, "direction", result), "the method's direction", axes=1)
    if len(direction) != d:
        raise LowdegError(f"the method must return a direction of length {d}, not {len(direction)}")
    vector = getattr(result, "vector", None)
    return (
        normalize_vector(direction) if direction.any() else None,
        None if vector is None else parse_real_array(vector, "the method's vector", axes=1),
    )


def get_sparsity(prior: Prior) -> int | None:
    return parse_integer(prior.s, "s") if isinstance(prior, (SparseSigned, SparseNonnegative)) else None


def get_candidate_vectors(prior: Prior) -> Floats | None:
    """Return the vectors of a `FiniteSet` as rows, or None for any other prior."""
    return prior.array() if isinstance(prior, FiniteSet) else None


def round_to_indicator(estimate: Floats, size: int) -> Floats:
    """Return the normalized indicator of `size` indices that is nearest to `estimate` or to its negative."""
    supports = (find_largest_indices(sign * estimate, size) for sign in (1, -1))
    support = max(supports, key=lambda indices: abs(estimate[indices].sum()))
    return scatter_entries(1 / math.sqrt(size), support, len(estimate))


def round_to_prior(prior: Prior, estimate: Floats) -> Floats | None:
    """Return the vector of `prior` nearest to `estimate` up to sign, or None unless its support is known and finite."""
    if (vectors := get_candidate_vectors(prior)) is not None:
        return np.array(vectors[np.abs(vectors @ estimate).argmax()])
    if isinstance(prior, SparseNonnegative):
        return round_to_indicator(estimate, parse_integer(prior.s, "s"))
    if isinstance(prior, (SparseSigned, Hypercube)):
        support = find_largest_indices(np.abs(estimate), parse_integer(prior.s, "s"))
        return scatter_entries(np.copysign(1 / math.sqrt(len(support)), estimate[support]), support, len(estimate))
    return None
