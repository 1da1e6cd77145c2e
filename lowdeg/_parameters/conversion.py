"""Conversion of users' numbers to exact values, and validation of their ranges."""

import math
import numbers
import sys
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from decimal import Decimal
from fractions import Fraction
from functools import partial, reduce
from typing import Any

from flint import fmpq, fmpz

from lowdeg._expressions import (
    FUNCTIONS,
    SYMPY_NAMES,
    Count,
    Expression,
    Parameter,
    apply_operation,
    compare,
    format_expression,
    get_free_names,
    is_numeral,
    make_symbol,
    parse_decimal,
    parse_expression,
)
from lowdeg.errors import LowdegError, truncate_text

type Number = Any
"""An int, float, Fraction, Decimal, NumPy scalar, mpf, SymPy expression, or text such as "n**0.6"."""

_OPERATIONS_BY_SYMPY_NAME = {
    "Add": "+",
    "Mul": "*",
    "Pow": "**",
    "floor": "floor",
    **{name: name for name in FUNCTIONS},
    **{sympy_name: operation for operation, sympy_name in SYMPY_NAMES.items()},
}
# A float that needs more digits than this is the rounded result of a computation, not a typed decimal.
_TYPED_DIGITS = 12
# The square of this value is still a finite double.
_MAX_SIMULATION_PARAMETER = 1e150
_REJECTS_ROUNDED_FLOATS = ContextVar("rejects_rounded_floats", default=False)


def is_sympy(value: object) -> bool:
    return "sympy" in sys.modules and isinstance(value, sys.modules["sympy"].Basic)


def _convert_sympy(value: Any) -> Parameter:
    type_name = type(value).__name__
    if value.is_Symbol:
        return make_symbol(value.name)
    if type_name in ("Pi", "Exp1"):
        return apply_operation("pi") if type_name == "Pi" else apply_operation("exp", Fraction(1))
    if type_name not in _OPERATIONS_BY_SYMPY_NAME:
        raise LowdegError(f"SymPy's {type_name} is not a finite real number that lowdeg can evaluate")
    operands = [_convert_number(argument) for argument in value.args]
    operation = partial(apply_operation, _OPERATIONS_BY_SYMPY_NAME[type_name])
    return operation(*operands) if len(operands) == 1 else reduce(operation, operands)


def _convert_binary_float(value: Any) -> Fraction:
    """Convert an mpf or a SymPy Float. One that is representable as a double is converted as that double is."""
    is_negative, mantissa, exponent, length = value._mpf_
    if not mantissa or (length <= 53 and abs(exponent) < 900):
        return parse_decimal(repr(float(value)))
    if is_sympy(value):
        return parse_decimal(str(value))
    scaled = apply_operation("*", Fraction(int(mantissa)), apply_operation("**", Fraction(2), Fraction(exponent)))
    assert isinstance(scaled, Fraction)
    return -scaled if is_negative else scaled


def _convert_number(value: Number) -> Parameter:
    if isinstance(value, (Expression, Fraction)):
        return value
    if type(value) is int:
        return Fraction(value)
    if isinstance(value, str):
        return parse_expression(value)
    if isinstance(value, Decimal):
        return parse_decimal(value)
    if isinstance(value, (numbers.Rational, fmpz, fmpq)) and not isinstance(value, bool):
        return Fraction(int(value.numerator), int(value.denominator))
    if hasattr(type(value), "_mpf_"):
        return _convert_binary_float(value)
    if is_sympy(value):
        return _convert_sympy(value)
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        # `str` is the shortest decimal that reads back as this float, in NumPy's narrow types too.
        return parse_decimal(str(value))
    raise LowdegError(f"expected one real number, or text such as '1/3', not a {type(value).__name__}")


def format_value(value: Number) -> str:
    """Format a user's `value` for an error message."""
    is_exact = isinstance(value, (int, Fraction, Expression)) and not isinstance(value, bool)
    return truncate_text(
        format_expression(value) if is_exact else repr(value) if isinstance(value, str) else str(value)
    )


@contextmanager
def prefix_errors_with_parameter(name: str, value: Number) -> Iterator[None]:
    """Prefix "`name` = `value`" to the message of each LowdegError that the block raises."""
    try:
        yield
    except LowdegError as error:
        raise type(error)(f"{name} = {format_value(value)}: {error}") from None


def parse_exact_number(value: Number, name: str) -> Parameter:
    """Return the exact number that `value` denotes in decimal: 0.1 is one tenth, and 1e30 is 10**30."""
    try:
        if _REJECTS_ROUNDED_FLOATS.get() and is_rounded_float(value):
            raise LowdegError("this is a rounded float; compute it exactly, with Fraction or SymPy")
        return _convert_number(value)
    except LowdegError:
        with prefix_errors_with_parameter(name, value):
            raise


def parse_real_parameter(
    value: Number,
    name: str,
    *,
    above: int | None = None,
    at_least: int | None = None,
    below: int | None = None,
    at_most: int | None = None,
) -> Parameter:
    """Parse a real parameter within the limits. One with free names is validated when they are bound."""
    number = parse_exact_number(value, name)
    if not get_free_names(number) and (
        (above is not None and compare(number, above) <= 0)
        or (at_least is not None and compare(number, at_least) < 0)
        or (below is not None and compare(number, below) >= 0)
        or (at_most is not None and compare(number, at_most) > 0)
    ):
        limits = {"above": above, "at least": at_least, "below": below, "at most": at_most}
        expected = " and ".join(f"{relation} {limit}" for relation, limit in limits.items() if limit is not None)
        raise LowdegError(f"{name} must be {expected}, not {format_value(number)}")
    return number


Expression.parse_operand = staticmethod(partial(parse_exact_number, name="the other operand"))


def is_literal(value: Number) -> bool:
    """Return whether `value` is a numeric literal, as opposed to an expression to evaluate."""
    if isinstance(value, str):
        return is_numeral(value)
    return bool(value.is_Number) if is_sympy(value) else not isinstance(value, Expression)


def parse_count(value: Number, name: str, *, at_least: int | None = 1) -> Count:
    """Parse an integer parameter. An expression is rounded to the nearest integer; a literal must be an integer."""
    if type(value) is int and (at_least is None or value >= at_least):
        return value
    number = parse_exact_number(value, name)
    if not is_literal(value) and getattr(number, "operation", None) != "round":
        number = apply_operation("round", number)
    if isinstance(number, Expression):
        return number
    if number.denominator != 1:
        raise LowdegError(f"{name} must be a whole number, not {format_value(number)}")
    if at_least is not None and number < at_least:
        raise LowdegError(f"{name} must be at least {at_least}, not {format_value(number)}")
    return number.numerator


def parse_integer(value: Number, name: str, *, at_least: int = 0, at_most: int | None = None) -> int:
    """Parse an integer that may not have free names."""
    number = parse_count(value, name, at_least=at_least)
    if isinstance(number, Expression):
        raise LowdegError(f"{name} must be a whole number, not {format_value(value)}")
    if at_most is not None and number > at_most:
        raise LowdegError(f"{name} must be at most {at_most}, not {format_value(number)}")
    return number


def convert_to_double(value: Parameter, name: str) -> float:
    """Convert the bound parameter `name` to the double that a sampler uses."""
    with suppress(OverflowError):
        if abs(number := float(value)) <= _MAX_SIMULATION_PARAMETER:
            return number
    raise LowdegError(
        f"{name} must be at most {_MAX_SIMULATION_PARAMETER:g} in a simulation, not {format_value(value)}"
    )


def is_infinite(value: Number) -> bool:
    """Return whether `value` is positive infinity, as a number of any type or as text."""
    if isinstance(value, str):
        return value.strip().lower().removeprefix("+") in ("inf", "infinity", "math.inf", "oo", "\N{INFINITY}")
    return not isinstance(value, (int, Fraction, Expression)) and not is_collection(value) and value == math.inf


def is_collection(value: object) -> bool:
    """Return whether `value` is an ordered collection. A DataFrame raises, as it iterates over its labels."""
    if hasattr(value, "columns"):
        raise LowdegError("expected a list of numbers, not a DataFrame; select one column")
    return (
        isinstance(value, Iterable)
        and not isinstance(value, (str, bytes, Mapping, Set))
        and getattr(value, "ndim", 1) != 0
    )


def parse_real_list(values: Iterable[Number], name: str, *, at_least: int | None = None) -> tuple[Parameter, ...]:
    """Parse a nonempty list of real parameters."""
    # A table builds a law in each cell, from values that are exact already.
    if (
        type(values) is tuple
        and values
        and all(type(x) is Fraction and (at_least is None or compare(x, at_least) >= 0) for x in values)
    ):
        return values
    if not is_collection(values):
        raise LowdegError(f"{name} must be a list of numbers, not {format_value(values)}")
    numbers = tuple(
        parse_real_parameter(value, f"{name}[{index}]", at_least=at_least) for index, value in enumerate(values)
    )
    if not numbers:
        raise LowdegError(f"{name} is empty; give at least one number")
    return numbers


def is_float(value: Number) -> bool:
    """Return whether `value` has a floating-point type, or is a SymPy expression that contains one."""
    if is_sympy(value):
        return bool(value.has(sys.modules["sympy"].Float))
    return isinstance(value, (numbers.Real, Decimal)) and not isinstance(value, numbers.Rational)


def is_rounded_float(value: Number) -> bool:
    """Return whether `value` is or contains a float with more digits than a typed decimal has."""
    if not is_float(value):
        return False
    floats = value.atoms(sys.modules["sympy"].Float) if is_sympy(value) else [value]
    return any(
        len(format_expression(_convert_number(x)).partition("e")[0].replace(".", "").strip("-0")) > _TYPED_DIGITS
        for x in floats
    )


@contextmanager
def reject_rounded_floats() -> Iterator[None]:
    """Make `parse_exact_number` reject rounded floats, for users' hooks, whose numbers no result displays."""
    with _REJECTS_ROUNDED_FLOATS.set(True):
        yield
