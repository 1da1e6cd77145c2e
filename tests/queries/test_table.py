import itertools
import math
from decimal import Decimal
from fractions import Fraction

import mpmath
import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import laws, sizes

import lowdeg as ld
from benchmarks.baselines import tabulate_with_flint
from lowdeg._engines import grid as grid_engine

SPARSE = ld.PlantedDirection(ld.SparseRademacher("rho"), ld.Sphere("d"), "n")


def assert_matches_certified(frame, family, names):
    for row in frame.to_dict("records"):
        result = ld.advantage(family, row["D"], digits=20, params={name: row[name] for name in names})
        with mpmath.workdps(30):
            for column, value in (("log10_excess", result.excess), ("log10_squared", result.squared)):
                assert row[column] == pytest.approx(float(mpmath.log10(value)), abs=1e-10, rel=1e-15)


@pytest.mark.slow
@given(laws, *(st.lists(x, min_size=1, max_size=3) for x in (sizes, sizes, st.integers(0, 90))))
def test_table_matches_certified_values(law, n, d, D):
    family = ld.PlantedDirection(law[0], ld.Sphere("d"), "n")
    assert_matches_certified(ld.table(family, n=n, D=D, d=d), family, "nd")


@pytest.mark.slow
@pytest.mark.parametrize("D", [20, 257, 1200])
def test_grid_matches_flint_matrix_product(D):
    ns, ds = [1, 2, 3, 7, 50, 63, 64, 299, 10**4, 10**9], [1, 2, 10, 10**3, 10**8, 10**50, *range(20, 60)]
    frame = ld.table(SPARSE, D=D, rho=0.05, n=ns, d=ds)
    np.testing.assert_allclose(
        frame.log10_excess, tabulate_with_flint(Fraction(1, 20), ns, ds, D).ravel(), rtol=0, atol=1e-10
    )


def test_accuracy_at_extreme_sizes():
    ns, ds = [1, 2**63, 10**1000], [1, 10**500 + 1, 10**5000]
    frame = ld.table(SPARSE, D=[4, 256], rho=["1e-400", 0.5], n=ns, d=ds)
    assert list(zip(frame.n, frame.d, strict=True))[:9] == list(itertools.product(ns, ds))
    assert str(frame.rho[0]) == "1.00000000000000e-400"
    frame["rho"] = [Fraction(str(rho)) for rho in frame.rho]
    assert_matches_certified(frame, SPARSE, ["rho", "n", "d"])


def test_row_order_and_column_dtypes():
    frame = ld.table(SPARSE, d=np.array([1e3, 1e4]), D=range(4, 9, 4), rho=0.01, n=(1e6, 1e8))
    assert list(frame.columns) == ["d", "D", "rho", "n", "log10_excess", "log10_squared"]
    assert list(zip(frame.d, frame.D, frame.n, strict=True)) == list(itertools.product([1e3, 1e4], [4, 8], [1e6, 1e8]))
    assert [frame[name].dtype for name in ("d", "D", "rho", "n")] == [
        np.int64,
        np.int64,
        np.float64,
        np.int64,
    ]


def test_derived_counts_are_rounded_in_columns():
    frame = ld.table(SPARSE, D="log(n)**2", rho="n**-0.25", d="n**beta", n=1e30, beta=[0.7, 0.75])
    assert list(frame.D) == [round(math.log(1e30) ** 2)] * 2
    assert list(frame.d) == [10**21, (math.isqrt(4 * 10**45) + 1) // 2]
    assert frame.rho[0] == pytest.approx(10**-7.5, rel=1e-15)
    assert_matches_certified(frame, SPARSE.at(rho="n**-0.25"), "nd")


def test_count_is_rounded_before_substitution():
    frame = ld.table(SPARSE, D=4, rho=1, n=[10.4, 10.6], d="100 * n")
    assert list(frame.d) == [1000, 1100]


def test_model_count_expression_adds_column():
    frame = ld.table(SPARSE.at(d="n**beta", rho=1), D=4, n=1000, beta=[0.5, 1])
    assert list(frame.d) == [32, 1000]
    assert 10 ** frame.log10_excess[0] == pytest.approx(1000 / (2 * 32 * 34), rel=1e-12)


def test_combined_law_and_degree_axes():
    family = ld.PlantedDirection(
        ld.Discrete([0, "a"], ["1 - p", "p"]).standardized().smoothed("e"), ld.Sphere("d"), "n"
    )
    frame = ld.table(family, a=[1, -2], p=[0.5, 0.1], e=[0, 0.3, 1], n=[3, 10**4, 10**6], D=["log(n)", 5], d="n / 3")
    assert len(frame) == 72
    assert_matches_certified(frame, family, "apend")


@pytest.mark.slow
@pytest.mark.parametrize(
    "law",
    [
        ld.Gaussian("a", "2 * b"),
        ld.Discrete([0, "3 * a"], ["1 - b / 2", "b / 2"]).standardized(),
        ld.GaussianMixture(["-a", "a"], ["b", "b"], [0.5, 0.5]).smoothed("b / 2"),
        ld.Mixture([ld.Laplace(), ld.Gaussian(0, "a")], ["b", "1 - b"]),
        ld.SparseRademacher("a * b / 3").truncated(40),
        ld.Gaussian("a", 1).truncated("3 * b"),
    ],
    ids=repr,
)
def test_distinct_law_per_cell(law):
    family = ld.PlantedDirection(law, ld.Sphere(30), 9)
    a = [Fraction(1, 10**400), *(Fraction(k, 7) for k in range(1, 15))]
    for first in (0, 1):
        frame = ld.table(family, D=32, a=a[first:], b=[Fraction(k, 16) for k in range(2, 17)])
        frame["a"] = np.repeat(a[first:], 15)
        assert_matches_certified(frame[first::4], family, "ab")


@pytest.mark.parametrize("prior", [ld.SparseSigned("d", "s"), ld.SparseNonnegative("d", "s")], ids=repr)
def test_distinct_prior_per_cell(prior):
    family = ld.PlantedDirection(ld.Exponential(), prior, 100)
    assert_matches_certified(ld.table(family, D=40, d=[5, 12, 2**53 + 1, 10**30], s=[1, 2, 5]), family, "ds")
    assert_matches_certified(ld.table(family, D=40, d=10**30, s=[10**15, 2**53 + 1, 10**30]), family, "ds")


def test_count_rounding_at_ties_and_large_values():
    frame = ld.table(SPARSE, D=4, rho=1, n=[5, 7, 10**200 + 3], d="n / 2")
    assert list(frame.d) == [2, 4, 10**200 // 2 + 2]


def test_grid_chunking_preserves_values(monkeypatch):
    axes = {
        "rho": [0.1, 0.2, 0.3],
        "n": [10, 100, 1000],
        "D": ["log(n)**2", 8],
        "beta": [0.5, 1],
        "d": "n**beta",
    }
    unchunked = ld.table(SPARSE, **axes)
    monkeypatch.setattr(grid_engine, "_MAX_ARRAY_SIZE", 100)
    np.testing.assert_allclose(ld.table(SPARSE, **axes), unchunked, rtol=1e-13)


def test_high_degrees_match_certified_values():
    frame = ld.table(SPARSE, D=[4, 10**5], rho=0.01, n=1e6, d=[1e5, 1e8])
    assert_matches_certified(frame, SPARSE, ["rho", "n", "d"])


@pytest.mark.parametrize("digits", [2, 6, 10, 40])
def test_digits_option_adds_correctly_rounded_columns(digits):
    frame = ld.table(SPARSE, D=[3, 12], rho=0.125, n=[7, 10**9], d=[11, 10**30], digits=digits)
    assert list(frame.columns[-4:]) == ["log10_excess", "log10_squared", "excess", "squared"]
    for row in frame.itertuples():
        excess = oracles.compute_exact_excess(oracles.build_sparse_moments(Fraction(1, 8)), row.d, row.n, row.D)
        assert Decimal(str(row.excess)) == oracles.to_digits(excess, digits)
        assert Decimal(str(row.squared)) == oracles.to_digits(1 + excess, digits)
    assert str(frame.excess[7]) in frame.to_html()


def test_near_tie_digits_use_ball_arithmetic():
    d = 10**15
    frame = ld.table(SPARSE, D=4, rho=1, d=d, n=[d * (d + 2) // 4 + step for step in (-1, 1)], digits=2)
    assert [str(excess) for excess in frame.excess] == ["0.12", "0.13"]


def test_logarithms_of_tiny_excess():
    row = ld.table(SPARSE, D=4, rho=1, n=2, d=10**20).iloc[0]
    assert row.log10_excess == pytest.approx(-40, abs=1e-12)
    assert row.log10_squared == pytest.approx(1e-40 / math.log(10), rel=1e-10, abs=0)


def test_multiple_models_share_axes():
    dense = ld.PlantedDirection(ld.Rademacher(), ld.Sphere("d"), "n")
    frame = ld.table({"sparse": SPARSE, "dense": dense}, D=4, rho=0.1, n=[240, 480], d=10)
    assert list(frame.model) == ["sparse", "sparse", "dense", "dense"]
    np.testing.assert_allclose(10**frame.log10_excess, [49 / 4, 49 / 2, 1, 2], rtol=1e-13)
