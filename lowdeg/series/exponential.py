"""The coefficients of exp(rate t), which both the Gaussian additive models and the graph models have as a factor."""

import math
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from lowdeg._expressions import Parameter
from lowdeg._parameters import NONNEGATIVE, Grid, Number
from lowdeg._rings import CoefficientSequence, Ring


class Exp(CoefficientSequence):
    """The series exp(rate t), which a signal of squared norm `rate` in standard Gaussian noise gives."""

    _domains = {"rate": NONNEGATIVE}
    _is_cancellation_free = True
    rate: Parameter

    def __init__(self, rate: Number) -> None:
        self._freeze_arguments(rate=rate)

    def _compute_coefficients(self, D: int, ring: Ring) -> list[Any]:
        rate = ring.convert(self.rate)
        return list(accumulate(range(1, D + 1), lambda previous, j: previous * rate / j, initial=ring.convert(1)))

    def _iterate_monotone_arguments(self, D: Any) -> Iterator[list[Parameter]]:
        yield [self.rate]

    def _find_grid_max_degree(self, grid: Grid) -> float:
        """`GridRing.convert` validates the rate, at far less cost than an instance for each cell."""
        return math.inf
