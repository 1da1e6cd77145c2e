"""Format names and numbers as Matplotlib mathtext. User-supplied text is never interpreted as mathtext."""

import math
import re
import textwrap
import unicodedata
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

from lowdeg._numeric import format_integer

EXCESS_LABEL = r"$\mathrm{Adv}^2 - 1$"
_LINE_LENGTH = 48
_DIGITS, _MAX_FULL_INTEGER = 4, 10**7
# Unicode's names for the lowercase letters, except the two that mathtext spells differently or lacks.
_GREEK = {unicodedata.name(chr(code)).split()[-1].lower() for code in range(0x3B1, 0x3CA)} - {"lamda", "omicron"}


def escape_text(text: object) -> str:
    """Wrap `text` and escape its dollar signs, the only characters that start mathtext."""
    return textwrap.fill(" ".join(str(text).split()), _LINE_LENGTH).replace("$", r"\$")


def format_name(parameter: str) -> str:
    if parameter in _GREEK:
        return f"$\\{parameter}$"
    return f"${parameter}$" if re.fullmatch("[A-Za-z]", parameter) else escape_text(parameter)


def format_power_of_ten(exponent: float) -> str:
    """Format the tick label for a base-10 logarithm."""
    if abs(exponent) >= 1e5 and (rounded := format_number(float(f"{exponent:.12g}")))[1]:
        return f"$10^{{{rounded[0]}}}$".replace(r"-1 \times ", "-")
    return "$1$" if exponent == 0 else f"$10^{{{exponent:.0f}}}$"


def is_finite_number(value: Any) -> bool:
    return (type(value) in (int, float) or hasattr(value, "_mpf_")) and -math.inf < value < math.inf


def format_number(value: Any, digits: int = _DIGITS) -> tuple[str, bool]:
    """Return `value` in math mode with `digits` significant digits, and whether that is exact."""
    exact = Decimal(format_integer(value) if type(value) is int else str(value))
    mantissa, exponent = f"{exact:.{digits - 1}e}".split("e")
    rounded = Decimal(f"{mantissa}e{exponent}")
    if type(value) is int and rounded != exact and abs(value) < _MAX_FULL_INTEGER:
        return str(value), True
    if exact == 0 or -4 < int(exponent) < 4:
        return format(rounded.normalize(), "f"), rounded == exact
    text = rf"{mantissa.rstrip('0').rstrip('.')} \times 10^{{{int(exponent)}}}"
    return text.removeprefix(r"1 \times "), rounded == exact


def format_equation(parameter: str, value: Any, digits: int = _DIGITS) -> str:
    """Format `parameter = value`, with an approximation sign if digits are dropped. A model is only its label."""
    if parameter == "model":
        return escape_text(value)
    if value == math.inf:
        return rf"{format_name(parameter)}$\,= \infty$"
    if not is_finite_number(value):
        return f"{format_name(parameter)} = {escape_text(value)}"
    text, is_exact = format_number(value, digits)
    relation = "=" if is_exact else r"\approx"
    return rf"{format_name(parameter)}$\,{relation} {text}$"


def format_distinct_labels(rows: Iterable[Mapping[str, Any]]) -> list[str]:
    """Format a label for each row, with enough digits to make the labels distinct."""
    rows = list(rows)
    for digits in range(_DIGITS, 18):
        texts = [", ".join(format_equation(*pair, digits) for pair in row.items()) for row in rows]
        if len({text.replace(r"\approx", "=") for text in texts}) == len(texts):
            break
    return texts
