"""The uniform prior on the sphere."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb

from lowdeg._expressions import Count, Parameter, compare, to_ball, to_exact
from lowdeg._numeric import NO_BOUND, ONE, ZERO, IntegrandFactor, LinearBound, add_precision, integrate_unit_interval
from lowdeg._parameters import POSITIVE_INTEGER, Number
from lowdeg._rings import Ring
from lowdeg._support import Floats
from lowdeg.priors.base import BuiltInPrior, MomentRun
from lowdeg.priors.envelope import MomentEnvelope, build_gaussian_envelope
from lowdeg.priors.overlap_function import InfiniteMean, OverlapFunction, OverlapIntegrand, require_overlap_function


def _extend_moments(moment: Any, zero: Any, d: Any, first: int, last: int) -> list[Any]:
    """Return the moments of orders `first` to `last`, given the `moment` of the even order `first`."""
    moments = [moment, zero]
    for k in range(first, last - 1, 2):
        moment = moment * (k + 1) / (d + k)
        moments += moment, zero
    return moments[: last - first + 1]


class _OverlapDensity(IntegrandFactor):
    """The function (1 - t^2)^power. Its logarithm is concave unless `power` is negative."""

    def __init__(self, power: arb) -> None:
        self._power = power

    def evaluate(self, x: arb) -> arb:
        return (self._power * (-x * x).log1p()).exp()

    def bound_log_modulus(self, low: arb, high: arb, height: arb) -> LinearBound:
        if not (max_modulus := abs(low).max(high)) < 1:
            return NO_BOUND
        if self._power < 0:
            return (self._power * (-max_modulus * max_modulus).log1p(),) * 2
        # Across a wide panel, the tangent at the centre would be far too high on the left.
        x = low if 0 < 4 * low < high else (low + high) / 2
        tangent_value = (-x * x).log1p() + height * height * (1 / (1 - high) ** 2 + 1 / (1 + low) ** 2) / 2
        slope = -2 * x / (1 - x * x)
        return self._power * (tangent_value + slope * (low - x)), self._power * (tangent_value + slope * (high - x))


class Sphere(BuiltInPrior):
    """Uniform on the unit sphere of R^d. Odd moments vanish, and m_(k+2) = m_k (k + 1) / (d + k).

    >>> Sphere(10).overlap_moments(4)[::2]
    [Fraction(1, 1), Fraction(1, 10), Fraction(1, 40)]
    """

    _is_symmetric = _is_cancellation_free = True
    _max_order = math.inf
    _domains = {"d": POSITIVE_INTEGER}
    d: Count

    def __init__(self, d: Number) -> None:
        self._freeze_arguments(d=d)

    @property
    def dimension(self) -> Count:
        return self.d

    def _draw_sample(self, rng: np.random.Generator) -> Floats:
        assert isinstance(self.d, int)
        vector = rng.standard_normal(self.d)
        return vector / np.linalg.norm(vector)

    def _iterate_monotone_arguments(self, D: Any) -> Iterator[list[Parameter]]:
        yield [1 / to_exact(self.d)]

    def expect(self, f: OverlapFunction) -> arb:
        """Integrate `f` against the overlap's density, which is proportional to (1 - t^2)^((d - 3) / 2)."""
        require_overlap_function(f)
        self._require_bound()
        d = self.d
        assert isinstance(d, int)
        if f.is_odd:
            return ZERO
        f, pole = f.symmetrize(), f.pole
        if d == 1:
            return f(1)
        if f.divergence_radius is not None and compare(f.divergence_radius, 1) < 0:
            raise InfiniteMean
        order = Fraction(0) if pole is None else pole.order
        if order is None or 2 * order >= d - 1:
            assert pole is not None
            if pole.is_exact:
                raise InfiniteMean
            return arb.nan()
        with add_precision(d.bit_length() + 16):
            tail_exponent, at_one = to_ball(Fraction(d - 1, 2) - order), ONE if pole else f.evaluate_accurately(ONE)
            if not at_one.is_finite():
                return arb.nan()

            def bound_tail(start: arb) -> arb:
                constant = pole.constant(start) if pole else at_one.upper()
                return constant * (1 - start * start) ** tail_exponent / (2 * start * tail_exponent)

            integral = integrate_unit_interval(
                [_OverlapDensity(arb(d - 3) / 2), OverlapIntegrand(f)], bound_tail, f.bits
            )
            return 2 * integral * ((arb(d) / 2).lgamma() - (arb(d - 1) / 2).lgamma()).exp() / arb.const_sqrt_pi()

    def _build_moment_bounds(self, D: int) -> MomentRun:
        return self._build_moment_run(D)

    def _compute_coefficients(self, D: int, ring: Ring) -> list[Any]:
        return _extend_moments(ring.convert(1), ring.convert(0), ring.convert(self.d), 0, D)

    def _build_moment_run(self, D: int) -> MomentRun:
        assert isinstance(self.d, int)
        d, lost_bits = arb(self.d), 2 * (self.d + D).bit_length()

        def compute_run(first: int, last: int) -> list[arb]:
            half, is_odd = divmod(first, 2)
            # A long rising factorial is a ratio of gamma functions, which loses the bits of its argument.
            with add_precision(lost_bits):
                start = arb(0.5).rising(half) / (d / 2).rising(half)
            return _extend_moments(+start, ZERO, +d, 2 * half, last)[is_odd:]

        return compute_run

    def _build_envelope(self) -> MomentEnvelope:
        reason = r"On the sphere in dimension $d$, $m_k = (k - 1)!! / (d (d + 2) \cdots (d + k - 2))$ for even $k$."
        return build_gaussian_envelope(self.d, reason)
