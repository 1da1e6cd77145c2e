"""Properties of every built-in link."""

import math
import pickle

import numpy as np
import pytest
from scipy.special import eval_hermitenorm

import lowdeg as ld

LINKS = [ld.AbsLink(), ld.SignLink(), ld.LinearLink(0), ld.LinearLink(0.5)]
parametrize_links = pytest.mark.parametrize("link", LINKS, ids=repr)


@parametrize_links
def test_weights_match_sampled_definition(link):
    """With z and z' independent given the label, b_j = E h_j(z) h_j(z')."""
    rng = np.random.default_rng(1)
    z = rng.standard_normal(50_000)
    resampled = link.posterior(link.sample(z, rng), rng)
    for j, weight in enumerate(link.hermite_weights(3)):
        products = eval_hermitenorm(j, z) * eval_hermitenorm(j, resampled) / math.factorial(j)
        assert abs(products.mean() - float(weight)) <= 5 * products.std() / math.sqrt(len(z))


@parametrize_links
@pytest.mark.parametrize("t", [-0.25, 0.25])
def test_kernel_matches_weight_series(link, t):
    expected = sum(float(weight) * t**j for j, weight in enumerate(link.hermite_weights(30)))
    assert float(link.kernel(t)) == pytest.approx(expected, rel=1e-13)


@parametrize_links
def test_pickle_round_trip(link):
    assert pickle.loads(pickle.dumps(link)) == link
