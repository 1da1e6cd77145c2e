"""The threshold queries: one crossing, all crossings, and tables of them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from lowdeg._expressions import Parameter, approximate, format_expression, get_free_names
from lowdeg._numeric import Digits, convert_digits_to_bits
from lowdeg._parallel import SERIAL, WORKER_OPTIONS, Scheduler, Workers
from lowdeg._parameters import Grid, Number, format_value, parse_real_parameter
from lowdeg._support import Progress, track_progress
from lowdeg.errors import LowdegError
from lowdeg.models.base import Model
from lowdeg.queries.columns import Columns, as_data_frame, build_object_column, build_parameter_columns
from lowdeg.queries.requests import (
    collect_parameter_values,
    find_row_expansion,
    parse_digits,
    reject_column_names,
    select_pool,
)
from lowdeg.queries.threshold.parameter_slice import ParameterSlice
from lowdeg.queries.threshold.search import CrossingSearch, Interval
from lowdeg.series.base import Caution
from lowdeg.series.overlap.diagnostics import check_sampling_noise

if TYPE_CHECKING:
    import pandas

MAX_SEARCHES = 10**5
_RESULT_COLUMNS = ("lower", "upper", "crossings", "kind", "status")
# A decimal of this many digits survives a round trip through a double.
_DOUBLE_DIGITS = 15
THRESHOLD_OPTIONS = ("parameter", "excess", "within", "digits", "progress")

type Point = int | Fraction


@dataclass(frozen=True, repr=False)
class Threshold:
    """The excess is above `excess` at one of `lower` and `upper`, and at most `excess` at the other."""

    parameter: str
    lower: Point
    upper: Point
    """The next integer for a count, and otherwise the next decimal with the requested number of digits."""
    rising: bool
    """Whether `upper` is the side above the level."""
    excess: Parameter
    searched: tuple[Point, Point]
    monotone: bool
    """Whether it is proved that the searched range contains no other crossing."""
    certified: bool
    """Whether both sides are proved. They are not for a law or prior that rests on ordinary quadrature."""
    warning: Caution | None
    """Set if the law is built from samples and a weight may be sampling noise."""
    intervals: tuple[Interval, ...]
    """The parts of `searched` that the model accepts, each as (low, high, starts_above)."""

    def _format_sides(self) -> list[str]:
        relations = ("at most", "above") if self.rising else ("above", "at most")
        return [
            f"{self.parameter} = {format_expression(point)}: the excess is {relation} {format_expression(self.excess)}"
            for point, relation in zip((self.lower, self.upper), relations, strict=True)
        ]

    def __repr__(self) -> str:
        return "\n".join([*self._format_sides(), f"({_format_status(self, has_crossing=True)})"])


@dataclass(frozen=True, repr=False)
class Crossings(Sequence[Threshold]):
    """Every crossing that was found, in ascending order of the parameter. Its fields are those of `Threshold`."""

    parameter: str
    found: tuple[Threshold, ...]
    starts_above: bool
    excess: Parameter
    searched: tuple[Point, Point]
    monotone: bool
    certified: bool
    warning: Caution | None
    intervals: tuple[Interval, ...]

    def __len__(self) -> int:
        return len(self.found)

    def __getitem__(self, index: Any) -> Any:
        return self.found[index]

    def __repr__(self) -> str:
        if len(self) == 1:
            return repr(self[0])
        if not self:
            relations = [
                f"{_format_start(self, interval)} at every value tried"
                + (f" for {_format_interval(self, interval)}" if len(self.intervals) > 1 else "")
                for interval in self.intervals
            ]
            return f"no crossing: the excess is {', and '.join(relations)} ({_format_status(self, has_crossing=False)})"
        lines = (f"  {line}" for crossing in self for line in crossing._format_sides())
        return "\n".join([f"{len(self)} crossings:", *lines, f"({_format_status(self, has_crossing=True)})"])


def _format_start(result: Threshold | Crossings, interval: Interval) -> str:
    return f"{'above' if interval.starts_above else 'at most'} {format_expression(result.excess)}"


def _format_interval(result: Threshold | Crossings, interval: Interval) -> str:
    return f"{format_value(interval.low)} <= {result.parameter} <= {format_value(interval.high)}"


def _format_status(result: Threshold | Crossings, has_crossing: bool) -> str:
    span = f"{'other ' * has_crossing}crossing for {' or '.join(_format_interval(result, x) for x in result.intervals)}"
    if has_crossing and len(result.intervals) > 1:
        starts = ", then ".join(_format_start(result, interval) for interval in result.intervals)
        span += f"; at the low ends of these intervals the excess is {starts}"
    proof = "each side proved" if result.certified else "not certified: it rests on quadrature or on floats"
    search = "the excess is monotone, so there is" if result.monotone else "a scan, which is not a proof, found"
    return f"{proof}; {search} no {span}" + (f". {result.warning.text}" if result.warning else "")


class NoSingleCrossing(LowdegError):
    """There is no crossing, or there are several. `crossings` holds what was found."""

    crossings: Crossings


def parse_level(excess: Number) -> Parameter:
    if get_free_names(level := parse_real_parameter(excess, "excess", above=0)):
        raise LowdegError(f"excess must be a number, not {format_value(excess)}")
    return level


def find_crossings(
    parameter_slice: ParameterSlice, level: Parameter, within: tuple[Number, Number] | None
) -> Crossings:
    search_range = None if within is None else parameter_slice.parse_range(within)
    brackets, intervals, is_monotone = CrossingSearch(parameter_slice, level).search_range(search_range)

    def convert_point(point: Point) -> Point:
        return point.numerator if parameter_slice.is_count else point

    searched = tuple(Interval(convert_point(low), convert_point(high), is_above) for low, high, is_above in intervals)
    model, D = parameter_slice.bind(brackets[0][1].point if brackets else Fraction(searched[-1].high))
    series, name = model._build_series(), parameter_slice.name
    warning = check_sampling_noise(find_row_expansion(series), D)
    shared = level, (searched[0].low, searched[-1].high), is_monotone, series._is_certified, warning, searched
    items = (Threshold(name, convert_point(a.point), convert_point(b.point), b.is_above, *shared) for a, b in brackets)
    return Crossings(name, tuple(items), searched[0].starts_above, *shared)


def crossings(
    model: Model,
    parameter: str,
    *,
    excess: Number = 1,
    within: tuple[Number, Number] | None = None,
    digits: int = 15,
    params: Mapping[str, Number] | None = None,
    progress: Progress | None = None,
    **values: Number,
) -> Crossings:
    """Return a sequence of every crossing that is found. The parameters are those of `threshold`.

    >>> import lowdeg as ld
    >>> family = ld.PlantedDirection(ld.SparseRademacher("rho"), ld.Sphere(1000), 10**8)
    >>> [float(crossing.lower) for crossing in ld.crossings(family, "rho", D=4, digits=4)]
    [0.3045, 0.368]
    """
    values = collect_parameter_values([model], params, values, THRESHOLD_OPTIONS, parameter)
    parameter_slice = ParameterSlice(model, str(parameter), values, parse_digits(digits))
    with track_progress(progress):
        return find_crossings(parameter_slice, parse_level(excess), within)


def threshold(
    model: Model,
    parameter: str,
    *,
    excess: Number = 1,
    within: tuple[Number, Number] | None = None,
    digits: int = 15,
    params: Mapping[str, Number] | None = None,
    progress: Progress | None = None,
    **values: Number,
) -> Threshold:
    """Return the two adjacent values of `parameter`, which may be "D", between which the excess crosses `excess`.

    Keywords give D and the other parameters, as numbers or as expressions in `parameter`. `within=(low, high)`
    is the range to search; by default it is all that the model accepts between -1e1000 and 1e1000. A real
    parameter is located to `digits` significant digits. No crossing, or several, raises `NoSingleCrossing`.

    >>> import lowdeg as ld
    >>> ld.threshold(ld.PlantedDirection(ld.Rademacher(), ld.Sphere("d"), "n"), "d", D=4, n=1e6)
    d = 706: the excess is above 1
    d = 707: the excess is at most 1
    (each side proved; the excess is monotone, so there is no other crossing for 1 <= d <= 1e1000)
    """
    result = crossings(
        model, parameter, excess=excess, within=within, digits=digits, params=params, progress=progress, **values
    )
    if len(result) == 1:
        return result.found[0]
    points = " and ".join(format_value(crossing.lower) for crossing in result)
    error = NoSingleCrossing(
        f"the excess crosses {format_value(result.excess)} {len(result)} times, near {parameter} = {points}; "
        "choose one with within=(low, high), or call ld.crossings"
        if result
        else repr(result)
    )
    error.crossings = result
    raise error


def _build_rows(parameter_slice: ParameterSlice, result: Crossings) -> list[tuple[Any, ...]]:
    """Return the cells of `_RESULT_COLUMNS`: a row for each crossing, or one row if there is none."""

    def round_point(point: int | Fraction, rounding: Callable[[Fraction], int]) -> Any:
        if (digits := parameter_slice.decimal_grid.digits) is None:
            return point
        rounded = parameter_slice.decimal_grid.round_point(Fraction(point), rounding)
        return Digits.from_ball(approximate(rounded, convert_digits_to_bits(digits) + 64), digits)

    status = "not certified" if not result.certified else "monotone" if result.monotone else "scanned"
    status += f"; {result.warning.kind}" if result.warning else ""
    status += f"; {len(result.intervals)} intervals" if len(result.intervals) > 1 else ""
    sides = {"above" if interval.starts_above else "below" for interval in result.intervals}
    rows = [
        (
            round_point(x.lower, math.floor),
            round_point(x.upper, math.ceil),
            len(result),
            "rising" if x.rising else "falling",
        )
        for x in result
    ]
    return [(*row, status) for row in rows or [(None, None, 0, sides.pop() if len(sides) == 1 else "mixed")]]


def _search_cell(
    build_slice: Callable[[Mapping[str, Number]], ParameterSlice],
    level: Parameter,
    within: tuple[Number, Number] | None,
    cell: Mapping[str, Number],
) -> tuple[list[tuple[Any, ...]], Fraction]:
    """Return the rows of one cell of the grid, and a valid value of the unknown."""
    result = find_crossings(parameter_slice := build_slice(cell), level, within)
    return _build_rows(parameter_slice, result), Fraction(result.searched[0])


def _build_axis_columns(slices: list[ParameterSlice], model: Model) -> Columns:
    """Return the columns of the other parameters. One that depends on the unknown is printed as a formula."""
    columns = {name: build_object_column(x.values[name] for x in slices) for name in slices[0].values}
    constants = {name: column for name, column in columns.items() if not any(map(get_free_names, column))}
    numbers = build_parameter_columns(Grid((len(slices),), constants), [model])
    return {
        name: numbers[name] if name in constants else build_object_column(map(format_expression, column))
        for name, column in columns.items()
    }


def compute_threshold_columns(
    model: Model,
    parameter: str,
    axes: Mapping[str, Number],
    excess: Number,
    within: tuple[Number, Number] | None,
    digits: int,
    progress: Progress | None,
    workers: Workers = SERIAL,
) -> Columns:
    """Return the columns of `thresholds` as arrays by name, with `lower` and `upper` as ints or `Digits`."""
    level, digits = parse_level(excess), parse_digits(digits)
    reject_column_names(axes, _RESULT_COLUMNS)
    grid = Grid.from_product(axes)
    if (cell_count := math.prod(grid.shape)) > MAX_SEARCHES:
        raise LowdegError(f"the axes have {cell_count} combinations; a table of thresholds takes 1 to {MAX_SEARCHES}")
    cells = list(map(grid.get_cell, range(cell_count)))
    build_slice = partial(ParameterSlice, model, parameter, digits=digits)
    slices = list(map(build_slice, cells))
    with workers.open_pool() as pool, track_progress(progress):
        search = partial(_search_cell, build_slice, level, within)
        results = select_pool(slices[0].series, pool).map(search, cells, cell_count)
    rows = ((x, *row) for x, (cell_rows, _) in zip(slices, results, strict=True) for row in cell_rows)
    row_slices, *columns = zip(*rows, strict=True)
    axis_columns = _build_axis_columns(list(row_slices), slices[-1].bind(results[-1][1])[0])
    return axis_columns | dict(zip(_RESULT_COLUMNS, map(build_object_column, columns), strict=True))


def _convert_losslessly(column: NDArray[Any], digits: int) -> NDArray[Any]:
    """Convert `column` to int64 or to doubles if that loses no digit."""
    if all(type(x) is int and x < 2**63 for x in column):
        return column.astype(np.int64)
    is_double = (x is None or (isinstance(x, Digits) and (x == 0 or 1e-300 < abs(x) < 1e300)) for x in column)
    if digits <= _DOUBLE_DIGITS and all(is_double):
        return np.array([math.nan if x is None else float(str(x)) for x in column])
    return column


def thresholds(
    model: Model,
    parameter: str,
    *,
    excess: Number = 1,
    within: tuple[Number, Number] | None = None,
    digits: int = 15,
    jobs: int = 1,
    scheduler: Scheduler = None,
    params: Mapping[str, Number] | None = None,
    progress: Progress | None = None,
    **axes: Number,
) -> pandas.DataFrame:
    """Tabulate `threshold` over every combination of the axes, with a row for each crossing.

    `crossings` counts those of the combination. `kind` is "rising" or "falling"; with no crossing it is "above" or
    "below", or "mixed" if that differs between intervals of the domain, and `lower` and `upper` are empty.
    `status` is "monotone" if it is proved that none is missed.
    `jobs` processes, or the Dask cluster at `scheduler`, share the combinations.

    >>> import lowdeg as ld
    >>> ld.thresholds(ld.PlantedDirection(ld.Rademacher(), ld.Sphere("d"), "n"), "n", D=4, d=[10, 100])
       D    d  lower  upper  crossings    kind    status
    0  4   10    240    241          1  rising  monotone
    1  4  100  20400  20401          1  rising  monotone
    """
    axes = collect_parameter_values([model], params, axes, (*THRESHOLD_OPTIONS, *WORKER_OPTIONS), parameter)
    columns = compute_threshold_columns(
        model, str(parameter), axes, excess, within, digits, progress, Workers.parse(jobs, scheduler)
    )
    return as_data_frame(
        columns | {name: _convert_losslessly(columns[name], parse_digits(digits)) for name in _RESULT_COLUMNS[:3]}
    )
