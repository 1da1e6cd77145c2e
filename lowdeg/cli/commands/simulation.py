"""`lowdeg simulate` and `lowdeg sample`."""

import io
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from cyclopts import Group, Parameter

from lowdeg._io.atomic_write import check_writable, write_atomically
from lowdeg.cli.execution import Jobs, SchedulerAddress, select_options, show_progress
from lowdeg.cli.output import STDOUT, Output
from lowdeg.cli.problem import NO_PROBLEM, Problem
from lowdeg.errors import LowdegError
from lowdeg.queries.columns import Columns

Experiment = Literal["detection", "recovery", "advantage", "normalized-mean"]
_EXPERIMENT_GROUP = Parameter(group=Group("Experiment", sort_key=1))
ExperimentOption = Annotated[str | None, _EXPERIMENT_GROUP]
_OPTIONS_BY_EXPERIMENT: dict[Experiment, tuple[str, ...]] = {
    "detection": ("test", "method", "level", "calibration", "confidence"),
    "recovery": ("method", "confidence"),
    "advantage": (),
    "normalized-mean": ("test", "method"),
}
_DISPLAY_DIGITS = 4


def _run_sweep(
    experiment: Experiment, problem: Problem, experiment_options: dict[str, Any], run_options: dict[str, Any]
) -> Columns:
    from lowdeg.simulate import detection_power, recovery_accuracy
    from lowdeg.simulate.options import RunOptions

    model, axes = problem.build_table_source(), problem.parse_axes(needs_degree=False)
    is_detection = experiment == "detection"
    run_options.setdefault(
        "trials", detection_power.DEFAULT_TRIALS if is_detection else recovery_accuracy.DEFAULT_TRIALS
    )
    compute_columns = (
        detection_power.compute_detection_columns if is_detection else recovery_accuracy.compute_recovery_columns
    )
    return compute_columns(model, axes, {}, RunOptions.parse(**run_options), **experiment_options)


def _run_estimate(
    experiment: Experiment, problem: Problem, experiment_options: dict[str, Any], run_options: dict[str, Any]
) -> Any:
    from lowdeg.simulate import advantage, normalized_mean

    model, values = problem.build_model(), problem.parse_values(needs_degree=experiment == "advantage")
    if experiment == "advantage":
        return advantage(model, values.pop("D"), params=values, **run_options)
    if "test" not in experiment_options:
        raise LowdegError("normalized-mean needs a statistic, such as --test degree4")
    return normalized_mean(model, params=values, **experiment_options, **run_options)


def _round_measurements(columns: Columns) -> Columns:
    """Round rates and overlaps to `_DISPLAY_DIGITS`, and interval endpoints outward."""
    from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context

    def round_column(name: str) -> Any:
        rounding = {"low": ROUND_FLOOR, "high": ROUND_CEILING}.get(name.rpartition("_")[2], ROUND_HALF_EVEN)
        return np.array([float(Context(_DISPLAY_DIGITS, rounding).create_decimal(str(x))) for x in columns[name]])

    names = list(columns)
    measured_names = names[names.index("log10_excess") + 1 :]
    return columns | {name: round_column(name) for name in measured_names if name not in ("note", "critical_value")}


def run_simulate(
    experiment: Experiment | None = None,
    /,
    *,
    problem: Problem = NO_PROBLEM,
    test: ExperimentOption = None,
    method: ExperimentOption = None,
    trials: ExperimentOption = None,
    level: ExperimentOption = None,
    calibration: ExperimentOption = None,
    confidence: ExperimentOption = None,
    seed: Annotated[str, _EXPERIMENT_GROUP] = "0",
    jobs: Jobs = 1,
    scheduler: SchedulerAddress = None,
    checkpoint: Annotated[Path | None, _EXPERIMENT_GROUP] = None,
    output: Output = STDOUT,
) -> None:
    """Measure a test's power, or a method's accuracy, beside the predicted advantage.

    Axes are as for lowdeg table. D is about log(n)^2 by default.

    Parameters
    ----------
    experiment
        detection by default, or recovery if there is a --method and no --test.
    test
        spectral (the default), centred, coordinate, degree4, trace_power, or reduction with a --method.
        For a tensor: spectral, partial_trace, kronecker_spectral or reduction.
        For a graph: spectral, edge_count, degree or reduction. For a Wigner matrix: spectral, coordinate, trace
        or reduction. For a single-index model: spectral, coordinate or reduction.
    method
        spectral (the default), centred, or any that lowdeg recover takes for a subspace or a tensor. For a graph,
        also eigenvector. For a Wigner, Wishart or single-index model with a sparse prior, diagonal_thresholding.
    trials
        The number of trials for each cell: 200 for detection and 50 for recovery by default.
    level
        The test's nominal size; 0.05 by default.
    calibration
        The null draws that set the critical value; at least 10 times --trials by default.
    confidence
        The confidence level of the intervals; 0.95 by default.
    seed
        One seed gives one result, for any --jobs or --scheduler; 0 by default.
    checkpoint
        Store completed trials in this file. The same command resumes from it.

    Examples:

        lowdeg simulate --mu 'SparseRademacher(0.1)' -n 2000 -d 20,60,120 --trials 100
        lowdeg simulate recovery --mu 'Rademacher()' -n 2000 -d 10,20 --method recover
        lowdeg simulate advantage --mu 'Exponential()' --prior 'Hypercube(4)' -n 5 -D 4
    """
    experiment = experiment or ("recovery" if method is not None and test is None else "detection")
    experiment_options = select_options(
        experiment,
        _OPTIONS_BY_EXPERIMENT[experiment],
        test=test,
        method=method,
        level=level,
        calibration=calibration,
        confidence=confidence,
    )
    output.validate_format()
    if checkpoint is not None and output.file is not None and checkpoint.resolve() == output.file.resolve():
        raise LowdegError("-o would overwrite the checkpoint; use different paths")

    is_sweep = experiment in ("detection", "recovery")
    with show_progress(experiment) as progress:
        run_options = {
            "seed": seed,
            "checkpoint": checkpoint,
            "progress": progress,
            "jobs": jobs,
            "scheduler": scheduler,
        }
        run_options |= {} if trials is None else {"trials": trials}
        result: Any = (_run_sweep if is_sweep else _run_estimate)(experiment, problem, experiment_options, run_options)
    if is_sweep:
        output.write(_round_measurements(result) if output.is_human_readable() else result)
    elif output.is_plain_report():
        output.write_text(f"{result}\n")
    else:
        names = ("D", "excess", "squared") if experiment == "advantage" else ("value",)
        output.write({x: np.array([getattr(result, x)]) for x in (*names, "standard_error", "trials", "largest_share")})
        if result.caution:
            print(f"lowdeg: {result.caution}", file=sys.stderr)


def _serialize_array(array: Any, path: Path) -> bytes:
    buffer = io.BytesIO()
    if path.suffix.lower() == ".npy":
        np.save(buffer, array)
    else:
        np.savetxt(buffer, array.reshape(len(array), -1), fmt="%.17g", delimiter=",")
    return buffer.getvalue()


def run_sample(
    *,
    problem: Problem = NO_PROBLEM,
    file: Annotated[Path, Parameter(name=["--output", "-o"])],
    vector: Path | None = None,
    direction: Path | None = None,
    null: bool = False,
    view: str | None = None,
    seed: str = "0",
) -> None:
    """Draw one sample from a model, and save it as .npy or .csv.

    Parameters
    ----------
    file
        The path for the data.
    vector
        The path for the planted vector.
    direction
        The path for the planted direction.
    null
        Draw from the null.
    view
        subspace, orthonormal or any_basis; spectral_matrix for a graph or a single-index model.
        The plain data by default.
    seed
        The random seed; 0 by default.

    Examples:

        lowdeg sample --mu 'Rademacher()' -n 2000 -d 10 --view any_basis -o Y.npy --vector v.csv
    """
    from lowdeg.simulate import sample

    paths = {name: x for name, x in {"data": file, "vector": vector, "direction": direction}.items() if x is not None}
    for path in paths.values():
        check_writable(path)
        if path.suffix.lower() not in (".npy", ".csv"):
            raise LowdegError(f"{path} names no format; use the suffix .npy or .csv")
    if len({path.resolve() for path in paths.values()}) < len(paths):
        raise LowdegError("two outputs have one path; use distinct paths")
    draw = sample(problem.build_model(), seed, null=null, view=view, params=problem.parse_values(needs_degree=False))
    if missing := [name for name in paths if getattr(draw, name) is None]:
        raise LowdegError(f"this draw has no planted {missing[0]}; omit --{missing[0]}")
    for name, path in paths.items():
        write_atomically(path, _serialize_array(getattr(draw, name), path))


COMMANDS = {"simulate": run_simulate, "sample": run_sample}
