"""Local maximization of <A, x^k> on the sphere: Newton's method, power iteration and random restarts."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lowdeg._numeric.eigenpairs import sample_start_vectors
from lowdeg._parameters import convert_to_doubles, parse_integer
from lowdeg._support import Floats
from lowdeg.errors import LowdegError
from lowdeg.relaxation.inputs import parse_tensor, require_feasible_dimension
from lowdeg.relaxation.monomials import count_monomials
from lowdeg.tensor.contractions import (
    Estimate,
    build_estimate,
    contract_to_matrix,
    contract_to_vectors,
    symmetrize_tensor,
)
from lowdeg.tensor.spectral_methods import MAX_STEPS, compute_trace_direction, trace_to_order

_MAX_NEWTON_STEPS = 60
# Convergence is quadratic, so a step this short leaves an error of about its square, and ends the iteration.
_STEP_TOLERANCE = 1e-3


class Point(NamedTuple):
    x: Floats
    value: float
    slope: Floats
    """S(x, ..., x, .), projected onto the tangent space at x."""
    curvature: Floats
    """S(x, ..., x, ., .), projected onto the tangent space at x."""


def _evaluate_point(entries: Floats, vector: Floats) -> Point:
    x = vector / np.linalg.norm(vector)
    matrix = contract_to_matrix(entries, x)
    if entries.ndim % 2 and x @ matrix @ x < 0:
        x, matrix = -x, -matrix
    image = matrix @ x
    value = float(x @ image)
    slope = image - value * x
    return Point(x, value, slope, matrix - np.outer(x, image) - np.outer(slope, x))


def _compute_newton_step(point: Point, order: int) -> Floats:
    """Return Newton's step near a maximum, and elsewhere a shifted ascent step of length at most 1."""
    if not (slope_norm := np.linalg.norm(point.slope)):
        return point.slope
    # x itself is an eigenvector, and is moved to the bottom so that it cannot set the shift.
    deflated = point.curvature - np.linalg.norm(point.curvature) * np.outer(point.x, point.x)
    values, vectors = np.linalg.eigh((order - 1) * deflated)
    gaps = np.maximum(point.value - values, values[-1] - values + slope_norm)
    step: Floats = vectors @ (point.slope @ vectors / gaps)
    return np.asarray(step - (step @ point.x) * point.x)


def find_local_maximum(entries: Floats, start: Floats) -> Point:
    """Maximize <A, x^k> on the sphere by Newton's method from `start`. Fields other than `x` may lag by one step."""
    point = _evaluate_point(entries, start.astype(np.float64))
    step = _compute_newton_step(point, entries.ndim)
    for _ in range(_MAX_NEWTON_STEPS):
        if np.linalg.norm(step) < _STEP_TOLERANCE:
            return point._replace(x=(point.x + step) / np.linalg.norm(point.x + step))
        if (candidate := _evaluate_point(entries, point.x + step)).value > point.value:
            point, step = candidate, _compute_newton_step(candidate, entries.ndim)
        else:
            step = step / 3
    return point


def find_best_local_maximum(entries: Floats, starts: Iterable[Floats]) -> Point:
    return max((find_local_maximum(entries, start) for start in starts), key=lambda point: point.value)


# The limit on the number of restarts times the number of entries.
_MAX_SEARCH_COST = 5 * 10**9
_SEARCH_STEPS, _REFINED_START_COUNT, _BATCH_ENTRIES = 100, 4, 2**22


def _parse_start(start: ArrayLike | None, S: Floats, seed: int) -> Floats:
    if start is None:
        return sample_start_vectors(len(S), parse_integer(seed, "seed"))
    if isinstance(start, str) and start == "traces":
        x = trace_to_order(S, 1) if S.ndim % 2 else compute_trace_direction(S)
    else:
        x = convert_to_doubles(start, "start")
    if x.shape != (len(S),) or not np.isfinite(x).all() or not x.any():
        raise LowdegError(f"the start must be a finite vector of length {len(S)} that is not zero")
    scaled: Floats = x / np.abs(x).max()
    return scaled


def power_iteration(A: ArrayLike, steps: int = 100, *, start: ArrayLike | None = None, seed: int = 0) -> Estimate:
    """Iterate x <- S(x, ..., x, .), normalized and unshifted, at most `steps` times.

    `start` is a vector, "traces", or None for a random vector that is drawn from `seed`.
    """
    tensor, steps = parse_tensor(A), parse_integer(steps, "steps", at_least=1, at_most=MAX_STEPS)
    S = symmetrize_tensor(tensor)
    x = _parse_start(start, S, seed)
    for _ in range(steps):
        image = contract_to_vectors(S, x[None])[0]
        if not (norm := np.linalg.norm(image)):
            raise LowdegError("the tensor maps the start to zero; give another start")
        x, previous = image / norm, x
        if np.linalg.norm(x - previous) < 1e-12:
            break
    return build_estimate(tensor, x)


def select_random_starts(S: Floats, restart_count: int, seed: int = 0) -> Floats:
    """Return the best few points that shifted power steps reach from random starts, in single precision."""
    d, order = len(S), S.ndim
    # At this scale a noise tensor has entries of variance 1 before it is symmetrised.
    scaled = (S * (math.sqrt(count_monomials(d, order)) / np.linalg.norm(S.ravel()))).astype(np.float32)
    points = sample_start_vectors((restart_count, d), seed).astype(np.float32)
    values = np.empty(restart_count)
    batch_size = max(16, _BATCH_ENTRIES * d // S.size)
    for offset in range(0, restart_count, batch_size):
        rows = slice(offset, offset + batch_size)
        updated = points[rows]
        for _ in range(_SEARCH_STEPS):
            x = updated / np.linalg.norm(updated, axis=1, keepdims=True)
            image = contract_to_vectors(scaled, x)
            batch_values = np.vecdot(image, x)
            # Below zero the shift grows, or an even order would also converge to its minima.
            updated = image + (math.sqrt(d) / 2 - order * batch_values.clip(max=0))[:, None] * x
        points[rows], values[rows] = x, batch_values
    return points[np.argsort(values)[-_REFINED_START_COUNT:]]


def maximum_likelihood(A: ArrayLike, restarts: int = 500, *, seed: int = 0) -> Estimate:
    """Return the best local maximum of <A, x^k> from `partial_trace` and `restarts` random starts drawn from `seed`.

    This is a local search: nothing shows that it found the global maximum, and past d = 50 it often does not.
    For order 2 it is the top eigenvector, which is the maximum.
    """
    tensor, seed = parse_tensor(A), parse_integer(seed, "seed")
    restarts = parse_integer(restarts, "restarts", at_least=1, at_most=100_000)
    d, order = len(tensor.entries), tensor.entries.ndim
    if order == 2:
        return build_estimate(tensor, compute_trace_direction(symmetrize_tensor(tensor)))
    operation = f"maximum likelihood with {restarts} restarts at order {order}"
    require_feasible_dimension(
        d, lambda size: restarts * size**order <= _MAX_SEARCH_COST, operation, "Lower restarts, or use recover."
    )
    S = symmetrize_tensor(tensor)
    return build_estimate(
        tensor, find_best_local_maximum(S, [compute_trace_direction(S), *select_random_starts(S, restarts, seed)]).x
    )
