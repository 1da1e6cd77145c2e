"""A law on finitely many points."""

from collections.abc import Iterable

from lowdeg._expressions import Parameter
from lowdeg._parameters import Number
from lowdeg.laws.base import ComponentLaw
from lowdeg.laws.components import NONNEGATIVE_LIST, REAL_LIST, validate_probabilities
from lowdeg.laws.kernel import Component


class Discrete(ComponentLaw):
    """The value `atoms[i]` with probability `weights[i]`. The weights must sum to exactly 1.

    >>> Discrete([-1, 0.5, 3], [0.7, 0.2, 0.1]).moment(1)
    Fraction(-3, 10)
    """

    _domains = {"atoms": REAL_LIST, "weights": NONNEGATIVE_LIST}
    atoms: tuple[Parameter, ...]
    weights: tuple[Parameter, ...]

    def __init__(self, atoms: Iterable[Number], weights: Iterable[Number]) -> None:
        self._freeze_arguments(atoms=atoms, weights=weights)
        validate_probabilities(self.weights, atoms=self.atoms)

    def _build_components(self) -> Iterable[Component]:
        return map(Component, self.weights, self.atoms)
