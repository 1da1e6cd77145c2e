"""Validation of tensors and of problem sizes. A tensor is rescaled so that no computation overflows."""

import math
from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lowdeg._parameters import convert_to_doubles, require_finite_entries
from lowdeg._support import Floats
from lowdeg.errors import LowdegError

MAX_ORDER = 12
# Within these limits, multiplying a result by a power of two is exact.
_MIN_MAGNITUDE, _MAX_MAGNITUDE = 1e-250, 1e250


class Tensor(NamedTuple):
    """The user's array is `scale` times `entries`. The scale is a power of two."""

    entries: Floats
    scale: float
    norm: float
    """The Frobenius norm of `entries`."""


def choose_scale(max_magnitude: float, name: str) -> float:
    """Return the power of two that scales `max_magnitude` to about 1. `name` describes it in the error message."""
    if not _MIN_MAGNITUDE <= max_magnitude <= _MAX_MAGNITUDE:
        raise LowdegError(
            f"the largest {name} has size {max_magnitude:.3g}; "
            f"rescale it to between {_MIN_MAGNITUDE:g} and {_MAX_MAGNITUDE:g}"
        )
    return math.ldexp(1, math.frexp(max_magnitude)[1])


def parse_tensor(A: ArrayLike) -> Tensor:
    """Require `A` to be cubical, real, finite and nonzero. It is read once, and copied only if it needs rescaling."""
    entries = convert_to_doubles(A, "A")
    if not 2 <= entries.ndim <= MAX_ORDER:
        raise LowdegError(f"A has order {entries.ndim} (shape {entries.shape}); the order must be 2 to {MAX_ORDER}")
    if len(set(entries.shape)) > 1 or not entries.size:
        raise LowdegError(f"A must be cubical, with one length d >= 1 on every axis, but has shape {entries.shape}")
    with np.errstate(all="ignore"):
        norm = float(np.linalg.norm(entries.ravel()))
    if 2**-4 <= norm <= 2**20:
        return Tensor(entries, 1.0, norm)
    require_finite_entries(entries, "A")
    if not (max_magnitude := float(np.abs(entries).max())):
        raise LowdegError("A is zero, so no direction is better than another")
    scale = choose_scale(max_magnitude, "entry of A")
    entries = entries / scale
    return Tensor(entries, scale, float(np.linalg.norm(entries.ravel())))


def require_feasible_dimension(d: int, is_feasible: Callable[[int], bool], operation: str, hint: str) -> None:
    """Raise, naming the largest feasible dimension, unless `is_feasible(d)`. It must be monotone in the dimension."""
    if not is_feasible(d):
        max_dimension = bisect_left(range(1, d), True, key=lambda size: not is_feasible(size))
        raise LowdegError(f"{operation} cannot finish at d = {d}; it can up to d = {max_dimension}. {hint}")
