"""Render a result table in each output format."""

import json
import math
import re
from collections.abc import Callable, Iterator
from typing import Any, Literal

import numpy as np

from lowdeg.errors import LowdegError
from lowdeg.queries.columns import Columns
from lowdeg.report.cells import format_exact, format_human_readable, format_machine_readable, is_label
from lowdeg.report.sources import convert_to_columns
from lowdeg.report.tex import render_latex

Format = Literal["table", "csv", "json", "latex", "markdown"]

# RFC 8259, section 6: larger integers are not interoperable.
_MAX_JSON_INTEGER = 2**53 - 1
# The cells of this many rows stay in the processor's cache.
_BLOCK_ROW_COUNT = 4096

type TextColumns = list[tuple[list[str], bool]]
"""Each column's heading and cells, and whether it holds labels, which are left-aligned."""


def _format_columns(columns: Columns, escape: Callable[[str], str]) -> TextColumns:
    texts = []
    for name, column in columns.items():
        cells = format_human_readable(column)
        labels = [False] if column.dtype.kind in "iuf" else list(map(is_label, column.tolist()))
        if any(labels):
            cells = [escape(text) if is_text else text for text, is_text in zip(cells, labels, strict=True)]
        texts.append(([escape(name), *cells], labels[0]))
    return texts


def _pad_columns(columns: TextColumns) -> TextColumns:
    widths = [max(3, max(map(len, texts))) for texts, _ in columns]
    return [
        ([text.ljust(width) if is_label_column else text.rjust(width) for text in texts], is_label_column)
        for (texts, is_label_column), width in zip(columns, widths, strict=True)
    ]


def collapse_whitespace(text: str) -> str:
    return " ".join(text.split())


def render_aligned_table(columns: TextColumns) -> str:
    cells = [[x[0], "-" * len(x[0]), *x[1:]] for x, _ in _pad_columns(columns)]
    return "".join("  ".join(row).rstrip() + "\n" for row in zip(*cells, strict=True))


def escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", collapse_whitespace(text))


def render_markdown_table(columns: TextColumns) -> str:
    cells = [
        [texts[0], (":{}" if is_label_column else "{}:").format("-" * (len(texts[0]) - 1)), *texts[1:]]
        for texts, is_label_column in _pad_columns(columns)
    ]
    return "".join(f"| {' | '.join(row)} |\n" for row in zip(*cells, strict=True))


def _format_row_blocks(columns: Columns, format_cell: Callable[[Any], str]) -> Iterator[Iterator[tuple[str, ...]]]:
    """Yield the formatted rows in blocks of `_BLOCK_ROW_COUNT`."""
    for start in range(0, max(map(len, columns.values()), default=0), _BLOCK_ROW_COUNT):
        yield zip(
            *(format_machine_readable(x[start : start + _BLOCK_ROW_COUNT], format_cell) for x in columns.values()),
            strict=True,
        )


def _format_csv_cell(value: Any) -> str:
    text = format_exact(value)
    if not is_label(value):
        return text
    # A spreadsheet would run such a label as a formula.
    text = f"'{text}" if text.lstrip(" ").startswith(tuple("=+-@\t\r")) else text
    return '"{}"'.format(text.replace('"', '""')) if re.search('[,"\r\n]', text) else text


def _render_csv(columns: Columns) -> str:
    """Join the cells directly, because `csv.writer` spends most of its time scanning numbers for quotes."""
    blocks = ("\n".join(map(",".join, rows)) for rows in _format_row_blocks(columns, _format_csv_cell))
    return "\n".join([",".join(map(_format_csv_cell, columns)), *blocks, ""])


def _format_json_cell(value: Any) -> str:
    """Format `value` as JSON. Certified digits, large integers and infinities become strings."""
    if value is None or isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, float):
        return repr(value) if math.isfinite(value) else f'"{json.dumps(value)}"'
    text = format_exact(value)
    return text if type(value) is int and abs(value) <= _MAX_JSON_INTEGER else json.dumps(text)


def _render_json(columns: Columns) -> str:
    columns = {
        name: x.astype(object) if x.dtype.kind == "i" and (abs(x) > _MAX_JSON_INTEGER).any() else x
        for name, x in columns.items()
    }
    row_template = "  {" + ", ".join(json.dumps(name).replace("%", "%%") + ": %s" for name in columns) + "}"
    blocks = (",\n".join(map(row_template.__mod__, rows)) for rows in _format_row_blocks(columns, _format_json_cell))
    return "[\n{}\n]\n".format(",\n".join(blocks))


FORMATS: dict[Format, Callable[[Columns], str]] = {
    "table": lambda columns: render_aligned_table(_format_columns(columns, collapse_whitespace)),
    "csv": _render_csv,
    "json": _render_json,
    "latex": render_latex,
    "markdown": lambda columns: render_markdown_table(_format_columns(columns, escape_markdown)),
}


def _has_plain_columns(table: Any) -> bool:
    return isinstance(table, dict) and all(type(column) is np.ndarray for column in table.values())


def render(table: Any, format: Format) -> str:
    """Render every row and column of `table`, a DataFrame or a dict of columns, in `format`, a key of `FORMATS`."""
    if format not in FORMATS:
        raise LowdegError(f"unknown format {format}; choose from {', '.join(FORMATS)}")
    return FORMATS[format](table if _has_plain_columns(table) else convert_to_columns(table))
