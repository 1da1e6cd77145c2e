"""The function whose mean over the overlap is the excess at D = infinity."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction

from flint import arb

from lowdeg._expressions import Parameter, combine, compute_sign, to_ball
from lowdeg._numeric import INFINITY, NO_BOUND, ONE, ZERO, IntegrandFactor, LinearBound, is_accurate
from lowdeg._parameters import Number, parse_real_parameter, reject_rounded_floats
from lowdeg.errors import LowdegError
from lowdeg.laws.kernel import Pole


class InfiniteMean(Exception):
    """The mean is proved to be infinite."""


class InsufficientPrecision(Exception):
    """The working precision is too low."""


@dataclass(frozen=True)
class OverlapFunction:
    """G(t) = sum over k >= 1 of c_k t^k, with no c_k negative. Call it on an exact overlap, or on a ball."""

    ball: Callable[[arb], arb]
    bits: int
    """The relative accuracy that the mean requires."""
    is_closed_form: bool = True
    """Whether more precision narrows the balls."""
    is_even: bool = False
    is_odd: bool = False
    divergence_radius: Parameter | None = None
    pole: Pole | None = None

    @classmethod
    def from_monomial(cls, order: int, bits: int) -> OverlapFunction:
        """Return G(t) = t^order."""
        return cls(lambda t: math.prod([t] * order, start=ONE), bits, True, order % 2 == 0, order % 2 == 1)

    def __call__(self, overlap: Number) -> arb:
        if isinstance(overlap, arb):
            return self.ball(overlap)
        with reject_rounded_floats():
            t = parse_real_parameter(overlap, "the overlap given to f", at_least=-1, at_most=1)
        if (sign := compute_sign(t)) == 0:
            return ZERO
        self.require_finite(sign * t)
        return self.ball(to_ball(t))

    def require_finite(self, t: Parameter) -> None:
        """Raise InfiniteMean if G diverges at `t`, an overlap that has positive probability."""
        if self.divergence_radius is not None and compute_sign(t - self.divergence_radius) >= 0:
            raise InfiniteMean

    def symmetrize(self) -> OverlapFunction:
        """Return the even part of G, for a symmetric prior. As phi(-t) >= 0, it diverges wherever G does."""
        ball = self.ball
        return self if self.is_even else replace(self, ball=lambda t: (ball(t) + ball(-t)) / 2, is_even=True)

    def compose_with_power(self, order: int) -> OverlapFunction:
        """Return G(t^order). Its pole has the same order, as 1 - t^2 <= 1 - t^(2 order) <= order (1 - t^2)."""
        ball, pole, radius = self.ball, self.pole, self.divergence_radius

        def raise_to_order(t: arb) -> arb:
            # FLINT's own power is NaN around zero.
            return t**order if not t.contains(ZERO) else arb(0, t.abs_upper() ** order)

        return replace(
            self,
            ball=lambda t: ball(raise_to_order(t)),
            is_even=self.is_even or order % 2 == 0,
            is_odd=self.is_odd and order % 2 == 1,
            divergence_radius=None if radius is None else combine("**", radius, Fraction(1, order)),
            pole=pole and pole._replace(constant=lambda start: pole.constant(raise_to_order(start).lower())),
        )

    def evaluate_accurately(self, t: arb) -> arb:
        """Return G(t) for t >= 0, or raise InsufficientPrecision if more precision is needed and would help."""
        value = self.ball(t)
        if self.is_closed_form and t > 0 and not is_accurate(value, self.bits):
            raise InsufficientPrecision
        return value


def require_overlap_function(f: object) -> None:
    """Reject an arbitrary callable, as the error bound of an integral or a long sum needs the structure of G."""
    if not isinstance(f, OverlapFunction):
        raise LowdegError(
            "this prior's expect(f) takes only the f that lowdeg passes to a subclass's expect; "
            "overlap_moments(D) gives the means of powers"
        )


class OverlapIntegrand(IntegrandFactor):
    """G((slope x + offset) / scale). Its bounds use |G(t)| <= G(|t|) and the convexity of log G in log t."""

    def __init__(self, function: OverlapFunction, slope: int = 1, offset: int = 0, scale: int = 1) -> None:
        self._function, self._slope, self._offset, self._scale = function, slope, offset, scale
        self._log_cache: dict[tuple[object, ...], arb] = {}

    def _convert_to_overlap(self, x: arb) -> arb:
        return (self._slope * x + self._offset) / self._scale

    def evaluate(self, x: arb) -> arb:
        return self._function.evaluate_accurately(self._convert_to_overlap(x))

    def _bound_log_value(self, t: arb) -> arb:
        if (key := t.man_exp()) not in self._log_cache:
            value = self._function.evaluate_accurately(t)
            self._log_cache[key] = value.upper().log().upper() if value.is_finite() else INFINITY
        return self._log_cache[key]

    def bound_log_modulus(self, low: arb, high: arb, height: arb) -> LinearBound:
        left, right, height = (
            self._convert_to_overlap(low),
            self._convert_to_overlap(high),
            height * self._slope / self._scale,
        )
        if not left > 0:
            max_real_part = left.abs_upper().max(right.abs_upper())
            modulus = (max_real_part * max_real_part + height * height).sqrt().upper()
            return (self._bound_log_value(modulus),) * 2 if self._is_within_radius(modulus) else NO_BOUND
        # The modulus exceeds the real part most at the left end.
        shift = ZERO if height.is_zero() else height * height / ((left * left + height * height).sqrt() + left)
        left, right = left + shift, right + shift
        inner, outer = left.lower(), right.upper()
        if not self._is_within_radius(outer):
            return NO_BOUND
        first = self._bound_log_value(inner)
        power = (self._bound_log_value(outer).max(first) - first) / (outer / inner).log()
        # The chord in log t is concave in t, so its tangent is an upper bound.
        center = (inner + outer) / 2
        center_value = first + power * (center / inner).log()
        return center_value + power * (left / center - 1), center_value + power * (right / center - 1)

    def _is_within_radius(self, modulus: arb) -> bool:
        return modulus < ONE or (modulus == ONE and self._function.pole is None)
