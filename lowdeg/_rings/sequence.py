"""Nonnegative sequences that state their entries once and are evaluated in any ring.

Hermite weights, overlap moments and the terms of a series are all of this kind. An entry's formula may cancel, so its
ball is recomputed until it has full relative accuracy or is proved to be exactly zero.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from flint import arb

from lowdeg._expressions import Parameter, approximate
from lowdeg._numeric import ZERO, evaluate_with_adaptive_precision, is_accurate, use_precision
from lowdeg._parameters import Description, Grid, Number
from lowdeg._rings.ball import BALL_RING
from lowdeg._rings.base import Ring
from lowdeg._rings.exact import EXACT_RING
from lowdeg._rings.extended_range import ExtendedRangeArray
from lowdeg._rings.grid import GridRing
from lowdeg._rings.running_error import RunningErrorRing
from lowdeg._support import InstanceDefault, Objects, report_progress
from lowdeg.errors import CertificationError, LowdegError

MAX_SUMMED_DEGREE = 20_000
"""The highest degree up to which every entry of a sequence is computed."""

_MAX_BITS = 1 << 20
# Rounding costs a few bits for each degree, so an entry that is lost far below this rate is a suspected zero.
_BITS_PER_DEGREE = 8
_MAX_EXACT_ZERO_DEGREE = 256
# Zeros are common at low degree. Higher up a tiny entry is likelier, so this much precision is tried before algebra.
_LOW_DEGREE, _HIGH_DEGREE_BITS = 8, 4096
_GRID_BITS = 54
# With fewer cells or more degrees than these, balls are faster than arrays with a running error bound.
_MIN_VECTORIZED_CELLS, _MAX_VECTORIZED_DEGREE = 200, 128
_MAX_RUNNING_ERROR = 2.0**-8


class GridBounds(NamedTuple):
    """Bounds on each entry in each cell, to two roundoffs. They are one object if every entry is accurate."""

    lower: ExtendedRangeArray
    upper: ExtendedRangeArray
    error_multiplier: int = 1
    """The entry of degree k has the roundoffs of an entry of degree `error_multiplier` * k."""


class CoefficientSequence(Description):
    """A sequence that starts with 1 and has no negative entry. Every default here claims nothing about it."""

    float_tolerance: Number = InstanceDefault(None)
    """The declared error of each float that a hook returns; see `validate_hook_results`."""

    _symbol: ClassVar[str] = "c"
    """The letter that stands for an entry in formulas and messages."""
    _is_cancellation_free: ClassVar[bool] = False
    """Whether `_compute_coefficients` only adds, multiplies and divides nonnegative numbers."""

    def _compute_coefficients(self, D: int, ring: Ring) -> list[Any]:
        """Return entries 0 to `D` as elements of `ring`."""
        raise NotImplementedError

    @cached_property
    def _is_symmetric(self) -> bool:
        """Whether every odd entry is known to vanish."""
        return False

    @cached_property
    def _max_degree(self) -> int | None:
        """The degree of the last entry, if the next one is known not to exist."""
        return None

    @cached_property
    def _is_certified(self) -> bool:
        """False if the entries rest on quadrature or on floats."""
        return not self.float_tolerance

    @property
    def _is_vectorizable(self) -> bool:
        """Whether `_compute_coefficients` with free names is right for every value. A user's hook may branch."""
        return False

    def _list_zero_degrees(self, D: int) -> list[int]:
        """List the degrees up to `D` whose entries are known to vanish."""
        return list(range(1, D + 1, 2)) if self._is_symmetric else []

    def _iterate_monotone_arguments(self, D: Any) -> Iterator[list[Parameter] | None]:
        """Yield lists of values with which entries 0 to `D` increase, or None if a parameter acts in another way."""
        yield None if self.free_parameters else []

    def _enclose_coefficients(self, D: int, bits: int) -> list[arb]:
        """Return entries 0 to `D` as balls with `bits` of relative accuracy, or as exact zeros.

        An entry that is numerically indistinguishable from zero stays a small ball around zero. An uncertified
        sequence is evaluated once, as more precision does not narrow an estimate.
        """
        if self._is_cancellation_free:
            with use_precision(bits):
                return self._compute_coefficients(D, BALL_RING)
        decided: dict[int, arb | None] = dict.fromkeys(self._list_zero_degrees(D), ZERO)

        def try_precision(working_bits: int) -> list[arb] | None:
            with use_precision(working_bits):
                balls = self._compute_coefficients(D, BALL_RING)
            inaccurate = [j for j, ball in enumerate(balls) if j not in decided and not is_accurate(ball, bits)]
            max_suspect = _LOW_DEGREE if working_bits < _HIGH_DEGREE_BITS else working_bits // _BITS_PER_DEGREE
            suspects = [j for j in inaccurate if j <= max_suspect and balls[j].contains(ZERO)]
            if self._is_certified and suspects:
                decided.update(self._decide_exactly(suspects, bits))
            if self._is_certified and len(suspects) < len(inaccurate):
                return None
            with use_precision(bits + 16):
                return [+(ball if (exact := decided.get(j)) is None else exact) for j, ball in enumerate(balls)]

        initial_bits = bits + 32 + (min(D, 64) + 4 * math.isqrt(D) if self._is_certified else 2 * D)
        if (balls := evaluate_with_adaptive_precision(try_precision, initial_bits, _MAX_BITS)) is None:
            raise CertificationError(f"{self._symbol}_j of {self} cancels beyond {_MAX_BITS} bits for some j <= {D}")
        return balls

    def _decide_exactly(self, degrees: list[int], bits: int) -> dict[int, arb | None]:
        """Return these entries from their exact values, with None for one whose sign cannot be decided."""
        decided: dict[int, arb | None] = dict.fromkeys(degrees)
        low_degrees = [degree for degree in degrees if degree <= _MAX_EXACT_ZERO_DEGREE]
        exact_values = self._compute_coefficients(max(low_degrees, default=0), EXACT_RING)
        for degree in low_degrees:
            with suppress(CertificationError):
                decided[degree] = approximate(exact_values[degree], bits)
        return decided

    def _find_grid_max_degree(self, grid: Grid) -> float:
        """Validate the parameters in every cell of `grid`, and return the highest degree that all cells have."""
        return min(
            (x._max_degree for x in grid.build_descriptions(self).flat if x._max_degree is not None), default=math.inf
        )

    def _enclose_on_grid(self, D: int, grid: Grid) -> GridBounds:
        """Return bounds on entries 0 to `D` in every cell of `grid`, with the degree on the first axis."""
        if self._is_cancellation_free:
            values = ExtendedRangeArray.stack(self._compute_coefficients(D, GridRing(grid)))
            return GridBounds(values, values)
        cells = grid.build_descriptions(self)
        if cells.size >= _MIN_VECTORIZED_CELLS and D <= _MAX_VECTORIZED_DEGREE and self._is_vectorizable:
            # A formula that needs its parameters' values raises the first; one that overflows raises the second.
            with suppress(LowdegError, FloatingPointError), np.errstate(all="raise"), use_precision(160):
                return self._enclose_with_running_error(cells, D, grid)
        return _enclose_cells(cells, D)

    def _enclose_with_running_error(self, cells: Objects, D: int, grid: Grid) -> GridBounds:
        """Evaluate the formula on arrays, and recompute in balls the cells in which it cancels too much."""
        entries = self._compute_coefficients(D, RunningErrorRing(grid))
        lower, upper = (ExtendedRangeArray.create_zeros((D + 1, *cells.shape)) for _ in range(2))
        is_inaccurate = np.zeros(cells.shape, dtype=bool)
        for degree in set(range(1, D + 1)).difference(self._list_zero_degrees(D)):
            lower[degree], upper[degree] = entries[degree].compute_bounds()
            is_inaccurate |= entries[degree].compute_radius() > _MAX_RUNNING_ERROR * entries[degree].value
        lower[0] = upper[0] = ExtendedRangeArray.from_numbers([1])
        if is_inaccurate.any():
            with np.errstate(all="ignore"):
                lower[:, is_inaccurate], upper[:, is_inaccurate] = _enclose_cells(cells[is_inaccurate], D)[:2]
        return GridBounds(lower, upper)


def _enclose_cells(cells: Objects, D: int) -> GridBounds:
    """Enclose entries 0 to `D` of each bound sequence in `cells`, one at a time."""

    def convert_balls(balls: list[list[arb]]) -> ExtendedRangeArray:
        table = ExtendedRangeArray.from_numbers(balls)
        return ExtendedRangeArray(table.mantissa.T.copy(), table.exponent.T.copy()).reshape(-1, *cells.shape)

    rows = []
    for sequence in cells.flat:
        rows.append(sequence._enclose_coefficients(D, _GRID_BITS + 4))
        report_progress(len(rows) / cells.size)
    if min(min(map(arb.rel_accuracy_bits, row)) for row in rows) >= _GRID_BITS:
        return GridBounds(values := convert_balls(rows), values)
    with use_precision(_GRID_BITS + 32):
        lower = [[ball.lower() if ball > 0 else ZERO for ball in row] for row in rows]
        return GridBounds(convert_balls(lower), convert_balls([[ball.abs_upper() for ball in row] for row in rows]))
