"""Tensor PCA. Every algorithm takes a cubical array A, modeled as tau u^(x k) plus Gaussian noise."""

from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

from lowdeg.relaxation import Relaxation, sum_of_squares
from lowdeg.tensor.certificates import Certificate, PseudoExpectation, certificate, pseudo_expectation
from lowdeg.tensor.contractions import Estimate
from lowdeg.tensor.kikuchi_matrix import kikuchi
from lowdeg.tensor.kronecker import compute_kronecker_statistic, kronecker_spectral
from lowdeg.tensor.local_search import maximum_likelihood, power_iteration
from lowdeg.tensor.recovery import Recovery, recover
from lowdeg.tensor.spectral_methods import (
    Unfolding,
    UnfoldingDraw,
    compute_trace_statistic,
    compute_unfolding_statistic,
    partial_trace,
    sample_unfolding,
    shifted_power,
    unfolding,
    unfolding_overlap,
)

METHODS: dict[str, Callable[[ArrayLike], Any]] = {
    "recover": recover,
    "spectral": unfolding,
    "unfolding": unfolding,
    "shifted_power": shifted_power,
    "kronecker_spectral": kronecker_spectral,
    "partial_trace": partial_trace,
    "power_iteration": power_iteration,
    "maximum_likelihood": maximum_likelihood,
    "sum_of_squares": sum_of_squares,
    "kikuchi": kikuchi,
}
"""The algorithms by name. Each result has a unit `.direction`.

"kronecker_spectral" needs order 3, and "kikuchi" an even order.
"""

TESTS: dict[str, Callable[[ArrayLike], float]] = {
    "spectral": compute_unfolding_statistic,
    "kronecker_spectral": compute_kronecker_statistic,
    "partial_trace": compute_trace_statistic,
}
"""A large value is evidence of a signal. "kronecker_spectral" needs order 3."""

__all__ = [
    "METHODS",
    "TESTS",
    "Certificate",
    "Estimate",
    "PseudoExpectation",
    "Recovery",
    "Relaxation",
    "Unfolding",
    "UnfoldingDraw",
    "certificate",
    "kikuchi",
    "kronecker_spectral",
    "maximum_likelihood",
    "partial_trace",
    "power_iteration",
    "pseudo_expectation",
    "recover",
    "sample_unfolding",
    "shifted_power",
    "sum_of_squares",
    "unfolding",
    "unfolding_overlap",
]
