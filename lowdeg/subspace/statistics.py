"""Test statistics that are functions of a sum over the rows, and so can be computed from a stream of blocks."""

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from lowdeg._parameters import format_value, parse_integer, parse_real_array
from lowdeg._support import Floats
from lowdeg.errors import LowdegError
from lowdeg.subspace.row_sums import (
    compute_centered_matrix,
    compute_partial_trace,
    compute_squared_norms,
    evaluate_laguerre,
    parse_hermite_degree,
    require_finite,
    sum_hermite_values,
)

# From this matrix size on, finding two eigenvalues is faster than finding them all.
_MIN_BISECTION_SIZE = 36
_SELECT_BY_INDEX, _WORKSPACE_COLUMNS = 2, 8


def _compute_norm_by_bisection(matrix: Floats) -> float:
    """Reduce `matrix` to tridiagonal form, then bisect for both ends of the spectrum.

    `compute_tridiagonal_eigenpair` would also compute eigenvectors, which a norm does not need.
    """
    from scipy.linalg.lapack import dstebz, dsytrd

    size = len(matrix)
    _, diagonal, off_diagonal, _, _ = dsytrd(matrix.T, lower=1, lwork=_WORKSPACE_COLUMNS * size)
    # Bisection squares the entries, so they are rescaled first.
    scale = max(np.abs(diagonal).max(), np.abs(off_diagonal).max()) or 1.0
    diagonal, off_diagonal = diagonal / scale, off_diagonal / scale
    ends = (dstebz(diagonal, off_diagonal, _SELECT_BY_INDEX, 0, 0, i, i, 1e-12, "E")[1][0] for i in (1, size))
    return float(scale * max(map(abs, ends)))


def _compute_spectral_norms(matrices: Floats) -> Floats:
    """Return the spectral norm of each symmetric matrix in a stack, to 12 digits."""
    if matrices.shape[-1] >= _MIN_BISECTION_SIZE:
        return np.array([_compute_norm_by_bisection(matrix) for matrix in matrices])
    norms: Floats = np.abs(np.linalg.eigvalsh(matrices)).max(axis=-1)
    return norms


class RowStatistic(ABC):
    """A statistic that is called on Y. A large value is evidence of a planted vector."""

    rotation_invariant: ClassVar[bool] = False
    """True if Y and Y R have the same value for every orthogonal R."""

    @abstractmethod
    def total(self, rows: Floats) -> Floats:
        """Return the sum over the rows of each array in the stack `rows`. Totals of consecutive blocks add up."""

    @abstractmethod
    def value(self, totals: Floats, n: int) -> Floats:
        """Return the statistic for each of the stacked `totals`, which are sums over `n` rows."""

    def size(self, d: int) -> int:
        """Return an upper bound on the number of entries in one total, for rows of length `d`."""
        return d * d

    def get_growth_degree(self, d: int) -> int:
        """Return the power of a row's norm with which the statistic grows."""
        return getattr(self, "degree", 4)

    @property
    def key(self) -> Hashable:
        """A key that is equal only for statistics that compute the same function."""
        return type(self), *(x.tobytes() if isinstance(x, np.ndarray) else repr(x) for x in vars(self).values())

    def __call__(self, Y: ArrayLike) -> float:
        rows = parse_real_array(Y, "Y", axes=2)
        with np.errstate(all="ignore"):
            return float(self.value(require_finite(self.total(rows[None])), len(rows))[0])


@dataclass(frozen=True)
class HermiteNorm(RowStatistic):
    """The norm of the partial trace of the Hermite tensor of `degree`: the row sum for degree 1, and H for 4."""

    degree: int = 4
    rotation_invariant = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "degree", parse_hermite_degree(self.degree))

    def total(self, rows: Floats) -> Floats:
        return compute_partial_trace(rows, self.degree)

    def value(self, totals: Floats, n: int) -> Floats:
        return np.hypot.reduce(np.abs(totals), axis=-1) if self.degree % 2 else _compute_spectral_norms(totals)

    def size(self, d: int) -> int:
        return d if self.degree % 2 else d * d


@dataclass(frozen=True)
class CentredNorm(RowStatistic):
    """The spectral norm of M, the "centred" matrix of `spectral_matrix`."""

    rotation_invariant = True

    def total(self, rows: Floats) -> Floats:
        return compute_centered_matrix(rows)

    def value(self, totals: Floats, n: int) -> Floats:
        return _compute_spectral_norms(totals)


@dataclass(frozen=True)
class TracePower(CentredNorm):
    """Tr M^(2q), a polynomial of degree 8q, with M in units of d sqrt(n). By default q is log(d), rounded up."""

    q: int | None = None

    def __post_init__(self) -> None:
        if self.q is not None:
            object.__setattr__(self, "q", parse_integer(self.q, "q", at_least=1, at_most=100))

    def get_growth_degree(self, d: int) -> int:
        return 8 * (self.q or max(math.ceil(math.log(d)), 1))

    def value(self, totals: Floats, n: int) -> Floats:
        d = totals.shape[-1]
        exponent = self.get_growth_degree(d) // 4
        traces: Floats = ((np.linalg.eigvalsh(totals) / (d * math.sqrt(n))) ** exponent).sum(axis=-1)
        return traces


@dataclass(frozen=True)
class Quartic(RowStatistic):
    """`sign` times the sum of q^2 - 2 (d + 2) q + d (d + 2), whose planted mean is n (E v^4 - 3) if E v^2 = 1.

    For a uniform direction and a law of mean 0 and variance 1, no polynomial of degree 4 has a larger normalised mean.
    """

    sign: int = 1
    rotation_invariant = True

    def __post_init__(self) -> None:
        if self.sign not in (1, -1):
            raise LowdegError(f"sign must be 1 or -1, not {format_value(self.sign)}")

    def total(self, rows: Floats) -> Floats:
        total: Floats = evaluate_laguerre(compute_squared_norms(rows), 2, rows.shape[-1] / 2 - 1).sum(axis=-1)
        return total

    def value(self, totals: Floats, n: int) -> Floats:
        return self.sign * totals

    def size(self, d: int) -> int:
        return 1


@dataclass(frozen=True, eq=False)
class CoordinateSums(RowStatistic):
    """max over j of |sum over i of h_degree(Y_ij)| / sqrt(n), or the same over projections on the rows of `vectors`."""

    degree: int = 4
    vectors: Floats | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "degree", parse_hermite_degree(self.degree))
        if self.vectors is not None:
            object.__setattr__(self, "vectors", parse_real_array(self.vectors, "vectors", axes=2))

    def total(self, rows: Floats) -> Floats:
        if self.vectors is None:
            return sum_hermite_values(rows, self.degree)
        if (d := rows.shape[-1]) != self.vectors.shape[1]:
            raise LowdegError(f"Y has {d} columns, but each of the vectors has {self.vectors.shape[1]} entries")
        # The vectors are processed in groups, so that the projections take about as much memory as the rows.
        groups = np.array_split(self.vectors, math.ceil(len(self.vectors) / max(d, 16)))
        return np.concatenate([sum_hermite_values(rows @ group.T, self.degree) for group in groups], axis=-1)

    def value(self, totals: Floats, n: int) -> Floats:
        maxima: Floats = np.abs(totals).max(axis=-1)
        return maxima / math.sqrt(n)

    def size(self, d: int) -> int:
        return d if self.vectors is None else len(self.vectors)
