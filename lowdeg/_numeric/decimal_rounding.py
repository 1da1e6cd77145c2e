"""Correctly rounded decimal output for numbers of any magnitude, independent of global settings."""

import decimal
import math
import re
from typing import Any, Literal, NamedTuple, Self

import mpmath
import numpy as np
from flint import arb, fmpz
from mpmath.libmp import from_man_exp

from lowdeg._numeric.balls import (
    compute_ball_floor,
    convert_digits_to_bits,
    is_unbounded,
    split_mantissa_exponent,
    use_precision,
)
from lowdeg._support import Floats, Integers
from lowdeg.errors import LowdegError

type Rounding = Literal["nearest", "down", "up"]
_DECIMAL_ROUNDING = {"nearest": decimal.ROUND_HALF_EVEN, "down": decimal.ROUND_FLOOR, "up": decimal.ROUND_CEILING}
_MAX_FORMATTED_EXPONENT = 10**5


class RoundedDecimal(NamedTuple):
    """digits * 10**(exponent - len(digits) + 1). `is_determined` holds if the entire ball rounds to this value."""

    digits: str
    exponent: int
    is_determined: bool

    def __str__(self) -> str:
        digits, exponent = self.digits, self.exponent
        if not -5 <= exponent < len(digits):
            return f"{digits[0]}.{digits[1:]}".rstrip(".") + f"e{exponent:+d}"
        if exponent < 0:
            return "0." + "0" * (-exponent - 1) + digits
        return f"{digits[: exponent + 1]}.{digits[exponent + 1 :]}".rstrip(".")


def round_ball(value: arb, digits: int, rounding: Rounding = "nearest") -> RoundedDecimal:
    """Round a nonnegative ball to `digits` significant digits. "down" and "up" give bounds on the entire ball."""
    if value.is_zero():
        return RoundedDecimal("0", 0, True)
    binary_exponent = split_mantissa_exponent(value)[1]
    with use_precision(max(convert_digits_to_bits(digits), value.bits()) + 96 + binary_exponent.bit_length()):
        # At most two below the decimal exponent, which may be too long for a double.
        exponent = compute_ball_floor(((binary_exponent - 1) * arb.const_log2() / arb.const_log10()).lower())
        while True:
            shift = digits - 1 - exponent
            scaled = value * arb(10) ** shift if shift >= 0 else value / arb(10) ** -shift
            if rounding == "nearest":
                scaled += 0.5
                significand = compute_ball_floor(scaled.mid())
            else:
                significand = (
                    compute_ball_floor(scaled.lower()) if rounding == "down" else -compute_ball_floor(-scaled.upper())
                )
            text = format_integer(significand)
            if len(text) == digits:
                return RoundedDecimal(text, exponent, rounding != "nearest" or significand <= scaled < significand + 1)
            if len(text) < digits:
                # The value is just below a power of ten, and is rounded down.
                return RoundedDecimal("9" * digits, exponent - 1, False)
            exponent += 1


class Digits(mpmath.mpf):  # type: ignore[misc]
    """An mpf that prints exactly its `digits` correct significant digits."""

    __slots__ = ("_digits", "_rounding")

    @classmethod
    def from_ball(cls, value: arb, digits: int, rounding: Rounding = "nearest") -> Self:
        """Take the midpoint of `value`, or its lower or upper endpoint. Positive infinity gives `UNBOUNDED`."""
        if is_unbounded(value):
            return UNBOUNDED
        with use_precision(max(convert_digits_to_bits(digits), value.bits()) + 8):
            point = value.mid() if rounding == "nearest" else value.lower() if rounding == "down" else value.upper()
        mantissa, exponent = point.man_exp()
        return cls._from_parts(int(mantissa), int(exponent), digits, rounding)

    @classmethod
    def from_binary_arrays(cls, mantissa: Floats, exponent: Integers, digits: int) -> list[Self]:
        """Convert each `mantissa` * 2**`exponent` of two flat arrays, without rounding."""
        mantissas = np.ldexp(mantissa, 53).astype(np.int64)
        pairs = zip(mantissas.tolist(), (exponent - 53).tolist(), strict=True)
        return [cls._from_parts(*pair, digits, "nearest") for pair in pairs]

    @classmethod
    def _from_parts(cls, mantissa: int, exponent: int, digits: int, rounding: Rounding) -> Self:
        number: Self = object.__new__(cls)
        number._mpf_ = from_man_exp(mantissa, exponent)
        number._digits, number._rounding = digits, rounding
        return number

    def __reduce__(self) -> tuple[Any, ...]:
        return self._from_parts, (*self._get_mantissa_exponent(), self._digits, self._rounding)

    def _get_mantissa_exponent(self) -> tuple[int, int]:
        is_negative, mantissa, exponent, _ = self._mpf_
        return int(-mantissa if is_negative else mantissa), int(exponent)

    def to_ball(self) -> arb:
        """Return the stored value as a ball of radius zero."""
        return arb(self._get_mantissa_exponent())

    def __str__(self) -> str:
        is_negative, mantissa, exponent, bits = self._mpf_
        if 0 < bits <= 53 and -1000 < exponent < 900 and self._rounding == "nearest":
            # It is a double, which Python rounds correctly and far faster.
            digits, _, power = f"{math.ldexp(mantissa, exponent):.{self._digits - 1}e}".partition("e")
            text = RoundedDecimal(digits.replace(".", ""), int(power), True)
        else:
            text = round_ball(arb((int(mantissa), int(exponent))), self._digits, self._rounding)
        return f"-{text}" if is_negative else str(text)

    def __repr__(self) -> str:
        return f"mpf('{self}')"

    def __format__(self, specification: str) -> str:
        """Apply a format such as ".3e" to the printed digits, at any magnitude. A bound is rounded outward."""
        if not specification:
            return str(self)
        mantissa, _, exponent = str(self).partition("e")
        # Decimal's exponent range is limited, so a large exponent is reduced for formatting and then restored.
        offset = int(exponent or 0) - max(-_MAX_FORMATTED_EXPONENT, min(_MAX_FORMATTED_EXPONENT, int(exponent or 0)))
        if offset and specification[-1] in "fF%":
            raise LowdegError(f"{self} has too many digits for the format {specification!r}; use 'e' or 'g'")
        with decimal.localcontext(decimal.Context(rounding=_DECIMAL_ROUNDING[self._rounding])):
            text = format(decimal.Decimal(f"{mantissa}e{int(exponent or 0) - offset}"), specification)
        return re.sub(r"(?<=[eE])[+-]\d+", lambda match: f"{int(match[0]) + offset:+d}", text)


class _Unbounded(mpmath.mpf):  # type: ignore[misc]
    """mpmath's positive infinity, with support for format specifications."""

    def __format__(self, specification: str) -> str:
        return format(math.inf, specification) if specification else str(self)


UNBOUNDED = _Unbounded("inf")


def format_number(value: object) -> str:
    """Return `str(value)`, with mpmath's "+inf" written as "inf"."""
    return "inf" if (text := str(value)) == "+inf" and not isinstance(value, str) else text


def count_agreed_digits(ball: arb, max_digits: int) -> int:
    """Count the significant digits, up to `max_digits`, to which all of `ball` rounds identically."""
    if ball.is_zero():
        return max_digits
    candidate_digits = min(max_digits, int((ball.rel_accuracy_bits() - 2) * math.log10(2))) if ball.is_finite() else 0
    return next(
        (
            digits
            for digits in range(candidate_digits, 0, -1)
            if round_ball(ball if ball > 0 else ball.neg(exact=True), digits).is_determined
        ),
        0,
    )


def format_integer(value: int) -> str:
    """Return all digits of `value`. Python's `str` raises above 4300 digits."""
    return str(fmpz(value))
