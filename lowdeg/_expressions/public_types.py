"""Conversion of exact values to the types that public functions return."""

from fractions import Fraction
from typing import Any, Self

import mpmath
from flint import arb
from mpmath.libmp import from_man_exp

from lowdeg._expressions.node import apply_ball_operation, fold
from lowdeg._expressions.sympy_bridge import has_exact_form, simplify_values
from lowdeg._expressions.tree import Parameter
from lowdeg._numeric import Digits, convert_rational_to_ball, count_agreed_digits, round_ball, use_precision
from lowdeg.errors import CertificationError


class NearZero(mpmath.mpf):  # type: ignore[misc]
    """A number that is numerically indistinguishable from zero. It computes as 0, and prints a bound on its size."""

    def __new__(cls, bound: str) -> Self:
        number: Self = object.__new__(cls)
        number._mpf_, number.bound = from_man_exp(0, 0), bound
        return number

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.bound,)

    def __repr__(self) -> str:
        return f"0 +/- {self.bound}"

    __str__ = __repr__

    def __format__(self, specification: str) -> str:
        return str(self)


def _round_to_agreed_digits(ball: arb) -> Any:
    if digits := count_agreed_digits(ball, 30):
        return Digits.from_ball(ball, digits)
    if not ball.is_finite() or not ball.abs_upper() < 1e-6:
        raise CertificationError("no digit of this number could be established; request a lower order")
    return NearZero(str(round_ball(ball.abs_upper(), 1, "up")))


def convert_to_public_types(values: list[Parameter]) -> list[Any]:
    """Return `values` as Fractions and SymPy expressions, or as Fractions and mpfs if one has no exact form."""
    if has_exact_form(*values):
        return simplify_values(values)
    with use_precision(192 + 2 * len(values)):
        balls = fold(values, convert_rational_to_ball, apply_ball_operation)
        return [
            x if isinstance(x, Fraction) else _round_to_agreed_digits(ball)
            for x, ball in zip(values, balls, strict=True)
        ]
