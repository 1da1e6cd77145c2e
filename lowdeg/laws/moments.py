"""Algorithms on moment sequences: conversion to Hermite means and weights in any ring, and feasibility.

He_k of variance s has the generating function exp(x t - s t^2 / 2). Variance 1 gives the probabilists' polynomials,
variance 0 the plain powers, and any other lets a law be rescaled without a square root.

A sequence is feasible only if its Hankel matrices are positive semidefinite.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate, islice, repeat, takewhile
from operator import mul
from typing import Any

from flint import arb, arb_poly

from lowdeg._expressions import Parameter, compute_sign, get_free_names, is_estimate, to_ball
from lowdeg._numeric import iterate_hermite, use_precision
from lowdeg._parameters import format_value
from lowdeg._rings import Ring, pad_coefficients
from lowdeg.errors import LowdegError

MAX_CHECKED_ORDER = 512


def list_hermite_values(D: int, x: Any, variance: Any, scale: Any, odd_step_factor: Any = None) -> list[Any]:
    """Return the values of `iterate_hermite` for k <= D."""
    return list(islice(iterate_hermite(x, variance, scale=scale, odd_step_factor=odd_step_factor), D + 1))


def evaluate_hermite(D: int, ring: Ring, x: Parameter, variance: Parameter) -> list[Any]:
    """Return He_k(`x`) of the given variance for k <= D, in `ring`."""
    return list_hermite_values(D, ring.convert(x), ring.convert(variance), ring.convert(1))


def convert_moments_to_means(moments: Sequence[Any], ring: Ring, shift: Parameter, variance: Parameter) -> list[Any]:
    """Return E He_k(x - shift), from the generating function exp(-shift t - variance t^2 / 2) E exp(t x)."""
    if shift == 0 and variance == 0:
        return list(moments)
    D = len(moments) - 1
    factorials = list(accumulate(range(1, D + 1), mul, initial=ring.convert(1)))
    kernel = evaluate_hermite(D, ring, -shift, variance)
    left, right = ([x / scale for x, scale in zip(xs, factorials, strict=True)] for xs in (moments, kernel))
    if isinstance(factorials[0], arb):
        product: list[Any] = pad_coefficients(arb_poly(left) * arb_poly(right), D + 1)
    else:
        product = [sum(map(mul, left, right[k::-1])) for k in range(D + 1)]
    return list(map(mul, product, factorials))


def convert_means_to_weights(means: Sequence[Any], ring: Ring, variance: Parameter) -> list[Any]:
    """Return (E He_k)^2 / (k! variance^k), the weights of x / sqrt(variance), from means of that variance."""
    step, norm, weights = ring.convert(variance), ring.convert(1), []
    for k, mean in enumerate(means, 1):
        weights.append(mean * mean / norm)
        norm = norm * k * step
    return weights


def scale_geometrically(values: Sequence[Any], ratio: Any) -> list[Any]:
    """Return values[k] * ratio**k for each k."""
    return [*values[:1], *map(mul, values[1:], accumulate(repeat(ratio), mul))]


class _UndecidedSignError(Exception):
    pass


def _compute_ball_sign(value: arb) -> int:
    if not (value > 0 or value < 0 or value.is_zero()):
        raise _UndecidedSignError
    return (value > 0) - (value < 0)


def _run_chebyshev_algorithm(moments: Sequence[Any], get_sign: Callable[[Any], int]) -> int | None:
    """Return the first infeasible order, or None.

    `row[l]` is E p_k(x) x^(k + l), for the monic orthogonal polynomial p_k, so `row[0]` is E p_k^2.
    """
    row, order = list(moments), 0
    previous_row = [0 * moment for moment in moments]
    while row:
        if (sign := get_sign(row[0])) < 0:
            return order
        if sign == 0:
            # The law has only k atoms, the roots of p_k, so p_k times anything has mean zero.
            return next((order + offset for offset, entry in enumerate(row) if get_sign(entry)), None)
        scaled = [entry / row[0] for entry in row]
        if len(row) < 3:
            break
        center = scaled[1] - previous_row[1]
        row = [scaled[j + 2] - center * scaled[j + 1] - previous_row[j + 2] for j in range(len(row) - 2)]
        previous_row, order = scaled, order + 2
    return None


def find_infeasible_order(moments: Sequence[Parameter]) -> int | None:
    """Return the first order, up to `MAX_CHECKED_ORDER`, at which no measure has these moments, or None."""
    moments = moments[: MAX_CHECKED_ORDER + 1]
    try:
        with use_precision(128 + 8 * len(moments)):
            return _run_chebyshev_algorithm([to_ball(moment) for moment in moments], _compute_ball_sign)
    except _UndecidedSignError:
        return _run_chebyshev_algorithm(moments, compute_sign)


def validate_moment_sequence(moments: Sequence[Parameter]) -> None:
    """Reject moments that no law has. Entries from the first free parameter or estimate onwards are not checked."""
    constants = list(takewhile(lambda moment: not get_free_names(moment) and not is_estimate(moment), moments))
    if (order := find_infeasible_order(constants)) is not None:
        value = format_value(constants[order])
        raise LowdegError(f"no law has these moments: given the lower ones, that of order {order} cannot be {value}")
