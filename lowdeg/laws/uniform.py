"""The uniform law."""

from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb

from lowdeg._expressions import Parameter, make_square_root
from lowdeg._numeric import INFINITY, ONE
from lowdeg._rings import Ring
from lowdeg._support import Floats
from lowdeg.laws.base import HermiteLaw
from lowdeg.laws.intervals import Interval, integrate_powers, intersect_intervals
from lowdeg.laws.kernel import KernelBound, build_bounded_support_kernel_bound
from lowdeg.laws.moments import evaluate_hermite, list_hermite_values

_HALF_WIDTH = make_square_root(Fraction(3))


class Uniform(HermiteLaw):
    """Uniform on [-sqrt(3), sqrt(3)], which has mean 0 and variance 1.

    >>> Uniform().moment(4)
    Fraction(9, 5)
    """

    _is_symmetric = True
    _matched_moment_order = 2
    _support_interval = (-_HALF_WIDTH, _HALF_WIDTH)

    def _compute_hermite_means(self, D: int, ring: Ring, shift: Parameter, variance: Parameter) -> list[Any]:
        """Integrate He_k by its antiderivative He_(k+1) / (k + 1)."""
        if shift == 0:
            ratios = list_hermite_values(D + 1, 1, ring.convert(variance), ring.convert(1), ring.convert(3))
            return [ring.convert(0) if k % 2 else ratios[k + 1] / (k + 1) for k in range(D + 1)]
        low, high = (evaluate_hermite(D + 1, ring, x - shift, variance) for x in self._support_interval)
        length = ring.convert(2 * _HALF_WIDTH)
        return [(high[k] - low[k]) / (length * k) for k in range(1, D + 2)]

    def _evaluate_endpoint_kernel(self, t: arb) -> arb:
        """Return phi(1) = phi(-1), the integral of the squared density divided by the Gaussian density."""
        return arb.pi() / 6 * arb(1.5).sqrt().erfi() if abs(t) == 1 else INFINITY

    def _build_kernel_bound(self) -> KernelBound:
        bound, at_one = build_bounded_support_kernel_bound(_HALF_WIDTH), self._evaluate_endpoint_kernel(ONE).upper()
        return lambda t: min(bound(t).upper(), at_one if t <= 1 else INFINITY)

    def _compute_partial_moments(self, D: int, ring: Ring, interval: Interval) -> list[Any]:
        length = ring.convert(2 * _HALF_WIDTH)
        return [x / length for x in integrate_powers(D, ring, intersect_intervals(interval, self._support_interval))]

    def _draw_sample(self, size: int, rng: np.random.Generator) -> Floats:
        return rng.uniform(-(3**0.5), 3**0.5, size)
