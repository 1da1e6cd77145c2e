"""Distributions of samples and of fast routes. Tolerances are 4 standard errors, or a p-value of 1e-4."""

import math
import tracemalloc

import numpy as np
import pytest
from scipy import stats
from simulation_cases import FAMILY, SKEWED_LAW, SPARSE_MODEL, build_model

import lowdeg as ld
from lowdeg import simulate, subspace
from lowdeg.simulate.protocols.fast_routes import compute_bin_values, sample_float32_normals

MIN_P_VALUE = 1e-4
LAWS = [
    ld.Gaussian(1, 2),
    ld.BernoulliGaussian(0.2),
    SKEWED_LAW.smoothed(0.3),
    ld.GaussHermite(3),
    ld.Uniform(),
    ld.Exponential(),
    ld.StudentT(9),
    ld.Mixture([ld.Laplace(), ld.Rademacher()], [0.5, 0.5]),
    ld.Empirical([1, 2, 2, 5]).standardized(),
]
PRIORS = [
    ld.Sphere(3),
    ld.Hypercube(3),
    ld.SparseSigned(3, 2),
    ld.SparseNonnegative(3, 2),
    ld.FiniteSet([[0.6, 0.8, 0]]),
]


def have_same_distribution(first, second):
    return stats.ks_2samp(first, second).pvalue > MIN_P_VALUE


@pytest.mark.parametrize(("mu", "prior"), list(zip(LAWS, PRIORS * 2, strict=False)), ids=str)
@pytest.mark.parametrize("view", [None, "subspace"])
def test_draw_has_law_along_direction_and_gaussian_complement(mu, prior, view):
    n = 20_000
    draw = simulate.sample(build_model(mu, prior, n), seed=1, view=view)
    np.testing.assert_allclose(draw.data @ draw.direction, draw.vector, atol=1e-12)
    for k in (1, 2, 3):
        error = math.sqrt(float(mu.moment(2 * k) - mu.moment(k) ** 2) / n)
        assert abs(np.mean(draw.vector**k) - float(mu.moment(k))) < 4 * error
    orthogonal = draw.data @ np.linalg.svd(draw.direction[None])[2][1:].T
    assert stats.kstest(orthogonal.ravel(), "norm").pvalue > MIN_P_VALUE
    assert np.abs(np.corrcoef([draw.vector, *orthogonal.T]) - np.eye(3)).max() < 4 / math.sqrt(n)


def test_null_draw_is_gaussian_and_seeded():
    model = build_model(ld.Gaussian(5, 1), 4, 5000)
    draw = simulate.sample(model, seed=1, null=True)
    assert (draw.direction, draw.vector) == (None, None)
    assert stats.kstest(draw.data.ravel(), "norm").pvalue > MIN_P_VALUE
    np.testing.assert_array_equal(simulate.sample(model, seed=1, null=True).data, draw.data)
    assert not np.array_equal(simulate.sample(model, seed=2, null=True).data, draw.data)


@pytest.mark.slow
@pytest.mark.parametrize("prior", [ld.Sphere(3), ld.SparseNonnegative(3, 2)], ids=str)
def test_row_and_subspace_views_have_equal_distributions(prior):
    def sample_features(view, seed):
        rng = np.random.default_rng(seed)
        draws = [simulate.sample(build_model(SKEWED_LAW, prior, 4), rng, view=view) for _ in range(2000)]
        Y, u = np.array([x.data for x in draws]), np.array([x.direction for x in draws])
        products = [Y[:, 0, 0] * Y[:, 0, 1], np.vecdot(Y[:, 0], Y[:, 1]), (Y**3).sum(axis=(1, 2))]
        return [Y[:, 0, 0], Y[:, 1, 2], u[:, 0], *products, np.linalg.det(Y[:, :3]), np.linalg.norm(Y, 2, (1, 2))]

    assert all(map(have_same_distribution, sample_features(None, 1), sample_features("subspace", 2)))


@pytest.mark.parametrize("view", ["orthonormal", "any_basis"])
def test_basis_views_preserve_column_span(view):
    rows, other = (simulate.sample(FAMILY, 1, view=x, rho=0.2, n=50, d=4) for x in (None, view))
    assert np.linalg.matrix_rank(np.hstack([rows.data, other.data])) == np.linalg.matrix_rank(other.data) == 4
    assert subspace.entrywise_error(other.data @ other.direction, rows.vector) < 1e-12
    assert np.allclose(other.data.T @ other.data, np.eye(4)) == (view == "orthonormal")


@pytest.mark.slow
def test_float32_normals_are_independent_and_standard():
    values = sample_float32_normals((2, 10**6), np.random.default_rng(1)).astype(float)
    assert stats.kstest(values.ravel(), "norm").pvalue > MIN_P_VALUE
    assert stats.binomtest(int(np.sum(np.abs(values) > 4)), values.size, 2 * stats.norm.sf(4)).pvalue > MIN_P_VALUE
    for k in (2, 4, 6):
        standard_deviation = math.sqrt(stats.norm.moment(2 * k) - stats.norm.moment(k) ** 2)
        assert abs(np.mean(values**k) - stats.norm.moment(k)) < 4 * standard_deviation / math.sqrt(values.size)
    tails = values[np.abs(values) > 3]
    assert stats.kstest(np.abs(tails), stats.truncnorm(3, np.inf).cdf).pvalue > MIN_P_VALUE
    assert stats.binomtest(int(np.sum(tails > 0)), len(tails)).pvalue > MIN_P_VALUE
    # Adjacent values come from one output word of the generator.
    neighbors = values.reshape(-1, 2).T
    assert np.abs(np.corrcoef([*neighbors, *neighbors**2]) - np.eye(4))[[0, 2], [1, 3]].max() < 4e-3


def test_normal_lookup_table_matches_quantiles_and_moments():
    bulk = np.sort(compute_bin_values()[256:].astype(float))
    mass, edge = len(bulk) / 2**16, stats.norm.isf(1 / 512)
    assert np.array_equal(np.floor(stats.norm.cdf(bulk) * 2**16), np.arange(128, 2**16 - 128))
    for k, tolerance in ((1, 1e-15), (2, 1e-8), (3, 1e-14), (4, 1e-7)):
        assert mass * abs(np.mean(bulk**k) - stats.truncnorm(-edge, edge).moment(k)) < tolerance


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mu", "prior", "name", "sizes", "count"),
    [
        (ld.SparseRademacher(0.2), ld.Sphere(6), "spectral", [20, 70], 50),
        (ld.Rademacher(), ld.Sphere(40), "spectral", [300, 2100], 1),
        (ld.SparseRademacher("1/3"), ld.Hypercube(3), "spectral", [90], 50),
        (ld.Gaussian(0, 1e8), ld.Sphere(3), "spectral", [30], 1),
        (ld.Uniform(), ld.Hypercube(2), "coordinate", [9000, 34_000], 1),
        (SKEWED_LAW, ld.SparseNonnegative(5, 2), "spectral", [60], 50),
        (SKEWED_LAW, ld.SparseNonnegative(5, 2), "coordinate", [15, 60], 50),
        (ld.Laplace(), ld.Sphere(4), "centred", [100], 1),
        (ld.Rademacher(), ld.Sphere(4), "degree4", [100], 50),
        (ld.Rademacher(), ld.Sphere(4), "trace_power", [100], 50),
    ],
    ids=str,
)
def test_fast_route_matches_full_sampler(mu, prior, name, sizes, count):
    models, rng, trials = [build_model(mu, prior, n) for n in sizes], np.random.default_rng(1), 400
    test = models[0].tests()[name]
    route = models[0].fast_route(test)
    fast = np.concatenate([route.statistics(models, True, count, rng) for _ in range(trials // count)])
    for column, model in enumerate(models):
        for row, null in enumerate((True, False)):
            assert have_same_distribution(
                fast[:, row, column], [test(model.sample(rng, null).data) for _ in range(trials)]
            )


@pytest.mark.slow
def test_streaming_memory_is_independent_of_row_count():
    simulate.normalized_mean(SPARSE_MODEL, "spectral", trials=2)
    tracemalloc.start()
    try:
        measured = simulate.normalized_mean(FAMILY, "spectral", trials=2, rho=1, n=10**7, d=3)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert measured.value > 100
    assert peak < 10**7
