"""Laws from scipy.stats, and conversions that SciPy and SymPy share."""

import json
import math
from fractions import Fraction

import mpmath
import numpy as np
import oracles
import pytest
import scipy_reference
import sympy
import sympy.stats
from flint import arb
from scipy import stats

import lowdeg as ld
from lowdeg._numeric.balls import use_precision
from lowdeg._rings.ball import BALL_RING

REFERENCE_MOMENTS = json.loads(scipy_reference.PATH.read_text())


# SciPy approximates these densities, or (jf_skew_t) loses its tail to cancellation.
INEXACT_FAMILIES = {"kstwo": 1e-4, "nchypergeom_wallenius": 1e-6, "jf_skew_t": 1e-7}


NORMAL = stats.Normal()


def create_continuous(low=None, **methods):
    return type("Custom", (stats.rv_continuous,), methods)(a=low, name="custom")


def create_discrete(mass):
    return type("Custom", (stats.rv_discrete,), {"_pmf": lambda self, k: mass(k)})(a=1, name="custom")


def create_model(law):
    return ld.PlantedDirection(law, ld.Sphere(1000), 10**6)


def assert_encloses_moments(law, expected_moments, tolerance):
    """Each error estimate covers the expected value, and is within `tolerance` of the moment's magnitude."""
    with use_precision(128):
        balls = law._compute_hermite_means(len(expected_moments), BALL_RING, Fraction(0), Fraction(0))[1:]
        for order, (ball, text) in enumerate(zip(balls, expected_moments, strict=True), 1):
            expected = arb(str(text))
            assert ball.overlaps(expected * arb(1, 1e-15)), (order, ball, expected)
            assert ball.rad() <= tolerance * (abs(expected) if expected != 0 else 1000), (order, ball)


@pytest.mark.parametrize(
    "distribution",
    [
        *(stats.norm(1, 2), stats.uniform(-1, 3), stats.laplace(1, 0.5), stats.expon(scale=3), stats.t(9, 1, 2)),
        *(stats.arcsine(), stats.beta(2, b=3), stats.chi2(3), stats.f(4, 30), stats.gamma(2.5, -1, 2)),
        *(stats.gennorm(1.5), stats.halfnorm(), stats.invgamma(15), stats.logistic(), stats.lognorm(0.25)),
        *(stats.pareto(20), stats.rayleigh(), stats.semicircular(), stats.triang(0.3), stats.weibull_min(1.5)),
        *(stats.bernoulli(0.2, loc=1), stats.betabinom(7, 2, 3), stats.binom(9, 0.3), stats.geom(0.4)),
        *(stats.hypergeom(20, 7, 5), stats.nbinom(3, 0.4), stats.poisson(2, loc=-1), stats.randint(-2, 5)),
        stats.skellam(2, 3),
    ],
    ids=lambda distribution: distribution.dist.name,
)
def test_scipy_families_have_exact_moments(distribution):
    law = ld.as_law(distribution)
    assert law._is_certified
    if hasattr(distribution.dist, "pmf"):
        points = np.arange(-200.0, 200)
        expected = [distribution.pmf(points) @ points**k for k in range(1, 6)]
    else:
        expected = [distribution.expect(lambda x, k=k: x**k) for k in range(1, 6)]
    assert [float(law.moment(k)) for k in range(1, 6)] == pytest.approx(expected, rel=1e-7, abs=1e-7)


def test_high_moments_are_exact():
    assert ld.as_law(stats.gamma(2)).moment(80) == math.factorial(81)


@pytest.mark.parametrize(
    ("distribution", "moment"),
    [
        (2 * stats.Normal() + 1, lambda k: oracles.compute_gaussian_moment(k, 1, 4)),
        (stats.Uniform(a=0, b=1), lambda k: Fraction(1, k + 1)),
        (stats.make_distribution(stats.gamma)(a=1.0), math.factorial),
        (stats.make_distribution(stats.bernoulli)(p=0.1), lambda k: Fraction(1, 10)),
        (stats.rv_discrete(values=([0, 1, 2], [0.1, 0.2, 0.7])), lambda k: Fraction(2 + 7 * 2**k, 10)),
        (sympy.stats.Die("die", 3), lambda k: Fraction(1 + 2**k + 3**k, 3)),
        (1 - 2 * sympy.stats.Normal("z", 0, 1), lambda k: oracles.compute_gaussian_moment(k, 1, 4)),
        (sympy.stats.Exponential("e", 2), lambda k: Fraction(math.factorial(k), 2**k)),
    ],
    ids=range(8),
)
def test_new_style_and_sympy_distributions(distribution, moment):
    assert [ld.as_law(distribution).moment(k) for k in range(1, 7)] == [moment(k) for k in range(1, 7)]


def test_other_families_use_quadrature():
    for distribution, mean in [(stats.gumbel_r(), mpmath.euler), (stats.zipf(6), mpmath.zeta(5) / mpmath.zeta(6))]:
        law = ld.as_law(distribution)
        assert not law._is_certified and float(law.moment(1)) == pytest.approx(float(mean), rel=1e-11)


def test_reference_covers_every_family():
    base_classes = stats.rv_continuous, stats.rv_discrete
    families = {name for name in stats.__all__ if isinstance(getattr(stats, name), base_classes)}
    assert families == set(scipy_reference.CASES) == set(REFERENCE_MOMENTS)


@pytest.mark.slow
@pytest.mark.parametrize("name", scipy_reference.CASES)
def test_family_matches_reference_moments(name):
    case = scipy_reference.CASES[name]
    law = ld.as_law(getattr(stats, name)(*case.shapes))
    assert_encloses_moments(law, REFERENCE_MOMENTS[name], INEXACT_FAMILIES.get(name, 1e-8))
    if case.missing_order is None:
        assert law._max_degree is None
    else:
        with pytest.raises(ld.LowdegError, match=f"order {case.missing_order}\\b"):
            law.moment(12)
    assert np.isfinite(law.sample(2, 0)).all()


@pytest.mark.parametrize(
    ("distribution", "order"),
    [
        (create_continuous(0, _pdf=lambda self, x: 3 * x**49 * (1 + x**50) ** -0.06 / (1 + x**50)), 3),
        (stats.burr12(500, 0.006), 3),
        (stats.jf_skew_t(1, 1), 2),
        (stats.nct(3, 1), 3),
        (stats.ncf(3, 2, 20), 1),
        (stats.tukeylambda(-0.25), 4),
        (stats.crystalball(40, 3), 2),
        (stats.kappa4(-0.5, 0.5), 4),
        (stats.zipf(2), 1),
        (stats.make_distribution(stats.rel_breitwigner)(rho=3.0), 3),
        (abs(stats.make_distribution(stats.t)(df=3.0)), 3),
        (stats.exp(stats.Logistic()), 1),
        (create_continuous(1, _pdf=lambda self, x: 3 / x**4), 3),
        (create_continuous(1, _cdf=lambda self, x: 1 - x**-3.0), 3),
        (create_continuous(_pdf=lambda self, x: 1.5 / np.pi * np.sinc(x / np.pi) ** 4), 3),
        (create_discrete(lambda k: 1 / (k * (k + 1.0))), 1),
    ],
    ids=range(16),
)
def test_first_missing_order_is_named(distribution, order):
    with pytest.raises(ld.LowdegError, match=f"order {order}\\b"):
        ld.as_law(distribution).moment(8)


@pytest.mark.parametrize(
    ("distribution", "moment", "order", "tolerance"),
    [
        (stats.fisk(4 + 2**-20), lambda k: 1 / mpmath.sinc(mpmath.pi * k / (4 + 2**-20)), 4, 1e-5),
        (stats.zipf(3 + 2**-10), lambda k: mpmath.zeta(3 + 2**-10 - k) / mpmath.zeta(3 + 2**-10), 2, 1e-6),
        (stats.gengamma(0.125, 0.25), lambda k: mpmath.rf(0.125, 4 * k), 4, 1e-10),
        (stats.dweibull(0.25), lambda k: 0 if k % 2 else math.factorial(4 * k), 2, 1e-10),
        (stats.truncnorm(0, np.inf), lambda k: 2 ** (k / 2) * mpmath.gamma((k + 1) / 2) / mpmath.gamma(0.5), 8, 1e-11),
        (stats.logser(1 - 2**-20), lambda k: mpmath.polylog(1 - k, 1 - 2**-20) / mpmath.log(2**20), 4, 1e-10),
        (stats.planck(1e-5), lambda k: 1 / mpmath.expm1("1e-5"), 1, 1e-20),
        (create_continuous(_pdf=lambda self, x: 0.5 * (abs(x) < 1)), lambda k: (k + 1) % 2 / (k + 1), 4, 1e-11),
        (create_continuous(0, _cdf=lambda self, x: -np.expm1(-x)), math.factorial, 2, 1e-3),
        (create_discrete(lambda k: k % 2 * 1.5 * 0.5**k), lambda k: mpmath.mpf(5) / 3, 1, 1e-11),
    ],
    ids=range(10),
)
def test_extreme_parameters_and_subclasses(distribution, moment, order, tolerance):
    with mpmath.workdps(30):
        assert_encloses_moments(ld.as_law(distribution), [moment(k) for k in range(1, order + 1)], tolerance)


@pytest.mark.parametrize(
    "create_law",
    [
        lambda: ld.as_law(stats.truncnorm(-2, 2, loc=170, scale=8)),
        lambda: ld.as_law(stats.truncnorm(-2, 2, loc=1e9, scale=1e-3)),
        lambda: ld.as_law(stats.truncnorm(-2, 2, loc=1e9)).truncated(2e9),
        lambda: ld.as_law(stats.truncate(8 * NORMAL + 170, 154, 186)),
        lambda: ld.as_law(1e9 - 3 * stats.truncate(NORMAL, -2, 2)),
    ],
)
def test_location_and_scale_preserve_accuracy(create_law):
    result = ld.advantage(create_model(create_law().standardized()), 8)
    expected = ld.advantage(create_model(ld.Gaussian(0, 1).truncated(2).standardized()), 8).excess
    assert result.digits >= 9 and abs(result.excess / expected - 1) < 1e-8


def test_discrete_location_preserves_accuracy():
    laws = [ld.as_law(stats.logser(0.6, loc=loc)).standardized() for loc in (0, 10**12)]
    first, second = (ld.advantage(create_model(law), 8) for law in laws)
    assert first.digits == second.digits >= 9 and first.excess == second.excess


@pytest.mark.parametrize(
    ("distribution", "second_moment"),
    [
        (stats.Mixture([NORMAL, NORMAL + 1, 2 * NORMAL]), Fraction(7, 3)),
        (stats.rv_discrete(values=([0, 1, 2], [1 / 3] * 3)), Fraction(5, 3)),
        (stats.rv_histogram(([1, 3], [0, 1, 2])), Fraction(11, 6)),
        (stats.rv_histogram(([1, 1], [0, 1, 3]), density=False)(scale=2), Fraction(28, 3)),
        (stats.rv_histogram(([1, 1], [0, 1, 3]), density=True), 3),
        (stats.kstwobign(), sympy.pi**2 / 12),
        (stats.norm([0.0], [2]), 4),
        (1 - 2 * stats.make_distribution(stats.gamma)(a=2.0), 17),
        (sympy.stats.Binomial("K", 5, 0.1), Fraction(7, 10)),
        (sympy.stats.FiniteRV("F", {0: 1 / 3, 1: 1 / 3, 2: 1 / 3}), Fraction(5, 3)),
        (1 - 2 * sympy.stats.Normal("X", 1, 2), 17),
        (1 - 2 * sympy.stats.Exponential("X", 1), 5),
        (sympy.stats.Kumaraswamy("X", 2, 3), Fraction(1, 4)),
    ],
    ids=range(13),
)
def test_exact_second_moment(distribution, second_moment):
    assert ld.as_law(distribution).moment(2) == second_moment


def test_finite_family_components_match_discrete():
    law = ld.as_law(stats.binom(4, 0.5))
    assert law._components == ld.Discrete(range(5), [Fraction(math.comb(4, i), 16) for i in range(5)])._components
    assert "lattice" in str(ld.explain(create_model(law.standardized()), 8))


@pytest.mark.parametrize(
    "distribution", [stats.betabinom(5, 2.3, 0.6), stats.hypergeom(21, 18, 11), stats.randint(-2, 5)]
)
def test_finite_family_has_scipy_probabilities(distribution):
    weights, atoms, _ = np.array(ld.as_law(distribution)._components, dtype=float).T
    assert weights == pytest.approx(distribution.pmf(atoms), rel=1e-12) and weights.sum() == pytest.approx(1)


@pytest.mark.parametrize("distribution", [stats.poisson(3, loc=2), stats.binom(1000, 0.3), stats.logser(0.5)])
def test_lattice_law_stays_discrete_until_smoothed(distribution):
    law = ld.as_law(distribution)
    assert all(x._is_discrete for x in [law, law.standardized(), law.truncated(400), ld.Mixture([law], [1])])
    assert not law.smoothed(0.1)._is_discrete and not ld.Mixture([law, ld.Uniform()], [0.5, 0.5])._is_discrete


def test_explain_with_symmetric_support_and_estimated_mean():
    explanation = ld.explain(create_model(ld.as_law(stats.truncnorm(-2, 2, 170, 8)).standardized()), 8)
    assert float(explanation.excess) == pytest.approx(0.0648929957, rel=1e-5)


@pytest.mark.parametrize(
    "distribution",
    [stats.skewnorm(4), stats.vonmises_line(2), stats.norminvgauss(2, 1), stats.rv_histogram(([1, 3], [0, 1, 2]))()],
    ids=["skewnorm", "vonmises_line", "norminvgauss", "histogram"],
)
@pytest.mark.slow
def test_continuous_sampling_uses_inversion(distribution):
    """Checkpoints in format 1 hold trials that were drawn this way."""
    samples = ld.as_law(distribution).sample(50, 1)
    np.testing.assert_allclose(distribution.cdf(samples), np.random.default_rng(1).random(50), atol=1e-7)
