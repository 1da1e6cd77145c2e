"""The acceptance test rejects ties, constants and repeated rows."""

import numpy as np
import pytest
from sklearn import datasets

from lowdeg import LowdegError, subspace

rng = np.random.default_rng(0)
NOISE = rng.standard_normal((200, 4))
ROTATION = np.linalg.qr(rng.standard_normal((4, 4)))[0]
ONE_HOT = np.eye(3)[rng.integers(3, size=200)]
TERNARY = rng.choice([-1.0, 0, 1], 200, p=[0.1, 0.8, 0.1])
PLANTED = np.column_stack([TERNARY, NOISE[:, 1:]])
UNSTRUCTURED = {
    "rounded": NOISE.round(1),
    "rounded float32": NOISE.round(1).astype(np.float32),
    "rounded and rotated": NOISE.round(1) @ ROTATION,
    "one rounded column": np.column_stack([NOISE[:, 0].round(1), NOISE[:, 1:]]),
    "integer": NOISE.round().astype(int),
    "counts": rng.poisson(0.3, (200, 4)),
    "signs": np.sign(NOISE),
    "one-hot": np.column_stack([ONE_HOT, NOISE]),
    "intercept": np.column_stack([np.ones(200), NOISE]),
    "mixed intercept": np.column_stack([np.ones(200), NOISE[:, 1:]]) @ ROTATION,
    "repeated rows": np.tile(NOISE[:4], (50, 1)),
    "nearly repeated rows": np.tile(NOISE[:5], (40, 1)) + 1e-9 * NOISE,
    "proportional rows": np.tile(NOISE[:8], (25, 1)) * rng.uniform(1, 2, (200, 1)),
    "iris": datasets.load_iris().data,
    "linnerud": datasets.load_linnerud().data,
}


@pytest.mark.slow
@pytest.mark.parametrize("name", UNSTRUCTURED)
def test_unstructured_data_not_accepted(name):
    options = {"brute_force": {"budget": 10**7}, "linear_program": {"rows": 8}, "alternating_directions": {"rows": 64}}
    for method_name, method in subspace.CHECKED_METHODS.items():
        assert method(UNSTRUCTURED[name], **options.get(method_name, {})).accepted is False, method_name


@pytest.mark.slow
@pytest.mark.parametrize("load", [datasets.load_wine, datasets.load_diabetes, datasets.load_breast_cancer])
def test_real_data_sets_not_accepted(load):
    assert subspace.recover(load().data).accepted is False


@pytest.mark.parametrize(
    ("Y", "tolerance"),
    [
        (PLANTED, 1e-6),
        ((PLANTED @ ROTATION).astype(np.float32), 1e-6),
        ((PLANTED @ ROTATION).round(3), 1e-2),
        (np.column_stack([PLANTED @ ROTATION, np.ones(200)]), 1e-6),
        (np.column_stack([TERNARY, (20 * NOISE[:, 1:]).round()]) @ (5 * ROTATION).round(), 1e-6),
        (np.vstack([PLANTED, PLANTED, np.zeros((200, 4))]) @ ROTATION, 1e-6),
    ],
    ids=["unmixed", "float32", "rounded", "intercept", "integer", "repeated rows"],
)
def test_planted_vectors_accepted(Y, tolerance):
    result = subspace.recover(Y, tolerance=tolerance)
    assert result.accepted
    assert subspace.entrywise_error(result.vector[:200], TERNARY) < 1e-6


@pytest.mark.parametrize("name", ["hermite", "centred"])
def test_spectral_rejects_nonstandard_scale(name):
    real_data = [load().data for load in (datasets.load_wine, datasets.load_diabetes, datasets.load_breast_cancer)]
    for Y in (*real_data, NOISE * [1, 1, 5, 9], 50 * NOISE[:, :2], NOISE * [1, 1, 1e3, 1e12]):
        with pytest.raises(LowdegError, match="any_basis"):
            subspace.spectral(Y, name)


@pytest.mark.parametrize("scale", [1e-9, 1e9, 1e30])
def test_spectral_allows_any_scale_along_one_direction(scale):
    assert subspace.spectral(NOISE * [scale, 1, 1, 1]).direction.shape == (4,)
