"""The Gaussian law."""

from fractions import Fraction

from lowdeg._expressions import Parameter
from lowdeg._parameters import NONNEGATIVE, REAL, Number
from lowdeg.laws.base import ComponentLaw
from lowdeg.laws.kernel import Component


class Gaussian(ComponentLaw):
    """N(`mean`, `variance`). Variance 1 + beta gives the spiked Wishart model: phi = (1 - beta^2 t^2)^(-1/2).

    >>> Gaussian(0, 3).hermite_weights(2)
    [Fraction(1, 1), Fraction(0, 1), Fraction(2, 1)]
    """

    _domains = {"mean": REAL, "variance": NONNEGATIVE}
    mean: Parameter
    variance: Parameter

    def __init__(self, mean: Number = 0, variance: Number = 1) -> None:
        self._freeze_arguments(mean=mean, variance=variance)

    def _build_components(self) -> list[Component]:
        return [Component(Fraction(1), self.mean, self.variance)]
