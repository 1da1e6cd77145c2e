"""Estimates of the difference between the weights of an empirical law and those of the sampled law."""

import math
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from lowdeg._numeric import iterate_hermite
from lowdeg._support import Floats

MAX_REPORTED_DEGREE = 256
# The family-wise probability, by a Gaussian tail bound, of reporting a weight as significant when all are noise.
_FALSE_POSITIVE_RATE = 0.01


class SampleSet(NamedTuple):
    """Independent `points` that form the fraction `weight` of a law, with added Gaussian noise of variance `noise`."""

    weight: float
    points: Floats
    noise: float = 0.0


class WeightError(NamedTuple):
    """The Hermite weight of one degree, with its estimated standard error."""

    degree: int
    weight: float
    standard_error: float
    is_noise: bool
    """Whether sampling alone could give this weight to a law that has none."""


def estimate_weight_errors(samples: Sequence[SampleSet], weights: Sequence[float]) -> tuple[WeightError, ...]:
    """Estimate each weight's error. If b is the square of a mean with standard error s, Var b = 4 b s^2 + 2 s^4."""
    D = len(weights) - 1
    variances, null_variances = np.zeros(D + 1), np.zeros(D + 1)
    with np.errstate(all="ignore"):
        for mixture_weight, points, noise in samples:
            polynomials = iterate_hermite(points, 1 - noise, normalization="orthonormal")
            for k, values in enumerate(islice(polynomials, 1, D + 1), 1):
                variances[k] += mixture_weight**2 * (values.var() / (len(points) - 1))
            # Samples miss the far tail that gives h_k its variance, which for Gaussian samples is 1.
            null_variances += mixture_weight**2 * min(1, abs(1 - noise)) ** np.arange(D + 1) / len(points)
        variances[np.isnan(variances)] = np.inf
        errors = np.sqrt(np.nan_to_num(4 * np.multiply(weights, variances), posinf=np.inf) + 2 * variances**2)
        thresholds = 2 * math.log(2 * max(D, 1) / _FALSE_POSITIVE_RATE) * np.maximum(variances, null_variances)
    return tuple(
        WeightError(k, weights[k], float(errors[k]), bool(weights[k] <= thresholds[k])) for k in range(1, D + 1)
    )


def describe_noise(errors: Sequence[WeightError]) -> str:
    nonzero = [error for error in errors if error.weight > 0]
    noise = [f"b_{error.degree}" for error in nonzero if error.is_noise]
    if not noise:
        return "By estimate, no weight is only sampling noise"
    if len(noise) == len(nonzero):
        return "By estimate, every weight may be only sampling noise"
    suffix = f" and {len(noise) - 8} more" if len(noise) > 8 else ""
    return f"By estimate, {', '.join(noise[:8])}{suffix} may be only sampling noise"
