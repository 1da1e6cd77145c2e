"""Mass functions and moments for priors whose nonzero entries have equal magnitude.

V is the size of the intersection of two uniform subsets of equal size. Each mass function is a factor of a certified
sum over the integers, and so also bounds its own modulus on a range.
"""

from collections.abc import Callable, Sequence
from typing import Any

from flint import arb

from lowdeg._expressions import Count
from lowdeg._numeric import NO_BOUND, ONE, ZERO, IntegrandFactor, LinearBound, compute_ball_floor, enclose_from_zero
from lowdeg._rings import Ring
from lowdeg.errors import CertificationError

_MAX_STEPS = 4_000_000


def _compute_log_factorial(x: arb | int) -> arb:
    return arb(x + 1).lgamma()


class FactorialMass(IntegrandFactor):
    """A constant divided by a product of powers of (direction x + shift)!. Its logarithm is concave."""

    def __init__(self, log_constant: arb, factorials: Sequence[tuple[int, int, int]]) -> None:
        self._log_constant, self._factorials = log_constant, factorials

    def evaluate_log(self, x: arb) -> arb:
        return self._log_constant - sum(
            power * _compute_log_factorial(direction * x + shift) for direction, shift, power in self._factorials
        )

    def evaluate(self, x: arb) -> arb:
        return self.evaluate_log(x).exp()

    def bound_log_modulus(self, low: arb, high: arb, height: arb) -> LinearBound:
        center, slope, curvature = (low + high) / 2, ZERO, ZERO
        for direction, shift, power in self._factorials:
            if not (min_argument := direction * (low if direction > 0 else high) + shift + 1) > 0.5:
                return NO_BOUND
            slope -= power * direction * (direction * center + shift + 1).digamma()
            # Gamma(u) / |Gamma(u + iy)| is the product over k of sqrt(1 + y^2 / (u + k)^2).
            curvature += power * (min_argument + 1) / (min_argument * min_argument)
        center_value = self.evaluate_log(center) + curvature * height * height / 2
        return center_value + slope * (low - center), center_value + slope * (high - center)


def build_binomial_mass(trial_count: int) -> FactorialMass:
    """Return the mass function of Binomial(`trial_count`, 1/2)."""
    return FactorialMass(
        _compute_log_factorial(trial_count) - trial_count * arb.const_log2(), [(1, 0, 1), (-1, trial_count, 1)]
    )


def build_hypergeometric_mass(total: int, size: int) -> FactorialMass:
    """Return the mass function of V for subsets of `size` among `total` items. V is at least 2 size - total."""
    constant = 2 * (_compute_log_factorial(size) + _compute_log_factorial(total - size)) - _compute_log_factorial(total)
    return FactorialMass(constant, [(1, 0, 1), (-1, size, 2), (1, total - 2 * size, 1)])


def _bisect_predicate(predicate: Callable[[int], bool], end: int) -> int:
    """Return the first index below `end` at which `predicate` holds, or `end`. Unlike in `bisect`, it may be huge."""
    low = 0
    while low < end:
        center_value = (low + end) // 2
        low, end = (low, center_value) if predicate(center_value) else (center_value + 1, end)
    return low


class SignedOverlapMass(IntegrandFactor):
    """The probability that a sum of V independent uniform signs equals x. It is defined for integers only."""

    def __init__(self, d: int, s: int, bits: int) -> None:
        self._d, self._s, self._intersection_mass, self._step_count = d, s, build_hypergeometric_mass(d, s), 0
        self._negligible = arb((1, -bits - 8 - s.bit_length()))
        self._log_subsets = _compute_log_factorial(d) - _compute_log_factorial(s) - _compute_log_factorial(d - s)

    def evaluate(self, x: arb) -> arb:
        d, s, total = self._d, self._s, compute_ball_floor(x)
        min_minus_count, max_minus_count = max(0, -((total + d - 2 * s) // 2)), (s - total) // 2
        if min_minus_count > max_minus_count:
            return ZERO

        def compute_term_ratio(minus_count: int) -> tuple[int, int]:
            """Return the ratio of the next term to this one as a fraction. It decreases in `minus_count`."""
            remaining, outside = s - total - 2 * minus_count, d - 2 * s + total + 2 * minus_count
            return (remaining * (remaining - 1)) ** 2, 4 * (total + minus_count + 1) * (minus_count + 1) * (
                outside + 1
            ) * (outside + 2)

        mode = min_minus_count + _bisect_predicate(
            lambda step: int.__le__(*compute_term_ratio(min_minus_count + step)), max_minus_count - min_minus_count
        )
        relative_sum = ONE
        for direction, steps in ((1, range(mode, max_minus_count)), (-1, range(mode - 1, min_minus_count - 1, -1))):
            term = ONE
            for minus_count in steps:
                numerator, denominator = compute_term_ratio(minus_count)[::direction]
                term = term * numerator / denominator
                relative_sum += term
                self._step_count += 1
                if term < self._negligible:
                    relative_sum += enclose_from_zero(term * s)
                    break
                if self._step_count > _MAX_STEPS:
                    raise CertificationError(
                        "D = infinity exceeds the step limit for a signed prior whose vectors share this many "
                        "coordinates (s^2 / d above about 1e4); use a finite D, or enclose"
                    )
        shared = total + 2 * mode
        return (
            relative_sum
            * (
                self._intersection_mass.evaluate_log(arb(shared)) + build_binomial_mass(shared).evaluate_log(arb(mode))
            ).exp()
        )

    def bound_log_modulus(self, low: arb, high: arb, height: arb) -> LinearBound:
        """Bound the mass by (1 + y cosh a)^s (1 + y)^(d - s) / (y^s C(d, s) exp(a x)), valid for any a and y > 0."""
        if not height.is_zero():
            return NO_BOUND
        unit = 1 << self._s.bit_length() + 16
        d, s, x = self._d * unit, self._s * unit, compute_ball_floor((low + high).mid()) * unit // 2

        def is_past_saddle(unshared: int) -> bool:
            return ((s - unshared) ** 2 - x * x) * (d - s - unshared) ** 2 <= unshared**4

        # The saddle point for the middle of the range.
        unshared = max(1, _bisect_predicate(is_past_saddle, min(s - x, d - s)) - 1)
        y = (arb(unshared) / (d - s - unshared)).mid()
        tilt = ((s - unshared + x) / (unshared * y)).log().mid()
        intercept = self._s * (1 / y + tilt.cosh()).log() + (self._d - self._s) * y.log1p() - self._log_subsets
        return intercept - tilt * low, intercept - tilt * high


def compute_falling_moments(total: Count, size: Count, max_order: int, ring: Ring) -> list[Any]:
    """Return E V (V - 1) ... (V - i + 1) for i <= `max_order`, for subsets of `size` among `total` items."""
    total_count, subset_size, moments = ring.convert(total), ring.convert(size), [ring.convert(1)]
    for i in range(max_order):
        remaining = ring.decrement_count(subset_size, i, 0)
        compute_term_ratio = (
            remaining if size == total else remaining * remaining / ring.decrement_count(total_count, i, 1)
        )
        moments.append(moments[-1] * compute_term_ratio)
    return moments
