import json
from fractions import Fraction

import oracles
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

import lowdeg as ld
from benchmarks.baselines import derive_with_sympy

SPARSE = ld.PlantedDirection(ld.SparseRademacher("rho"), ld.Sphere("d"), "n")
n, d, rho = sympy.symbols("n d rho")


def test_degree_four_factored_form():
    assert ld.formula(SPARSE, 4) == 1 + n * (1 - 3 * rho) ** 2 / (8 * d * rho**2) / (d + 2)


@pytest.mark.slow
def test_one_term_per_degree_matches_sympy_baseline():
    expression = ld.formula(SPARSE, 14)
    assert len(expression.args) == 7
    assert sympy.cancel(expression - derive_with_sympy(14)) == 0


def test_sums_are_in_sympy_canonical_form():
    sums = ld.formula(ld.PlantedDirection(ld.Gaussian("m", "v"), ld.SparseSigned("d", "s"), "n"), 8).atoms(sympy.Add)
    assert len(sums) > 5 and all(total == sympy.Add(*total.args) for total in sums)


def test_values_and_expressions_bind_parameters():
    assert ld.formula(SPARSE, 5, rho="1/3") == 1
    assert sympy.simplify(ld.formula(SPARSE, 4, rho=1, n="d**2") - 1 - d / (2 * (d + 2))) == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    "law",
    [
        ld.BernoulliGaussian("p"),
        ld.Gaussian("q", "p"),
        ld.StudentT("9 + p"),
        ld.Discrete([0, "sqrt(2) * q"], ["1 - p", "p"]).standardized().smoothed("q"),
        ld.Mixture([ld.Exponential().smoothed("q"), ld.Uniform()], ["p", "1 - p"]),
        ld.FromMoments([1, 0, 1, 0, "3 + p", 0, 100, 0, 10**5]),
    ],
    ids=repr,
)
@pytest.mark.parametrize("prior", [ld.Sphere("d"), ld.Hypercube("d"), ld.SparseNonnegative("d", "s")], ids=repr)
def test_formula_matches_numeric_engine_at_rational_points(law, prior):
    family = ld.PlantedDirection(law, prior, "n")
    expression = ld.formula(family, 8)
    share = st.integers(1, 29).map(lambda k: Fraction(k, 30))

    @settings(max_examples=3)
    @given(
        st.fixed_dictionaries(
            {"p": share, "q": share, "n": st.integers(1, 99), "d": st.integers(8, 99), "s": st.integers(1, 8)}
        )
    )
    def assert_matches_at_point(point):
        point = {name: point[name] for name in family.free_parameters}
        value = expression.xreplace({sympy.Symbol(name): sympy.S(x) for name, x in point.items()}) - 1
        lower, upper = map(oracles.to_fraction, ld.advantage(family, 8, digits=30, **point).excess_bounds)
        assert lower <= Fraction(str(value.evalf(120))) <= upper

    assert_matches_at_point()


def test_unsupported_laws_raise():
    for law, cause in [
        (ld.FromDensity("exp(-x)", (0, "inf")), "quadrature"),
        (ld.GaussHermite("m"), "m must be (a whole number|an integer)"),
        (ld.Rademacher().truncated("b"), "depend on b"),
    ]:
        with pytest.raises(ld.LowdegError, match=cause):
            ld.formula(ld.PlantedDirection(law, ld.Sphere("d"), "n"), 4)


def test_command_output_parses_to_formula(run_cli):
    text = run_cli("formula --mu 'SparseRademacher(rho)' -D 8")[1]
    assert sympy.cancel(sympy.sympify(" ".join(text.split()).removeprefix("Adv^2 = ")) - derive_with_sympy(8)) == 0


def test_names_are_escaped_in_latex(run_cli, tmp_path):
    assert run_cli("formula --mu 'Gaussian(my_mean_, 1)' -D 2 -o", tmp_path / "f.tex")[0] == 0
    assert r"\textit{my\_mean\_}" in (tmp_path / "f.tex").read_text()


def test_weights_command_reports_first_degree(run_cli):
    status, output, errors = run_cli("weights --mu 'SparseRademacher(1/3)' -D 6 --format json")
    assert [Fraction(row["weight"]) for row in json.loads(output)] == [1, 0, 0, 0, 0, 0, Fraction(1, 20)]
    assert (status, errors) == (0, "k* = 6.\n")
    assert "k* = 40" in run_cli("weights --mu 'GaussHermite(20)'")[1]
    assert "k* is at most 2" in run_cli("weights --mu 'FromDensity(exp(-abs(x))/2, [-inf, inf])' -D 4")[1]
