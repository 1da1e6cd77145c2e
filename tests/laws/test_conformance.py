"""Properties of every law in `catalogue.LAWS`, alone and with each prior."""

import math
import pickle
from fractions import Fraction

import numpy as np
import oracles
import pytest
from catalogue import LAWS, PRIORS
from flint import arb
from oracles import compute_overlap_moment

import lowdeg as ld
from lowdeg._io.constructor_parser import parse_description
from lowdeg._numeric.balls import use_precision
from lowdeg.cli.problem import CONSTRUCTORS
from lowdeg.simulate.fingerprint import compute_fingerprint

parametrize_laws = pytest.mark.parametrize(("law", "moment"), LAWS, ids=[repr(law) for law, _ in LAWS])


parametrize_priors = pytest.mark.parametrize(("prior", "d", "monomial"), PRIORS, ids=[repr(x[0]) for x in PRIORS])


def test_catalogue_covers_public_classes():
    public = {cls for cls in CONSTRUCTORS.values() if issubclass(cls, (ld.Law, ld.Prior))}
    assert public <= {type(entry[0]) for entry in [*LAWS, *PRIORS]}


@parametrize_laws
def test_moments(law, moment):
    assert [law.moment(k) for k in range(9)] == [moment(k) for k in range(9)]


@parametrize_laws
def test_exact_weights(law, moment):
    assert law.hermite_weights(14) == oracles.compute_weights_from_moments(moment, 14)


@parametrize_laws
@pytest.mark.slow
def test_ball_weights_are_accurate_with_exact_zeros(law, moment):
    for ball, weight in zip(
        law._enclose_coefficients(90, 100), oracles.compute_weights_from_moments(moment, 90), strict=True
    ):
        with use_precision(400):
            assert ball.contains(arb(oracles.to_fmpq(weight)))
        assert ball.rel_accuracy_bits() >= 99
        assert ball.is_zero() == (weight == 0)


@parametrize_laws
def test_declared_zeros_and_kernel_bound(law, moment):
    weights = oracles.compute_weights_from_moments(moment, 60)
    assert not any(weights[1 : law._matched_moment_order + 1])
    assert not (law._is_symmetric and any(weights[1::2]))
    for t in (Fraction(1, 100), Fraction(1, 5), Fraction(9, 10), Fraction(3)):
        partial_sum = sum(weight * t**j for j, weight in enumerate(weights))
        with use_precision(200):
            bound = law._build_kernel_bound()(arb(oracles.to_fmpq(t)))
            assert bound.upper() >= arb(oracles.to_fmpq(partial_sum)).lower()


@parametrize_laws
@pytest.mark.parametrize(("n", "d"), [(3, 4), (40, 10**3), (10**5, 300), (10**12, 10**9), (10**40, 10**8)])
@pytest.mark.slow
def test_block_sum_matches_direct_sum(law, moment, n, d):
    model = ld.PlantedDirection(law, ld.Sphere(d), n)
    blocks, direct = (ld.advantage(model, 401, digits=25, method=method) for method in ("blocks", "direct"))
    assert (blocks.method, direct.method) == ("blocks", "direct")
    assert blocks.excess_bounds[0] <= direct.excess_bounds[1] and direct.excess_bounds[0] <= blocks.excess_bounds[1]


@parametrize_laws
def test_sample_moments_match_exact_moments(law, moment):
    if isinstance(law, ld.FromMoments):
        with pytest.raises(ld.LowdegError, match="cannot be drawn"):
            law.sample(3, 1)
        return
    samples = law.sample(100_000, np.random.default_rng(1))
    for k in range(1, 5):
        assert (
            abs(np.mean(samples**k) - moment(k))
            <= 5 * math.sqrt((moment(2 * k) - moment(k) ** 2) / len(samples)) + 1e-12
        )


@parametrize_laws
@parametrize_priors
def test_formula_matches_exact_terms(law, moment, prior, d, monomial):
    moments = [compute_overlap_moment(monomial, d, k) for k in range(7)]
    expression = ld.formula(ld.PlantedDirection(law, prior, "n"), 6)
    assert expression.subs("n", 11) == sum(
        oracles.compute_exact_terms(oracles.compute_weights_from_moments(moment, 6), moments, 11)
    )


@parametrize_laws
@parametrize_priors
@pytest.mark.slow
def test_advantage_matches_gram_matrix_definition(law, moment, prior, d, monomial):
    """The reference uses the Gram matrix of monomials, and no Hermite polynomials."""
    n, D = {1: (3, 6), 2: (2, 4), 3: (1, 4)}.get(d, (1, 2))
    excess = oracles.compute_squared_advantage(moment, monomial, n, d, D) - 1
    oracles.assert_proved(ld.advantage(ld.PlantedDirection(law, prior, n), D, digits=30), excess)


@parametrize_laws
@parametrize_priors
def test_advantage_and_table_match_multi_index_sum(law, moment, prior, d, monomial):
    moments = [compute_overlap_moment(monomial, d, k) for k in range(9)]
    excess = oracles.sum_over_multi_indices(oracles.compute_weights_from_moments(moment, 8), moments, 3, 8) - 1
    family = ld.PlantedDirection(law, prior, "n")
    oracles.assert_proved(ld.advantage(family, 8, n=3, digits=30), excess)
    expected = math.log10(excess) if excess else -math.inf
    assert ld.table(family, D=8, n=[2, 3]).log10_excess[1] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("value", [entry[0] for entry in [*LAWS, *PRIORS]], ids=repr)
def test_pickle_and_repr_round_trip(value):
    copies = [pickle.loads(pickle.dumps(value))]
    if not any(map(callable, value._get_arguments().values())):
        copies.append(parse_description(repr(value), type(value), CONSTRUCTORS))
    assert all(copy == value and compute_fingerprint(copy) == compute_fingerprint(value) for copy in copies)
    assert {hash(copy) for copy in copies} == {hash(value)}
    for name in value._get_arguments():
        with pytest.raises(AttributeError):
            setattr(value, name, 1)
