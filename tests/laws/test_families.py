"""Individual families of laws, and the validation of their arguments."""

import math
import re
from fractions import Fraction

import catalogue
import numpy as np
import oracles
import pytest
import sympy
import sympy.stats
from scipy import stats

import lowdeg as ld
from lowdeg._expressions.operations import substitute
from tests.laws.helpers import REAL_LINE, compute_advantage


@pytest.mark.parametrize("m", [1, 2, 7, 40])
def test_gauss_hermite_first_weight_degree(m):
    assert ld.GaussHermite(m).hermite_weights(2 * m)[1:] == [0] * (2 * m - 1) + [Fraction(1, math.comb(2 * m, m))]


def test_algebraic_atoms_give_exact_zeros():
    atoms = [f"{sign}sqrt(3 {inner} sqrt(6))" for inner in "+-" for sign in ("-", "")]
    weights = [f"(3 {inner} sqrt(6)) / 12" for inner in "--++"]
    law = ld.Discrete(atoms, weights)
    assert compute_advantage(law, 7, n=10**1000).excess == 0
    oracles.assert_proved(
        compute_advantage(law, 12),
        oracles.compute_exact_excess(catalogue.compute_four_point_rule_moment, 1000, 10**6, 12),
    )


def test_degree_300_weight_matches_probabilists_hermite():
    assert ld.Discrete([20], [1]).hermite_weights(300)[300] == sympy.hermite_prob(300, 20) ** 2 / sympy.factorial(300)


def test_heavy_tails_at_high_degree():
    oracles.assert_proved(
        compute_advantage(ld.Laplace(), 260, n=50),
        oracles.compute_exact_excess(catalogue.compute_laplace_moment, 1000, 50, 260),
    )


@pytest.mark.parametrize(
    ("create_law", "order"),
    [
        (lambda: ld.StudentT(5), 5),
        (lambda: ld.StudentT(4.5).standardized(), 5),
        (lambda: ld.Mixture([ld.StudentT(7), ld.Uniform()], [0.5, 0.5]), 7),
        (lambda: ld.FromMoments([1, 0, 1, 0, 3]), 5),
        (lambda: ld.FromDensity("1 / (pi * (1 + x**2))", REAL_LINE), 1),
        (lambda: ld.FromDensity(lambda x: 3 / float(x) ** 4, (1, math.inf)), 3),
        (lambda: ld.as_law(stats.t(5)), 5),
        (lambda: ld.as_law(stats.cauchy()), 1),
        (lambda: ld.as_law(stats.pareto(3.5)), 4),
        (lambda: ld.as_law(stats.fisk(4)), 4),
        (lambda: ld.as_law(stats.zipf(6)), 5),
        (lambda: ld.as_law(sympy.stats.StudentT("t", 5)), 5),
    ],
)
def test_missing_moment_error_names_order(create_law, order):
    with pytest.raises(ld.LowdegError, match=f"order {order}"):
        compute_advantage(create_law(), 8)


@pytest.mark.parametrize("law", [ld.Gaussian(1e20, 1).standardized(), ld.SparseRademacher("1e-700")], ids=str)
def test_law_beyond_double_precision_is_not_sampled(law):
    with pytest.raises(ld.LowdegError, match="double"):
        law.sample(3, 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ld.FromMoments([0, 1, 0, 3]), "the first must be 1"),
        (lambda: ld.FromMoments([1, 2, 1]), "order 2 cannot be 1"),
        (lambda: ld.FromMoments([1, 0, 1, 0, 0.5]), "order 4 cannot be 0.5"),
        (lambda: ld.FromMoments([1, 0, 1, 0, 1, 0, 2]), "order 6 cannot be 2"),
        (lambda: ld.FromMoments([1, "1/3", "1/9", 1]), "order 3 cannot be 1"),
        (
            lambda: compute_advantage(ld.FromMoments(lambda k: 0 if k % 2 else min(k + 1, 3)), 8),
            "no law has these moments",
        ),
        (lambda: ld.FromMoments([1, 0, 1]).truncated(1), "cannot be truncated"),
        (lambda: ld.FromDensity("exp(-x**2)", REAL_LINE), "is 1.772453851, not 1"),
        (lambda: ld.FromDensity("x", (0, 1)), "is 0.5, not 1"),
        (lambda: ld.FromDensity("4 * x - 1", (0, 1)), "negative at x"),
        (lambda: ld.FromDensity("1", (0, math.inf)), "is infinite"),
        (lambda: ld.FromDensity("1", (1, 0)), "strictly increasing"),
        (lambda: ld.StudentT(2), "df must be above 2"),
        (lambda: ld.Rademacher().truncated(0.5), "has no mass within 0.5"),
        (lambda: ld.Mixture([ld.Uniform(), 3], [0.5, 0.5]), "laws[1] must be a law"),
        (lambda: ld.Empirical([1, math.nan]), "samples[1] = nan"),
        (lambda: ld.Empirical(np.ones((2, 2))), "one list or column"),
        (lambda: ld.as_law(stats.gamma), "needs its parameters"),
        (lambda: ld.as_law(stats.norm(0, -1)), "outside their range"),
        (lambda: ld.as_law(stats.norm([0, 1])), "array parameters"),
        (lambda: ld.as_law([1, 2]), "Empirical takes samples"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_input_error_message(call, message):
    with pytest.raises(ld.LowdegError, match=re.escape(message)):
        call()


@pytest.mark.parametrize(
    ("description", "values", "expected"),
    [
        (ld.SparseRademacher("a").smoothed(0.5), ["1/2", 2], [True, False]),
        (ld.StudentT("a"), [3, 2], [True, False]),
        (ld.Laplace().truncated("a"), [1, -1], [True, False]),
        (ld.Discrete([0, 1], ["a", "1 - a"]), [0, 1, -1, 2], [True, True, False, False]),
        (ld.LinearLink("a"), [0, -1], [True, False]),
        (ld.SparseSigned(5, "a"), [1, 5, 0, 6], [True, True, False, False]),
    ],
    ids=lambda value: "" if isinstance(value, list) else repr(value),
)
def test_declared_constraints_describe_valid_range(description, values, expected):
    def is_valid(value):
        bindings = {"a": Fraction(value)}
        slacks = [(substitute(x, bindings), is_strict) for x, is_strict in description._iterate_constraints()]
        return all(slack > 0 if is_strict else slack >= 0 for slack, is_strict in slacks)

    assert [is_valid(value) for value in values] == expected


@pytest.mark.parametrize(
    ("base", "documented"),
    [
        (ld.Law, "moment standardized smoothed truncated sample hermite_weights kernel"),
        (ld.Link, "hermite_weights kernel sample posterior"),
        (ld.Prior, "overlap_moments sample expect dimension unit_norm"),
    ],
)
def test_base_class_has_no_undocumented_public_attribute(base, documented):
    expected = {"at", "free_parameters", "float_tolerance", *documented.split()}
    assert {name for name in dir(base) if not name.startswith("_")} == expected
