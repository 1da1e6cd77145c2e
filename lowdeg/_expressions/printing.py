"""Formatting of exact numbers as text that parses to the same number."""

from fractions import Fraction

from flint import fmpz

from lowdeg._expressions.node import Node, fold

_SUM, _PRODUCT, _SIGNED, _POWER, _ATOM = range(5)
# Each operator's precedence, and the minimum at which its left and right operands need no parentheses.
_PRECEDENCE = {
    "+": (_SUM, _SUM, _PRODUCT),
    "-": (_SUM, _SUM, _PRODUCT),
    "*": (_PRODUCT, _PRODUCT, _POWER),
    "/": (_PRODUCT, _PRODUCT, _POWER),
    "**": (_POWER, _ATOM, _SIGNED),
}
type _Formatted = tuple[str, int]
"""Text, and the precedence of its outermost operator."""


def _format_literal(value: fmpz) -> str:
    """Write a long integer with an exponent, as Python's parser rejects an integer literal of over 4300 digits."""
    text = str(value)
    return text if len(text) <= 4300 else f"{text.rstrip('0')}e{len(text) - len(text.rstrip('0'))}"


def _format_rational(value: Fraction) -> _Formatted:
    numerator, denominator = fmpz(abs(value.numerator)), fmpz(value.denominator)
    minus = "-" if value < 0 else ""
    decimal_count = denominator.bit_length()
    scaled, remainder = divmod(numerator * fmpz(10) ** decimal_count, denominator)
    if remainder:
        return f"{minus}{_format_literal(numerator)}/{_format_literal(denominator)}", _PRODUCT
    digits = str(scaled).rstrip("0") or "0"
    exponent = len(str(scaled)) - decimal_count - 1 if scaled else 0
    if exponent < -4 or exponent - len(digits) >= 4:
        text = f"{digits[0]}.{digits[1:]}".rstrip(".") + f"e{exponent}"
    elif exponent < 0:
        text = "0." + "0" * (-exponent - 1) + digits
    else:
        text = f"{digits[: exponent + 1].ljust(exponent + 1, '0')}.{digits[exponent + 1 :]}".rstrip(".")
    return minus + text, _SIGNED if minus else _ATOM


def _format_operand(operand: _Formatted, min_precedence: int) -> str:
    return operand[0] if operand[1] >= min_precedence else f"({operand[0]})"


def _format_operation(node: Node, operands: list[_Formatted]) -> _Formatted:
    match node.operation:
        case "name":
            return min(node.names), _ATOM
        case "pi":
            return "pi", _ATOM
        case "negate":
            return "-" + _format_operand(operands[0], _POWER), _SIGNED
        case "round" if operands[0][0].isidentifier():
            return operands[0]
        case "**" if node.operands[1] == Fraction(1, 2):
            return f"sqrt({operands[0][0]})", _ATOM
        case operator if operator in _PRECEDENCE:
            precedence, left, right = _PRECEDENCE[operator]
            separator = f" {operator} " if precedence == _SUM else operator
            return _format_operand(operands[0], left) + separator + _format_operand(operands[1], right), precedence
    return f"{node.operation}({', '.join(text for text, _ in operands)})", _ATOM


def format_expression(value: Fraction | Node | float) -> str:
    """Return the shortest conventional notation for `value`.

    >>> format_expression(10**30), format_expression(Fraction(1, 100)), format_expression(Fraction(-1, 3))
    ('1e30', '0.01', '-1/3')
    """
    return str(value) if isinstance(value, float) else fold([value], _format_rational, _format_operation)[0][0]
