"""Root bracketing on a grid of short decimals or of integers.

Correctness depends only on `is_above` of each sample. Its `height` only selects the next point to probe.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from flint import arb

from lowdeg._numeric.balls import convert_digits_to_bits, convert_rational_to_ball, use_precision

# Zero has no neighbors among the decimals of a given length, so the grid spacing is at least 10 to this power.
_MIN_EXPONENT = -5000
_MAX_EXTREMUM_STEPS = 80
_FLATNESS_RATIO = 100_000


class ProbeResult(NamedTuple):
    point: Fraction
    is_above: bool
    height: arb
    """A smooth signed distance above the target, as a ball of radius zero. It may be infinite."""


type Probe = Callable[[Fraction, int], ProbeResult]
"""Maps a point and a number of bits to the sample there, with a height of about that accuracy."""


def convert_to_fraction(ball: arb) -> Fraction:
    mantissa, exponent = ball.mid().man_exp()
    return int(mantissa) * Fraction(2) ** int(exponent)


@dataclass(frozen=True)
class DecimalGrid:
    """The candidate points: decimals of `digits` significant digits, or integers if `digits` is None."""

    digits: int | None

    def get_spacing(self, point: Fraction) -> Fraction:
        if self.digits is None:
            return Fraction(1)
        if not point:
            return Fraction(10) ** _MIN_EXPONENT
        exponent = round(math.log10(abs(point.numerator)) - math.log10(point.denominator))
        exponent -= abs(point) < Fraction(10) ** exponent
        return Fraction(10) ** max(_MIN_EXPONENT, exponent + 1 - self.digits)

    def round_point(self, point: Fraction, rounding: Callable[[Fraction], int] = round) -> Fraction:
        unit = self.get_spacing(point)
        return rounding(point / unit) * unit

    def find_interior_point(self, point: Fraction, low: Fraction, high: Fraction) -> Fraction | None:
        """Return the grid point nearest to `point` strictly between `low` and `high`, or None if there is none."""
        point = self.round_point(point)
        if point <= low:
            point = self.round_point(low, lambda units: math.floor(units) + 1)
        elif point >= high:
            point = self.round_point(high, lambda units: math.ceil(units) - 1)
        return point if low < point < high else None

    def count_bits(self, point: Fraction) -> int:
        """Return a precision that distinguishes adjacent grid points near `point`."""
        return 30 + (math.ceil(point).bit_length() if self.digits is None else convert_digits_to_bits(self.digits))

    def interpolate_point(self, low: Fraction, high: Fraction, fraction: float = 0.5) -> Fraction | None:
        scale = _AxisScale(low, high)
        with use_precision(self.count_bits(high) + 32):
            start = scale.convert_to_position(low)
            return self.find_interior_point(
                scale.convert_to_point(start + (scale.convert_to_position(high) - start) * fraction), low, high
            )


class _AxisScale:
    """A logarithmic scale if the range has one sign, since the excess is close to a power of most parameters."""

    def __init__(self, low: Fraction, high: Fraction) -> None:
        self._sign = 1 if low > 0 else -1 if high < 0 else 0

    def convert_to_position(self, point: Fraction) -> arb:
        return convert_rational_to_ball(abs(point)).log() if self._sign else convert_rational_to_ball(point)

    def convert_to_point(self, position: arb) -> Fraction:
        return convert_to_fraction(self._sign * position.exp() if self._sign else position)


def refine_bracket(
    probe: Probe, low: ProbeResult, high: ProbeResult, grid: DecimalGrid
) -> tuple[ProbeResult, ProbeResult]:
    """Narrow the bracket to adjacent points of `grid`, by the secant method with Brent's safeguard."""
    scale, nearest, steps = _AxisScale(low.point, high.point), [low, high], [arb.pos_inf()] * 2
    while True:
        bits = grid.count_bits(high.point)
        with use_precision(bits + 32):
            nearest = sorted(nearest, key=lambda sample: abs(sample.height).mid())[:2]
            best, second, start, end = (scale.convert_to_position(sample.point) for sample in (*nearest, low, high))
            step = nearest[0].height * (second - best) / (nearest[0].height - nearest[1].height)
            is_outside = (best + step - start) * (best + step - end) > 0
            if not abs(step) < steps[-2] / 2 or is_outside or not nearest[1].height.is_finite():
                step = (start + end) / 2 - best
            steps.append(abs(step))
            point = grid.find_interior_point(scale.convert_to_point(best + step), low.point, high.point)
        if point is None:
            return low, high
        sample = probe(point, bits)
        low, high = (sample, high) if sample.is_above == low.is_above else (low, sample)
        nearest.insert(0, sample)


def _get_distance(sample: ProbeResult) -> float:
    return abs(float(sample.height))


def search_local_extremum(
    probe: Probe, left: ProbeResult, middle: ProbeResult, right: ProbeResult, grid: DecimalGrid
) -> ProbeResult | None:
    """Search between `left` and `right` for a sample with the opposite `is_above`; return None if none is found.

    The three samples share `is_above`, and `middle` has the smallest absolute height.
    """
    for _ in range(_MAX_EXTREMUM_STEPS):
        increases = [_get_distance(end) - _get_distance(middle) for end in (left, right)]
        # Stop when the variation across the bracket is negligible relative to the distance from the target.
        if not (min(increases) > 0 and _FLATNESS_RATIO * max(increases) > _get_distance(middle)):
            return None
        if increases[0] > increases[1]:
            point = grid.interpolate_point(left.point, middle.point, 0.6)
        else:
            point = grid.interpolate_point(middle.point, right.point, 0.4)
        if point is None:
            return None
        if (trial := probe(point, 40)).is_above != middle.is_above:
            return trial
        a, b, c, d = sorted([left, middle, right, trial], key=lambda sample: sample.point)
        left, middle, right = (a, b, c) if _get_distance(b) <= _get_distance(c) else (b, c, d)
    return None
