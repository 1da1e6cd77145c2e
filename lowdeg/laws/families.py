"""Exact moments of the standard families, in SciPy's standard form: location 0 and scale 1."""

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from itertools import pairwise
from math import comb, factorial, lcm, prod
from typing import Any, NamedTuple

from flint import arb, fmpq

from lowdeg._expressions import OpaqueConstant, combine, to_exact
from lowdeg.laws.envelope import MomentGrowth


class Family(NamedTuple):
    moment: Callable[..., Any]
    """E x^k, or E x (x - 1) ... (x - k + 1) if `is_discrete`, from k and the shape parameters."""
    missing_order_bound: Callable[..., Any] | None = None
    """The order from which moments do not exist, as a function of the shape parameters."""
    is_symmetric: bool = False
    has_heavy_tail: bool = False
    """Whether a tail is heavier than every Gaussian's, though every moment exists."""
    probability: Callable[..., Any] | None = None
    """For a family with a finite support, P(x = i) from i and the shape parameters."""
    is_discrete: bool = False

    def extend_moments(self, cached: list[Any], D: int, shapes: tuple[Any, ...]) -> list[Any]:
        """Return E x^k for k <= D, reusing the `cached` moments of the lowest orders."""
        if self.is_discrete:
            return _convert_factorial_moments([self.moment(k, *shapes) for k in range(D + 1)])
        return cached + [
            0 if k % 2 and self.is_symmetric else self.moment(k, *shapes) for k in range(len(cached), D + 1)
        ]


def _compute_rising_factorial(x: Any, k: int, step: int = 1) -> Any:
    return prod((x + step * i for i in range(k)), start=Fraction(1))


_define_discrete_family = partial(Family, is_discrete=True)


def _convert_factorial_moments(values: list[Any]) -> list[Any]:
    """Return raw moments, by x (x)_j = (x)_(j+1) + j (x)_j. Rationals are scaled to integers to avoid gcds."""
    is_rational = all(isinstance(value, (int, Fraction)) for value in values)
    denominator = lcm(*(value.denominator for value in values)) if is_rational else 1
    row, moments = [int(value * denominator) for value in values] if is_rational else values, []
    while row:
        moments.append(row[0] / Fraction(denominator))
        row = [next_value + j * value for j, (value, next_value) in enumerate(pairwise(row))]
    return moments


def _compute_gamma(x: Any) -> Any:
    return Fraction(factorial(int(x) - 1)) if isinstance(x, Fraction) and x.denominator == 1 else combine("gamma", x)


def _compute_logistic_moment(k: int) -> Any:
    bernoulli = fmpq.bernoulli(k)
    return abs((2**k - 2) * Fraction(int(bernoulli.p), int(bernoulli.q))) * combine("pi") ** k


def _compute_kolmogorov_moment(k: int) -> Any:
    """Return 2^(1 - k/2) Gamma(1 + k/2) eta(k), where eta is Dirichlet's eta function."""
    if k % 2 == 0:
        eta = _compute_logistic_moment(k) / (2 * factorial(k))
    elif k == 1:
        eta = combine("log", Fraction(2))
    else:
        eta = (1 - Fraction(2, 2**k)) * OpaqueConstant("zeta", lambda: arb(k).zeta())
    return combine("**", Fraction(2), 1 - Fraction(k, 2)) * _compute_gamma(1 + Fraction(k, 2)) * eta


def _compute_tukey_moment(k: int, shape: Any) -> Any:
    terms = (
        (-1) ** j * comb(k, j) * _compute_gamma(shape * j + 1) * _compute_gamma(shape * (k - j) + 1)
        for j in range(k + 1)
    )
    return sum(terms) / _compute_gamma(shape * k + 2) / shape**k if shape else _compute_logistic_moment(k)


def _compute_triangular_moment(k: int, c: Any) -> Any:
    return 2 * sum(c**j for j in range(k + 1)) / Fraction((k + 1) * (k + 2))


def _compute_hypergeometric_moment(j: int, total: Any, success_count: Any, draw_count: Any) -> Any:
    return (
        _compute_rising_factorial(success_count, j, -1)
        * _compute_rising_factorial(draw_count, j, -1)
        / _compute_rising_factorial(total, j, -1)
        if j <= total
        else 0
    )


def _compute_half_normal_moment(k: int) -> Any:
    return (
        _compute_rising_factorial(1, k // 2, 2)
        if k % 2 == 0
        else _compute_rising_factorial(2, k // 2, 2) * (2 / combine("pi")) ** Fraction(1, 2)
    )


def _compute_skellam_moment(k: int, mu1: Any, mu2: Any) -> Any:
    """Return the k-th factorial moment of a difference of Poisson variables with means `mu1` and `mu2`."""
    second_previous, previous, current = Fraction(0), Fraction(0), Fraction(1)
    # With u = 1 + t, G(t) = E u^x satisfies u^2 G' = (mu1 u^2 - mu2) G.
    for j in range(k):
        next_value = (
            (mu1 - mu2 - 2 * j) * current + j * (2 * mu1 - j + 1) * previous + j * (j - 1) * mu1 * second_previous
        )
        second_previous, previous, current = previous, current, next_value
    return current


FAMILIES = {
    "arcsine": Family(lambda k: _compute_rising_factorial(Fraction(1, 2), k) / factorial(k)),
    "beta": Family(lambda k, a, b: _compute_rising_factorial(a, k) / _compute_rising_factorial(a + b, k)),
    "burr12": Family(
        lambda k, c, d: _compute_gamma(1 + k / c) * _compute_gamma(d - k / c) / _compute_gamma(d), lambda c, d: c * d
    ),
    "cauchy": Family(lambda k: 1, lambda: Fraction(1), is_symmetric=True),
    "chi2": Family(lambda k, df: _compute_rising_factorial(df, k, 2), has_heavy_tail=True),
    "f": Family(
        lambda k, m, n: (n / m) ** k * _compute_rising_factorial(m, k, 2) / _compute_rising_factorial(n - 2, k, -2),
        lambda m, n: n / 2,
    ),
    "gamma": Family(lambda k, a: _compute_rising_factorial(a, k), has_heavy_tail=True),
    "gennorm": Family(lambda k, beta: _compute_gamma((k + 1) / beta) / _compute_gamma(1 / beta), is_symmetric=True),
    "halfnorm": Family(_compute_half_normal_moment),
    "invgamma": Family(lambda k, a: 1 / _compute_rising_factorial(a - 1, k, -1), lambda a: a),
    "kstwobign": Family(_compute_kolmogorov_moment),
    # For alpha < 2, in the S1 parameterization.
    "levy_stable": Family(lambda k, alpha, beta: 1 - k, lambda alpha, beta: alpha),
    "logistic": Family(_compute_logistic_moment, is_symmetric=True, has_heavy_tail=True),
    "lognorm": Family(lambda k, s: combine("exp", (k * s) ** 2 / 2), has_heavy_tail=True),
    "pareto": Family(lambda k, b: b / (b - k), lambda b: b),
    "rayleigh": Family(lambda k: combine("**", Fraction(2), Fraction(k, 2)) * _compute_gamma(1 + Fraction(k, 2))),
    "semicircular": Family(lambda k: Fraction(comb(k, k // 2), (k // 2 + 1) * 2**k), is_symmetric=True),
    "t": Family(
        lambda k, df: (
            df ** (k // 2) * _compute_rising_factorial(1, k // 2, 2) / _compute_rising_factorial(df - 2, k // 2, -2)
        ),
        lambda df: df,
        True,
    ),
    "triang": Family(_compute_triangular_moment),
    # For a shape of at most 0.
    "tukeylambda": Family(_compute_tukey_moment, lambda shape: -1 / shape if shape else None, is_symmetric=True),
    "weibull_min": Family(lambda k, c: _compute_gamma(1 + k / c)),
    "betabinom": _define_discrete_family(
        lambda j, n, a, b: (
            _compute_rising_factorial(n, j, -1) * _compute_rising_factorial(a, j) / _compute_rising_factorial(a + b, j)
        ),
        probability=lambda i, n, a, b: (
            comb(int(n), i)
            * _compute_rising_factorial(a, i)
            * _compute_rising_factorial(b, int(n) - i)
            / _compute_rising_factorial(a + b, int(n))
        ),
    ),
    "betanbinom": _define_discrete_family(
        lambda j, n, a, b: (
            _compute_rising_factorial(n, j) * _compute_rising_factorial(b, j) / _compute_rising_factorial(a - 1, j, -1)
        ),
        missing_order_bound=lambda n, a, b: a,
    ),
    "binom": _define_discrete_family(
        lambda j, n, p: _compute_rising_factorial(n, j, -1) * p**j,
        probability=lambda i, n, p: comb(int(n), i) * p**i * (1 - p) ** (int(n) - i),
    ),
    "geom": _define_discrete_family(lambda j, p: factorial(j) * (1 - p) ** (j - 1) / p**j if j else 1),
    "hypergeom": _define_discrete_family(
        _compute_hypergeometric_moment,
        probability=lambda i, M, n, N: Fraction(comb(int(n), i) * comb(int(M - n), int(N) - i), comb(int(M), int(N))),
    ),
    "nbinom": _define_discrete_family(lambda j, n, p: _compute_rising_factorial(n, j) * ((1 - p) / p) ** j),
    "planck": _define_discrete_family(lambda j, rate: factorial(j) / (combine("exp", rate) - 1) ** j if j else 1),
    "poisson": _define_discrete_family(lambda j, mu: mu**j),
    "randint": _define_discrete_family(
        lambda j, low, high: (
            (_compute_rising_factorial(high, j + 1, -1) - _compute_rising_factorial(low, j + 1, -1))
            / ((j + 1) * (high - low))
        ),
        probability=lambda i, low, high: 1 / (high - low),
    ),
    "skellam": _define_discrete_family(_compute_skellam_moment),
    "yulesimon": _define_discrete_family(
        lambda j, a: factorial(j) * factorial(j - 1) * a / _compute_rising_factorial(a - 1, j, -1) if j else 1,
        missing_order_bound=lambda a: a,
    ),
}


def bound_family_growth(name: str, shapes: tuple[Any, ...]) -> MomentGrowth | None:
    """Return a bound on the absolute moments of an unbounded family, if it has one that grows like a power of j."""
    scale: Any
    power: Any
    match name, shapes:
        case "gamma", (a,):
            scale, power, bound = a + 1, 1, r"(a + j)^j"
        case "chi2", (df,):
            scale, power, bound = df + 2, 1, r"(\nu + 2 j)^j"
        case "poisson" | "skellam", _:
            scale, power, bound = (
                sum(shapes) + 1,
                1,
                r"(\lambda + j)^j$, with $\lambda$ the total rate, as a Poisson moment is at most $(\lambda + j / 2)^j",
            )
        case "geom", (p,):
            scale, power, bound = 1 + 1 / p, 1, r"(1 + j / q)^j$ for the success probability $q"
        case "logistic", _:
            scale, power, bound = 2, 1, r"2\, j!"
        case "halfnorm" | "rayleigh", _:
            scale, power, bound = 2, Fraction(1, 2), r"2^{j/2}\, \Gamma(1 + j / 2) \le (4 j)^{j/2}"
        case "weibull_min", (Fraction() as c,):
            scale, power, bound = combine("**", 1 + 1 / c, 1 / c), 1 / c, r"\Gamma(1 + j / c) \le (1 + j / c)^{j / c}"
        case _:
            return None
    return MomentGrowth(to_exact(scale), Fraction(power), rf"The family has $\mathbb{{E}}|x|^j \le {bound}$.")
