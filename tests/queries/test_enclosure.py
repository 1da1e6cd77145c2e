import pickle
from fractions import Fraction

import mpmath
import oracles
import pytest
import strategies
from flint import arb
from hypothesis import given, settings
from hypothesis import strategies as st

import lowdeg as ld
from lowdeg._engines import enclosure
from lowdeg._numeric.balls import use_precision
from lowdeg._numeric.decimal_rounding import Digits

FAMILY = ld.PlantedDirection(ld.SparseRademacher("rho"), ld.Sphere("d"), "n")
priors = st.one_of(
    strategies.sizes.map(ld.Sphere),
    strategies.sizes.map(ld.Hypercube),
    st.builds(lambda d, s: ld.SparseNonnegative(d + s, s), strategies.sizes, st.integers(1, 40)),
)


def assert_contains(bounds, model, D):
    low, high = ld.advantage(model, D, digits=30).excess_bounds
    assert bounds.lower <= high
    assert low <= bounds.upper


@pytest.mark.slow
@settings(max_examples=40)
@given(strategies.laws, strategies.sizes, strategies.sizes, st.integers(0, 90))
def test_enclosure_contains_exact_sum(law, d, n, D):
    lower, upper = ld.enclose(ld.PlantedDirection(law[0], ld.Sphere(d), n), D)
    assert Fraction(str(lower)) <= oracles.compute_exact_excess(law[1], d, n, D) <= Fraction(str(upper))


@pytest.mark.slow
@settings(max_examples=250)
@given(strategies.laws, priors, strategies.sizes, st.integers(65, 500))
def test_range_bounds_contain_full_sum(law, prior, n, D):
    """Disable the longer partial sums, so that every term above degree 64 comes from the range bounds."""
    model = ld.PlantedDirection(law[0], prior, n)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(enclosure, "evaluate_excess_within_budget", lambda *_: None)
        bounds = ld.enclose(model, D)
    assert mpmath.isfinite(bounds.upper)
    assert_contains(bounds, model, D)


@pytest.mark.parametrize("d", [10**8, 3 * 10**9, 10**10, 10**13])
def test_enclosure_contains_sum_at_degree_one_million(d):
    model = FAMILY.at(rho=0.01, n=10**12, d=d)
    assert_contains(ld.enclose(model, 10**6), model, 10**6)


@pytest.mark.parametrize("D", [10**8, 10**15])
def test_enclosure_is_tight_in_bounded_region(D):
    lower, upper = map(oracles.to_fraction, ld.enclose(FAMILY, D, rho=1e-10, d=1e39, n=1e40))
    head = oracles.compute_exact_excess(oracles.build_sparse_moments(Fraction(1, 10**10)), 10**39, 10**40, 12)
    assert lower <= head * (1 + Fraction(1, 10**30)) <= upper <= lower * (1 + Fraction(1, 10**14))


def test_enclosure_matches_wishart_limit():
    # Wishart with beta^2 n / d = 1/4 has Adv^2 -> (1 - 1/4)^(-1/2), up to terms of order 1 / n.
    lower, upper = ld.enclose(ld.PlantedDirection(ld.Gaussian(0, 1.5), ld.Sphere(10**40), 10**40), 10**15)
    assert [float(lower), float(upper)] == pytest.approx([0.75**-0.5 - 1] * 2, rel=1e-14)


@pytest.mark.parametrize(("alpha", "delta"), [(0.25, 0.2), (0.25, 0.375), (0.1, 0.3), (0, 0.5)])
def test_threshold_exponent_depends_on_degree(alpha, delta):
    threshold_exponent = 0.5 + alpha + delta / 2
    scaling = {"n": 1e40, "rho": f"n**-{alpha}", "D": f"n**{delta}", "d": "n**beta"}
    frame = ld.table(FAMILY, bounds=True, beta=[threshold_exponent - 0.02, threshold_exponent + 0.02], **scaling)
    assert frame.log10_lower[0] > 1e6
    assert frame.log10_upper[0] == pytest.approx(frame.log10_lower[0], rel=1e-3)
    assert frame.log10_upper[1] < -1


def test_hypercube_enclosure_above_moment_limit():
    lower, upper = ld.enclose(ld.PlantedDirection(ld.Uniform(), ld.Hypercube(10**22), 10**40), 10**12)
    assert 1e12 < mpmath.log10(lower) <= mpmath.log10(upper) < mpmath.log10(lower) + 100


def test_missing_weight_bound_gives_infinite_upper_bound():
    model = ld.PlantedDirection(ld.FromMoments(oracles.build_sparse_moments(1)), ld.Sphere(10**9), 10**6)
    bounds = ld.enclose(model, 10**8)
    assert bounds.upper == mpmath.inf
    assert "no bound on its Hermite weights" in bounds.reason
    assert bounds.reason in str(bounds)
    assert float(bounds.lower) == pytest.approx(10**6 / (2 * 10**18), rel=1e-6)
    assert pickle.loads(pickle.dumps(bounds)).reason == bounds.reason
    assert ld.table(model, D=10**8, bounds=True).note[0] == bounds.reason


def test_null_model_has_zero_excess():
    assert ld.enclose(ld.PlantedDirection(ld.Gaussian(0, 1), ld.Sphere(5), 10**9), 10**12) == (0, 0)


@pytest.mark.parametrize("power", [10**7, 10**17 + 1, -(10**25) - 3])
def test_large_bounds_round_outward(power):
    with use_precision(400):
        value = arb(10) ** power * 2 / 3
    printed = [str(Digits.from_ball(value, 4, side)) for side in ("down", "up")]
    assert printed == [f"6.666e{power - 1:+d}", f"6.667e{power - 1:+d}"]


def test_invalid_enclosure_arguments_raise():
    with pytest.raises(ld.LowdegError, match="D must be at most"):
        ld.enclose(FAMILY, 1e31, rho=1, d=1, n=1)
    with pytest.raises(ld.LowdegError, match="no moment of order 200"):
        ld.enclose(ld.PlantedDirection(ld.StudentT(200), ld.Sphere(5), 5), 10**8)
    with pytest.raises(ld.LowdegError, match="one or the other"):
        ld.table(FAMILY, D=4, rho=1, d=1, n=1, bounds=True, digits=5)
