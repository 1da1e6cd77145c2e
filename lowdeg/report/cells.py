"""Format the cells of a column as text."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from flint import arb
from numpy.typing import NDArray

from lowdeg._expressions import format_expression
from lowdeg._numeric import format_integer, format_number, round_ball

_MIN_DIGITS, _MAX_DIGITS = 6, 17
_MAX_COUNT_LENGTH = 40


def is_label(value: object) -> bool:
    """Whether a cell is user-supplied text and not a number."""
    return not (value is None or isinstance(value, (int, float)) or hasattr(value, "_mpf_"))


def format_exact(value: Any) -> str:
    """Format `value` with all of its digits."""
    if value is None:
        return ""
    return format_integer(value) if type(value) is int else format_number(value)


def format_machine_readable(column: NDArray[Any], format_cell: Callable[[Any], str]) -> list[str]:
    """Format finite machine numbers in their shortest round-trip form, and other values with `format_cell`."""
    # orjson formats doubles ten times as fast as `repr`.
    import orjson

    if column.dtype not in (np.int64, np.float64):
        return [
            orjson.dumps(x).decode() if type(x) is float and math.isfinite(x) else format_cell(x)
            for x in column.tolist()
        ]
    texts = orjson.dumps(np.ascontiguousarray(column), option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].decode().split(",")
    for index in np.flatnonzero(~np.isfinite(column)).tolist():
        texts[index] = format_cell(column.item(index))
    return texts


def _format_abbreviated(value: Any, digits: int) -> str:
    if type(value) is int:
        text = format_expression(value)
        return text if len(text) <= _MAX_COUNT_LENGTH else f"~{round_ball(arb(value), digits)}"
    if isinstance(value, float):
        mantissa, _, exponent = f"{value:.{digits}g}".partition("e")
        return f"{mantissa}e{int(exponent)}" if exponent else mantissa
    return format_exact(value)


def format_human_readable(column: NDArray[Any]) -> list[str]:
    """Format `column` with the fewest digits, at least `_MIN_DIGITS`, that keep distinct values distinct."""
    values = column.tolist()
    distinct = {value for value in values if type(value) in (int, float)}
    for digits in range(_MIN_DIGITS, _MAX_DIGITS + 1):
        texts, seen = {}, set()
        for value in distinct:
            texts[value] = text = _format_abbreviated(value, digits)
            if text in seen and digits < _MAX_DIGITS:
                break
            seen.add(text)
        else:
            break
    return [
        texts.get(value) or format_exact(value) if type(value) in (int, float) else format_exact(value)
        for value in values
    ]
