"""`lowdeg recover` and `lowdeg certificate`, which read an array from a file."""

import sys
from pathlib import Path
from typing import Any, Literal

from lowdeg._io.data_files import read_matrix
from lowdeg._parameters import parse_choice
from lowdeg.cli.output import STDOUT, Output
from lowdeg.cli.problem import Header
from lowdeg.errors import LowdegError
from lowdeg.queries.columns import Columns

_VERDICTS = {
    True: "accepted: the vector lies in the span, and has a structure that no vector of a generic subspace has",
    False: "not accepted: no exact structure was found, so this is only the best candidate, and may be noise",
    None: "not checked: this is an estimate, and may be noise",
}
_MATRIX_BY_UNCHECKED_METHOD = {"spectral": "hermite", "any_basis": "any_basis"}
_LABELED_METHODS = ("first_order", "phase_retrieval")


def _reject_tolerance(tolerance: str | None, method: str) -> None:
    if tolerance is not None:
        raise LowdegError(f"--tolerance does not apply to the method {method} for this input")


def _recover_from_subspace(Y: Any, method: str, tolerance: str | None, column: str) -> tuple[Columns, str]:
    from lowdeg import subspace

    if (
        parse_choice(method, "method", [*subspace.CHECKED_METHODS, *_MATRIX_BY_UNCHECKED_METHOD])
        in _MATRIX_BY_UNCHECKED_METHOD
    ):
        _reject_tolerance(tolerance, method)
        result = subspace.spectral(Y, _MATRIX_BY_UNCHECKED_METHOD[method])
    else:
        result = subspace.CHECKED_METHODS[method](Y, **{} if tolerance is None else {"tolerance": tolerance})
    return {column: getattr(result, column)}, _VERDICTS[result.accepted]


def _recover_from_tensor(A: Any, method: str, tolerance: str | None) -> tuple[Columns, str]:
    from lowdeg import tensor

    _reject_tolerance(tolerance, method)
    result = tensor.METHODS[parse_choice(method, "method", tensor.METHODS)](A)
    verdict = _VERDICTS[None]
    if isinstance(result, tensor.Recovery):
        relation = "above" if result.above_noise else "not above"
        verdict = (
            f"an estimate: its value {result.value:.4g} is {relation} a rough level of noise, {result.noise_level:.4g}"
        )
    return {"direction": result.direction}, verdict


def _recover_from_symmetric_matrix(M: Any, method: str, size: str | None, end: str) -> tuple[Columns, str]:
    from lowdeg import matrix

    parse_choice(method, "method", ("recover", "spectral"))
    if size is not None:
        subgraph = matrix.planted_subgraph(M, size, end=end)
        verdict = f"an estimate: these vertices, counted from 0, have edge density {subgraph.density:.4g}"
        return {"vertex": subgraph.vertices}, verdict
    result = matrix.eigenpair(M, end)
    if M.any() and ((M == 0) | (M == 1)).all() and not M.diagonal().any():
        raise LowdegError("this is a graph's adjacency matrix; give the number of planted vertices as --size")
    return {"direction": result.direction}, f"an estimate: its eigenvalue is {result.value:.6g}, and it may be noise"


def _recover_from_labels(data: Any, method: str) -> tuple[Columns, str]:
    from lowdeg import matrix

    if data.ndim != 2 or data.shape[1] < 2:
        raise LowdegError(f"{method} needs a table with the labels in its last column, not one of shape {data.shape}")
    return {"direction": getattr(matrix, method)(data[:, :-1], data[:, -1])}, _VERDICTS[None]


def run_recover(
    file: Path,
    /,
    *,
    method: str = "recover",
    direction: bool = False,
    tolerance: str | None = None,
    size: str | None = None,
    end: Literal["top", "bottom"] | None = None,
    header: Header = None,
    output: Output = STDOUT,
) -> None:
    """Recover the signal in the span of a matrix's columns, a symmetric matrix, a graph, labelled rows or a tensor.

    The verification status of the result is printed to stderr.

    Parameters
    ----------
    file
        An n-by-d matrix with n > d, a symmetric matrix or an adjacency matrix, as .npy, .npz, .mat, CSV or text;
        or a cubical tensor of order 3 or more, as .npy, .npz or .mat.
    method
        recover by default. For a matrix, also spectral, any_basis, linear_program, alternating_directions,
        sum_of_squares, brute_force or lattice. For a tensor, also unfolding, shifted_power, kronecker_spectral,
        partial_trace, power_iteration, maximum_likelihood, sum_of_squares or kikuchi. For rows whose last column
        is a label, first_order or phase_retrieval.
    direction
        For a matrix, write the d coefficients of the columns instead of the n entries.
    tolerance
        The maximum distance of an accepted vector from the span; 1e-6 by default. Raise it for data with few digits.
    size
        For a graph, the number of planted vertices.
    end
        For a symmetric matrix or a graph, the end of the spectrum: top by default, or bottom for a negative
        spike or a sparse subgraph.

    Examples:

        lowdeg sample --mu 'SparseRademacher(0.1)' -n 2000 -d 10 -o Y.npy
        lowdeg recover Y.npy -o vector.csv
        lowdeg sample --model 'TensorPCA(20, Sphere(12))' -o A.npy
        lowdeg recover A.npy -o direction.csv
        lowdeg sample --model 'PlantedClique(200, 30)' -o graph.npy
        lowdeg recover graph.npy --size 30 -o clique.csv
    """
    output.validate_format()
    data = read_matrix(file, header)
    is_square = data.ndim == 2 and data.shape[0] == data.shape[1] and method not in _LABELED_METHODS
    if not is_square and (size is not None or end is not None):
        raise LowdegError("--size and --end apply only to a symmetric matrix or a graph")
    if is_square or method in _LABELED_METHODS:
        _reject_tolerance(tolerance, method)
        columns, verdict = (
            _recover_from_symmetric_matrix(data, method, size, end or "top")
            if is_square
            else _recover_from_labels(data, method)
        )
    elif data.ndim > 2:
        columns, verdict = _recover_from_tensor(data, method, tolerance)
    else:
        columns, verdict = _recover_from_subspace(data, method, tolerance, "direction" if direction else "vector")
    output.write(columns)
    print(verdict, file=sys.stderr)


def run_certificate(file: Path, /) -> None:
    """Bound the maximum of <A, x^3> over unit vectors, for an order-3 tensor in a .npy, .npz or .mat file.

    Examples:

        lowdeg sample --model 'TensorPCA(0, Sphere(12))' -o A.npy
        lowdeg certificate A.npy
    """
    from lowdeg import tensor

    print(tensor.certificate(read_matrix(file)))


COMMANDS = {"recover": run_recover, "certificate": run_certificate}
