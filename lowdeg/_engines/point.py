"""Correctly rounded digits at one point. Precision increases until every printed digit is determined."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from flint import arb

from lowdeg._engines.planner import Evaluation, evaluate_with_method
from lowdeg._numeric import (
    convert_digits_to_bits,
    count_agreed_digits,
    evaluate_with_adaptive_precision,
    is_accurate,
    is_unbounded,
    round_ball,
    use_precision,
)
from lowdeg.errors import CertificationError, truncate_text
from lowdeg.series.base import Degree, Series

# With the initial guard bits, the first attempt nearly always determines the digits. Values often lie close to a
# rounding boundary, as a short decimal minus a correction of order 1/d. One that the last attempt leaves open is a tie,
# or within 1e-2400 of one, and either neighbour is right.
_INITIAL_GUARD_BITS, _GUARD_GROWTH, _MAX_GUARD_BITS = 14, 9, 8014
# A table's logarithms need this accuracy, however few digits are printed.
_MIN_DIGITS, _MIN_ESTIMATED_BITS = 12, 28


class PointValue(NamedTuple):
    excess: arb
    digits: int
    method: str


def compute_reported_values(excess: arb) -> tuple[arb, arb, arb]:
    """Return the excess, Adv^2 and Adv."""
    if is_unbounded(excess):
        return excess, excess, excess
    accuracy = 0 if excess.is_zero() else min(excess.rel_accuracy_bits(), 2 * _MAX_GUARD_BITS)
    with use_precision(max(64, accuracy) + 16):
        return excess, 1 + excess, (1 + excess).sqrt()


def has_determined_digits(balls: Iterable[arb], digits: int) -> bool:
    """Return whether all the numbers in each ball round to the same `digits` significant digits."""
    bits = convert_digits_to_bits(digits) + 2
    return all(is_unbounded(x) or (is_accurate(x, bits) and round_ball(x, digits).is_determined) for x in balls)


def _build_certification_error(series: Series, D: Degree, bits: int) -> CertificationError:
    sequence = series._get_factors()[0].sequence
    entries = sequence._enclose_coefficients(int(min(D, series._max_summed_degree)), bits)
    if undecided := [f"{sequence._symbol}_{j}" for j, x in enumerate(entries) if not x.is_zero() and not x > 0]:
        hint = (
            "write its parameters in a simpler form"
            if sequence._is_certified
            else "give exact values, as FromMoments takes"
        )
        return CertificationError(
            f"the answer depends on coefficients of {sequence} that are numerically indistinguishable from zero "
            f"({truncate_text(', '.join(undecided))}); {hint}"
        )
    return CertificationError(f"the digits requested at D = {D} could not be established; request fewer")


def determine_digits(
    series: Series,
    D: Degree,
    digits: int,
    evaluate: Callable[[int], Evaluation],
    list_printed: Callable[[arb], Iterable[arb]] = lambda ball: [ball],
    allow_fewer: bool = False,
) -> PointValue:
    """Call `evaluate(bits)` at increasing precision, until the digits of each ball in `list_printed` are determined.

    An uncertified series stops improving at the accuracy of its estimates. With `allow_fewer`, the result then has the
    digits that they determine.
    """
    bits = convert_digits_to_bits(max(digits, _MIN_DIGITS))
    attempts: list[Evaluation] = []

    def try_guard_bits(guard_bits: int) -> bool | None:
        attempts.append(evaluate(bits + guard_bits))
        ball, required_bits = attempts[-1].excess, bits + 6 if series._is_certified else _MIN_ESTIMATED_BITS
        if (is_unbounded(ball) or is_accurate(ball, required_bits)) and has_determined_digits(
            list_printed(ball), digits
        ):
            return True
        has_stalled = len(attempts) > 1 and ball.rel_accuracy_bits() < attempts[-2].excess.rel_accuracy_bits() + 8
        return False if has_stalled and not series._is_certified and ball > 0 else None

    is_determined = evaluate_with_adaptive_precision(
        try_guard_bits, _INITIAL_GUARD_BITS, _MAX_GUARD_BITS, _GUARD_GROWTH
    )
    ball, method = attempts[-1]
    if not is_determined and not is_accurate(ball, bits + (_MAX_GUARD_BITS - 8 if series._is_certified else 106)):
        candidates = range(count_agreed_digits(ball, digits) if allow_fewer and not series._is_certified else 0, 0, -1)
        if not (digits := next((x for x in candidates if has_determined_digits(list_printed(ball), x)), 0)):
            raise _build_certification_error(series, D, bits + _INITIAL_GUARD_BITS)
    return PointValue(ball, digits, method)


def evaluate_point(
    series: Series, D: Degree, digits: int, method: str | None = None, allow_fewer: bool = False
) -> PointValue:
    """Return the excess as a ball that determines `digits` digits of it, of Adv^2 and of Adv."""
    return determine_digits(
        series,
        D,
        digits,
        lambda bits: evaluate_with_method(series, D, bits, method),
        compute_reported_values,
        allow_fewer,
    )
