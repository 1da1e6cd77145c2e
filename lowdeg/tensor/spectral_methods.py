"""Methods that reduce the tensor to a matrix by partial traces or unfolding, and the unfolding's exact law."""

import math
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lowdeg._expressions import require_number
from lowdeg._numeric.eigenpairs import (
    compute_dense_eigenpair,
    compute_operator_eigenpair,
    compute_tridiagonal_eigenpair,
    sample_start_vectors,
)
from lowdeg._parameters import Number, format_value, parse_integer, parse_real_parameter
from lowdeg._support import Floats
from lowdeg.errors import LowdegError
from lowdeg.relaxation.inputs import parse_tensor
from lowdeg.tensor.contractions import Estimate, build_estimate, contract_to_matrix, symmetrize_tensor


def trace_to_order(entries: Floats, order: int) -> Floats:
    """Trace out pairs of indices, averaging over the choice of pair, until at most `order` are left."""
    while entries.ndim > order:
        entries = np.mean([entries.trace(0, *pair) for pair in combinations(range(entries.ndim), 2)], axis=0)
    return entries


def compute_trace_direction(entries: Floats) -> Floats:
    reduced = trace_to_order(entries, 3)
    # For a matrix the vector goes unused, and the slice is the symmetric part.
    traces = trace_to_order(reduced, 1) if reduced.ndim == 3 else reduced[0]
    return compute_dense_eigenpair(contract_to_matrix(reduced, traces))[1]


def partial_trace(A: ArrayLike) -> Estimate:
    """Estimate u by the top eigenvector of sum_i tr(S_i) S_i (Hopkins, Schramm, Shi and Steurer).

    An `A` of higher order is first traced down to order 3, or to a matrix. The time is linear in its size.
    """
    tensor = parse_tensor(A)
    estimate = build_estimate(tensor, compute_trace_direction(tensor.entries))
    if abs(estimate.value) < 1e-10 * tensor.scale * tensor.norm:
        # This raises if the symmetric part is zero.
        symmetrize_tensor(tensor)
    return estimate


def compute_trace_statistic(A: ArrayLike) -> float:
    """Return the norm of the vector of traces for an odd order, or the top eigenvalue of their matrix if even."""
    entries, scale, _ = parse_tensor(A)
    reduced = trace_to_order(entries, 2)
    return scale * (
        float(np.linalg.norm(reduced)) if reduced.ndim == 1 else compute_dense_eigenpair(reduced + reduced.T)[0] / 2
    )


MAX_STEPS = 10_000


@dataclass(frozen=True, eq=False)
class Unfolding(Estimate):
    singular_value: float
    """The largest singular value of the unfolding, in floating point."""


def unfold_tensor(entries: Floats) -> Floats:
    return entries.reshape(-1, len(entries) ** (entries.ndim // 2))


def compute_top_singular_pair(entries: Floats) -> tuple[float, Floats]:
    """Return the unfolding's largest singular value, and the estimate of u from its right singular vector."""
    matrix = unfold_tensor(entries)
    if entries.ndim <= 3:
        eigenvalue, vector = compute_dense_eigenpair(matrix.T @ matrix)
    else:
        eigenvalue, vector = compute_operator_eigenpair(lambda x: (matrix @ x) @ matrix, matrix.shape[1], 1e-8)
    return math.sqrt(eigenvalue), _extract_leading_factor(vector, len(entries))


def _extract_leading_factor(vector: Floats, d: int) -> Floats:
    """Estimate u from a `vector` that is near a tensor power of u."""
    rows = vector.reshape(-1, d)
    return rows[0] if len(rows) == 1 else compute_dense_eigenpair(rows.T @ rows)[1]


def unfolding(A: ArrayLike, *, symmetrize: bool = True) -> Unfolding:
    """Estimate u from the top right singular vector of the d^ceil(k/2)-by-d^floor(k/2) unfolding of `A`.

    This is the method of Montanari and Richard. `symmetrize` first averages over the permutations of the indices,
    which keeps the signal and removes most of the noise.

    >>> result = unfolding(5 * np.einsum("i,j,k", *[[0.6, -0.8]] * 3))
    >>> result.direction.round(9).tolist(), round(result.singular_value, 9)
    ([0.6, -0.8], 5.0)
    """
    tensor = parse_tensor(A)
    singular_value, vector = compute_top_singular_pair(symmetrize_tensor(tensor) if symmetrize else tensor.entries)
    estimate = build_estimate(tensor, vector)
    return Unfolding(estimate.direction, estimate.value, tensor.scale * singular_value)


def compute_unfolding_statistic(A: ArrayLike) -> float:
    """Return the largest singular value of the symmetrized unfolding."""
    return unfolding(A).singular_value


def shifted_power(A: ArrayLike, steps: int | None = None, *, symmetrize: bool = True, seed: int = 0) -> Estimate:
    """Approximate `unfolding(A, symmetrize=symmetrize)` in nearly linear time, by x <- U^T U x - s x.

    `steps` defaults to max(20, 10 log(d)), and the start is drawn from `seed`. The noise puts every eigenvalue of
    U^T U near their mean s, so without the shift the iteration converges very slowly.
    """
    tensor = parse_tensor(A)
    d = len(tensor.entries)
    steps = parse_integer(
        max(20, round(10 * math.log(d))) if steps is None else steps, "steps", at_least=1, at_most=MAX_STEPS
    )
    matrix = unfold_tensor(symmetrize_tensor(tensor) if symmetrize else tensor.entries)
    size = matrix.shape[1]
    # Just under the mean, so that the top of the spectrum dominates the bottom even with only two eigenvalues.
    shift = float(np.vdot(matrix, matrix)) / size * (1 - 1 / size)
    x = sample_start_vectors(size, parse_integer(seed, "seed"))
    for _ in range(steps):
        x = (matrix @ x) @ matrix - shift * x
        x /= np.linalg.norm(x)
    return build_estimate(tensor, _extract_leading_factor(x, d))


_MAX_SAMPLED_DIMENSION = 10**7


class UnfoldingDraw(NamedTuple):
    overlap2: float
    """The squared overlap of the top singular vector with the planted direction."""
    singular_value: float


def _parse_tau(tau: Number) -> float:
    require_number(strength := parse_real_parameter(tau, "tau", at_least=0, at_most=10**30))
    return float(strength)


def sample_unfolding(d: Number, tau: Number, seed: Any = None) -> UnfoldingDraw:
    """Sample `unfolding(A, symmetrize=False)` for A = `tau` u^(x 3) + Z, exactly and in time linear in `d`.

    Rotations that fix u take the unfolding to a bidiagonal matrix B with independent entries, and u to the first
    coordinate. `seed` is whatever `numpy.random.default_rng` takes; None uses fresh entropy.
    """
    d, tau = parse_integer(d, "d", at_least=1, at_most=_MAX_SAMPLED_DIMENSION), _parse_tau(tau)
    try:
        rng = np.random.default_rng(seed)
    except TypeError, ValueError:
        raise LowdegError(
            f"seed must be a nonnegative integer or a NumPy generator, not {format_value(seed)}"
        ) from None
    indices = np.arange(1.0, d)
    diagonal_squares = np.append(rng.noncentral_chisquare(d * d, tau * tau), rng.chisquare(d * d - indices))
    subdiagonal_squares = rng.chisquare(d - indices)
    eigenvalue, eigenvector = compute_tridiagonal_eigenpair(
        diagonal_squares + np.append(0, subdiagonal_squares), np.sqrt(diagonal_squares[:-1] * subdiagonal_squares)
    )
    return UnfoldingDraw(min(float(eigenvector[0]) ** 2, 1.0), math.sqrt(eigenvalue))


def unfolding_overlap(d: Number, tau: Number) -> float:
    """Return the large-d limit of the squared overlap of `sample_unfolding(d, tau)`.

    It is (tau^4 - d^3) / (tau^4 + d tau^2) above tau = d^(3/4), and 0 below.

    >>> round(unfolding_overlap(10**4, 2000), 4)
    0.9352
    """
    size, square = parse_integer(d, "d", at_least=1, at_most=10**30), _parse_tau(tau) ** 2
    return float((square**2 - size**3) / (square**2 + size * square)) if square**2 > size**3 else 0.0
