"""A finite mixture of any laws."""

from collections.abc import Callable, Iterable
from functools import cached_property, partial, reduce
from operator import mul
from typing import Any

import numpy as np
from flint import arb

from lowdeg._expressions import Parameter, apply_operation, to_ball
from lowdeg._numeric import INFINITY, ZERO
from lowdeg._parameters import Number, format_value, is_collection
from lowdeg._rings import Ring
from lowdeg._support import Floats
from lowdeg.errors import LowdegError
from lowdeg.laws.base import HermiteLaw, Law, require_law
from lowdeg.laws.components import (
    NONNEGATIVE_LIST,
    is_symmetric_mixture,
    merge_components,
    sample_indices,
    validate_probabilities,
)
from lowdeg.laws.envelope import MomentGrowth, WeightEnvelope, combine_envelopes
from lowdeg.laws.intervals import Interval, Support, compute_convex_hull
from lowdeg.laws.kernel import Component, KernelBound, compute_extremum
from lowdeg.laws.sampling_error import SampleSet


class Mixture(HermiteLaw):
    """The law `laws[i]` with probability `weights[i]`. The weights must sum to exactly 1.

    >>> from lowdeg import Laplace, Rademacher
    >>> Mixture([Laplace(), Rademacher()], [0.4, 0.6]).moment(4)
    Fraction(3, 1)
    """

    _domains = {"weights": NONNEGATIVE_LIST}
    laws: tuple[Law, ...]
    weights: tuple[Parameter, ...]

    def __init__(self, laws: Iterable[Law], weights: Iterable[Number]) -> None:
        if not is_collection(laws):
            raise LowdegError(f"laws must be a list of laws, not {format_value(laws)}")
        members = tuple(require_law(law, f"laws[{index}]") for index, law in enumerate(laws))
        self._freeze_arguments(laws=members, weights=weights)
        validate_probabilities(self.weights, laws=members)
        nonzero = [(law, weight) for law, weight in zip(members, self.weights, strict=True) if weight != 0]
        self._laws, self._weights = [law for law, _ in nonzero], [weight for _, weight in nonzero]

    def _compute_weighted_sum(self, ring: Ring, compute_sequence: Callable[[Law], list[Any]]) -> list[Any]:
        weights = [ring.convert(weight) for weight in self._weights]
        return [sum(map(mul, weights, column)) for column in zip(*map(compute_sequence, self._laws), strict=True)]

    def _compute_hermite_means(self, D: int, ring: Ring, shift: Parameter, variance: Parameter) -> list[Any]:
        return self._compute_weighted_sum(ring, lambda law: law._compute_hermite_means(D, ring, shift, variance))

    def _compute_partial_moments(self, D: int, ring: Ring, interval: Interval) -> list[Any]:
        return self._compute_weighted_sum(ring, lambda law: law._compute_partial_moments(D, ring, interval))

    @cached_property
    def _components(self) -> tuple[Component, ...] | None:
        if any(law._components is None for law in self._laws):
            return None
        return merge_components(
            component._replace(weight=weight * component.weight)
            for law, weight in zip(self._laws, self._weights, strict=True)
            for component in law._components or ()
        )

    @cached_property
    def _is_symmetric(self) -> bool:
        return all(law._is_symmetric for law in self._laws) or (
            self._components is not None and is_symmetric_mixture(self._components)
        )

    @property
    def _matched_moment_order(self) -> int:
        return min(law._matched_moment_order for law in self._laws)

    @property
    def _max_degree(self) -> int | None:
        return min((law._max_degree for law in self._laws if law._max_degree is not None), default=None)

    @property
    def _support_interval(self) -> Support | None:
        supports = [support for law in self._laws if (support := law._support_interval) is not None]
        return compute_convex_hull(supports) if len(supports) == len(self._laws) else None

    @property
    def _atom_values(self) -> tuple[Parameter, ...] | None:
        atom_lists = [law._atom_values for law in self._laws]
        return (
            None if None in atom_lists else tuple(dict.fromkeys(atom for atoms in atom_lists for atom in atoms or ()))
        )

    @property
    def _is_discrete(self) -> bool:
        return all(law._is_discrete for law in self._laws)

    @cached_property
    def _divergence_radius(self) -> Parameter | None:
        """The minimum over the members, as each member's density is at most a multiple of the mixture's."""
        radii = [radius for law in self._laws if (radius := law._divergence_radius) is not None]
        return compute_extremum("min", radii) if radii else None

    def _get_sample_sets(self) -> list[SampleSet]:
        return [
            sample._replace(weight=float(weight) * sample.weight)
            for law, weight in zip(self._laws, self._weights, strict=True)
            for sample in law._get_sample_sets()
        ]

    def _build_kernel_bound(self) -> KernelBound:
        if self._components is not None:
            return super()._build_kernel_bound()
        weights = [to_ball(weight) for weight in self._weights]
        bounds = [law._build_kernel_bound() for law in self._laws]

        def bound_kernel(t: arb) -> arb:
            norm = sum(map(mul, weights, (member_bound(t).sqrt() for member_bound in bounds)), ZERO)
            return norm * norm if norm.is_finite() else INFINITY

        return bound_kernel

    def _draw_sample(self, size: int, rng: np.random.Generator) -> Floats:
        indices, values = sample_indices(self._weights, size, rng), np.empty(size)
        for index, law in enumerate(self._laws):
            values[indices == index] = law.sample(int(np.count_nonzero(indices == index)), rng)
        return values

    def _bound_moment_growth(self) -> MomentGrowth | None:
        if len(growths := list(filter(None, (law._bound_moment_growth() for law in self._laws)))) < len(self._laws):
            return None
        proof = (
            " ".join(dict.fromkeys(x.proof for x in growths)) + " A mixture has the largest $K$ and $p$ of its members."
        )
        scale = reduce(partial(apply_operation, "max"), (x.scale for x in growths))
        return MomentGrowth(scale, max(x.power for x in growths), proof)

    def _build_envelope(self, j0: int) -> WeightEnvelope:
        if self._envelope_components:
            return super()._build_envelope(j0)
        envelopes = [law._get_envelope(j0) for law in self._laws]
        proofs = list(dict.fromkeys(x.proof for x in envelopes))
        proof = (
            "Each member of the mixture has its own envelope. "
            + " ".join(filter(None, proofs))
            + " By the Cauchy--Schwarz "
            "inequality, $C$ members with masses $w$ have at most $C$ times the sum of $w^2$ times their weights."
        )
        return WeightEnvelope(combine_envelopes(self._weights, envelopes), None if None in proofs else proof)
