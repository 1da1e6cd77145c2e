"""The `Ring` interface, and the two algorithms for the power of a series.

For a series phi with phi(0) = 1 and coefficients b_j, the coefficients c_k of phi^n satisfy J. C. P. Miller's
recurrence, k c_k = sum_{j = 1..k} ((n + 1) j - k) b_j c_(k - j), whose cost does not depend on n. If no b_j is negative
and the first nonzero one has degree j0, no summand is negative while k <= (n + 1) j0. Beyond that it cancels, and a
ring with rounding errors uses repeated squaring, which never subtracts.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from lowdeg._expressions import Count, Parameter
from lowdeg._support import Integers, report_progress


def iterate_power_recurrence(
    coefficients: Any, spans: Any, power: Any, sum_products: Callable[[Any, Any, Any], Any]
) -> Iterator[Any]:
    """Fill `power[1:]` by Miller's recurrence, and yield each new entry.

    The arrays have the degree on their first axis, `power[0]` is 1, and `spans[j]` is (n + 1) j. `sum_products`
    multiplies three arrays elementwise and sums over that axis.
    """
    for k in range(1, len(coefficients)):
        power[k] = sum_products(coefficients[1 : k + 1], power[k - 1 :: -1], spans[1 : k + 1] - k) / k
        yield power[k]
        report_progress((k / len(coefficients)) ** 2)


def is_recurrence_positive(max_degree: Any, n: Any, first_degree: Any) -> Any:
    """Return whether every summand of Miller's recurrence is nonnegative up to `max_degree`."""
    return max_degree <= (n + 1) * first_degree


def raise_by_squaring[Value](
    base: Value, n: int, multiply: Callable[[Value, Value], Value], start: Value | None = None, step_count: int = 0
) -> Value:
    """Return base^n. Given `start` = base^(n >> step_count), only the last `step_count` bits of n are processed."""
    power, step_count = (base, n.bit_length() - 1) if start is None else (start, step_count)
    for index, bit in enumerate(reversed(range(step_count))):
        report_progress(index / step_count)
        power = multiply(power, power)
        if n >> bit & 1:
            power = multiply(power, base)
    return power


def compute_multinomial_term(
    n: Any, multiplicities: Mapping[int, int], coefficients: Any, rising_factorial: Callable[[Any, int], Any]
) -> Any:
    """Return the term in the expansion of phi^n that takes `coefficients[j]` from `multiplicities[j]` factors."""
    used_count = sum(multiplicities.values())
    factors = (coefficients[j] ** count / rising_factorial(1, count) for j, count in multiplicities.items())
    return math.prod(factors, start=rising_factorial(n - used_count + 1, used_count))


class Ring[Element = Any](ABC):
    """An arithmetic in which a series computes its terms: balls, exact numbers, arrays or growth exponents.

    Elements support + and *. Those that a user's `Series` receives also support -, / and **, and mix with ints.
    """

    @abstractmethod
    def convert(self, value: Parameter | Count) -> Element:
        """Return an exact parameter as an element of this ring."""

    def raise_series(self, coefficients: Sequence[Element], exponent: Count) -> Iterable[Element]:
        """Return as many coefficients of phi^exponent as phi has. They are nonnegative, and `coefficients[0]` is 1."""
        if exponent == 1:
            yield from coefficients
            return
        zero, stride = self.convert(0), self.find_stride(coefficients)
        reduced = self.stack(coefficients[::stride])
        spans = self.convert_integers(np.arange(len(reduced))) * self.stack([self.convert(exponent + 1)])
        power = iterate_power_recurrence(reduced, spans, reduced.copy(), lambda b, c, factors: (b * factors).dot(c))
        yield coefficients[0]
        yield from (zero if k % stride else next(power) for k in range(1, len(coefficients)))

    def is_zero(self, element: Any) -> bool:
        """Return whether `element` is known to be exactly zero."""
        return bool(element == 0)

    def find_stride(self, coefficients: Sequence[Element]) -> int:
        """Return the largest g such that the series is one in t^g, or its length if it is constant."""
        return math.gcd(*(j for j, value in enumerate(coefficients) if not self.is_zero(value))) or len(coefficients)

    def stack(self, elements: Sequence[Element]) -> Any:
        """Return `elements` as a vector that supports slicing, elementwise arithmetic and `dot`."""
        return np.fromiter(elements, dtype=object)

    def convert_integers(self, values: Integers) -> Any:
        """Return small nonnegative integers as a vector that can multiply a result of `stack`."""
        return values.astype(object)

    def decrement_count(self, count: Any, amount: int, minimum: int) -> Any:
        """Return `count` - `amount`. A ring that holds many counts at once clamps each result to `minimum`."""
        return count - amount
