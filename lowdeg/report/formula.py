"""Render the terms of a formula as text or LaTeX, in order of degree."""

from collections.abc import Sequence
from typing import Any

from lowdeg._numeric import format_integer
from lowdeg.report.tex import format_symbol


def _extend_printer(printer: type, fraction_template: str) -> Any:
    """Subclass a SymPy `printer` for integers of any length. It uses `str`, which rejects over 4300 digits."""

    def print_rational(_: object, number: Any) -> str:
        numerator, denominator = format_integer(abs(number.p)), format_integer(number.q)
        return ("-" if number.p < 0 else "") + (
            numerator if number.q == 1 else fraction_template.format(numerator, denominator)
        )

    return type("Printer", (printer,), {"_print_Integer": print_rational, "_print_Rational": print_rational})


def render_formula_text(terms: Sequence[Any]) -> str:
    from sympy.printing.str import StrPrinter

    printer = _extend_printer(StrPrinter, "{}/{}")()
    return "Adv^2 = " + "\n      + ".join(map(printer.doprint, terms)) + "\n"


def render_formula_latex(terms: Sequence[Any]) -> str:
    """Render an amsmath `aligned` block, for use inside an equation."""
    from sympy.printing.latex import LatexPrinter

    names = {x: format_symbol(x.name) for term in terms for x in term.free_symbols}
    printer = _extend_printer(LatexPrinter, r"\frac{{{}}}{{{}}}")({"symbol_names": names})
    first, *rest = map(printer.doprint, terms)
    body = " + ".join([first, *rest[:1]]) + "".join(f" \\\\\n  &\\quad + {term}" for term in rest[1:])
    return f"\\begin{{aligned}}\n  \\mathrm{{Adv}}^2 &= {body}\n\\end{{aligned}}\n"
