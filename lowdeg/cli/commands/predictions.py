"""The commands for thresholds, exponents, boundaries, enclosures, spectral limits and the explanation report."""

from typing import Annotated

from cyclopts import Group, Parameter

from lowdeg._parallel import Workers
from lowdeg._parameters import Number
from lowdeg.cli.axes import parse_axis
from lowdeg.cli.commands.calculator import run_table
from lowdeg.cli.execution import Jobs, SchedulerAddress, show_progress
from lowdeg.cli.output import STDOUT, Output
from lowdeg.cli.problem import NO_PROBLEM, Problem
from lowdeg.errors import LowdegError, truncate_text
from lowdeg.queries.advantage import enclose
from lowdeg.queries.asymptotics.bound import derive_bound
from lowdeg.queries.asymptotics.boundary import boundary
from lowdeg.queries.asymptotics.classification import classify_scaling
from lowdeg.queries.asymptotics.exponent import exponent, leading_terms
from lowdeg.queries.explain.report import explain
from lowdeg.queries.spectral_limit import spectral_limit
from lowdeg.queries.threshold.query import compute_threshold_columns, crossings

_QUERY_GROUP = Group("Question", sort_key=1)
UnknownParameter = Annotated[str, Parameter(help="The parameter to solve for, or D.")]
ExcessLevel = Annotated[str, Parameter(group=_QUERY_GROUP, help="The level that the excess crosses; 1 by default.")]
SearchRange = Annotated[
    str | None, Parameter(group=_QUERY_GROUP, allow_leading_hyphen=True, help="The range to search, as LOW,HIGH.")
]
DigitCount = Annotated[
    int, Parameter(group=_QUERY_GROUP, help="Significant digits of a real parameter; 15 by default.")
]
GrowingParameter = Annotated[str, Parameter(group=_QUERY_GROUP, help="The parameter that grows; n by default.")]


def _parse_search_range(within: str | None) -> tuple[Number, Number] | None:
    if within is None:
        return None
    if ":" in within or len(endpoints := parse_axis("--within", within)) != 2:
        raise LowdegError(f"--within takes LOW,HIGH, such as --within 0.1,1/3, not {truncate_text(within)!r}")
    return endpoints[0], endpoints[1]


def run_thresholds(
    parameter: UnknownParameter,
    /,
    *,
    problem: Problem = NO_PROBLEM,
    excess: ExcessLevel = "1",
    within: SearchRange = None,
    digits: DigitCount = 15,
    jobs: Jobs = 1,
    scheduler: SchedulerAddress = None,
    output: Output = STDOUT,
) -> None:
    """Tabulate thresholds over every combination of values, with a row for each crossing.

    Examples:

        lowdeg thresholds d --mu 'SparseRademacher(0.01)' -n log:1e4:1e8:5 -D 4,64
    """
    model, axes, endpoints = problem.build_model(), problem.parse_axes(parameter != "D"), _parse_search_range(within)
    output.validate_format()
    with show_progress("thresholds") as progress:
        columns = compute_threshold_columns(
            model, parameter, axes, excess, endpoints, digits, progress, Workers.parse(jobs, scheduler)
        )
    output.write(columns)


def run_threshold(
    parameter: UnknownParameter,
    /,
    *,
    problem: Problem = NO_PROBLEM,
    excess: ExcessLevel = "1",
    within: SearchRange = None,
    digits: DigitCount = 15,
    output: Output = STDOUT,
) -> None:
    """Find where the excess crosses a level. Every crossing that is found is printed.

    Examples:

        lowdeg threshold d --mu 'SparseRademacher(0.01)' -n 1e6 -D 12
        lowdeg threshold rho --mu 'SparseRademacher(rho)' -n 1e8 -d 1000 -D 4
        lowdeg threshold D --mu 'Rademacher()' -n 1e6 -d 3000 --excess 100
    """
    model, values = problem.build_model(), problem.parse_values(parameter != "D")
    if not output.is_plain_report():
        return run_thresholds(parameter, problem=problem, excess=excess, within=within, digits=digits, output=output)
    with show_progress("threshold") as progress:
        results = crossings(
            model,
            parameter,
            excess=excess,
            within=_parse_search_range(within),
            digits=digits,
            params=values,
            progress=progress,
        )
    return output.write_text(f"{results}\n")


def run_exponent(*, problem: Problem = NO_PROBLEM, growing: GrowingParameter = "n") -> None:
    """Derive the exact growth exponent of the excess under a power-law scaling.

    Examples:

        lowdeg exponent --mu 'SparseRademacher(n**(-1/4))' -d 'n**(1/2)' -D 12
        lowdeg exponent --mu 'SparseRademacher(n**-alpha)' -d 'n**beta' -D 12
    """
    model, D, values = problem.build_request()
    print(exponent(model, D, growing=growing, params=values))


def run_leading_term(*, problem: Problem = NO_PROBLEM, growing: GrowingParameter = "n") -> None:
    """Give the term that attains the growth exponent, or each that does in some region.

    Examples:

        lowdeg leading-term --mu 'SparseRademacher(rho)' --set 'rho=n**(-1/4)' -d 'n**0.9' -D 12
    """
    model, D, values = problem.build_request()
    terms = leading_terms(model, D, growing=growing, params=values)
    print(*terms or ["none: the excess is exactly zero at this degree"], sep="\n")


def run_boundary(
    parameter: Annotated[str, Parameter(help="The named exponent to solve for.")],
    /,
    *,
    problem: Problem = NO_PROBLEM,
    growing: GrowingParameter = "n",
) -> None:
    """Solve for the exponent at which the excess changes from bounded to growing.

    Segments that a rare event drives are marked, and regions with no boundary are listed.

    Examples:

        lowdeg boundary beta --mu 'SparseRademacher(n**-alpha)' -d 'n**beta' -D 12
        lowdeg boundary beta --mu 'SparseRademacher(n**-alpha)' -d 'n**beta' -D 'n**delta'
        lowdeg boundary gamma --mu 'GaussHermite(3)' -n 'd**gamma' --growing d -D 12
    """
    model, D, values = problem.build_request()
    print(boundary(model, parameter, D=D, growing=growing, params=values))


def run_derive_bound(
    *,
    problem: Problem = NO_PROBLEM,
    latex: Annotated[
        bool, Parameter(group=_QUERY_GROUP, negative="", help="Print the theorem and its proof for amsthm.")
    ] = False,
) -> None:
    """Derive a bound on the excess for all sizes and degrees.

    Examples:

        lowdeg derive-bound --mu 'SparseRademacher(rho)'
        lowdeg derive-bound --model 'TensorPCA(tau, Sphere(d))' --latex
    """
    if "D" in (values := problem.parse_values(needs_degree=False)):
        raise LowdegError("the bound holds for every degree, so derive-bound takes no -D")
    bound = derive_bound(problem.build_model(), params=values)
    print(bound.to_latex().rstrip() if latex else bound)


def run_classify_scaling(*, problem: Problem = NO_PROBLEM, growing: GrowingParameter = "n") -> None:
    """Decide whether the excess vanishes, stays bounded or diverges under a scaling.

    Examples:

        lowdeg classify-scaling --mu 'SparseRademacher(n**(-1/4))' -d 'n**(3/4)*log(n)**2' -D 'log(n)**2'
    """
    model, D, values = problem.build_request()
    print(classify_scaling(model, D, growing=growing, params=values))


def run_enclose(*, problem: Problem = NO_PROBLEM, output: Output = STDOUT) -> None:
    """Bound the excess from both sides, with proof, at any degree up to 1e30.

    Examples:

        lowdeg enclose --mu 'SparseRademacher(1e-10)' -n 1e40 -d 1e35 -D 1e8
    """
    model, D, values = problem.build_request()
    if not output.is_plain_report():
        return run_table(problem=problem, bounds=True, output=output)
    return output.write_text(f"{enclose(model, D, params=values)}\n")


def run_spectral_limit(
    *,
    problem: Problem = NO_PROBLEM,
    side: Annotated[str, Parameter(group=_QUERY_GROUP, help="The matrix has this many rows, such as 1e5 or d**2.")],
    entry_degree: Annotated[int, Parameter(group=_QUERY_GROUP, help="The degree of its entries in the data.")],
    probability: Annotated[str, Parameter(group=_QUERY_GROUP, help="The allowed probability; 0.5 by default.")] = "0.5",
    max_q: Annotated[int | None, Parameter(group=_QUERY_GROUP, help="The largest q to try.")] = None,
) -> None:
    """Bound the factor by which any such matrix's planted norm can exceed its null size.

    Examples:

        lowdeg spectral-limit --mu 'Rademacher()' -n 1e6 -d 1e5 --side d --entry-degree 4
    """
    model, values = problem.build_model(), problem.parse_values(needs_degree=False)
    with show_progress("spectral limit") as progress:
        limit = spectral_limit(model, side, entry_degree, probability, max_q=max_q, params=values, progress=progress)
    print(limit)


def run_explain(*, problem: Problem = NO_PROBLEM) -> None:
    """Report what drives the excess, what follows from it, and how it could mislead.

    Examples:

        lowdeg explain --mu 'SparseRademacher(0.01).smoothed(0.1)' -n 1e6 -d 1e6 -D 32
    """
    model, D, values = problem.build_request()
    with show_progress("explain") as progress:
        report = explain(model, D, params=values, progress=progress)
    print(report)


COMMANDS = {
    "threshold": run_threshold,
    "thresholds": run_thresholds,
    "exponent": run_exponent,
    "leading-term": run_leading_term,
    "boundary": run_boundary,
    "derive-bound": run_derive_bound,
    "classify-scaling": run_classify_scaling,
    "enclose": run_enclose,
    "spectral-limit": run_spectral_limit,
    "explain": run_explain,
}
