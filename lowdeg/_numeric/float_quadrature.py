"""All moments of a density, or of a mass function on the integers, from one vectorised evaluation in floats.

Each panel has a rule of 33 Chebyshev nodes, its ends included, and a nested rule of 17. Panels on which the two
disagree are split. The radii are error estimates, not proved bounds.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from flint import arb

from lowdeg._numeric.tails import LogDensity
from lowdeg._support import Floats

_NODES = (1 - np.cos(np.linspace(0, np.pi, 33))) / 2
_MAX_SUMMED_LENGTH = 512
_TOLERANCE, _ROUNDOFF, _DENSITY_ERROR = 2.0**-48, 2.0**-52, 2.0**-45
_MAX_ROUNDS, _MAX_SPLITS_PER_ROUND, _MAX_EVALUATIONS = 100, 32, 60_000


class _Panel(NamedTuple):
    low: float
    high: float
    log_scales: Floats
    """For each order, the logarithm of the unit of `sums`."""
    sums: Floats
    """For each order: the integral, that of its absolute value, the truncation error and the rounding error."""


def _solve_weights(nodes: Floats, length: float) -> Floats:
    """Solve for weights of the mean over `length` evenly spaced points, exact on discrete Chebyshev polynomials."""
    x, rows = 2 * nodes - 1, [np.zeros_like(nodes), np.ones_like(nodes)]
    for k in range(len(nodes) - 1):
        rows.append(2 * x * rows[-1] - 4 * k * k * (1 - (k / length) ** 2) / (4 * k * k - 1) * rows[-2])
    return np.asarray(np.linalg.solve(rows[1:], np.eye(len(nodes))[0]))


@lru_cache(maxsize=1024)
def _build_rule(length: float) -> tuple[Floats, Floats, Floats]:
    """Return offsets, weights and error weights for the mean over range(length), or over [0, 1] if it is infinite."""
    if length <= _MAX_SUMMED_LENGTH:
        return np.arange(length), np.full(int(length), 1 / length), np.zeros(int(length))
    offsets = _NODES if length == math.inf else np.round(_NODES * (length - 1))
    nodes = offsets if length == math.inf else (offsets + 0.5) / length
    weights = _solve_weights(nodes, length)
    differences = weights.copy()
    differences[::2] -= _solve_weights(nodes[::2], length)
    return offsets, weights, differences


class FloatQuadrature(NamedTuple):
    """The moments of x - `center`. If `is_discrete`, a panel holds the integers from `low` up to but not `high`."""

    log_density: LogDensity
    center: float
    is_discrete: bool
    density_error: float
    """The relative error of the density beyond rounding."""

    def _evaluate_panels(self, intervals: Sequence[tuple[float, float]], D: int) -> tuple[list[_Panel], int]:
        lows, highs = np.array(intervals).T
        rules = [_build_rule(length if self.is_discrete else math.inf) for length in (highs - lows).tolist()]
        counts = [len(rule[0]) for rule in rules]
        starts, lengths = np.cumsum([0, *counts[:-1]]), np.repeat(highs - lows, counts)
        offsets, weights, differences = map(np.concatenate, zip(*rules, strict=True))
        points = np.repeat(lows, counts) + (offsets if self.is_discrete else offsets * lengths)
        logs = self.log_density(points if self.is_discrete else np.minimum(points, np.repeat(highs, counts)))
        logs = np.where(np.isfinite(logs), logs, -1e300)
        orders, centered = np.arange(D + 1)[:, None], points - self.center
        exponents = logs + np.log(lengths) + orders * np.log(np.maximum(np.abs(centered), 1e-300))
        log_scales = np.maximum.reduceat(exponents, starts, axis=1)
        magnitudes = np.exp(exponents - np.repeat(log_scales, counts, axis=1))
        values = np.where((centered < 0) & (orders % 2 == 1), -magnitudes, magnitudes)
        noise = (
            weights
            * magnitudes
            * (self.density_error + _DENSITY_ERROR * (1 + np.abs(logs)) + _ROUNDOFF * np.abs(exponents))
        )
        if not self.is_discrete:
            # A node is rounded to a float, which matters where the density is steep.
            steps = np.abs(np.diff(values, prepend=0)) * (offsets > 0)
            noise += steps * (_ROUNDOFF * np.abs(points) / lengths)
        terms = [weights * values, weights * magnitudes, differences * values, noise]
        sums = np.stack([np.add.reduceat(term, starts, axis=1) for term in terms])
        sums[2] = np.abs(sums[2])
        return [_Panel(*ends, log_scales[:, i], sums[:, :, i]) for i, ends in enumerate(intervals)], len(points)

    def _split_panel(self, panel: _Panel) -> list[tuple[float, float]]:
        edges = np.linspace(panel.low, panel.high, 5)
        return list(pairwise(np.unique(np.floor(edges) if self.is_discrete else edges).tolist()))

    def integrate_moments(self, intervals: Sequence[tuple[float, float]], D: int) -> list[arb]:
        """Return the moments of order 0 to `D` over the union of disjoint finite `intervals`."""
        if not intervals:
            return [arb(0)] * (D + 1)
        # An inexact density is slow, and gains nothing from many nodes.
        max_evaluations = _MAX_EVALUATIONS * (16 if self.is_discrete else 1 / 15 if self.density_error else 1)
        with np.errstate(all="ignore"):
            panels, evaluation_count = self._evaluate_panels(intervals, D)
            for round_index in range(_MAX_ROUNDS + 1):
                log_scales = np.array([panel.log_scales for panel in panels])
                log_units = log_scales.max(axis=0)
                sums = np.array([panel.sums for panel in panels]) * np.exp(log_scales - log_units)[:, None]
                integrals, magnitudes, errors, noise = sums.sum(axis=0)
                priorities = ((sums[:, 2] - sums[:, 3] / 4) / magnitudes).max(axis=1)
                candidates = np.argsort(-priorities)[:_MAX_SPLITS_PER_ROUND]
                selected = set(candidates[priorities[candidates] > max(_TOLERANCE, priorities.max() / 1e4)].tolist())
                if not selected or evaluation_count > max_evaluations or round_index == _MAX_ROUNDS:
                    break
                children, count = self._evaluate_panels([x for i in selected for x in self._split_panel(panels[i])], D)
                panels = [panel for i, panel in enumerate(panels) if i not in selected] + children
                evaluation_count += count
        # At a kink, the difference of the two rules can be smaller than the error of either.
        return [
            arb(integral, radius) * arb(log_unit).exp() if log_unit > -1e200 else arb(0)
            for integral, radius, log_unit in zip(integrals, 8 * errors + noise, log_units, strict=True)
        ]


def integrate_singular_end(log_density: LogDensity, end: float, step: float, center: float, D: int) -> list[arb] | None:
    """Return the moments of x - `center` from `end` to `end + step`, or None without a power singularity there."""
    logs = log_density(end + step * np.array([1.0, 2, 4]))
    if not np.all(np.isfinite(logs)):
        return None
    inner, outer = np.diff(logs) / math.log(2)
    if not -1 < inner < -1e-3:
        return None
    exponent = arb(1 + inner, 4 * abs(outer - inner) / (1 + inner) + 2.0**-46)
    mass = arb(logs[0], _DENSITY_ERROR).exp() * abs(step) / exponent
    mean = arb(end) - center + step * exponent / (exponent + 1)
    max_distance = abs(arb(end) - center) + abs(step)
    return [
        mass * (mean**k + arb(0, k * (k - 1) * step**2 * max_distance ** (k - 2))) if k else mass for k in range(D + 1)
    ]
