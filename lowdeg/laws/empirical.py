"""The empirical law of a list of samples."""

import math
from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction
from functools import cached_property
from operator import mul
from typing import Any

import numpy as np
from flint import fmpq

from lowdeg._expressions import Parameter, compute_floor, is_short_decimal
from lowdeg._parameters import (
    Number,
    format_argument,
    format_value,
    has_masked_entries,
    is_collection,
    parse_exact_number,
)
from lowdeg._rings import Ring
from lowdeg._support import Floats, report_progress
from lowdeg.errors import LowdegError
from lowdeg.laws.base import MomentLaw
from lowdeg.laws.intervals import Interval, Support
from lowdeg.laws.sampling_error import SampleSet

type PointGroups = dict[int, list[int]]
"""Rational points, as the numerators over each denominator."""

# Batches of this size keep their powers in the processor's cache.
_BATCH_SIZE = 4096
_MAX_PRINTED_POINTS = 12


def _group_by_denominator(samples: Iterable[Number]) -> PointGroups:
    """Parse `samples` exactly. Decimals are split as text, as building Fractions costs more than summing them."""
    if isinstance(samples, np.ndarray):
        samples = samples.tolist() if samples.dtype == np.float64 or samples.dtype.kind in "iu" else list(samples)
    by_decimal_count: PointGroups = defaultdict(list)
    groups: PointGroups = defaultdict(list)
    for index, sample in enumerate(samples):
        text = repr(sample) if type(sample) is float else sample
        if type(text) is str and is_short_decimal(text):
            digits, _, exponent = text.partition("e")
            integer_digits, _, decimals = digits.partition(".")
            by_decimal_count[len(decimals) - int(exponent or 0)].append(int(integer_digits + decimals))
        elif isinstance(point := parse_exact_number(sample, f"samples[{index}]"), Fraction):
            groups[point.denominator].append(point.numerator)
        else:
            raise LowdegError(f"samples[{index}] = {format_value(point)} is not rational; Discrete takes such atoms")
    for decimal_count, numerators in by_decimal_count.items():
        groups[10 ** max(decimal_count, 0)] += (
            numerators if decimal_count >= 0 else [x * 10**-decimal_count for x in numerators]
        )
    return dict(groups)


def _compute_power_sums(groups: PointGroups, D: int) -> list[Fraction]:
    sums, processed_count, size = [fmpq(0)] * (D + 1), 0, sum(map(len, groups.values()))
    for denominator, numerators in groups.items():
        totals = [len(numerators)] + [0] * D
        for start in range(0, len(numerators), _BATCH_SIZE):
            batch = powers = numerators[start : start + _BATCH_SIZE]
            for k in range(1, D + 1):
                powers = list(map(mul, powers, batch)) if k > 1 else batch
                totals[k] += sum(powers)
            report_progress((processed_count := processed_count + len(batch)) / size)
        sums = [x + fmpq(total, denominator**k) for k, (x, total) in enumerate(zip(sums, totals, strict=True))]
    return [Fraction(int(x.p), int(x.q)) for x in sums]


def _convert_to_sort_key(point: Fraction) -> float:
    try:
        return float(point)
    except OverflowError:
        return math.inf if point > 0 else -math.inf


class SamplePoints:
    """A multiset of rational points."""

    def __init__(self, groups: PointGroups) -> None:
        self.groups, self.size = groups, sum(map(len, groups.values()))

    @cached_property
    def floats(self) -> Floats:
        try:
            return np.sort([x / denominator for denominator, numerators in self.groups.items() for x in numerators])
        except OverflowError:
            raise LowdegError("a sample is beyond 1e308; rescale the samples") from None

    @cached_property
    def fractions(self) -> tuple[Fraction, ...]:
        points = (Fraction(x, denominator) for denominator, numerators in self.groups.items() for x in numerators)
        return tuple(sorted(points, key=lambda point: (_convert_to_sort_key(point), point)))

    def get_definition(self) -> object:
        return self.floats.tolist()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SamplePoints) and (self.groups == other.groups or self.fractions == other.fractions)

    def __hash__(self) -> int:
        return hash(self.floats.tobytes())

    def __repr__(self) -> str:
        return format_argument(self.fractions) if self.size <= _MAX_PRINTED_POINTS else f"<{self.size} samples>"


class Empirical(MomentLaw):
    """The uniform law on `samples`, with exact moments. Results also estimate the sampling error of each weight.

    >>> Empirical([-1, 0.5, 0.5, 2]).moment(2)
    Fraction(11, 8)
    """

    samples: SamplePoints

    def __init__(self, samples: Iterable[Number] | SamplePoints) -> None:
        if not isinstance(samples, SamplePoints):
            samples = np.asarray(samples) if hasattr(samples, "columns") else samples
            if not is_collection(samples) or getattr(samples, "shape", ())[1:] not in ((), (1,)):
                raise LowdegError("samples must be one list or column of numbers")
            if isinstance(samples, np.ndarray) and has_masked_entries(samples):
                raise LowdegError("samples has masked entries; pass samples.compressed() to omit them")
            samples = SamplePoints(
                _group_by_denominator(np.asarray(samples).ravel() if hasattr(samples, "ndim") else samples)
            )
        if not samples.size:
            raise LowdegError("samples is empty; pass at least one number")
        self._freeze_arguments(samples=samples)
        self._sums: dict[Interval | None, list[Fraction]] = {}

    def _compute_power_means(self, D: int, ring: Ring, interval: Interval | None) -> list[Any]:
        sums = self._sums.get(interval, [])
        if len(sums) <= D:
            groups = self.samples.groups if interval is None else self._select_points(interval)
            sums = self._sums[interval] = _compute_power_sums(groups, D)
        return [ring.convert(total / self.samples.size) for total in sums[: D + 1]]

    def _select_points(self, interval: Interval) -> PointGroups:
        groups = {}
        for denominator, numerators in self.samples.groups.items():
            low, high = -compute_floor(-interval[0] * denominator), compute_floor(interval[1] * denominator)
            groups[denominator] = [x for x in numerators if low <= x <= high]
        return groups

    def _compute_moments(self, D: int, ring: Ring) -> list[Any]:
        return self._compute_power_means(D, ring, None)

    def _compute_partial_moments(self, D: int, ring: Ring, interval: Interval) -> list[Any]:
        return self._compute_power_means(D, ring, interval)

    @cached_property
    def _is_symmetric(self) -> bool:
        floats = self.samples.floats
        return np.array_equal(floats, -floats[::-1]) and all(
            x == -y for x, y in zip(self.samples.fractions, reversed(self.samples.fractions), strict=True)
        )

    @cached_property
    def _support_interval(self) -> Support:
        ends = [Fraction(end(xs), denominator) for denominator, xs in self.samples.groups.items() for end in (min, max)]
        return min(ends), max(ends)

    @cached_property
    def _atom_values(self) -> tuple[Parameter, ...]:
        return tuple(dict.fromkeys(self.samples.fractions))

    def _get_sample_sets(self) -> list[SampleSet]:
        return [SampleSet(1.0, self.samples.floats)]

    def _draw_sample(self, size: int, rng: np.random.Generator) -> Floats:
        return rng.choice(self.samples.floats, size)
