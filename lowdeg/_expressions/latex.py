"""Expressions as LaTeX."""

import re
from typing import Any

from lowdeg._expressions.sympy_bridge import to_sympy
from lowdeg._support.latex_text import escape_latex


def format_latex(value: Any) -> str:
    """Return an exact or SymPy expression as LaTeX. A parameter name that is not plain ASCII is escaped."""
    import sympy

    expression = value if isinstance(value, sympy.Basic) else to_sympy(value)
    names = {
        x: x.name if x.name.startswith("<") else rf"\text{{{escape_latex(x.name)}}}"
        for x in expression.free_symbols
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)?", x.name)
    }
    return str(sympy.latex(expression, symbol_names=names))
