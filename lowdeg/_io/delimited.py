"""Read delimited text for laws, priors, matrices and saved tables. Quoting follows RFC 4180."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from lowdeg.errors import LowdegError, truncate_text

MAX_TEXT_BYTES = 1 << 28

type Row = tuple[int, list[str]]
"""The number of a record's first line, and its cells."""

MISSING_VALUE = re.compile(r"[+-]?(nan|na|<na>|n/a|null|none|missing|inf|infinity|#.*[!?]|#n/a|[?.]|-+)", re.IGNORECASE)
DECIMAL_COMMA = re.compile(r"[+\-\N{MINUS SIGN}]?\d*,\d+([eE][+-]?\d+)?%?")
_NUMERAL = re.compile(r"[+\-\N{MINUS SIGN}]?[\d.,\s]*\d([eE][+-]?\d+)?%?")
_GROUPED_THOUSANDS = re.compile(r"[+\-\N{MINUS SIGN}]?[1-9]\d{0,2},\d{3}")
# In order of precedence. The comma is last because it may be a decimal mark.
_DELIMITER_PATTERNS = {";": ";", "\t": r"\t", "|": r"\|", " ": r'[\d)"%] +[+\-\N{MINUS SIGN}]?[\d."]', ",": ","}
_SAMPLE_LINE_COUNT = 200


def read_text(path: Path) -> str:
    """Decode a UTF-8 file of at most `MAX_TEXT_BYTES`."""
    # A pipe or a device has no size until it is read.
    with path.open("rb") as file:
        content = None if path.stat().st_size > MAX_TEXT_BYTES else file.read(MAX_TEXT_BYTES + 1)
    if content is None or len(content) > MAX_TEXT_BYTES:
        raise LowdegError(f"a text file may have at most {MAX_TEXT_BYTES >> 20} MB; save an array as .npy")
    with suppress(UnicodeDecodeError):
        if b"\0" not in content:
            return content.decode("utf-8-sig")
    raise LowdegError("the file is not UTF-8 text; save it as CSV UTF-8")


def is_comment(line: str) -> bool:
    """Whether `line` starts with a # that does not begin a spreadsheet's error value."""
    return line.lstrip().startswith("#") and not re.match(r"\s*#(N/A|[A-Z/0]+[!?])", line, re.IGNORECASE)


def _detect_delimiter(sample: str) -> str:
    """Return the delimiter that occurs outside quotes on the most lines. A space stands for runs of spaces."""
    lines = [line.strip(" ") for line in re.sub(r'"[^"]*"', '""', sample).split("\n")]
    counts = {mark: sum(bool(re.search(x, line)) for line in lines) for mark, x in _DELIMITER_PATTERNS.items()}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else " "


def read_rows(path: Path, *, has_comments: bool) -> tuple[list[Row], str]:
    """Return every record that is not a blank line, and the delimiter. A record of empty cells is kept.

    With `has_comments`, comment lines are skipped, except that one directly above the first record is returned as a
    record whose first cell is #: `numpy.savetxt` writes its header so.
    """
    lines = io.StringIO(read_text(path).rstrip("\x1a"), newline=None).readlines()
    comments = {i for i, line in enumerate(lines) if "#" in line and is_comment(line)} if has_comments else set()
    sample = islice((line for i, line in enumerate(lines) if i not in comments and line.strip()), _SAMPLE_LINE_COUNT)
    delimiter = _detect_delimiter("".join(sample))
    padding = " \xa0\n" if delimiter == "\t" else None
    rows: list[Row] = []
    record_start = 0

    def iterate_lines() -> Iterator[str]:
        nonlocal record_start
        for index, line in enumerate(lines):
            if record_start:
                yield line
            elif index in comments:
                if not rows or (len(rows) == 1 and rows[0][0] - 1 in comments):
                    names = line.strip().lstrip("# ").split(None if delimiter == " " else delimiter)
                    rows[:] = [(index + 1, ["#", *(name.strip(' "') for name in names)])]
            elif line.strip(padding):
                record_start = index + 1
                yield line if " " not in line else line.rstrip(" \n") + "\n"

    try:
        for cells in csv.reader(iterate_lines(), delimiter=delimiter, skipinitialspace=True, strict=True):
            rows.append((record_start, list(map(str.strip, cells))))
            record_start = 0
    except csv.Error as error:
        raise LowdegError(f"line {record_start} is not valid CSV ({error}); check its quotes") from None
    return rows, delimiter


def reject_total_row(row: Row) -> None:
    """Raise if `row` is a spreadsheet's row of totals."""
    line, cells = row
    if any(re.fullmatch(r"(grand )?(totals?|sum):?", cell, re.IGNORECASE) for cell in cells):
        raise LowdegError(f"line {line} is a row of totals, not data; delete it")


def normalize_decimal_marks(rows: Sequence[Row], indices: Sequence[int]) -> None:
    """Replace decimal commas by points, in place, in the columns at `indices`. A file has one decimal mark."""

    def find_numerals(mark: str) -> list[tuple[int, list[str], int]]:
        return [
            (line, x, i)
            for line, x in rows
            if mark in "".join(x)
            for i in indices
            if mark in x[i] and _NUMERAL.fullmatch(x[i])
        ]

    if not (comma_numerals := find_numerals(",")):
        return
    texts = [cells[index] for _, cells, index in comma_numerals]
    if (
        find_numerals(".")
        or not all(map(DECIMAL_COMMA.fullmatch, texts))
        or all(map(_GROUPED_THOUSANDS.fullmatch, texts))
    ):
        raise LowdegError(
            f"line {comma_numerals[0][0]}: the comma in {truncate_text(texts[0])} may mark decimals or thousands; "
            "save the numbers with decimal points and no grouping"
        )
    for _, cells, index in comma_numerals:
        cells[index] = cells[index].replace(",", ".")
