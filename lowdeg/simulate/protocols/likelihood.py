"""Monte Carlo estimates of the advantage from its definition.

Adv^2 is the planted mean of the likelihood ratio truncated at degree D. That ratio is the mean over u' of a product of
independent factors, each a series by degree. So one sample of the data and one of u' give an unbiased estimate.
"""

import math
from itertools import islice

import numpy as np

from lowdeg._numeric import iterate_hermite, use_precision
from lowdeg._rings import BALL_RING
from lowdeg._support import Floats
from lowdeg.laws.base import NO_SHIFT, UNIT_VARIANCE, Law


def approximate_hermite_means(mu: Law, D: int) -> Floats:
    """Return the signed means E h_j under `mu` for j <= `D`. A mean whose ball contains zero is returned as zero."""
    with use_precision(128 + 8 * D):
        means = mu._compute_hermite_means(D, BALL_RING, NO_SHIFT, UNIT_VARIANCE)
    return np.array([0 if x.contains(0) else float(x) / math.sqrt(math.factorial(j)) for j, x in enumerate(means)])


def stack_hermite_values(x: Floats, D: int) -> Floats:
    """Return h_0(x) to h_D(x) along a new first axis."""
    return np.array(list(islice(iterate_hermite(x, scale=np.ones_like(x), normalization="orthonormal"), D + 1)))


@np.errstate(all="ignore")
def sum_truncated_product(factors: Floats) -> Floats:
    """Multiply power series in each trial, and sum the coefficients of degree 1 to D.

    The axes of `factors` are the degree from 0 to D, the factor and the trial.
    """
    length = len(factors)
    while (factor_count := factors.shape[1]) > 1:
        left, right, unpaired = np.split(factors, [factor_count // 2, factor_count // 2 * 2], axis=1)
        products = np.zeros_like(left)
        for j in range(length):
            products[j:] += left[j] * right[: length - j]
        factors = np.concatenate([products, unpaired], axis=1)
    estimates: Floats = factors[1:, 0].sum(axis=0)
    return estimates
