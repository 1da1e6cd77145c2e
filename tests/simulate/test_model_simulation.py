"""The Wigner, Wishart, single-index and graph models in simulation."""

import math
from functools import partial

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import lowdeg as ld
from lowdeg import plot, simulate
from lowdeg._numeric.eigenpairs import compute_top_eigenpair
from lowdeg.simulate.protocols.graphs import _LANCZOS_TOLERANCE


class GaussianBumpLink(ld.Link):
    """A decreasing function of |z|, so that its weights are those of |z|."""

    def hermite_weights(self, D):
        return [1 - j % 2 for j in range(D + 1)]

    def sample(self, z, rng):
        return 7 + np.exp(-z * z)

    def posterior(self, y, rng):
        return np.sqrt(-np.log(y - 7)) * rng.choice([-1, 1], len(y))


class CubicLink(ld.Link):
    def hermite_weights(self, D):
        return [1] * (D + 1)

    def sample(self, z, rng):
        return 5 - z**3


SPARSE_PRIOR = ld.SparseSigned(20, 3)
STRONG_SIGNAL_MODELS = [
    ld.SpikedWigner(12, SPARSE_PRIOR),
    ld.SpikedWishart(6, SPARSE_PRIOR, 200),
    ld.SpikedWishart(-0.95, SPARSE_PRIOR, 1500),
    ld.SingleIndex(ld.AbsLink(), SPARSE_PRIOR, 1000),
    ld.SingleIndex(ld.SignLink(), ld.SparseNonnegative(20, 3), 400),
    ld.SingleIndex(ld.LinearLink(1), SPARSE_PRIOR, 500),
    ld.SingleIndex(GaussianBumpLink(), SPARSE_PRIOR, 1000),
    ld.SingleIndex(CubicLink(), SPARSE_PRIOR, 300),
    ld.PlantedClique(60, 30),
    ld.PlantedDenseSubgraph(60, 30, 0.02, 0.8),
]


def assert_mean(values, expected):
    values = np.ravel(values)
    assert abs(values.mean() - expected) <= 4.5 * values.std() / math.sqrt(len(values)) + 1e-12


def sample_draws(model, count, null=False):
    rng = np.random.default_rng(1)
    return [model.sample(rng, null) for _ in range(count)]


@pytest.mark.parametrize("null", [False, True])
def test_wigner_noise_variances(null):
    samples = sample_draws(ld.SpikedWigner(3, ld.Sphere(6)), 2000, null)
    W = math.sqrt(6) * np.array([x.data - (0 if null else 3 * np.outer(x.direction, x.direction)) for x in samples])
    assert np.array_equal(W, W.mT)
    assert_mean(W[:, *np.triu_indices(6, 1)] ** 2, 1)
    assert_mean(W[:, range(6), range(6)] ** 2, 2)


def test_wishart_row_variances():
    (draw,) = sample_draws(ld.SpikedWishart(-0.6, ld.Sphere(4), 20000), 1)
    assert_mean((draw.data @ draw.direction) ** 2, 0.4)
    assert_mean((draw.data**2).sum(axis=1), 3.4)


def test_single_index_label_distributions():
    model = ld.SingleIndex(ld.LinearLink(2), ld.Sphere(3), 20000)
    (planted,), (null,) = sample_draws(model, 1), sample_draws(model, 1, null=True)
    assert planted.vector == pytest.approx(planted.data[:, :3] @ planted.direction)
    assert_mean((planted.data[:, 3] - planted.vector) ** 2, 4)
    assert_mean(planted.data[:, :3] ** 2, 1)
    assert_mean(null.data[:, 3] ** 2, 5)
    for column in null.data.T[:3]:
        assert_mean(column * null.data[:, 3], 0)


def test_graph_edge_densities_and_planted_set():
    model = ld.PlantedDenseSubgraph(12, 5, 0.8, 0.3)
    samples, pairs = sample_draws(model, 500), np.triu_indices(12, 1)
    A, members = np.array([x.data for x in samples]), np.array([x.direction for x in samples]) * math.sqrt(5)
    assert np.array_equal(A, A.mT) and not A[:, range(12), range(12)].any() and set(A.flat) == {0, 1}
    assert members.sum(axis=1) == pytest.approx(5)
    assert_mean(members[:, 0], 5 / 12)
    is_inside = members[:, pairs[0]] * members[:, pairs[1]] > 0
    assert_mean(A[:, *pairs][is_inside], 0.8)
    assert_mean(A[:, *pairs][~is_inside], 0.3)
    assert_mean([x.data[pairs] for x in sample_draws(model, 500, null=True)], 0.3)


def compute_top_eigenvalue(M):
    return np.linalg.eigvalsh(M)[-1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "test", "definition"),
    [
        (ld.SpikedWigner(1.5, ld.Hypercube(4)), "spectral", compute_top_eigenvalue),
        (ld.SpikedWigner(1, ld.Sphere(1)), "spectral", compute_top_eigenvalue),
        (ld.SpikedWishart(2, ld.Hypercube(3), 5), "spectral", lambda Y: compute_top_eigenvalue(Y.T @ Y / 5)),
        (ld.SpikedWishart(2, ld.Sphere(6), 2), "spectral", lambda Y: compute_top_eigenvalue(Y.T @ Y / 2)),
        (ld.SpikedWishart(-0.8, ld.Sphere(3), 4), "spectral", lambda Y: compute_top_eigenvalue(-Y.T @ Y / 4)),
        (
            ld.PlantedClique(55, 10),
            "spectral",
            lambda A: compute_top_eigenvalue(2 * A - 1 + np.eye(55)) / math.sqrt(55),
        ),
        (
            ld.PlantedDenseSubgraph(25, 12, 0.3, 0.8),
            "spectral",
            lambda A: compute_top_eigenvalue(0.8 * (1 - np.eye(25)) - A) / 2,
        ),
        (ld.PlantedDenseSubgraph(9, 5, 0.1, 0.6), "edge_count", lambda A: -A.sum() / 2),
    ],
    ids=lambda x: str(x)[:40] if isinstance(x, (str, ld.Model)) else "",
)
def test_fast_route_matches_distribution_of_definition(model, test, definition):
    function = model.tests()[test]
    fast_statistics = model.fast_route(function).statistics([model], True, 1000, np.random.default_rng(2))
    for null, values in zip((True, False), fast_statistics[..., 0].T, strict=True):
        samples = sample_draws(model, 1000, null)
        assert function(samples[0].data) == pytest.approx(definition(samples[0].data))
        assert stats.ks_2samp(values, [definition(x.data) for x in samples], method="asymp").pvalue > 1e-3


@pytest.mark.parametrize("model", STRONG_SIGNAL_MODELS, ids=str)
def test_strong_signal_is_detected_and_recovered(model):
    for test in {"spectral", "coordinate", "trace", "edge_count", "degree"} & model.tests().keys() | {"reduction"}:
        assert simulate.detection(model, test=test, trials=10, calibration=19, D=2).power[0] >= 0.8, test
    for method in {"spectral", "diagonal_thresholding", "eigenvector"} & model.methods().keys():
        row = simulate.recovery(model, method=method, trials=5, D=2).iloc[0]
        assert row.overlap2 > 0.85 and row.exact_rate == 1, method


@pytest.mark.parametrize(
    "model",
    [
        ld.SpikedWigner(0, ld.Sphere(30)),
        ld.SpikedWishart(0, ld.Sphere(10), 30),
        ld.PlantedDenseSubgraph(20, 5, 0.3, 0.3),
        ld.SingleIndex(ld.LinearLink(1e6), ld.Sphere(5), 20),
    ],
    ids=str,
)
def test_power_equals_level_without_signal(model):
    row = simulate.detection(model, trials=1000, calibration=1000, level=0.1, D=2).iloc[0]
    # The critical value is as noisy as the rate.
    error = math.sqrt(2 * 0.1 * 0.9 / 1000)
    assert abs(row.power - 0.1) < 4 * error and abs(row.false_positive_rate - 0.1) < 4 * error


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "axis", "bulk_edge"),
    [
        (ld.SpikedWigner("x", ld.Sphere(4000)), [0.8, 1.2], 2),
        (ld.SpikedWishart("x", ld.Sphere(4000), 16000), [0.35, 0.65], 1.5**2),
        (ld.SpikedWishart("x", ld.Sphere(4000), 16000), [-0.4, -0.6], -(0.5**2)),
        (ld.PlantedClique(400, "x"), [10, 30], 2),
        (ld.PlantedDenseSubgraph(400, "x", 0.6, 0.8), [20, 64], 2),
    ],
    ids=str,
)
def test_spectral_test_has_known_threshold(family, axis, bulk_edge):
    """snr = 1, beta^2 n = d and k |p - q| = sqrt(n q (1 - q)). The null's eigenvalue is at the edge of the bulk."""
    frame = simulate.detection(family, trials=60, calibration=200, D=2, x=axis)
    assert frame.power_low[0] < 0.15 and frame.power_high[1] > 0.99
    assert frame.critical_value[0] == pytest.approx(bulk_edge, rel=0.02)


def assert_overlap(row, limit, d):
    """Assert that the overlap equals `limit` up to sampling error and a correction of order 1 / d."""
    assert abs(row.overlap2 - limit) < 0.005 + 4 / d


def test_overlaps_match_asymptotic_limits():
    below, above = simulate.recovery(ld.SpikedWigner("snr", ld.Sphere(300)), trials=20, D=2, snr=[0.5, 2]).itertuples()
    assert_overlap(below, 0, 300)
    assert_overlap(above, 1 - 1 / 2**2, 300)
    assert above.exact_rate == 0
    family, ratio = ld.SpikedWishart("beta", ld.Sphere(150), 600), 1 / 4
    for row in simulate.recovery(family, trials=20, D=2, beta=[1.5, -0.8]).itertuples():
        assert_overlap(row, (1 - ratio / row.beta**2) / (1 + ratio / row.beta), 150)
    for link, weight in ((ld.SignLink(), 2 / math.pi), (ld.LinearLink(2), 1 / 5)):
        (row,) = simulate.recovery(ld.SingleIndex(link, ld.Sphere(150), 600), trials=20, D=2).itertuples()
        assert_overlap(row, weight / (weight + ratio), 150)


def test_estimated_label_scores_match_closed_form():
    models = {
        name: ld.SingleIndex(x, ld.Sphere(100), 300)
        for name, x in {"custom": GaussianBumpLink(), "abs": ld.AbsLink()}.items()
    }
    custom, built_in = simulate.recovery(models, trials=10, D=2).overlap2
    assert built_in > 0.7 and custom == pytest.approx(built_in, abs=0.02)


class ParityLink(ld.Link):
    """With this root, E[z | y] = 0. Only the degree of the first weight matters here, so its value is approximate."""

    ROOT = math.sqrt(2 * math.log(2))

    def hermite_weights(self, D):
        return [1, 0, 0, "1/5"][: D + 1] + [0] * (D - 3)

    def sample(self, z, rng):
        return z * (z * z - self.ROOT**2) > 0


def test_link_with_first_weight_at_degree_three():
    model = ld.SingleIndex(ParityLink(), ld.Sphere(5), 4000)
    assert simulate.detection(model, trials=10, calibration=19, D=3).power[0] == 1
    assert simulate.recovery(model, trials=5, D=3).overlap2[0] > 0.9


def test_float32_eigenvalue_error_is_below_fluctuation():
    matrices = [(2 * x.data - 1 + np.eye(200)) / math.sqrt(200) for x in sample_draws(ld.PlantedClique(200, 1), 100)]
    exact, approximate = np.transpose(
        [
            (compute_top_eigenvalue(M), compute_top_eigenpair(M.astype(np.float32), _LANCZOS_TOLERANCE)[0])
            for M in matrices
        ]
    )
    assert np.abs(exact - approximate).mean() < 0.02 * exact.std()


def test_refinement_recovers_clique_exactly():
    model = ld.PlantedClique(400, 30)
    refined, raw = (simulate.recovery(model, method=x, trials=15, D=2).iloc[0] for x in ("spectral", "eigenvector"))
    assert refined.exact_rate == 1 and refined.overlap2 == pytest.approx(1) and raw.exact_rate < 0.5
    assert_overlap(raw, 1 - 400 / 30**2, 100)


def test_diagonal_detects_sparse_spike_below_spectral_threshold():
    model = ld.SpikedWishart(1, ld.SparseSigned(400, 2), 300)
    assert simulate.detection(model, test="coordinate", trials=20, calibration=20, D=2).power[0] > 0.9
    assert simulate.detection(model, trials=100, calibration=100, D=2).power[0] < 0.4
    assert simulate.recovery(model, method="diagonal_thresholding", trials=10, D=2).exact_rate[0] >= 0.8


@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    [
        ld.SpikedWigner(0.8, ld.Sphere(3)),
        ld.SpikedWishart(-0.6, ld.Hypercube(2), 3),
        ld.SingleIndex(ld.AbsLink(), ld.Sphere(3), 2),
        ld.SingleIndex(ld.SignLink(), ld.SparseNonnegative(4, 2), 2),
        ld.SingleIndex(ld.LinearLink(1), ld.SparseNonnegative(3, 2), 2),
        ld.SingleIndex(GaussianBumpLink(), ld.Sphere(3), 2),
        ld.PlantedClique(6, 4),
        ld.PlantedDenseSubgraph(6, 4, 0.2, 0.6),
    ],
    ids=str,
)
def test_monte_carlo_advantage_matches_series(model):
    # An even link has no term of degree 3, which would add only noise.
    D = 2 if isinstance(getattr(model, "link", None), (ld.AbsLink, GaussianBumpLink)) else 3
    measured, excess = simulate.advantage(model, D, trials=10000), float(ld.advantage(model, D).excess)
    assert abs(measured.excess - excess) < 4 * measured.standard_error < 0.6 * excess


def test_excess_is_zero_at_degree_zero_or_single_vertex():
    assert [simulate.advantage(model, 0, trials=2).excess for model in STRONG_SIGNAL_MODELS[::3]] == [0] * 4
    assert simulate.advantage(ld.PlantedClique(5, 1), 3, trials=2).excess == 0


@pytest.mark.slow
def test_results_are_independent_of_workers_and_checkpoints(tmp_path):
    models = dict(enumerate(STRONG_SIGNAL_MODELS))
    for index, experiment in enumerate((partial(simulate.detection, level=0.5), simulate.recovery)):
        serial, path = experiment(models, trials=3), tmp_path / str(index)
        assert serial.equals(experiment(models, trials=3, jobs=2, checkpoint=path))
        assert serial.equals(experiment(models, trials=3, checkpoint=path))


def test_cell_is_independent_of_other_cells():
    family = ld.PlantedClique(50, "k")
    single, combined = (simulate.detection(family, trials=30, D=2, k=k) for k in (9, [5, 9]))
    assert single.iloc[0].tolist() == combined.iloc[1].tolist()


def test_graph_default_degree_is_capped():
    assert ld.PlantedClique(1000, 30)._get_default_degree() == round(math.log(1000) ** 2)
    assert ld.PlantedClique(1e30, 1e15)._get_default_degree() == 2000


@pytest.mark.parametrize(
    ("model", "outlier"),
    [
        (ld.SpikedWigner(3, ld.Sphere(200)), 3 + 1 / 3),
        (ld.PlantedClique(225, 46), 3 + 1 / 3),
        (ld.PlantedDenseSubgraph(225, 46, 0, 0.5), -3 - 1 / 3),
        (ld.SingleIndex(ld.SignLink(), ld.Sphere(10), 2000), 1 + math.sqrt(2 / math.pi)),
    ],
    ids=str,
)
def test_spectrum_plot_contains_outlier(model, outlier):
    values = plot.data(plot.spectrum(model, ax=Figure().subplots())).eigenvalue
    assert values[values.abs().idxmax()] == pytest.approx(outlier, rel=0.1)


@pytest.mark.parametrize(
    "command",
    [
        "simulate --model 'PlantedClique(60, k)' --set k=5,20 --test edge_count --trials 20",
        "simulate recovery --model 'SingleIndex(AbsLink(), Sphere(5), n)' -n 20,200 --trials 3",
        "simulate advantage --model 'SpikedWigner(0.5, Sphere(3))' -D 2 --trials 100",
        "plot power --model 'SpikedWigner(snr, Sphere(50))' --set snr=0.5,2 --trials 20 -o a.svg",
        "plot overlap --model 'PlantedClique(60, k)' --set k=5,20 --trials 3 -o a.svg",
        "plot spectrum --model 'SingleIndex(AbsLink(), Sphere(10), 200)' -o a.svg",
    ],
)
def test_command_line(run_cli, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    assert run_cli(command)[0] == 0


class WrongLengthLink(CubicLink):
    def sample(self, z, rng):
        return z[1:]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: simulate.sample(ld.PlantedClique(1e9, 10)), "memory"),
        (lambda: simulate.detection(ld.PlantedClique(1e30, 1e15)), "memory"),
        (lambda: simulate.detection(ld.SpikedWigner(1, ld.Sphere(1e30))), "memory"),
        (lambda: simulate.detection(ld.SpikedWishart(1, ld.Sphere(5), 1e30)), "memory"),
        (lambda: simulate.sample(ld.SpikedWigner("1e400", ld.Sphere(3))), "snr must be at most"),
        (lambda: simulate.sample(ld.PlantedDenseSubgraph(5, 2, 1, "1e-400")), "too near"),
        (lambda: simulate.sample(ld.SingleIndex(WrongLengthLink(), SPARSE_PRIOR, 5)), "for each z"),
        (lambda: simulate.advantage(ld.SingleIndex(CubicLink(), SPARSE_PRIOR, 5), 2), "posterior"),
        (lambda: simulate.detection(ld.SingleIndex(CubicLink(), SPARSE_PRIOR, 1), test="reduction"), "at least 2"),
        (lambda: simulate.recovery(ld.SpikedWigner(1, ld.Sphere(3)), method="diagonal_thresholding"), "choose from"),
        (lambda: plot.spectrum(ld.PlantedClique(9, 3), degree=4), "matrix of its own"),
    ],
)
def test_invalid_input_is_rejected(call, message):
    with pytest.raises(ld.LowdegError, match=message):
        call()
