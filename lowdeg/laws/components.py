"""Finite mixtures of Gaussians, an atom being a Gaussian of variance 0. Most named laws are of this kind."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from operator import add
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lowdeg._expressions import Parameter, approximate, get_free_names, is_equal, subtract_exactly
from lowdeg._parameters import Constraint, Domain, Number, format_value, parse_real_list
from lowdeg._rings import Ring
from lowdeg._support import Floats
from lowdeg.errors import LowdegError
from lowdeg.laws.intervals import Interval, integrate_gaussian_powers
from lowdeg.laws.kernel import Component
from lowdeg.laws.moments import list_hermite_values


class ListDomain(Domain):
    """Nonempty lists of real numbers, each of which is `at_least` or more."""

    def parse(self, value: Number, name: str) -> Any:
        return parse_real_list(value, name, at_least=self.at_least)

    def iterate_constraints(self, value: Any) -> Iterator[Constraint]:
        for item in value:
            yield from super().iterate_constraints(item)


REAL_LIST, NONNEGATIVE_LIST = ListDomain(), ListDomain(at_least=0)


def validate_probabilities(weights: Sequence[Parameter], **parallel_lists: Sequence[object]) -> None:
    """Require that `weights` sum to exactly 1, and that each of `parallel_lists` has one item per weight."""
    for name, items in parallel_lists.items():
        if len(items) != len(weights):
            raise LowdegError(f"there are {len(items)} {name} but {len(weights)} weights; give one weight for each")
    total = sum(weights[1:], weights[0])
    if total != 1 and not get_free_names(total) and not is_equal(total, Fraction(1)):
        raise LowdegError(
            f"weights must sum to 1, not {format_value(total)}; they are not renormalized, so write one third as '1/3'"
        )


def merge_components(components: Iterable[Component]) -> tuple[Component, ...]:
    """Drop components of weight 0, and add the weights of those with equal mean and variance."""
    distinct: dict[tuple[object, ...], Component] = {}
    for component in components:
        if component.weight != 0:
            # Hashing a Fraction takes a modular inverse; its two integers are far cheaper.
            key = tuple([x.as_integer_ratio() if type(x) is Fraction else x for x in component[1:]])
            distinct[key] = (
                Component(distinct[key].weight + component.weight, *component[1:]) if key in distinct else component
            )
    return tuple(distinct.values())


def is_symmetric_mixture(components: Sequence[Component]) -> bool:
    if set(components) == {component._replace(mean=-component.mean) for component in components}:
        return True
    numbers = [number for component in components for number in component]
    if any(map(get_free_names, numbers)) or all(isinstance(number, Fraction) for number in numbers):
        return False
    # Irrational means can be opposite in value although their expressions differ.
    ascending = sorted(
        components, key=lambda component: (approximate(component.variance).mid(), approximate(component.mean).mid())
    )
    descending = sorted(
        components, key=lambda component: (approximate(component.variance).mid(), approximate(-component.mean).mid())
    )
    return all(
        is_equal(a.mean, -b.mean) and is_equal(a.variance, b.variance) and is_equal(a.weight, b.weight)
        for a, b in zip(ascending, descending, strict=True)
    )


def compute_component_means(
    components: Sequence[Component], is_symmetric: bool, D: int, ring: Ring, shift: Parameter, variance: Parameter
) -> list[Any]:
    """Return E He_k(x - shift) of a mixture for k <= D. A symmetric one needs only the squares of its means."""
    uses_squared_means = shift == 0 and is_symmetric
    if uses_squared_means:
        components = merge_components(
            Component(weight, mean**2, component_variance) for weight, mean, component_variance in components
        )
    totals, degrees = [ring.convert(0)] * (D + 1), slice(None, None, 2 if uses_squared_means else 1)
    for component in components:
        # For x ~ N(mean, v), E He_k(x) of variance s is He_k(mean) of variance s - v.
        mean = ring.convert(component.mean if uses_squared_means else subtract_exactly(component.mean, shift))
        x, odd_step_factor = (1, mean) if uses_squared_means else (mean, None)
        residual_variance = ring.convert(subtract_exactly(variance, component.variance))
        means = list_hermite_values(D, x, residual_variance, ring.convert(component.weight), odd_step_factor)
        totals[degrees] = map(add, totals[degrees], means[degrees])
    return totals


def integrate_components(D: int, ring: Ring, interval: Interval, components: Sequence[Component]) -> list[Any]:
    """Return E[x^k; x in `interval`] of a mixture for k <= D."""
    integrals = (integrate_gaussian_powers(D, ring, interval, component) for component in components)
    return [sum(column) for column in zip(*integrals, strict=True)]


def sample_indices(weights: Sequence[Parameter], size: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Return `size` independent indices with probabilities `weights`."""
    return np.searchsorted(np.cumsum(np.array(weights[:-1], dtype=np.float64)), rng.random(size), side="right")


def sample_components(components: Sequence[Component], size: int, rng: np.random.Generator) -> Floats:
    _, means, variances = np.array(components, dtype=np.float64).T
    indices = sample_indices([component.weight for component in components], size, rng)
    values: Floats = means[indices]
    if variances.any():
        values += np.sqrt(variances)[indices] * rng.standard_normal(size)
    return values
