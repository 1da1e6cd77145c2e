"""The linear regression link."""

import math
from typing import Any

import numpy as np

from lowdeg._expressions import Parameter, to_ball
from lowdeg._parameters import NONNEGATIVE, Number, convert_to_double
from lowdeg._rings import Ring
from lowdeg._support import Floats
from lowdeg.laws.kernel import KernelBound, Pole
from lowdeg.laws.moments import scale_geometrically
from lowdeg.links.base import Link, sum_geometric_series


class LinearLink(Link):
    """y = z + `sigma` g with g standard Gaussian, which is linear regression: phi = 1 / (1 - t / (1 + sigma^2)).

    >>> LinearLink(2).hermite_weights(2)
    [Fraction(1, 1), Fraction(1, 5), Fraction(1, 25)]
    """

    _domains = {"sigma": NONNEGATIVE}
    sigma: Parameter

    def __init__(self, sigma: Number) -> None:
        self._freeze_arguments(sigma=sigma)
        self._divergence_radius = self._variance = 1 + self.sigma**2

    def _derive_weights(self, D: int, ring: Ring) -> list[Any]:
        return scale_geometrically([ring.convert(1)] * (D + 1), ring.convert(1 / self._variance))

    def _build_closed_form_kernel(self) -> KernelBound:
        return lambda t: sum_geometric_series(t / to_ball(self._variance))

    def _find_pole(self) -> Pole:
        return super()._find_pole()._replace(is_exact=self.sigma == 0)

    def sample(self, z: Floats, rng: np.random.Generator) -> Floats:
        return z + convert_to_double(self.sigma, "sigma") * rng.standard_normal(z.shape)

    def posterior(self, y: Floats, rng: np.random.Generator) -> Floats:
        label_deviation = math.hypot(1, sigma := convert_to_double(self.sigma, "sigma"))
        return (y / label_deviation + sigma * rng.standard_normal(y.shape)) / label_deviation
