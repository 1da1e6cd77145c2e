"""Arithmetic on every cell of a grid at once, in extended-range arrays that are never subtracted.

A sum of L products of a coefficient from `GridRing.raise_series` and a moment has a relative error of at most
(2 L^2 + 48 L + 32 D + 64) roundoffs, if no input is negative and one of degree k is within 32 k roundoffs.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lowdeg._expressions import Count, Parameter, get_free_names
from lowdeg._numeric import use_precision
from lowdeg._parameters import BALL_BITS, Grid, map_elementwise, parse_count, parse_real_parameter
from lowdeg._rings.base import Ring, is_recurrence_positive, iterate_power_recurrence
from lowdeg._rings.extended_range import ROUNDOFF, ExtendedRangeArray
from lowdeg._support import Floats, Integers, Objects, report_progress

# Two factors that each lie within 2**-480 of 1 have a product that cannot underflow.
_MAX_EXPONENT_SPREAD = 480
# Above this n, (n + 1) j - k equals (n + 1) j to within a roundoff.
_MAX_ROW_COUNT = 1 << 80
# The coefficients of a longer series seldom fit the range of doubles.
_MAX_DOUBLE_LENGTH = 160


def bound_relative_error(length: Any, D: Any) -> Any:
    """Return the module's error bound for a sum of `length` terms up to degree `D`.

    A coefficient of the recurrence depends on under `length` steps, each of at most `length` + 12 roundoffs. Squaring
    serves n < `length` only, and multiplies one product's `length` + 2 roundoffs by less than 2 n.
    """
    return (2 * length**2 + 48 * length + 32 * D + 64) * ROUNDOFF


def _raise_in_doubles(weights: ExtendedRangeArray, spans: Floats) -> tuple[ExtendedRangeArray, NDArray[np.bool_]]:
    """Run the recurrence in doubles, and return the power with a mask of the columns for which it is valid.

    Rescaling t makes every n b_j at most 1, which keeps c_k below exp(2 sqrt(k)). Whatever underflows is then
    negligible beside a coefficient above 1e-250.
    """
    degrees = np.arange(len(weights))[:, None]
    scaled_exponents = weights.exponent[1:] + np.frexp(spans[1:2])[1]
    slope = (-(-scaled_exponents // degrees[1:])).max(axis=0, initial=-(1 << 40))
    power = np.ones(weights.shape)
    with np.errstate(under="ignore"):
        scaled = np.ldexp(weights.mantissa, np.clip(weights.exponent - degrees * slope, -2000, 0))
        deque(iterate_power_recurrence(scaled, spans, power, partial(np.einsum, "jr,jr,jr->r")), 0)
    has_weight = np.logical_or.accumulate(weights.mantissa[1:] > 0, axis=0)
    is_valid = ((power[1:] > 1e-250) | ~has_weight).all(axis=0)
    return ExtendedRangeArray.normalize(power, degrees * slope), np.asarray(is_valid)


def _raise_by_recurrence(weights: ExtendedRangeArray, n: Objects) -> ExtendedRangeArray:
    """Raise each column of `weights` to its entry of `n`, where no summand of the recurrence is negative."""
    row_counts = np.minimum(n + 1, _MAX_ROW_COUNT).astype(np.float64)
    # Below 2**53 the differences `spans` - k are exact, and above it nothing cancels.
    spans = np.arange(len(weights))[:, None] * row_counts
    scaled = weights * (ExtendedRangeArray.from_numbers(n + 1) / ExtendedRangeArray.normalize(row_counts))
    power, is_valid = ExtendedRangeArray.create_zeros(weights.shape), np.zeros(len(n), dtype=bool)
    if len(weights) <= _MAX_DOUBLE_LENGTH:
        power, is_valid = _raise_in_doubles(scaled, spans)
    if (columns := np.flatnonzero(~is_valid)).size:
        extended = weights.select_columns(columns)
        arguments = scaled.select_columns(columns), spans.take(columns, axis=1), extended
        deque(iterate_power_recurrence(*arguments, ExtendedRangeArray.dot), 0)
        power[:, columns] = extended
    return power


def _multiply_series(left: ExtendedRangeArray, right: ExtendedRangeArray) -> ExtendedRangeArray:
    return ExtendedRangeArray.stack([left[: k + 1].dot(right[k::-1]) for k in range(len(left))])


def _raise_by_squaring(weights: ExtendedRangeArray, n: Objects) -> ExtendedRangeArray:
    """Raise each column of `weights` to its own small entry of `n`."""
    exponents = n.astype(np.int64)
    power = ExtendedRangeArray.create_zeros(weights.shape)
    power[0] = weights[0]
    bit_count = int(exponents.max()).bit_length()
    for bit in reversed(range(bit_count)):
        report_progress(1 - (bit + 1) / bit_count)
        if (has_started := exponents >> (bit + 1) > 0).any():
            power[:, has_started] = _multiply_series(power[:, has_started], power[:, has_started])
        if (is_odd := exponents >> bit & 1 == 1).any():
            power[:, is_odd] = _multiply_series(power[:, is_odd], weights[:, is_odd])
    return power


class GridRing(Ring[ExtendedRangeArray]):
    """An element holds a nonnegative number for each cell of `grid`, stored once along axes that it ignores."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid

    def convert(self, value: Parameter | Count) -> ExtendedRangeArray:
        """Use balls where they are accurate, which is much faster than exact arithmetic in every cell."""
        if not get_free_names(value) or getattr(value, "operation", None) == "round":
            return ExtendedRangeArray.from_numbers(self._grid.evaluate(value))
        with use_precision(BALL_BITS):
            numbers = self._grid.evaluate_balls(value)
        is_accurate = map_elementwise(lambda x: x > 0 and x.rel_accuracy_bits() > 64, numbers).astype(bool)
        for index in map(tuple, np.argwhere(~is_accurate).tolist()):
            exact_value = self._grid.evaluate_at_index(value, "a parameter", numbers.shape, index)
            numbers[index] = parse_real_parameter(exact_value, str(value), at_least=0)
        return ExtendedRangeArray.from_numbers(numbers)

    def raise_series(self, coefficients: Any, exponent: Count) -> Any:
        """Take and return one stacked array, with the degree on its first axis."""
        n = map_elementwise(lambda value: parse_count(value, "n"), self._grid.evaluate(exponent, "n"))
        if n.size == 1 == n.item(0):
            return coefficients
        length, shape = len(coefficients), np.broadcast_shapes(coefficients.shape[1:], n.shape)
        weights, n = coefficients.broadcast_to((length, *shape)).reshape(length, -1), np.broadcast_to(n, shape).ravel()
        first_degrees = np.vstack([weights.mantissa[1:] > 0, np.ones(len(n), dtype=bool)]).argmax(axis=0) + 1
        # One degree to spare, so that the largest product in a step never has the factor zero.
        is_positive = is_recurrence_positive(length, np.minimum(n, length).astype(np.int64), first_degrees)
        if is_positive.all():
            return _raise_by_recurrence(weights, n).reshape(length, *shape)
        power = ExtendedRangeArray.create_zeros(weights.shape)
        for mask, algorithm in ((is_positive, _raise_by_recurrence), (~is_positive, _raise_by_squaring)):
            if (columns := np.flatnonzero(mask)).size:
                power[:, columns] = algorithm(weights.select_columns(columns), n[columns])
        return power.reshape(length, *shape)

    def is_zero(self, element: ExtendedRangeArray) -> bool:
        return not element.mantissa.any()

    def stack(self, elements: Sequence[ExtendedRangeArray]) -> ExtendedRangeArray:
        return ExtendedRangeArray.stack(elements)

    def convert_integers(self, values: Integers) -> ExtendedRangeArray:
        return ExtendedRangeArray.normalize(values.astype(np.float64).reshape(-1, *[1] * len(self._grid.shape)))

    def decrement_count(self, count: ExtendedRangeArray, amount: int, minimum: int) -> ExtendedRangeArray:
        """The difference is exact below 2**53, and nothing cancels above it."""
        shift = np.clip(count.exponent, 0, 100)
        difference = np.maximum(np.ldexp(count.mantissa, shift) - amount, minimum)
        return ExtendedRangeArray.normalize(difference, count.exponent - shift)


def _count_scalable_degrees(series: ExtendedRangeArray) -> int:
    """Count the leading degrees that fit in doubles under one exponent for each column."""
    highest = np.maximum.accumulate(series.exponent, axis=0)
    lowest = np.minimum.accumulate(np.where(series.mantissa > 0, series.exponent, 1 << 60), axis=0)
    return int(np.count_nonzero((highest - lowest <= _MAX_EXPONENT_SPREAD).reshape(len(series), -1).all(axis=1)))


def iterate_partial_sums(
    left: ExtendedRangeArray, right: ExtendedRangeArray, ends: Sequence[int]
) -> Iterator[ExtendedRangeArray]:
    """For each of the increasing `ends`, yield the sum of left[k] * right[k] over 1 <= k <= end."""
    total = ExtendedRangeArray.create_zeros(np.broadcast_shapes(left.shape[1:], right.shape[1:]))
    start, lookahead = 1, 32
    for end in ends:
        while start <= end:
            window = slice(start, min(end + 1, start + lookahead))
            length = min(_count_scalable_degrees(left[window]), _count_scalable_degrees(right[window]))
            block = slice(start, start + length)
            (a, a_exponent), (b, b_exponent) = left[block].to_scaled_doubles(), right[block].to_scaled_doubles()
            block_sum = ExtendedRangeArray.normalize(np.einsum("k...,k...->...", a, b), a_exponent + b_exponent)
            total = block_sum if start == 1 else total + block_sum
            start, lookahead = start + length, length + length // 2 + 1
            report_progress(start / (ends[-1] + 1))
        yield total
