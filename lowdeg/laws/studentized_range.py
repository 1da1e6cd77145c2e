"""SciPy's `studentized_range`, whose own density is a slow double integral with no relative accuracy in the tail."""

import math
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb

from lowdeg._numeric import Tail
from lowdeg._rings import BALL_RING
from lowdeg._support import Floats
from lowdeg.laws.intervals import Interval
from lowdeg.laws.scipy_numeric import ScipyNumeric

_STEP = 1 / 32


def _build_normal_range(sample_count: float) -> ScipyNumeric:
    """Return the law of the range of `sample_count` normals. The trapezoid rule integrates out their midrange."""
    from scipy import special, stats

    midranges = np.arange(0, 8, _STEP)
    weights = np.where(midranges, 2, 1) * _STEP * sample_count * (sample_count - 1) / (2 * math.pi)

    class NormalRange(stats.rv_continuous):  # type: ignore[misc]
        def _logpdf(self, ranges: Floats) -> Any:
            half = ranges[..., None] / 2
            inside = (special.erf((half + midranges) / 2**0.5) + special.erf((half - midranges) / 2**0.5)) / 2
            terms = np.where(inside > 0, inside ** (sample_count - 2), 0) * np.exp(-(midranges**2))
            return np.log(terms @ weights) - ranges**2 / 4

        def _pdf(self, ranges: Floats) -> Any:
            return np.exp(self._logpdf(np.asarray(ranges)))

    return ScipyNumeric(NormalRange(a=0, name="normal_range")())


class StudentizedRange(ScipyNumeric):
    """The range of k normals over an independent sqrt(chi2(df) / df), so each moment is a product of two."""

    _center = Fraction(0)

    @cached_property
    def _range(self) -> ScipyNumeric:
        return _build_normal_range(float(self.distribution.args[0]))

    @cached_property
    def _tails(self) -> dict[int, Tail]:
        exponent = float(self.distribution.args[1]) + 1
        return {1: Tail(math.inf, exponent_range=(exponent, exponent), is_power_law=True)}

    def _estimate_moments(self, D: int, bits: int, interval: Interval | None) -> list[arb]:
        if interval is not None:
            return super()._estimate_moments(D, bits, interval)
        moments, half = self._range._compute_moments(D, BALL_RING), arb(float(self.distribution.args[1])) / 2
        if not half.is_finite():
            return moments
        return [x * half.sqrt() ** k * (half - k / 2).gamma() / half.gamma() for k, x in enumerate(moments)]
