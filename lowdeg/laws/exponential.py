"""Laws with exponential tails. Their weights grow like j!, so phi converges nowhere."""

from fractions import Fraction
from typing import Any

import numpy as np

from lowdeg._expressions import Parameter, make_square_root
from lowdeg._rings import Ring
from lowdeg._support import Floats
from lowdeg.laws.base import HermiteLaw
from lowdeg.laws.envelope import E, MomentGrowth
from lowdeg.laws.intervals import Interval, integrate_exponential_powers
from lowdeg.laws.moments import evaluate_hermite


class Exponential(HermiteLaw):
    """An exponential variable of rate 1, minus 1: mean 0, variance 1, and E exp(t x) = exp(-t) / (1 - t).

    >>> Exponential().moment(3)
    Fraction(2, 1)
    """

    _matched_moment_order = 2
    _divergence_radius = Fraction(0)
    _support_interval = (Fraction(-1), None)

    def _compute_hermite_means(self, D: int, ring: Ring, shift: Parameter, variance: Parameter) -> list[Any]:
        means = evaluate_hermite(D, ring, -1 - shift, variance)
        for k in range(1, D + 1):
            means[k] += k * means[k - 1]
        return means

    def _compute_partial_moments(self, D: int, ring: Ring, interval: Interval) -> list[Any]:
        return integrate_exponential_powers(D, ring, interval, Fraction(-1), Fraction(1))

    def _draw_sample(self, size: int, rng: np.random.Generator) -> Floats:
        return rng.standard_exponential(size) - 1

    def _bound_moment_growth(self) -> MomentGrowth:
        return MomentGrowth(
            Fraction(1), Fraction(1), r"The law has $\mathbb{E}|x|^j \le j! / e + 1 / (j + 1) \le j! \le j^j$."
        )


class Laplace(HermiteLaw):
    """The two-sided exponential law with mean 0 and variance 1: E exp(t x) = 1 / (1 - t^2 / 2).

    >>> Laplace().moment(4)
    Fraction(6, 1)
    """

    _is_symmetric = True
    _matched_moment_order = 2
    _divergence_radius = Fraction(0)
    _support_interval = (None, None)

    def _compute_hermite_means(self, D: int, ring: Ring, shift: Parameter, variance: Parameter) -> list[Any]:
        means = evaluate_hermite(D, ring, -shift, variance)
        for k in range(2, D + 1):
            means[k] += k * (k - 1) // 2 * means[k - 2]
        return means

    def _compute_partial_moments(self, D: int, ring: Ring, interval: Interval) -> list[Any]:
        right, left = (
            integrate_exponential_powers(D, ring, half_interval, Fraction(0), make_square_root(Fraction(2)))
            for half_interval in (interval, (-interval[1], -interval[0]))
        )
        return [(right[k] + (-1) ** k * left[k]) / 2 for k in range(D + 1)]

    def _draw_sample(self, size: int, rng: np.random.Generator) -> Floats:
        return rng.laplace(scale=0.5**0.5, size=size)

    def _bound_moment_growth(self) -> MomentGrowth:
        proof = r"The law has $\mathbb{E}|x|^j = j! / 2^{j/2} \le (j / \sqrt{2})^j$."
        return MomentGrowth(make_square_root(Fraction(1, 2)), Fraction(1), proof)

    def _get_lower_envelope(self) -> tuple[Parameter, Parameter, Fraction]:
        """For j = 2m >= 4, E He_j / j! is 2^-m times the sum of (-1)^i / i! over i <= m, which is at least 1/3."""
        return Fraction(1, 9), 1 / (2 * E), Fraction(1)
