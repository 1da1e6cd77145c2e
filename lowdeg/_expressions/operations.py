"""Operations on users' numbers, with the domain and the result's magnitude validated before evaluation."""

from collections.abc import Mapping
from contextlib import suppress
from fractions import Fraction

from flint import arb

from lowdeg._expressions.node import BALL_OPERATIONS, fold, get_free_names
from lowdeg._expressions.printing import format_expression
from lowdeg._expressions.signs import approximate, compute_floor, compute_sign
from lowdeg._expressions.sympy_bridge import has_exact_form
from lowdeg._expressions.tree import Expression, Parameter, combine, to_exact
from lowdeg._numeric import convert_digits_to_bits, split_mantissa_exponent, use_precision
from lowdeg.errors import CertificationError, LowdegError, truncate_text

MAX_DECIMAL_EXPONENT = 20_000
_MAX_BITS = convert_digits_to_bits(MAX_DECIMAL_EXPONENT)
_MAX_MAGNITUDE, _MIN_MAGNITUDE = arb((1, _MAX_BITS)), arb((1, -_MAX_BITS))
# Python's gcd takes quadratic time, so a rational longer than this stays unevaluated.
_MAX_HEIGHT = 4 * _MAX_BITS
_HALF = Fraction(1, 2)


def build_range_error(text: str) -> LowdegError:
    limit = MAX_DECIMAL_EXPONENT
    return LowdegError(f"{truncate_text(text)} is too large or too small; the range is 1e-{limit} to 1e{limit}")


def _build_domain_error(operation: str, operands: tuple[Parameter, ...], reason: str) -> LowdegError:
    return LowdegError(f"{truncate_text(format_expression(Expression(operation, *operands)))} {reason}")


def _validate_domain(operation: str, operands: tuple[Parameter, ...]) -> None:
    first, last = operands[0], operands[-1]
    if (operation == "/" and last == 0) or (operation == "**" and first == 0 and compute_sign(last) < 0):
        raise _build_domain_error(operation, operands, "divides by zero")
    is_integer = isinstance(last, Fraction) and last.denominator == 1
    if (
        (operation == "**" and not is_integer and compute_sign(first) < 0)
        or (operation == "log" and compute_sign(first) <= 0)
        or (operation == "gamma" and is_integer and compute_sign(first) <= 0)
    ):
        raise _build_domain_error(operation, operands, "is not a real number")


def _validate_magnitude(operation: str, operands: tuple[Parameter, ...]) -> None:
    """Reject a result such as 9**9**9 from a low-precision ball, before any exact arithmetic."""
    # The last operand is an exponent, and each of its bits costs the result one.
    bits = 64 + max(0, split_mantissa_exponent(approximate(operands[-1]))[1])
    with use_precision(bits):
        magnitude = abs(BALL_OPERATIONS[operation](*(approximate(x, bits) for x in operands)))
    if not magnitude < _MAX_MAGNITUDE or (magnitude < _MIN_MAGNITUDE and not magnitude.is_zero()):
        raise build_range_error(format_expression(Expression(operation, *operands)))


def _is_too_long(operation: str, operands: tuple[Parameter, ...]) -> bool:
    """Return whether a rational result would have too many digits despite its magnitude, as (1 + 1e-9)**5e5 has."""
    match operands:
        case (Fraction() as left, Fraction() as right):
            height = max(left.numerator.bit_length(), left.denominator.bit_length()) - 1
            if operation == "**":
                return height * abs(right.numerator) > _MAX_HEIGHT * right.denominator
            return min(left.denominator, right.denominator) > 1 and height > _MAX_HEIGHT
    return False


def _round_half_even(value: Parameter) -> int:
    if isinstance(value, Fraction):
        return round(value)
    nearest = compute_floor(value + _HALF)
    return nearest - (nearest % 2 == 1 and compute_sign(value + _HALF - nearest) == 0)


def apply_operation(operation: str, *operands: Parameter) -> Parameter:
    """Return the exact result of `operation`. A result that equals zero is always the Fraction 0."""
    if not operands or any(map(get_free_names, operands)):
        if operation == "/" and operands[1] == 0:
            raise _build_domain_error(operation, operands, "divides by zero")
        return combine(operation, *operands)
    first, last = operands[0], operands[-1]
    match operation:
        case "round":
            return Fraction(_round_half_even(first))
        case "floor":
            return Fraction(compute_floor(first))
        case "ceil":
            return Fraction(-compute_floor(-first))
        case "abs":
            return -first if compute_sign(first) < 0 else first
        case "min" | "max":
            return first if (compute_sign(first - last) < 0) == (operation == "min") else last
    _validate_domain(operation, operands)
    if operation in ("**", "exp", "sinh", "cosh", "gamma", "erfc"):
        _validate_magnitude(operation, operands)
    result = (Expression if _is_too_long(operation, operands) else combine)(operation, *operands)
    if isinstance(result, Expression):
        return result if compute_sign(result) else Fraction(0)
    if abs(result.numerator.bit_length() - result.denominator.bit_length()) > _MAX_BITS:
        raise build_range_error(format_expression(Expression(operation, *operands)))
    return result


def substitute(value: Parameter, bindings: Mapping[str, Parameter | int]) -> Parameter:
    """Replace the free names of `value` by their numbers or expressions in `bindings`."""

    def substitute_node(node: Expression, operands: list[Parameter]) -> Parameter:
        if node.names.isdisjoint(bindings):
            return node
        if node.operation == "name":
            return to_exact(bindings[min(node.names)])
        if node.operation == "round" and getattr(operands[0], "operation", None) == "round":
            return operands[0]
        return apply_operation(node.operation, *operands)

    return fold([value], to_exact, substitute_node)[0]


def is_equal(left: Parameter, right: Parameter) -> bool:
    return left == right or compute_sign(left - right) == 0


def subtract_exactly(left: Parameter, right: Parameter | int) -> Parameter:
    """Return `left` - `right`, as the Fraction 0 whenever the two are equal in value."""
    result: Parameter = left - right
    if isinstance(result, Expression) and not result.names and has_exact_form(result):
        with suppress(CertificationError):
            return result if compute_sign(result) else Fraction(0)
    return result
