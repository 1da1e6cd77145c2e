"""phi(t) truncated to its first weights, with a proved bound on the remainder.

No weight is negative, so for r <= R the sum of b_j r^j over j > J is at most (phi(R) - 1) (r / R)^(J + 1). Floats only
choose the radii, and every choice gives a valid bound.
"""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from flint import arb, arb_poly

from lowdeg._numeric import INFINITY, MAX_SEARCH_STEPS, ONE, ZERO, convert_log_radius, estimate_log, minimize_convex
from lowdeg._rings import BALL_RING
from lowdeg.laws.kernel import KernelBound

_MAX_NEWTON_STEP = 100.0


class TruncatedSeries:
    """The weights b_0 to b_degree. A method with `max_degree` uses no weight above that degree."""

    def __init__(self, weights: Sequence[arb], kernel_bound: KernelBound) -> None:
        self.degree = len(weights) - 1
        stride = BALL_RING.find_stride(weights)
        self.is_constant = stride == len(weights)
        self.stride = 1 if self.is_constant else stride
        self._weights = weights[:: self.stride]
        self._kernel_bound = kernel_bound
        self._nonconstant_part = arb_poly([ZERO, *self._weights[1:]])
        logs = np.array([estimate_log(weight) for weight in self._weights[1:]])
        (nonzero,) = np.nonzero(logs > -math.inf)
        self._degrees, self._log_weights = (nonzero + 1.0) * self.stride, logs[nonzero]

    def has_weight_up_to(self, max_degree: int) -> bool:
        return len(self._degrees) > 0 and int(self._degrees[0]) <= max_degree

    def compute_masses(self, radius: arb, max_degree: int) -> list[arb]:
        """Return b_j `radius`^j for j = 0, stride, 2 stride, ..."""
        step, scale, masses = radius**self.stride, ONE, []
        for weight in self._weights[: max_degree // self.stride + 1]:
            masses.append(weight * scale)
            scale *= step
        return masses

    def evaluate_log(self, radius: arb, max_degree: int) -> arb:
        """Return log phi(`radius`) of the truncated series, with relative accuracy even where phi is close to 1."""
        value: arb = self._nonconstant_part.truncate(min(max_degree, self.degree) // self.stride + 1)(
            radius**self.stride
        )
        return value.log1p()

    @cached_property
    def _envelope(self) -> tuple[arb, arb]:
        """A radius R, and a bound on phi(R) - 1, that make the tail bound small."""

        def estimate_log_tail(log_radius: float) -> float:
            return estimate_log(self._kernel_bound(convert_log_radius(log_radius))) - (self.degree + 1) * log_radius

        # The best R is near the radius at which the last b_j R^j stop decreasing.
        half = len(self._degrees) // 2
        span = self._degrees[-1] - self._degrees[half] if half else 0
        guess = min(-0.5, float((self._log_weights[half] - self._log_weights[-1]) / span)) if span else -0.5
        radius = convert_log_radius(minimize_convex(estimate_log_tail, guess))
        return radius, self._kernel_bound(radius) - 1

    def bound_tail(self, radius: arb, max_degree: int) -> arb:
        """Bound the sum of b_j `radius`^j over degree < j <= `max_degree`."""
        if max_degree <= self.degree:
            return ZERO
        outer_radius, mass = self._envelope
        if not (radius <= outer_radius and mass.is_finite()):
            return INFINITY
        return (mass * (radius / outer_radius) ** (self.degree + 1)).upper()

    def estimate_total_degree(self, log_radius: float, n: int, max_degree: int) -> tuple[float, float]:
        """Return the log of the mean total degree of `n` rows tilted by r, and its derivative in log r."""
        weight_count = np.searchsorted(self._degrees, min(max_degree, self.degree), side="right")
        degrees = self._degrees[:weight_count]
        logs = self._log_weights[:weight_count] + log_radius * degrees
        max_log = float(logs.max())
        masses = np.exp(np.maximum(logs - max_log, -700))
        log_phi = float(np.logaddexp(0, max_log + math.log(masses.sum())))
        masses *= degrees
        first_moment = float(masses.sum())
        log_mean = max_log + math.log(first_moment) - log_phi
        return math.log(n) + log_mean, float(masses @ degrees) / first_moment - math.exp(log_mean)

    def find_saddle_point(self, degree: int, n: int, max_degree: int) -> float:
        """Find the log r at which `n` rows have a mean total degree near `degree`, by safeguarded Newton steps."""
        weight_count = np.searchsorted(self._degrees, min(max_degree, self.degree), side="right")
        # No single weight may contribute more than `degree` to the mean.
        single_weight_limits = (
            math.log(degree) - math.log(n) - np.log(self._degrees) - self._log_weights
        ) / self._degrees
        guess = float(single_weight_limits[:weight_count].min())
        low, high, max_step = -math.inf, math.inf, 1 / float(self._degrees[weight_count - 1])
        for _ in range(MAX_SEARCH_STEPS):
            log_mean, slope = self.estimate_total_degree(guess, n, max_degree)
            error = log_mean - math.log(degree)
            # The total degree has variance `slope * degree`; aim within half a standard deviation.
            if error**2 * degree <= 0.25 * max(slope, 1 / degree):
                break
            if error < 0 and slope < 1e-9:
                # Every row has the maximum degree, so a larger radius cannot increase the mean.
                break
            low, high = (low, guess) if error > 0 else (guess, high)
            max_step = min(4 * max_step, _MAX_NEWTON_STEP)
            guess -= max(-max_step, min(max_step, error / max(slope, 1e-12)))
            if not low <= guess <= high:
                guess = (low + high) / 2
        return guess
