"""Parse an axis argument: values, expressions and ranges, separated by commas."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction

from lowdeg._expressions import apply_operation, combine, compute_floor, compute_sign, get_free_names
from lowdeg._parameters import MAX_CELLS, Number, parse_exact_number, parse_integer
from lowdeg.errors import LowdegError, truncate_text

_RANGE_SYNTAX = "FIRST:LAST, FIRST:LAST:STEP, lin:FIRST:LAST:COUNT or log:FIRST:LAST:COUNT"

type _Segment = tuple[int, Iterable[Number]]
"""The length of one item and its values, which are generated lazily, after the table size is validated."""


def _split_items(text: str) -> list[str]:
    """Split `text` at the commas outside parentheses."""
    items, depth = [""], 0
    for token in re.split(r"([(),])", text):
        depth += (token == "(") - (token == ")")
        if token == "," and depth == 0:
            items.append("")
        else:
            items[-1] += token
    return [item.strip() for item in items]


def _parse_step_range(name: str, fields: list[str]) -> _Segment:
    first, last, step = (parse_exact_number(text, name) for text in [*fields, "1"][:3])
    if any(map(get_free_names, (first, last, step))):
        raise LowdegError(f"{name}: a range with a step takes numbers only; use lin:FIRST:LAST:COUNT")
    if step == 0 or (step_count := compute_floor((last - first) / step)) < 0:
        raise LowdegError(f"{name}: the range {truncate_text(':'.join(fields))} never reaches its end; check its step")
    if step_count >= MAX_CELLS:
        raise LowdegError(f"{name}: the range has over {MAX_CELLS} values; try log:FIRST:LAST:COUNT")
    return step_count + 1, (first + index * step for index in range(step_count + 1))


def _parse_count_range(name: str, scale: str, fields: list[str]) -> _Segment:
    first, last = (parse_exact_number(text, name) for text in fields[:2])
    step_count = parse_integer(fields[2], f"the count of {name}", at_least=2, at_most=MAX_CELLS) - 1
    if scale == "log" and any(
        not get_free_names(endpoint) and compute_sign(endpoint) <= 0 for endpoint in (first, last)
    ):
        raise LowdegError(f"{name}: the endpoints of a logarithmic range must be above 0")
    fractions = (Fraction(index, step_count) for index in range(step_count + 1))
    if scale == "lin":
        return step_count + 1, (apply_operation("+", first, (last - first) * fraction) for fraction in fractions)
    return step_count + 1, (first * combine("**", last / first, fraction) for fraction in fractions)


def _parse_segments(name: str, text: str) -> Iterator[_Segment]:
    if re.fullmatch(r"[+-]?\d{1,3}(,\d{3})*,0\d\d(,\d{3})*", text.strip()):
        raise LowdegError(f"{name} = {truncate_text(text)}: a comma separates values; write one number without commas")
    for item in _split_items(text):
        match [field.strip() for field in item.split(":")]:
            case [""]:
                raise LowdegError(f"{name} = {truncate_text(text)!r}: a value is missing")
            case [single]:
                yield 1, [single]
            case ["lin" | "log" as scale, *fields] if len(fields) == 3:
                yield _parse_count_range(name, scale, fields)
            case [first, *rest] if len(rest) <= 2 and first not in ("lin", "log"):
                yield _parse_step_range(name, [first, *rest])
            case _:
                raise LowdegError(f"{name} = {truncate_text(item)}: a range is {_RANGE_SYNTAX}")


def parse_axes(texts: Mapping[str, str]) -> dict[str, list[Number]]:
    """Parse the axes of one table, by parameter name, and check the number of cells."""
    axes = {name: list(_parse_segments(name, text)) for name, text in texts.items()}
    if (cell_count := math.prod(sum(size for size, _ in segments) for segments in axes.values())) > MAX_CELLS:
        raise LowdegError(f"the table would have {cell_count} cells; the limit is {MAX_CELLS}")
    return {name: [value for _, values in segments for value in values] for name, segments in axes.items()}


def parse_axis(name: str, text: str) -> list[Number]:
    """Parse the axis of the parameter `name`. A range includes both endpoints.

    >>> [str(value) for value in parse_axis("d", "5, 4:12:4, log:1e3:1e5:3, max(n, 2)")]
    ['5', '4', '8', '12', '1000', '10000', '100000', 'max(n, 2)']
    """
    return parse_axes({name: text})[name]
