"""The tensor algorithms, against their dense definitions and known thresholds."""

import math
import pickle
import subprocess
import sys
from functools import partial
from itertools import combinations, permutations

import numpy as np
import pytest
from scipy import stats

from lowdeg import tensor
from tests.tensor.instances import average_permutations, compute_tensor_power, sample_spiked_tensor


def measure_overlaps(methods, trials, *model, **options):
    """Return the squared overlaps, with a row for each trial and a column for each method."""
    rng = np.random.default_rng(5)
    draws = (sample_spiked_tensor(rng, *model, **options) for _ in range(trials))
    return np.array([[(method(A).direction @ u) ** 2 for method in methods] for A, u in draws])


def assert_parallel(x, y, tolerance=1e-9):
    assert abs(x @ y) / np.linalg.norm(y) == pytest.approx(1, abs=tolerance)


def supports_order(name, order):
    return {"kronecker_spectral": order == 3, "kikuchi": order % 2 == 0}.get(name, True)


SHAPES = [(12, 2), (8, 3), (6, 4), (4, 5)]
CASES = [(name, d, order) for name in tensor.METHODS for d, order in SHAPES if supports_order(name, order)]


@pytest.mark.parametrize(("name", "d", "order"), CASES)
def test_strong_signal_recovered_at_extreme_scales(name, d, order):
    A, u = sample_spiked_tensor(np.random.default_rng(order), d, 100, order, signs=True)
    method, original = pickle.loads(pickle.dumps(tensor.METHODS[name])), A.copy()
    x = method(A).direction
    assert np.linalg.norm(x) == pytest.approx(1, abs=1e-14)
    assert (x @ u if order % 2 else abs(x @ u)) > 0.99
    assert np.array_equal(x, method(A).direction)
    assert np.array_equal(A, original)
    for scale in (1e-200, 1e200):
        assert_parallel(method(scale * A).direction, x, 1e-6)


@pytest.mark.parametrize("name", [name for name in tensor.METHODS if name != "kikuchi"])
@pytest.mark.parametrize("d", [1, 2, 3, 13])
def test_noiseless_recovery(name, d):
    u = -np.arange(1, d + 1) / np.linalg.norm(np.arange(1, d + 1))
    assert tensor.METHODS[name](compute_tensor_power(u, 3)).direction == pytest.approx(u, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "d", "order"),
    [(name, *shape) for name in tensor.TESTS for shape in SHAPES if supports_order(name, shape[1])],
)
def test_statistics_separate_planted_from_null(name, d, order):
    rng, statistic = np.random.default_rng(0), tensor.TESTS[name]
    null, planted = ([statistic(sample_spiked_tensor(rng, d, tau, order)[0]) for _ in range(5)] for tau in (0, 40))
    assert type(null[0]) is float
    assert max(null) < min(planted)
    A = sample_spiked_tensor(rng, d, 40, order)[0]
    assert statistic(1e200 * A) == pytest.approx(1e200 * statistic(A), rel=1e-5)


@pytest.mark.parametrize(("d", "order"), [*SHAPES, (10, 4), (3, 6)])
@pytest.mark.parametrize("symmetrize", [False, True])
def test_unfolding_matches_svd(d, order, symmetrize):
    A, _ = sample_spiked_tensor(np.random.default_rng(1), d, 3, order)
    _, values, right = np.linalg.svd((average_permutations(A) if symmetrize else A).reshape(-1, d ** (order // 2)))
    result = tensor.unfolding(A, symmetrize=symmetrize)
    assert result.singular_value == pytest.approx(values[0], rel=1e-10)
    assert_parallel(result.direction, np.linalg.svd(right[0].reshape(-1, d))[2][0])
    assert result.value == pytest.approx(np.sum(A * compute_tensor_power(result.direction, order)))
    assert order % 2 == 0 or result.value > 0


@pytest.mark.parametrize("symmetrize", [False, True])
def test_shifted_power_converges_to_unfolding(symmetrize):
    A, _ = sample_spiked_tensor(np.random.default_rng(2), 40, 1.5 * 40**0.75)
    expected = tensor.unfolding(A, symmetrize=symmetrize).direction
    assert_parallel(tensor.shifted_power(A, symmetrize=symmetrize).direction, expected, 1e-4)


@pytest.mark.parametrize("d", [6, 16])
def test_kronecker_spectral_matches_dense_eigenvector(d):
    A, _ = sample_spiked_tensor(np.random.default_rng(3), d, 0.7 * d**0.75)
    S, identity = average_permutations(A), np.eye(d).ravel()
    matrix = sum(np.kron(matrix_slice, matrix_slice) for matrix_slice in S) - np.sum(S * S) / (d * (d + 1)) * np.outer(
        identity, identity
    )
    onto_symmetric = (np.eye(d * d) + np.eye(d * d)[np.arange(d * d).reshape(d, d).T.ravel()]) / 2
    values, vectors = np.linalg.eigh(np.linalg.eigh(onto_symmetric @ matrix @ onto_symmetric)[1][:, -1].reshape(d, d))
    assert_parallel(tensor.kronecker_spectral(A).direction, vectors[:, np.argmax(abs(values))], 1e-5)


def test_partial_trace_and_power_step_match_definitions():
    A, u = sample_spiked_tensor(np.random.default_rng(4), 9, 2)
    S = average_permutations(A)
    traces = np.einsum("ijj", S)
    assert_parallel(tensor.partial_trace(A).direction, np.linalg.eigh(np.einsum("i,ijk", traces, S))[1][:, -1])
    assert_parallel(tensor.power_iteration(A, 1, start=u).direction, S @ u @ u)
    assert_parallel(tensor.power_iteration(A, 1, start="traces").direction, S @ traces @ traces)


def test_random_start_independent_of_default_stream():
    A, u = sample_spiked_tensor(np.random.default_rng(0), 100, 30)
    assert abs(tensor.power_iteration(A, 1, seed=0).direction @ u) < 0.5


@pytest.mark.parametrize(("d", "order", "level"), [(8, 4, 2), (9, 4, 3), (8, 4, 4), (7, 2, 2), (7, 6, 3)])
def test_kikuchi_matches_dense_eigenvector(d, order, level):
    A, _ = sample_spiked_tensor(np.random.default_rng(6), d, 8, order, signs=True)
    subsets = [frozenset(subset) for subset in combinations(range(d), level)]
    entries = {frozenset(cell): np.mean([A[x] for x in permutations(cell)]) for cell in combinations(range(d), order)}
    matrix = np.array([[entries.get(left ^ right, 0) for right in subsets] for left in subsets])
    weights = dict(zip(subsets, np.linalg.eigh(matrix)[1][:, -1], strict=True))
    complements = list(combinations(range(d), level - 1))
    partial_weights = np.array(
        [[weights.get(frozenset((i, *complement)), 0) for complement in complements] for i in range(d)]
    )
    voting_matrix = partial_weights @ partial_weights.T
    expected = np.linalg.eigh(voting_matrix - np.diag(voting_matrix.diagonal()))[1][:, -1]
    assert_parallel(tensor.kikuchi(A, level).direction, expected, 1e-6)


@pytest.mark.slow
def test_kikuchi_overlap_increases_with_level():
    levels = [partial(tensor.kikuchi, level=level) for level in (2, 3)]
    gains = np.diff(measure_overlaps(levels, 24, 32, 1.3 * 32 / math.sqrt(24), order=4, signs=True)).ravel()
    assert gains.mean() > 3 * stats.sem(gains)


@pytest.mark.parametrize("order", [3, 4])
def test_maximum_likelihood_attains_relaxation_bound(order):
    rng = np.random.default_rng(7)
    for shift in (0, 0, 20 * (order == 4)):
        A = sample_spiked_tensor(rng, 7, 0, order)[0] - (shift * compute_tensor_power(np.eye(7), 2) if shift else 0)
        assert tensor.maximum_likelihood(A).value == pytest.approx(tensor.sum_of_squares(A).bound, abs=1e-4)


@pytest.mark.parametrize("method", [tensor.maximum_likelihood, tensor.recover])
def test_order_two_matches_top_eigenvector(method):
    A, _ = sample_spiked_tensor(np.random.default_rng(8), 30, -50, 2)
    assert_parallel(method(A).direction, np.linalg.eigh(A + A.T)[1][:, -1])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "c"),
    [
        (partial(tensor.unfolding, symmetrize=False), 1.23),
        (tensor.unfolding, 0.60),
        (tensor.shifted_power, 0.60),
        (tensor.partial_trace, 0.62),
        (partial(tensor.power_iteration, start="traces"), 0.55),
        (tensor.power_iteration, 0.68),
        (tensor.kronecker_spectral, 0.41),
    ],
)
def test_median_overlap_is_half_at_known_threshold(method, c):
    success_count = int(np.sum(measure_overlaps([method], 24, 100, c * 100**0.75) > 0.5))
    assert stats.binomtest(success_count, 24).pvalue > 1e-3


@pytest.mark.slow
def test_recover_succeeds_below_unfolding_threshold():
    overlaps = measure_overlaps([tensor.recover, tensor.unfolding, tensor.partial_trace], 20, 100, 0.45 * 100**0.75)
    means, errors = overlaps.mean(axis=0), stats.sem(overlaps)
    assert means[0] - 3 * errors[0] > 0.5 > max(means[1:] + 3 * errors[1:])


def test_recover_stops_after_partial_trace_at_stationary_point():
    A, _ = sample_spiked_tensor(np.random.default_rng(9), 50, 1.2 * 50**0.75)
    result = tensor.recover(A)
    assert (result.method, result.above_noise) == ("partial_trace", True)
    x = result.direction
    assert average_permutations(A) @ x @ x == pytest.approx(result.value * x, abs=1e-4)
    assert tensor.recover(7 * average_permutations(A)).noise_level == pytest.approx(7 * result.noise_level)


@pytest.mark.parametrize(("d", "order"), [(40, 2), (25, 3), (10, 4)])
def test_pure_noise_not_above_noise_level(d, order):
    rng = np.random.default_rng(10)
    assert not any(tensor.recover(sample_spiked_tensor(rng, d, 0, order)[0]).above_noise for _ in range(15))


def test_recover_handles_traceless_tensor():
    A = np.zeros((3, 3, 3))
    A[0, 1, 2] = 1
    assert tensor.recover(A).value == pytest.approx(3**-1.5)


@pytest.mark.slow
def test_import_loads_no_solver_or_sympy():
    code = "import sys, lowdeg.tensor; print(sorted({'scipy', 'cvxpy', 'sympy'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize("shape", [(30, 30), (15, 15, 15)])
def test_offset_and_rare_counts_not_above_noise(shape):
    rng = np.random.default_rng(1)
    for entries in (np.ones(shape), rng.random(shape), rng.poisson(1, shape), rng.poisson(0.02, shape)):
        assert not tensor.recover(entries).above_noise


def test_sparse_spike_above_noise():
    entries = np.random.default_rng(1).standard_normal((15, 15, 15))
    entries[:2, :2, :2] += 8
    assert tensor.recover(entries).above_noise
