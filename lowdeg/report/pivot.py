"""Pivot a tidy table for a paper, and round its results without showing a digit that the table does not determine."""

import math
from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context
from typing import Any, NamedTuple

from flint import arb

from lowdeg._io.result_columns import ROW_LABELS, find_parameters, find_results
from lowdeg._numeric import Digits, Rounding, convert_digits_to_bits, round_ball, use_precision
from lowdeg.errors import LowdegError, suggest_name
from lowdeg.queries.columns import Columns
from lowdeg.queries.requests import parse_digits
from lowdeg.report.cells import format_human_readable, is_label
from lowdeg.report.sources import build_column, count_significant_digits, parse_decimal

_DEFAULT_DIGITS = 4
# The error bounds of a logarithm from `ld.table`, and the number of digits that they can determine.
_LOG_ERROR, _RELATIVE_LOG_ERROR, _MAX_DIGITS_FROM_LOG = 1e-8, 1e-15, 7
_ROUNDING_BY_SUFFIX: dict[str, Rounding] = {"low": "down", "lower": "down", "high": "up", "upper": "up", "bound": "up"}
_DECIMAL_ROUNDING = {"down": ROUND_FLOOR, "up": ROUND_CEILING, "nearest": ROUND_HALF_EVEN}


def _round_if_determined(ball: arb, digits: int, max_digits: int) -> Digits | None:
    """Round `ball` to the fewest digits from `digits` to `max_digits` that it determines. A near tie needs more."""
    counts = (count for count in range(digits, max_digits + 1) if round_ball(ball, count).is_determined)
    return next((Digits.from_ball(ball, count) for count in counts), None)


def _exponentiate_logarithm(logarithm: Any, digits: int) -> Any:
    if logarithm in (None, math.inf, -math.inf):
        return 0 if logarithm == -math.inf else logarithm
    if isinstance(logarithm, (int, float)) and math.isfinite(logarithm):
        with use_precision(256):
            ball = arb(10) ** arb(logarithm, max(_LOG_ERROR, _RELATIVE_LOG_ERROR * abs(logarithm)))
        if (number := _round_if_determined(ball, digits, _MAX_DIGITS_FROM_LOG)) is not None:
            return number
    raise LowdegError(
        f"the logarithm {logarithm} does not determine {digits} digits; request fewer, or compute the table with digits"
    )


def _add_exponentiated_columns(columns: Columns, names: list[str], digits: int | None) -> Columns:
    """Add `excess` and `squared`, if they are in `names` and `columns` has only their logarithms."""
    return columns | {
        name: build_column(
            _exponentiate_logarithm(x, digits or _DEFAULT_DIGITS) for x in columns[f"log10_{name}"].tolist()
        )
        for name in names
        if name in ("excess", "squared") and name not in columns and f"log10_{name}" in columns
    }


def _round_value(value: Any, digits: int | None, rounding: Rounding) -> Any:
    if isinstance(value, float) and math.isfinite(value) and value:
        count = digits or _DEFAULT_DIGITS
        return parse_decimal(f"{Context(count, _DECIMAL_ROUNDING[rounding]).create_decimal(repr(value)):.{count - 1}e}")
    if not isinstance(value, Digits) or digits is None or value <= 0:
        return value
    if digits >= (known_digits := count_significant_digits(str(value))):
        return value
    if rounding != "nearest":
        return Digits.from_ball(value.to_ball(), digits, rounding)
    # The printed digits are themselves rounded, so the true value is within half a unit in the last place.
    with use_precision(convert_digits_to_bits(known_digits) + 256):
        half_unit = arb(10) ** (round_ball(value.to_ball(), known_digits).exponent - known_digits + 1) / 2
        ball = arb(str(value)) + half_unit * arb(0, 1)
    return _round_if_determined(ball, digits, known_digits - 1) or value


def _round_column(columns: Columns, name: str, digits: int | None) -> Any:
    """Round the column `name` to `digits`. Bounds and intervals are rounded outward."""
    if "crossings" in columns and name in ("lower", "upper"):
        # A threshold is proved at exactly these values, and not at rounded ones.
        endpoints = columns[name].tolist()
        return build_column(parse_decimal(repr(x).removesuffix(".0")) if isinstance(x, float) else x for x in endpoints)
    rounding = _ROUNDING_BY_SUFFIX.get(name.rpartition("_")[2], "nearest")
    return build_column(_round_value(x, digits, rounding) for x in columns[name].tolist())


type Names = str | Sequence[str] | None

# The first group whose columns are all in the table is shown.
_DEFAULT_RESULTS = (
    ("power", "power_low", "power_high"),
    ("overlap2", "overlap2_low", "overlap2_high"),
    ("excess",),
    ("log10_excess",),
    ("lower", "upper", "kind"),
    ("lower", "upper"),
    ("weight", "standard_error", "sampling_noise"),
    ("weight",),
    ("term",),
    ("log10_lower", "log10_upper"),
    ("log10_squared",),
    ("exact_rate",),
    ("power",),
    ("overlap2",),
)
# These columns qualify the reliability of a row, so they are never dropped.
_QUALIFIERS = ("note", "status")


class Cell(NamedTuple):
    text: str
    is_label: bool


_EMPTY_CELL = Cell("", False)


class Pivot(NamedTuple):
    constants: dict[str, Cell]
    stub: dict[str, list[Cell]]
    """The leftmost columns, which identify each row."""
    spanners: dict[str, list[Cell]]
    """The parameter values that identify each block of columns."""
    blocks: list[dict[str, list[Cell]]]
    """For each block, its values by name."""


def _format_cells(column: Any) -> list[Cell]:
    """Format `column`. A rounded float is prefixed with ~, so that 1/3 is never stated to equal 0.333333."""
    return [
        Cell(f"~{text}" if isinstance(value, float) and float(text) != value else text, is_label(value))
        for value, text in zip(column.tolist(), format_human_readable(column), strict=True)
    ]


def _parse_names(names: Names, choices: Sequence[str], role: str) -> list[str]:
    name_list = [] if names is None else list(map(str, names)) if isinstance(names, (list, tuple)) else [str(names)]
    for name in name_list:
        if name not in choices:
            raise LowdegError(f"{name} cannot be {role}{suggest_name(name, choices)}; choose from {', '.join(choices)}")
    return list(dict.fromkeys(name_list))


def _select_columns(table: Columns, values: Names) -> tuple[list[str], list[str]]:
    """Return the names of the parameters, and of the results to show."""
    names = list(table)
    powers = [name for name in ("excess", "squared") if f"log10_{name}" in table and name not in table]
    result_names = _parse_names(values, names + powers, "shown")
    if ROW_LABELS in table:
        # Rows such as "count" and "std" are not results at parameter values, whatever the columns are named.
        return [ROW_LABELS], result_names or [name for name in names if name != ROW_LABELS] or names
    if not result_names:
        defaults = next(
            (list(x) for x in _DEFAULT_RESULTS if set(x) <= {*names, *powers}), find_results(names) or names[-1:]
        )
        # A measurement is shown beside its prediction.
        result_names = (
            ["excess", *defaults] if defaults[0] in ("power", "overlap2") and "log10_excess" in table else defaults
        )
    return [name for name in find_parameters(table) if name not in (*result_names, *_QUALIFIERS)], result_names


def build_pivot(table: Columns, columns: Names = None, values: Names = None, digits: int | None = None) -> Pivot:
    """Pivot `table`. If two or more parameters vary independently, `columns` defaults to D or the least varied."""
    digits = None if digits is None else parse_digits(digits)
    parameters, result_names = _select_columns(table, values)
    powers = _add_exponentiated_columns(table, result_names, digits)
    results = {
        name: _format_cells(_round_column(table, name, digits) if name in table else powers[name])
        for name in result_names
    }
    qualifiers = [name for name in _QUALIFIERS if name in table and name not in result_names and any(table[name])]
    table = {name: build_column(table[name].tolist()) for name in parameters + qualifiers}
    cells, row_count = {name: _format_cells(column) for name, column in table.items()}, len(results[result_names[0]])

    def list_keys(names: Sequence[str]) -> list[tuple[Any, ...]]:
        return list(zip(*(table[name] for name in names), strict=True)) if names else [()] * row_count

    def count_distinct(*names: str) -> int:
        return len(set(list_keys(names)))

    def select_independent(start: list[str]) -> list[str]:
        selected = list(start)
        for name in sorted(parameters, key=lambda name: (count_distinct(name), name == "D")):
            selected += [name] if count_distinct(*selected, name) > count_distinct(*selected) else []
        return selected[len(start) :]

    column_parameters = _parse_names(columns, parameters, "put across")
    if columns is None and len(candidates := select_independent([])) > 1 and count_distinct(*candidates) == row_count:
        column_parameters = ["D" if "D" in candidates else candidates[0]]
    row_parameters = select_independent(column_parameters)
    if column_parameters and count_distinct(*column_parameters, *row_parameters) < row_count:
        raise LowdegError(
            "several rows have the same parameters, and would share a cell; use columns=[] or --pivot none"
        )
    varying = [name for name in table if count_distinct(name) > 1 or name in column_parameters]
    # A column that the row parameters determine joins the stub, one that the column parameters determine joins the
    # spanners, and any other is shown in the cells.
    stub = (
        [
            name
            for name in varying
            if name not in column_parameters
            and count_distinct(*row_parameters, name) == count_distinct(*row_parameters)
        ]
        if column_parameters
        else varying
    )
    spanners = column_parameters + [
        name
        for name in varying
        if name not in (*stub, *column_parameters)
        and count_distinct(*column_parameters, name) == count_distinct(*column_parameters)
    ]
    results = {name: cells[name] for name in varying if name not in (*stub, *spanners)} | results
    row_keys: list[Any] = list_keys(row_parameters) if column_parameters else list(range(row_count))
    rows, blocks = (
        {key: index for index, key in enumerate(key_list)} for key_list in (row_keys, list_keys(column_parameters))
    )
    index_by_cell = {pair: index for index, pair in enumerate(zip(row_keys, list_keys(column_parameters), strict=True))}
    return Pivot(
        {name: cells[name][0] for name in table if name not in varying},
        {name: [cells[name][index] for index in rows.values()] for name in stub},
        {name: [cells[name][index] for index in blocks.values()] for name in spanners},
        [
            {
                name: [x[index_by_cell[row, key]] if (row, key) in index_by_cell else _EMPTY_CELL for row in rows]
                for name, x in results.items()
            }
            for key in blocks
        ],
    )
