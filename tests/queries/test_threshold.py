import math
import pickle
from fractions import Fraction
from itertools import pairwise
from math import isqrt

import mpmath
import oracles
import pytest
import strategies
from hypothesis import HealthCheck, assume, given, reject, settings
from hypothesis import strategies as st

import lowdeg as ld
from lowdeg._expressions.monotonicity import prove_direction
from lowdeg._expressions.operations import substitute
from lowdeg._expressions.parser import parse_expression
from lowdeg._expressions.signs import compute_sign

FAMILY = ld.PlantedDirection(ld.SparseRademacher("rho"), ld.Sphere("d"), "n")
SIGNS = ld.PlantedDirection(ld.Rademacher(), ld.Sphere("d"), "n")


def compute_sparse_excess(rho, d, n, D):
    return oracles.compute_exact_excess(oracles.build_sparse_moments(rho), d, n, D)


def assert_sides(crossing, compute_excess, level=1):
    assert crossing.lower < crossing.upper
    assert (compute_excess(crossing.lower) > level) != crossing.rising
    assert (compute_excess(crossing.upper) > level) == crossing.rising


@pytest.mark.slow
@settings(max_examples=40)
@given(strategies.laws, strategies.sizes, st.integers(1, 30), st.sampled_from(["d", "n"]), st.integers(-6, 6))
def test_count_bracket_is_adjacent_and_contains_crossing(law, size, D, unknown, level_exponent):
    (mu, moment), other, level = law, "dn".replace(unknown, ""), Fraction(10) ** level_exponent
    family = ld.PlantedDirection(mu, ld.Sphere("d"), "n")
    result = ld.crossings(family, unknown, D=D, excess=level, **{other: size})

    def compute_excess(value):
        return oracles.compute_exact_excess(moment, D=D, **{unknown: value, other: size})

    assert result.monotone
    assert len(result) <= 1
    for crossing in result:
        assert crossing.upper - crossing.lower == 1
        assert_sides(crossing, compute_excess, level)
    if not result:
        assert [compute_excess(value) > level for value in (1, 10**100)] == [result.starts_above] * 2


def test_two_hundred_digit_count_is_exact():
    # At D = 4 the excess is n / (2 d (d + 2)).
    n = 10**401
    assert ld.threshold(SIGNS, "d", D=4, n=n).lower == isqrt(n // 2 + 1) - 1


def test_excess_equal_to_level_is_not_above():
    crossing = ld.threshold(SIGNS, "n", D=4, d=7)
    assert (crossing.lower, crossing.upper) == (2 * 7 * 9, 2 * 7 * 9 + 1)


@pytest.mark.parametrize(("n", "d", "D"), [(10**8, 1000, 4), (10**30, 10**12, 12), (10**90, 10**31, 8)])
def test_crossings_around_narrow_minimum(n, d, D):
    with pytest.raises(ld.NoSingleCrossing, match=r"crosses 1 2 times.*within") as raised:
        ld.threshold(FAMILY, "rho", D=D, n=n, d=d)
    falling, rising = raised.value.crossings
    assert falling.upper <= Fraction(1, 3) <= rising.lower
    for crossing in (falling, rising):
        assert_sides(crossing, lambda rho: compute_sparse_excess(rho, d, n, D))
        assert crossing.upper - crossing.lower <= Fraction(1, 10**15)
        assert not crossing.monotone
        assert "not a proof" in str(crossing)
    assert ld.threshold(FAMILY, "rho", D=D, n=n, d=d, within=("1/3", 1)).upper == rising.upper


def test_narrow_minimum_at_irrational_point():
    result = ld.crossings(FAMILY, "alpha", D=4, n=10**60, d=1000, rho="n**-alpha")
    assert [crossing.rising for crossing in result] == [False, True]
    with mpmath.workdps(80):
        for crossing in result:
            assert_sides(crossing, lambda a: 10**60 * (mpmath.mpf(10) ** (60 * a) - 3) ** 2 / (8 * 1000 * 1002))


def test_minimum_without_sign_change():
    # b_2 = (x - 0.437)^4 / 2, so the excess at D = 2 is 1e8 (x - 0.437)^4.
    family = ld.PlantedDirection(ld.Gaussian(0, "1 + (x - 0.437)**2"), ld.Sphere(5), 10**9)
    assert [float(x.lower) for x in ld.crossings(family, "x", D=2)] == pytest.approx([0.427, 0.447], abs=1e-14)


def test_search_includes_negative_values():
    family = ld.PlantedDirection(ld.Gaussian("m", 1), ld.Sphere(50), 1000)
    negative, positive = ld.crossings(family, "m", D=6)
    assert (negative.lower, negative.upper) == (-positive.upper, -positive.lower)
    assert_sides(
        positive, lambda m: oracles.compute_exact_excess(oracles.build_mixture_moments([m], [1], [1]), 50, 1000, 6)
    )


def test_threshold_in_degree():
    crossing = ld.threshold(FAMILY, "D", rho=0.1, n=1000, d=300)
    assert crossing.upper - crossing.lower == 1
    assert_sides(crossing, lambda D: compute_sparse_excess(Fraction(1, 10), 300, 1000, D))


def test_parameters_depending_on_unknown():
    crossing = ld.threshold(SIGNS, "d", D=8, n="d**3", excess=100)
    assert_sides(crossing, lambda d: compute_sparse_excess(1, d, d**3, 8), 100)
    assert not crossing.monotone
    exponent = ld.threshold(SIGNS, "beta", D=4, n=10**6, d="n**beta")
    assert exponent.monotone
    assert float(exponent.lower) == pytest.approx(mpmath.log10(706.5) / 6, abs=2e-15)


def test_high_degree_threshold_matches_advantage():
    crossing = ld.threshold(FAMILY, "d", D=1000, rho=0.01, n=10**9)
    assert_sides(crossing, lambda d: ld.advantage(FAMILY, 1000, rho=0.01, n=10**9, d=d, digits=30).excess)


def test_moment_limit_restricts_degree_range():
    result = ld.crossings(ld.PlantedDirection(ld.StudentT(9), ld.Sphere(10**6), 100), "D")
    assert (len(result), result.searched) == (0, (0, 8))


def test_table_rows_for_zero_and_two_crossings():
    frame = ld.thresholds(FAMILY, "rho", D=[3, 4], n=10**8, d=1000)
    assert frame[["D", "crossings", "kind"]].to_numpy().tolist() == [
        [3, 0, "below"],
        [4, 2, "falling"],
        [4, 2, "rising"],
    ]
    assert frame.lower.isna().tolist() == [True, False, False]
    for row in frame[1:].itertuples():
        sides = [compute_sparse_excess(Fraction(repr(rho)), 1000, 10**8, 4) > 1 for rho in (row.lower, row.upper)]
        assert sides == [row.kind == "falling", row.kind == "rising"]


def test_derived_count_column_is_integer():
    frame = ld.thresholds(SIGNS, "d", D="log(n)", n=10**6)
    assert (frame.D.dtype.kind, frame.D[0], frame.status[0]) == ("i", 14, "monotone")


def test_threshold_in_exponent_of_large_n():
    # At D = 4 the crossing is at d = sqrt(n / 2) - 1, nearly.
    crossing = ld.threshold(SIGNS, "beta", D=4, n=10**60, d="n**beta")
    assert float(crossing.lower) == pytest.approx(0.5 - mpmath.log10(2) / 120, abs=2e-15)


def test_pickle_round_trip():
    crossing = ld.threshold(SIGNS, "d", D=4, n=10**6)
    assert pickle.loads(pickle.dumps(crossing)) == crossing


@pytest.mark.parametrize(
    ("unknown", "arguments", "message"),
    [
        ("d", {"D": 3, "n": 100}, "no crossing: the excess is at most 1"),
        ("d", {"D": 4, "n": 10**6, "within": (1, 50)}, "no crossing: the excess is above 1"),
        ("dd", {"D": 4, "n": 100}, "cannot solve for 'dd'"),
        ("d", {"D": 4, "n": 100, "d": 3}, "takes no value"),
        ("d", {"n": 100}, "no value for D"),
        ("d", {"D": 4, "n": 0}, "n must be at least 1"),
        ("d", {"D": 4, "n": 100, "within": (9, 2)}, "low < high"),
        ("d", {"D": 4, "n": 100, "within": 5}, "two numbers"),
        ("d", {"D": 4, "n": 100, "excess": 0}, "excess must be above 0"),
    ],
)
def test_invalid_arguments_and_missing_crossings_raise(unknown, arguments, message):
    with pytest.raises(ld.LowdegError, match=message):
        ld.threshold(SIGNS, unknown, **arguments)


formulas = st.recursive(
    st.sampled_from(["x", "x", "2", "(1/3)", "(-3)"]),
    lambda inner: st.one_of(
        st.builds("({} {} {})".format, inner, st.sampled_from("+-*/"), inner),
        st.builds(str.format, st.sampled_from(["({})**2", "({})**-1", "(1/2)**atan({})", "-({})", "round({})"]), inner),
    ),
    max_leaves=5,
)


@pytest.mark.slow
@settings(max_examples=150, suppress_health_check=[HealthCheck.filter_too_much])
@given(formulas, st.booleans())
def test_proved_direction_matches_sampled_values(text, is_nonnegative):
    points = [Fraction(k, 7) for k in (-40, -15, -4, -1, 1, 3, 9, 20, 50) if k > 0 or not is_nonnegative]
    try:
        formula = parse_expression(text)
        values = [substitute(formula, {"x": point}) for point in points]
    except ld.LowdegError:
        reject()
    if (direction := prove_direction([formula], is_nonnegative)) is not None:
        assert {compute_sign(b - a) for a, b in pairwise(values)} <= {0, direction}
    # Hypothesis raises Unsatisfiable if no formula is ever proved to rise or to fall.
    assume(direction in (1, -1))


@pytest.mark.parametrize(
    ("text", "expected_on_nonnegatives", "expected_on_reals"),
    [
        ("2 - x", -1, -1),
        ("(-3) * x + 2", -1, -1),
        ("x**2", 1, None),
        ("3 / (x * (x + 2))", -1, None),
        ("(1/2)**atan(x)", -1, -1),
        ("round(10**x)", 1, 1),
        ("x * (1 - x)", None, None),
    ],
)
def test_direction_of_known_formulas(text, expected_on_nonnegatives, expected_on_reals):
    assert prove_direction([parse_expression(text)], True) == expected_on_nonnegatives
    assert prove_direction([parse_expression(text)], False) == expected_on_reals


def test_disconnected_domain_reports_all_intervals(run_cli):
    family = ld.SpikedWishart("1/x", ld.Sphere(10), 10)
    result = ld.crossings(family, "x", D=4, within=(-30, 0.5))
    assert [(float(x.low), float(x.high), x.starts_above) for x in result.intervals] == [
        (-30, pytest.approx(-1), False),
        (0, 0.5, True),
    ]
    with pytest.raises(ld.NoSingleCrossing, match=r"above 1 at every value tried for 1e-1000 <= x <= 0\.5"):
        ld.threshold(family, "x", D=4, within=(-30, 0.5))
    assert ld.thresholds(family, "x", D=4, within=(-30, 0.5)).kind.tolist() == ["mixed"]
    output = run_cli("threshold x --model 'SpikedWishart(1/x, Sphere(10), 10)' -D 4 --within -30,0.5")[1]
    assert "and above 1" in output


@pytest.mark.parametrize(
    ("beta", "expected"),
    [
        ("0.001 / (x - 0.437)", [0.435, 0.439]),
        ("0.001 / (exp(x) - 2)", [math.log(1.998), math.log(2.002)]),
        ("1 - 8 * (x - 7)**2 * (x - 800)**2 / 793**2", [6.567, 6.75, 7.25, 7.433, 799.567, 799.75, 800.25, 800.433]),
    ],
)
def test_search_covers_narrow_intervals_and_gaps(beta, expected):
    # At D = 2 the excess is 4 beta^2.
    result = ld.crossings(ld.SpikedWishart(beta, ld.Sphere(10), 80), "x", D=2, digits=8, within=(-50, 1000))
    assert [float(x.lower) for x in result] == pytest.approx(expected, abs=5e-4)


@pytest.mark.parametrize(
    ("family", "expected"),
    [
        (ld.PlantedClique(10**30 + 7, "x"), (1, 10**30 + 7)),
        (ld.PlantedDirection(ld.Rademacher(), ld.SparseSigned("x", 10**25 + 3), 5), (10**25 + 3, 10**1000)),
        (ld.SpikedWishart("x", ld.Sphere(10), 80), (Fraction("-0.999"), 10**1000)),
        (ld.PlantedDirection(ld.SparseRademacher("3*x - 7"), ld.Sphere(9), 9), (Fraction("2.34"), Fraction("2.66"))),
        (ld.PlantedDirection(ld.StudentT("x**3"), ld.Sphere(9), 9), (Fraction("1.26"), 10**1000)),
    ],
    ids=["k <= n", "s <= d", "open end", "rational roots", "irrational root"],
)
def test_searched_range_matches_declared_domain(family, expected):
    assert ld.crossings(family, "x", D=2, digits=3).searched == expected


def test_narrow_minimum_at_equal_edge_probabilities():
    # The excess is zero at p = q, which is x = 29/12.
    falling, rising = ld.crossings(ld.PlantedDenseSubgraph(1000, 50, "3*x - 7", 0.25), "x", D=4, digits=3)
    assert falling.upper < Fraction(29, 12) < rising.lower
