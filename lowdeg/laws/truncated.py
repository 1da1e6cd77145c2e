"""A law conditioned on abs(x) <= bound."""

from fractions import Fraction
from functools import cached_property
from typing import Any, cast

import numpy as np

from lowdeg._expressions import Parameter, compute_sign
from lowdeg._parameters import NONNEGATIVE, Number, format_argument
from lowdeg._rings import EXACT_RING, Ring
from lowdeg._support import Floats
from lowdeg.errors import LowdegError
from lowdeg.laws.base import Law, MomentLaw
from lowdeg.laws.components import is_symmetric_mixture
from lowdeg.laws.intervals import (
    Interval,
    Support,
    contains_point,
    intersect_intervals,
)
from lowdeg.laws.kernel import Component
from lowdeg.laws.sampling_error import SampleSet

_MIN_SAMPLED_MASS = 1e-4
_MAX_BATCH_SIZE = 1 << 20


class Truncated(MomentLaw):
    """The result of `law.truncated(bound)`."""

    _domains = {"limit": NONNEGATIVE}
    law: Law
    limit: Parameter

    def __init__(self, law: Law, limit: Number) -> None:
        # Errors name the parameter as `Law.truncated` does.
        self._freeze_arguments(law=law, limit=NONNEGATIVE.parse(limit, "bound"))
        self._interval = -self.limit, self.limit
        if not self.free_parameters and compute_sign(self._mass) <= 0:
            raise LowdegError(f"{law} has no mass within {format_argument(self.limit)} of 0; increase the bound")

    @cached_property
    def _mass(self) -> Parameter:
        return cast(Parameter, self.law._compute_partial_moments(0, EXACT_RING, self._interval)[0])

    @cached_property
    def _contains_support(self) -> bool:
        if self.free_parameters or self._components is not None:
            return False
        ends = self.law._support_interval or self.law._atom_values or (None,)
        return all(end is not None and contains_point(self._interval, end) for end in ends)

    @cached_property
    def _is_symmetric(self) -> bool:
        return self.law._is_symmetric or (self._components is not None and is_symmetric_mixture(self._components))

    @property
    def _is_certified(self) -> bool:
        return self.law._is_certified_when_truncated

    @property
    def _support_interval(self) -> Support:
        return super()._support_interval or intersect_intervals(
            self._interval, self.law._support_interval or (None, None)
        )

    @cached_property
    def _atom_values(self) -> tuple[Parameter, ...] | None:
        if self.free_parameters or self.law._atom_values is None:
            return None
        return tuple(atom for atom in self.law._atom_values if contains_point(self._interval, atom))

    @property
    def _is_discrete(self) -> bool:
        return self.law._is_discrete

    @cached_property
    def _components(self) -> tuple[Component, ...] | None:
        components = self.law._components
        if self.free_parameters or components is None or any(component.variance != 0 for component in components):
            return None
        return tuple(
            Component(weight / self._mass, x) for weight, x, _ in components if contains_point(self._interval, x)
        )

    def _compute_hermite_means(self, D: int, ring: Ring, shift: Parameter, variance: Parameter) -> list[Any]:
        if self._contains_support:
            return self.law._compute_hermite_means(D, ring, shift, variance)
        if self._components is None and not self._is_certified and shift != 0:
            mass, *integrals = self.law._integrate_hermite(D, ring, self._interval, shift, variance)
            return [ring.convert(1), *(integral / mass for integral in integrals)]
        return super()._compute_hermite_means(D, ring, shift, variance)

    def _compute_moments(self, D: int, ring: Ring) -> list[Any]:
        mass, *integrals = self.law._compute_partial_moments(D, ring, self._interval)
        return [
            ring.convert(1),
            *(ring.convert(0) if k % 2 and self._is_symmetric else x / mass for k, x in enumerate(integrals, 1)),
        ]

    def _compute_partial_moments(self, D: int, ring: Ring, interval: Interval) -> list[Any]:
        if compute_sign(interval[0] - self.limit) > 0 or compute_sign(interval[1] + self.limit) < 0:
            return [ring.convert(Fraction(0))] * (D + 1)
        mass = ring.convert(self._mass)
        return [
            x / mass for x in self.law._compute_partial_moments(D, ring, intersect_intervals(interval, self._interval))
        ]

    def _get_sample_sets(self) -> list[SampleSet]:
        if not (samples := self.law._get_sample_sets()):
            return []
        limit, mass = float(self.limit), float(self._mass)
        retained = [(sample, sample.points[np.abs(sample.points) <= limit]) for sample in samples]
        return [
            SampleSet(source.weight * len(x) / len(source.points) / mass, x, source.noise)
            for source, x in retained
            if len(x)
        ]

    def _draw_sample(self, size: int, rng: np.random.Generator) -> Floats:
        if self._components is not None:
            return super()._draw_sample(size, rng)
        if (mass := float(self._mass)) < _MIN_SAMPLED_MASS:
            raise LowdegError(f"{self} retains a mass below {_MIN_SAMPLED_MASS}, too small for rejection sampling")
        batches: list[Floats] = [np.empty(0)]
        remaining_count = size
        while remaining_count > 0:
            batch = self.law.sample(min(_MAX_BATCH_SIZE, int(1.1 * remaining_count / mass) + 16), rng)
            batches.append(batch[np.abs(batch) <= float(self.limit)])
            remaining_count -= len(batches[-1])
        return np.concatenate(batches)[:size]

    def __repr__(self) -> str:
        return f"{self.law}.truncated({format_argument(self.limit)})"
