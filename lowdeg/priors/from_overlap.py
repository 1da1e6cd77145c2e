"""A prior known only by the law of its overlap."""

from fractions import Fraction
from typing import Any

from flint import arb, ctx

from lowdeg._expressions import compute_sign, to_ball
from lowdeg._numeric import ZERO, use_precision
from lowdeg._rings import EXACT_RING, Ring
from lowdeg.errors import LowdegError
from lowdeg.laws.base import NO_SHIFT, Law, require_law
from lowdeg.laws.moments import find_infeasible_order
from lowdeg.priors.base import BuiltInPrior, validate_overlap_moments
from lowdeg.priors.overlap_function import OverlapFunction

_INITIAL_VALIDATED_ORDER = 16


class FromOverlap(BuiltInPrior):
    """Any prior whose overlap <u, u'> has the given law on [-1, 1]. No such law has a negative moment.

    >>> from lowdeg import Discrete
    >>> FromOverlap(Discrete([0, 1], [0.9, 0.1])).overlap_moments(2)[2]
    Fraction(1, 10)
    """

    law: Law

    def __init__(self, law: Law) -> None:
        self._freeze_arguments(law=require_law(law, "law"))
        # Finitely many moments do not prove that the law lies in [-1, 1], but a known support does.
        self.unit_norm = law._support_interval is not None
        if self.free_parameters:
            return
        if law._support_interval is not None and not all(
            end is not None and compute_sign(1 - sign * end) >= 0
            for sign, end in zip((-1, 1), law._support_interval, strict=True)
        ):
            raise self._build_support_error()
        max_degree = _INITIAL_VALIDATED_ORDER if law._max_degree is None else law._max_degree
        with use_precision(64):
            self._enclose_coefficients(min(_INITIAL_VALIDATED_ORDER, max_degree), ctx.prec)

    def _build_support_error(self) -> LowdegError:
        return LowdegError(f"an overlap lies in [-1, 1], but {self.law} has mass outside")

    @property
    def _is_symmetric(self) -> bool:
        return self.law._is_symmetric

    @property
    def _is_certified(self) -> bool:
        return self.law._is_certified

    def _compute_coefficients(self, D: int, ring: Ring) -> list[Any]:
        return self.law._compute_hermite_means(D, ring, NO_SHIFT, Fraction(0))

    def expect(self, f: OverlapFunction) -> arb:
        if self.law._atom_values is None or self.law._components is None:
            raise LowdegError(f"D = infinity needs an overlap with listed atoms, not {self.law}; use a finite D")
        return sum((to_ball(weight) * f(overlap) for weight, overlap, _ in self.law._components), ZERO)

    def _enclose_coefficients(self, D: int, bits: int) -> list[arb]:
        moments = super()._enclose_coefficients(D, bits)
        if (order := next((k for k, moment in enumerate(moments) if moment < 0), None)) is not None:
            raise LowdegError(f"{self.law} has a negative moment of order {order}, which no overlap <u, u'> has")
        if self.law._support_interval is None and self._is_certified:
            # On [-1, 1], (1 - x^2) times the law is a measure too.
            exact = self._compute_coefficients(min(D, 64), EXACT_RING)
            if find_infeasible_order([a - b for a, b in zip(exact, exact[2:], strict=False)]) is not None:
                raise self._build_support_error()
        validate_overlap_moments(moments, str(self))
        return moments
