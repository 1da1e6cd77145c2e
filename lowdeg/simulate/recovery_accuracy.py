"""The measured accuracy of a method that estimates the planted direction."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from lowdeg._parallel import Scheduler
from lowdeg._parameters import Number
from lowdeg._support import Floats, Progress
from lowdeg.errors import LowdegError
from lowdeg.models.base import Model
from lowdeg.models.trials import Method
from lowdeg.queries.columns import Columns, as_data_frame
from lowdeg.simulate.cells import Cells, Models
from lowdeg.simulate.fingerprint import describe_experiment
from lowdeg.simulate.intervals import compute_binomial_interval, compute_mean_interval
from lowdeg.simulate.options import DEFAULT_ALGORITHM, FilePath, Params, RunOptions, parse_probability, resolve_method
from lowdeg.simulate.protocols.estimates import parse_method_result
from lowdeg.simulate.runner import Task, require_within_limits, run_tasks
from lowdeg.simulate.sampling import draw_sample, estimate_sample_cost
from lowdeg.subspace.span import entrywise_error, squared_overlap

if TYPE_CHECKING:
    import pandas

DEFAULT_TRIALS = 50
_EXACT_TOLERANCE = 1e-6
_RESULT_NAMES = (
    "overlap2",
    "overlap2_low",
    "overlap2_high",
    "entrywise_error",
    "exact_rate",
    "exact_low",
    "exact_high",
)


def _is_exact_after_rounding(model: Model, estimate: Floats, truth: Floats) -> bool:
    roundings = (model.rounded(sign * estimate) for sign in (1, -1))
    return any(x is not None and np.abs(x - truth).max() <= 1e-12 * np.abs(truth).max() for x in roundings)


def _score_trial(model: Model, method: Method, rng: np.random.Generator) -> tuple[float, float, bool]:
    """Return the squared overlap, the entrywise error, and whether the recovery is exact."""
    draw = draw_sample(model, rng)
    if draw.direction is None:
        raise LowdegError(f"{model} has nothing to recover: its draws have no direction")
    # The method gets a copy, since it may modify its argument.
    direction, vector = parse_method_result(method(draw.data.copy()), len(draw.direction))
    if direction is None:
        return 0.0, 1.0, False
    overlap, (estimate, truth) = squared_overlap(direction, draw.direction), model.recovered(draw, direction, vector)
    if truth is None or not truth.any() or not estimate.any():
        return overlap, 1.0, False
    error = entrywise_error(estimate, truth)
    return overlap, error, error <= _EXACT_TOLERANCE or _is_exact_after_rounding(model, estimate, truth)


def _run_trials(model: Model, method: Method, count: int, rng: np.random.Generator) -> Floats:
    return np.array([_score_trial(model, method, rng) for _ in range(count)])


def compute_recovery_columns(
    model: Models,
    params: Params,
    axes: Mapping[str, Number],
    run_options: RunOptions,
    method: str | Method = DEFAULT_ALGORITHM,
    confidence: Number = 0.95,
) -> Columns:
    """Compute the table of `recovery` as arrays by column name, without importing pandas."""
    cells = Cells(model, params, axes, ("method", "confidence"), _RESULT_NAMES)
    confidence = parse_probability(confidence, "confidence")
    tasks = [
        Task(
            partial(_run_trials, bound_model, resolve_method(bound_model, method)),
            run_options.trial_count,
            (3,),
            estimate_sample_cost(bound_model, is_named_algorithm=isinstance(method, str)),
        )
        for bound_model in cells.models
    ]
    require_within_limits(tasks, run_options.workers.jobs)
    predictions = cells.compute_prediction_columns()
    results = run_tasks(tasks, run_options, lambda: describe_experiment("recovery", cells.models, method=method))
    overlaps, errors, is_exact = np.transpose(results)
    return predictions | cells.build_result_columns(
        overlaps.mean(axis=0),
        *compute_mean_interval(overlaps, confidence),
        errors.mean(axis=0),
        is_exact.mean(axis=0),
        *compute_binomial_interval(is_exact.sum(axis=0), run_options.trial_count, confidence),
    )


def recovery(
    model: Models,
    *,
    method: str | Method = DEFAULT_ALGORITHM,
    trials: Number = DEFAULT_TRIALS,
    confidence: Number = 0.95,
    seed: Number = 0,
    jobs: int = 1,
    scheduler: Scheduler = None,
    checkpoint: FilePath | None = None,
    progress: Progress | None = None,
    params: Params = None,
    **axes: Number,
) -> pandas.DataFrame:
    """Tabulate a method's measured accuracy and the predicted `log10_excess`, with rows as in `ld.table`.

    `overlap2` is the mean of <estimate, u>^2, with a distribution-free interval of coverage `confidence`.
    `entrywise_error` is the mean of `subspace.entrywise_error` for the planted vector. `exact_rate` is the fraction of
    trials in which that error is below 1e-6, or in which rounding each entry to the law's nearest atom gives the
    vector, up to its sign. In a model without a law, both refer to u itself, which is rounded to the nearest vector
    of a discrete prior.

    `method` is a name, or a function from the data to a direction or to a result with a `.direction`.
    The other options are those of `detection`.

    >>> import lowdeg as ld
    >>> model = ld.PlantedDirection(ld.Rademacher(), ld.Sphere(10), 2000)
    >>> recovery(model, method="recover", trials=20)[["overlap2", "exact_rate", "exact_low"]].round(3)
       overlap2  exact_rate  exact_low
    0       1.0         1.0      0.832
    """
    run_options = RunOptions.parse(trials, seed, jobs, scheduler, checkpoint, progress)
    return as_data_frame(compute_recovery_columns(model, params, axes, run_options, method, confidence))
