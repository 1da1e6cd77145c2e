"""A user's `Series` in every query, and each named method against the others and against closed forms."""

import math
import pickle
from dataclasses import dataclass, make_dataclass
from fractions import Fraction

import numpy as np
import oracles
import pytest
import sympy
from user_series import GeometricSeries

import lowdeg as ld


@dataclass(frozen=True)
class GeometricModel(ld.Model):
    a: object
    b: object = 1
    signal = "a"

    def series(self):
        return GeometricSeries(self.a / self.b)


def build_model(compute_term):
    class CustomSeries(ld.Series):
        def compute_terms(self, max_degree, ring):
            return [compute_term(ring, k) for k in range(max_degree + 1)]

    return type("CustomModel", (ld.Model,), {"series": lambda self: CustomSeries()})()


def sum_geometric(ratio, D):
    return ratio * (1 - ratio**D) / (1 - ratio)


@pytest.mark.parametrize("D", [0, 1, 8, 9, 700, 20_000])
def test_user_series_value(D):
    result = ld.advantage(GeometricModel("2/3"), D, digits=30)
    oracles.assert_proved(result, sum_geometric(Fraction(2, 3), D))
    assert result.method == "direct" and float(result.terms[min(D, 12)]) == pytest.approx((2 / 3) ** min(D, 12))


@pytest.mark.parametrize("method", [None, "grid", "direct"])
def test_user_series_table(method):
    table = ld.table(GeometricModel("a", "b"), a=[0, 1, 7], b=[2, 3], D=[0, 3, 40], digits=6, method=method)
    expected = [float(sum_geometric(Fraction(a, b), D)) for a in (0, 1, 7) for b in (2, 3) for D in (0, 3, 40)]
    np.testing.assert_allclose(10**table.log10_excess, expected, rtol=1e-12)
    np.testing.assert_allclose(table.excess.astype(float), expected, rtol=1e-5)


def test_user_series_formula_and_enclosure():
    a, b = sympy.symbols("a b")
    assert ld.formula(GeometricModel("a", "b"), 3) == 1 + a / b + a**2 / b**2 + a**3 / b**3
    assert [float(x) for x in ld.enclose(GeometricModel(0.5), 3)] == pytest.approx([0.875] * 2)
    unbounded = ld.enclose(GeometricModel(0.5), 10**9)
    assert float(unbounded.lower) == pytest.approx(1) and unbounded.upper == math.inf


def test_user_series_threshold_is_scanned():
    result = ld.threshold(GeometricModel("a"), "a", D=2)
    assert result.lower < (math.sqrt(5) - 1) / 2 < result.upper < result.lower + 1e-5 and not result.monotone
    assert ld.threshold(GeometricModel(0.6), "D").upper == 3


def test_user_series_exponent_and_boundary():
    assert ld.exponent(GeometricModel("n", "n**(3/4)"), 6) == sympy.Rational(3, 2)
    assert ld.leading_term(GeometricModel("n", "n**2"), 6).degree == 1
    assert ld.boundary(GeometricModel("n**x", "n**(3/4)"), "x", D=6).expression == sympy.Rational(3, 4)


def test_user_series_report_and_pickle():
    report = ld.explain(GeometricModel(0.6), 2)
    assert (float(report.excess), report.passing_degree, str(report.leading_term)) == (pytest.approx(0.96), 3, "a/b")
    assert pickle.loads(pickle.dumps(GeometricSeries("1/3"))) == GeometricSeries(Fraction(1, 3))


@pytest.mark.parametrize(
    "compute_term",
    [
        lambda ring, k: Fraction(1, k + 1) * ring.convert(1),
        lambda ring, k: Fraction(1, k + 1),
        lambda ring, k: (1 + ring.convert(Fraction(1, 10**60)) / (k + 1) - 1) * 10**60,
    ],
    ids=["mixed with Fraction", "Fraction", "cancellation"],
)
def test_user_series_arithmetic(compute_term):
    oracles.assert_proved(ld.advantage(build_model(compute_term), 30), sum(Fraction(1, k) for k in range(2, 32)))


@pytest.mark.parametrize(
    ("compute_term", "message"),
    [
        (lambda ring, k: ring.convert(2), "first must be 1"),
        (lambda ring, k: ring.convert(20 - k) / 20, "term 21 .* is negative"),
        (lambda ring, k: ring.convert(1) * (1 / 3) ** k, "rounded float"),
    ],
)
def test_invalid_user_series_is_rejected(compute_term, message):
    with pytest.raises(ld.LowdegError, match=message):
        ld.advantage(build_model(compute_term), 30)


@pytest.mark.parametrize(("D", "message"), [(math.inf, "no sum at D = infinity"), (20_001, "at most 20000")])
def test_user_series_degree_limits(D, message):
    with pytest.raises(ld.LowdegError, match=message):
        ld.advantage(GeometricModel(0.5), D)


FIELD_NAMES = """arguments atoms bound certified components draw drivers expressions fingerprint max_degree pole root
signal support symmetric transformations"""


@pytest.mark.parametrize("name", FIELD_NAMES.split())
def test_subclass_fields_have_free_names(name):
    def define(base, **members):
        return make_dataclass(
            "Custom", [(name, object), ("other", object)], bases=(base,), namespace=members, frozen=True
        )

    law = define(ld.Law, moment=lambda self, k: getattr(self, name) ** k)("x", 0)
    prior = define(ld.Prior, overlap_moments=lambda self, D: [1] + [1 / getattr(self, name)] * D)("d", 0)
    model = define(ld.Model, series=lambda self: ld.Overlap(ld.Power(law.at(x=getattr(self, name)), 1), self.other))
    # An atom at 2 has b_1 = 4 and b_2 = 9/2.
    family = model("x", prior)
    assert ld.advantage(family, 2, x=2, d=10).excess == pytest.approx(0.85)
    assert 10 ** ld.table(family, D=2, x=[1, 2], d=10).log10_excess[1] == pytest.approx(0.85)
    assert float(ld.explain(family, 2, x=2, d=10).excess) == pytest.approx(0.85)


@pytest.mark.parametrize("rate", ["1/7", 40, 900, 10**30])
@pytest.mark.parametrize("d", [1, 30, 10**8])
def test_exponential_blocks_enclose_the_exact_sum(rate, d):
    model = type("Shift", (ld.Model,), {"series": lambda self: ld.Overlap(ld.Exp(rate), ld.Sphere(d))})()
    term, expected = Fraction(1), Fraction(0)
    for k in range(2, 601, 2):
        term *= Fraction(rate) ** 2 / (k * (d + k - 2))
        expected += term
    oracles.assert_proved(ld.advantage(model, 600, digits=25, method="blocks"), expected)


@pytest.mark.parametrize("prior", [ld.Hypercube(10**4), ld.SparseSigned(10**4, 300), ld.Sphere(10**4)], ids=str)
@pytest.mark.parametrize(
    "build", [lambda x: ld.PlantedDirection(ld.Rademacher(), x, 1000), lambda x: ld.TensorPCA(9, x)]
)
def test_forced_methods_agree(build, prior):
    methods = ["direct", "blocks", "tail_bound"]
    results = [ld.advantage(build(prior), 160, digits=12, method=method) for method in methods]
    assert [result.method for result in results] == methods and len({str(result.excess) for result in results}) == 1
    grid_value = 10 ** ld.table(build(prior), D=160, method="grid").log10_excess[0]
    assert grid_value == pytest.approx(float(results[0].excess), rel=1e-10)


@pytest.mark.parametrize(
    ("model", "D", "method", "message"),
    [
        (ld.PlantedClique(100, 10), 8, "blocks", "those that do: 'direct'"),
        (ld.PlantedClique(100, 10), math.inf, "direct", "those that do: 'infinite'"),
        (ld.PlantedClique(100, 10), 8, "fastest", "method"),
        (ld.TensorPCA(1000, ld.Sphere(10)), 200, "tail_bound", "not proved negligible"),
    ],
)
def test_forced_method_is_never_replaced(model, D, method, message):
    with pytest.raises(ld.LowdegError, match=message):
        ld.advantage(model, D, method=method)
