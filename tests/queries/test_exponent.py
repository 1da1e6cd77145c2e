from fractions import Fraction

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog
from sympy import Rational

import lowdeg as ld
from lowdeg._numeric.polyhedra import Region

FAMILY = ld.PlantedDirection(ld.SparseRademacher("rho"), ld.Sphere("d"), "n")
POWERS = {"rho": "n**-alpha", "d": "n**beta"}
alpha, beta, sigma = sympy.symbols("alpha beta sigma")


@pytest.mark.parametrize(
    ("a", "b", "D", "expected"),
    [
        ("1/4", "1/2", 12, "3/2"),
        ("1/4", "9/10", 12, "-3/10"),
        ("3/4", "9/10", 12, "31/10"),
        ("3/4", "13/10", 4, "-1/10"),
        ("3/4", "13/10", 6, "1/10"),
        ("3/4", "13/10", 12, "7/10"),
    ],
)
def test_sparse_vector_exponent(a, b, D, expected):
    assert ld.exponent(FAMILY, D, alpha=a, beta=b, **POWERS) == Rational(expected)
    assert ld.exponent(FAMILY, D, **POWERS).subs({alpha: Rational(a), beta: Rational(b)}) == Rational(expected)


LAWS = [
    ld.SparseRademacher("n**-a / 3"),
    ld.BernoulliGaussian("n**-a").smoothed(0.5),
    ld.Gaussian(0, "1 + n**-a"),
    ld.Gaussian("n**-a", "1 - n**(-2*a)"),
    ld.SparseRademacher("1 / (3 + n**-a)"),
    ld.Discrete([0, 1], ["1 - n**-a", "n**-a"]).standardized(),
    ld.Rademacher().smoothed("1 - n**-a"),
    ld.Gaussian("sqrt(1 + n**-a)", "n**(a - 1/2)"),
]


PRIORS = [
    ld.Sphere("n**b"),
    ld.Hypercube("2 * n**b"),
    ld.SparseSigned("n**b", "n**(b/4)"),
    ld.SparseNonnegative("n**b", "n**(3*b/4)"),
]


@pytest.mark.slow
@pytest.mark.parametrize("mu", LAWS, ids=str)
@settings(max_examples=20)
@given(prior=st.sampled_from(PRIORS), a=st.integers(1, 12), b=st.integers(2, 20), D=st.integers(4, 11))
def test_exponent_matches_numeric_slope(mu, prior, a, b, D):
    family, values = ld.PlantedDirection(mu, prior, "n"), {"a": Fraction(a, 10), "b": Fraction(b, 10)}
    small, large = ld.table(family, D=D, n=[10**200, 10**400], **values).log10_excess
    exponent = ld.exponent(family, D, **values)
    assert float(exponent) == pytest.approx((large - small) / 200, abs=1e-9)
    # A symbolic result is undefined only on hyperplanes, where a weight may cancel.
    assert ld.exponent(family, D).subs({name: Rational(x) for name, x in values.items()}) in (exponent, sympy.nan)


@pytest.mark.parametrize("n", [1, 2, 3, 50])
def test_constant_n_limits_row_count(n):
    values = {"rho": "d**-0.6", "n": n}
    small, large = ld.table(FAMILY, D=12, d=[10**200, 10**400], **values).log10_excess
    assert float(ld.exponent(FAMILY, 12, growing="d", **values)) == pytest.approx((large - small) / 200, abs=1e-9)
    # Here b_j = d^(2j) / j!, so every way to share the degree among the rows is tied, if there are two rows.
    shifted = ld.PlantedDirection(ld.Gaussian("d", 1), ld.Sphere("d"), n)
    term = ld.leading_term(shifted, 6, growing="d")
    assert (term.exponent, term.is_tied) == (9, n > 1)


def test_weight_cancellation_gives_piecewise_exponent():
    family = ld.PlantedDirection(ld.Gaussian(0, "1 + n**-alpha - n**-beta / 2"), ld.Sphere("n"), "n")
    result = ld.exponent(family, 2)
    assert [result.subs({alpha: a, beta: b}) for a, b in ((1, 2), (3, 2), (1, 1))] == [-2, -4, sympy.nan]
    equal = ld.PlantedDirection(ld.Gaussian(0, "1 + n**-alpha - n**-beta"), ld.Sphere("n"), "n")
    assert ld.exponent(equal, 8, alpha=1, beta=1) == -sympy.oo


def test_leading_terms():
    n, d, rho = sympy.symbols("n d rho")
    term = ld.leading_term(FAMILY, 8, rho="n**(-1/4)", d="n**(1/2)")
    b4, m8 = (1 / rho - 3) ** 2 / 24, 105 / (d * (d + 2) * (d + 4) * (d + 6))
    assert sympy.simplify(term.expression - n * (n - 1) / 2 * b4**2 * m8) == 0
    assert (term.rows, term.degree, term.exponent, term.is_tied) == ((4, 4), 8, 1, False)
    assert ld.leading_term(FAMILY, 8, rho="n**(-1/4)", d="n**(3/4)").is_tied
    terms = ld.leading_terms(FAMILY, 12, **POWERS)
    for point in ({alpha: Rational(a, 7), beta: Rational(b, 11)} for a in (1, 3, 6) for b in (1, 6, 13)):
        (leader,) = [term for term in terms if term.region.subs(point)]
        assert leader.exponent.subs(point) == max(term.exponent.subs(point) for term in terms)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ld.exponent(FAMILY, "log(n)", rho=0.1, d="n"), "constant D"),
        (lambda: ld.exponent(FAMILY, 10**4, rho=0.1, d="n"), "at most"),
        (lambda: ld.exponent(FAMILY, 8, rho=0.1, d="n / log(n)"), "cannot be decided"),
        (lambda: ld.exponent(FAMILY, 8, rho=0.1, d="n**(a*b)"), "linear"),
        (lambda: ld.exponent(FAMILY, 8, d="n"), "no value for rho"),
        (lambda: ld.exponent(FAMILY, 8, rho="n**0.5", d="n"), "rho must be"),
        (lambda: ld.exponent(FAMILY, 8, rho=0.1, d="5 + 1/n"), "must grow"),
        (lambda: ld.exponent(FAMILY, 8, rho=0.1, d=5, n=9), "takes no value"),
        (lambda: ld.leading_term(FAMILY, 8, **POWERS), "leading_terms"),
        (lambda: ld.leading_term(FAMILY, 3, rho=0.1, d="n"), "exactly zero"),
        (lambda: ld.boundary(FAMILY, "d", D=8, **POWERS), "not a named exponent"),
        (lambda: ld.boundary(FAMILY, "beta", D=3, **POWERS), "exactly zero"),
        (lambda: ld.boundary(FAMILY, "alpha", D=8, rho="n**-alpha", d=9), "grows throughout"),
    ],
)
def test_undecidable_or_invalid_scalings_raise(call, message):
    with pytest.raises(ld.LowdegError, match=message):
        call()


def has_interior(forms):
    """Return whether all `forms` can be positive at once, by maximizing their smallest value in a linear program."""
    forms = np.array(forms, dtype=float)
    margins = np.c_[-forms[:, 1:], np.ones(len(forms))]
    return -linprog([0, 0, 0, -1], margins, forms[:, 0], bounds=[(None, None)] * 3 + [(None, 1)]).fun > 1e-9


forms = st.tuples(*[st.integers(-3, 3)] * 4)


@pytest.mark.slow
@given(st.lists(forms, min_size=1, max_size=5), st.sets(forms, min_size=2, max_size=7))
def test_regions_match_linear_programming(constraints, candidates):
    region = Region.from_dimension(4).intersect_half_spaces(constraints)
    assert (region is not None) == has_interior(constraints)
    if region is not None:
        margins = {x: [np.subtract(x, y) for y in candidates - {x}] for x in candidates}
        assert set(region.find_maximal_forms(candidates)) == {
            x for x in candidates if has_interior(constraints + margins[x])
        }


def test_declared_domain_needs_no_trial_model(monkeypatch):
    monkeypatch.delattr("lowdeg.queries.asymptotics.exponent._TRIAL_DIGITS")
    family = ld.PlantedDirection(ld.SparseRademacher("n**-alpha"), ld.SparseSigned("n", "n**sigma"), "n")
    terms = ld.leading_terms(family, 4)
    for point, is_valid in (((1, "1/3"), True), ((-1, "1/3"), False), ((1, 2), False), ((1, -1), False)):
        values = dict(zip((alpha, sigma), map(Rational, point), strict=True))
        assert any(term.region.subs(values) for term in terms) == is_valid
