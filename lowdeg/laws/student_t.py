"""Student's t law."""

from fractions import Fraction
from functools import cached_property, partial
from typing import Any

import numpy as np
from flint import arb

from lowdeg._expressions import OpaqueConstant, Parameter, compute_floor, get_free_names, to_ball
from lowdeg._parameters import Domain, Number
from lowdeg._rings import Ring
from lowdeg._support import Floats
from lowdeg.errors import LowdegError
from lowdeg.laws.base import MomentLaw
from lowdeg.laws.intervals import Interval


def _integrate_from_zero(df: Parameter, k: int, end: Parameter) -> arb:
    """Return the integral of x^k times the density from 0 to `end`, which is an incomplete beta function."""
    nu, x = to_ball(df), to_ball(end)
    height = (((nu + 1) / 2).lgamma() - (nu / 2).lgamma()).exp() * ((nu - 2) * arb.pi()).rsqrt()
    series = (-x * x / (nu - 2)).hypgeom_2f1((nu + 1) / 2, arb(k + 1) / 2, arb(k + 3) / 2)
    return height * x ** (k + 1) / (k + 1) * series


class StudentT(MomentLaw):
    """Student's t with `df` > 2 degrees of freedom, scaled to variance 1. Only moments below order `df` exist.

    >>> StudentT(5).moment(4)
    Fraction(9, 1)
    """

    _is_symmetric = True
    _matched_moment_order = 2
    _divergence_radius = Fraction(0)
    _support_interval = (None, None)
    _domains = {"df": Domain(above=2)}
    df: Parameter

    def __init__(self, df: Number) -> None:
        self._freeze_arguments(df=df)

    @cached_property
    def _max_degree(self) -> int | None:
        return None if get_free_names(self.df) else -compute_floor(-self.df) - 1

    def _compute_moments(self, D: int, ring: Ring) -> list[Any]:
        return self._compute_centered_means(D, ring, Fraction(0))

    def _compute_hermite_means(self, D: int, ring: Ring, shift: Parameter, variance: Parameter) -> list[Any]:
        if shift != 0 or (self._max_degree is not None and self._max_degree < D):
            return super()._compute_hermite_means(D, ring, shift, variance)
        return self._compute_centered_means(D, ring, variance)

    def _compute_centered_means(self, D: int, ring: Ring, variance: Parameter) -> list[Any]:
        """Apply Stein's identity E (df - 2 + x^2) f' = (df - 1) E x f to f = He_k. Variance 1 has no cancellation."""
        df, ring_variance, base = (
            ring.convert(self.df),
            ring.convert(variance),
            ring.convert((self.df - 2) * (1 - variance)),
        )
        previous, means = ring.convert(0), [ring.convert(1), ring.convert(0)]
        for k in range(1, D, 2):
            numerator = (base + 2 * (k - 1) * ring_variance) * means[-2] + (k - 1) * (
                k - 2
            ) * ring_variance * ring_variance * previous
            previous = means[-2]
            means += k * numerator / (df - (k + 1)), means[-1]
        return means[: D + 1]

    def _compute_partial_moments(self, D: int, ring: Ring, interval: Interval) -> list[Any]:
        if get_free_names(self.df) or any(map(get_free_names, interval)):
            raise LowdegError(f"a truncated {self} has no closed form; give its parameters values")

        def build_integral(k: int, end: Parameter) -> Any:
            return ring.convert(
                OpaqueConstant("incomplete_beta", partial(_integrate_from_zero, self.df, k, end)) if end else 0
            )

        return [build_integral(k, interval[1]) - build_integral(k, interval[0]) for k in range(D + 1)]

    def _draw_sample(self, size: int, rng: np.random.Generator) -> Floats:
        df = float(self.df)
        return np.asarray(rng.standard_t(df, size) * (1 - 2 / df) ** 0.5)
