"""Random signs, dense and sparse."""

from fractions import Fraction

from lowdeg._expressions import Parameter, make_square_root
from lowdeg._parameters import POSITIVE_PROBABILITY, Number
from lowdeg.laws.base import ComponentLaw
from lowdeg.laws.kernel import Component


class Rademacher(ComponentLaw):
    """+1 or -1, each with probability 1/2."""

    _is_symmetric = True
    _matched_moment_order = 2

    def _build_components(self) -> list[Component]:
        return [Component(Fraction(1, 2), Fraction(sign)) for sign in (-1, 1)]


class SparseRademacher(ComponentLaw):
    """+-1/sqrt(rho) with probability `rho` in (0, 1], and else 0. Its first weight is b_4 = (1/rho - 3)^2 / 24.

    >>> SparseRademacher(0.01).moment(4)
    Fraction(100, 1)
    """

    _is_symmetric = True
    _matched_moment_order = 2
    _domains = {"rho": POSITIVE_PROBABILITY}
    rho: Parameter

    def __init__(self, rho: Number) -> None:
        self._freeze_arguments(rho=rho)

    def _build_components(self) -> list[Component]:
        half, atom = self.rho / 2, make_square_root(1 / self.rho)
        return [Component(half, -atom), Component(1 - self.rho, Fraction(0)), Component(half, atom)]
