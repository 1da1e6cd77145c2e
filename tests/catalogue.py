"""Laws and priors with their moments from the definition. The conformance tests run on every entry."""

import itertools
from fractions import Fraction as F
from math import comb, factorial, prod

import oracles
from oracles import build_mixture_moments, build_sparse_moments, compute_gaussian_moment

import lowdeg as ld


def build_smoothed_moments(moment, scale):
    """Return the moment function of scale x + sqrt(1 - scale^2) g."""
    return lambda k: sum(
        comb(k, j) * scale**j * moment(j) * compute_gaussian_moment(k - j, 0, 1 - scale**2) for j in range(k + 1)
    )


SKEWED = build_mixture_moments([-1, F(1, 2), 3], [0, 0, 0], [F(7, 10), F(1, 5), F(1, 10)])
# Mean 1/5 and standard deviation 2/5, so that its standardized atoms are rational.
BERNOULLI = ld.Discrete([0, 1], [0.8, 0.2])
STANDARDIZED_BERNOULLI = build_mixture_moments([F(-1, 2), 2], [0, 0], [F(4, 5), F(1, 5)])


def compute_laplace_moment(k):
    return 0 if k % 2 else F(factorial(k), 2 ** (k // 2))


def compute_exponential_moment(k):
    return sum((-1) ** (k - j) * comb(k, j) * factorial(j) for j in range(k + 1))


def build_uniform_moments(squared_half_width):
    return lambda k: 0 if k % 2 else F(squared_half_width) ** (k // 2) / (k + 1)


def build_student_moments(df):
    return lambda k: compute_gaussian_moment(k) * F((df - 2) ** (k // 2), prod(range(df - 2, df - k - 1, -2)))


def compute_four_point_rule_moment(k):
    """The nodes have x^2 = 3 +- sqrt(6), so x^4 = 6 x^2 - 3."""
    low, high = 1, 1
    for _ in range(k // 2):
        low, high = high, 6 * high - 3 * low
    return 0 if k % 2 else low


def build_sparse_monomial_mean(d, s, signs):
    """Return the mean of a monomial over all vectors with `s` nonzero entries sign / sqrt(s)."""
    vectors = [v for v in itertools.product([0, *signs], repeat=d) if sum(map(abs, v)) == s]
    scale = {1: 1, 4: F(1, 2)}.get(s)
    unscaled = oracles.build_finite_monomial_mean(vectors)
    return lambda powers: unscaled(powers) * (scale ** sum(powers) if scale else F(1, s) ** (sum(powers) // 2))


LAWS = [
    (ld.Uniform(), build_uniform_moments(3)),
    (ld.Uniform().truncated(1), build_uniform_moments(1)),
    (ld.Uniform().truncated(1).standardized(), build_uniform_moments(3)),
    (ld.Laplace(), compute_laplace_moment),
    (ld.Exponential(), compute_exponential_moment),
    (ld.Exponential().smoothed(0.36), build_smoothed_moments(compute_exponential_moment, F(4, 5))),
    (ld.StudentT(500), build_student_moments(500)),
    (ld.GaussHermite(3), build_sparse_moments(F(1, 3))),
    (ld.GaussHermite(4), compute_four_point_rule_moment),
    (
        ld.Mixture([ld.Laplace(), ld.Rademacher()], [0.4, 0.6]),
        lambda k: (2 * compute_laplace_moment(k) + 3 * (1 - k % 2)) / F(5),
    ),
    (
        ld.Mixture([ld.Uniform(), BERNOULLI.standardized()], [0.5, 0.5]),
        lambda k: (build_uniform_moments(3)(k) + STANDARDIZED_BERNOULLI(k)) / 2,
    ),
    (
        ld.Discrete([-1, 0.5, 3], [0.7, 0.2, 0.1]).truncated(1),
        build_mixture_moments([-1, F(1, 2)], [0, 0], [F(7, 9), F(2, 9)]),
    ),
    (ld.Empirical([-1] * 7 + [0.5, 0.5, 3]), SKEWED),
    (ld.FromMoments(compute_exponential_moment), compute_exponential_moment),
    (ld.FromDensity("2 * x", (0, 1)), lambda k: F(2, k + 2)),
    (ld.Gaussian(0, 1), compute_gaussian_moment),
    (ld.Gaussian(0.5, 2), lambda k: compute_gaussian_moment(k, F(1, 2), 2)),
    (ld.Gaussian(3, 5).standardized(), compute_gaussian_moment),
    (ld.Rademacher(), build_sparse_moments(1)),
    (ld.Rademacher().smoothed(0.36), build_smoothed_moments(build_sparse_moments(1), F(4, 5))),
    (ld.SparseRademacher(0.02), build_sparse_moments(F(1, 50))),
    (ld.SparseRademacher("1/3"), build_sparse_moments(F(1, 3))),
    (ld.BernoulliGaussian(0.2), build_mixture_moments([0, 0], [0, 5], [F(4, 5), F(1, 5)])),
    (ld.Discrete([-1, 0.5, 3], [0.7, 0.2, 0.1]), SKEWED),
    (ld.Discrete(["-sqrt(3)", 0, "3/sqrt(3)"], ["1/6", "2/3", "1/6"]), build_sparse_moments(F(1, 3))),
    (ld.Discrete([-7, 0, 7], [0.1, 0.8, 0.1]).standardized(), build_sparse_moments(F(1, 5))),
    (BERNOULLI.standardized(), STANDARDIZED_BERNOULLI),
    (BERNOULLI.standardized().smoothed(0.64), build_smoothed_moments(STANDARDIZED_BERNOULLI, F(3, 5))),
    (BERNOULLI.smoothed(1), compute_gaussian_moment),
    (ld.Gaussian(1, 2).smoothed(0.5).standardized(), compute_gaussian_moment),
    (
        ld.GaussianMixture([-1, 2], [0.5, 0], [0.75, 0.25]),
        build_mixture_moments([-1, 2], [F(1, 2), 0], [F(3, 4), F(1, 4)]),
    ),
]

PLANAR_VECTORS = [[F(3, 5), F(4, 5)], [1, 0], [F(-5, 13), F(12, 13)]]

# Each entry is a prior, its dimension, and the mean of a monomial in its coordinates.
PRIORS = [
    (ld.Sphere(1), 1, oracles.build_sphere_monomial_mean(1)),
    (ld.Sphere(2), 2, oracles.build_sphere_monomial_mean(2)),
    (ld.Sphere(3), 3, oracles.build_sphere_monomial_mean(3)),
    (ld.Hypercube(3), 3, build_sparse_monomial_mean(3, 3, [-1, 1])),
    (ld.SparseSigned(3, 2), 3, build_sparse_monomial_mean(3, 2, [-1, 1])),
    (ld.SparseNonnegative(2, 1), 2, build_sparse_monomial_mean(2, 1, [1])),
    (ld.SparseNonnegative(5, 4), 5, build_sparse_monomial_mean(5, 4, [1])),
    (ld.FiniteSet(PLANAR_VECTORS), 2, oracles.build_finite_monomial_mean(PLANAR_VECTORS)),
    (ld.FromOverlap(ld.Discrete([0, 1], [0.5, 0.5])), 2, build_sparse_monomial_mean(2, 1, [1])),
]
