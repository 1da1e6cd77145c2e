"""A finite mixture of Gaussians."""

from collections.abc import Iterable

from lowdeg._expressions import Parameter
from lowdeg._parameters import Number
from lowdeg.laws.base import ComponentLaw
from lowdeg.laws.components import NONNEGATIVE_LIST, REAL_LIST, validate_probabilities
from lowdeg.laws.kernel import Component


class GaussianMixture(ComponentLaw):
    """N(`means[i]`, `variances[i]`) with probability `weights[i]`. A variance of 0 is an atom.

    >>> GaussianMixture([-0.6, 0.6], [0.64, 0.64], [0.5, 0.5]).moment(2)
    Fraction(1, 1)
    """

    _domains = {"means": REAL_LIST, "variances": NONNEGATIVE_LIST, "weights": NONNEGATIVE_LIST}
    means: tuple[Parameter, ...]
    variances: tuple[Parameter, ...]
    weights: tuple[Parameter, ...]

    def __init__(self, means: Iterable[Number], variances: Iterable[Number], weights: Iterable[Number]) -> None:
        self._freeze_arguments(means=means, variances=variances, weights=weights)
        validate_probabilities(self.weights, means=self.means, variances=self.variances)

    def _build_components(self) -> Iterable[Component]:
        return map(Component, self.weights, self.means, self.variances)
