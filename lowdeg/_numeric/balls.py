"""Thread-safe working precision for FLINT's balls, and conversions that preserve enclosures."""

import math
import threading
from fractions import Fraction

from flint import arb, ctx, fmpq

_CONTEXT_LOCK = threading.RLock()

ZERO = arb(0)
ONE = arb(1)
INFINITY = arb.pos_inf()


class use_precision:
    """Run a block at `bits` of precision, then restore the caller's setting.

    FLINT's precision is global to the process, so a lock serializes threads. Its other global, the series cap,
    truncates series silently; lowdeg uses only polynomials, which ignore it.
    """

    __slots__ = ("_bits", "_previous_bits")

    def __init__(self, bits: int) -> None:
        self._bits = bits

    def __enter__(self) -> None:
        _CONTEXT_LOCK.acquire()
        self._previous_bits, ctx.prec = ctx.prec, self._bits

    def __exit__(self, *_: object) -> None:
        ctx.prec = self._previous_bits
        _CONTEXT_LOCK.release()


def add_precision(bits: int) -> use_precision:
    """Run a block at `bits` more than the precision of the enclosing `use_precision` block."""
    return use_precision(ctx.prec + bits)


def convert_digits_to_bits(digits: int) -> int:
    return math.ceil(digits * math.log2(10))


def convert_rational_to_ball(value: Fraction | int) -> arb:
    if value.denominator == 1:
        return arb(value.numerator)
    return arb(fmpq(value.numerator, value.denominator))


def raise_ball(base: arb, exponent: arb) -> arb:
    """Return `base` ** `exponent`. FLINT's own power is NaN for a base that contains zero."""
    if exponent > 0 and base.contains(ZERO):
        return arb(0, (base.abs_upper() ** exponent).upper())
    return base**exponent


def enclose_from_zero(bound: arb) -> arb:
    """Return a ball that contains the interval from 0 to `bound`."""
    half = bound.upper() / 2
    return half + arb(0, half)


def is_accurate(value: arb, bits: int) -> bool:
    """Return whether `value` is exactly zero or has `bits` of relative accuracy."""
    return value.is_finite() and value.rel_accuracy_bits() >= bits


def is_unbounded(value: arb) -> bool:
    """Return whether `value` is exactly positive infinity, as opposed to a ball of infinite radius."""
    return not value.is_finite() and value.is_exact() and value > 0


def compute_ball_floor(value: arb) -> int:
    """Return the floor of a ball of radius zero, such as another ball's midpoint or endpoint."""
    mantissa, exponent = map(int, value.man_exp())
    return mantissa << exponent if exponent >= 0 else mantissa >> -exponent


def split_mantissa_exponent(value: arb) -> tuple[float, int]:
    """Split the midpoint of `value` as `math.frexp` does, with no limit on the exponent."""
    nearest = float(value)
    if 1e-300 < abs(nearest) < 1e300:
        return math.frexp(nearest)
    mantissa, exponent = value.mid().man_exp()
    length = mantissa.bit_length()
    return int(mantissa) / (1 << length), int(exponent) + length


def estimate_log(value: arb) -> float:
    """Return the logarithm of a nonnegative ball's midpoint. It has no error bound, so use it only in heuristics."""
    if not value.is_finite():
        return math.inf
    mantissa, exponent = split_mantissa_exponent(value)
    if exponent.bit_length() > 1000:
        return math.inf if exponent > 0 else -math.inf
    return math.log(mantissa) + exponent * math.log(2) if mantissa > 0 else -math.inf
