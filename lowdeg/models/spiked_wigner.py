"""The spiked Wigner matrix."""

import math
from functools import cached_property

import numpy as np

from lowdeg._expressions import Count, Parameter
from lowdeg._parameters import NONNEGATIVE, Number, convert_to_double, parse_integer
from lowdeg.errors import LowdegError
from lowdeg.models.base import Model, sample_direction
from lowdeg.models.trials import Draw
from lowdeg.priors.base import Prior, require_prior
from lowdeg.series.exponential import Exp
from lowdeg.series.overlap.key_lemma import Overlap


class SpikedWigner(Model):
    """snr u u^T + W / sqrt(d), where W is symmetric and Gaussian, with variance 1 off the diagonal and 2 on it.

    Under the null snr is 0. The term of degree j is (snr^2 d / 2)^j m_(2j) / j!.

    >>> import lowdeg as ld
    >>> print(ld.advantage(SpikedWigner(0.8, ld.Sphere(1e30)), 200, digits=6).squared)
    1.66667
    """

    signal = "snr"
    _protocol_name = "lowdeg.simulate.protocols.spiked_matrices:WignerProtocol"
    _domains = {"snr": NONNEGATIVE}
    snr: Parameter
    prior: Prior

    def __init__(self, snr: Number, prior: Prior) -> None:
        self._freeze_arguments(snr=snr, prior=require_prior(prior, "prior"))
        if prior.dimension is None:
            raise LowdegError(f"the noise is scaled by the dimension, but {prior} has none; give it a `dimension`")
        self._d: Count = prior.dimension

    def series(self) -> Overlap:
        return Overlap(Exp(self.snr**2 / 2 * self._d), self.prior, stride=2)

    @cached_property
    def _matrix_size(self) -> int:
        self._require_bound()
        return parse_integer(self._d, "d")

    @cached_property
    def _float_snr(self) -> float:
        return convert_to_double(self.snr, "snr")

    def sample(self, rng: np.random.Generator, null: bool = False) -> Draw:
        rng, d = np.random.default_rng(rng), self._matrix_size
        noise = rng.standard_normal((d, d))
        data = noise + noise.T
        data /= math.sqrt(2 * d)
        if null:
            return Draw(data)
        direction = sample_direction(self.prior, d, rng)
        data += self._float_snr * np.outer(direction, direction)
        return Draw(data, direction)
