"""The phase retrieval link."""

from fractions import Fraction
from typing import Any

import numpy as np

from lowdeg._numeric import ONE
from lowdeg._rings import Ring
from lowdeg._support import Floats
from lowdeg.laws.kernel import KernelBound, Pole
from lowdeg.links.base import Link, sum_geometric_series


class AbsLink(Link):
    """y = |z|, which is phase retrieval: phi = 1 / (1 - t^2).

    >>> AbsLink().hermite_weights(2)
    [Fraction(1, 1), Fraction(0, 1), Fraction(1, 1)]
    """

    _is_symmetric = True
    _divergence_radius = Fraction(1)

    def __init__(self) -> None:
        self._freeze_arguments()

    def _derive_weights(self, D: int, ring: Ring) -> list[Any]:
        return [ring.convert(1 - j % 2) for j in range(D + 1)]

    def _build_closed_form_kernel(self) -> KernelBound:
        return lambda t: sum_geometric_series(t * t)

    def _find_pole(self) -> Pole:
        return Pole(Fraction(1), lambda _: ONE, is_exact=True)

    def sample(self, z: Floats, rng: np.random.Generator) -> Floats:
        return np.abs(z)

    def posterior(self, y: Floats, rng: np.random.Generator) -> Floats:
        return np.copysign(y, rng.standard_normal(y.shape))
