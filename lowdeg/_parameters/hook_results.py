"""Validation of the numbers that a subclass's hooks return.

An exact type declares an exact value. A float that is not a short decimal is the rounded result of a computation, so
it is rejected unless the class declares `float_tolerance`. It then becomes an estimate, and no result is certified.
"""

from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import partial

from flint import arb

from lowdeg._expressions import ESTIMATE, OpaqueConstant, Parameter, get_free_names, to_ball
from lowdeg._parameters.conversion import (
    Number,
    format_value,
    is_collection,
    is_float,
    is_rounded_float,
    parse_exact_number,
    parse_real_parameter,
)
from lowdeg.errors import LowdegError

# `Fraction(x)` of a rounded double has a numerator of nearly 53 bits, and its square one of nearly 106. The numerators
# of an exact dyadic sequence grow gradually, so only a jump to such a length is taken to be a converted double.
_DOUBLE_MANTISSA_BITS = {*range(45, 54), *range(92, 107)}
_MANTISSA_JUMP_BITS = 16


def _enclose_estimate(value: Parameter, tolerance: Parameter, min_scale: int) -> arb:
    ball = to_ball(value)
    return ball + arb(0, (to_ball(tolerance) * abs(ball).max(arb(min_scale))).upper())


def _count_mantissa_bits(value: Number) -> int:
    """Return the numerator's bit length if `value` is a non-integer dyadic `Fraction`, and 0 otherwise."""
    is_dyadic = isinstance(value, Fraction) and value.denominator > 1 and value.denominator.bit_count() == 1
    return int(value.numerator.bit_length()) if is_dyadic else 0


def validate_hook_results(
    values: Iterable[Number], length: int, describe_entry: Callable[[int], str], tolerance: Number, min_scale: int = 1
) -> list[Parameter]:
    """Convert a sequence that starts with 1 to exact numbers, and its floats to estimates if `tolerance` is declared.

    The error of a float x is at most `tolerance` * max(abs(x), `min_scale`). A `tolerance` of 0 declares that every
    `Fraction` is exact, and None declares nothing.
    """
    entries = list(values) if is_collection(values) else []
    if len(entries) != length:
        raise LowdegError(f"expected a list of {length} numbers that ends with {describe_entry(length - 1)}")
    error = None if tolerance is None else parse_real_parameter(tolerance, "float_tolerance", at_least=0, at_most=1)
    results: list[Parameter] = []
    max_bits = 0
    for index, value in enumerate(entries):
        if type(value) is int or (type(value) is Fraction and error == 0):
            results.append(Fraction(value))
            continue
        number, bits = parse_exact_number(value, describe_entry(index)), _count_mantissa_bits(value)
        is_converted_float = bits in _DOUBLE_MANTISSA_BITS and bits > 2 * max_bits + _MANTISSA_JUMP_BITS
        max_bits = max(max_bits, bits)
        if error and (is_float(value) or bits) and not get_free_names(number):
            enclose = partial(_enclose_estimate, number, error, min_scale)
            number = Fraction(1) if index == 0 and enclose().contains(1) else OpaqueConstant(ESTIMATE, enclose)
        elif is_converted_float or is_rounded_float(value):
            exact_hint = ", or float_tolerance = 0 if this Fraction is exact" if is_converted_float else ""
            raise LowdegError(
                f"{describe_entry(index)} is the rounded float {format_value(float(value) if bits else value)}. "
                f"Compute it exactly, or declare its error, as in float_tolerance = 1e-12{exact_hint}"
            )
        results.append(number)
    if not get_free_names(results[0]) and not to_ball(results[0]).contains(1):
        raise LowdegError(f"{describe_entry(0)} is {format_value(results[0])}, but the first must be 1")
    return [Fraction(1), *results[1:]]
