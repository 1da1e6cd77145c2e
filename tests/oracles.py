"""Reference implementations that follow the definitions and share no code with lowdeg."""

import functools
import itertools
from decimal import Context, Decimal
from fractions import Fraction
from math import comb, factorial, prod

from flint import fmpq, fmpq_mat, fmpq_mpoly_ctx, fmpq_poly, fmpz


def to_fmpq(x):
    return fmpq(x.numerator, x.denominator)


def to_fraction(x):
    """Convert an mpf or an fmpq to a Fraction exactly."""
    if hasattr(x, "_mpf_"):
        sign, mantissa, exponent, _ = x._mpf_
        return (-1) ** sign * int(mantissa) * Fraction(2) ** int(exponent)
    return Fraction(int(x.numerator), int(x.denominator))


def compute_gaussian_moment(k, mean=0, variance=1):
    return sum(
        comb(k, j) * Fraction(mean) ** (k - j) * Fraction(variance) ** (j // 2) * prod(range(1, j, 2))
        for j in range(0, k + 1, 2)
    )


def build_mixture_moments(means, variances, weights):
    components = list(zip(means, variances, weights, strict=True))
    return lambda k: sum(Fraction(w) * compute_gaussian_moment(k, m, v) for m, v, w in components)


def build_sparse_moments(rho):
    return lambda k: Fraction(k == 0) if k == 0 or k % 2 else Fraction(rho) ** (1 - k // 2)


def compute_weights_from_moments(moment, D):
    """Return b_0 to b_D from the explicit coefficients of He_k."""
    moments = [to_fmpq(Fraction(moment(k))) for k in range(D + 1)]
    weights = []
    for k in range(D + 1):
        mean = sum(
            (-1) ** i * comb(k, 2 * i) * prod(range(1, 2 * i, 2)) * moments[k - 2 * i] for i in range(k // 2 + 1)
        )
        weights.append(to_fraction(mean**2 / factorial(k)))
    return weights


def build_sphere_monomial_mean(d):
    """Return the function E u^powers on the sphere: a Gaussian moment divided by a moment of the Gaussian's norm."""
    return lambda powers: prod(map(compute_gaussian_moment, powers)) / prod(range(d, d + sum(powers) - 1, 2))


def compute_sphere_moments(d, D):
    return [build_sphere_monomial_mean(d)([k]) for k in range(D + 1)]


def build_finite_monomial_mean(vectors):
    return lambda powers: Fraction(sum(prod(map(pow, u, powers)) for u in vectors), len(vectors))


@functools.cache
def compute_overlap_moment(monomial, d, k):
    """Return E <u, u'>^k by the multinomial theorem."""
    return sum(
        factorial(k) // prod(map(factorial, powers)) * monomial(powers) ** 2
        for indices in itertools.combinations_with_replacement(range(d), k)
        if (powers := [indices.count(index) for index in range(d)])
    )


def compute_squared_advantage(moment, direction_monomial, n, d, D):
    """Return Adv^2 = c' G^-1 c over all monomials, with c their planted means and G their null Gram matrix."""
    ring = fmpq_mpoly_ctx.get(("v", d + n + n * d))
    u, x, g = ring.gens()[:d], ring.gens()[d : d + n], ring.gens()[d + n :]
    entries = []
    for i in range(n):
        noise = g[i * d : (i + 1) * d]
        correction = x[i] - sum(a * b for a, b in zip(u, noise, strict=True))
        entries += [noise[j] + correction * u[j] for j in range(d)]

    def compute_planted_mean(powers):
        total = Fraction(0)
        for term, coefficient in prod(map(pow, entries, powers)).terms():
            term = [int(power) for power in term]
            if not any(power % 2 for power in term[d + n :]):
                row_moment = prod(map(moment, term[d : d + n])) * prod(map(compute_gaussian_moment, term[d + n :]))
                total += to_fraction(coefficient) * direction_monomial(term[:d]) * row_moment
        return to_fmpq(total)

    monomials = [p for p in itertools.product(range(D + 1), repeat=n * d) if sum(p) <= D]
    null = [int(compute_gaussian_moment(k)) for k in range(2 * D + 1)]
    gram = fmpq_mat([[prod(null[a + b] for a, b in zip(p, q, strict=True)) for p in monomials] for q in monomials])
    means = fmpq_mat([[compute_planted_mean(p)] for p in monomials])
    return to_fraction((means.transpose() * gram.solve(means))[0, 0])


def sum_over_multi_indices(weights, moments, n, D):
    return sum(
        moments[sum(alpha)] * prod(weights[j] for j in alpha)
        for alpha in itertools.product(range(D + 1), repeat=n)
        if sum(alpha) <= D
    )


def compute_exact_terms(weights, moments, n):
    """Return the terms of Adv^2 by degree, from the binomial theorem in rational arithmetic."""
    length = len(weights)
    nonconstant, nonconstant_power, power = fmpq_poly([0, *map(to_fmpq, weights[1:])]), fmpq_poly([1]), fmpq_poly([])
    for i in range(min(n, length) + 1):
        power += comb(n, i) * nonconstant_power
        nonconstant_power = nonconstant_power.mul_low(nonconstant, length)
    return [moments[k] * to_fraction(power[k]) for k in range(length)]


def compute_exact_excess(moment, d, n, D):
    return sum(
        compute_exact_terms(compute_weights_from_moments(moment, D), compute_sphere_moments(d, D), n)[1:], Fraction(0)
    )


def to_digits(value, digits):
    """Round the Fraction `value` correctly to `digits` significant digits."""
    numerator, denominator = (Decimal(str(fmpz(part))) for part in value.as_integer_ratio())
    return Context(prec=digits).divide(numerator, denominator)


def assert_proved(result, excess):
    """Assert that the enclosure contains `excess`, and that each printed number is correctly rounded."""
    lower, upper = map(to_fraction, result.excess_bounds)
    assert lower <= excess <= upper
    assert upper - lower <= excess / 10**result.digits
    for printed, expected in ((result.excess, excess), (result.squared, 1 + excess)):
        decimal_value = Decimal(str(printed))
        assert abs(Fraction(decimal_value) - expected) <= Fraction(10) ** decimal_value.as_tuple().exponent / 2
        assert len(decimal_value.as_tuple().digits) == result.digits if expected else decimal_value == 0
