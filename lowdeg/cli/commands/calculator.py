"""`lowdeg table`, `lowdeg advantage`, `lowdeg formula` and `lowdeg weights`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from lowdeg._parallel import Workers
from lowdeg.cli.execution import Jobs, SchedulerAddress, show_progress
from lowdeg.cli.output import OUTPUT_GROUP, STDOUT, Output
from lowdeg.cli.problem import NO_PROBLEM, Header, Problem, parse_law
from lowdeg.queries.advantage import advantage
from lowdeg.queries.columns import Columns
from lowdeg.queries.formula import compute_weight_columns, derive_formula_terms, describe_first_weight
from lowdeg.queries.table import LOG_BOUND_COLUMNS, LOG_COLUMNS, build_advantage_columns, compute_table_columns
from lowdeg.report import render
from lowdeg.report.formula import render_formula_latex, render_formula_text

_DEFAULT_TABLE_DIGITS = 6
_DIGITS_HELP = (
    "Proved significant digits of the excess (Adv^2 - 1) and of Adv^2. By default, human-readable tables "
    "have 6, and csv and json have only the log10 columns, accurate to 1e-8."
)
_METHOD_HELP = "direct, blocks, tail_bound or infinite; the fastest that applies by default."


def _write_results(columns: Columns, output: Output) -> None:
    """Write `columns`, without the logarithms if the format is human-readable."""
    empty_columns = ["note"] if "log10_lower" in columns and not any(columns["note"]) else []
    hidden_columns = (*LOG_COLUMNS, *LOG_BOUND_COLUMNS, *empty_columns) if output.is_human_readable() else ()
    output.write({name: column for name, column in columns.items() if name not in hidden_columns})


def run_table(
    *,
    problem: Problem = NO_PROBLEM,
    digits: Annotated[int | None, Parameter(group=OUTPUT_GROUP, help=_DIGITS_HELP)] = None,
    bounds: Annotated[
        bool, Parameter(group=OUTPUT_GROUP, help="Proved bounds on the excess instead, at any D.")
    ] = False,
    method: Annotated[str | None, Parameter(group=OUTPUT_GROUP, help=f"Force a method: grid, {_METHOD_HELP}")] = None,
    jobs: Jobs = 1,
    scheduler: SchedulerAddress = None,
    output: Output = STDOUT,
) -> None:
    """Tabulate the advantage over every combination of values.

    Each of -n, -d, -D and --set takes values separated by commas. A value
    is a number, an expression in the other parameters, or a range that
    includes both ends:

        4:16:4           from 4 to 16 in steps of 4
        lin:0.5:1:11     11 evenly spaced values
        log:1e3:1e6:4    4 values with a constant ratio

    Examples:

        lowdeg table --mu 'SparseRademacher(1/100)' -n 1e6 -d 1e3,1e4,1e5 -D 4,8,16
        lowdeg table --mu 'Rademacher()' -n 1e30 -d 'n**beta' --set beta=0.4,0.6 -D 64
        lowdeg table --mu 'Gaussian(0, 2)' -n 1e4 -d log:1e3:1e6:4 -D 20 -o table.tex
        lowdeg table --mu 'Rademacher()' -n 1e40 -d 1e23,1e25 -D 1e8 --bounds
    """
    model, is_human_readable = problem.build_table_source(), output.is_human_readable()
    if digits is None and is_human_readable and not bounds:
        digits = _DEFAULT_TABLE_DIGITS
    workers = Workers.parse(jobs, scheduler)
    with show_progress("table") as progress:
        columns = compute_table_columns(model, problem.parse_axes(), {}, digits, progress, bounds, workers, method)
    _write_results(columns, output)


def run_advantage(
    *,
    problem: Problem = NO_PROBLEM,
    digits: Annotated[int, Parameter(group=OUTPUT_GROUP, help="Significant digits, up to 1000; 15 by default.")] = 15,
    method: Annotated[str | None, Parameter(group=OUTPUT_GROUP, help=f"Force a method: {_METHOD_HELP}")] = None,
    output: Output = STDOUT,
) -> None:
    """Compute one advantage, with every digit proved.

    Examples:

        lowdeg advantage --mu 'Rademacher()' -n 1e6 -d 1000 -D 64 --digits 30
        lowdeg advantage --mu 'Gaussian(0, v)' --set v=2 -n 1e8 -d '2*n' -D 'log(n)**2'
    """
    model, values, is_plain = problem.build_model(), problem.parse_values(), output.is_plain_report()
    with show_progress("advantage") as progress:
        params = {name: value for name, value in values.items() if name != "D"}
        result = advantage(model, values["D"], digits=digits, method=method, params=params, progress=progress)
    if is_plain:
        output.write_text(f"{result}\n")
    else:
        _write_results(build_advantage_columns(model, values, result), output)


def run_formula(
    *,
    problem: Problem = NO_PROBLEM,
    format: Annotated[
        Literal["text", "latex"] | None,
        Parameter(group=OUTPUT_GROUP, help="Text by default, or latex for a .tex file."),
    ] = None,
    file: Annotated[
        Path | None, Parameter(name=["--output", "-o"], group=OUTPUT_GROUP, help="Write to this file.")
    ] = None,
) -> None:
    """Print Adv^2 as a formula, one factored term for each degree.

    A parameter that is given no value stays free.

    Examples:

        lowdeg formula --mu 'SparseRademacher(rho)' -D 6
        lowdeg formula --mu 'Laplace()' --prior 'SparseSigned(d, s)' -D 4 --format latex
    """
    model, values, output = problem.build_model(), problem.parse_values(), Output(format="table", file=file)
    output.validate_format()
    with show_progress("formula") as progress:
        terms = list(derive_formula_terms(model, values.pop("D"), values, progress).values())
    is_latex = format == "latex" or (format is None and file is not None and file.suffix.lower() == ".tex")
    output.write_text(render_formula_latex(terms) if is_latex else render_formula_text(terms))


def run_weights(
    *,
    mu: Annotated[str, Parameter(help="A law, or a file of samples, or of atoms and weights.")],
    degree: Annotated[str, Parameter(name=["--degree", "-D"], help="The highest degree; 12 by default.")] = "",
    settings: Annotated[tuple[str, ...], Parameter(name="--set", help="NAME=VALUE for a free parameter.")] = (),
    digits: Annotated[int, Parameter(group=OUTPUT_GROUP, help="Significant digits; 15 by default.")] = 15,
    header: Header = None,
    output: Output = STDOUT,
) -> None:
    """Print a law's Hermite weights b_j, and k*, the degree of the first nonzero one.

    Examples:

        lowdeg weights --mu 'SparseRademacher(1/3)' -D 8
        lowdeg weights --mu 'SparseRademacher(rho)' -D 6
    """
    output_format = output.validate_format()
    law = parse_law(mu, header).at(Problem(settings=settings).parse_values(needs_degree=False))
    with show_progress("weights") as progress:
        columns = compute_weight_columns(law, degree or None, digits, progress)
    summary = describe_first_weight(law, columns)
    if output.is_plain_report():
        output.write_text(f"{render(columns, output_format)}\n{summary}\n")
    else:
        output.write(columns)
        print(summary, file=sys.stderr)


COMMANDS = {"table": run_table, "advantage": run_advantage, "formula": run_formula, "weights": run_weights}
