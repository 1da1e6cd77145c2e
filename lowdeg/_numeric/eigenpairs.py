"""The top eigenpair of a symmetric matrix, for each form in which the matrix is available.

The results are floating-point estimates, never bounds: a Lanczos value approaches the eigenvalue from below.
Squares of the entries must not overflow, so callers rescale first.
"""

from collections.abc import Callable

import numpy as np

from lowdeg._support import Floats
from lowdeg.errors import LowdegError

# Up to these sizes, a full decomposition is faster than Lanczos iteration.
_MAX_DENSE_MATRIX_SIZE, _MAX_DENSE_OPERATOR_SIZE = 48, 64
_KRYLOV_DIMENSION, _MAX_RESTARTS = 32, 200
_STEPS_PER_CHECK = 6
_SELECT_BY_INDEX = 2


def sample_start_vectors(shape: int | tuple[int, ...], seed: int = 0) -> Floats:
    """Draw standard normals from a separate stream: `default_rng(seed)` may have drawn the planted direction."""
    return np.random.default_rng([seed, 0x57A275]).standard_normal(shape)


def compute_dense_eigenpair(matrix: Floats, end: str = "top") -> tuple[float, Floats]:
    """Return the eigenpair at the "top" or "bottom" of the spectrum, or the "largest" in absolute value.

    This is a full decomposition, which reads only the lower triangle and does not load SciPy.
    """
    values, vectors = np.linalg.eigh(matrix)
    index = -1 if end == "top" or (end == "largest" and values[-1] >= -values[0]) else 0
    return float(values[index]), vectors[:, index]


def compute_tridiagonal_eigenpair(diagonal: Floats, off_diagonal: Floats) -> tuple[float, Floats]:
    """Return the top eigenpair by bisection and inverse iteration, in time linear in the size."""
    from scipy.linalg.lapack import dstebz, dstein

    if (size := len(diagonal)) == 1:
        return float(diagonal[0]), np.ones(1)
    _, values, blocks, splits, _ = dstebz(diagonal, off_diagonal, _SELECT_BY_INDEX, 0, 0, size, size, 0, "B")
    return float(values[0]), dstein(diagonal, off_diagonal, values[:1], blocks, splits)[0][:, 0]


def compute_top_eigenpair(matrix: Floats, tolerance: float = 1e-11) -> tuple[float, Floats]:
    """Return the top eigenpair by Lanczos iteration from a fixed start, in the precision of `matrix`.

    Only the lower triangle is read. The iteration stops at a residual of `tolerance` times the spectrum's spread.
    """
    if (size := len(matrix)) <= _MAX_DENSE_MATRIX_SIZE:
        return compute_dense_eigenpair(matrix)
    from scipy.linalg.blas import get_blas_funcs

    symv, axpy, dot, nrm2 = get_blas_funcs(("symv", "axpy", "dot", "nrm2"), [matrix])
    column_major, epsilon = np.asfortranarray(matrix.T), float(np.finfo(matrix.dtype).eps)
    # Rows of `basis` that are never written take no physical memory.
    basis, diagonal, off_diagonal = np.empty((size, size), matrix.dtype), np.empty(size), np.empty(size)
    residual = sample_start_vectors(size).astype(matrix.dtype)
    norm, spread, threshold = nrm2(residual), 0.0, 0.0
    for step in range(size):
        current = np.divide(residual, norm, out=basis[step])
        residual = symv(1.0, column_major, current)
        diagonal[step] = entry = dot(current, residual)
        residual = axpy(current, residual, size, -entry)
        if step:
            residual = axpy(basis[step - 1], residual, size, -norm)
        # Without reorthogonalization, rounding errors along the earlier vectors grow and prevent convergence.
        krylov_basis = basis[: step + 1]
        residual -= krylov_basis.dot(residual).dot(krylov_basis)
        off_diagonal[step] = norm = nrm2(residual)
        spread = max(spread, norm)
        threshold = max(threshold, tolerance * spread, 8 * epsilon * abs(entry))
        if norm <= threshold or (size - 1 - step) % _STEPS_PER_CHECK == 0:
            value, coordinates = compute_tridiagonal_eigenpair(diagonal[: step + 1], off_diagonal[:step])
            if norm * abs(coordinates[-1]) <= threshold:
                break
    return value, coordinates.astype(matrix.dtype) @ krylov_basis


def compute_operator_eigenpair(apply: Callable[[Floats], Floats], size: int, tolerance: float) -> tuple[float, Floats]:
    """Return the top eigenpair of the linear map `apply` on vectors of length `size`, by ARPACK from a fixed start.

    Unlike `compute_top_eigenpair` it restarts, so it stores only 32 vectors, which may have millions of entries.
    """
    if size <= _MAX_DENSE_OPERATOR_SIZE:
        return compute_dense_eigenpair(np.array([apply(row) for row in np.eye(size)], dtype=np.float64))
    from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

    operator, start = LinearOperator((size, size), apply, dtype=np.float64), sample_start_vectors(size)
    try:
        # Restarts draw random vectors too, so `rng` is fixed as well as `v0`.
        values, vectors = eigsh(
            operator, 1, which="LA", v0=start, ncv=_KRYLOV_DIMENSION, tol=tolerance, maxiter=_MAX_RESTARTS, rng=0
        )
    except ArpackError:
        raise LowdegError("the eigenvalue iteration did not converge on this tensor; use another method") from None
    return float(values[0]), vectors[:, 0]
