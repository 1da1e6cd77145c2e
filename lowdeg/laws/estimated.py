"""Laws whose moments are estimated numerically, and so are not certified."""

import math
from abc import abstractmethod
from fractions import Fraction
from functools import cached_property, partial
from typing import Any

from flint import arb, ctx

from lowdeg._expressions import ESTIMATE, OpaqueConstant, Parameter
from lowdeg._numeric import DivergentMomentError, Tail, use_precision
from lowdeg._rings import Ring
from lowdeg.errors import LowdegError
from lowdeg.laws.base import MomentLaw
from lowdeg.laws.intervals import Interval
from lowdeg.laws.moments import convert_moments_to_means

MAX_ESTIMATED_DEGREE = 256
_BITS_STEP, _MAX_BITS = 64, 448


class EstimatedLaw(MomentLaw):
    """A law with estimated moments. A subclass defines `_tails` and `_estimate_moments`."""

    _is_certified = False
    _mass_tolerance = 1e-11
    """A total mass this close to 1 is attributed to rounded constants, and its error is added to each moment."""

    @cached_property
    def _center(self) -> Fraction:
        """The origin of the estimated moments. One near the mass avoids cancellation."""
        return Fraction(0)

    @cached_property
    @abstractmethod
    def _tails(self) -> dict[int, Tail]:
        """The tail at each infinite end of the support, keyed by the sign of that end."""

    @cached_property
    def _max_degree(self) -> int | None:
        order = min((tail.max_order for tail in self._tails.values() if tail.is_power_law), default=math.inf)
        return int(order) if 0 <= order < math.inf else None

    @abstractmethod
    def _estimate_moments(self, D: int, bits: int, interval: Interval | None) -> list[arb]:
        """Return E[(x - center)^k; x in `interval`] for k <= D. Each radius is an error estimate."""

    def _build_missing_moment_error(self, order: int) -> LowdegError:
        if order == 0:
            return LowdegError(f"the total mass of {self} is infinite, or converges too slowly; check its support")
        return LowdegError(
            f"the moment of order {order} of {self} is missing, or converges too slowly to compute; "
            f"keep D below {order}, or use .truncated(bound)"
        )

    def _estimate_at_two_precisions(self, D: int, bits: int, interval: Interval | None) -> list[arb]:
        """Return the estimates, widened by their difference at two precisions and by the error of the total mass."""
        cache: dict[Interval | None, tuple[int, list[arb]]] = self.__dict__.setdefault("_estimates", {})
        cached_bits, moments = cache.get(interval, (0, []))
        if cached_bits < bits or len(moments) <= D:
            with use_precision(2 * bits + 128):
                try:
                    if interval is None and (order := min([D, *(x.max_order for x in self._tails.values())])) < D:
                        raise DivergentMomentError(int(max(0, order + 1)))
                    coarse, fine = (self._estimate_moments(D, precision, interval) for precision in (bits, bits + 32))
                except DivergentMomentError as error:
                    raise self._build_missing_moment_error(error.order) from None
                moments = [x + arb(0, (x.mid() - y.mid()).abs_upper()) for x, y in zip(fine, coarse, strict=True)]
                mass_error = (moments if interval is None else self._estimate_at_two_precisions(0, bits, None))[0] - 1
                if not abs(mass_error) < max(self._mass_tolerance, min(1e-3, 4 * float(mass_error.rad()))):
                    mass = (mass_error + 1).mid().str(10 if abs(mass_error) > 1e-6 else 15, radius=False)
                    raise LowdegError(
                        f"the total mass found for {self} is {mass}, not 1. Normalize it; or, if a narrow "
                        "peak was missed, give FromDensity the support (low, peak, high)"
                    )
                moments = [x * arb(1, (mass_error + mass_error.mid()).abs_upper()) for x in moments]
            cache[interval] = bits, moments
        return moments

    def _estimate_moment(self, k: int, D: int, interval: Interval | None) -> arb:
        bits = min(ctx.prec, _MAX_BITS + 2 * D)
        return self._estimate_at_two_precisions(D, bits + -bits % _BITS_STEP, interval)[k]

    def _convert_estimates(self, D: int, ring: Ring, interval: Interval | None) -> list[Any]:
        if self.free_parameters:
            raise LowdegError(f"{self} is evaluated by quadrature, which needs a value for each parameter")
        if D > MAX_ESTIMATED_DEGREE:
            raise LowdegError(f"{self} is evaluated by quadrature, so D must be at most {MAX_ESTIMATED_DEGREE}")
        with use_precision(_BITS_STEP):
            # A missing moment or a missing mass is rejected now, not when a ball is first needed.
            self._estimate_moment(0, D, interval)
        moments = [
            ring.convert(OpaqueConstant(ESTIMATE, partial(self._estimate_moment, k, D, interval))) for k in range(D + 1)
        ]
        return [ring.convert(Fraction(1)), *moments[1:]] if interval is None else moments

    def _compute_hermite_means(self, D: int, ring: Ring, shift: Parameter, variance: Parameter) -> list[Any]:
        if self._center == 0:
            return super()._compute_hermite_means(D, ring, shift, variance)
        return convert_moments_to_means(self._convert_estimates(D, ring, None), ring, shift - self._center, variance)

    def _compute_moments(self, D: int, ring: Ring) -> list[Any]:
        return convert_moments_to_means(self._convert_estimates(D, ring, None), ring, -self._center, Fraction(0))

    def _compute_partial_moments(self, D: int, ring: Ring, interval: Interval) -> list[Any]:
        return self._integrate_hermite(D, ring, interval, Fraction(0), Fraction(0))

    def _integrate_hermite(
        self, D: int, ring: Ring, interval: Interval, shift: Parameter, variance: Parameter
    ) -> list[Any]:
        return convert_moments_to_means(
            self._convert_estimates(D, ring, interval), ring, shift - self._center, variance
        )
