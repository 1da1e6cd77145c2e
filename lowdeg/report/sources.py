"""Convert a DataFrame or a saved file to plain columns."""

import json
import math
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from flint import arb, fmpz

from lowdeg._expressions import parse_expression
from lowdeg._io.data_files import INDEX_HEADING, prefix_errors_with_path
from lowdeg._io.delimited import MISSING_VALUE, Row, normalize_decimal_marks, read_rows, read_text, reject_total_row
from lowdeg._io.result_columns import PARAMETER_NAME, ROW_LABELS, find_results, has_named_index
from lowdeg._numeric import Digits, convert_digits_to_bits, use_precision
from lowdeg.errors import LowdegError, truncate_text
from lowdeg.queries.columns import Columns

_TEXT_COLUMNS = ("model", "note")
_TEXT_RESULTS = ("kind", "status", "sampling_noise", "confirmed")
_MAX_TITLE_ROW_COUNT = 20
_PROVED_COLUMNS = ("excess", "squared", "lower", "upper", "weight", "term")
_DECIMAL = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d{1,40})?", re.IGNORECASE)


def build_column(cells: Iterable[Any]) -> Any:
    return np.fromiter(cells, dtype=object)


def count_significant_digits(text: str) -> int:
    return len(re.sub(r"\D", "", text.lower().partition("e")[0]).lstrip("0")) or 1


def parse_decimal(text: str) -> Digits:
    """Parse `text` as a `Digits` that prints the same significant digits."""
    digits = count_significant_digits(text)
    with use_precision(convert_digits_to_bits(digits) + 256):
        return Digits.from_ball(arb(text), digits)


def _convert_to_builtin(cell: Any) -> Any:
    if cell is np.ma.masked or cell is getattr(sys.modules.get("pandas"), "NA", None):
        return None
    cell = cell.item() if isinstance(cell, np.generic) else cell
    return None if isinstance(cell, float) and math.isnan(cell) else cell


def _is_dense_numeric(cells: Any) -> bool:
    """Whether the column is of machine numbers, with none missing."""
    is_numeric = getattr(cells, "dtype", object) in (np.int64, np.float64) and not np.ma.isMaskedArray(cells)
    return is_numeric and cells.ndim == 1 and not np.isnan(cells).any()


def convert_to_columns(table: Any) -> Columns:
    """Convert a DataFrame, with its index unless that is row numbers, or a dict. Missing values become None."""
    if hasattr(table, "reset_index") and hasattr(table, "columns"):
        if not table.columns.is_unique:
            raise LowdegError("two columns of the table have one name; rename one")
        frame = table.reset_index() if has_named_index(table) else table
        has_labels = not any(table.index.names) and table.index.dtype.kind not in "iu"
        labels = [", ".join(map(str, x)) if isinstance(x, tuple) else x for x in table.index] if has_labels else None
        table = ({ROW_LABELS: labels} if labels else {}) | {
            name: x.to_numpy() if _is_dense_numeric(x) else x.astype(object).where(x.notna(), None).tolist()
            for name, x in frame.items()
        }
    if not isinstance(table, Mapping) or not all(isinstance(x, (list, tuple, np.ndarray)) for x in table.values()):
        raise LowdegError(f"expected a table, such as the DataFrame from ld.table, not a {type(table).__name__}")
    columns = {
        str(name): x if _is_dense_numeric(x) else build_column(map(_convert_to_builtin, x)) for name, x in table.items()
    }
    if len(lengths := set(map(len, columns.values()))) != 1 or 0 in lengths:
        raise LowdegError("the table must have at least one row, and columns of one length")
    return columns


def _parse_cell(name: str, text: str) -> Any:
    if not text:
        return None
    if name not in _TEXT_COLUMNS:
        text = re.sub(r"^\N{MINUS SIGN}(?=\d)", "-", text)
        if re.fullmatch(r"[+-]?[0-9]+", text):
            return int(fmpz(text.removeprefix("+")))
        if re.fullmatch("[+-]?(inf|infinity|nan)", text.lower()):
            return _convert_to_builtin(float(text))
        if text.isascii() and _DECIMAL.fullmatch(text):
            is_in_double_range = 1e-300 < abs(float(text)) < 1e300 or not text.lower().partition("e")[0].strip("+-0.")
            return float(text) if is_in_double_range and name not in _PROVED_COLUMNS else parse_decimal(text)
    # The quote that keeps a spreadsheet from running a label as a formula is removed.
    return re.sub(r"^'(?= *[=+\-@\t\r])", "", unicodedata.normalize("NFC", text))


def _read_json_rows(path: Path) -> list[Row]:
    """Return the keys as the first row, then each record's values as text. Records are numbered from 1."""

    def build_record(pairs: list[tuple[str, Any]]) -> dict[str, str]:
        if len(dict(pairs)) < len(pairs):
            raise ValueError("an object repeats a key")
        return {name: "" if value is None else str(value).strip() for name, value in pairs}

    text = read_text(path)
    try:
        records = json.loads(text, parse_float=str, parse_int=str, parse_constant=str, object_pairs_hook=build_record)
    except (ValueError, RecursionError) as error:
        raise LowdegError(f"the file is not valid JSON ({error})") from None
    if not isinstance(records, list) or not records or not all(isinstance(x, dict) for x in records):
        raise LowdegError("the file is not a table: expected a list of objects, as from to_json(orient='records')")
    names = list(records[0])
    for number, record in enumerate(records, 1):
        if differing := record.keys() ^ records[0].keys():
            raise LowdegError(f"records 1 and {number} differ in the key {truncate_text(min(differing))!r}")
    return [(0, names), *((number, [x[name] for name in names]) for number, x in enumerate(records, 1))]


def _normalize_names(names: list[str]) -> list[str]:
    """Restore the names of results that were retyped, such as "Log10 Excess"."""
    normalized = [re.sub(r"[ -]", "_", name.lower()) for name in names]
    result_names = {*results, *_TEXT_COLUMNS} if (results := find_results(normalized)) else set()
    # Beside results that are spelled as lowdeg spells them, "Power" is a parameter.
    result_names = {name for name in result_names if "_" in name} if find_results(names) else result_names
    return [new if new in result_names else old for old, new in zip(names, normalized, strict=True)]


def _find_header(rows: list[Row]) -> int:
    """Return the index of the first row that names a result, or else of the first that is not a one-cell title."""
    leading = [cells for _, cells in rows[:_MAX_TITLE_ROW_COUNT]]
    minimum_width = min(2, max((sum(map(bool, cells)) for cells in leading), default=0))
    indices = [i for i, x in enumerate(leading) if sum(map(bool, x)) >= minimum_width or (len(x) > 1 and not x[0])]
    textual = (i for i in indices if not any(map(_DECIMAL.fullmatch, leading[i])))
    return next((i for i in textual if find_results(_normalize_names(leading[i]))), indices[0] if indices else 0)


def _split_header(rows: list[Row], unit: str) -> tuple[list[str], list[Row]]:
    """Return the column names and the data rows, which have one cell for each name."""
    rows = [row for row in rows if any(row[1])]
    start = _find_header(rows) if unit == "line" else 0
    if len(rows) < start + 2:
        raise LowdegError("the file is not a table: expected a header and at least one row")
    names = _normalize_names(rows[start][1])
    while not names[-1]:
        names.pop()
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise LowdegError(f"two columns are named {truncate_text(repeated[0])!r}; a table needs distinct headings")
    for number, cells in rows[start + 1 :]:
        if len(cells) < len(names) or any(cells[len(names) :]):
            raise LowdegError(f"{unit} {number} has {len(cells)} cells, not {len(names)}; expected rows of one length")
    return names, rows[start + 1 :]


def _is_valid_parameter(name: str, text: str, value: Any) -> bool:
    """Whether a cell is a number or an expression, and not a count written with a thousands point."""
    if not isinstance(value, str):
        return name not in ("n", "d", "D") or not re.fullmatch(r"[1-9]\d{0,2}\.\d\d0", text)
    with suppress(LowdegError):
        parse_expression(value)
        return not MISSING_VALUE.fullmatch(value) and value == unicodedata.normalize("NFKC", value)
    return False


def _validate_numbers(table: Columns, rows: list[Row], names: list[str], unit: str) -> None:
    """Raise on text among the results, or among the numbers of a parameter."""
    results = set(find_results(names)).difference(_TEXT_RESULTS)
    for index, name in enumerate(names):
        is_parameter = PARAMETER_NAME.fullmatch(name) and any(isinstance(x, (int, float)) for x in table[name])
        for (number, cells), value in zip(rows, table[name], strict=True) if is_parameter or name in results else ():
            if not _is_valid_parameter(name, cells[index], value) if is_parameter else isinstance(value, str):
                raise LowdegError(
                    f"{unit} {number}: {name} is {truncate_text(cells[index])!r}, which is not a plain number"
                )


def read_results(path: Path) -> Columns:
    """Read a table saved as delimited text or JSON. Proved digits are preserved."""
    with prefix_errors_with_path(path):
        is_json = path.suffix.lower() == ".json"
        unit = "record" if is_json else "line"
        names, rows = _split_header(_read_json_rows(path) if is_json else read_rows(path, has_comments=False)[0], unit)
        if (results := find_results(names)) and not is_json:
            # A model may be labelled "total", but then its parameters have values.
            if names[0] != "model" or "" in rows[-1][1][: names.index(results[0])]:
                reject_total_row(rows[-1])
            normalize_decimal_marks(rows, [index for index, name in enumerate(names) if name not in _TEXT_COLUMNS])
        table = {name: build_column(_parse_cell(name, x[index]) for _, x in rows) for index, name in enumerate(names)}
        for name in filter(INDEX_HEADING.fullmatch, names):
            labels = table.pop(name)
            if not table or not all(type(x) in (int, type(None)) for x in labels):
                table = {ROW_LABELS: labels} | table
        if results and ROW_LABELS not in table:
            _validate_numbers(table, rows, names, unit)
    return table
