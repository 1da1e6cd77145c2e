"""The default recovery algorithm: a cheap method, then stronger ones while the value is at the noise level."""

import math
from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike

from lowdeg._support import Floats
from lowdeg.relaxation.inputs import parse_tensor
from lowdeg.tensor.contractions import Estimate, build_estimate, symmetrize_tensor
from lowdeg.tensor.kronecker import MAX_KRONECKER_DIMENSION, compute_kronecker_spectrum
from lowdeg.tensor.local_search import Point, find_best_local_maximum, find_local_maximum
from lowdeg.tensor.spectral_methods import compute_top_singular_pair, compute_trace_direction

_KRONECKER_START_COUNT = 4


@dataclass(frozen=True, eq=False)
class Recovery(Estimate):
    method: str
    """The method whose estimate was refined."""
    noise_level: float
    """An approximate upper bound on the `value` that noise with this tensor's mean, spread and outliers reaches."""

    @property
    def above_noise(self) -> bool:
        return self.value > self.noise_level


def _compute_ground_state_energy(order: int) -> float:
    """Return the limit of max <Z, x^k> / sqrt(d) for standard noise Z, as in the spherical k-spin model."""
    if order == 2:
        return math.sqrt(2)
    root = float(order**2)
    for _ in range(100):
        root = order * ((1 + 1 / root) * math.log1p(root) - 1)
    return (root + order) / math.sqrt(order * (1 + root))


def _estimate_noise_level(point: Point, order: int) -> float:
    """Estimate the maximum for pure noise from the curvature, which is noise alone whether or not A is symmetric."""
    if (d := len(point.x)) == 1:
        return math.inf
    deviation = float(np.linalg.norm(point.curvature)) * math.sqrt(order * (order - 1) / (d * (d - 1)))
    # The maximum has at most the deviation of one entry, and from few entries that deviation is itself uncertain.
    return deviation * (_compute_ground_state_energy(order) * math.sqrt(d) + 1) * (1 + 2 / d)


def _compute_non_gaussian_margin(entries: Floats, point: Point) -> float:
    """Estimate how much a common offset of the entries, and outliers such as rare counts, add at `point`.

    An offset is a spike along the constant vector, so it counts as noise only if all entries have one sign, as counts
    do. It matters only if x is aligned with that vector, and an outlier only if x is localised.
    """
    x, order, total, margin = point.x, entries.ndim, float(point.x.sum()), 0.0
    if total**2 > len(x) / 10 and (entries.min() >= 0 or entries.max() <= 0):
        margin = max(1.001 * float(entries.mean()) * total**order, 0.0)
    if np.abs(x).max() > 0.3:
        spike: Floats = reduce(np.multiply.outer, [x] * order)
        residual: Floats = entries - point.value * spike
        gaussian_maximum = residual.std() * math.sqrt(2 * math.log(2 * residual.size))
        margin += 2 * max(float(np.abs(residual).max() - gaussian_maximum), 0)
    return margin


def recover(A: ArrayLike) -> Recovery:
    """Recover the planted direction of the cubical tensor `A`, of any order and any scale.

    It ascends from `partial_trace` to a local maximum of <A, x^k>. If that value is at the noise level, it also
    ascends from `unfolding`, and then for order 3 from `kronecker_spectral`, and keeps the largest.

    >>> u = np.array([2, -1, 2]) / 3
    >>> recover(np.einsum("i,j,k", u, u, u)).direction.round(6).tolist()
    [0.666667, -0.333333, 0.666667]
    """
    tensor = parse_tensor(A)
    d, order = len(tensor.entries), tensor.entries.ndim
    maxima = {"partial_trace": find_local_maximum(tensor.entries, compute_trace_direction(tensor.entries))}

    def is_all_noise() -> bool:
        return all(point.value <= _estimate_noise_level(point, order) for point in maxima.values())

    if is_all_noise():
        S = symmetrize_tensor(tensor)
        # For a matrix the first estimate is already the maximum.
        if order > 2:
            maxima["unfolding"] = find_local_maximum(S, compute_top_singular_pair(S)[1])
        if order == 3 and d <= MAX_KRONECKER_DIMENSION and is_all_noise():
            maxima["kronecker_spectral"] = find_best_local_maximum(
                S, compute_kronecker_spectrum(S).directions[:_KRONECKER_START_COUNT]
            )
    method = max(maxima, key=lambda name: maxima[name].value)
    estimate = build_estimate(tensor, maxima[method].x)
    noise_level = _estimate_noise_level(maxima[method], order) + _compute_non_gaussian_margin(
        tensor.entries, maxima[method]
    )
    return Recovery(estimate.direction, estimate.value, method, tensor.scale * noise_level)
