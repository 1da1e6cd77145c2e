"""The coefficients of phi(t)**n near one degree, in fixed point, with a proved error.

For r > 0, c_k r^k / phi(r)^n is the probability that n independent rows, each of degree j with probability
b_j r^j / phi(r), have total degree k. That distribution is about sqrt(k) wide, so squaring it is cheap.
Every step rounds down: the result is a lower bound at each degree, and `error_bound` bounds the total deficit.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from flint import arb, fmpz, fmpz_poly

from lowdeg._numeric import ZERO, compute_ball_floor, estimate_log
from lowdeg._rings import raise_by_squaring


class Distribution(NamedTuple):
    """Lower bounds on the probabilities of degrees `first`, `first + 1`, ..., in units of 2**-bits."""

    probabilities: fmpz_poly
    first: int
    error_bound: int
    """The true probabilities exceed these by at most this many units, summed over all degrees up to the maximum."""
    bits: int


def _round_probabilities_down(probabilities: Sequence[arb], bits: int) -> Distribution:
    """Convert `probabilities`, which sum to at most 1, to fixed point. The missing mass counts as error."""
    unit = arb((1, bits))
    floors = [max(0, compute_ball_floor((probability * unit).lower())) for probability in probabilities]
    return Distribution(fmpz_poly(floors), 0, (1 << bits) - sum(floors), bits)


def _convolve(left: Distribution, right: Distribution, max_degree: int) -> Distribution:
    first = left.first + right.first
    length = max(0, min(max_degree - first + 1, len(left.probabilities) + len(right.probabilities) - 1))
    probabilities = left.probabilities.mul_low(right.probabilities, length) // (fmpz(1) << left.bits)
    # Both factors have mass at most 1, so their errors add; each floor then adds less than one unit.
    error_bound = left.error_bound + right.error_bound + length
    zero_count, length = 0, len(probabilities)
    while zero_count < length and not probabilities[zero_count]:
        zero_count += 1
    return Distribution(
        probabilities.right_shift(zero_count) if zero_count else probabilities,
        first + zero_count,
        error_bound,
        left.bits,
    )


def _compute_binomial_mixture(nonzero_degree: Distribution, odds: arb, row_count: int, max_degree: int) -> Distribution:
    """Return the distribution of the total degree of `row_count` rows, of which few have a nonzero degree.

    A row's degree is nonzero with the given `odds`, and then has the distribution `nonzero_degree`.
    """
    negligible = arb((1, -nonzero_degree.bits))
    probabilities = [(-row_count * odds.log1p()).exp()]
    for nonzero_count in range(row_count):
        probabilities.append(probabilities[-1] * odds * (row_count - nonzero_count) / (nonzero_count + 1))
        if not probabilities[-1] > negligible:
            break
    binomial = _round_probabilities_down(probabilities, nonzero_degree.bits)
    total = binomial._replace(probabilities=fmpz_poly())
    for probability in reversed(binomial.probabilities.coeffs()):
        shifted, first, error_bound, bits = _convolve(total, nonzero_degree, max_degree)
        total = Distribution(shifted.left_shift(first) + probability, 0, error_bound, bits)
    return total


def compute_tilted_power(masses: Sequence[arb], n: int, max_degree: int, bits: int) -> Distribution:
    """Return the distribution of the total degree of `n` rows, up to `max_degree`, to about 2**-bits.

    `masses[j]` is b_j r^j, and `masses[0]` is 1. The cost does not grow with `n`, which is halved only until the
    expected number of nonzero rows is small.
    """
    odds = sum(masses[1:], ZERO)
    log2_nonzero_count = estimate_log(n * odds / (1 + odds)) / math.log(2)
    squaring_count = min(n.bit_length() - 1, math.ceil(max(0, log2_nonzero_count + math.sqrt(bits) / 3)))
    # Each squaring doubles the accumulated error.
    bits += squaring_count + 10
    nonzero_degree = _round_probabilities_down([ZERO, *(mass / odds for mass in masses[1:])], bits)
    start, convolve = (
        _compute_binomial_mixture(nonzero_degree, odds, n >> squaring_count, max_degree),
        partial(_convolve, max_degree=max_degree),
    )
    # If the `remainder` rows rarely have a nonzero degree, they are included by one final convolution.
    remainder = n % (1 << squaring_count) if odds * (8 << squaring_count) < 1 else 0
    total = raise_by_squaring(
        _compute_binomial_mixture(nonzero_degree, odds, 1, max_degree), n - remainder, convolve, start, squaring_count
    )
    return (
        convolve(total, _compute_binomial_mixture(nonzero_degree, odds, remainder, max_degree)) if remainder else total
    )
