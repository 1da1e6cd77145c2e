"""The simulation protocol of tensor PCA, and the parts that hold for any spike in additive Gaussian noise."""

import math
from collections.abc import Mapping
from functools import partial, reduce
from itertools import islice

import numpy as np

from lowdeg import tensor
from lowdeg._numeric import iterate_hermite
from lowdeg._parameters import convert_to_double
from lowdeg._support import Floats
from lowdeg.models import Model, SpikedWigner, TensorPCA
from lowdeg.models.trials import Batch, Method, SimulationProtocol, Test
from lowdeg.simulate.protocols.estimates import parse_method_result


def _contract_tensor(data: Floats, direction: Floats) -> float:
    """Return the inner product of `data` with the tensor power of `direction`."""
    return float(reduce(np.dot, [direction] * data.ndim, data))


def _compute_split_statistic(model: Model, method: Method, data: Floats) -> float:
    """Estimate u on A + W and evaluate it on A - W. With W drawn from the null, the two have independent noise."""
    # The data seed the noise, so that the test is a deterministic function of the data.
    noise = model.sample(np.random.default_rng(np.frombuffer(data.flat[:4].tobytes(), np.uint32)), null=True).data
    direction, _ = parse_method_result(method((data + noise) / math.sqrt(2)), len(data))
    return 0.0 if direction is None else abs(_contract_tensor(data - noise, direction)) / math.sqrt(2)


class GaussianNoiseProtocol[ModelType: SpikedWigner | TensorPCA](SimulationProtocol[ModelType]):
    def build_reduction(self, method: Method) -> Test:
        return partial(_compute_split_statistic, self.model, method)

    def _sample_excess(self, amplitude: float, noise_sd: float, D: int, count: int, rng: np.random.Generator) -> Floats:
        """Estimate the excess `count` times.

        `amplitude` multiplies the tensor power of u, and `noise_sd` is the null standard deviation of
        <A, u'^(x order)>. With tau and x the amplitude and that inner product in units of `noise_sd`, the likelihood
        ratio given u' is sum_j tau^j He_j(x) / j!, and tau^j He_j(x) = He_j(tau x; tau^2).
        """
        model, tau = self.model, amplitude / noise_sd
        x = np.array([_contract_tensor(model.sample(rng).data, model.prior.sample(rng)) for _ in range(count)])
        with np.errstate(all="ignore"):
            terms = iterate_hermite(tau * (x / noise_sd), tau * tau, normalization="factorial")
            return sum(islice(terms, 1, D + 1), np.zeros(count))


class TensorProtocol(GaussianNoiseProtocol[TensorPCA]):
    def get_data_size(self) -> int:
        return math.prod(self.model._shape)

    def build_tests(self) -> Mapping[str, Test]:
        return tensor.TESTS

    def build_methods(self) -> Mapping[str, Method]:
        return tensor.METHODS

    def build_excess_sampler(self, D: int) -> Batch:
        return partial(self._sample_excess, convert_to_double(self.model.tau, "tau"), 1.0, D)
