"""The sparse Gaussian law."""

from fractions import Fraction

from lowdeg._expressions import Parameter
from lowdeg._parameters import POSITIVE_PROBABILITY, Number
from lowdeg.laws.base import ComponentLaw
from lowdeg.laws.kernel import Component


class BernoulliGaussian(ComponentLaw):
    """N(0, 1/rho) with probability `rho` in (0, 1], and 0 otherwise. Its fourth moment is 3/rho.

    >>> BernoulliGaussian(0.1).moment(4)
    Fraction(30, 1)
    """

    _is_symmetric = True
    _matched_moment_order = 2
    _domains = {"rho": POSITIVE_PROBABILITY}
    rho: Parameter

    def __init__(self, rho: Number) -> None:
        self._freeze_arguments(rho=rho)

    def _build_components(self) -> list[Component]:
        return [Component(1 - self.rho, Fraction(0)), Component(self.rho, Fraction(0), 1 / self.rho)]
