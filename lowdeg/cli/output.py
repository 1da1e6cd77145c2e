"""The options for the destination and format of results."""

import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Annotated

from cyclopts import Group, Parameter

from lowdeg._io.atomic_write import check_writable, write_atomically
from lowdeg.errors import LowdegError
from lowdeg.queries.columns import Columns
from lowdeg.report import Format, render
from lowdeg.report.paper import render_pivot
from lowdeg.report.pivot import build_pivot

OUTPUT_GROUP = Group("Output", sort_key=2)
_FORMAT_BY_SUFFIX: dict[str, Format] = {
    ".txt": "table",
    ".csv": "csv",
    ".json": "json",
    ".tex": "latex",
    ".md": "markdown",
}


def _split_names(text: str | None) -> list[str]:
    return [name.strip() for name in text.split(",")] if text else []


def reject_overwrite(outputs: Iterable[Path | None], inputs: Iterable[str | Path | None]) -> None:
    """Raise if one of `outputs` is the same file as one of `inputs`, which may include text that is not a path."""
    for output, input_path in product(filter(None, outputs), filter(None, inputs)):
        if os.path.exists(output) and os.path.exists(input_path) and os.path.samefile(output, input_path):
            raise LowdegError(f"writing {output} would overwrite the input {input_path}; choose another path")


@Parameter(name="*", group=OUTPUT_GROUP)
@dataclass(frozen=True, kw_only=True)
class Output:
    format: Format | None = None
    """By default the format of the suffix of -o, or an aligned table."""
    file: Annotated[Path | None, Parameter(name=["--output", "-o"])] = None
    """Write to this file: .txt, .csv, .json, .tex or .md."""
    pivot: str | None = None
    """Lay the table out for a paper, with a column for each value of this parameter; or auto, or none."""
    show: str | None = None
    """The results in that layout, separated by commas; the main result by default."""

    def validate_format(self) -> Format:
        """Validate the output options and return the format. Call this first, so that a bad path wastes no work."""
        output_format = self._select_format()
        if self._is_pivoted() and output_format in ("csv", "json"):
            raise LowdegError(f"--pivot and --show do not apply to {output_format}, which keeps every column")
        return output_format

    def _is_pivoted(self) -> bool:
        return self.pivot is not None or self.show is not None

    def _select_format(self) -> Format:
        if self.file is None:
            return self.format or "table"
        check_writable(self.file)
        if output_format := self.format or _FORMAT_BY_SUFFIX.get(self.file.suffix.lower()):
            return output_format
        raise LowdegError(
            f"{self.file} names no format; use one of the suffixes {', '.join(_FORMAT_BY_SUFFIX)}, or add --format"
        )

    def is_plain_report(self) -> bool:
        """Whether a single result is printed as its own report instead of as a table."""
        return self.validate_format() == "table" and not self._is_pivoted()

    def is_human_readable(self) -> bool:
        return self.validate_format() not in ("csv", "json")

    def write_text(self, text: str) -> None:
        if self.file is None:
            sys.stdout.write(text)
        else:
            write_atomically(self.file, text.encode())

    def render_pivoted(self, columns: Columns, digits: int | None = None) -> str:
        column_parameters = (
            None if self.pivot in (None, "auto") else [] if self.pivot == "none" else _split_names(self.pivot)
        )
        return render_pivot(
            build_pivot(columns, column_parameters, _split_names(self.show), digits), self.validate_format()
        )

    def write(self, columns: Columns) -> None:
        self.write_text(self.render_pivoted(columns) if self._is_pivoted() else render(columns, self.validate_format()))


STDOUT = Output()
