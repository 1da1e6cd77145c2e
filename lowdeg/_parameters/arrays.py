"""Validation and normalization of users' arrays of doubles, and validation of named options."""

from collections.abc import Collection

import numpy as np
from numpy.typing import ArrayLike

from lowdeg._parameters.conversion import format_value
from lowdeg._support import Floats
from lowdeg.errors import LowdegError, suggest_name


def has_masked_entries(values: object) -> bool:
    """Return whether `values`, or an array nested in it, masks an entry. `numpy.asarray` would discard the mask."""
    if not isinstance(values, (list, tuple)):
        return bool(np.ma.is_masked(values))
    return not set(map(type, values)) <= {int, float, np.float64} and any(map(has_masked_entries, values))


def convert_to_doubles(values: ArrayLike, name: str, expected: str = "an array") -> Floats:
    try:
        if not (has_masked_entries(values) or np.iscomplexobj(values)):
            return np.asarray(values, dtype=np.float64, order="C")
    except TypeError, ValueError, OverflowError, RecursionError:
        raise LowdegError(f"{name} must be {expected} of real numbers, not {format_value(values)}") from None
    raise LowdegError(f"{name} has complex or masked entries; give {expected} of real numbers with none missing")


def require_finite_entries(array: Floats, name: str) -> None:
    if not np.isfinite(array).all():
        index = np.argwhere(~np.isfinite(array))[0]
        description = "NaN" if np.isnan(array[tuple(index)]) else "infinite"
        raise LowdegError(f"{name}[{', '.join(map(str, index))}] is {description}; every entry must be a finite number")


def normalize_sign(x: Floats) -> Floats:
    """Return whichever of `x` and -`x` has a positive entry of largest magnitude."""
    return x if x[np.argmax(np.abs(x))] > 0 else -x


def parse_real_array(values: ArrayLike, name: str, axes: int) -> Floats:
    """Convert `values` to a nonempty array of finite doubles with `axes` dimensions."""
    expected = "vector" if axes == 1 else "matrix"
    array = convert_to_doubles(values, name, f"a {expected}")
    if array.ndim != axes or array.size == 0:
        raise LowdegError(f"{name} must be a {expected} with at least one entry, but has shape {array.shape}")
    require_finite_entries(array, name)
    return array


def normalize_vector(vector: Floats, name: str = "the vector") -> Floats:
    """Scale `vector` to unit norm. Dividing by its largest entry first prevents overflow and underflow."""
    if not (largest := np.abs(vector).max()):
        raise LowdegError(f"{name} is zero, so it has no direction")
    scaled: Floats = vector / largest
    return np.asarray(scaled / np.linalg.norm(scaled))


def parse_choice(value: object, name: str, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        hint = suggest_name(value, choices) if isinstance(value, str) else ""
        raise LowdegError(f"unknown {name} {format_value(value)}{hint}; choose from {', '.join(choices)}")
    return value
