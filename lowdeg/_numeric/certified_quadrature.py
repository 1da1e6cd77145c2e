"""The integral of a positive product, or its sum over a range of integers, with a proved error bound.

The panel with the largest bound is split until a Gauss rule is accurate on it. If the product is analytic and at most M
in modulus on the Bernstein ellipse of parameter rho around a panel, a rule of N nodes errs in the mean by at most
4 M rho^(1 - 2N) / (rho - 1). Each factor bounds its logarithm by a line, so that large slopes of opposite signs cancel
before a maximum is taken.
"""

import heapq
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import count
from typing import Any

from flint import arb, ctx, fmpq, fmpq_poly

from lowdeg._numeric.balls import (
    INFINITY,
    ONE,
    ZERO,
    add_precision,
    convert_rational_to_ball,
    enclose_from_zero,
    use_precision,
)
from lowdeg._support import report_progress
from lowdeg.errors import CertificationError

type LinearBound = tuple[arb, arb]
NO_BOUND: LinearBound = INFINITY, INFINITY

# The parameter of the Bernstein ellipse, and its semi-axes.
_RHO, _SEMI_MAJOR, _SEMI_MINOR = 4, 17 / 8, 15 / 8
_MAX_PANELS, _MAX_EVALUATIONS = 20_000, 200_000
_MAX_DIRECT_POINTS, _MAX_LATTICE_NODES = 6, 128


def _build_limit_error() -> CertificationError:
    return CertificationError(
        f"D = infinity is out of reach here: quadrature over the overlap exceeds {_MAX_PANELS} panels or "
        f"{_MAX_EVALUATIONS} evaluations, as it can for many digits, or for a very large size at a threshold; "
        "request fewer digits, or use enclose at a finite D"
    )


class IntegrandFactor(ABC):
    @abstractmethod
    def evaluate(self, x: arb) -> arb: ...

    @abstractmethod
    def bound_log_modulus(self, low: arb, high: arb, height: arb) -> LinearBound:
        """Return the end values of a line in x above log |f(x + iy)|, for low <= x <= high and |y| <= height.

        It is `NO_BOUND` unless f is analytic there.
        """


class _AdaptiveQuadrature(ABC):
    def __init__(self, factors: Sequence[IntegrandFactor], bits: int) -> None:
        self._factors, self._bits, self._evaluation_count = factors, bits, 0
        self._max_node_count = bits // 3 + 12
        self._rule_bits = -(-ctx.prec // 128) * 128

    @abstractmethod
    def _measure_panel(self, low: Any, high: Any) -> Any: ...

    @abstractmethod
    def _split_panel(self, low: Any, high: Any) -> list[tuple[Any, Any]]: ...

    @abstractmethod
    def _integrate_panel(self, low: Any, high: Any, bound: arb, total: arb) -> arb | None:
        """Return the panel's contribution to `total`, or None if the panel must be split."""

    def _evaluate_integrand(self, x: arb) -> arb:
        self._evaluation_count += 1
        return math.prod((factor.evaluate(x) for factor in self._factors), start=ONE)

    def _bound_log_modulus(self, low: arb, high: arb, height: arb) -> arb:
        left = right = ZERO
        for factor in self._factors:
            first, last = factor.bound_log_modulus(low, high, height)
            left, right = left + first, right + last
            if not (left.is_finite() and right.is_finite()):
                return INFINITY
        return left.upper().max(right.upper())

    def _bound_panel(self, low: Any, high: Any) -> arb:
        log_bound = self._bound_log_modulus(convert_rational_to_ball(low), convert_rational_to_ball(high), ZERO)
        return log_bound.exp() * convert_rational_to_ball(self._measure_panel(low, high))

    def _plan_rule(self, low: Any, high: Any, bound: arb, total: arb) -> tuple[int, arb] | None:
        """Return the size and the error bound of a sufficient rule, or None if the size exceeds the limit."""
        center, half = (convert_rational_to_ball(Fraction(x, 2)) for x in (low + high, high - low))
        log_bound = self._bound_log_modulus(
            (center - _SEMI_MAJOR * half).lower(), (center + _SEMI_MAJOR * half).upper(), _SEMI_MINOR * half
        )
        mass = convert_rational_to_ball(self._measure_panel(low, high))
        scale = log_bound.exp().upper() * mass * (4 * _RHO) / (_RHO - 1)

        def estimate_node_count(reference: arb) -> float:
            bits_lost = (scale / reference.upper().max(total.upper())).log() / math.log(2)
            return (float(bits_lost) + self._bits + 4) / (2 * math.log2(_RHO)) if bits_lost.is_finite() else math.inf

        if (
            estimate_node_count(bound) > self._max_node_count
            or (node_count := estimate_node_count(self._evaluate_integrand(center) * mass)) > self._max_node_count
        ):
            return None
        # Round the size up to one of a few values, so that cached rules are reused.
        step = max(4, 1 << max(0, int(node_count).bit_length() - 3))
        size = step * max(1, math.ceil(node_count / step))
        return size, scale / arb(_RHO) ** (2 * size)

    def _apply_rule(self, low: Any, high: Any, rule: Rule, error: arb) -> arb:
        center, half = (convert_rational_to_ball(Fraction(x, 2)) for x in (low + high, high - low))
        mean = sum((weight * self._evaluate_integrand(center + half * node) for node, weight in rule), ZERO)
        return mean * convert_rational_to_ball(self._measure_panel(low, high)) + arb(0, error.upper())

    def _count_extra_bits(self, low: Any, high: Any) -> int:
        return 0

    def integrate(self, low: Any, high: Any) -> arb:
        order, panel_count, total, negligible = count(), 0, ZERO, arb((1, -self._bits))
        heap: list[tuple[arb, int, Any, Any]] = []

        def push_panel(low: Any, high: Any) -> None:
            bound = self._bound_panel(low, high)
            heapq.heappush(heap, (-(bound.upper() if bound.is_finite() else INFINITY), next(order), low, high))

        push_panel(low, high)
        while heap and not -heap[0][0] * len(heap) <= total.upper() * negligible:
            if (panel_count := panel_count + 1) > _MAX_PANELS or self._evaluation_count > _MAX_EVALUATIONS:
                raise _build_limit_error()
            key, _, low, high = heapq.heappop(heap)
            with add_precision(self._count_extra_bits(low, high)):
                if (contribution := self._integrate_panel(low, high, -key, total)) is not None:
                    total += contribution
                    if not total.is_finite():
                        return arb.nan()
                else:
                    for half in self._split_panel(low, high):
                        push_panel(*half)
            report_progress(1 - 0.99**panel_count)
        return total + enclose_from_zero(-sum((key for key, *_ in heap), ZERO))


class _Integral(_AdaptiveQuadrature):
    def __init__(self, factors: Sequence[IntegrandFactor], bits: int, bound_tail: Callable[[arb], arb]) -> None:
        super().__init__(factors, bits)
        self._bound_tail = bound_tail

    def _measure_panel(self, low: Fraction, high: Fraction) -> Fraction:
        return high - low

    def _count_extra_bits(self, low: Fraction, high: Fraction) -> int:
        """Return the precision that resolves the panel's distance from 1."""
        return 2 * (1 - low).denominator.bit_length() if 2 * low > 1 else 0

    def _bound_panel(self, low: Fraction, high: Fraction) -> arb:
        return self._bound_tail(convert_rational_to_ball(low)) if high == 1 else super()._bound_panel(low, high)

    def _split_panel(self, low: Fraction, high: Fraction) -> list[tuple[Any, Any]]:
        # The mass may lie at 1e-500, so bisect the exponent before the mantissa.
        if low == 0:
            middle = high / 2 if high > Fraction(1, 64) else high * high
        elif high > 4 * low:
            middle = Fraction(2, 1 << (low.denominator.bit_length() + high.denominator.bit_length()) // 2)
        else:
            middle = (low + high) / 2
        return [(low, middle), (middle, high)]

    def _integrate_panel(self, low: Fraction, high: Fraction, bound: arb, total: arb) -> arb | None:
        if high == 1 or (plan := self._plan_rule(low, high, bound, total)) is None:
            return None
        return self._apply_rule(low, high, compute_interval_rule(plan[0], self._rule_bits), plan[1])


class _Sum(_AdaptiveQuadrature):
    def _measure_panel(self, low: int, high: int) -> int:
        return high - low + 1

    def _bound_panel(self, low: int, high: int) -> arb:
        return self._evaluate_integrand(arb(low)) if low == high else super()._bound_panel(low, high)

    def _split_panel(self, low: int, high: int) -> list[tuple[Any, Any]]:
        # Lengths are powers of two, so that rules are reused.
        middle = low + (1 << (high - low).bit_length() - 1)
        return [(low, middle - 1), (middle, high)]

    def _integrate_panel(self, low: int, high: int, bound: arb, total: arb) -> arb | None:
        point_count = self._measure_panel(low, high)
        if point_count > _MAX_DIRECT_POINTS:
            if (plan := self._plan_rule(low, high, bound, total)) is None:
                return None
            if point_count > 8 * plan[0]:
                if plan[0] > _MAX_LATTICE_NODES:
                    if point_count > _MAX_EVALUATIONS // 8:
                        raise _build_limit_error()
                    return None
                return self._apply_rule(low, high, compute_lattice_rule(plan[0], point_count, self._rule_bits), plan[1])
        return sum((self._evaluate_integrand(arb(x)) for x in range(low, high + 1)), ZERO)


def integrate_unit_interval(factors: Sequence[IntegrandFactor], bound_tail: Callable[[arb], arb], bits: int) -> arb:
    """Integrate the product over [0, 1]. It may be unbounded at 1, so `bound_tail(x)` bounds its integral from x."""
    return _Integral(factors, bits, bound_tail).integrate(Fraction(0), Fraction(1))


def sum_over_integers(factors: Sequence[IntegrandFactor], first: int, last: int, bits: int) -> arb:
    return _Sum(factors, bits).integrate(first, last) if first <= last else ZERO


type Rule = list[tuple[arb, arb]]
"""Nodes in [-1, 1], with positive weights that sum to 1."""


@lru_cache(maxsize=64)
def compute_interval_rule(size: int, bits: int) -> Rule:
    """Return the Gauss rule for the mean over [-1, 1], which is exact for polynomials of degree below 2 `size`."""
    with use_precision(bits):
        pairs = (arb.legendre_p_root(size, k, weight=True) for k in range(size))
        return [(node, weight / 2) for node, weight in pairs]


@lru_cache(maxsize=256)
def compute_lattice_rule(size: int, point_count: int, bits: int) -> Rule:
    """Return the Gauss rule for the mean over `point_count` evenly spaced points from -1 to 1.

    Its nodes are the roots of a discrete Chebyshev polynomial.
    """
    previous, current, norm = fmpq_poly([]), fmpq_poly([1]), fmpq(1)
    for k in range(size):
        step = fmpq(k * k * (point_count * point_count - k * k), (4 * k * k - 1) * (point_count - 1) ** 2)
        previous, current = current, fmpq_poly([0, 1]) * current - step * previous
        norm *= step or 1

    def evaluate_polynomial(polynomial: fmpq_poly, x: arb) -> arb:
        total = ZERO
        for coefficient in reversed(polynomial.coeffs()):
            total = total * x + coefficient
        return total

    with use_precision(bits + 4 * size):
        nodes = [root.real for root, _ in current.complex_roots()]  # type: ignore[has-type,misc]
        return [
            (x, ONE * norm / (evaluate_polynomial(previous, x) * evaluate_polynomial(current.derivative(), x)))
            for x in nodes
        ]
