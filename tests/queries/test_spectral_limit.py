import math
from fractions import Fraction

import oracles
import pytest

import lowdeg as ld

FAMILY = ld.PlantedDirection(ld.SparseRademacher("rho"), ld.Sphere("d"), "n")


@pytest.mark.parametrize(("d", "side", "degree"), [(10**4, 30, 2), (40, 30, 2), (300, 1, 4), (150, 8, 3)])
def test_factor_is_minimal_and_rounded_up(d, side, degree):
    limit = ld.spectral_limit(FAMILY, side, degree, 0.1, rho=0.1, n=1000, d=d)
    max_q = max(1, int(10 * math.log(side)))
    weights = oracles.compute_weights_from_moments(oracles.build_sparse_moments(Fraction(1, 10)), 2 * max_q * degree)
    terms = oracles.compute_exact_terms(weights, oracles.compute_sphere_moments(d, 2 * max_q * degree), 1000)
    powers = {q: (10 * side) ** 2 * sum(terms[: 2 * q * degree + 1]) for q in range(1, max_q + 1)}
    assert limit.q == min(powers, key=lambda q: (math.log(powers[q].numerator) - math.log(powers[q].denominator)) / q)
    factor = Fraction(str(limit.factor))
    assert (factor * (1 - Fraction(1, 10**13))) ** (4 * limit.q) < powers[limit.q] <= factor ** (4 * limit.q)
    assert "Proviso" in str(limit)


def test_max_q_respects_moment_limit():
    limit = ld.spectral_limit(ld.PlantedDirection(ld.StudentT(20), ld.Sphere("d"), 100), "d**2", 4, d=1000)
    assert (limit.side, limit.max_q) == (10**6, 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [((0, 2), "side must be"), ((9, 0), "entry_degree must be"), ((9, 2, 0), "probability"), ((1e9, 900), "max_q")],
)
def test_invalid_arguments_raise(arguments, message):
    with pytest.raises(ld.LowdegError, match=message):
        ld.spectral_limit(FAMILY.at(rho=1, d=9, n=9), *arguments)
