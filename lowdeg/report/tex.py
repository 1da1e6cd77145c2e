"""Symbols, numbers and tables for the booktabs package."""

import re
from collections.abc import Iterable

from lowdeg._support.latex_text import escape_latex
from lowdeg.queries.columns import Columns
from lowdeg.report.cells import format_human_readable, is_label

_GREEK = "alpha beta gamma delta epsilon eta theta kappa mu nu xi rho sigma tau phi chi psi omega"
_HEADINGS = {
    **{name: rf"$\{name}$" for name in _GREEK.split()},
    "excess": r"$\mathrm{Adv}^2 - 1$",
    "squared": r"$\mathrm{Adv}^2$",
    "log10_excess": r"$\log_{10}(\mathrm{Adv}^2 - 1)$",
    "log10_squared": r"$\log_{10} \mathrm{Adv}^2$",
    "overlap2": r"$\langle \hat{u}, u \rangle^2$",
    **{f"{name}_{end}": end for name in ("power", "overlap2") for end in ("low", "high")},
}


def format_symbol(name: str) -> str:
    """Format a parameter name in math mode."""
    if name in _GREEK.split():
        return "\\" + name
    if indexed := re.fullmatch(r"([A-Za-z]+)_?(\d+)", name):
        return f"{format_symbol(indexed[1])}_{{{indexed[2]}}}"
    return name if re.fullmatch("[A-Za-z]", name) else rf"\textit{{{escape_latex(name)}}}"


def format_heading(name: str) -> str:
    return _HEADINGS.get(name) or (f"${name}$" if re.fullmatch("[A-Za-z]", name) else escape_latex(name))


def format_number(text: str) -> str:
    """Convert the plain text of a number to math mode, with its power of ten."""
    text = re.sub(r"e\+?(-?\d+)$", r" \\times 10^{\1}", text).removeprefix(r"1 \times ")
    return "$" + text.replace("inf", r"\infty").replace("~", r"\approx ") + "$" if text else ""


def format_row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def render_tabular(
    is_label_column: Iterable[bool], header_lines: Iterable[str], rows: Iterable[str], footer_lines: Iterable[str] = ()
) -> str:
    alignment = "".join("l" if is_left_aligned else "r" for is_left_aligned in is_label_column)
    lines = [
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        *header_lines,
        r"\midrule",
        *rows,
        r"\bottomrule",
        *footer_lines,
    ]
    return "\n".join([*lines, r"\end{tabular}", ""])


def render_latex(columns: Columns) -> str:
    cells = [
        [
            escape_latex(text) if is_label(value) else format_number(text)
            for value, text in zip(x.tolist(), format_human_readable(x), strict=True)
        ]
        for x in columns.values()
    ]
    is_label_column = [is_label(column[:1].tolist()[0]) for column in columns.values()]
    return render_tabular(
        is_label_column, [format_row(map(format_heading, columns))], map(format_row, zip(*cells, strict=True))
    )
