"""Render pivoted tables as LaTeX, Markdown or aligned text."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from lowdeg._support.latex_text import escape_latex
from lowdeg.errors import LowdegError, truncate_text
from lowdeg.report import tex
from lowdeg.report.formats import (
    Format,
    collapse_whitespace,
    escape_markdown,
    render_aligned_table,
    render_markdown_table,
)
from lowdeg.report.pivot import Cell, Names, Pivot, build_pivot
from lowdeg.report.sources import convert_to_columns


def _format_latex_cell(cell: Cell) -> str:
    return escape_latex(cell.text) if cell.is_label else tex.format_number(cell.text)


def _format_latex_equation(name: str, cell: Cell) -> str:
    if name in ("model", "note"):
        return _format_latex_cell(cell)
    if cell.is_label:
        return f"{tex.format_heading(name)}: {_format_latex_cell(cell)}"
    relation = "" if cell.text.startswith("~") else "= "
    return f"{tex.format_heading(name)} ${relation}{_format_latex_cell(cell)[1:] or '$'}".replace("$ $", " ", 1)


def _span_columns(width: int, text: str) -> str:
    return text if width == 1 else rf"\multicolumn{{{width}}}{{c}}{{{text}}}"


def _list_body_columns(layout: Pivot) -> list[tuple[str, list[Cell]]]:
    return [*layout.stub.items(), *(column for block in layout.blocks for column in block.items())]


def _render_pivot_latex(layout: Pivot) -> str:
    constants, stub, spanners, blocks = layout
    body, names, stub_width = _list_body_columns(layout), list(blocks[0]), len(stub)
    # A single result is named once, above all its columns.
    has_single_result = bool(spanners) and len(names) == 1
    levels = [
        [_span_columns(len(names), _format_latex_equation(name, cell)) for cell in x] for name, x in spanners.items()
    ]
    if has_single_result:
        levels.insert(0, [_span_columns(len(blocks), tex.format_heading(names[0]))])
    else:
        levels.append([tex.format_heading(name) for name, _ in body[stub_width:]])
    header_lines = []
    for level in levels[:-1]:
        width = (len(body) - stub_width) // len(level)
        rules = (rf"\cmidrule(lr){{{start + 1}-{start + width}}}" for start in range(stub_width, len(body), width))
        header_lines += [tex.format_row([""] * stub_width + level), " ".join(rules)]
    header_lines.append(tex.format_row([*map(tex.format_heading, stub), *levels[-1]]))
    rows = [tex.format_row(map(_format_latex_cell, cells)) for cells in zip(*(cells for _, cells in body), strict=True)]
    note = ", ".join(_format_latex_equation(*pair) for pair in constants.items())
    footer_lines = [tex.format_row([rf"\multicolumn{{{len(body)}}}{{l}}{{\footnotesize {note}}}"])] if note else []
    return tex.render_tabular(
        [any(cell.is_label for cell in cells) for _, cells in body], header_lines, rows, footer_lines
    )


def _render_pivot_text(layout: Pivot, escape: Callable[[str], str], render_table: Callable[..., str]) -> str:
    constants, stub, spanners, blocks = layout

    def format_equations(pairs: Iterable[tuple[str, Cell]]) -> list[str]:
        return [cell.text if name in ("model", "note") else f"{name} = {cell.text}" for name, cell in pairs]

    has_single_result, headings = bool(spanners) and len(blocks[0]) == 1, list(stub)
    for index, block in enumerate(blocks):
        conditions = format_equations((name, cells[index]) for name, cells in spanners.items())
        headings += [", ".join(conditions if has_single_result else [name, *conditions]) for name in block]
    columns = [
        ([escape(heading), *(escape(x.text) if x.is_label else x.text for x in cells)], cells[0].is_label)
        for heading, (_, cells) in zip(headings, _list_body_columns(layout), strict=True)
    ]
    note = ", ".join(
        [*(f"Each cell is the {name}" for name in blocks[0] if has_single_result), *format_equations(constants.items())]
    )
    return render_table(columns) + (f"\n{escape(note)}\n" if note else "")


def render_pivot(layout: Pivot, format: Format) -> str:
    if format == "latex":
        return _render_pivot_latex(layout)
    if format == "markdown":
        return _render_pivot_text(layout, escape_markdown, render_markdown_table)
    return _render_pivot_text(layout, collapse_whitespace, render_aligned_table)


def wrap_in_float(tabular: str, caption: str | None, label: str | None) -> str:
    if caption is None:
        if label is not None:
            raise LowdegError("label requires a caption")
        return tabular
    if label is not None and not re.fullmatch(r"[A-Za-z0-9:._-]+", str(label)):
        raise LowdegError(f"the label {truncate_text(str(label))!r} may hold only letters, digits and : . _ -")
    reference = "" if label is None else f"\\label{{{label}}}\n"
    caption_text = escape_latex(str(caption))
    return f"\\begin{{table}}\n\\centering\n\\caption{{{caption_text}}}\n{reference}{tabular}\\end{{table}}\n"


def latex(
    table: Any,
    *,
    columns: Names = None,
    values: Names = None,
    digits: int | None = None,
    caption: str | None = None,
    label: str | None = None,
) -> str:
    r"""Render a result table as a booktabs `tabular`, or as a `table` with a `caption` and a `label`.

    `columns` names the parameters whose values become columns, and `[]` disables pivoting. `values` names the results
    to show. By default, `digits` is all that are proved, or 4 for a logarithm or a measurement.

    >>> import lowdeg as ld
    >>> family = ld.PlantedDirection(ld.Rademacher(), ld.Sphere("d"), "n")
    >>> print(latex(ld.table(family, n=1e6, d=[100, 1e6], D=[3, 4]), digits=3))
    \begin{tabular}{rrr}
    \toprule
     & \multicolumn{2}{c}{$\mathrm{Adv}^2 - 1$} \\
    \cmidrule(lr){2-3}
    $d$ & $D = 3$ & $D = 4$ \\
    \midrule
    $100$ & $0$ & $49.0$ \\
    $10^{6}$ & $0$ & $5.00 \times 10^{-7}$ \\
    \bottomrule
    \multicolumn{3}{l}{\footnotesize $n = 10^{6}$} \\
    \end{tabular}
    """
    return wrap_in_float(
        render_pivot(build_pivot(convert_to_columns(table), columns, values, digits), "latex"), caption, label
    )


def markdown(table: Any, *, columns: Names = None, values: Names = None, digits: int | None = None) -> str:
    """Render a result table as Markdown. The arguments are those of `latex`."""
    return render_pivot(build_pivot(convert_to_columns(table), columns, values, digits), "markdown")
