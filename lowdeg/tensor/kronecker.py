"""The operator K: X -> sum_i S_i X S_i on symmetric matrices (Hopkins, Shi and Steurer).

For a unit x and X = x x^T, <X, K X> = |S(x, x, .)|^2, which is at least <A, x^3>^2. Noise gives K the mean
X -> t (tr(X) I + X). Its first part is one large eigenvalue, which dominates the signal unless it is subtracted.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lowdeg._numeric.eigenpairs import compute_operator_eigenpair
from lowdeg._support import Floats
from lowdeg.relaxation.inputs import Tensor, require_feasible_dimension
from lowdeg.tensor.contractions import Estimate, build_estimate, parse_order_three_tensor, symmetrize_tensor

MAX_KRONECKER_DIMENSION = 300


class SymmetricBasis:
    """Orthonormal coordinates for symmetric matrices: the diagonal, and sqrt(2) times each entry above it."""

    def __init__(self, d: int) -> None:
        self.rows, self.columns = np.triu_indices(d)
        self.size = len(self.rows)
        self.identity = (self.rows == self.columns).astype(np.float64)
        self.weights = np.sqrt(2 - self.identity)
        self.indices = np.empty((d, d), dtype=np.intp)
        self.indices[self.rows, self.columns] = self.indices[self.columns, self.rows] = np.arange(self.size)

    def pack(self, matrices: Floats) -> Floats:
        """Return the coordinates of the symmetric part of `matrices`, along their last two axes."""
        sums = matrices[..., self.rows, self.columns] + matrices[..., self.columns, self.rows]
        coordinates: Floats = sums * (self.weights / 2)
        return coordinates

    def unpack(self, coordinates: Floats) -> Floats:
        matrices: Floats = (coordinates / self.weights)[..., self.indices]
        return matrices


class Spectrum(NamedTuple):
    """The top eigenpair of X -> K X - t tr(X) I."""

    t: float
    eigenvalue: float
    directions: Floats
    """The eigenvectors of the top eigenmatrix, as rows, by decreasing absolute eigenvalue."""

    @property
    def estimated_bound(self) -> float:
        return math.sqrt(self.t + self.eigenvalue)


def build_dense_operator(S: Floats, basis: SymmetricBasis) -> Floats:
    """Return K as a matrix of size d (d + 1) / 2."""
    matrix = np.empty((basis.size, basis.size))
    for i in range(len(S)):
        rows = basis.rows == i
        matrix[rows] = basis.pack(S[i] @ S[i:]) * basis.weights[rows, None]
    return matrix


def compute_kronecker_spectrum(S: Floats, tolerance: float = 1e-2, dtype: type = np.float32) -> Spectrum:
    """Compute the top eigenpair without forming K. Each application of K costs two matrix multiplications."""
    d = len(S)
    # This is (d + 2) / 6 on average for standard noise, and follows the tensor's scale.
    t = float(np.vdot(S, S)) / (d * (d + 1))
    basis = SymmetricBasis(d)
    unfolded: Floats = (S / math.sqrt(t)).astype(dtype).reshape(d * d, d)
    buffer = np.empty_like(unfolded)

    def apply(coordinates: Floats) -> Floats:
        np.matmul(unfolded, basis.unpack(coordinates).astype(dtype), out=buffer)
        image: Floats = (
            basis.pack(buffer.reshape(d, d * d) @ unfolded) - (basis.identity @ coordinates) * basis.identity
        )
        return image

    eigenvalue, coordinates = compute_operator_eigenpair(apply, basis.size, tolerance)
    values, vectors = np.linalg.eigh(basis.unpack(coordinates))
    return Spectrum(t, t * eigenvalue, vectors.T[np.argsort(-np.abs(values))])


def parse_kronecker_tensor(A: ArrayLike, operation: str, alternative: str) -> Tensor:
    tensor = parse_order_three_tensor(A, operation, alternative)
    require_feasible_dimension(len(tensor.entries), lambda d: d <= MAX_KRONECKER_DIMENSION, operation, "Use unfolding.")
    return tensor


def _solve_kronecker_eigenproblem(A: ArrayLike) -> tuple[Tensor, Spectrum]:
    tensor = parse_kronecker_tensor(A, "kronecker_spectral", "unfolding")
    return tensor, compute_kronecker_spectrum(symmetrize_tensor(tensor), 1e-3)


def kronecker_spectral(A: ArrayLike) -> Estimate:
    """Estimate u by the leading eigenvector of the top eigenmatrix of X -> sum_i S_i X S_i - t tr(X) I.

    `A` has order 3.
    """
    tensor, spectrum = _solve_kronecker_eigenproblem(A)
    return build_estimate(tensor, spectrum.directions[0])


def compute_kronecker_statistic(A: ArrayLike) -> float:
    """Return an estimate of the bound of `certificate`."""
    tensor, spectrum = _solve_kronecker_eigenproblem(A)
    return tensor.scale * spectrum.estimated_bound
