"""Samples of a model's data, and tasks that sample a test statistic under both hypotheses."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from lowdeg._parameters import Number, format_value, parse_choice
from lowdeg._support import Floats
from lowdeg.errors import LowdegError
from lowdeg.laws.base import reject_overflow
from lowdeg.models.base import Model
from lowdeg.models.trials import Cost, Draw, Method, Route, Test
from lowdeg.queries.requests import collect_parameter_values
from lowdeg.simulate.options import Params, parse_seed, resolve_test
from lowdeg.simulate.runner import Task, require_memory

# The number of arrays of the data's size that exist at once.
_SAMPLER_COPY_COUNT, _ALGORITHM_COPY_COUNT = 3, 6
# These are part of each batch's seed, so a change would invalidate every checkpoint.
TRIAL_STREAM, CALIBRATION_STREAM, EXTRA_CALIBRATION_STREAM = 0, 1, 2


def draw_sample(model: Model, rng: np.random.Generator, null: bool = False) -> Draw:
    """Call `model.sample`, and validate its result."""
    with reject_overflow(model):
        draw = model.sample(rng, null)
    if not isinstance(draw, Draw):
        raise LowdegError(f"sample(rng, null) of {model} must return a simulate.Draw, not a {type(draw).__name__}")
    return draw


def estimate_sample_cost(model: Model, is_named_algorithm: bool) -> Cost:
    """Estimate the cost of one trial on a full sample. The scratch memory of a user's function is unknown."""
    size = model.data_size()
    float_count = (
        _ALGORITHM_COPY_COUNT * size + model.scratch_size() if is_named_algorithm else _SAMPLER_COPY_COUNT * size
    )
    return Cost(size, 8 * float_count)


def sample(
    model: Model,
    seed: Number | np.random.Generator | None = None,
    *,
    null: bool = False,
    view: str | None = None,
    params: Params = None,
    **values: Number,
) -> Draw:
    """Draw once from P, or from Q if `null`. The result has `.data`, and the planted `.direction` and `.vector`.

    `seed` is an integer or a generator; without it, every call differs. `values` and `params` bind free parameters.
    For a planted direction, `view` is "subspace" for Y = B R, or "orthonormal" or "any_basis" for another basis of
    the span of Y's columns.

    >>> import lowdeg as ld
    >>> draw = sample(ld.PlantedDirection(ld.Rademacher(), ld.Sphere(5), 100), seed=1)
    >>> draw.data.shape, np.allclose(draw.data @ draw.direction, draw.vector)
    ((100, 5), True)
    """
    bindings = collect_parameter_values([model], params, values, ("seed", "null", "view"))
    model = model.at(bindings)
    model._require_bound()
    if not isinstance(null, (bool, np.bool_)):
        raise LowdegError(f"null must be True or False, not {format_value(null)}")
    rng = np.random.default_rng(seed if seed is None or isinstance(seed, np.random.Generator) else parse_seed(seed))
    require_memory(estimate_sample_cost(model, is_named_algorithm=view is not None).memory)
    if view is None:
        return draw_sample(model, rng, null)
    if not (views := model.views()):
        raise LowdegError(f"{model} has no other views; omit view")
    return views[parse_choice(view, "view", views)](rng, null)


def _validate_statistic(value: object) -> float:
    number = np.asarray(value)
    if number.size != 1 or number.dtype.kind not in "biuf" or np.isnan(number):
        raise LowdegError(f"the test must return one real number, not {format_value(value)}")
    return float(number.item())


@dataclass(frozen=True, eq=False)
class _FullSampleRoute(Route[Model]):
    """The fallback route, which calls `test` on independent samples."""

    test: Test
    is_named_algorithm: bool

    @property
    def key(self) -> Hashable:
        return self

    def cost(self, models: Sequence[Model]) -> Cost:
        return estimate_sample_cost(models[0], self.is_named_algorithm)

    def statistics(self, models: Sequence[Model], planted: bool, count: int, rng: np.random.Generator) -> Floats:
        def draw_statistics(null: bool) -> list[float]:
            return [_validate_statistic(self.test(draw_sample(model, rng, null).data)) for model in models]

        return np.array([[draw_statistics(null) for null in (True, False)[: 1 + planted]] for _ in range(count)])


class StatisticSampler:
    """Samples a test statistic by each model's fastest route. Models with equal route keys share their draws."""

    def __init__(self, models: Sequence[Model], test: str | Test, method: str | Method | None) -> None:
        groups: dict[Hashable, tuple[Route[Any], list[int]]] = {}
        for index, model in enumerate(models):
            function = resolve_test(model, test, method)
            route = model.fast_route(function) or _FullSampleRoute(function, isinstance(test, str))
            groups.setdefault(route.key, (route, []))[1].append(index)
        self._groups = [(route, [models[index] for index in indices]) for route, indices in groups.values()]
        self._model_order = np.argsort(np.concatenate([indices for _, indices in groups.values()]))

    def build_tasks(self, trial_count: int, stream: int = TRIAL_STREAM) -> list[Task]:
        """Build a task for each group. `TRIAL_STREAM` samples both hypotheses, and the others only the null."""
        planted = stream == TRIAL_STREAM
        return [
            Task(
                partial(route.statistics, models, planted),
                trial_count,
                (1 + planted, len(models)),
                route.cost(models),
                stream,
            )
            for route, models in self._groups
        ]

    def merge_results(self, results: Sequence[Floats]) -> Floats:
        """Merge the results of `build_tasks` into one array, indexed by hypothesis, then trial, then model."""
        return np.concatenate(results, axis=2)[..., self._model_order].swapaxes(0, 1)
