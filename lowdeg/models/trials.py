"""The interface between models and simulations: the types that the hooks exchange, and the default hooks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from lowdeg._support import Floats
from lowdeg.errors import LowdegError

type Test = Callable[[Any], float]
"""Maps the data to a number that is large under the planted distribution."""
type Method = Callable[[Any], Any]
"""Maps the data to a direction, to a result with a `.direction`, or to None if there is no estimate."""
type View = Callable[[np.random.Generator, bool], Draw]
"""Draws another representation of the data, given a generator and whether to draw from the null."""
type Batch = Callable[[int, np.random.Generator], Floats]
"""Runs the given number of independent trials, and returns their results along the first axis."""

MATRIX_VIEW = "spectral_matrix"
"""The name of the view that holds the symmetric matrix of a model's spectral method. `plot.spectrum` draws it."""


@dataclass(frozen=True, eq=False)
class Draw:
    """One sample of a model."""

    data: Floats
    direction: Floats | None = None
    """The planted unit vector u, or None under the null."""
    vector: Floats | None = None
    """The planted vector v = Y u, in a model that has one."""


class Cost(NamedTuple):
    work: int
    """The number of random values that one trial draws."""
    memory: int
    """The number of bytes that one batch needs."""
    batch: int = 1
    """The number of trials in a batch. The draws depend on it, so it must not depend on the machine."""


class Route[ModelType](ABC):
    """A sampler of a test statistic for several models at once."""

    @property
    @abstractmethod
    def key(self) -> Hashable:
        """Models whose routes have equal keys are sampled together."""

    @abstractmethod
    def cost(self, models: Sequence[ModelType]) -> Cost: ...

    @abstractmethod
    def statistics(self, models: Sequence[ModelType], planted: bool, count: int, rng: np.random.Generator) -> Floats:
        """Run `count` trials, and return the statistics indexed by trial, hypothesis and model.

        The null hypothesis is first, and is the only one unless `planted`. Trials are independent. Within a trial,
        the hypotheses and the models may share random values.
        """


class SimulationProtocol[ModelType]:
    """The implementation of the simulation hooks of `Model`, which documents them. These defaults support nothing.

    Each family of built-in models has a subclass in `lowdeg.simulate.protocols`.
    """

    def __init__(self, model: ModelType) -> None:
        self.model = model

    def build_views(self) -> Mapping[str, View]:
        return {}

    def get_data_size(self) -> int:
        return 0

    def get_scratch_size(self) -> int:
        return 0

    def build_tests(self) -> Mapping[str, Test]:
        return {}

    def build_methods(self) -> Mapping[str, Method]:
        return {}

    def build_reduction(self, method: Method) -> Test:
        raise LowdegError(f"{self.model} cannot turn a method into a test: it has no reduction(method)")

    def find_fast_route(self, test: Test) -> Route[Any] | None:
        return None

    def select_recovery_target(
        self, draw: Draw, direction: Floats, vector: Floats | None
    ) -> tuple[Floats, Floats | None]:
        return direction, draw.direction

    def round_estimate(self, estimate: Floats) -> Floats | None:
        return None

    def build_excess_sampler(self, D: int) -> Batch:
        raise LowdegError(f"{self.model} has no Monte Carlo advantage: it has no excess_estimates(D)")
