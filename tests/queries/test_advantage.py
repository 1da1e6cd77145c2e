import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from fractions import Fraction

import flint
import mpmath
import oracles
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import laws, sizes

import lowdeg as ld
from benchmarks.baselines import evaluate_with_flint
from lowdeg._numeric.balls import use_precision
from lowdeg._numeric.decimal_rounding import Digits

SPARSE = ld.PlantedDirection(ld.SparseRademacher("rho"), ld.Sphere("d"), "n")


def build_model(law, d, n):
    return ld.PlantedDirection(law, ld.Sphere(d), n)


@pytest.mark.slow
@given(laws, sizes, sizes, st.integers(0, 40), st.integers(1, 60))
def test_bounds_contain_exact_value(law, n, d, D, digits):
    oracles.assert_proved(
        ld.advantage(build_model(law[0], d, n), D, digits=digits), oracles.compute_exact_excess(law[1], d, n, D)
    )


@pytest.mark.slow
@settings(max_examples=12)
@given(laws, st.sampled_from([5, 17, 300, 10**5]), st.sampled_from([3, 100, 10**4, 10**9]), st.integers(241, 250))
def test_bounds_contain_exact_value_with_truncated_tails(law, n, d, D):
    oracles.assert_proved(
        ld.advantage(build_model(law[0], d, n), D, digits=12), oracles.compute_exact_excess(law[1], d, n, D)
    )


@given(laws, sizes, sizes, st.integers(0, 600), st.integers(1, 300), sizes)
def test_excess_is_monotone_in_degree_and_row_count(law, n, d, D, more_degree, more_rows):
    lower = ld.advantage(build_model(law[0], d, n), D).excess_bounds[0]
    assert lower <= ld.advantage(build_model(law[0], d, n), D + more_degree).excess_bounds[1]
    assert lower <= ld.advantage(build_model(law[0], d, n + more_rows), D).excess_bounds[1]


@pytest.mark.parametrize(
    ("rho", "n", "d"),
    [
        (Fraction(1, 100), 10**1000, 10**700),
        (Fraction(1, 7), 1, 10**200),
        (Fraction(1, 10**900), 10**1000, 3),
    ],
    ids=["huge", "tiny", "sparse"],
)
def test_degree_four_closed_form(rho, n, d):
    result = ld.advantage(SPARSE, 4, rho=rho, n=n, d=d, digits=1000)
    oracles.assert_proved(result, n * (1 / rho - 3) ** 2 / (8 * d * (d + 2)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rho", "n", "d", "D", "digits"),
    [
        (Fraction(1, 100), 10**6, 10**5, 4000, 30),
        (Fraction(1, 3), 10**9, 10**3, 2001, 30),
        (Fraction(1, 10), 10**6, 10**6, 3000, 30),
        (Fraction(1, 50), 100, 1000, 3000, 30),
        (Fraction(1, 4), 7, 5, 3000, 30),
        (Fraction(1, 10**9), 10**6, 10**12, 1500, 30),
        (Fraction(1, 7), 10**1000, 10**500, 300, 30),
        (Fraction(1, 7), 10**12, 10**7, 3600, 1000),
    ],
    ids=range(8),
)
def test_long_sums_match_flint_series_power(rho, n, d, D, digits):
    lower, upper = ld.advantage(SPARSE, D, rho=rho, n=n, d=d, digits=digits).excess_bounds
    expected = evaluate_with_flint(rho, n, d, D, digits + 20)
    assert lower.to_ball() <= expected <= upper.to_ball()


@pytest.mark.slow
@pytest.mark.parametrize(("beta", "n", "d"), [("0.5", 10**9, 10**8), ("-0.8", 10**8, 10**8), ("1", 10**9, 10**9)])
def test_spiked_wishart_closed_form_at_high_degree(beta, n, d):
    """phi**n = (1 - beta^2 t^2)^(-n/2), whose coefficients have a simple ratio."""
    D = 120_000
    result = ld.advantage(build_model(ld.Gaussian(0, f"1 + {beta}"), d, n), D, digits=30)
    with mpmath.workdps(60):
        term, total, square = mpmath.mpf(1), 0, mpmath.mpf(beta) ** 2
        for k in range(0, D, 2):
            term = term * square * ((n + k) * (k + 1)) / ((k + 2) * (d + k))
            total += term
        assert result.excess_bounds[0] <= total <= result.excess_bounds[1]
        assert abs(result.terms[D] / term - 1) < 1e-29


def test_shifted_mean_closed_form_at_degree_one_million():
    """phi**n = exp(n t), and for d = 1 the overlap is +-1."""
    result = ld.advantage(build_model(ld.Gaussian(1, 1), 1, 400_001), 10**6, digits=40)
    with mpmath.workdps(60):
        assert result.excess_bounds[0] <= mpmath.cosh(400_001) - 1 <= result.excess_bounds[1]


@pytest.mark.parametrize(
    ("law", "D"),
    [
        (ld.Rademacher(), 3),
        (ld.Rademacher(), 0),
        (ld.SparseRademacher("1/3"), 5),
        (ld.SparseRademacher("sqrt(2) * sqrt(8) / 12"), 5),
        (ld.Gaussian(0, 1), 10**6),
        (ld.BernoulliGaussian(1), 10**6),
        (ld.Gaussian("sqrt(2)", 7).standardized(), 10**6),
        (ld.Discrete([0, 1], [0.5, 0.5]).smoothed(1), 10**6),
    ],
    ids=repr,
)
def test_zero_excess_is_exact(law, D):
    result = ld.advantage(build_model(law, 10, 10**1000), D)
    assert (result.excess, result.squared, result.value, result.excess_bounds) == (0, 1, 1, (0, 0))


def test_near_cancellation_in_weight():
    rho = Fraction(1, 3) + Fraction(1, 10**500)
    for D in (4, 300):
        result = ld.advantage(SPARSE, D, rho=rho, n=10, d=10**2000)
        assert Decimal(str(result.excess)) == oracles.to_digits(10 * (1 / rho - 3) ** 2 / (8 * 10**4000), 15)


@pytest.mark.parametrize(("d", "D"), [(10**15, 4), (10**100, 4), (10**500, 5)], ids=range(3))
def test_rounding_near_tie(d, D):
    """The excess at D = 4 is n / (2 d (d + 2))."""
    tie_row_count = d * (d + 2) // 4
    printed = [
        str(ld.advantage(build_model(ld.Rademacher(), d, tie_row_count + step), D, digits=2).excess) for step in (-1, 1)
    ]
    assert printed == ["0.12", "0.13"]


def test_weight_count_limit_raises():
    with pytest.raises(ld.CertificationError, match="D must be at most 20000"):
        ld.advantage(build_model(ld.Rademacher(), 3, 5), 10**6)


@pytest.mark.slow
def test_terms_match_exact_values():
    moment = oracles.build_mixture_moments([Fraction(1, 2)], [2], [1])
    expected = oracles.compute_exact_terms(
        oracles.compute_weights_from_moments(moment, 420), oracles.compute_sphere_moments(500, 420), 100
    )
    terms = ld.advantage(build_model(ld.Gaussian(0.5, 2), 500, 100), 420, digits=20).terms
    assert Decimal(str(terms[-2 - 1])) == oracles.to_digits(expected[418], 20)
    assert [Decimal(str(term)) for term in terms] == [oracles.to_digits(term, 20) for term in expected]
    assert terms[:2] == [1, 0]
    with pytest.raises(IndexError, match="0 to 420"):
        terms[421]


def test_result_formatting_and_pickle_round_trip():
    result = ld.advantage(build_model(ld.Rademacher(), 1000, 10**6), 4, digits=80)
    digits = str(oracles.to_digits(Fraction(500, 1002), 80))
    assert digits in str(result) and digits in result._repr_html_() and f"{result.excess}" == digits
    assert isinstance(result.excess, mpmath.mpf) and result.certified
    assert f"{result.excess:.3e}" == "4.990e-1"
    assert str(pickle.loads(pickle.dumps(result))) == str(result)
    lower, upper = (Fraction(str(bound)) for bound in result.excess_bounds)
    assert lower < Fraction(500, 1002) < upper
    with mpmath.workdps(100):
        assert abs(result.value**2 * 1002 / 1502 - 1) < 1e-80


def test_formatting_of_exponent_beyond_double_precision():
    with use_precision(200):
        assert str(Digits.from_ball(flint.arb(10) ** 10**17 * 2 / 3, 6)) == f"6.66667e+{10**17 - 1}"


@pytest.mark.slow
def test_thread_safety_and_unchanged_global_precision(monkeypatch):
    cases = [(Fraction(1, q), D, digits) for q in (7, 90) for D in (20, 600) for digits in (5, 30, 200)] * 3
    expected = [evaluate_with_flint(rho, 10**6, 10**4, D, digits + 20) for rho, D, digits in cases]
    monkeypatch.setattr(flint.ctx, "prec", 17)
    monkeypatch.setattr(flint.ctx, "cap", 3)
    monkeypatch.setattr(mpmath.mp, "dps", 4)

    def evaluate_case(case):
        rho, D, digits = case
        ld.table(SPARSE, D=D, rho=rho, n=[10, 10**6], d="n**0.7")
        return ld.advantage(SPARSE, D, rho=rho, n=10**6, d=10**4, digits=digits)

    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(evaluate_case, cases))
    assert (flint.ctx.prec, flint.ctx.cap, mpmath.mp.dps) == (17, 3, 4)
    for result, expected_ball in zip(results, expected, strict=True):
        lower, upper = map(oracles.to_fraction, result.excess_bounds)
        assert result.excess_bounds[0].to_ball() <= expected_ball <= result.excess_bounds[1].to_ball()
        assert upper - lower < lower / 10**result.digits


def test_progress_is_monotone_and_completes():
    fractions = []
    ld.advantage(SPARSE, 4000, rho=0.01, n=1e6, d=1e5, progress=fractions.append)
    assert len(set(fractions)) > 3 and fractions == sorted(fractions) and fractions[0] >= 0 and fractions[-1] == 1


@pytest.mark.slow
def test_numeric_queries_import_no_heavy_library():
    program = (
        "import sys; from lowdeg.cli import main;"
        "main(['table', '--mu', 'Discrete([-1, 3], [0.7, 0.3]).standardized()', '--mu', 'SparseRademacher(n**-0.25)',"
        "'-n', '1e30', '-d', 'n**0.55', '-D', '4,log(n)**2']);"
        "print({'sympy', 'pandas', 'scipy', 'matplotlib'} & set(sys.modules))"
    )
    output = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert "4772" in output and output.endswith("set()\n")
