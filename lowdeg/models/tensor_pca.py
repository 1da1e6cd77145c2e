"""Tensor PCA: a rank-one tensor in Gaussian noise."""

from functools import cached_property, reduce

import numpy as np

from lowdeg._expressions import Count, Parameter
from lowdeg._parameters import NONNEGATIVE, Domain, Number, convert_to_double, parse_integer
from lowdeg.models.base import Model
from lowdeg.models.trials import Draw
from lowdeg.priors.base import Prior, require_prior
from lowdeg.priors.tensor_power import MAX_ORDER
from lowdeg.series.exponential import Exp
from lowdeg.series.overlap.key_lemma import Overlap


class TensorPCA(Model):
    """A = tau u^(x order) + Z, with u from `prior` and independent N(0, 1) entries in Z, which is not symmetrised.

    Under the null, A = Z. The term of degree j is tau^(2j) m_(order j) / j!.

    >>> import lowdeg as ld
    >>> ld.boundary(TensorPCA("d**gamma", ld.Sphere("d")), "gamma", D=10, growing="d").expression
    3/4
    """

    signal = "tau"
    _protocol_name = "lowdeg.simulate.protocols.gaussian_noise:TensorProtocol"
    _domains = {"tau": NONNEGATIVE, "order": Domain(at_least=2, at_most=MAX_ORDER, is_integer=True)}
    tau: Parameter
    prior: Prior
    order: Count

    def __init__(self, tau: Number, prior: Prior, order: Number = 3) -> None:
        self._freeze_arguments(tau=tau, prior=require_prior(prior, "prior"), order=order)

    def series(self) -> Overlap:
        return Overlap(Exp(self.tau**2), self.prior, stride=self.order)

    @cached_property
    def _shape(self) -> tuple[int, ...]:
        self._require_bound()
        return (self.prior._find_sample_dimension(),) * parse_integer(self.order, "order")

    def sample(self, rng: np.random.Generator, null: bool = False) -> Draw:
        rng = np.random.default_rng(rng)
        data = rng.standard_normal(self._shape)
        if null:
            return Draw(data)
        direction = self.prior.sample(rng)
        data += reduce(np.multiply.outer, [direction] * (data.ndim - 1), convert_to_double(self.tau, "tau") * direction)
        return Draw(data, direction)
