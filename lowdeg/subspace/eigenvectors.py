"""The spectral method of Hopkins, Schramm, Shi and Steurer, and Mao and Wein's condition for its success."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from lowdeg._numeric.eigenpairs import compute_dense_eigenpair
from lowdeg._parameters import Number, normalize_vector, parse_choice, parse_integer, parse_real_array
from lowdeg._support import Floats
from lowdeg.errors import LowdegError
from lowdeg.subspace.row_sums import (
    compute_any_basis_matrix,
    compute_centered_matrix,
    compute_partial_trace,
    parse_hermite_degree,
    require_finite,
)
from lowdeg.subspace.span import Estimate, Span, build_estimate

MATRICES = ("hermite", "centred", "any_basis")
ENDS = ("largest", "top", "bottom")


def compute_extreme_direction(total: Floats, end: str = "largest") -> Floats:
    """Return the eigenvector at one `end` of the spectrum of `total`, or `total` itself if it is a vector."""
    return total if total.ndim == 1 else compute_dense_eigenpair(total, end)[1]


def _parse_matrix_options(matrix: str, degree: int) -> int:
    """Validate `matrix` and `degree` together, and return the degree."""
    degree = parse_hermite_degree(degree)
    if parse_choice(matrix, "matrix", MATRICES) != "hermite" and degree != 4:
        raise LowdegError(f"the {matrix} matrix has degree 4, not {degree}; other degrees need matrix='hermite'")
    return degree


def compute_row_matrix(rows: Floats, matrix: str, degree: int) -> Floats:
    """Return the "hermite" or "centred" `matrix` of `rows`, or of each array in a stack."""
    with np.errstate(all="ignore"):
        total = compute_partial_trace(rows, degree) if matrix == "hermite" else compute_centered_matrix(rows)
    return require_finite(total)


def _require_standard_scale(Y: Floats) -> None:
    """Require all singular values of `Y` but one to be within sqrt(d) + 6 of sqrt(n).

    Under the model, this holds with probability 1 - 1e-7.
    """
    n, d = Y.shape
    max_entry, slack = np.abs(Y).max(), math.sqrt(d) + 6
    eigenvalues = np.linalg.eigvalsh((scaled := Y / max_entry).T @ scaled)
    # The Gram matrix cannot resolve what lies far below its largest eigenvalue; the SVD can.
    singular_values = np.sqrt(eigenvalues) if eigenvalues[0] > 1e-10 * eigenvalues[-1] else np.linalg.svdvals(scaled)
    error = slack / max_entry + 1e-14 * singular_values.max()
    if (outlier_count := np.count_nonzero(np.abs(singular_values - math.sqrt(n) / max_entry) > error)) > 1:
        raise LowdegError(
            f"{outlier_count} of Y's {d} singular values are far from sqrt(n) = {math.sqrt(n):.3g}, but this matrix "
            "needs rows that are standard Gaussian across the planted direction; for any other basis use "
            "matrix='any_basis' or recover"
        )


def spectral_matrix(Y: ArrayLike, matrix: str = "hermite", *, degree: int = 4) -> Floats:
    """Return the matrix named by `matrix`. With q = |y|^2, and sums over the rows y of `Y`:

    "hermite"    H = sum (q - (d + 4)) y y^T - sum (q - (d + 2)) I, or the partial trace of another `degree`
    "centred"    M = sum (q - (d - 1)) y y^T - 3 n I
    "any_basis"  the traceless part of sum (q - d) y y^T, once Y is made sqrt(n) times orthonormal

    >>> spectral_matrix([[1, 0], [0, 2]], "centred").round(9).tolist()
    [[-6.0, 0.0], [0.0, 6.0]]
    """
    degree = _parse_matrix_options(matrix, degree)
    if matrix == "any_basis":
        return compute_any_basis_matrix(Span(Y).basis)
    return compute_row_matrix(parse_real_array(Y, "Y", axes=2), matrix, degree)


def spectral(Y: ArrayLike, matrix: str = "hermite", *, degree: int = 4, end: str = "largest") -> Estimate:
    """Estimate the planted vector by an eigenvector of `spectral_matrix(Y, matrix, degree=degree)`.

    `end` selects the eigenvalue: the "largest" in absolute value, the "top" or the "bottom". The planted direction
    is at the top if E v^4 > 3, and at the bottom if E v^4 < 3. Only "any_basis" is invariant to mixing or scaling
    the columns. An odd `degree` gives a vector, which is the estimate itself.
    """
    degree, end, span = _parse_matrix_options(matrix, degree), parse_choice(end, "end", ENDS), Span(Y)
    if matrix == "any_basis":
        return span.estimate(compute_extreme_direction(compute_any_basis_matrix(span.basis), end))
    _require_standard_scale(span.columns)
    return build_estimate(
        span.columns, compute_extreme_direction(compute_row_matrix(span.columns, matrix, degree), end)
    )


@dataclass(frozen=True)
class Condition:
    """The terms of the condition under which the spectral method is proved to work as n grows.

    |kappa| must be bounded away from 0, and `value` must be small enough. The theorem's constants and logarithms are
    not evaluated, so no value is a guarantee at a given size.
    """

    kappa: float
    """|v|_4^4 / n - 3."""
    dimension_term: float
    """d sqrt(n) / |v|_4^4."""
    peak_term: float
    """sqrt(d) |v|_inf / |v|_4^2."""
    signal: float
    """|kappa| sqrt(n) / d, the planted eigenvalue in units of the noise. The measured threshold is near 2."""

    @property
    def value(self) -> float:
        return self.dimension_term + self.peak_term


def success_condition(v: ArrayLike, d: Number) -> Condition:
    """Evaluate Mao and Wein's condition for the vector `v`, scaled to |v|^2 = n, in a subspace of dimension `d`.

    >>> condition = success_condition([1, -1] * 5000, 4)
    >>> round(condition.kappa, 9), round(condition.value, 9)
    (-2.0, 0.06)
    """
    direction = normalize_vector(parse_real_array(v, "v", axes=1), "v")
    n = len(direction)
    d, vector = parse_integer(d, "d", at_least=1, at_most=n), direction * math.sqrt(n)
    fourth_power_sum = float(np.sum(vector**4))
    kappa, peak = fourth_power_sum / n - 3, float(np.abs(vector).max())
    return Condition(
        kappa,
        d * math.sqrt(n) / fourth_power_sum,
        peak * math.sqrt(d / fourth_power_sum),
        abs(kappa) * math.sqrt(n) / d,
    )
