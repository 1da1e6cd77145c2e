"""Proved signs, comparisons and floors of exact numbers."""

from fractions import Fraction
from functools import cache, partial

from flint import arb

from lowdeg._expressions.node import Node, list_nodes, to_ball
from lowdeg._expressions.sympy_bridge import is_estimate, is_provably_zero
from lowdeg._numeric import (
    compute_ball_floor,
    evaluate_with_adaptive_precision,
    is_accurate,
    split_mantissa_exponent,
    use_precision,
)
from lowdeg.errors import CertificationError

# A ball that still contains zero at this precision is probably zero, so SymPy is asked for a proof.
_ZERO_TEST_BITS = 1 << 12
_ZERO_TEST_MAGNITUDE = 1e-300
_ESTIMATE_BITS = 256
_MAX_BITS = 1 << 18


def _is_likely_zero(value: Fraction | Node | int, ball: arb, working_bits: int) -> bool:
    if working_bits < _ZERO_TEST_BITS or not (abs(ball) < _ZERO_TEST_MAGNITUDE and ball.contains(arb(0))):
        return False
    # Long rationals allow tiny nonzero values, such as 3**1e-19999 - 1, on which SymPy does not terminate.
    rationals = (x for node in list_nodes([value]) for x in node.operands if isinstance(x, Fraction))
    max_height = max((max(x.numerator.bit_length(), x.denominator.bit_length()) for x in rationals), default=0)
    return working_bits >= min(2 * max_height, _MAX_BITS // 2)


def approximate(value: Fraction | Node | int, bits: int = 64) -> arb:
    """Return a ball with `bits` of relative accuracy. It is exactly zero only if `value` is.

    A value that depends on an estimate has only the accuracy of that estimate.
    """
    if isinstance(value, Node) and is_accurate(ball := value.compute_coarse_ball(), bits + 24):
        return ball
    is_zero = cache(partial(is_provably_zero, value))

    def try_precision(working_bits: int) -> arb | None:
        with use_precision(working_bits):
            ball = to_ball(value)
        if is_accurate(ball, bits) or (working_bits >= _ESTIMATE_BITS and is_estimate(value)):
            return ball
        return arb(0) if _is_likely_zero(value, ball, working_bits) and is_zero() else None

    result = evaluate_with_adaptive_precision(try_precision, bits + 32, 4 * bits + _MAX_BITS, growth=4)
    if result is None or not is_accurate(result, min(bits, 8)):
        raise CertificationError(
            "an exact number is numerically indistinguishable from zero; write it in a simpler form"
        )
    return result


def compute_sign(value: Fraction | Node | int) -> int:
    if isinstance(value, Node):
        ball = approximate(value, 8)
        return (ball > 0) - (ball < 0)
    return (value.numerator > 0) - (value.numerator < 0)


def compare(value: Fraction | Node, bound: int) -> int:
    """Return the sign of `value` - `bound`, without the cost of constructing a Fraction."""
    if isinstance(value, Node):
        ball = value.compute_coarse_ball()
        return (ball > bound) - (ball < bound) or compute_sign(Node("-", value, Fraction(bound)))
    return compute_sign(value.numerator - bound * value.denominator)


def compute_floor(value: Fraction | Node) -> int:
    if isinstance(value, Fraction):
        return value.numerator // value.denominator
    ball = approximate(value)
    integer_bits = max(0, split_mantissa_exponent(ball)[1])
    if not is_accurate(ball, integer_bits + 16):
        ball = approximate(value, integer_bits + 32)
    with use_precision(integer_bits + 64):
        low, high = compute_ball_floor(ball.lower()), compute_ball_floor(ball.upper())
    return low if low == high or compare(value, high) < 0 else high
