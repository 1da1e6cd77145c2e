"""Read tables of numbers from delimited text or an array file. Ambiguous input is rejected."""

import math
import os
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from lowdeg._expressions import Parameter, get_free_names, is_short_decimal, parse_expression
from lowdeg._io.delimited import DECIMAL_COMMA, MISSING_VALUE, Row, normalize_decimal_marks, read_rows, reject_total_row
from lowdeg._parameters import require_finite_entries
from lowdeg._support import Floats
from lowdeg.errors import LowdegError, truncate_text


def _require_memory(byte_count: int) -> None:
    from lowdeg._support.memory import UNCHECKED_MEMORY_BYTES, get_available_memory

    if byte_count > UNCHECKED_MEMORY_BYTES and byte_count > (available := get_available_memory()):
        raise LowdegError(
            f"reading needs about {byte_count / 1e9:.3g} GB of memory, but {available / 1e9:.3g} GB is available"
        )


def _require_one_array(names: Sequence[str]) -> None:
    if len(names) != 1:
        raise LowdegError(f"the file contains {len(names)} arrays, {truncate_text(str(list(names)))}; save exactly one")


def _load_npz(file: BinaryIO) -> Any:
    with zipfile.ZipFile(file) as archive:
        _require_one_array([name.removesuffix(".npy") for name in archive.namelist()])
        (member,) = archive.infolist()
        _require_memory(member.file_size)
        with archive.open(member) as content:
            return np.lib.format.read_array(content)


def _load_mat(file: BinaryIO) -> Any:
    from scipy.io import loadmat, matlab, whosmat

    if matlab.matfile_version(file)[0] > 1:
        raise LowdegError("MATLAB 7.3 files are not supported; save the array with the option -v7")
    variables = whosmat(file)
    _require_one_array([name for name, _, _ in variables])
    ((name, shape, _),) = variables
    _require_memory(8 * math.prod(shape))
    array = loadmat(file, spmatrix=False)[name]
    return array if isinstance(array, np.ndarray) else array.toarray()


# NumPy's memory map is not used: it crashes the process on some corrupt headers.
_ARRAY_LOADERS: dict[str, Any] = {".npy": np.lib.format.read_array, ".npz": _load_npz, ".mat": _load_mat}


def _load_array(path: Path) -> Any:
    """Return the one array of finite real numbers in `path`, whose suffix is a key of `_ARRAY_LOADERS`."""
    suffix = path.suffix.lower()
    _require_memory(path.stat().st_size)
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            array = _ARRAY_LOADERS[suffix](file)
        except LowdegError:
            raise
        except Exception as error:
            # On a corrupt file, these libraries raise a dozen unrelated exception types.
            raise LowdegError(f"not a {suffix} file of plain numbers ({truncate_text(str(error))})") from None
    if array.dtype.kind not in "fiu" or array.size == 0 or array.ndim == 0:
        raise LowdegError(
            f"the array has dtype {truncate_text(str(array.dtype))} and shape {array.shape}; expected real numbers"
        )
    require_finite_entries(array, "the array")
    if array.itemsize > 8 and np.abs(array).max() > np.finfo(np.float64).max:
        raise LowdegError("the array contains a number beyond the range of doubles")
    return array


FilePath = str | os.PathLike[str]
type HeaderPredicate = Callable[[Sequence[str]], bool]

INDEX_HEADING = re.compile(r"|unnamed: 0(\.\d+)?", re.IGNORECASE)
"""The heading of the index column that pandas and R write."""
_MIN_FLOAT_ROW_COUNT = 10


class Table(NamedTuple):
    header: list[str] | None
    columns: Sequence[Any]
    """Each column is an array, or a list of plain decimals as text and of other numbers in exact form."""
    label_headings: Sequence[str] = ()
    """The headings of the columns that were dropped because they contain no numbers."""


@contextmanager
def prefix_errors_with_path(path: FilePath) -> Iterator[None]:
    """Prefix each `LowdegError` raised in the block with `path`, and convert an `OSError` to one."""
    if not isinstance(path, (str, os.PathLike)):
        raise LowdegError(f"expected the path of a file, not a {type(path).__name__}")
    try:
        yield
    except LowdegError as error:
        raise type(error)(f"{path}: {error}") from None
    except OSError as error:
        raise LowdegError(f"cannot read {path}: {error.strerror}") from None


def _is_numeric(cell: str) -> bool:
    """Whether `cell` is meant as a number, even a malformed or missing one, so that a typo is never a heading."""
    if re.match(r"[+\-\N{MINUS SIGN}(]?[.,]?\d", cell) or MISSING_VALUE.fullmatch(cell):
        return not re.search(r"\d +[A-Za-z]{2}", cell)
    try:
        return not get_free_names(parse_expression(cell))
    except LowdegError:
        return False


def _is_possible_header(rows: list[Row]) -> bool:
    """Whether the first row may be column numbers: pandas' default ones, or any integers above a table of floats."""
    first_cells = rows[0][1]
    if len(rows) == 1 or not all(map(str.isdecimal, first_cells)) or len(set(first_cells)) < len(first_cells):
        return False
    if first_cells == list(map(str, range(len(first_cells)))):
        return True
    return all("." in cell or "e-" in cell for _, cells in rows[1:] for cell in cells) and (
        len(rows) > _MIN_FLOAT_ROW_COUNT or any(cell.endswith(".0") for _, cells in rows for cell in cells)
    )


def _split_header(rows: list[Row], delimiter: str, header: bool | None) -> tuple[list[str] | None, list[Row]]:
    """Return the column names, if any, and the data rows. Titles above the names are skipped."""

    def is_data(cells: list[str]) -> bool:
        is_title = cells[0] == "#" or (delimiter == " " and not _is_numeric(cells[0]))
        return not is_title and any(map(_is_numeric, cells))

    start = next((index for index, (_, cells) in enumerate(rows) if is_data(cells)), None)
    if start is None:
        raise LowdegError("the file holds no numbers")
    while start and not any(rows[start - 1][1]):
        start -= 1
    line, names = rows[start - 1] if start else (0, [])
    body, first_cells = rows[start:], rows[start][1]
    if is_comment := names[:1] == ["#"]:
        names = names[1:]
    elif header is not True and _is_annotated_number(names, delimiter, len(first_cells), is_first_row=start == 1):
        raise LowdegError(f"line {line}, {truncate_text(delimiter.join(names))!r}: expected a number")
    if len(names) == len(first_cells) - 1 > 1 and all(cells[0] == str(i) for i, (_, cells) in enumerate(body, 1)):
        # R's write.table has no heading above its row numbers.
        names = ["", *names]
    is_numbered = first_cells == ["", *map(str, range(len(first_cells) - 1))] and len(first_cells) > 1 and len(body) > 1
    if len(names) < len(first_cells) or len(names) > len(first_cells) > 1 or (is_comment and _is_possible_header(body)):
        if header or (header is None and is_numbered):
            return first_cells, body[1:]
        if header is None and _is_possible_header(body):
            raise LowdegError(
                f"line {body[0][0]}, {truncate_text(delimiter.join(first_cells))!r}, may be data or a header of "
                "column numbers, as pandas writes; pass header=True (--header) to skip it, "
                "or header=False (--no-header) to read it"
            )
    return names or None, body


def _is_annotated_number(names: list[str], delimiter: str, column_count: int, *, is_first_row: bool) -> bool:
    """Whether the row above the data is itself data with a word or a unit, such as "about 0.5" or "0.5 cm"."""
    text = delimiter.join(names)
    if delimiter == " " and len(names) == column_count > 1:
        return any(map(_is_numeric, names))
    return bool(
        re.fullmatch(r"\S+ +[+-]?\d" + (r"*\.\d+" if is_first_row else r"[\d.]*") + r"|[+-]?[\d.]+ +\w{1,3}", text)
    )


def _parse_cell(cell: str, line: int) -> Parameter:
    try:
        if not cell or MISSING_VALUE.fullmatch(cell):
            raise LowdegError("a value is missing, or is not finite")
        if re.search(r"\d-\d", cell) or cell.count("/") > 1 or re.fullmatch(r"\(.*\)", cell):
            raise LowdegError("not a plain number")
        value = parse_expression(cell.removesuffix("%").strip()) / (100 if cell.endswith("%") else 1)
        if get_free_names(value):
            raise LowdegError("expected a number")
    except LowdegError as error:
        raise LowdegError(f"line {line}, {truncate_text(cell)!r}: {error}") from None
    return value


def _parse_double(cell: str, line: int) -> float:
    return float(cell if is_short_decimal(cell) else _parse_cell(cell, line))


def _parse_exact(cell: str, line: int) -> str | Parameter:
    if not is_short_decimal(cell):
        return _parse_cell(cell, line)
    # `numpy.savetxt` writes the double 0.1 with 19 digits; as anywhere, a double is its shortest decimal.
    return repr(float(cell)) if len(cell) >= 24 and f"{float(cell):.18e}" == cell else cell


def _read_delimited(
    path: Path, parse_cell: Callable[[str, int], Any], header: bool | None, has_checksum: HeaderPredicate | None = None
) -> Table:
    if header not in (None, True, False):
        raise LowdegError(f"header must be True, False or None, not {truncate_text(repr(header))}")
    rows, delimiter = read_rows(path, has_comments=True)
    names, rows = _split_header(rows, delimiter, header)
    if names and has_checksum and has_checksum(names):
        rows = [row for row in rows if any(row[1])]
    if not rows:
        raise LowdegError("the file has a header but no data")
    if empty_line := next((line for line, cells in rows if not any(cells)), None):
        raise LowdegError(f"line {empty_line}: a value is missing in every column; fill in the row or delete it")
    reject_total_row(rows[-1])
    width = max(len(cells) for _, cells in rows)
    has_one_name = delimiter == "," and width == 2 and names is not None and len(names) == 1
    if has_one_name and all(len(cells) == 1 or DECIMAL_COMMA.fullmatch(",".join(cells)) for _, cells in rows):
        # One column with decimal commas.
        rows, width = [(line, [",".join(cells)]) for line, cells in rows], 1
    indices = [index for index in range(width) if any(len(cells) > index and cells[index] for _, cells in rows)]
    if names is None or not indices[-1] < len(names) <= width + 1:
        # Tabs may indent a row and bars may frame it. Any other empty column is missing values.
        names, indices = None, list(range(indices[0] if delimiter in "\t|" else 0, indices[-1] + 1))
    else:
        indices = [index for index, name in enumerate(names[:width]) if name or index in indices]
        while len(indices) > 1 and INDEX_HEADING.fullmatch(names[indices[0]]) and any(names[indices[0] + 1 :]):
            del indices[0]
    for line, cells in rows:
        if len(cells) <= indices[-1]:
            hint = "; if its commas are decimal marks, add a heading or use points" if delimiter == "," else ""
            raise LowdegError(f"line {line} has {len(cells)} values where others have {indices[-1] + 1}{hint}")
    labels = [
        i for i in indices if names and not any(_is_numeric(x[i]) for _, x in rows) and any(x[i] for _, x in rows)
    ]
    indices = [index for index in indices if index not in labels] or indices
    normalize_decimal_marks(rows, indices)
    columns = [[parse_cell(cells[index], line) for line, cells in rows] for index in indices]
    return Table([names[i] for i in indices], columns, [names[i] for i in labels]) if names else Table(None, columns)


def read_table(path: FilePath, header: bool | None = None, has_checksum: HeaderPredicate | None = None) -> Table:
    """Read columns of exact numbers. `header` says whether a first row of numbers names the columns.

    Empty rows are rejected, unless `has_checksum` finds a column name whose sum would reveal a missing row.
    """
    if Path(path).suffix.lower() not in _ARRAY_LOADERS:
        return _read_delimited(Path(path), _parse_exact, header, has_checksum)
    array = _load_array(Path(path))
    if array.ndim > 2:
        raise LowdegError(f"the array has shape {array.shape}; expected one or two dimensions")
    return Table(None, array.reshape(len(array), -1).T)


def read_matrix(path: FilePath, header: bool | None = None) -> Floats:
    """Read finite doubles: an array of any shape from an array file, or a row for each record from text."""
    with prefix_errors_with_path(path):
        if Path(path).suffix.lower() in _ARRAY_LOADERS:
            return np.asarray(_load_array(Path(path)), dtype=np.float64)
        with suppress(OverflowError):
            matrix = np.array(_read_delimited(Path(path), _parse_double, header).columns).T
            if np.isfinite(matrix).all():
                return matrix
        raise LowdegError("the file contains a number beyond the range of doubles")
