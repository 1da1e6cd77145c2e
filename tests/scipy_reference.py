"""Reference moments for every family of scipy.stats. Running this file rewrites `scipy_reference.json`.

Each density or mass function is written from its definition, without its constant factor, and is integrated or summed
by mpmath at 40 digits. Neither lowdeg nor SciPy is used. The first missing order is stated from the known tail.
"""

import json
from functools import cache
from itertools import combinations, pairwise, product
from pathlib import Path
from typing import NamedTuple

import mpmath as mp
from mpmath import besseli, besselk, beta, binomial, cos, cosh, exp, expm1, factorial, inf, log, ncdf, npdf, pi, sqrt

MAX_ORDER = 6
PATH = Path(__file__).with_suffix(".json")
REAL_LINE, POSITIVE, UNIT = (-inf, -1, 0, 1, inf), (0, 1, inf), (0, 1)
with mp.workdps(40):
    PERIOD = -pi, 0, +pi


class Case(NamedTuple):
    shapes: tuple
    function: object = None
    """The density, or for other kinds the mass, the quantile, the survival function or the moment."""
    points: tuple = POSITIVE
    missing_order: int | None = None
    kind: str = "density"


def create_mass_case(shapes, function, points=range(600), missing_order=None):
    return Case(shapes, function, points, missing_order, "mass")


def create_moment_case(shapes, function, missing_order=None):
    return Case(shapes, function, (), missing_order, "moment")


def compute_one_sided_ks_survival(x, n):
    steps = [mp.mpf(j) / n for j in range(int(n * (1 - x)) + 1)]
    return x * sum(binomial(n, j) * (1 - x - t) ** (n - j) * (x + t) ** (j - 1) for j, t in enumerate(steps))


def compute_two_sided_ks_survival(x, n):
    """Evaluate Steck's determinant."""
    n = int(n)
    lows, highs = [max(0, mp.mpf(i + 1) / n - x) for i in range(n)], [min(1, mp.mpf(i) / n + x) for i in range(n)]
    matrix = mp.zeros(n)
    for i, j in product(range(n), repeat=2):
        if j >= i - 1:
            matrix[i, j] = max(0, highs[i] - lows[j]) ** (j - i + 1) / factorial(j - i + 1)
    return 1 - factorial(n) * mp.det(matrix) if 2 * n * x > 1 else 1


def compute_range_moment(k, count, df):
    """Return the k-th moment of the studentized range of three normals."""
    assert count == 3
    integrals = [mp.quad(lambda w, j=j: w**j * exp(-w * w / 4) * mp.erf(w / sqrt(12)), [0, 4, 40]) for j in (k, 0)]
    return integrals[0] / integrals[1] * compute_inverse_chi_moment(k, df)


def compute_inverse_chi_moment(k, df):
    return (df / 2) ** (mp.mpf(k) / 2) * mp.gamma((df - k) / 2) / mp.gamma(df / 2)


def compute_wallenius_mass(i, total, success_count, draw_count, odds):
    """Propagate the distribution of the number of successes through the draws."""
    masses = {0: 1}
    for step in range(int(draw_count)):
        updated = dict.fromkeys(range(step + 2), 0)
        for successes, mass in masses.items():
            success_weight, failure_weight = (
                odds * max(0, success_count - successes),
                max(0, total - success_count - step + successes),
            )
            updated[successes + 1] += mass * success_weight / (success_weight + failure_weight)
            updated[successes] += mass * failure_weight / (success_weight + failure_weight)
        masses = updated
    return masses[i]


def compute_poisson_binomial_mass(i, probabilities):
    subsets = combinations(range(len(probabilities)), int(i))
    return sum(mp.fprod(p if j in subset else 1 - p for j, p in enumerate(probabilities)) for subset in subsets)


def sum_powers(exponent, count):
    return mp.fsum(i**exponent for i in range(1, 100)) + mp.sumem(lambda x: x**exponent, [100, count])


def compute_negative_exp(x):
    """Return exp(-x), or 0 for a huge `x`, where the evaluation is slow."""
    return exp(-x) if x < 1e5 else mp.mpf(0)


CASES = {
    "alpha": Case((3.5,), missing_order=1),
    "anglit": Case((), lambda x: cos(2 * x), (-pi / 4, 0, pi / 4)),
    "arcsine": Case((), lambda u: mp.sin(pi * u / 2) ** 2, UNIT, kind="quantile"),
    "argus": Case((1.5,), lambda x, c: x * sqrt(1 - x * x) * exp(c * c * x * x / 2), UNIT),
    "beta": Case((2.25, 0.625), lambda x, a, b: x ** (a - 1) * (1 - x) ** (b - 1), UNIT),
    "betaprime": Case((5, 6), lambda x, a, b: x ** (a - 1) * (1 + x) ** (-a - b), missing_order=6),
    "bradford": Case((0.25,), lambda x, c: 1 / (1 + c * x), UNIT),
    "burr": create_moment_case((5.0625, 4.25), lambda k, c, d: d * beta(1 - k / c, d + k / c), 6),
    "burr12": create_moment_case((2, 2.5), lambda k, c, d: d * beta(1 + k / c, d - k / c), 5),
    "cauchy": Case((), missing_order=1),
    "chi": Case((7,), lambda x, df: x ** (df - 1) * compute_negative_exp(x * x / 2)),
    "chi2": Case((5,), lambda x, df: x ** (df / 2 - 1) * compute_negative_exp(x / 2)),
    "cosine": Case((), lambda x: 1 + cos(x), PERIOD),
    "crystalball": Case(
        (2, 5),
        lambda x, b, m: compute_negative_exp(x * x / 2) if x > -b else exp(-b * b / 2) * (1 - b * (b + x) / m) ** -m,
        (-inf, -2, 0, inf),
        4,
    ),
    "dgamma": Case((0.5,), lambda x, a: abs(x) ** (a - 1) * compute_negative_exp(abs(x)), REAL_LINE),
    "dpareto_lognorm": create_moment_case(
        (0.5, 0.75, 4.5, 2), lambda k, u, s, a, b: a * b / (a - k) / (b + k) * exp(k * u + (k * s) ** 2 / 2), 5
    ),
    "dweibull": Case((2.125,), lambda x, c: abs(x) ** (c - 1) * compute_negative_exp(abs(x) ** c), REAL_LINE),
    "erlang": Case((10,), lambda x, a: x ** (a - 1) * compute_negative_exp(x)),
    "expon": Case((), compute_negative_exp),
    "exponnorm": Case((1.5,), lambda x, K: exp(-x / K) * ncdf(x - 1 / K), (-20, 0, 10, 200)),
    "exponpow": Case((2.75,), lambda x, b: x ** (b - 1) * compute_negative_exp(exp(x**b) - x**b), (0, 1, 3)),
    "exponweib": Case(
        (2.875, 2), lambda x, a, c: (-expm1(-(x**c))) ** (a - 1) * exp(-(x**c)) * x ** (c - 1), (0, 2, 15)
    ),
    "f": Case((29, 12), lambda x, m, n: x ** (m / 2 - 1) * (n / m + x) ** (-(m + n) / 2), missing_order=6),
    "fatiguelife": Case(
        (29,),
        lambda x, c: (x + 1) * x**-1.5 * compute_negative_exp((x - 1) ** 2 / (2 * x * c * c)),
        (0, 0.01, 1, 1e3, 1e4, 1e6),
    ),
    "fisk": create_moment_case((3.0078125,), lambda k, c: 1 / mp.sinc(pi * k / c), 4),
    "foldcauchy": Case((4.75,), missing_order=1),
    "foldnorm": Case((2,), lambda x, c: cosh(c * x) * exp(-x * x / 2), (0, 2, 30)),
    "gamma": Case((2.5,), lambda x, a: x ** (a - 1) * compute_negative_exp(x)),
    "gausshyper": Case(
        (13.75, 3.125, 2.5, 5.25), lambda x, a, b, c, z: x ** (a - 1) * (1 - x) ** (b - 1) / (1 + z * x) ** c, UNIT
    ),
    "genexpon": Case(
        (9, 16, 3.25),
        lambda x, a, b, c: compute_negative_exp((a + b) * x + b / c * expm1(-c * x)),
        (0, 1, 20),
        kind="survival",
    ),
    "genextreme": create_moment_case(
        (-0.25,), lambda k, c: sum(binomial(k, j) * (-1) ** j * mp.gamma(1 + c * j) for j in range(k + 1)) / c**k, 4
    ),
    "gengamma": create_moment_case((1.5, -3), lambda k, a, c: mp.gamma(a + k / c) / mp.gamma(a), 5),
    "genhalflogistic": Case((0.75,), lambda u, c: (1 - ((1 - u) / (1 + u)) ** c) / c, UNIT, kind="quantile"),
    "genhyperbolic": Case(
        (1, 1.5, -0.5),
        lambda x, p, a, b: exp(b * x) * besselk(p - 0.5, a * mp.hypot(1, x)) * (1 + x * x) ** (p / 2 - 0.25),
        (-120, -5, 0, 5, 80),
    ),
    "geninvgauss": Case((2.25, 1.5), lambda x, p, b: x ** (p - 1) * compute_negative_exp(b * (x + 1 / x) / 2)),
    "genlogistic": Case((0.375,), lambda x, c: exp(-x) / (1 + exp(-x)) ** (c + 1), (-400, -10, 0, 10, 200)),
    "gennorm": Case((1.25,), lambda x, b: compute_negative_exp(abs(x) ** b), REAL_LINE),
    "genpareto": Case((0.25,), lambda x, c: (1 + c * x) ** (-1 - 1 / c), missing_order=4),
    "gibrat": create_moment_case((), lambda k: exp(mp.mpf(k * k) / 2)),
    "gompertz": Case((0.875,), lambda x, c: exp(x - c * exp(x)), (0, 2, 6)),
    "gumbel_l": Case((), lambda x: exp(x - exp(x)), (-150, -5, 0, 6)),
    "gumbel_r": Case((), lambda x: exp(-x - exp(-x)), (-6, 0, 5, 150)),
    "halfcauchy": Case((), missing_order=1),
    "halfgennorm": Case((0.625,), lambda x, b: compute_negative_exp(x**b)),
    "halflogistic": Case((), lambda x: cosh(x / 2) ** -2, (0, 5, 150)),
    "halfnorm": Case((), lambda x: compute_negative_exp(x * x / 2)),
    "hypsecant": Case((), mp.sech, (-150, -5, 0, 5, 150)),
    "invgamma": Case((4.5,), lambda x, a: x ** (-a - 1) * compute_negative_exp(1 / x), missing_order=5),
    "invgauss": Case(
        (0.125,), lambda x, m: x**-1.5 * compute_negative_exp((x - m) ** 2 / (2 * x * m * m)), (0, 0.125, 1, inf)
    ),
    "invweibull": create_moment_case((5,), lambda k, c: mp.gamma(1 - k / c), 5),
    "irwinhall": Case(
        (5,), lambda x, n: sum((-1) ** j * binomial(n, j) * (x - j) ** (n - 1) for j in range(int(x) + 1)), range(6)
    ),
    "jf_skew_t": Case(
        (8, 3),
        lambda x, a, b: (1 + x * x / (a + b)) ** (-(a + b + 1) / 2) * exp((a - b) * mp.asinh(x / sqrt(a + b))),
        REAL_LINE,
        6,
    ),
    "johnsonsb": Case((4.25, 3.125), lambda x, a, b: npdf(a + b * log(x / (1 - x))) / (x * (1 - x)), (0, 0.2, 0.999)),
    "johnsonsu": Case((2.5, 2.25), lambda x, a, b: npdf(a + b * mp.asinh(x)) / mp.hypot(1, x), REAL_LINE),
    "kappa3": Case((3,), lambda x, a: (a + x**a) ** (-(a + 1) / a), missing_order=3),
    "kappa4": Case((0.125, 0.25), lambda u, h, k: (1 - ((1 - u**h) / h) ** k) / k, UNIT, kind="quantile"),
    "ksone": Case((10,), compute_one_sided_ks_survival, [(j, 10) for j in range(11)], kind="survival"),
    "kstwo": Case((4,), compute_two_sided_ks_survival, [(j, 8) for j in range(9)], kind="survival"),
    "kstwobign": Case(
        (), lambda x: 1 - mp.jtheta(4, 0, exp(-2 * x * x)) if x > 0.1 else 1, (0, 0.1, 1, 8), kind="survival"
    ),
    "landau": Case((), missing_order=1),
    "laplace": Case((), lambda x: compute_negative_exp(abs(x)), REAL_LINE),
    "laplace_asymmetric": Case((2,), lambda x, c: compute_negative_exp(x * c if x > 0 else -x / c), REAL_LINE),
    "levy": Case((), missing_order=1),
    "levy_l": Case((), missing_order=1),
    "levy_stable": create_moment_case((1.75, -0.5), lambda k, alpha, skew: 0, 2),
    "loggamma": Case((0.375,), lambda x, c: exp(c * x - exp(x)), (-400, -10, 0, 6)),
    "logistic": Case((), lambda x: cosh(x / 2) ** -2, (-150, -5, 0, 5, 150)),
    "loglaplace": create_moment_case((3.25,), lambda k, c: c * c / (c * c - k * k), 4),
    "lognorm": Case((0.5,), lambda x, s: npdf(log(x) / s) / x),
    "loguniform": Case((0.015625, 1.25), lambda x, a, b: 1 / x, (0.015625, 1.25)),
    "lomax": create_moment_case((2.0009765625,), lambda k, c: c * beta(k + 1, c - k), 3),
    "maxwell": Case((), lambda x: x * x * compute_negative_exp(x * x / 2)),
    "mielke": Case((10.5, 4.5), lambda x, k, s: x ** (k - 1) / (1 + x**s) ** (1 + k / s), missing_order=5),
    "moyal": Case((), lambda x: exp(-(x + exp(-x)) / 2), (-7, 0, 10, 300)),
    "nakagami": Case((5,), lambda x, nu: x ** (2 * nu - 1) * compute_negative_exp(nu * x * x)),
    "ncf": create_moment_case(
        (27, 10, 0.5),
        lambda k, m, n, c: (
            compute_inverse_chi_moment(2 * k, n) * (2 / m) ** k * mp.rf(m / 2, k) * mp.hyp1f1(-k, m / 2, -c / 2)
        ),
        5,
    ),
    "nct": create_moment_case(
        (6, 0.25),
        lambda k, df, c: compute_inverse_chi_moment(k, df) * mp.quad(lambda x: x**k * npdf(x, c), [-20, 0, 20]),
        6,
    ),
    "ncx2": Case(
        (21, 1.125), lambda x, df, c: exp(-x / 2) * x ** (df / 4 - 0.5) * besseli(df / 2 - 1, sqrt(c * x)), (0, 20, 400)
    ),
    "norm": Case((), lambda x: compute_negative_exp(x * x / 2), REAL_LINE),
    "norminvgauss": create_moment_case(
        (1.25, 0.5), lambda k, a, b: mp.diff(lambda t: exp(sqrt(a * a - b * b) - sqrt(a * a - (b + t) ** 2)), 0, k)
    ),
    "pareto": Case((2.625,), lambda x, b: x ** (-b - 1), (1, inf), 3),
    "pearson3": Case(
        (0.5,), lambda x, s: (x + 2 / s) ** (4 / s**2 - 1) * compute_negative_exp(2 * x / s), (-4, 0, inf)
    ),
    "powerlaw": create_moment_case((0.0625,), lambda k, a: a / (a + k)),
    "powerlognorm": Case((2.125, 0.5), lambda x, c, s: npdf(log(x) / s) * ncdf(-log(x) / s) ** (c - 1) / x),
    "powernorm": Case((4.5,), lambda x, c: npdf(x) * ncdf(-x) ** (c - 1), (-20, 0, 20)),
    "rayleigh": Case((), lambda x: x * compute_negative_exp(x * x / 2)),
    "rdist": create_moment_case((0.5,), lambda k, c: 0 if k % 2 else beta((k + 1) / 2, c / 2) / beta(0.5, c / 2)),
    "recipinvgauss": Case((0.625,), lambda x, m: compute_negative_exp((1 - m * x) ** 2 / (2 * x * m * m)) / sqrt(x)),
    "reciprocal": Case((0.015625, 1.25), lambda x, a, b: 1 / x, (0.015625, 1.25)),
    "rel_breitwigner": Case((36.5,), lambda x, r: 1 / ((x * x - r * r) ** 2 + r * r), (0, 35, 36.5, 38, inf), 3),
    "rice": Case((0.75,), lambda x, b: x * exp(-x * x / 2) * besseli(0, x * b), (0, 2, 20)),
    "semicircular": Case((), lambda x: sqrt(1 - x * x), (-1, 0, 1)),
    "skewcauchy": Case((0.5,), missing_order=1),
    "skewnorm": Case((4,), lambda x, a: npdf(x) * ncdf(a * x), (-20, 0, 20)),
    "studentized_range": create_moment_case((3, 6), compute_range_moment, 6),
    "t": Case((2.75,), lambda x, df: (df + x * x) ** (-(df + 1) / 2), REAL_LINE, 3),
    "trapezoid": Case((0.2, 0.7), lambda x, c, d: min(x / c, 1, (1 - x) / (1 - d)), (0, "0.2", "0.7", 1)),
    "triang": Case((0.125,), lambda x, c: min(x / c, (1 - x) / (1 - c)), (0, 0.125, 1)),
    "truncexpon": Case((4.75,), lambda x, b: exp(-x), (0, 4.75)),
    "truncnorm": Case((-1.125, 2.75), lambda x, a, b: npdf(x), (-1.125, 2.75)),
    "truncpareto": Case((1.75, 5.25), lambda x, b, c: x ** (-b - 1), (1, 5.25)),
    "truncweibull_min": Case((2.5, 0.25, 1.75), lambda x, c, a, b: x ** (c - 1) * exp(-(x**c)), (0.25, 1.75)),
    "tukeylambda": Case((3.125,), lambda u, c: (u**c - (1 - u) ** c) / c, (0, 0.5, 1), kind="quantile"),
    "uniform": Case((), lambda x: 1, UNIT),
    "vonmises": Case((2,), lambda x, c: exp(c * cos(x)), PERIOD),
    "vonmises_line": Case((4,), lambda x, c: exp(c * cos(x)), PERIOD),
    "wald": Case((), lambda x: x**-1.5 * compute_negative_exp((x - 1) ** 2 / (2 * x))),
    "weibull_max": Case((2.875,), lambda x, c: (-x) ** (c - 1) * compute_negative_exp((-x) ** c), (-inf, -1, 0)),
    "weibull_min": Case((1.75,), lambda x, c: x ** (c - 1) * compute_negative_exp(x**c)),
    "wrapcauchy": Case((0.5,), lambda x, c: 1 / (1 + c * c - 2 * c * cos(x)), (0, pi, 2 * pi)),
    "bernoulli": create_mass_case((0.3,), lambda i, p: p if i else 1 - p, range(2)),
    "betabinom": create_mass_case((5, 2.3, 0.63), lambda i, n, a, b: binomial(n, i) * beta(i + a, n - i + b), range(6)),
    "betanbinom": create_mass_case(
        (5, 6, 1), lambda i, n, a, b: binomial(n + i - 1, i) * beta(a + n, b + i), (0, inf), 6
    ),
    "binom": create_mass_case((5, 0.4), lambda i, n, p: binomial(n, i) * (p / (1 - p)) ** i, range(6)),
    "boltzmann": create_mass_case((1.4, 19), lambda i, rate, count: exp(-rate * i), range(19)),
    "dlaplace": create_mass_case((0.8,), lambda i, a: exp(-a * abs(i)), range(-200, 201)),
    "geom": create_mass_case((0.5,), lambda i, p: (1 - p) ** i, range(1, 300)),
    "hypergeom": create_mass_case((21, 18, 11), lambda i, M, n, N: binomial(n, i) * binomial(M - n, N - i), range(12)),
    "logser": create_mass_case((0.6,), lambda i, p: p**i / i, range(1, 400)),
    "nbinom": create_mass_case((0.4, 0.4), lambda i, n, p: binomial(n + i - 1, i) * (1 - p) ** i),
    "nchypergeom_fisher": create_mass_case(
        (140, 80, 60, 0.5), lambda i, M, n, N, w: binomial(n, i) * binomial(M - n, N - i) * w**i, range(61)
    ),
    "nchypergeom_wallenius": create_mass_case((140, 80, 60, 0.5), compute_wallenius_mass, range(61)),
    "nhypergeom": create_mass_case(
        (20, 7, 3), lambda i, M, n, r: binomial(i + r - 1, i) * binomial(M - r - i, n - i), range(8)
    ),
    "planck": create_mass_case((0.51,), lambda i, rate: exp(-rate * i)),
    "poisson": create_mass_case((0.6,), lambda i, mean: mean**i / factorial(i)),
    "poisson_binom": create_mass_case(([0.1, 0.6, 0.7, 0.8],), compute_poisson_binomial_mass, range(5)),
    "randint": create_mass_case((7, 31), lambda i, low, high: 1, range(7, 31)),
    "skellam": create_mass_case(
        (15, 8), lambda i, a, b: (a / b) ** (i / 2) * besseli(abs(i), 2 * sqrt(a * b)), range(-90, 120)
    ),
    "yulesimon": create_mass_case((5,), lambda i, a: beta(i, a + 1), (1, inf), 5),
    "zipf": create_moment_case((6.5,), lambda k, a: mp.zeta(a - k) / mp.zeta(a), 6),
    "zipfian": create_moment_case((1.1, 10**6), lambda k, a, n: sum_powers(k - a, n) / sum_powers(-a, n)),
}


def integrate(function, points):
    """An infinite end is integrated in the logarithm, where a power law decays exponentially."""
    total = 0
    for low, high in pairwise(mp.mpf(x[0]) / x[1] if isinstance(x, tuple) else mp.mpf(x) for x in points):
        if mp.isinf(low) or mp.isinf(high):
            start, direction = (high, -1) if mp.isinf(low) else (low, 1)
            edges = [0, 1, 2, 4, 8, 32, 256]
            total += mp.quad(
                lambda u, start=start, direction=direction: function(start + direction * expm1(u)) * exp(u), edges
            )
        else:
            total += mp.quad(function, mp.linspace(low, high, 4))
    return total


def compute_moments(case):
    shapes = [[mp.mpf(str(p)) for p in x] if isinstance(x, list) else mp.mpf(str(x)) for x in case.shapes]
    function = cache(lambda x: case.function(x, *shapes))

    @cache
    def compute_integral(k):
        if case.kind == "moment":
            return case.function(k, *shapes) if k else 1
        if case.kind == "quantile":
            return integrate(lambda u: function(u) ** k, case.points)
        if case.kind == "survival":
            return integrate(lambda x: k * x ** (k - 1) * function(x), case.points) if k else 1
        if case.kind == "density":
            return integrate(lambda x: x**k * function(x), case.points)
        if isinstance(case.points, range):
            return mp.fsum(i**k * function(mp.mpf(i)) for i in case.points)
        return mp.nsum(lambda i: i**k * function(i), case.points)

    return [compute_integral(k) / compute_integral(0) for k in range(1, case.missing_order or MAX_ORDER + 1)]


if __name__ == "__main__":
    with mp.workdps(40):
        rows = {name: [mp.nstr(mp.chop(x, 1e-25), 20) for x in compute_moments(case)] for name, case in CASES.items()}
    lines = (f"  {json.dumps(name)}: {json.dumps(row)}" for name, row in rows.items())
    PATH.write_text("{\n" + ",\n".join(lines) + "\n}\n")
