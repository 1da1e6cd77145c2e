"""Recovery of a vector planted in a subspace. Every function takes an n-by-d array Y whose columns span it."""

from collections.abc import Callable

from lowdeg.subspace.eigenvectors import Condition, spectral, spectral_matrix, success_condition
from lowdeg.subspace.fourth_norm import sum_of_squares
from lowdeg.subspace.lattice_reduction import lattice
from lowdeg.subspace.recovery import recover
from lowdeg.subspace.span import Estimate, entrywise_error, squared_overlap
from lowdeg.subspace.sparse_methods import alternating_directions, brute_force, linear_program
from lowdeg.subspace.statistics import CentredNorm, CoordinateSums, HermiteNorm, Quartic, RowStatistic, TracePower

CHECKED_METHODS: dict[str, Callable[..., Estimate]] = {
    method.__name__: method
    for method in (recover, linear_program, alternating_directions, sum_of_squares, brute_force, lattice)
}
"""The methods that take any basis Y and a `tolerance=`, and report whether their result is `accepted`."""

__all__ = [
    "CHECKED_METHODS",
    "CentredNorm",
    "Condition",
    "CoordinateSums",
    "Estimate",
    "HermiteNorm",
    "Quartic",
    "RowStatistic",
    "TracePower",
    "alternating_directions",
    "brute_force",
    "entrywise_error",
    "lattice",
    "linear_program",
    "recover",
    "spectral",
    "spectral_matrix",
    "squared_overlap",
    "success_condition",
    "sum_of_squares",
]
