"""The spiked Wishart model."""

from functools import cached_property

from lowdeg._expressions import Parameter
from lowdeg._parameters import Domain, Number, convert_to_double
from lowdeg.laws.gaussian import Gaussian
from lowdeg.models.planted_direction import PlantedDirection
from lowdeg.priors.base import Prior, require_prior


class SpikedWishart(PlantedDirection):
    """n rows from N(0, I + beta u u^T), with beta > -1. With a sparse prior it is sparse PCA.

    It is the planted direction whose law is N(0, 1 + beta), so phi = (1 - beta^2 t^2)^(-1/2).

    >>> import lowdeg as ld
    >>> ld.formula(SpikedWishart("beta", ld.Sphere("d"), "n"), 2)
    beta**2*n/(2*d) + 1
    """

    _protocol_name = "lowdeg.simulate.protocols.spiked_matrices:WishartProtocol"
    _expected_cautions = ("variance",)
    _domains = {**PlantedDirection._domains, "beta": Domain(above=-1)}
    beta: Parameter

    def __init__(self, beta: Number, prior: Prior, n: Number) -> None:
        self._freeze_arguments(beta=beta, prior=require_prior(prior, "prior"), n=n)
        self.mu = Gaussian(0, 1 + self.beta)

    @cached_property
    def _planted_variance(self) -> float:
        self._require_bound()
        return convert_to_double(1 + self.beta, "1 + beta")
