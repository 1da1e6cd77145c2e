"""A series evaluated on a whole grid in extended-range arrays, with a proved bound on the rounding error.

Each factor of the series is computed once for its own axes, and every smaller D is a partial sum. The excess increases
with every entry of every factor, so runs on their lower and upper bounds enclose it.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from flint import arb
from numpy.typing import NDArray

from lowdeg._expressions import get_free_names
from lowdeg._numeric import compute_ball_floor, use_precision
from lowdeg._parameters import Grid
from lowdeg._rings import ROUNDOFF, ExtendedRangeArray, GridRing, bound_relative_error, iterate_partial_sums
from lowdeg._support import Floats, Integers, track_stage
from lowdeg.series.base import Series

MAX_GRID_DIGITS = 10
"""Doubles cannot determine more digits than this."""

# An error of 1e-8 in log10 is a relative 2.3e-8, which leaves a margin for the rounding of the logarithm.
_MAX_RELATIVE_ERROR = 1e-8
_MAX_ARRAY_SIZE = 1 << 21
# Approximate costs in seconds. They only choose between methods that are both correct.
_COST_PER_PRODUCT, _COST_PER_DEGREE, _COST_PER_POINT = 6e-9, 6e-5, 4e-3
# `find_determined_cells` takes five roundoffs, and adding 1 to an excess takes two.
_SCALING_ERROR = 16 * ROUNDOFF


class GridValues(NamedTuple):
    excess: ExtendedRangeArray
    error_bound: Floats
    """The relative error of each cell. It is infinite in a cell that was not evaluated."""

    @classmethod
    def create_empty(cls, shape: tuple[int, ...]) -> Self:
        return cls(ExtendedRangeArray.create_zeros(shape), np.full(shape, np.inf))


def _sum_terms(
    series: Series, entries: list[ExtendedRangeArray], grid: Grid, degrees: Integers
) -> tuple[ExtendedRangeArray, float]:
    """Return the excess from the `entries` of each factor, and a bound on its relative rounding error."""
    ring, shape, excess = GridRing(grid), grid.shape, ExtendedRangeArray.create_zeros(grid.shape)
    length, stride = len(entries[0]), ring.find_stride(entries[0])  # type: ignore[arg-type]
    with track_stage(0, 0.7):
        first = ring.raise_series(entries[0][::stride], series._get_factors()[0].exponent)
    second = entries[1][::stride] if entries[1:] else ring.convert_integers(np.ones(len(first), dtype=np.int64))
    ends = degrees // stride
    distinct_ends = np.unique(ends[ends >= 0]).tolist()
    with track_stage(0.7, 1):
        sums = iterate_partial_sums(first, second, distinct_ends)
        if len(distinct_ends) == 1:
            excess[...] = next(sums)
        else:
            order = np.argsort(np.broadcast_to(ends, shape), axis=None, kind="stable")
            starts = np.searchsorted(np.broadcast_to(ends, shape).ravel()[order], [*distinct_ends, length])
            for total, start, stop in zip(sums, starts, starts[1:], strict=False):
                cells = np.unravel_index(order[start:stop], shape)
                excess[cells] = total.broadcast_to(shape)[cells]
    return excess, bound_relative_error(len(first), length - 1)


def _evaluate_chunk(series: Series, grid: Grid, degrees: Integers) -> GridValues:
    D, sequences = int(degrees.max()), [sequence for sequence, _ in series._get_factors()]
    # Where D and the law vary together, a law may lack moments that only other cells need.
    if not 0 <= D <= min([sequence._find_grid_max_degree(grid) for sequence in sequences]):
        return GridValues.create_empty(grid.shape)
    with track_stage(0, 0.3):
        bounds = [sequence._enclose_on_grid(D, grid) for sequence in sequences]
    with track_stage(0.3, 1):
        excess, rounding_error = _sum_terms(series, [x.lower for x in bounds], grid, degrees)
    error = np.full(grid.shape, rounding_error * max(x.error_multiplier for x in bounds))
    if any(x.upper is not x.lower for x in bounds):
        upper, rounding_error = _sum_terms(series, [x.upper for x in bounds], grid, degrees)
        with np.errstate(all="ignore"):
            ratio = np.ldexp(upper.mantissa / excess.mantissa, np.clip(upper.exponent - excess.exponent, -9, 9))
        error += 2 * rounding_error + np.where(upper.mantissa == 0, 0, np.abs(ratio - 1))
    return GridValues(excess, np.where((degrees >= 0) & (error <= _MAX_RELATIVE_ERROR), error, np.inf))


def _list_factor_shapes(series: Series, grid: Grid) -> list[tuple[int, ...]]:
    return [grid.get_broadcast_shape({*x.free_parameters, *get_free_names(n)}) for x, n in series._get_factors()]


def evaluate_grid(series: Series, grid: Grid, degrees: Integers) -> GridValues:
    """Evaluate the excess in each cell whose entry in `degrees` is not -1, in chunks of bounded size."""
    largest_shape = max(_list_factor_shapes(series, grid), key=math.prod)
    if math.prod(largest_shape) * (int(degrees.max()) + 1) <= _MAX_ARRAY_SIZE or math.prod(largest_shape) == 1:
        return _evaluate_chunk(series, grid, degrees)
    axis, result = int(np.argmax(largest_shape)), GridValues.create_empty(grid.shape)
    for half, span in enumerate((slice(grid.shape[axis] // 2), slice(grid.shape[axis] // 2, None))):
        index = (slice(None),) * axis + (span,)
        with track_stage(half / 2, (half + 1) / 2):
            chunk_degrees = degrees[index] if degrees.shape[axis] > 1 else degrees
            result.excess[index], result.error_bound[index] = evaluate_grid(
                series, grid.slice_axis(axis, span), chunk_degrees
            )
    return result


def plan_grid_degree(series: Series, grid: Grid, degrees: Integers, is_forced: bool) -> int:
    """Return the degree above which cells are faster as single points, or -1 if all are.

    If `is_forced`, cost is ignored, and only the error bound limits the degree.
    """
    distinct, counts = np.unique(np.maximum(degrees, 0), return_counts=True)
    lengths = distinct // (2 if series._get_factors()[0].sequence._is_symmetric else 1) + 1.0
    column_count, cell_count = math.prod(_list_factor_shapes(series, grid)[0]), math.prod(grid.shape)
    array_costs = lengths * (_COST_PER_DEGREE + _COST_PER_PRODUCT * column_count * lengths / 2) * (not is_forced)
    array_costs[bound_relative_error(lengths, distinct) > _MAX_RELATIVE_ERROR] = np.inf
    point_costs = cell_count * (1 - np.cumsum(counts) / degrees.size) * _COST_PER_POINT
    return int([-1, *distinct][np.argmin([cell_count * _COST_PER_POINT, *(array_costs + point_costs)])])


def _compute_decimal_factor(exponent: int) -> float:
    """Return 2^exponent over the power of ten that leaves it between 2 and 20, up to the logarithm's rounding."""
    with use_precision(192):
        logarithm = (exponent - 1) * arb.const_log2() / arb.const_log10()
        return float(2 * arb(10) ** (logarithm - compute_ball_floor(logarithm.mid())))


def find_determined_cells(values: ExtendedRangeArray, error: Floats, digits: int) -> NDArray[np.bool_]:
    """Mark each value such that all numbers within a relative `error` of it round to the same `digits` digits."""
    exponents, indices = np.unique(values.exponent, return_inverse=True)
    leading = values.mantissa * np.array([_compute_decimal_factor(x) for x in exponents.tolist()])[indices]
    scaled = np.where(leading < 10, leading, leading / 10) * float(10 ** (digits - 1))
    # Below a power of ten the digits are ten times finer, and so small an error cannot reach their first boundary.
    is_small = error + _SCALING_ERROR < 0.25 * 10.0**-digits
    scaled_error = scaled * (np.where(is_small, error, 0) + _SCALING_ERROR)
    return np.asarray(is_small & (np.abs(scaled - np.rint(scaled)) + scaled_error < 0.5))
