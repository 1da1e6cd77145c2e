"""Planted instances, built without lowdeg's samplers."""

import math

import numpy as np


def sample_signs(rng, n, rho):
    return rng.choice([-1.0, 0.0, 1.0], n, p=[rho / 2, 1 - rho, rho / 2]) / math.sqrt(rho)


def sample_bernoulli_gaussian(rng, n, rho):
    return (rng.random(n) < rho) * rng.standard_normal(n) / math.sqrt(rho)


def plant_vector(rng, v, d, basis="rotated"):
    """Return a basis of the span of `v` and d - 1 Gaussian vectors: "rotated", "orthonormal" or "any"."""
    columns, mixing = np.column_stack([v, rng.standard_normal((len(v), d - 1))]), rng.standard_normal((d, d))
    if basis == "orthonormal":
        return np.linalg.qr(columns @ mixing)[0]
    return columns @ (np.linalg.qr(mixing)[0] if basis == "rotated" else mixing)
