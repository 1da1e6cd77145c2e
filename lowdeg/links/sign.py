"""The one-bit link."""

from typing import Any

import numpy as np
from flint import arb

from lowdeg._expressions import combine
from lowdeg._numeric import INFINITY
from lowdeg._rings import Ring
from lowdeg._support import Floats
from lowdeg.laws.kernel import KernelBound
from lowdeg.links.base import Link


class SignLink(Link):
    """y = sign z, which is one-bit compressed sensing: phi = 1 + (2 / pi) arcsin t.

    >>> SignLink().hermite_weights(3)[1:]
    [2/pi, Fraction(0, 1), 1/(3*pi)]
    """

    _has_even_weights = False

    def __init__(self) -> None:
        self._freeze_arguments()

    def _derive_weights(self, D: int, ring: Ring) -> list[Any]:
        weights, weight = [ring.convert(1)], ring.convert(2 / combine("pi"))
        for j in range(1, D + 1, 2):
            weights += weight, ring.convert(0)
            weight = weight * (j * j) / ((j + 1) * (j + 2))
        return weights[: D + 1]

    def _build_closed_form_kernel(self) -> KernelBound:
        return lambda t: 1 + 2 * t.asin() / arb.pi() if t <= 1 else INFINITY

    def sample(self, z: Floats, rng: np.random.Generator) -> Floats:
        return np.copysign(1.0, z)

    def posterior(self, y: Floats, rng: np.random.Generator) -> Floats:
        return np.copysign(rng.standard_normal(y.shape), y)
