"""Structural proofs that an expression in one free name is monotone."""

from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

from lowdeg._expressions.node import fold, get_free_names
from lowdeg._expressions.signs import compute_sign
from lowdeg._expressions.tree import Expression, Parameter

_INCREASING_FUNCTIONS = ("exp", "log", "atan", "sinh", "tanh", "erf", "round", "floor", "ceil")


class _Monotonicity(NamedTuple):
    direction: int | None
    """1 if nondecreasing, -1 if nonincreasing, 0 if constant, and None if none of these is proved."""
    is_nonnegative: bool


def combine_directions(*directions: int | None) -> int | None:
    """Return the direction of a function that increases with each of its arguments, given their `directions`."""
    nonconstant = set(directions) - {0}
    return None if len(nonconstant) > 1 else next(iter(nonconstant), 0)


def _scale_direction(direction: int | None, factor: int) -> int | None:
    return None if direction is None else direction * factor


def _analyze_operation(node: Expression, operands: list[_Monotonicity]) -> _Monotonicity:
    first, last = operands[0], operands[-1]
    are_nonnegative = first.is_nonnegative and last.is_nonnegative
    match node.operation:
        case "+" | "min" | "max":
            return _Monotonicity(combine_directions(first.direction, last.direction), are_nonnegative)
        case "-":
            return _Monotonicity(combine_directions(first.direction, _scale_direction(last.direction, -1)), False)
        case "negate":
            return _Monotonicity(_scale_direction(first.direction, -1), False)
        case "*" | "/" if not get_free_names(node.operands[1]):
            return _Monotonicity(_scale_direction(first.direction, compute_sign(node.operands[1])), are_nonnegative)
        case "*" if not get_free_names(node.operands[0]):
            return _Monotonicity(_scale_direction(last.direction, compute_sign(node.operands[0])), are_nonnegative)
        case "*" | "/" if are_nonnegative:
            last_direction = _scale_direction(last.direction, 1 if node.operation == "*" else -1)
            return _Monotonicity(combine_directions(first.direction, last_direction), True)
        case "**" if first.is_nonnegative and not get_free_names(node.operands[1]):
            return _Monotonicity(_scale_direction(first.direction, compute_sign(node.operands[1])), True)
        case "**" if not get_free_names(node.operands[0]) and compute_sign(node.operands[0]) > 0:
            return _Monotonicity(_scale_direction(last.direction, compute_sign(node.operands[0] - 1)), True)
        case name if name in _INCREASING_FUNCTIONS:
            return _Monotonicity(first.direction, name == "exp" or (name != "log" and are_nonnegative))
    return _Monotonicity(None, False)


def prove_direction(values: Iterable[Parameter], name_is_nonnegative: bool) -> int | None:
    """Return the direction that all `values` share as their one free name increases, or None if none is proved.

    >>> from lowdeg._expressions.parser import parse_expression
    >>> [prove_direction([parse_expression(text)], True) for text in ("3 / (d * (d + 2))", "10**d", "d * (1 - d)")]
    [-1, 1, None]
    """

    def analyze_rational(value: Fraction) -> _Monotonicity:
        return _Monotonicity(0, value.numerator >= 0)

    def analyze_node(node: Expression, operands: list[_Monotonicity]) -> _Monotonicity:
        if not node.names:
            return _Monotonicity(0, compute_sign(node) >= 0)
        return _Monotonicity(1, name_is_nonnegative) if node.operation == "name" else _analyze_operation(node, operands)

    return combine_directions(*(result.direction for result in fold(values, analyze_rational, analyze_node)))
