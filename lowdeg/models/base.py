"""The base class of testing problems."""

import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from lowdeg._parameters import Description, format_value, reject_rounded_floats
from lowdeg._support import Floats, InstanceDefault, is_built_in, is_overridden
from lowdeg.errors import LowdegError
from lowdeg.links.base import Link
from lowdeg.models.trials import Batch, Draw, Method, Route, SimulationProtocol, Test, View
from lowdeg.priors.base import Prior
from lowdeg.series.base import Series, find_rows

_MIN_DEFAULT_DEGREE = 4


class Model(Description, ABC):
    """A planted distribution P against a null distribution Q.

    A subclass implements `series`. With `sample` it can also be simulated. The other simulation hooks are optional.
    """

    signal: Any = InstanceDefault(None)
    """The name of the constructor argument that makes the problem easier. `explain` reports its thresholds.

    A value that is not a string, such as a numeric field of a subclass, is not this hook.
    """
    _expected_cautions: ClassVar[tuple[str, ...]] = ()
    """The kinds of warning that hold by the definition of this model, which `explain` omits."""
    _protocol_name: ClassVar[str] = "lowdeg.models.trials:SimulationProtocol"
    """The "module:Class" that implements the simulation hooks. It is imported on first use."""

    @abstractmethod
    def series(self) -> Series:
        """Return the terms of Adv^2 by degree. This is also called while parameters are free."""

    def _build_series(self) -> Series:
        """Return `series()`, validated."""
        if is_built_in(type(self)):
            return self.series()
        hook = f"series() of {type(self).__name__}"
        try:
            with reject_rounded_floats():
                series = self.series()
        except LowdegError as error:
            raise type(error)(f"{hook}: {error}") from None
        if not isinstance(series, Series):
            raise LowdegError(f"{hook} must return a Series, such as an Overlap, not {format_value(series)}")
        return series

    def _get_default_degree(self) -> int:
        """Return about log(n)^2, or log(d)^2 for a model without rows, capped at the series' maximum degree."""
        series = self._build_series()
        degree = round(math.log(size[1]) ** 2) if (size := series._get_size()) else 0
        degree = min(max(degree, _MIN_DEFAULT_DEGREE), series._max_summed_degree)
        return degree if series._max_degree is None else min(degree, series._max_degree)

    def cautions(self) -> Mapping[str, str]:
        """Return warnings for `explain` on how this model's advantage can mislead, as text by kind."""
        rows = find_rows(self._build_series())
        return rows.sequence._get_cautions() if rows and isinstance(rows.sequence, Link) else {}

    def sample(self, rng: np.random.Generator, null: bool = False) -> Draw:
        """Draw one sample from P, or from Q if `null`, with the generator `rng`."""
        raise LowdegError(f"{self} cannot be drawn from: it has no sample(rng, null)")

    @cached_property
    def _protocol(self) -> SimulationProtocol[Any]:
        from pkgutil import resolve_name

        protocol_class: type[SimulationProtocol[Any]] = resolve_name(self._protocol_name)
        return protocol_class(self)

    def views(self) -> Mapping[str, View]:
        """Return other representations of the data by name. Each has the signature of `sample`."""
        return self._protocol.build_views()

    def data_size(self) -> int:
        """Return the number of entries in one sample, or 0 if unknown. Memory and work limits are checked with it."""
        return self._protocol.get_data_size()

    def scratch_size(self) -> int:
        """Return the number of entries that the views, tests and methods allocate beyond a few copies of the data."""
        return self._protocol.get_scratch_size()

    def tests(self) -> Mapping[str, Test]:
        """Return test statistics by name. Each maps the data to a number that is large under P."""
        return self._protocol.build_tests()

    def methods(self) -> Mapping[str, Method]:
        """Return recovery methods by name. Each maps the data to an estimate of the planted direction."""
        return self._protocol.build_methods()

    def reduction(self, method: Method) -> Test:
        """Return the test statistic that reduces detection to the recovery method `method`."""
        return self._protocol.build_reduction(method)

    def fast_route(self, test: Test) -> Route[Any] | None:
        """Return a faster sampler of `test`'s value on `sample`, with the same distribution, or None.

        A built-in route restates the built-in samplers, so it is not used if a subclass replaces one of them.
        """
        return None if has_sample_override(self) else self._protocol.find_fast_route(test)

    def recovered(self, draw: Draw, direction: Floats, vector: Floats | None) -> tuple[Floats, Floats | None]:
        """Return the estimate and the true value to compare entrywise.

        `direction` is a method's unit estimate on `draw`, and `vector` is the `.vector` of its result, if any.
        """
        return self._protocol.select_recovery_target(draw, direction, vector)

    def rounded(self, estimate: Floats) -> Floats | None:
        """Return the possible true value nearest to `estimate`, or None unless there are finitely many."""
        return self._protocol.round_estimate(estimate)

    def excess_estimates(self, D: int) -> Batch:
        """Return a sampler of unbiased estimates of Adv^2 - 1 at degree `D` that does not use the key lemma."""
        return self._protocol.build_excess_sampler(D)


def has_sample_override(value: object) -> bool:
    """Return whether `value`, or an argument of it at any depth, overrides `sample` of a concrete built-in class."""
    if isinstance(value, tuple):
        # A sequence argument is homogeneous, and one of numbers can be long.
        return bool(value) and isinstance(value[0], (Description, tuple)) and any(map(has_sample_override, value))
    if not isinstance(value, Description):
        return False
    parent = next(filter(is_built_in, type(value).__mro__))
    is_concrete = not inspect.isabstract(parent) and parent is not Link
    if is_concrete and hasattr(parent, "sample") and is_overridden(value, "sample", parent):
        return True
    return any(map(has_sample_override, value._get_arguments().values()))


def sample_direction(prior: Prior, d: int, rng: np.random.Generator) -> Floats:
    """Draw from `prior`, and check that the result is a unit vector of length `d`."""
    direction = np.asarray(prior.sample(rng), dtype=np.float64)
    if direction.shape != (d,) or not abs(direction @ direction - 1) < 1e-6:
        raise LowdegError(f"sample(rng) of {prior} must return a unit vector of length {d}")
    return direction


def require_model(value: object) -> Model:
    if not isinstance(value, Model):
        raise LowdegError(f"expected a model such as PlantedDirection(mu, prior, n), not {format_value(value)}")
    return value
