"""The search for every crossing of a level along one parameter, and the proved comparison at each probed point."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from fractions import Fraction
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from flint import arb

from lowdeg._engines.enclosure import enclose_excess
from lowdeg._engines.planner import evaluate_excess, evaluate_excess_within_budget, sum_infinite_series
from lowdeg._engines.symbolic import MAX_FORMULA_DEGREE, derive_term_formulas
from lowdeg._expressions import Parameter, approximate, compute_sign
from lowdeg._numeric import ZERO, evaluate_with_adaptive_precision, use_precision
from lowdeg._numeric.bracketing import DecimalGrid, ProbeResult, refine_bracket, search_local_extremum
from lowdeg._parameters import format_value, parse_exact_number
from lowdeg._rings import BALL_RING
from lowdeg._support import is_built_in, report_progress, track_stage
from lowdeg.errors import CertificationError, LowdegError
from lowdeg.laws.base import NO_SHIFT, UNIT_VARIANCE, Law
from lowdeg.queries.requests import MAX_DEGREE, find_row_expansion
from lowdeg.queries.threshold.parameter_slice import ParameterSlice, Range
from lowdeg.series.base import Degree, Series

_HEAD_DEGREE, _FALLBACK_DEGREES = 12, (128, 1024)
# The first terms replace the full sum if they exceed the level by this factor, at a finite and at an infinite D.
_FINITE_MARGIN, _INFINITE_MARGIN = 1000, 1.5
_SCAN_BITS, _INITIAL_GUARD_BITS, _MAX_GUARD_BITS = 24, 20, 2000
_MAX_MEAN_DEGREE, _MEAN_BITS = 12, 128
_MAX_ROOT_DENOMINATOR = 10**6
_MAX_RESTARTS = 16

type Bracket = tuple[ProbeResult, ProbeResult]


class UndecidedComparison(CertificationError):
    """The enclosure of the excess at a degree too high to sum contains the level."""


def _evaluate_chi_squared(series: Series, bits: int, target: arb) -> arb:
    """Return chi^2, or if that cannot be certified, a partial sum that already exceeds `target`."""
    try:
        return sum_infinite_series(series, bits, lambda ball: not ball.overlaps(target))
    except CertificationError:
        for degree in _FALLBACK_DEGREES:
            if (head := evaluate_excess_within_budget(series, degree, bits, degree)) is not None and head > target:
                return head
        raise


def _compute_log_ratio(excess: arb, level: Parameter, bits: int) -> arb:
    """Return log(log(1 + excess) / log(1 + level)), the function on which the root finder interpolates.

    Adv^2 is about the exponential of its first term, so this is nearly linear in log n and log d.
    """
    with use_precision(bits + 32):
        ratio = excess.mid().log1p() / approximate(level, bits).log1p()
        return ratio.log().mid() if ratio > 0 else arb.neg_inf()


def _compare_with_level(series: Series, D: Degree, level: Parameter, bits: int) -> tuple[bool, arb]:
    """Prove whether the excess is above `level`. Return that, and `_compute_log_ratio` to about `bits` bits."""
    if D > 2 * _HEAD_DEGREE:
        # No term is negative, so the first terms are a lower bound.
        head = evaluate_excess(series, min(_HEAD_DEGREE, series._max_degree or D), 30)
        with use_precision(64):
            if head > (_INFINITE_MARGIN if math.inf == D else _FINITE_MARGIN) * approximate(level):
                return True, _compute_log_ratio(head, level, 30)
    if MAX_DEGREE < D < math.inf:
        lower, upper, reason = enclose_excess(series, D)
        with use_precision(128):
            if (is_above := lower > (target := approximate(level, 128))) or upper <= target:
                return is_above, _compute_log_ratio(lower if is_above else upper, level, 56)
        raise UndecidedComparison(
            f"at D = {format_value(D)}, which is too high to sum, the bounds on the excess do not decide whether it "
            f"is above {format_value(level)}" + (f": {reason}" if reason else "")
        )

    def try_guard_bits(guard_bits: int) -> tuple[bool, arb] | None:
        working_bits = bits + guard_bits - _INITIAL_GUARD_BITS
        target = approximate(level, working_bits)
        excess = (
            _evaluate_chi_squared(series, working_bits, target)
            if math.inf == D
            else evaluate_excess(series, D, working_bits)
        )
        if excess > target or excess <= target:
            return excess > target, _compute_log_ratio(excess, level, working_bits)
        if working_bits > bits and D <= MAX_FORMULA_DEGREE and series._is_certified:
            # A value this close is most likely a tie, which only exact arithmetic can prove.
            squared = parse_exact_number(sum(derive_term_formulas(series, int(D)).values()), "Adv^2")
            return compute_sign(squared - 1 - level) > 0, ZERO
        return None

    if result := evaluate_with_adaptive_precision(try_guard_bits, _INITIAL_GUARD_BITS, _MAX_GUARD_BITS, growth=10):
        return result
    raise CertificationError(
        f"the excess at D = {D} is numerically indistinguishable from {format_value(level)}; change that level slightly"
    )


class Interval(NamedTuple):
    """A searched interval of the model's domain."""

    low: int | Fraction
    high: int | Fraction
    starts_above: bool
    """Whether the excess is above the level at `low`."""


class SearchResult(NamedTuple):
    brackets: list[Bracket]
    intervals: list[Interval]
    is_monotone: bool
    """Whether it is proved that the intervals contain no other crossing."""


class CrossingSearch:
    """The search for the points of `parameter_slice` at which the excess crosses `level`."""

    def __init__(self, parameter_slice: ParameterSlice, level: Parameter) -> None:
        self._slice, self._level, self._decimal_grid = parameter_slice, level, parameter_slice.decimal_grid
        self._cache: dict[object, tuple[bool, arb]] = {}

    def _probe(self, point: Fraction, bits: int = _SCAN_BITS) -> ProbeResult:
        # Many values of an exponent round to one count, so the cache key is the model and not the point.
        model, D = key = self._slice.bind(point)
        if key not in self._cache:
            with track_stage(0, 0):
                self._cache[key] = _compare_with_level(model._build_series(), D, self._level, bits)
            report_progress(1 - 0.95 ** len(self._cache))
        return ProbeResult(point, *self._cache[key])

    def _compute_hermite_means(self, point: Fraction, max_degree: int, bits: int) -> list[arb]:
        """Return E He_j for j <= `max_degree`, or zero where the sign is unknown. They only guide the scan."""
        model, D = self._slice.bind(point)
        means = []
        if isinstance(mu := find_row_expansion(model._build_series()), Law):
            degree = int(min(D, max_degree, mu._max_degree or max_degree))
            with use_precision(bits):
                means = mu._compute_hermite_means(degree, BALL_RING, NO_SHIFT, UNIT_VARIANCE)
        return [ZERO if mean.contains(ZERO) else mean.mid() for mean in means] + [ZERO] * (max_degree + 1 - len(means))

    def _probe_hermite_mean(self, degree: int, point: Fraction, bits: int) -> ProbeResult:
        mean = self._compute_hermite_means(point, degree, bits + _MEAN_BITS)[degree]
        return ProbeResult(point, mean > 0, mean)

    def _find_weight_roots(self, points: list[Fraction]) -> Iterator[Fraction]:
        """Yield the roots of the first weight and the first even weight, where the excess can have a narrow minimum."""
        means = [self._compute_hermite_means(point, _MAX_MEAN_DEGREE, _MEAN_BITS) for point in points]
        degrees = [j for j in range(1, _MAX_MEAN_DEGREE + 1) if any(row[j] != 0 for row in means)]
        for j in {*degrees[:1], *[j for j in degrees if j % 2 == 0][:1]}:
            samples = [ProbeResult(x, row[j] > 0, row[j]) for x, row in zip(points, means, strict=True) if row[j] != 0]
            for left, right in pairwise(samples):
                if left.is_above != right.is_above:
                    n = self._slice.bind(left.point)[0]._build_series()._get_factors()[0].exponent
                    assert isinstance(n, int)
                    # The minimum can be as narrow as 1 / n.
                    digits = self._decimal_grid.digits
                    fine_grid = DecimalGrid(digits and digits + n.bit_length() // 3)
                    bracket = refine_bracket(partial(self._probe_hermite_mean, j), left, right, fine_grid)
                    low, high = (sample.point for sample in bracket)
                    rational = low.limit_denominator(_MAX_ROOT_DENOMINATOR)
                    yield from [rational] if digits and low <= rational <= high else [low, high]

    def _scan(self, points: list[Fraction]) -> list[ProbeResult]:
        """Probe `points` and the roots of the weights, and follow each local extremum toward the level."""
        series = self._slice.series
        if series is None or (isinstance(mu := find_row_expansion(series), Law) and mu.free_parameters):
            points = sorted({*points, *self._find_weight_roots(points)})
        samples = list(filter(None, map(self._try_probe, points))) or [self._probe(points[0])]
        extrema = []
        for left, middle, right in zip(samples, samples[1:], samples[2:], strict=False):
            if left.is_above == middle.is_above == right.is_above:
                with suppress(UndecidedComparison):
                    extrema.append(search_local_extremum(self._probe, left, middle, right, self._decimal_grid))
        return sorted([*samples, *filter(None, extrema)], key=lambda sample: sample.point)

    def _bisect(self, points: list[Fraction]) -> list[ProbeResult]:
        """Return the first sample of a monotone excess, and the two samples around its crossing or the last one."""
        first = self._probe(points[0])
        index = bisect_left(points, True, key=lambda point: self._probe(point).is_above != first.is_above)
        return [first, *map(self._probe, points[index - 1 : index + 1])]

    def _scan_degrees(self, degrees: list[Fraction], stop_on_error: bool) -> list[ProbeResult]:
        """Probe in ascending order until the excess is above the level, as high degrees are slow and may fail."""
        samples = [self._probe(degrees[0])]
        with suppress(LowdegError) if stop_on_error else nullcontext():
            while len(samples) < len(degrees) and not samples[-1].is_above:
                samples.append(self._probe(degrees[len(samples)]))
        return samples

    def _try_probe(self, point: Fraction) -> ProbeResult | None:
        """Return None where the degree is too high to sum and the enclosure does not decide."""
        with suppress(UndecidedComparison):
            return self._probe(point)
        return None

    def _refine_bracket(self, low: ProbeResult, high: ProbeResult) -> Bracket:
        """Narrow the bracket to adjacent points, or else to about the window in which enclosures do not decide."""
        ends, window = [low, high], [low.point, high.point]

        def probe(point: Fraction, bits: int) -> ProbeResult:
            window[:] = point, point
            sample = self._probe(point, bits)
            ends[sample.is_above != low.is_above] = sample
            return sample

        with suppress(UndecidedComparison):
            return refine_bracket(probe, low, high, self._decimal_grid)
        for side in (0, 1):
            while 4 * abs(window[side] - ends[side].point) > window[1] - window[0]:
                if (
                    point := self._decimal_grid.interpolate_point(
                        min(pair := (ends[side].point, window[side])), max(pair)
                    )
                ) is None:
                    break
                if (sample := self._try_probe(point)) and sample.is_above == ends[side].is_above:
                    ends[side] = sample
                else:
                    window[side] = point
        return ends[0], ends[1]

    def _refine_brackets(self, samples: list[ProbeResult]) -> list[Bracket]:
        pairs = ((left, right) for left, right in pairwise(samples) if left.is_above != right.is_above)
        return [self._refine_bracket(left, right) for left, right in pairs]

    def find_brackets(self, points: list[Fraction]) -> list[Bracket]:
        """Return a refined bracket between each two consecutive `points` that are on different sides of the level."""
        return self._refine_brackets([self._probe(point) for point in points])

    def _search_monotone(self, points: list[Fraction], stop_on_error: bool) -> SearchResult:
        is_degree = self._slice.name == "D"
        samples = self._scan_degrees(points, stop_on_error) if is_degree else self._bisect(points)
        high = samples[-1].point if is_degree and not samples[-1].is_above else points[-1]
        return SearchResult(self._refine_brackets(samples), [Interval(points[0], high, samples[0].is_above)], True)

    def _search_intervals(self, intervals: list[list[Fraction]], stop_on_error: bool) -> SearchResult:
        if self._slice.name != "D" and self._slice.can_exceed_summed_degree:
            decided = (
                [x for x in points if self._slice.bind(x)[1] <= MAX_DEGREE or self._try_probe(x)]
                for points in intervals
            )
            # If no point is decided, the first probe raises the error.
            intervals = list(filter(None, decided)) or intervals
        if len(intervals) == 1 and self._slice.is_monotone(intervals[0][0]):
            result = self._search_monotone(intervals[0], stop_on_error)
            # A user's series may have branched at a point that the search has just built.
            if is_built_in(type(self._slice.family)) or self._slice.is_monotone(intervals[0][0]):
                return result
        scans = [self._scan(points) for points in intervals]
        searched = [Interval(samples[0].point, samples[-1].point, samples[0].is_above) for samples in scans]
        return SearchResult([bracket for scan in scans for bracket in self._refine_brackets(scan)], searched, False)

    def search_range(self, within: Range | None, restart_count: int = 0) -> SearchResult:
        """Search every valid interval. If a probe finds a new gap in the domain, split there and restart."""
        intervals = self._slice.find_valid_intervals(within)
        invalid_count = len(self._slice.list_invalid_points())
        try:
            return self._search_intervals(intervals, stop_on_error=within is None)
        except LowdegError:
            if restart_count == _MAX_RESTARTS or len(self._slice.list_invalid_points()) == invalid_count:
                raise
        return self.search_range(within, restart_count + 1)
