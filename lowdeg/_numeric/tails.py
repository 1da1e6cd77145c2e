"""The decay of a density towards infinity, estimated from its logarithm at doubling distances.

A density that is computed in floats underflows, overflows or turns to noise far out. Its values there are not
evidence that a moment is finite, so the tail is extrapolated as a power of x from the last reliable values.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from flint import arb
from numpy.typing import NDArray

from lowdeg._support import Floats

type LogDensity = Callable[[Floats], Floats]

_PROBE_BATCH_SIZE, _MIN_LOG_DENSITY = 16, -1e5
_SUBNORMAL_LOG_RANGE = (-746, -700)
_PLATEAU_TOLERANCE, _EXPONENT_ROUNDOFF = 1e-3, 1e-12
# A density that drops to 0 from above this log(x f(x)) has a bounded support, or else fails the check of its mass.
_MIN_CUTOFF_LOG_MASS = -18


class DivergentMomentError(Exception):
    """The tail does not decay fast enough for the moment of this order to be computed."""

    def __init__(self, order: int) -> None:
        self.order = order


class Tail(NamedTuple):
    """Beyond `distance`, the density is exp(log_density) (x / distance)^-p for some p in `exponent_range`."""

    distance: float
    log_density: float = -math.inf
    exponent_range: tuple[float, float] = (math.inf, math.inf)
    is_power_law: bool = False
    is_cut_off: bool = False
    """Whether the density's values end, as they do after an underflow."""

    @property
    def max_order(self) -> float:
        """The order of the last moment that converges."""
        return float(np.ceil(self.exponent_range[0]) - 2)

    def integrate_moments(self, D: int) -> list[arb]:
        """Return the integrals of abs(x)^k beyond `distance`, for k <= `D`."""
        if self.max_order < D:
            raise DivergentMomentError(int(max(0, self.max_order + 1)))
        if self.log_density == -math.inf:
            return [arb(0)] * (D + 1)
        height = arb(self.log_density, _EXPONENT_ROUNDOFF).exp()
        low, high = map(arb, self.exponent_range)
        factors = [(1 / (low - k)).union(1 / (high - k) if self.is_power_law else arb(0)) for k in range(1, D + 2)]
        return [height * arb(self.distance) ** k * factor for k, factor in enumerate(factors, 1)]


def _is_reliable(logs: Floats) -> NDArray[np.bool]:
    return np.isfinite(logs) & ((logs < _SUBNORMAL_LOG_RANGE[0]) | (logs > _SUBNORMAL_LOG_RANGE[1]))


def _fit_power_law(distances: Floats, logs: Floats) -> Tail | None:
    """Fit the last range in which the log-log slope is constant, unless the slope rises steadily after it."""
    slopes = -np.diff(logs) / math.log(2)
    changes = np.diff(slopes)
    variation = np.maximum(np.abs(changes[1:]), np.abs(changes[:-1]))
    stable = np.flatnonzero((variation < _PLATEAU_TOLERANCE) & (slopes[2:] > 0.5))[-12:]
    if not len(stable) or (len(later := changes[stable[-1] + 2 :]) > 5 and np.all(later > 0)):
        return None
    best = stable[np.argmin(variation[stable] + _EXPONENT_ROUNDOFF * (stable[-1] - stable))]
    index = best + 2
    # The factor 6 covers a slope that converges like 1 / log x, as that of x^-4 / log x does.
    drift = 6 * abs(slopes[index] - slopes[3 * index // 4]) + 4 * variation[best] + _EXPONENT_ROUNDOFF
    drift = min(drift, 4 * index * variation[best] + 2 * _EXPONENT_ROUNDOFF)
    return Tail(distances[index], logs[index], (slopes[index] - drift, slopes[index] + drift), is_power_law=True)


def estimate_tail(log_density: LogDensity, start: float, doubling_count: int = 320) -> Tail:
    """Estimate the tail of a density on the positive axis, from its values at `start` 2^j. NaN is an unknown value."""
    distances, logs = start * 2.0 ** np.arange(doubling_count), np.empty(0)
    has_decayed = np.array([False])
    while len(logs) < doubling_count and not has_decayed[-1]:
        logs = np.append(logs, log_density(distances[len(logs) : len(logs) + _PROBE_BATCH_SIZE]))
        # A tiny density that still rises leads to a distant peak.
        has_decayed = ~(logs > _MIN_LOG_DENSITY) & ~(logs > np.append(-np.inf, logs[:-1]))
    reliable = np.flatnonzero(_is_reliable(logs) & ~(has_decayed & np.append(False, has_decayed[:-1])))
    last = int(reliable[-1]) if len(reliable) else 0
    is_cut_off = last + 1 < len(logs) and not -math.inf < logs[last] <= _MIN_LOG_DENSITY
    if power_law := _fit_power_law(distances, logs[: last + 1]):
        return power_law._replace(is_cut_off=is_cut_off)
    nearby_distances = distances[last] * 2 ** np.linspace(-1, int(is_cut_off), 33)
    nearby_logs = log_density(nearby_distances)
    indices = np.flatnonzero(_is_reliable(nearby_logs))[-3:]
    if len(indices) < 3:
        return Tail(2 * distances[last])
    distance, log_value = nearby_distances[indices[-1]], nearby_logs[indices[-1]]
    previous, slope = -np.diff(nearby_logs[indices]) / np.diff(np.log(nearby_distances[indices]))
    if slope > 1 and (drift := 256 * abs(slope - previous) + 1e-10) < _PLATEAU_TOLERANCE:
        return Tail(distance, log_value, (slope - drift, slope + drift), is_power_law=True, is_cut_off=is_cut_off)
    if (
        np.all(np.isneginf(nearby_logs[indices[-1] + 1 :]))
        and is_cut_off
        and log_value + math.log(distance) > _MIN_CUTOFF_LOG_MASS
    ):
        return Tail(2 * distances[last])
    if last > _PROBE_BATCH_SIZE and not np.all(np.diff(logs[last - 6 : last + 1], 2) < 0):
        # An oscillating density has no meaningful local slope, so take the mean slope over half of the range.
        first = int(reliable[len(reliable) // 2 - 1])
        slope = (logs[first] - logs[last]) / math.log(2) / max(1, last - first)
    # The slope may still be falling towards its limit, or be inflated by rounding errors.
    return Tail(distance, log_value, (0.9 * slope, math.inf), is_cut_off=is_cut_off)
