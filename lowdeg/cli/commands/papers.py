"""`lowdeg plot` and `lowdeg typeset`: figures and tables for a paper."""

from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

from lowdeg._io.atomic_write import check_writable, write_atomically
from lowdeg.cli.execution import select_options, show_progress
from lowdeg.cli.output import OUTPUT_GROUP, STDOUT, Output, reject_overwrite
from lowdeg.cli.problem import NO_PROBLEM, Problem, parse_law
from lowdeg.errors import LowdegError
from lowdeg.queries.columns import as_data_frame
from lowdeg.report import render
from lowdeg.report.paper import wrap_in_float
from lowdeg.report.sources import read_results

FigureName = Literal["advantage", "terms", "weights", "phase-diagram", "power", "overlap", "spectrum", "certificates"]
_FIGURE_GROUP = Parameter(group=Group("Figure", sort_key=1))
FigureOption = Annotated[str | None, _FIGURE_GROUP]
_OPTIONS_BY_FIGURE: dict[FigureName, tuple[str, ...]] = {
    "advantage": ("x",),
    "terms": (),
    "weights": (),
    "phase-diagram": ("x", "y", "methods", "measured"),
    "power": ("x", "test", "method", "trials", "seed", "jobs"),
    "overlap": ("x", "method", "trials", "seed", "jobs"),
    "spectrum": ("seed",),
    "certificates": ("trials", "seed"),
}
_SINGLE_POINT_FIGURES = ("terms", "weights", "spectrum")


def _build_source(figure_name: FigureName, problem: Problem, table: Path | None) -> tuple[Any, dict[str, Any]]:
    """Return the model, law or table to draw, and the keyword arguments for its parameters."""
    if table is not None:
        if problem != NO_PROBLEM:
            raise LowdegError("--table contains computed results; omit the model and its parameter values")
        return as_data_frame(read_results(table)), {}
    if figure_name in _SINGLE_POINT_FIGURES:
        values = problem.parse_values(needs_degree=figure_name == "terms")
        degree = {} if figure_name == "spectrum" else {"D": values.pop("D", None)}
        is_law = figure_name == "weights" and len(problem.mu) == 1 and not problem.model
        return parse_law(problem.mu[0], problem.header) if is_law else problem.build_model(), {
            "params": values,
            **degree,
        }
    axes = problem.parse_axes(needs_degree=figure_name == "advantage")
    arguments = {"params": {name: axis[0] if len(axis) == 1 else axis for name, axis in axes.items()}}
    if figure_name in ("phase-diagram", "certificates"):
        return problem.build_model() if problem.mu or problem.model or problem.prior else None, arguments
    return problem.build_table_source(), arguments


def run_plot(
    kind: FigureName,
    /,
    *,
    problem: Problem = NO_PROBLEM,
    table: Annotated[Path | None, _FIGURE_GROUP] = None,
    x: Annotated[str | None, Parameter(name="-x"), _FIGURE_GROUP] = None,
    y: Annotated[str | None, Parameter(name="-y"), _FIGURE_GROUP] = None,
    methods: FigureOption = None,
    measured: Annotated[Path | None, _FIGURE_GROUP] = None,
    test: FigureOption = None,
    method: FigureOption = None,
    trials: FigureOption = None,
    seed: FigureOption = None,
    jobs: Annotated[int | None, _FIGURE_GROUP] = None,
    file: Annotated[Path, Parameter(name=["--output", "-o"], group=OUTPUT_GROUP)],
    width: Annotated[Literal["single", "double"] | None, Parameter(group=OUTPUT_GROUP)] = None,
    data: Annotated[bool, Parameter(group=OUTPUT_GROUP)] = False,
) -> None:
    """Draw a figure for a paper, as PDF, SVG or PNG. Axes are as for lowdeg table.

    Parameters
    ----------
    kind
        The figure to draw.
    table
        Draw this CSV or JSON file of results instead of a model.
    x
        The parameter on the horizontal axis; by default the one with the most values, or alpha in a phase diagram.
    y
        The parameter on the vertical axis of a phase diagram; beta by default.
    methods
        The proved regions on a phase diagram, separated by commas, or none; all that apply by default.
    measured
        A file from lowdeg simulate, to mark on a phase diagram.
    test
        As for lowdeg simulate.
    method
        As for lowdeg simulate.
    trials
        The number of trials for each point.
    seed
        The random seed; 0 by default.
    jobs
        The number of workers.
    file
        The path of the figure: .pdf, .svg or .png.
    width
        One column or two; double for a phase diagram by default, and otherwise single.
    data
        Also write the figure's table beside it, with the suffix .csv.

    Examples:

        lowdeg plot advantage --mu 'SparseRademacher(0.01)' -n 1e6 -d log:1e3:1e7:30 -D 4,16,64 -o excess.pdf
        lowdeg plot phase-diagram -n 1e12 -D 16 -o phase.pdf
        lowdeg plot weights --mu 'SparseRademacher(1/3)' -D 20 -o weights.svg --data
        lowdeg plot power --mu 'Rademacher()' -n 1000 -d 5:45:10 --trials 40 -o power.png
    """
    import lowdeg.plot as figures
    from lowdeg.plot.canvas import create_axes, validate_figure_path

    options = select_options(
        kind,
        _OPTIONS_BY_FIGURE[kind],
        x=x,
        y=y,
        methods=methods,
        measured=measured,
        test=test,
        method=method,
        trials=trials,
        seed=seed,
        jobs=jobs,
    )
    validate_figure_path(file)
    data_path = file.with_suffix(".csv") if data else None
    if data_path is not None:
        check_writable(data_path)
    reject_overwrite([file, data_path], [table, measured, problem.prior, *problem.mu])
    if methods is not None:
        options["methods"] = [] if methods == "none" else [name.strip() for name in methods.split(",")]
    if measured is not None:
        options["measured"] = as_data_frame(read_results(measured))
    source, arguments = _build_source(kind, problem, table)
    ax = create_axes(width or ("double" if kind == "phase-diagram" else "single"), in_pyplot=False)
    with show_progress(kind) as progress:
        if table is None and kind not in _SINGLE_POINT_FIGURES:
            options["progress"] = progress
        getattr(figures, kind.replace("-", "_"))(source, ax=ax, **arguments, **options)
    figures.save(ax, file)
    if data_path is not None:
        write_atomically(data_path, render(figures.data(ax), "csv").encode())


def run_typeset(
    table: Path,
    /,
    *,
    digits: Annotated[int | None, Parameter(group=OUTPUT_GROUP)] = None,
    caption: Annotated[str | None, Parameter(group=OUTPUT_GROUP)] = None,
    label: Annotated[str | None, Parameter(group=OUTPUT_GROUP)] = None,
    output: Output = STDOUT,
) -> None:
    """Lay out a saved table for a paper: in LaTeX, unless another format is specified.

    Parameters
    ----------
    table
        A CSV or JSON file of results.
    digits
        Significant digits; by default all that are proved, or 4 for a logarithm or a measurement.
    caption
        Plain text. It makes the tabular a floating table.
    label
        The name by which LaTeX refers to that table.

    Examples:

        lowdeg table --mu 'Rademacher()' -n 1e6 -d 1e2,1e3,1e4 -D 4,8,16 -o excess.csv
        lowdeg typeset excess.csv --pivot D --digits 3 -o excess.tex
    """
    output_format = output.format or ("latex" if output.file is None else None)
    output = Output(format=output_format, file=output.file, pivot=output.pivot or "auto", show=output.show)
    if output.validate_format() != "latex" and (caption or label):
        raise LowdegError("--caption and --label are for LaTeX output only")
    output.write_text(wrap_in_float(output.render_pivoted(read_results(table), digits), caption, label))


COMMANDS = {"plot": run_plot, "typeset": run_typeset}
