"""Exact recovery: spectral starts, a fixed-point iteration and rounding, with the baseline algorithms as fallbacks."""

from collections.abc import Iterator
from functools import partial
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike

from lowdeg._support import Floats
from lowdeg.subspace.eigenvectors import compute_extreme_direction
from lowdeg.subspace.lattice_reduction import iterate_short_vectors
from lowdeg.subspace.rounding import DEFAULT_TOLERANCE, parse_tolerance
from lowdeg.subspace.row_sums import compute_any_basis_matrix, compute_partial_trace
from lowdeg.subspace.search import ALL_ROUNDINGS, run_fixed_point_iteration, score_non_gaussianity, select_estimate
from lowdeg.subspace.span import Estimate, Span
from lowdeg.subspace.sparse_methods import (
    DEFAULT_START_ROWS,
    MAX_PROGRAM_ENTRIES,
    iterate_sparse_candidates,
    iterate_thresholding_candidates,
    minimize_l1_norm,
    select_leverage_rows,
)

_START_COUNT, _MAX_START_COUNT = 16, 100
# The costly methods are tried only where they take a fraction of a second.
_MAX_FALLBACK_ENTRIES, _MAX_LATTICE_DIMENSION, _SEARCH_BUDGET = 20_000, 50, 5 * 10**7


def _apply_cube(z: Floats) -> tuple[Floats, float]:
    return z * z * z, 3.0


def _apply_tanh(z: Floats) -> tuple[Floats, Floats]:
    values = np.tanh(z)
    return values, 1 - np.vecdot(values, values)[:, None] / z.shape[1]


def _apply_sine(frequency: int, z: Floats) -> tuple[Floats, Floats]:
    return np.sin(frequency * z), frequency * np.cos(frequency * z).mean(axis=1, keepdims=True)


def _sort_eigenvectors_inward(matrix: Floats) -> Floats:
    """Return the eigenvectors as rows, from both ends of the spectrum inward."""
    ranks = np.arange(len(matrix))
    eigenvectors: Floats = np.linalg.eigh(matrix)[1].T
    return eigenvectors[np.argsort(np.minimum(ranks, ranks[::-1]), kind="stable")]


def _iterate_candidates(basis: Floats, float32_basis: Floats) -> Iterator[Floats]:
    """Yield batches of unit vectors a, as rows. Each batch costs more than the last, and suits other laws."""
    matrix = compute_any_basis_matrix(float32_basis)
    yield run_fixed_point_iteration(float32_basis, compute_extreme_direction(matrix)[None], _apply_cube, 20)
    # The cube has no signal if E v^4 = 3, and is dominated by long rows if n is near d^2. A bounded g avoids both.
    eigenvectors = _sort_eigenvectors_inward(matrix)
    yield run_fixed_point_iteration(float32_basis, eigenvectors[:_START_COUNT], partial(_apply_sine, 1), 30)
    degree_6_eigenvectors = _sort_eigenvectors_inward(compute_partial_trace(float32_basis, 6))
    starts = np.concatenate(
        [eigenvectors[:_START_COUNT], degree_6_eigenvectors[:_START_COUNT], select_leverage_rows(basis, _START_COUNT)]
    )
    yield run_fixed_point_iteration(float32_basis, starts, partial(_apply_sine, 2), 60)
    yield run_fixed_point_iteration(float32_basis, starts, _apply_tanh, 60)
    if len(eigenvectors) > _START_COUNT:
        yield run_fixed_point_iteration(
            float32_basis, eigenvectors[_START_COUNT:_MAX_START_COUNT], partial(_apply_sine, 1), 60
        )
    if basis.size <= _MAX_FALLBACK_ENTRIES:
        yield from (minimize_l1_norm(basis, row)[None] for row in select_leverage_rows(basis, _START_COUNT))


def _iterate_fallback_candidates(basis: Floats, float32_basis: Floats, tolerance: float) -> Iterator[Floats]:
    """Yield the candidates of each applicable baseline algorithm. None runs if an earlier batch is accepted."""
    n, d = basis.shape
    # For n > d^2, thresholding finds nothing that the spectral starts miss.
    if n <= d * d and basis.size <= MAX_PROGRAM_ENTRIES:
        yield from iterate_thresholding_candidates(float32_basis, DEFAULT_START_ROWS)
    if d <= _MAX_LATTICE_DIMENSION:
        yield from iterate_short_vectors(basis)
    if basis.size <= _MAX_FALLBACK_ENTRIES:
        yield from iterate_sparse_candidates(basis, _SEARCH_BUDGET, tolerance)


def recover(Y: ArrayLike, *, tolerance: float = DEFAULT_TOLERANCE) -> Estimate:
    """Recover the planted vector from any basis `Y` of a subspace that is otherwise Gaussian.

    It is `accepted`, and rounded exactly, if its entries lie in {0, +-c} or at least d + 2 of them are zero, and
    it is within a relative `tolerance` of the span. Otherwise it is the least Gaussian one found, and may be noise.

    >>> rng = np.random.default_rng(1)
    >>> v = rng.choice([-1, 1], 2000)
    >>> estimate = recover(np.column_stack([v, rng.standard_normal((2000, 9))]) @ rng.standard_normal((10, 10)))
    >>> estimate.accepted, int(abs(np.sign(estimate.vector) @ v))
    (True, 2000)
    """
    tolerance, span = parse_tolerance(tolerance), Span(Y)
    # Single precision suffices for the search. Rounding and the acceptance test use double precision.
    float32_basis = span.basis.astype(np.float32)
    batches = chain(
        _iterate_candidates(span.basis, float32_basis),
        _iterate_fallback_candidates(span.basis, float32_basis, tolerance),
    )
    return select_estimate(span, batches, partial(score_non_gaussianity, float32_basis), ALL_ROUNDINGS, tolerance)
