"""Success and failure regimes of the baseline algorithms."""

import itertools
import math
import subprocess
import sys

import numpy as np
import pytest
from scipy import optimize

import lowdeg as ld
from lowdeg import LowdegError, simulate, subspace
from lowdeg.subspace import recovery
from lowdeg.subspace.fourth_norm import compute_fourth_moments
from lowdeg.subspace.span import Span
from lowdeg.subspace.sparse_methods import minimize_l1_norm
from tests.subspace.instances import plant_vector, sample_bernoulli_gaussian, sample_signs

BASELINES = ["alternating_directions", "sum_of_squares", "brute_force", "lattice"]


def sample_k_sparse(rng, n, k):
    return rng.permutation(np.r_[rng.standard_normal(k), np.zeros(n - k)])


def count_exact_recoveries(name, law, n, d, sparsity, trials, noise=0.0, **options):
    """Count the accepted estimates in `trials` draws, and assert that each is the planted vector."""
    rng, count = np.random.default_rng(7), 0
    for _ in range(trials):
        v = law(rng, n, sparsity)
        Y = plant_vector(rng, v + noise * rng.standard_normal(n), d, "any")
        estimate = subspace.CHECKED_METHODS[name](Y, **options)
        assert np.linalg.norm(estimate.direction) == pytest.approx(1)
        assert subspace.entrywise_error(Y @ estimate.direction, estimate.vector) < 1e-8 + 100 * noise
        if estimate.accepted:
            assert subspace.entrywise_error(estimate.vector, v) < 1e-8
            np.testing.assert_array_equal(estimate.vector == 0, v == 0)
            count += 1
    return count


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "law", "n", "d", "sparsity", "trials"),
    [
        ("linear_program", sample_signs, 200, 10, 0.1, 3),
        ("alternating_directions", sample_signs, 1000, 100, 0.1, 3),
        ("alternating_directions", sample_bernoulli_gaussian, 200, 10, 0.2, 5),
        ("sum_of_squares", sample_signs, 200, 8, 0.1, 5),
        ("sum_of_squares", sample_signs, 400, 6, 1, 3),
        ("sum_of_squares", sample_bernoulli_gaussian, 200, 8, 0.1, 3),
        ("brute_force", sample_k_sparse, 20, 8, 3, 20),
        ("brute_force", sample_k_sparse, 20, 8, 10, 5),
        ("brute_force", sample_k_sparse, 50, 2, 40, 5),
        ("lattice", sample_signs, 44, 40, 1, 20),
        ("lattice", sample_signs, 113, 100, 1, 2),
        ("lattice", sample_signs, 5000, 30, 1 / 3, 3),
        ("recover", sample_signs, 1000, 100, 0.1, 20),
    ],
)
def test_success_regimes(name, law, n, d, sparsity, trials):
    assert count_exact_recoveries(name, law, n, d, sparsity, trials) == trials


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "law", "n", "d", "sparsity"),
    [
        ("linear_program", sample_signs, 200, 10, 0.5),
        ("alternating_directions", sample_signs, 200, 10, 0.5),
        ("sum_of_squares", sample_signs, 60, 12, 0.25),
        ("brute_force", sample_k_sparse, 20, 18, 3),
        ("lattice", sample_bernoulli_gaussian, 200, 10, 0.5),
    ],
)
def test_failure_regimes(name, law, n, d, sparsity):
    assert count_exact_recoveries(name, law, n, d, sparsity, 2) == 0


@pytest.mark.slow
def test_lattice_tolerates_noise_only_with_many_rows():
    assert count_exact_recoveries("lattice", sample_signs, 44, 40, 1, 10, noise=1e-6, tolerance=1e-4) == 0
    assert count_exact_recoveries("lattice", sample_signs, 200, 10, 1, 5, noise=1e-6, tolerance=1e-4) == 5


def test_lattice_finds_general_integers_without_accepting():
    rng = np.random.default_rng(2)
    v = rng.choice([-3.0, -2.0, 2.0, 3.0, 7.0], 40)
    estimate = subspace.lattice(plant_vector(rng, v, 25, "any"))
    assert estimate.accepted is False
    assert subspace.entrywise_error(estimate.vector, v) < 1e-9


def test_brute_force_covers_requested_sparsity():
    """The entries are so small that leverage does not identify them."""
    rng = np.random.default_rng(3)
    for support in itertools.combinations(range(10), 3):
        v = np.zeros(10)
        v[list(support)] = 1, 0.01, -0.02
        estimate = subspace.brute_force(plant_vector(rng, v, 4, "any"), sparsity=3)
        assert estimate.accepted
        assert subspace.entrywise_error(estimate.vector, v) < 1e-9


@pytest.mark.slow
def test_brute_force_respects_budget():
    assert count_exact_recoveries("brute_force", sample_k_sparse, 30, 10, 12, 10, budget=10**5) < 10
    assert count_exact_recoveries("brute_force", sample_k_sparse, 30, 10, 12, 10) == 10
    Y, budget = np.random.default_rng(0).standard_normal((30, 5)), math.comb(7, 3) * (5**3 + 30 * 25 + 5000)
    assert subspace.brute_force(Y, sparsity=3, budget=budget).accepted is False
    with pytest.raises(LowdegError, match="covers sparsity up to 2;"):
        subspace.brute_force(Y, sparsity=3, budget=budget - 1)


def test_fourth_moments_match_definition():
    W = np.random.default_rng(0).standard_normal((5000, 3))
    np.testing.assert_allclose(compute_fourth_moments(W), np.einsum("ia,ib,ic,ie->abce", W, W, W, W) / 5000, atol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("law", "n", "d", "sparsity", "trials"),
    [(sample_signs, 400, 100, 0.13, 8), (sample_signs, 44, 40, 1, 3), (sample_k_sparse, 30, 10, 12, 5)],
    ids=["thresholding", "lattice", "brute force"],
)
def test_fallbacks_increase_recovery_rate(monkeypatch, law, n, d, sparsity, trials):
    with_fallbacks = count_exact_recoveries("recover", law, n, d, sparsity, trials)
    monkeypatch.setattr(recovery, "_iterate_fallback_candidates", lambda *_: [])
    assert with_fallbacks > count_exact_recoveries("recover", law, n, d, sparsity, trials)


def test_fallbacks_skipped_after_success(monkeypatch):
    for name in ("iterate_thresholding_candidates", "iterate_short_vectors", "iterate_sparse_candidates"):
        monkeypatch.setattr(recovery, name, lambda *_: pytest.fail("a fallback ran"))
    assert count_exact_recoveries("recover", sample_signs, 300, 20, 0.1, 5) == 5


@pytest.mark.slow
@pytest.mark.parametrize("name", ["recover", *BASELINES])
@pytest.mark.parametrize(("n", "d"), [(5, 1), (7, 3), (9, 8), (16, 5)])
def test_noise_not_accepted_at_max_tolerance(name, n, d):
    rng = np.random.default_rng(5)
    for _ in range(5):
        assert subspace.CHECKED_METHODS[name](rng.standard_normal((n, d)), tolerance=0.01).accepted is False


@pytest.mark.parametrize(
    ("name", "shape", "options", "message"),
    [
        ("lattice", (140, 129), {}, "up to d = 128"),
        ("sum_of_squares", (140, 33), {}, "up to d = 32"),
        ("alternating_directions", (200_001, 5), {}, "takes 1000000"),
        ("alternating_directions", (20, 5), {"rows": 0}, "rows"),
        ("brute_force", (400, 300), {}, "cannot reach sparsity 1 "),
        ("brute_force", (20, 5), {"sparsity": 0.1}, "sparsity"),
        ("brute_force", (20, 5), {"budget": -1}, "budget"),
        *((name, (20, 5), {"tolerance": 0.5}, "at most 0.01") for name in BASELINES),
    ],
)
def test_invalid_options_and_excessive_sizes_raise(name, shape, options, message):
    with pytest.raises(LowdegError, match=message):
        subspace.CHECKED_METHODS[name](np.random.default_rng(0).standard_normal(shape), **options)


@pytest.mark.slow
@pytest.mark.parametrize("name", BASELINES)
def test_simulation_accepts_method_name(name):
    family = ld.PlantedDirection(ld.SparseRademacher(0.1), ld.Sphere(6), "n")
    assert list(simulate.recovery(family, method=name, trials=3, seed=1, n=[5, 200]).exact_rate) == [0, 1]


@pytest.mark.slow
def test_import_loads_no_solver():
    code = "import sys, lowdeg.subspace; sys.exit(bool({'scipy', 'cvxpy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_l1_dual_solution_matches_primal(rng):
    n, d = 40, 4
    W = Span(rng.standard_normal((n, d))).basis
    primal = optimize.linprog(
        np.r_[np.zeros(d), np.ones(n)],
        A_ub=np.block([[W, -np.eye(n)], [-W, -np.eye(n)]]),
        b_ub=np.zeros(2 * n),
        A_eq=[np.r_[W[0], np.zeros(n)]],
        b_eq=[1],
        bounds=(None, None),
    )
    assert subspace.entrywise_error(minimize_l1_norm(W, W[0]), primal.x[:d]) < 1e-8


@pytest.mark.slow
def test_linear_program_recovers_only_sparse_vectors(rng):
    for law, _ in itertools.product((sample_signs, sample_bernoulli_gaussian), range(10)):
        v = law(rng, 200, 0.1)
        estimate = subspace.linear_program(plant_vector(rng, v, 10, "any"))
        assert estimate.accepted
        assert subspace.entrywise_error(estimate.vector, v) < 1e-9
    assert not subspace.linear_program(plant_vector(rng, sample_signs(rng, 200, 0.5), 10)).accepted
