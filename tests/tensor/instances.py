"""Spiked tensors, built without lowdeg's samplers."""

from functools import reduce
from itertools import permutations

import numpy as np


def compute_tensor_power(u, order):
    return reduce(np.multiply.outer, [u] * order)


def sample_spiked_tensor(rng, d, tau, order=3, signs=False):
    u = rng.choice([-1.0, 1.0], d) if signs else rng.standard_normal(d)
    u /= np.linalg.norm(u)
    return tau * compute_tensor_power(u, order) + rng.standard_normal((d,) * order), u


def average_permutations(A):
    return np.mean([A.transpose(axes) for axes in permutations(range(A.ndim))], axis=0)
