"""Models and assertions that the simulation tests share."""

import numpy as np
from pandas.testing import assert_frame_equal

import lowdeg as ld
from lowdeg import simulate

FAMILY = ld.PlantedDirection(ld.SparseRademacher("rho"), ld.Sphere("d"), "n")
SKEWED_LAW = ld.Discrete([-0.5, 2], [0.8, 0.2])
SPARSE_MODEL = FAMILY.at(rho=0.2, n=60, d=4)


def build_model(mu, d, n):
    return ld.PlantedDirection(mu, ld.Sphere(d) if isinstance(d, int) else d, n)


def assert_identical(first, second):
    assert_frame_equal(first, second, check_exact=True)


class ShiftModel(ld.Model):
    """A user-defined model of one Gaussian vector, with mean u if planted and mean 0 under the null."""

    def __init__(self, d):
        self.d = d

    def series(self):
        return ld.PlantedDirection(ld.Gaussian(1, 1), ld.Sphere(self.d), 1).series()

    def sample(self, rng, null=False):
        direction = ld.Sphere(self.d).sample(rng)
        noise = rng.standard_normal(self.d)
        return simulate.Draw(noise) if null else simulate.Draw(noise + direction, direction)

    def tests(self):
        return {"length": np.linalg.norm}


def compute_coverage(interval, expected):
    return np.mean((interval[0] <= expected) & (expected <= interval[1]))
