"""Lattice reduction: a vector of small integers in the span is a short vector of a lattice."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from lowdeg._support import Floats
from lowdeg.errors import LowdegError
from lowdeg.subspace.rounding import DEFAULT_TOLERANCE, parse_tolerance, round_small_entries, round_to_signs
from lowdeg.subspace.search import Roundings, normalize_rows, select_estimate
from lowdeg.subspace.span import Estimate, Span
from lowdeg.subspace.sparse_methods import select_leverage_rows

MAX_DIMENSION = 128
# Increasing precision finds the vector before the data's noise is magnified, and each reduction prepares the next.
_PRECISION_BITS = 10, 20, 30, 35, 40, 45, 50
_SHORT_VECTOR_COUNT = 3


def _choose_row_count(d: int) -> int:
    """Return the number m of rows to reduce. LLL needs about m (2.4 + 0.027 m) bits; a row beyond d gives 50."""
    return d + 8 + d // 5


def iterate_short_vectors(basis: Floats) -> Iterator[Floats]:
    """At each precision, yield the unit vectors a for which W a is nearest to the shortest vectors of LLL.

    The lattice holds (x, 2^bits K^T x) for integer x, where K spans the orthogonal complement. Such a vector is
    short only if x is in the span.
    """
    from flint import fmpz_mat

    d = basis.shape[1]
    # A few more than d rows determine a. The longest are the likeliest to hold nonzero entries.
    rows = select_leverage_rows(basis, _choose_row_count(d))
    complement, inverse = np.linalg.svd(rows)[0][:, d:], np.linalg.pinv(rows)
    identity = np.eye(len(rows), dtype=np.int64)
    transform = fmpz_mat(identity.tolist())
    for bits in _PRECISION_BITS:
        generators = fmpz_mat(np.hstack([identity, np.rint(complement * 2.0**bits).astype(np.int64)]).tolist())
        reduced = (transform * generators).lll().tolist()
        transform = fmpz_mat([row[: len(rows)] for row in reduced])
        vectors = np.array([[int(entry) for entry in row] for row in reduced], dtype=np.float64)
        coefficients = vectors[np.argsort(np.vecdot(vectors, vectors), kind="stable"), : len(rows)] @ inverse.T
        yield normalize_rows(coefficients[coefficients.any(axis=1)][:_SHORT_VECTOR_COUNT])


def _score_distinct_magnitudes(basis: Floats, candidates: Floats) -> Floats:
    """Score each unit row a by minus the number of distinct magnitudes in W a, of which small integers have few."""
    magnitudes = np.sort(np.abs(candidates @ basis.T), axis=1)
    counts: Floats = np.sum(np.diff(magnitudes, axis=1) > 1e-9, axis=1, dtype=np.float64)
    return -counts


def lattice(Y: ArrayLike, *, tolerance: float = DEFAULT_TOLERANCE) -> Estimate:
    """Find a multiple of a vector of small integers in the span of the columns of `Y`, by LLL reduction.

    `Y` may be any basis. It needs only a few more rows than columns, far inside the region where low-degree
    polynomials fail, but there it tolerates almost no noise. The result is `accepted` if, within `tolerance`, its
    entries lie in {0, +-c} or d + 2 of them are zero.

    >>> rng = np.random.default_rng(1)
    >>> v = rng.choice([-1, 1], 44)
    >>> estimate = lattice(np.column_stack([v, rng.standard_normal((44, 39))]) @ rng.standard_normal((40, 40)))
    >>> estimate.accepted, int(abs(np.sign(estimate.vector) @ v))
    (True, 44)
    """
    tolerance, span = parse_tolerance(tolerance), Span(Y)
    if (d := span.basis.shape[1]) > MAX_DIMENSION:
        raise LowdegError(f"lattice reduction takes up to d = {MAX_DIMENSION} columns, but Y has {d}; use recover")
    roundings: Roundings = (round_to_signs, _SHORT_VECTOR_COUNT), (round_small_entries, _SHORT_VECTOR_COUNT)
    score = partial(_score_distinct_magnitudes, span.basis)
    return select_estimate(span, iterate_short_vectors(span.basis), score, roundings, tolerance)
