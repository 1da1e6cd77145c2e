"""Confidence intervals, and the critical value of a test.

Each interval satisfies P(lower <= true value <= upper) >= confidence at every sample size, with at most half of the
error probability at each end. The only assumption is that the trials are independent and identically distributed.
"""

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from lowdeg._support import Floats

_BET_FRACTION_COUNT = 6


def _compute_lower_rate(successes: Floats, trial_count: int, tail: Floats | float) -> Floats:
    """Return the p at which P(Binomial(`trial_count`, p) >= `successes`) = `tail`, or 0 if there is no success."""
    from scipy.special import betaincinv

    quantiles: Floats = betaincinv(np.maximum(successes, 1), trial_count - successes + 1, tail)
    return np.where(successes > 0, quantiles, 0)


def compute_binomial_interval(successes: Floats, trial_count: int, confidence: Fraction) -> tuple[Floats, Floats]:
    """Compute the Clopper-Pearson interval for a success probability."""
    tail, failures = float(1 - confidence) / 2, trial_count - successes
    return _compute_lower_rate(successes, trial_count, tail), 1 - _compute_lower_rate(failures, trial_count, tail)


def compute_power_interval(
    null: Floats, planted: Floats, level: Fraction, confidence: Fraction
) -> tuple[Floats, Floats]:
    """For each column, compute an interval for P(planted > c), where c is the null's exact 1 - `level` quantile.

    The numbers of null and of planted draws above c are independent binomials. With their one-sided p-values p and q,
    P(p sqrt(q) <= t) <= 2 t - t^2. Each end is the most extreme power that this test accepts for any position of c
    among the null draws, so the coverage is at least `confidence` at every sample size, with or without ties.
    """
    from scipy.special import bdtr

    null_count, trial_count, tail = len(null), len(planted), float(1 - confidence) / 2
    threshold = tail / (1 + math.sqrt(1 - tail))
    # The less noisy sample takes the square root. The choice must not depend on the draws.
    is_null_precise = 7 * level * null_count >= trial_count and float(1 - level) ** null_count <= threshold**2
    null_exponent, planted_exponent = (0.5, 1) if is_null_precise else (1, 0.5)
    sorted_null, ranks = np.sort(null, axis=0), np.arange(null_count + 1)

    def compute_lower_end(rate: Fraction, count_successes: Callable[[int], Floats]) -> Floats:
        """`count_successes(k)` bounds the planted count from below if k null draws lie in the tail of mass `rate`."""
        factors = bdtr(ranks, null_count, float(rate)) ** null_exponent
        # Every later rank has at least as many successes, so a factor of 1 stands for them all.
        last_rank = int(np.argmax(factors > 0.999))
        factors[last_rank] = 1
        bounds = [
            _compute_lower_rate(count_successes(k), trial_count, (threshold / factors[k]) ** (1 / planted_exponent))
            for k in np.flatnonzero(factors[: last_rank + 1] > threshold).tolist()
        ]
        return np.asarray(np.min(bounds, axis=0))

    lower = compute_lower_end(level, lambda k: (planted > sorted_null[-k]).sum(axis=0) * (k > 0))
    return lower, 1 - compute_lower_end(1 - level, lambda k: (planted <= sorted_null[k - 1]).sum(axis=0) * (k > 0))


def compute_mean_interval(values: Floats, confidence: Fraction) -> tuple[Floats, Floats]:
    """Compute a distribution-free interval for the mean of each column of `values`, which lie in [0, 1].

    At the true mean m, the product of 1 + b (x / m - 1) has expectation 1 for each b in [0, 1]. So has its average
    over several b, which falls as m rises. Markov's inequality then bounds m from below.
    """
    bet_fractions = np.geomspace(1, 0.5 / math.sqrt(len(values)), _BET_FRACTION_COUNT)

    def compute_lower_end(samples: Floats) -> Floats:
        lower = np.zeros(samples.shape[1:])
        for step in 0.5 ** np.arange(1, 41):
            with np.errstate(divide="ignore", over="ignore"):
                products = np.exp([np.log1p(b * (samples / (lower + step) - 1)).sum(axis=0) for b in bet_fractions])
                lower += step * (float(1 - confidence) / 2 * np.minimum(products.mean(axis=0), 1e300) >= 1)
        return lower

    return compute_lower_end(values), 1 - compute_lower_end(1 - values)


def compute_critical_values(null: Floats, level: Fraction) -> Floats:
    """Return the smallest order statistic of each column that a new null draw exceeds with probability <= `level`.

    Among m null draws, the new one is equally likely to take each of m + 1 ranks.
    """
    values: Floats = np.sort(null, axis=0)[math.ceil((1 - level) * (len(null) + 1)) - 1]
    return values
