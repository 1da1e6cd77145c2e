"""Validation of the arrays and options of the subspace methods."""

import numpy as np
import pytest

from lowdeg import LowdegError, subspace


def build_matrix_with_entry(value):
    Y = np.random.default_rng(0).standard_normal((20, 3))
    Y[7, 1] = value
    return Y


@pytest.mark.parametrize("method", [subspace.spectral, *subspace.CHECKED_METHODS.values()])
@pytest.mark.parametrize(
    ("Y", "message"),
    [
        (build_matrix_with_entry(np.nan), r"Y\[7, 1\] is NaN"),
        (build_matrix_with_entry(np.inf), "is infinite"),
        (build_matrix_with_entry(0).T, "wide"),
        (build_matrix_with_entry(0)[:3], "square"),
        (build_matrix_with_entry(0) @ [[1, 0, 1], [0, 1, 1], [0, 0, 0]], "3 columns have rank 2"),
        (np.zeros((5, 2)), "rank 0"),
        (build_matrix_with_entry(0) * 1j, "complex"),
        (np.ma.masked_invalid(build_matrix_with_entry(np.nan)), "masked"),
        ([1, 2, 3], "must be a matrix"),
        ([[1, 2], [3]], "real numbers"),
        ("Y.csv", "real numbers"),
    ],
)
def test_invalid_arrays_raise(method, Y, message):
    with pytest.raises(LowdegError, match=message):
        method(Y)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda Y: subspace.spectral(Y, "centered"), "did you mean centred"),
        (lambda Y: subspace.spectral(Y, end="middle"), "unknown end"),
        (lambda Y: subspace.spectral(Y, "centred", degree=6), "has degree 4"),
        (lambda Y: subspace.spectral(np.linalg.qr(Y)[0]), "any_basis"),
        (lambda Y: subspace.spectral(100 * Y), "any_basis"),
        (lambda Y: subspace.HermiteNorm()(1e100 * Y), "overflows"),
        (lambda Y: subspace.recover(Y, tolerance=0.5), "at most 0.01"),
        (lambda Y: subspace.linear_program(np.tile(Y, (500, 1))), "use recover"),
        (lambda Y: subspace.squared_overlap(Y[0], Y[:, 0]), "has 5 entries"),
        (lambda Y: subspace.success_condition(0 * Y[0], 2), "v is zero"),
    ],
)
def test_invalid_options_raise(rng, call, message):
    with pytest.raises(LowdegError, match=message):
        call(rng.standard_normal((500, 5)))
