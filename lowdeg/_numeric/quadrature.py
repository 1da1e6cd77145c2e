"""The moments of a density by adaptive Gauss quadrature. The radii are error estimates, not proved bounds.

The support is divided into panels that double in length away from 0 and from each peak of the density. The panel whose
Gauss rule differs most from that of its halves is split, until the differences are negligible.
"""

import heapq
import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from operator import add, mul
from typing import NamedTuple

from flint import arb

from lowdeg._numeric.balls import ZERO, estimate_log, use_precision
from lowdeg._numeric.tails import DivergentMomentError
from lowdeg._support import report_progress

type Density = Callable[[arb], arb]
"""A density function. The radius of its value, such as a double's rounding error, propagates to the moments."""

_MAX_EVALUATIONS = 120_000
_MAX_DOUBLINGS = 500
_SCANNED_DOUBLINGS = range(-40, 101)
_MAX_PEAKS = 32
# The tail of a convergent moment shrinks by at least this factor over the last ten doublings.
_MAX_TAIL_RATIO = 0.9


class _Panel(NamedTuple):
    low: arb
    high: arb
    halves: tuple[list[arb], list[arb]]
    integrals: list[arb]
    errors: list[arb]


@lru_cache(maxsize=16)
def _compute_gauss_rule(bits: int) -> list[tuple[arb, arb]]:
    size = bits // 5
    with use_precision(bits + 32):
        return [tuple(x.mid() for x in arb.legendre_p_root(size, k, weight=True)) for k in range(size)]  # type: ignore[misc]


def _locate_peak(density: Density, low: arb, high: arb) -> list[arb]:
    """Return points around the maximum between `low` and `high`, at distances that halve down to the peak's width."""
    initial_width = high - low
    for _ in range(400):
        points = [(low + (high - low) * step / 4).mid() for step in range(5)]
        densities = [density(point).mid() for point in points[1:4]]
        best = densities.index(max(densities)) + 1
        if (
            not min(densities) * 2 < max(densities)
            or not high - low > abs(points[best]) * 1e-25 + initial_width * 1e-30
        ):
            break
        low, high = points[best - 1], points[best + 1]
    offsets = [(high - low) * 2**j for j in range(int(estimate_log(initial_width / (high - low)) / math.log(2)))]
    return [(points[best] + sign * offset).mid() for offset in offsets for sign in (-1, 1)]


def _sort_unique(points: Iterable[arb]) -> list[arb]:
    return [point for point, _ in itertools.groupby(sorted(points))]


def find_breakpoints(density: Density, known_points: Sequence[arb]) -> list[arb]:
    """Return increasing finite panel boundaries. The ends of `known_points` are the support's, and may be infinite."""
    low, high = known_points[0], known_points[-1]
    scan = [sign * arb((1, j)) for j in _SCANNED_DOUBLINGS for sign in (-1, 1)]
    for start, end in itertools.pairwise(known_points):
        if start.is_finite() and end.is_finite():
            scan += [(start + (end - start) * (2 * step + 1) / 64).mid() for step in range(32)]
    refined_points = [
        (x + sign * (1 + abs(x)) / 64**j).mid() for x in known_points[1:-1] for j in range(1, 8) for sign in (-1, 1)
    ]
    scan = _sort_unique(point for point in scan if low < point < high and not any(point == x for x in known_points))
    densities = [density(point).mid() for point in scan]
    peaks = [i for i in range(1, len(scan) - 1) if densities[i - 1] < densities[i] >= densities[i + 1]]
    peak_points = [x for i in peaks[:_MAX_PEAKS] for x in _locate_peak(density, scan[i - 1], scan[i + 1])]
    points = [x for x in (*peak_points, *refined_points, ZERO, arb(-1), arb(1)) if low < x < high] + [
        x for x in known_points if x.is_finite()
    ]
    max_distance = max(map(abs, points))
    points += [x for x in scan if 1 < abs(x) < max_distance and x.bits() == 1]
    return _sort_unique(points)


class Quadrature:
    """Moments 0 to `D` of `density`, with a target accuracy of `bits`. The working precision must be much higher."""

    def __init__(self, density: Density, D: int, bits: int) -> None:
        self._density, self._D, self._bits = density, D, bits
        self._evaluations = 0
        self.panels: list[_Panel] = []

    def _apply_rule(self, low: arb, high: arb) -> list[arb]:
        center, half = (low + high) / 2, (high - low) / 2
        points = [(center + half * node).mid() for node, _ in _compute_gauss_rule(self._bits)]
        masses = [
            half * weight * self._density(x)
            for x, (_, weight) in zip(points, _compute_gauss_rule(self._bits), strict=True)
        ]
        self._evaluations += len(points)
        integrals = [sum(masses, ZERO)]
        for _ in range(self._D):
            masses = list(map(mul, masses, points))
            integrals.append(sum(masses, ZERO))
        return integrals

    def _build_panel(self, low: arb, high: arb, coarse_integrals: list[arb] | None = None) -> _Panel:
        middle = ((low + high) / 2).mid()
        halves = self._apply_rule(low, middle), self._apply_rule(middle, high)
        integrals = list(map(add, *halves))
        # A difference within the rounding error of the values does not count as truncation error.
        errors = [
            (a - b).abs_lower() for a, b in zip(integrals, coarse_integrals or self._apply_rule(low, high), strict=True)
        ]
        return _Panel(low, high, halves, integrals, errors)

    def _integrate_tail(self, start: arb, magnitudes: list[arb]) -> list[arb]:
        """Add panels outward from `start`, and return estimates of the integrals beyond the last one."""
        history: list[list[arb]] = []
        negligible = arb((1, -self._bits))
        for _ in range(_MAX_DOUBLINGS):
            low, high = sorted([start, start := start * 2])
            self.panels.append(panel := self._build_panel(low, high))
            history.append(upper_bounds := [x.abs_upper() for x in panel.integrals])
            magnitudes[:] = map(add, magnitudes, (x.abs_lower() for x in panel.integrals))
            if len(history) > 1 and all(
                x <= magnitude * negligible for x, magnitude in zip(upper_bounds, magnitudes, strict=True)
            ):
                return upper_bounds
            if len(history) > 10 and not panel.integrals[0] > 0 and not panel.integrals[0].is_zero():
                # The density is below its rounding error, so values further out carry no information.
                history.pop()
                break
        earlier = history[max(0, len(history) - 11)]
        for order, (last, previous, magnitude) in enumerate(zip(history[-1], earlier, magnitudes, strict=True)):
            if last > magnitude * negligible and not last < previous * _MAX_TAIL_RATIO:
                raise DivergentMomentError(order)
        return [100 * x for x in history[-1]]

    def integrate_moments(self, points: Sequence[arb], open_ends: tuple[bool, bool]) -> list[arb]:
        self.panels = [self._build_panel(low, high) for low, high in itertools.pairwise(points)]
        magnitudes = [sum((abs(panel.integrals[k]) for panel in self.panels), ZERO).mid() for k in range(self._D + 1)]
        errors = [ZERO] * (self._D + 1)
        for start, is_open in zip((points[0], points[-1]), open_ends, strict=True):
            if is_open:
                errors = list(map(add, errors, self._integrate_tail(start, magnitudes)))
        log_magnitudes = [estimate_log(magnitude) if magnitude > 0 else math.inf for magnitude in magnitudes]

        def make_heap_entry(panel: _Panel) -> tuple[float, int, _Panel]:
            return (
                min(magnitude - estimate_log(x) for x, magnitude in zip(panel.errors, log_magnitudes, strict=True)),
                id(panel),
                panel,
            )

        heap = sorted(map(make_heap_entry, self.panels))
        while heap[0][0] < self._bits * math.log(2) and self._evaluations < _MAX_EVALUATIONS:
            report_progress(self._evaluations / _MAX_EVALUATIONS)
            low, high, halves, _, _ = heap[0][2]
            middle = ((low + high) / 2).mid()
            if not high - low > abs(middle) * arb((1, -2 * self._bits)):
                break
            heapq.heapreplace(heap, make_heap_entry(self._build_panel(low, middle, halves[0])))
            heapq.heappush(heap, make_heap_entry(self._build_panel(middle, high, halves[1])))
        self.panels = [panel for _, _, panel in heap]
        # Near a singular endpoint, bisection underestimates the error, so a safety factor is applied.
        return [
            sum((panel.integrals[k] + arb(0, 64 * panel.errors[k]) for panel in self.panels), arb(0, errors[k]))
            for k in range(self._D + 1)
        ]
