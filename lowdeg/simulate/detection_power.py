"""The measured power of a test, at a critical value that is calibrated on separate null draws."""

import math
from collections.abc import Mapping
from itertools import batched
from typing import TYPE_CHECKING

import numpy as np

from lowdeg._parallel import Scheduler
from lowdeg._parameters import Number, format_value, parse_integer
from lowdeg._support import Progress
from lowdeg.errors import LowdegError
from lowdeg.models.trials import Method, Test
from lowdeg.queries.columns import Columns, as_data_frame
from lowdeg.simulate.cells import Cells, Models
from lowdeg.simulate.fingerprint import describe_experiment
from lowdeg.simulate.intervals import compute_critical_values, compute_power_interval
from lowdeg.simulate.options import DEFAULT_ALGORITHM, MAX_TRIALS, FilePath, Params, RunOptions, parse_probability
from lowdeg.simulate.runner import require_within_limits, run_tasks
from lowdeg.simulate.sampling import CALIBRATION_STREAM, EXTRA_CALIBRATION_STREAM, StatisticSampler

if TYPE_CHECKING:
    import pandas

DEFAULT_TRIALS = 200
_OPTION_NAMES = ("test", "method", "level", "calibration", "confidence")
_RESULT_NAMES = ("power", "power_low", "power_high", "false_positive_rate", "critical_value")


def compute_detection_columns(
    model: Models,
    params: Params,
    axes: Mapping[str, Number],
    run_options: RunOptions,
    test: str | Test = DEFAULT_ALGORITHM,
    method: str | Method | None = None,
    level: Number = 0.05,
    calibration: Number | None = None,
    confidence: Number = 0.95,
) -> Columns:
    """Compute the table of `detection` as arrays by column name, without importing pandas."""
    cells, trial_count = Cells(model, params, axes, _OPTION_NAMES, _RESULT_NAMES), run_options.trial_count
    level, confidence = parse_probability(level, "level"), parse_probability(confidence, "confidence")
    # With fewer null draws, even their maximum is exceeded with probability above `level`.
    min_null_count = math.ceil(1 / level) - 1
    null_count = max(trial_count, min_null_count) if calibration is None else parse_integer(calibration, "calibration")
    if not min_null_count <= null_count <= MAX_TRIALS:
        raise LowdegError(
            f"level = {format_value(level)} takes at least {format_value(min_null_count)} calibration draws, "
            f"and the limit is {MAX_TRIALS}; there would be {format_value(null_count)}"
        )
    sampler = StatisticSampler(cells.models, test, method)
    trial_tasks = sampler.build_tasks(trial_count)
    tasks = trial_tasks + sampler.build_tasks(null_count, CALIBRATION_STREAM)
    # With this many null draws, the critical value adds little to the interval's width at any level.
    default_null_count = min(max(10 * trial_count, math.ceil(max(trial_count // 4, 10) / level)), MAX_TRIALS)
    # Checkpoint format 1 records `null_count` and its tasks, so the remaining draws are separate tasks.
    if calibration is None and default_null_count > null_count:
        tasks += sampler.build_tasks(default_null_count - null_count, EXTRA_CALIBRATION_STREAM)
    require_within_limits(tasks, run_options.workers.jobs)
    predictions = cells.compute_prediction_columns()
    settings = {"level": format_value(level), "calibration": null_count}
    results = run_tasks(
        tasks, run_options, lambda: describe_experiment("detection", cells.models, test=test, method=method) | settings
    )
    statistics, *calibration_values = map(sampler.merge_results, batched(results, len(trial_tasks), strict=True))
    null = np.concatenate(calibration_values, axis=1)[0]
    critical_values = compute_critical_values(null, level)
    false_positive_rate, power = (statistics > critical_values).mean(axis=1)
    interval = compute_power_interval(null, statistics[1], level, confidence)
    return predictions | cells.build_result_columns(power, *interval, false_positive_rate, critical_values)


def detection(
    model: Models,
    *,
    test: str | Test = DEFAULT_ALGORITHM,
    method: str | Method | None = None,
    trials: Number = DEFAULT_TRIALS,
    level: Number = 0.05,
    calibration: Number | None = None,
    confidence: Number = 0.95,
    seed: Number = 0,
    jobs: int = 1,
    scheduler: Scheduler = None,
    checkpoint: FilePath | None = None,
    progress: Progress | None = None,
    params: Params = None,
    **axes: Number,
) -> pandas.DataFrame:
    """Tabulate a test's measured power and the predicted `log10_excess`, with a row for each cell as in `ld.table`.

    The test rejects above `critical_value`, which is set on `calibration` separate null draws: by default at
    least 10 times `trials`. `power_low` and `power_high` cover the power of the test of exact `level` with probability
    at least `confidence`, the noise of the critical value included.
    `false_positive_rate` is measured on further null draws. D is about log(n)^2 unless it is given.

    `test` is a name or a function of the data that is large when planted. "reduction" builds one from `method`.
    The table depends on `seed`, but not on `jobs`, on `scheduler`, or on resuming from the file `checkpoint`.
    `progress` is called with the completed fraction. `axes` and `params` give the parameters' values.

    >>> import lowdeg as ld
    >>> family = ld.PlantedDirection(ld.SparseRademacher("rho"), ld.Sphere(10), 2000)
    >>> detection(family, trials=40, rho=[0.1, 1])[["rho", "D", "power", "power_low"]].round(3)
       rho   D  power  power_low
    0  0.1  58    1.0      0.896
    1  1.0  58    1.0      0.896
    """
    run_options = RunOptions.parse(trials, seed, jobs, scheduler, checkpoint, progress)
    columns = compute_detection_columns(model, params, axes, run_options, test, method, level, calibration, confidence)
    return as_data_frame(columns)
