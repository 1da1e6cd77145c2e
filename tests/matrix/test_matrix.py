"""Eigenpairs, graphs and labeled rows, against known spectra and definitions."""

import math
import subprocess
import sys

import numpy as np
import pytest
from sklearn import datasets

import lowdeg as ld
from lowdeg import LowdegError, matrix


def build_matrix_with_spectrum(values, seed=0):
    rotation = np.linalg.qr(np.random.default_rng(seed).standard_normal((len(values),) * 2))[0]
    return (rotation * values) @ rotation.T, rotation


def sample_graph(n, k, p, q, seed):
    rng = np.random.default_rng(seed)
    vertices, probabilities = np.sort(rng.choice(n, k, replace=False)), np.full((n, n), q)
    probabilities[np.ix_(vertices, vertices)] = p
    upper_triangle = np.triu(rng.random((n, n)) < probabilities, 1)
    return upper_triangle | upper_triangle.T, vertices


@pytest.mark.parametrize("d", [1, 2, 48, 49, 200])
@pytest.mark.parametrize("scale", [1, 1e-290, 1e290])
def test_extreme_eigenpairs_of_known_spectrum(d, scale):
    values = np.linspace(-3, 1, d)
    M, rotation = build_matrix_with_spectrum(values)
    for end, index in (("top", -1), ("bottom", 0)):
        result = matrix.eigenpair(scale * M, end)
        assert result.value == pytest.approx(scale * values[index], rel=1e-12, abs=0)
        assert abs(result.direction @ rotation[:, index]) == pytest.approx(1, abs=1e-12)
        assert result.direction.max() == np.abs(result.direction).max()
        assert np.array_equal(result.direction, matrix.eigenpair(scale * M, end).direction)


@pytest.mark.parametrize(
    "values",
    [
        np.zeros(100),
        np.ones(100),
        np.repeat([-1.0, 2], 50),
        np.append(np.zeros(99), -1),
        np.append(np.linspace(0, 1, 99), -1e6),
        1e6 + np.linspace(0, 1, 100),
        -np.geomspace(1e-8, 1, 100),
        np.cos(np.linspace(0, math.pi, 100)),
    ],
)
def test_degenerate_and_ill_conditioned_spectra(values):
    for M in (build_matrix_with_spectrum(values)[0], np.diag(values)):
        result, size = matrix.eigenpair(M), np.abs(values).max()
        assert abs(result.value - values.max()) <= 1e-11 * size
        assert np.linalg.norm(M @ result.direction - result.value * result.direction) <= 1e-10 * size


def test_diagonal_thresholding_selects_extreme_entries():
    M = np.array([[-3.0, 9, 1], [9, 5, 9], [1, 9, -3]])
    result = matrix.diagonal_thresholding(M, 2, "bottom")
    assert result.value == pytest.approx(-4) and np.abs(result.direction) == pytest.approx([0.5**0.5, 0, 0.5**0.5])


def test_graph_statistics_match_definitions():
    A, _ = sample_graph(90, 20, 0.9, 0.3, 1)
    centered = (A - 0.3 * (1 - np.eye(90))) / math.sqrt(90 * 0.3 * 0.7)
    values = np.linalg.eigvalsh(centered)
    assert matrix.centred_adjacency(A, 0.3) == pytest.approx(centered)
    assert matrix.centred_adjacency(A).sum() == pytest.approx(0, abs=1e-9)
    assert matrix.subgraph_statistic(A, "3/10") == pytest.approx(values[-1])
    assert matrix.subgraph_statistic(A, 0.3, "bottom") == pytest.approx(-values[0])
    assert matrix.edge_count(A) == np.triu(A).sum()


@pytest.mark.parametrize(
    ("n", "k", "p", "q"), [(400, 36, 1, 0.5), (400, 36, 0, 0.5), (300, 70, 0.7, 0.1), (300, 70, 0.2, 0.9)]
)
def test_exact_subgraph_recovery(n, k, p, q):
    for seed in range(5):
        A, vertices = sample_graph(n, k, p, q, seed)
        result = matrix.planted_subgraph(A, k, end="top" if p > q else "bottom")
        assert result.vertices.tolist() == vertices.tolist() == np.flatnonzero(result.direction).tolist()
        assert result.density == pytest.approx(A[np.ix_(vertices, vertices)].sum() / (k * (k - 1)))


def test_subgraph_sizes_one_and_n():
    A, _ = sample_graph(10, 1, 1, 0.5, 0)
    assert len(matrix.planted_subgraph(A, 1).vertices) == 1
    assert matrix.planted_subgraph(A, 10).vertices.tolist() == list(range(10))


def test_label_methods_at_extreme_scales():
    X = np.random.default_rng(0).standard_normal((4000, 100))
    # The sum of sign(z) x has mean n sqrt(2 / pi) u, and variance n across u.
    expected = 1 / (1 + math.pi / 2 * 99 / 4000)
    assert matrix.first_order(1e200 * X, X[:, 0] > 0)[0] == pytest.approx(expected**0.5, abs=0.01)
    assert matrix.phase_retrieval(1e-200 * X, 1e200 * np.abs(X[:, 0]))[0] ** 2 > 0.95


def test_bounded_weights_outperform_squared_labels():
    X = np.random.default_rng(0).standard_normal((600, 300))
    plain = np.linalg.eigh((X.T * X[:, 0] ** 2) @ X)[1][0, -1]
    assert matrix.phase_retrieval(X, np.abs(X[:, 0]))[0] ** 2 > plain**2 + 0.2


SINGLE_EDGE_GRAPH = [[0, 1, 0], [1, 0, 0], [0, 0, 0]]


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (matrix.eigenpair, ([[1, np.nan], [np.nan, 1]],), r"M\[0, 1\] is NaN"),
        (matrix.eigenpair, (np.ones((2, 3)),), "square"),
        (matrix.eigenpair, ([1, 2],), "matrix"),
        (matrix.eigenpair, (np.empty((0, 0)),), "at least one entry"),
        (matrix.eigenpair, ([[1j]],), "complex"),
        (matrix.eigenpair, ([[1, 2], [3, 4]],), r"symmetric, but M\[0, 1\] is 2"),
        (matrix.eigenpair, (np.full((3, 3), 1e308),), "overflows"),
        (matrix.eigenpair, (SINGLE_EDGE_GRAPH, "botom"), "did you mean bottom"),
        (matrix.diagonal_thresholding, (SINGLE_EDGE_GRAPH, 4), "s must be at most 3"),
        (matrix.edge_count, ([[0, -1], [-1, 0]],), "0 or 1"),
        (matrix.edge_count, ([[0, 1], [0, 0]],), "symmetric"),
        (matrix.edge_count, (np.eye(2),), "loops"),
        (matrix.planted_subgraph, (SINGLE_EDGE_GRAPH, 4), "k must be at most 3"),
        (matrix.planted_subgraph, (SINGLE_EDGE_GRAPH, 1.5), "k must be"),
        (matrix.planted_subgraph, (np.zeros((3, 3)), 2), "no edges"),
        (matrix.subgraph_statistic, (SINGLE_EDGE_GRAPH, 1), "q must be"),
        (matrix.subgraph_statistic, (SINGLE_EDGE_GRAPH, "q"), "no value for q"),
        (matrix.first_order, (SINGLE_EDGE_GRAPH, [1, 2]), "3 rows"),
        (matrix.phase_retrieval, (SINGLE_EDGE_GRAPH, [2, 2, 2]), "every label is the same"),
        (matrix.phase_retrieval, (SINGLE_EDGE_GRAPH, [2, -2, 2]), "every label is the same"),
        (matrix.phase_retrieval, (SINGLE_EDGE_GRAPH, [1, 2, np.inf]), "infinite"),
    ],
)
def test_invalid_input_raises(function, arguments, message):
    with pytest.raises(ld.LowdegError, match=message):
        function(*arguments)


@pytest.mark.slow
def test_package_imported_lazily():
    script = (
        "import sys, lowdeg; "
        "assert not {'scipy', 'sympy', 'pandas', 'matplotlib', 'lowdeg.matrix'} & set(sys.modules); "
        "lowdeg.matrix.eigenpair"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_recover_command_for_each_input_type(run_cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run_recover(command):
        status, output, _ = run_cli(f"recover {command} --format csv")
        assert status == 0
        return np.array(output.split()[1:], dtype=float)

    A, vertices = sample_graph(100, 25, 1, 0.5, 0)
    X = np.random.default_rng(0).standard_normal((500, 4))
    np.savetxt("graph.csv", A, fmt="%d", delimiter=",")
    np.save("M.npy", np.diag([1.0, -2, 3]))
    np.save("pairs.npy", np.column_stack([X, np.abs(X[:, 1])]))
    assert run_recover("graph.csv --size 25").tolist() == vertices.tolist()
    assert run_recover("M.npy --end bottom").tolist() == [0, 1, 0]
    assert run_recover("pairs.npy --method phase_retrieval")[1] > 0.98
    for command, message in (
        ("graph.csv", "--size"),
        ("M.npy --size 2", "0 or 1"),
        ("pairs.npy --size 2", "apply only"),
    ):
        status, output, errors = run_cli(f"recover {command}")
        assert (status, output) == (2, "") and message in errors


@pytest.mark.parametrize("method", [matrix.first_order, matrix.phase_retrieval])
def test_unequal_column_scales_raise(method):
    with pytest.raises(LowdegError, match="differ in scale"):
        method(*datasets.load_wine(return_X_y=True))
