"""Baseline algorithms for a sparse vector: a linear program, alternating directions and exhaustive search."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import combinations, islice

import numpy as np
from numpy.typing import ArrayLike

from lowdeg._parameters import Number, normalize_vector, parse_integer
from lowdeg._support import Floats
from lowdeg.errors import LowdegError
from lowdeg.subspace.rounding import DEFAULT_TOLERANCE, parse_tolerance, round_small_entries
from lowdeg.subspace.row_sums import compute_squared_norms
from lowdeg.subspace.search import run_fixed_point_iteration, select_estimate
from lowdeg.subspace.span import Estimate, Span

MAX_PROGRAM_ENTRIES = 10**6


def select_leverage_rows(basis: Floats, count: int) -> Floats:
    """Return up to `count` nonzero rows by decreasing leverage. A large planted entry increases its row's norm."""
    leverages = compute_squared_norms(basis)
    return basis[np.argsort(-leverages, kind="stable")[: min(count, np.count_nonzero(leverages > 1e-12))]]


def minimize_l1_norm(basis: Floats, row: Floats) -> Floats:
    """Return the direction of the a that minimizes |W a|_1 subject to <row, a> = 1.

    It is the multiplier of the dual, which has only d equations: maximize t with W^T x = t row and |x| <= 1.
    """
    from scipy.optimize import linprog

    n, d = basis.shape
    bounds = [(-1, 1)] * n + [(0, None)]
    equations = np.column_stack([basis.T, -normalize_vector(row)])
    result = linprog(
        np.append(np.zeros(n), -1), A_eq=equations, b_eq=np.zeros(d), bounds=bounds, options={"presolve": False}
    )
    if not result.success:
        raise LowdegError(f"HiGHS could not solve the linear program: {result.message}")
    return normalize_vector(result.eqlin.marginals)


def _score_l1_norm(basis: Floats, candidates: Floats) -> Floats:
    """Score each unit row a by -|W a|_1: at a fixed l2 norm, a sparser vector has a smaller l1 norm."""
    norms: Floats = np.abs(candidates @ basis.T).sum(axis=1)
    return -norms


def _find_sparsest_vertex(span: Span, normals: Iterable[Floats], tolerance: float) -> Estimate:
    """Minimize the l1 norm for each of `normals`, until a solution has at least d + 2 zeros."""
    if span.basis.size > MAX_PROGRAM_ENTRIES:
        raise LowdegError(
            f"Y has {span.basis.size} entries; the linear program takes {MAX_PROGRAM_ENTRIES}, so use recover"
        )
    vertices = (minimize_l1_norm(span.basis, normal)[None] for normal in normals)
    return select_estimate(span, vertices, partial(_score_l1_norm, span.basis), [(round_small_entries, 1)], tolerance)


def linear_program(Y: ArrayLike, *, rows: int = 50, tolerance: float = DEFAULT_TOLERANCE) -> Estimate:
    """Find a sparse vector in the span of the columns of `Y`, for any basis, by Demanet and Hand's linear program.

    For up to `rows` rows, by decreasing leverage, find the vector of least l1 norm with a 1 in that row. The first
    with d + 2 entries below `tolerance` is `accepted`; otherwise the one of least l1 / l2 is returned. The method is
    proved to work for rho << 1 / sqrt(d), if all n rows are tried.
    """
    rows, tolerance, span = parse_integer(rows, "rows", at_least=1), parse_tolerance(tolerance), Span(Y)
    return _find_sparsest_vertex(span, select_leverage_rows(span.basis, rows), tolerance)


DEFAULT_START_ROWS = 256
_THRESHOLDING_BATCH_SIZE, _THRESHOLDING_STEPS = 64, 100


def _apply_soft_threshold(z: Floats) -> tuple[Floats, float]:
    """Return soft(z) and a slope of 0: alternating directions has no correction for the Gaussian directions."""
    return z - np.clip(z, -1, 1), 0.0


def iterate_thresholding_candidates(basis: Floats, row_count: int) -> Iterator[Floats]:
    """Yield batches of unit vectors a after iterating a <- W^T soft(W a) from the `row_count` longest rows."""
    starts = select_leverage_rows(basis, row_count)
    for offset in range(0, len(starts), _THRESHOLDING_BATCH_SIZE):
        yield run_fixed_point_iteration(
            basis, starts[offset : offset + _THRESHOLDING_BATCH_SIZE], _apply_soft_threshold, _THRESHOLDING_STEPS
        )


def alternating_directions(
    Y: ArrayLike, *, rows: int = DEFAULT_START_ROWS, tolerance: float = DEFAULT_TOLERANCE
) -> Estimate:
    """Find a sparse vector in the span of the columns of `Y`, for any basis, by the method of Qu, Sun and Wright.

    From each of up to `rows` rows, by decreasing leverage, alternate between soft thresholding and projection onto
    the span. The best of each batch is rounded by a linear program, and `accepted` if d + 2 entries are below
    `tolerance`. The method is proved to work for d << n^(1/4), if all n rows are tried.
    """
    rows, tolerance, span = parse_integer(rows, "rows", at_least=1), parse_tolerance(tolerance), Span(Y)
    batches = iterate_thresholding_candidates(span.basis.astype(np.float32), rows)
    return _find_sparsest_vertex(
        span, (batch[np.argmax(_score_l1_norm(span.basis, batch))] for batch in batches), tolerance
    )


_DEFAULT_BUDGET = 4 * 10**9
_OPERATIONS_PER_BATCH = 10**7


def _estimate_subset_cost(n: int, d: int) -> int:
    """Estimate the operations for one subset of rows: a factorization, the vector and its zeros, and overhead."""
    return d**3 + n * (d + 20) + 5000


def _find_max_sparsity(n: int, d: int, budget: int) -> int:
    """Return the largest sparsity, up to n - d + 1, that `budget` covers, or 0 if there is none."""
    subset_count = budget // _estimate_subset_cost(n, d)
    return bisect_right(range(1, n - d + 2), subset_count, key=lambda k: math.comb(d - 1 + k, k))


def _iterate_null_vectors(basis: Floats, sparsity: int) -> Iterator[Floats]:
    """Yield batches of unit vectors a, each orthogonal to d - 1 rows, in order of the sparsity that they cover."""
    # A vector with k nonzero entries has d - 1 zeros among any d - 1 + k rows, which determine it if they are in
    # general position. So C(d - 1 + k, k) subsets of rows cover every support of size up to k, for any n.
    n, d = basis.shape
    if d == 1:
        yield np.ones((1, 1))
        return
    # The shortest rows are the likeliest to be zeros of the planted vector.
    rows = select_leverage_rows(basis, n)[::-1][: d - 1 + sparsity]
    subsets = ((*earlier, last) for last in range(d - 2, len(rows)) for earlier in combinations(range(last), d - 2))
    while batch := list(islice(subsets, 1 + _OPERATIONS_PER_BATCH // _estimate_subset_cost(n, d))):
        yield np.linalg.qr(rows[np.array(batch)].mT, mode="complete")[0][:, :, -1]


def _score_zero_count(basis: Floats, tolerance: float, candidates: Floats) -> Floats:
    """Score each candidate a by the number of zeros in W a. Ties go to the smaller l1 norm, which is at most n."""
    zero_counts: Floats = np.sum(np.abs(candidates @ basis.T) <= tolerance, axis=1, dtype=np.float64)
    return zero_counts + _score_l1_norm(basis, candidates) / (len(basis) + 1)


def iterate_sparse_candidates(basis: Floats, budget: int, tolerance: float) -> Iterator[Floats]:
    """From each batch that `budget` covers, yield the candidate with the most zeros, if it has at least d + 2."""
    n, d = basis.shape
    for batch in _iterate_null_vectors(basis, _find_max_sparsity(n, d, budget)):
        if (counts := _score_zero_count(basis, tolerance, batch)).max() > d + 1:
            yield batch[np.argmax(counts)][None]


def brute_force(
    Y: ArrayLike, *, sparsity: int | None = None, budget: Number = _DEFAULT_BUDGET, tolerance: float = DEFAULT_TOLERANCE
) -> Estimate:
    """Find a sparse vector in the span of the columns of `Y`, for any basis, by exhaustive search.

    The number of nonzero entries increases as far as `budget`, an approximate operation count, allows. If `sparsity`
    is given, the search covers that many, or raises if `budget` is too small. The first vector with d + 2 entries
    below `tolerance` is `accepted`; otherwise the sparsest is returned.
    """
    budget, tolerance, span = parse_integer(budget, "budget", at_least=1), parse_tolerance(tolerance), Span(Y)
    n, d = span.basis.shape
    max_sparsity = _find_max_sparsity(n, d, budget)
    # Any d - 1 entries can be made zero, so there is nothing to search beyond n - d + 1.
    target_sparsity = (
        max(max_sparsity, 1) if sparsity is None else min(parse_integer(sparsity, "sparsity", at_least=1), n - d + 1)
    )
    if target_sparsity > max_sparsity:
        raise LowdegError(
            f"brute force cannot reach sparsity {target_sparsity} at n = {n} and d = {d}: a budget of {budget} "
            f"operations covers sparsity up to {max_sparsity}; raise budget, or use recover"
        )
    score = partial(_score_zero_count, span.basis, tolerance)
    return select_estimate(
        span, _iterate_null_vectors(span.basis, target_sparsity), score, [(round_small_entries, 3)], tolerance
    )
