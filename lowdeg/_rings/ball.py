"""Ball arithmetic at FLINT's working precision. The true value always lies in the ball."""

from collections.abc import Sequence
from operator import mul

from flint import arb, arb_poly

from lowdeg._expressions import Count, to_ball
from lowdeg._numeric import ONE, ZERO
from lowdeg._rings.base import Ring, is_recurrence_positive, raise_by_squaring
from lowdeg._support import report_progress

# Below this length, a dot product in Python is faster than a product of polynomials.
_LEAF_LENGTH = 12


def pad_coefficients(polynomial: arb_poly, length: int) -> list[arb]:
    """Return exactly `length` coefficients of `polynomial`."""
    coefficients: list[arb] = polynomial.truncate(length).coeffs()
    return coefficients + [ZERO] * (length - len(coefficients))


def _raise_by_convolution(coefficients: Sequence[arb], n: int) -> list[arb]:
    """Evaluate Miller's recurrence as two convolutions, filled by divide and conquer.

    With K the last degree, (n + 1) j - k = ((n + 1) j - K) + (K - k), and both parts are nonnegative. This second form
    of the recurrence is kept for speed: `python -m benchmarks rings` compares it with the generic one.
    """
    max_degree = len(coefficients) - 1
    plain = list(coefficients[1:])
    weighted = [value * ((n + 1) * j - max_degree) for j, value in enumerate(plain, 1)]
    plain_sums, weighted_sums = [ZERO] * (max_degree + 1), [ZERO] * (max_degree + 1)
    convolutions = [(arb_poly(plain), plain_sums), (arb_poly(weighted), weighted_sums)]
    power = [ONE]

    def fill_range(start: int, stop: int) -> None:
        if stop - start <= _LEAF_LENGTH:
            for k in range(max(start, 1), stop):
                recent = power[start:][::-1]
                plain_sum = sum(map(mul, plain, recent), plain_sums[k])
                power.append(sum(map(mul, weighted, recent), weighted_sums[k] + plain_sum * (max_degree - k)) / k)
            report_progress(stop / (max_degree + 1))
            return
        middle = (start + stop) // 2
        fill_range(start, middle)
        known = arb_poly(power[start:middle])
        for factor, sums in convolutions:
            product = known * factor.truncate(stop - start - 1)
            for k in range(middle, stop):
                sums[k] += product[k - start - 1]
        fill_range(middle, stop)

    fill_range(0, max_degree + 1)
    return power


class BallRing(Ring[arb]):
    convert = staticmethod(to_ball)

    def is_zero(self, element: arb) -> bool:
        return element.is_zero()

    def raise_series(self, coefficients: Sequence[arb], exponent: Count) -> list[arb]:
        """Add nonnegative numbers only, so that each coefficient keeps its own relative accuracy."""
        assert isinstance(exponent, int)
        power, stride = list(coefficients), self.find_stride(coefficients)
        reduced = power[::stride]
        if exponent > 1 and (length := len(reduced)) > 1:
            first_degree = next(j for j in range(1, length) if not reduced[j].is_zero())
            if is_recurrence_positive(length - 1, exponent, first_degree):
                power[::stride] = _raise_by_convolution(reduced, exponent)
            else:
                product = raise_by_squaring(arb_poly(reduced), exponent, lambda a, b: (a * b).truncate(length))
                power[::stride] = pad_coefficients(product, length)
        return power


BALL_RING = BallRing()
