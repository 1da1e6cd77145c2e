"""Properties of every prior in `catalogue.PRIORS`."""

import math

import numpy as np
import oracles
import pytest
from catalogue import PRIORS
from flint import arb
from oracles import compute_overlap_moment

import lowdeg as ld
from lowdeg._numeric.balls import use_precision

parametrize_priors = pytest.mark.parametrize(("prior", "d", "monomial"), PRIORS, ids=[repr(x[0]) for x in PRIORS])


@parametrize_priors
def test_overlap_moments(prior, d, monomial):
    expected = [compute_overlap_moment(monomial, d, k) for k in range(9)]
    assert prior.overlap_moments(8) == expected
    assert not (prior._is_symmetric and any(expected[1::2]))


@parametrize_priors
def test_sample_overlaps_match_moments(prior, d, monomial):
    if isinstance(prior, ld.FromOverlap):
        with pytest.raises(ld.LowdegError, match="cannot be drawn"):
            prior.sample(1)
        return
    rng = np.random.default_rng(1)
    first, second = np.array([[prior.sample(rng) for _ in range(2000)] for _ in range(2)])
    assert first.shape[1] == prior.dimension == d
    np.testing.assert_allclose(np.linalg.norm(first, axis=1), 1)
    for k in range(1, 5):
        mean, square = (compute_overlap_moment(monomial, d, order) for order in (k, 2 * k))
        assert (
            abs(np.mean(np.sum(first * second, axis=1) ** k) - mean) <= 5 * math.sqrt((square - mean**2) / 2000) + 1e-12
        )


@parametrize_priors
def test_moment_bounds_are_upper_bounds(prior, d, monomial):
    with use_precision(100):
        for bound, moment in zip(prior._build_moment_bounds(10**9)(0, 90), prior.overlap_moments(90), strict=True):
            assert bound.is_finite() and bound.upper() >= arb(oracles.to_fmpq(moment)).lower()


@parametrize_priors
def test_moment_runs_match_exact_moments(prior, d, monomial):
    exact = prior.overlap_moments(120)
    with use_precision(100):
        runs = [
            (first, prior._build_moment_run(120)(first, last))
            for first, last in [(0, 0), (3, 8), (117, 117), (100, 120)]
        ]
    assert [len(run) for _, run in runs] == [1, 6, 1, 21]
    for first, run in runs:
        for k, ball in enumerate(run, first):
            with use_precision(400):
                assert ball.contains(arb(oracles.to_fmpq(exact[k]))) and ball.rel_accuracy_bits() > 80
