"""Rounding of a vector W a near the planted one, and the test that accepts the result.

A rounded vector is accepted if it lies in the span, and a union bound over all patterns like it estimates that a
generic subspace contains one with probability below 1e-6.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lowdeg._expressions import approximate
from lowdeg._numeric.eigenpairs import compute_dense_eigenpair
from lowdeg._parameters import Number, parse_real_parameter
from lowdeg._support import Floats
from lowdeg.errors import LowdegError
from lowdeg.subspace.row_sums import compute_weighted_gram
from lowdeg.subspace.span import Span

_MAX_FALSE_ACCEPT_PROBABILITY = 1e-6
_TIE_SAMPLE_SIZE = 1000
# A vector with more distinct nonzero magnitudes than this is treated as quantized, not as a discrete planted law.
_MAX_PLANTED_MAGNITUDES = 3


def _find_distinct_rows(rows: Floats, resolution: float) -> NDArray[np.intp]:
    """Return the indices of the nonzero rows that differ by over `resolution`, up to sign, in 4 projections."""
    d = rows.shape[1]
    projections = rows @ np.cos(np.arange(1.0, 4 * d + 1) ** 2).reshape(d, 4) / math.sqrt(d)
    hashes, indices = np.unique(np.rint(np.abs(projections) / resolution) @ np.sqrt([2, 3, 5, 7]), return_index=True)
    return np.sort(indices[hashes > 0])


def _compute_tie_rates(values: Floats) -> Floats:
    """Return, for each column, the fraction of the rows that repeat its most frequent value."""
    ordered, positions = np.sort(values.T), np.arange(len(values))
    is_new = np.diff(ordered, prepend=-np.inf) > 1e-12 * np.abs(ordered).max(axis=1, keepdims=True)
    rates: Floats = (positions - np.maximum.accumulate(positions * is_new, axis=1)).max(axis=1) / len(values)
    return rates


def _estimate_tie_probability(
    span: Span, rows: NDArray[np.intp], coefficients: Floats, vector: Floats, error: float
) -> float:
    """Estimate on `rows` the probability that quantization alone gives an entry of `vector` a fixed value.

    A combination of independent columns ties no more often than the least tied column that it uses. Constant columns
    are ignored, and so is one more: a planted vector may be a column of Y.
    """
    rows = rows[:: -(-len(rows) // _TIE_SAMPLE_SIZE)]
    columns = span.columns[rows]
    rates = _compute_tie_rates(columns)
    contributions = np.abs(span.estimate(coefficients).direction) * np.abs(columns).max(axis=0)
    is_used = contributions >= min(1000 * error, 0.1) * contributions.max()
    second_rate = np.sort(np.r_[0, 0, rates[columns.min(axis=0) < columns.max(axis=0)]])[-2]
    # Mixing the columns hides their grid, but the vector's nonzero entries still lie on it.
    magnitudes = np.rint(np.abs(vector[rows]) / (10 * error))
    counts = np.sort(np.unique_counts(magnitudes[magnitudes > 0]).counts)[:-_MAX_PLANTED_MAGNITUDES]
    return float(max(min(rates[is_used].min(), second_rate), (counts.max(initial=1) - 1) / len(rows)))


def _is_significant(span: Span, coefficients: Floats, vector: Floats, distance: float, is_ternary: bool) -> bool:
    """Return whether a generic subspace is unlikely to come within `distance` of any pattern like `vector`.

    The pattern is all entries if `is_ternary`, and else the zeros. Each equation beyond the d - 1 that a direction
    can solve holds with a probability of about `distance`, or of a tie. A zero or repeated row adds no equation.
    """
    basis, error = span.basis, max(distance, 1e-12)
    d, resolution = basis.shape[1], min(1000 * error, 0.02)
    # With one column, the rows of a ternary vector are all repeats.
    rows = _find_distinct_rows(basis, resolution) if d > 1 else np.arange(len(basis))
    if (n := len(rows)) <= d or vector[rows].min() == vector[rows].max():
        return False
    if is_ternary:
        equation_count, log_patterns = n - d, n * math.log(3)
    else:
        # Proportional rows are zero together.
        zero_rows = basis[rows[vector[rows] == 0]]
        lengths = np.linalg.norm(zero_rows, axis=1, keepdims=True)
        zero_count = len(_find_distinct_rows(zero_rows * math.sqrt(d) / np.maximum(lengths, resolution), resolution))
        # In two dimensions all the rows orthogonal to a direction are proportional.
        zero_count = len(zero_rows) if d == 2 else zero_count
        if zero_count < d + 2:
            return False
        equation_count, log_patterns = (
            zero_count - d + 1,
            math.lgamma(n + 1) - math.lgamma(zero_count + 1) - math.lgamma(n - zero_count + 1),
        )
    probability = max(distance, np.finfo(float).eps, _estimate_tie_probability(span, rows, coefficients, vector, error))
    return bool(
        log_patterns + equation_count * math.log(math.e * n / equation_count * probability)
        < math.log(_MAX_FALSE_ACCEPT_PROBABILITY)
    )


DEFAULT_TOLERANCE, _MAX_TOLERANCE = 1e-6, 1e-2
_MAX_ITERATIONS = 30
# Some of n entries are tiny by chance, but then the next ones are nearly as tiny. Exact zeros are followed by a gap.
_MIN_ZERO_GAP_RATIO = 100


class RoundedVector(NamedTuple):
    coefficients: Floats
    vector: Floats


def parse_tolerance(tolerance: Number) -> float:
    value = parse_real_parameter(tolerance, "tolerance", above=0)
    if getattr(value, "names", None) or (number := float(approximate(value))) > _MAX_TOLERANCE:
        raise LowdegError(f"tolerance must be a number of at most {_MAX_TOLERANCE}, or noise could be accepted")
    return number


def _quantize_to_signs(vector: Floats) -> Floats:
    """Round to {0, +-1}, at a threshold that converges to half the mean magnitude of the entries above it."""
    magnitudes = np.abs(vector)
    threshold = magnitudes.max() / 2
    for _ in range(_MAX_ITERATIONS):
        previous, threshold = threshold, magnitudes[magnitudes > threshold].mean() / 2
        if threshold == previous:
            break
    signs: Floats = np.sign(vector) * (magnitudes > threshold)
    return signs


def round_to_signs(span: Span, coefficients: Floats, tolerance: float) -> RoundedVector | None:
    """Project alternately onto the span and onto the vectors in {0, +-1}^n, while the distance decreases."""
    basis, n = span.basis, len(span.basis)
    vector, distance = basis @ coefficients, np.inf
    for _ in range(_MAX_ITERATIONS):
        signs = _quantize_to_signs(vector)
        coefficients = signs @ basis / n
        vector = basis @ coefficients
        previous, distance = distance, float(np.linalg.norm(vector - signs) / np.linalg.norm(signs))
        if distance <= tolerance and _is_significant(span, coefficients, signs, distance, is_ternary=True):
            return RoundedVector(coefficients, signs)
        if distance > 0.995 * previous:
            break
    return None


def round_small_entries(span: Span, coefficients: Floats, tolerance: float) -> RoundedVector | None:
    """Round entries below `tolerance` to zero, and require d + 2 of them: any subspace allows d - 1 zeros."""
    vector = span.basis @ coefficients / np.linalg.norm(coefficients)
    magnitudes = np.sort(np.abs(vector))
    gaps = np.flatnonzero((magnitudes[:-1] <= tolerance) & (magnitudes[1:] > _MIN_ZERO_GAP_RATIO * magnitudes[:-1]))
    if not gaps.size:
        return None
    largest_zero = float(magnitudes[gaps[-1]])
    vector[np.abs(vector) <= largest_zero] = 0
    is_accepted = gaps[-1] > len(coefficients) and _is_significant(
        span, coefficients, vector, largest_zero, is_ternary=False
    )
    return RoundedVector(coefficients, vector) if is_accepted else None


def round_to_sparse(span: Span, coefficients: Floats, tolerance: float) -> RoundedVector | None:
    """Run reweighted least squares on the smallest quarter of the entries. It converges fast if they are zeros."""
    basis, (n, d) = span.basis, span.basis.shape
    rank, width = min(max(n // 4, d + 1), n - 1), np.inf
    for _ in range(_MAX_ITERATIONS):
        squares = (basis @ coefficients) ** 2
        previous, width = width, np.partition(squares, rank)[rank]
        if width < 1e-28 or width > 0.9 * previous:
            break
        coefficients = compute_dense_eigenpair(compute_weighted_gram(basis, width / (squares + width)), "bottom")[1]
    return round_small_entries(span, coefficients, tolerance)
