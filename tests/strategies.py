"""Hypothesis strategies for sizes, and for laws paired with their moments from the definition."""

from fractions import Fraction

from hypothesis import strategies as st
from oracles import build_mixture_moments, build_sparse_moments

import lowdeg as ld

sizes = st.one_of(st.integers(1, 30), st.builds(lambda a, e: a * 10**e, st.integers(1, 99), st.integers(0, 40)))
densities = st.one_of(
    st.just(Fraction(1, 3)), st.integers(1, 40).map(lambda q: Fraction(1, q)), st.just(Fraction(1, 10**7))
)


@st.composite
def generate_mixture(draw):
    component = st.tuples(st.integers(-6, 6), st.sampled_from([0, 0, 1, 2, 3, 9]), st.integers(1, 9))
    means, variances, masses = zip(*draw(st.lists(component, min_size=1, max_size=3)), strict=True)
    arguments = (
        [Fraction(m, 2) for m in means],
        [Fraction(v, 2) for v in variances],
        [Fraction(w, sum(masses)) for w in masses],
    )
    return ld.GaussianMixture(*arguments), build_mixture_moments(*arguments)


laws = st.one_of(
    densities.map(lambda rho: (ld.SparseRademacher(rho), build_sparse_moments(rho))),
    densities.map(lambda rho: (ld.BernoulliGaussian(rho), build_mixture_moments([0, 0], [0, 1 / rho], [1 - rho, rho]))),
    generate_mixture(),
)
