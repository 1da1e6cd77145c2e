"""Refinement, ranking and selection of candidate vectors. Every method's result passes the same acceptance test."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from lowdeg._support import Floats
from lowdeg.subspace.rounding import RoundedVector, round_small_entries, round_to_signs, round_to_sparse
from lowdeg.subspace.span import Estimate, Span

type Contrast = Callable[[Floats], tuple[Floats, Floats | float]]
"""Maps z to g(z) and the mean of g'(z) along each row."""


def normalize_rows(vectors: Floats) -> Floats:
    norms = np.linalg.norm(vectors, axis=1, keepdims=True)
    normalized: Floats = vectors / np.where(norms > 0, norms, 1)
    return normalized


def run_fixed_point_iteration(basis: Floats, starts: Floats, contrast: Contrast, max_steps: int) -> Floats:
    """Iterate a <- W^T g(W a) / n - mean(g'(W a)) a on the sphere, from each row a of `starts`.

    The second term cancels the contribution of the Gaussian directions, by Stein's lemma.
    """
    current = normalize_rows(starts).astype(basis.dtype)
    active = np.arange(len(current))
    for _ in range(max_steps):
        previous = current[active]
        values, slope = contrast(previous @ basis.T)
        updated = normalize_rows(values @ basis / len(basis) - slope * previous)
        current[active] = np.where(updated.any(axis=1, keepdims=True), updated, previous)
        active = active[np.abs(np.vecdot(previous, current[active])) < 1 - 1e-5]
        if not active.size:
            break
    return normalize_rows(current.astype(np.float64))


type Rounding = Callable[[Span, Floats, float], RoundedVector | None]
type Roundings = Sequence[tuple[Rounding, int]]
"""Rounding functions, each with the number of a batch's best candidates to which it is applied."""

ALL_ROUNDINGS: Roundings = (round_to_signs, 3), (round_to_sparse, 1), (round_small_entries, 1)


def score_non_gaussianity(basis: Floats, candidates: Floats) -> Floats:
    """Score each candidate a by the distance of the characteristic function of W a from the Gaussian's.

    Unlike a moment, this cannot be dominated by a few large entries.
    """
    vectors = candidates.astype(basis.dtype) @ basis.T
    distances: Floats = np.sum(
        [
            (np.cos(t * vectors).mean(axis=1) - np.exp(-t * t / 2)) ** 2 + np.sin(t * vectors).mean(axis=1) ** 2
            for t in (0.5, 1.0, 2.0, 3.0)
        ],
        axis=0,
    )
    return distances


def select_estimate(
    span: Span, batches: Iterable[Floats], score: Callable[[Floats], Floats], roundings: Roundings, tolerance: float
) -> Estimate:
    """Return the first W a that rounds exactly, or else the one with the highest `score`.

    Each of `batches` holds unit vectors a as rows.
    """
    batch_maxima = []
    for candidates in batches:
        scores = score(candidates)
        ranked = candidates[np.argsort(-scores, kind="stable")]
        for rounding, count in roundings:
            for coefficients in ranked[:count]:
                if rounded := rounding(span, coefficients, tolerance):
                    return span.estimate(rounded.coefficients, True, rounded.vector)
        batch_maxima.append((scores.max(), ranked[0].copy()))
    return span.estimate(max(batch_maxima, key=lambda maximum: maximum[0])[1], False)
