"""Validation of the arrays and options of the tensor methods."""

import numpy as np
import pytest

from lowdeg import LowdegError, tensor

ENTRY_POINTS = [*tensor.METHODS.values(), *tensor.TESTS.values(), tensor.certificate, tensor.pseudo_expectation]


@pytest.mark.parametrize(
    ("A", "message"),
    [
        (np.where(np.arange(8).reshape(2, 2, 2) == 5, np.nan, 1), r"A\[1, 0, 1\] is NaN"),
        (np.full((2, 2, 2), np.inf), "is infinite"),
        (np.ones((2, 3, 2)), "cubical"),
        (np.ones((0, 0, 0)), "cubical"),
        (np.ones(4), "order 1"),
        (np.ones((2, 2, 2)) * 1j, "complex"),
        (np.ma.masked_equal(np.eye(2), 0), "masked"),
        (np.zeros((2, 2, 2)), "A is zero"),
        (np.full((2, 2, 2), 1e300), "rescale"),
        ([[1, 2], [3]], "real numbers"),
    ],
)
def test_invalid_arrays_raise(A, message):
    for function in ENTRY_POINTS:
        with pytest.raises(LowdegError, match=message):
            function(A)


ORDER_3_ONES, ORDER_4_ONES = np.ones((3, 3, 3)), np.ones((5,) * 4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tensor.recover([[0, 1], [-1, 0]]), "symmetric part of A is zero"),
        (lambda: tensor.partial_trace([[0, 1], [-1, 0]]), "symmetric part of A is zero"),
        (lambda: tensor.kronecker_spectral(ORDER_4_ONES), "order 3"),
        (lambda: tensor.certificate(ORDER_4_ONES), "order 3"),
        (lambda: tensor.pseudo_expectation(np.eye(2)), "order 3"),
        (lambda: tensor.kikuchi(ORDER_3_ONES), "even order"),
        (lambda: tensor.kikuchi(ORDER_4_ONES, 4), "level must be at most 3"),
        (lambda: tensor.kikuchi(np.ones((3,) * 4)), "at least the order"),
        (lambda: tensor.kikuchi(np.eye(5)), "distinct indices"),
        (lambda: tensor.kikuchi(np.ones((30,) * 4), 8), r"at d = 30; it can up to d = \d+"),
        (lambda: tensor.maximum_likelihood(np.ones((40,) * 3), 100_000), "up to d = 36"),
        (lambda: tensor.certificate(np.ones((171,) * 3), confirm=True), "up to d = 170"),
        (lambda: tensor.pseudo_expectation(np.ones((91,) * 3)), "up to d = 90"),
        (lambda: tensor.shifted_power(ORDER_3_ONES, 0), "steps must be at least 1"),
        (lambda: tensor.power_iteration(ORDER_3_ONES, start=[1, 2]), "length 3"),
        (lambda: tensor.power_iteration(ORDER_3_ONES, start=[1, -1, 0]), "start to zero"),
        (lambda: tensor.sample_unfolding(10, -1), "tau must be at least 0"),
        (lambda: tensor.sample_unfolding(10, "tau"), "no value for tau"),
        (lambda: tensor.sample_unfolding(1e9, 1), "d must be at most"),
        (lambda: tensor.sample_unfolding(10, 1, -1), "seed"),
    ],
)
def test_invalid_option_error_messages(call, message):
    with pytest.raises(LowdegError, match=message):
        call()
