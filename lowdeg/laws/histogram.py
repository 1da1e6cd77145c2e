"""A piecewise constant density."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np

from lowdeg._expressions import Parameter
from lowdeg._parameters import Number
from lowdeg._rings import Ring
from lowdeg._support import Floats
from lowdeg.laws.base import MomentLaw
from lowdeg.laws.components import NONNEGATIVE_LIST, REAL_LIST, validate_probabilities
from lowdeg.laws.intervals import Interval, integrate_powers, intersect_intervals


class Histogram(MomentLaw):
    """Uniform from `edges[i]` to `edges[i + 1]` with probability `weights[i]`."""

    _domains = {"edges": REAL_LIST, "weights": NONNEGATIVE_LIST}
    edges: tuple[Parameter, ...]
    weights: tuple[Parameter, ...]

    def __init__(self, edges: Iterable[Number], weights: Iterable[Number]) -> None:
        self._freeze_arguments(edges=edges, weights=weights)
        validate_probabilities(self.weights)

    @property
    def _support_interval(self) -> Interval:
        return self.edges[0], self.edges[-1]

    def _compute_moments(self, D: int, ring: Ring) -> list[Any]:
        return self._compute_partial_moments(D, ring, self._support_interval)

    def _compute_partial_moments(self, D: int, ring: Ring, interval: Interval) -> list[Any]:
        totals = [ring.convert(0)] * (D + 1)
        for ends, weight in zip(pairwise(self.edges), self.weights, strict=True):
            height = ring.convert(weight / (ends[1] - ends[0]))
            integrals = integrate_powers(D, ring, intersect_intervals(interval, ends))
            totals = [total + height * integral for total, integral in zip(totals, integrals, strict=True)]
        return totals

    def _draw_sample(self, size: int, rng: np.random.Generator) -> Floats:
        cumulative_masses = np.cumsum([0, *map(float, self.weights)])
        return np.asarray(
            np.interp(rng.random(size) * cumulative_masses[-1], cumulative_masses, np.array(self.edges, dtype=float))
        )
