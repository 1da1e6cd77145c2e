"""Empirical laws and their sampling errors."""

import math
from fractions import Fraction

import numpy as np
import pytest

import lowdeg as ld
from tests.laws.helpers import compute_advantage


def test_samples_are_parsed_as_shortest_decimals():
    points = [0.1, -2.5e-7, 3e22, 1 / 3]
    expected = sum(Fraction(repr(point)) ** 5 for point in points) / 4
    assert ld.Empirical(np.array(points)).moment(5) == expected
    assert ld.Empirical(np.array([0.1], dtype=np.float32)).moment(1) == Fraction(1, 10)
    assert ld.Empirical(["1/3", 1]).moment(1) == Fraction(2, 3)


def test_noise_flags_for_gaussian_and_laplace_samples():
    rng = np.random.default_rng(1)
    noisy = compute_advantage(ld.Empirical(rng.standard_normal(20_000)), 24)
    assert [error.degree for error in noisy.sampling_errors if error.is_noise] == list(range(1, 25))
    assert noisy.certified and "only sampling noise" in str(noisy)
    errors = compute_advantage(ld.Empirical(rng.laplace(size=20_000)).standardized(), 4).sampling_errors
    assert [error.is_noise for error in errors] == [True, True, True, False]
    assert compute_advantage(ld.Laplace(), 4).sampling_errors is None


def test_standard_error_matches_replicate_deviation():
    rng = np.random.default_rng(2)
    errors = [ld.Empirical(rng.choice([-1, 1, 0], 400))._estimate_sampling_errors(4)[3] for _ in range(300)]
    spread = np.std([error.weight for error in errors])
    assert np.mean([error.standard_error for error in errors]) == pytest.approx(spread, rel=4 / math.sqrt(2 * 300))
