"""Bounds and coefficient windows of C(t) = sum_k c_k t^k, for C = phi^n and for C = exp(rate t).

No c_k is negative, so for every radius r > 0 the sum of c_k r^k over any degrees is at most C(r). Floats only choose r.
For phi^n, weights beyond those computed add at most T(r) to phi(r), and so multiply C(r) by at most exp(n T(r)).
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from flint import arb, ctx

from lowdeg._expressions import Parameter, approximate
from lowdeg._numeric import (
    INFINITY,
    ONE,
    ZERO,
    add_precision,
    compute_ball_floor,
    convert_log_radius,
    estimate_log,
    minimize_convex,
)
from lowdeg._rings import BALL_RING, compute_multinomial_term
from lowdeg._support import track_stage
from lowdeg.laws.expansion import HermiteExpansion
from lowdeg.series.base import ConvergenceError
from lowdeg.series.exponential import Exp
from lowdeg.series.overlap.tilted_power import compute_tilted_power
from lowdeg.series.overlap.truncated_series import TruncatedSeries

MAX_BOUND_WEIGHTS = 1024
"""The number of weights beyond which a bound, unlike a sum, is not refined."""
_INITIAL_WEIGHT_COUNT = 64

type MomentBound = Callable[[arb], arb]
"""Maps a radius r to an upper bound on m_k / r^k over a block."""


class Window(NamedTuple):
    """`values` * `scale` are lower bounds on c_k r^k for k = first, first + stride, ...

    Over the requested degrees, the true values exceed them by at most `error_bound` in total.
    """

    first: int
    stride: int
    values: Sequence[Any]
    scale: arb
    error_bound: arb


class GeneratingFunction(ABC):
    """The interface that `BlockSum` uses. A method with the argument `last` uses no weight above that degree."""

    weight_count = max_weight_count = 0
    """The last degree whose weight is computed, and the limit on it. Both are 0 for a closed form."""
    unbounded_reason: str | None = None

    def add_weights(self, last: int) -> None:
        """Compute more weights, so that bounds up to degree `last` tighten."""
        raise ConvergenceError(f"Hermite weights beyond degree {self.weight_count} matter")

    @abstractmethod
    def compute_head(self, D: int) -> list[arb]:
        """Return c_0 to c_D, for D <= 64."""

    @abstractmethod
    def bound_block(
        self, first: int, last: int, slope: float, bound_moment: MomentBound, is_final: bool
    ) -> tuple[arb, float | None]:
        """Bound the sum of m_k c_k over a block in which log m_k has the given `slope`.

        Return the bound, and the log r at which `compute_window` can sum the block, or None if that needs more weights.
        `is_final` asks for more effort, as the block will not be summed.
        """

    @abstractmethod
    def estimate_log_mean(self, log_radius: float, last: int) -> float:
        """Estimate the logarithm of the mean of k under the distribution c_k r^k / C(r)."""

    @abstractmethod
    def compute_window(self, first: int, last: int, radius: arb, bits: int) -> Window:
        """Return c_k r^k for degrees `first` to `last`, to about 2^-bits C(r)."""

    @abstractmethod
    def bound_coefficient_below(self, target: int, last: int) -> tuple[int, arb]:
        """Return an even degree k near `target` and not above it, and a lower bound on c_k."""


class ExpGeneratingFunction(GeneratingFunction):
    """c_k r^k / C(r) is a Poisson distribution of mean x = rate r.

    Chernoff's bound (e x / h)^h holds for the sum of x^k / k! over k >= h if h >= x, and over k <= h if h <= x.
    """

    def __init__(self, rate: Parameter) -> None:
        self._exact_rate, self._rate = rate, approximate(rate, ctx.prec)
        self._log_rate = estimate_log(self._rate)

    def compute_head(self, D: int) -> list[arb]:
        return Exp(self._exact_rate)._enclose_coefficients(D, ctx.prec)

    def bound_block(
        self, first: int, last: int, slope: float, bound_moment: MomentBound, is_final: bool
    ) -> tuple[arb, float | None]:
        if self._rate.is_zero():
            return ZERO, None
        log_radius = min(max(slope, math.log(first) - self._log_rate), math.log(last) - self._log_rate)
        radius = convert_log_radius(log_radius)
        return (self._rate * radius).expm1() * bound_moment(radius), log_radius

    def estimate_log_mean(self, log_radius: float, last: int) -> float:
        return self._log_rate + log_radius

    def compute_window(self, first: int, last: int, radius: arb, bits: int) -> Window:
        mean, log_tolerance = self._rate * radius, (bits + 8) * math.log(2)
        half_width = math.sqrt(2 * float(mean) * log_tolerance) + log_tolerance
        start, end = max(first, int(float(mean) - half_width)), min(last, int(float(mean) + half_width))
        omitted_ends = [start - 1] * (start > first) + [end + 1] * (end < last)
        error_bound = sum(((arb.const_e() * mean / h) ** h for h in omitted_ends), ZERO)
        values = list(accumulate(range(start + 1, end + 1), lambda previous, k: previous * mean / k, initial=ONE))
        return Window(start, 1, values if start <= end else [], mean**start / arb(start + 1).gamma(), error_bound)

    def bound_coefficient_below(self, target: int, last: int) -> tuple[int, arb]:
        degree = target - target % 2
        return degree, self._rate**degree / arb(degree + 1).gamma()


class PowerGeneratingFunction(GeneratingFunction):
    """c_k r^k / C(r) is the distribution of the total degree of n rows, each of degree j with mass b_j r^j."""

    def __init__(self, mu: HermiteExpansion, n: int, D: int, weight_bits: int, max_weight_count: int) -> None:
        mu._validate_weights(D)
        self._mu, self._n, self._D, self._weight_bits = mu, n, D, weight_bits
        self._kernel_bound, self.max_weight_count = mu._build_kernel_bound(), max_weight_count
        self._load_weights(_INITIAL_WEIGHT_COUNT)
        # This radius is smaller than any nonzero parameter, so an infinite bound here is infinite everywhere.
        if not self._kernel_bound(arb((1, -(1 << 18)))).is_finite():
            self.unbounded_reason = f"{mu} gives no bound on its Hermite weights, and D is too high to compute them all"

    def _load_weights(self, count: int) -> None:
        self.weight_count = min(count, self._D)
        self._weights = self._mu._enclose_coefficients(self.weight_count, self._weight_bits)
        self._series = TruncatedSeries(self._weights, self._kernel_bound)

    def add_weights(self, last: int) -> None:
        if self.weight_count >= min(last, self.max_weight_count):
            super().add_weights(last)
        self._load_weights(min(2 * self.weight_count, self.max_weight_count))

    def compute_head(self, D: int) -> list[arb]:
        with track_stage(0, 0):
            return BALL_RING.raise_series(self._weights[: D + 1], self._n)

    def estimate_log_mean(self, log_radius: float, last: int) -> float:
        return self._series.estimate_total_degree(log_radius, self._n, last)[0]

    def _choose_log_radius(self, first: int, last: int, slope: float) -> float:
        """Return the log r that minimizes a block's bound: `slope`, if its saddle point lies inside the block."""
        log_mean = self.estimate_log_mean(slope, last)
        if math.log(first) <= log_mean <= math.log(last):
            return slope
        return self._series.find_saddle_point(first if log_mean < math.log(first) else last, self._n, last)

    def bound_block(
        self, first: int, last: int, slope: float, bound_moment: MomentBound, is_final: bool
    ) -> tuple[arb, float | None]:
        series, n = self._series, self._n

        def minimize_bound(bound_log_kernel: Callable[[arb], arb], start: float) -> arb:
            def evaluate_bound(log_radius: float) -> arb:
                growth = (n * bound_log_kernel(radius := convert_log_radius(log_radius))).expm1()
                return (growth * bound_moment(radius)).upper() if growth.is_finite() else INFINITY

            return evaluate_bound(minimize_convex(lambda x: estimate_log(evaluate_bound(x)), start))

        def bound_log_kernel_with_tail(radius: arb) -> arb:
            log_value = series.evaluate_log(radius, last)
            return log_value + (series.bound_tail(radius, last) / log_value.exp()).log1p()

        if has_weight := series.has_weight_up_to(last):
            radius = convert_log_radius(log_radius := self._choose_log_radius(first, last, slope))
            if (tail := n * series.bound_tail(radius, last)) <= 1:
                return (n * series.evaluate_log(radius, last) + tail).exp() * bound_moment(radius), log_radius
        elif series.is_constant and last <= self.weight_count:
            return ZERO, None
        bounds = [minimize_bound(lambda radius: self._kernel_bound(radius).log(), -1.0)]
        if is_final and has_weight:
            # The tail bound is too weak at the saddle point of the known weights, but may suffice at a smaller radius.
            bounds.append(minimize_bound(bound_log_kernel_with_tail, log_radius))
        return min(bounds, key=estimate_log), None

    def compute_window(self, first: int, last: int, radius: arb, bits: int) -> Window:
        while not (tail := self._n * self._series.bound_tail(radius, last)) <= arb((1, -bits)):
            self.add_weights(last)
        series, stride = self._series, self._series.stride
        total = compute_tilted_power(series.compute_masses(radius, last), self._n, last // stride, bits)
        skipped = max(0, -(-first // stride) - total.first)
        unit, value = arb((1, -total.bits)), (self._n * series.evaluate_log(radius, last)).exp()
        error_bound = value * (total.error_bound * unit + tail.expm1())
        values = total.probabilities.coeffs()[skipped:]
        return Window((total.first + skipped) * stride, stride, values, value * unit, error_bound)

    def _choose_multiplicities(self, degree: int) -> dict[int, int]:
        """Choose how many rows have each degree, in the tilted proportions, for an even total of at most `degree`."""
        series, n = self._series, self._n
        radius = convert_log_radius(series.find_saddle_point(degree, n, degree))
        masses = {j * series.stride: x for j, x in enumerate(series.compute_masses(radius, degree)) if j and x > 0}
        if not masses:
            return {}
        scale = (degree / sum((j * mass for j, mass in masses.items()), ZERO)).min(n / sum(masses.values(), ZERO))
        counts = {j: compute_ball_floor((scale * mass).lower()) for j, mass in masses.items() if scale * mass > 1}
        # The degree that rounding down leaves unused goes to the likeliest rows that fit.
        spare_degree, spare_rows = degree - sum(j * count for j, count in counts.items()), n - sum(counts.values())
        for j in sorted(masses, key=lambda j: -estimate_log(masses[j])):
            if extra := min(spare_degree // j, spare_rows):
                counts[j] = counts.get(j, 0) + extra
                spare_degree, spare_rows = spare_degree - j * extra, spare_rows - extra
        if (degree - spare_degree) % 2:
            counts[next(j for j in counts if j % 2 and counts[j])] -= 1
        return counts

    def bound_coefficient_below(self, target: int, last: int) -> tuple[int, arb]:
        while not self._series.has_weight_up_to(last) and self.weight_count < min(last, MAX_BOUND_WEIGHTS):
            self.add_weights(last)
        counts = self._choose_multiplicities(target) if self._series.has_weight_up_to(target) else {}
        if sum(counts.values()) > self._n:
            return 0, ZERO
        # A long rising factorial is a ratio of gamma functions, which loses the bits of its argument.
        with add_precision(self._n.bit_length()):
            term = compute_multinomial_term(self._n, counts, self._weights, lambda x, count: arb(x).rising(count))
        return sum(j * count for j, count in counts.items()), term
