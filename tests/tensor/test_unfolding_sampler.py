"""The exact sampler of the unfolding, against direct draws and its large-d limit."""

import numpy as np
import pytest
from scipy import stats

from lowdeg import tensor
from tests.tensor.instances import sample_spiked_tensor


@pytest.mark.slow
@pytest.mark.parametrize(("d", "tau"), [(2, 1), (6, 5)])
def test_sampler_matches_unfolding_distribution(d, tau):
    rng = np.random.default_rng(11)
    results = [
        (tensor.unfolding(A, symmetrize=False), u) for A, u in (sample_spiked_tensor(rng, d, tau) for _ in range(3000))
    ]
    direct = [((result.direction @ u) ** 2, result.singular_value) for result, u in results]
    sampled = [tensor.sample_unfolding(d, tau, rng) for _ in range(3000)]
    assert min(stats.ks_2samp(direct, sampled).pvalue) > 1e-3


@pytest.mark.slow
@pytest.mark.parametrize("c", [1.2, 2])
def test_sampler_matches_overlap_limit(c):
    d, tau = 10**5, c * 10**3.75
    overlaps = [tensor.sample_unfolding(1e5, tau, seed).overlap2 for seed in range(12)]
    limit = (tau**4 - d**3) / (tau**4 + d * tau**2)
    assert abs(np.mean(overlaps) - limit) < 4 * stats.sem(overlaps)
    assert tensor.unfolding_overlap(d, tau) == pytest.approx(limit)


def test_sampler_edge_cases():
    assert tensor.sample_unfolding(50, "50**0.75", 3) == tensor.sample_unfolding(50, "50**0.75", 3)
    assert tensor.sample_unfolding(1, 0, 3).overlap2 == 1
    assert tensor.unfolding_overlap(100, 31) == 0
