"""Arrays of nonnegative numbers of any magnitude, each a double mantissa and a 64-bit exponent.

There is no subtraction, so each operation adds a relative error of at most one `ROUNDOFF` for each summand, at all
magnitudes. The first axis of a series is its degree; the others broadcast.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from flint import arb

from lowdeg._expressions import approximate
from lowdeg._numeric import split_mantissa_exponent
from lowdeg._support import Floats, Integers

ROUNDOFF = 2.0**-53
# The exponent of zero is below that of every positive number, and the sum of two does not overflow.
_ZERO_EXPONENT = -(1 << 60)


def _compute_powers_of_two(exponents: Integers) -> Floats:
    """Overwrite the nonpositive `exponents` with the bit patterns of 2.0**exponents, or of 0 below -1022."""
    np.maximum(exponents, -1023, out=exponents)
    exponents += 1023
    exponents <<= 52
    return exponents.view(np.float64)


class ExtendedRangeArray:
    """mantissa * 2**exponent, with each mantissa 0 or in [1/2, 1)."""

    __slots__ = ("exponent", "mantissa")

    def __init__(self, mantissa: Floats, exponent: Integers) -> None:
        self.mantissa, self.exponent = mantissa, exponent

    @classmethod
    def normalize(cls, values: Any, exponent: Any = 0) -> ExtendedRangeArray:
        mantissa, shift = np.frexp(values)
        return cls(mantissa, np.where(mantissa == 0, _ZERO_EXPONENT, np.add(exponent, shift, dtype=np.int64)))

    @classmethod
    def from_numbers(cls, values: Any) -> ExtendedRangeArray:
        """Convert an array or nested list of balls or exact numbers, with an error of at most two roundoffs."""
        numbers = np.asarray(values, dtype=object)
        try:
            doubles = numbers.astype(np.float64)
        except OverflowError:
            doubles = np.full(numbers.shape, np.inf)
        mantissa, shift = np.frexp(doubles.ravel())
        exponent = shift.astype(np.int64)
        for index in np.flatnonzero(~((doubles > 1e-300) & (doubles < 1e300))):
            number = numbers.flat[index]
            ball = number if isinstance(number, arb) else approximate(number)
            mantissa[index], exponent[index] = (0.0, 0) if ball.is_zero() else split_mantissa_exponent(ball)
        return cls.normalize(mantissa.reshape(numbers.shape), exponent.reshape(numbers.shape))

    @classmethod
    def create_zeros(cls, shape: tuple[int, ...]) -> ExtendedRangeArray:
        return cls(np.zeros(shape), np.full(shape, _ZERO_EXPONENT))

    @classmethod
    def stack(cls, rows: Sequence[ExtendedRangeArray]) -> ExtendedRangeArray:
        stack = cls.create_zeros((len(rows), *np.broadcast_shapes(*{row.shape for row in rows})))
        for index, row in enumerate(rows):
            stack[index] = row
        return stack

    @property
    def shape(self) -> tuple[int, ...]:
        return self.mantissa.shape

    def __len__(self) -> int:
        return len(self.mantissa)

    def __getitem__(self, index: Any) -> ExtendedRangeArray:
        return ExtendedRangeArray(self.mantissa[index], self.exponent[index])

    def __setitem__(self, index: Any, value: ExtendedRangeArray) -> None:
        self.mantissa[index], self.exponent[index] = value.mantissa, value.exponent

    def broadcast_to(self, shape: tuple[int, ...]) -> ExtendedRangeArray:
        return ExtendedRangeArray(np.broadcast_to(self.mantissa, shape), np.broadcast_to(self.exponent, shape))

    def reshape(self, *shape: int) -> ExtendedRangeArray:
        return ExtendedRangeArray(self.mantissa.reshape(shape), self.exponent.reshape(shape))

    def __add__(self, other: ExtendedRangeArray | int) -> ExtendedRangeArray:
        other = _convert_operand(other)
        max_exponent = np.maximum(self.exponent, other.exponent)
        left, right = (
            x.mantissa * _compute_powers_of_two(np.asarray(x.exponent - max_exponent)) for x in (self, other)
        )
        return ExtendedRangeArray.normalize(left + right, max_exponent)

    def __mul__(self, other: ExtendedRangeArray | int) -> ExtendedRangeArray:
        other = _convert_operand(other)
        return ExtendedRangeArray.normalize(self.mantissa * other.mantissa, self.exponent + other.exponent)

    def __truediv__(self, other: ExtendedRangeArray | int) -> ExtendedRangeArray:
        other = _convert_operand(other)
        return ExtendedRangeArray.normalize(self.mantissa / other.mantissa, self.exponent - other.exponent)

    def select_columns(self, columns: Integers) -> ExtendedRangeArray:
        """Return a contiguous copy of these columns."""
        return ExtendedRangeArray(self.mantissa.take(columns, axis=1), self.exponent.take(columns, axis=1))

    def dot(self, other: ExtendedRangeArray, factors: Floats | None = None) -> ExtendedRangeArray:
        """Sum the products along the first axis, each multiplied by its entry of `factors`, which must not overflow."""
        exponents = self.exponent + other.exponent
        max_exponent = exponents.max(axis=0)
        exponents -= max_exponent
        products = _compute_powers_of_two(exponents)
        products *= self.mantissa
        products *= other.mantissa
        if factors is not None:
            products *= factors
        return ExtendedRangeArray.normalize(products.sum(axis=0), max_exponent)

    def to_scaled_doubles(self) -> tuple[Floats, Integers]:
        """Return doubles of at most 1, and the exponent that the entries along the first axis share."""
        max_exponent = self.exponent.max(axis=0)
        return self.mantissa * _compute_powers_of_two(self.exponent - max_exponent), max_exponent

    def compute_log10(self) -> Floats:
        with np.errstate(divide="ignore"):
            # With the mantissa in [1, 2), the logarithm of 1 is exactly 0.
            return np.asarray(np.log10(2 * self.mantissa) + (self.exponent - 1) * math.log10(2))


def _convert_operand(value: ExtendedRangeArray | int) -> ExtendedRangeArray:
    if isinstance(value, ExtendedRangeArray):
        return value
    mantissa, exponent = math.frexp(value)
    return ExtendedRangeArray(np.asarray(mantissa), np.asarray(exponent if value else _ZERO_EXPONENT))
