"""Detection and recovery of a set of vertices whose edge density differs from the rest of the graph's."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from lowdeg._expressions import require_number
from lowdeg._numeric.eigenpairs import compute_top_eigenpair
from lowdeg._parameters import Number, format_value, parse_integer, parse_real_parameter
from lowdeg._support import Floats
from lowdeg.errors import LowdegError
from lowdeg.matrix.eigenpairs import (
    Indices,
    find_largest_indices,
    parse_end_sign,
    parse_symmetric_matrix,
    scatter_entries,
)

_MAX_REFINEMENT_ROUNDS = 20
# Only the order of the eigenvector's entries is used.
_RANKING_TOLERANCE = 1e-4


@dataclass(frozen=True, eq=False)
class Subgraph:
    vertices: Indices
    """Zero-based indices, in increasing order."""
    density: float
    """The fraction of their pairs that are edges: 1 for a clique, and for a single vertex."""
    direction: Floats
    """The indicator vector of `vertices`, normalized."""


def _compute_density(adjacency: Floats) -> float:
    n = len(adjacency)
    return float(adjacency.sum()) / (n * (n - 1)) if n > 1 else 1.0


def _parse_edge_probability(q: Number | None, adjacency: Floats) -> float:
    if q is None:
        if not 0 < (density := _compute_density(adjacency)) < 1:
            raise LowdegError("A has no edges, or all of them, so every set of vertices has the same density")
        return density
    require_number(probability := parse_real_parameter(q, "q", above=0, at_most=1))
    if not 0 < float(probability) < 1:
        raise LowdegError(f"q must be above 0 and below 1 in double precision, not {format_value(q)}")
    return float(probability)


def center_adjacency(adjacency: Floats, q: float, sign: int = 1) -> Floats:
    """Return `sign` times `centred_adjacency`, without validation, and in the precision of `adjacency`."""
    centered = adjacency - q
    centered *= sign / math.sqrt(len(adjacency) * q * (1 - q))
    np.fill_diagonal(centered, 0)
    return centered


def centred_adjacency(A: ArrayLike, q: Number | None = None) -> Floats:
    """Return (A - q) / sqrt(n q (1 - q)) off the diagonal, and 0 on it, for the adjacency matrix `A`.

    `q` is the background edge probability, by default the density of `A`. For a large G(n, q) the spectrum fills
    [-2, 2].
    """
    adjacency = parse_adjacency_matrix(A)
    return center_adjacency(adjacency, _parse_edge_probability(q, adjacency))


def subgraph_statistic(A: ArrayLike, q: Number | None = None, end: str = "top") -> float:
    """Return the top eigenvalue of `centred_adjacency(A, q)`, or minus the bottom one if `end` is "bottom"."""
    return compute_top_eigenpair(parse_end_sign(end) * centred_adjacency(A, q))[0]


def edge_count(A: ArrayLike) -> int:
    """Return the number of edges of the graph with adjacency matrix `A`."""
    return int(parse_adjacency_matrix(A).sum()) // 2


def _refine_vertex_set(centered: Floats, vertices: Indices) -> tuple[float, Indices]:
    """Replace `vertices` by those with the most neighbors in the set, while its total edge weight increases."""
    k, best = len(vertices), (-math.inf, vertices)
    for _ in range(_MAX_REFINEMENT_ROUNDS):
        scores = centered[vertices].sum(axis=0)
        if (weight := float(scores[vertices].sum())) <= best[0]:
            break
        best = weight, vertices
        # A member is not its own neighbour, so it is credited with an average pair of the set.
        scores[vertices] += weight / max(k * (k - 1), 1)
        vertices = find_largest_indices(scores, k)
    return best


def planted_subgraph(A: ArrayLike, k: Number, q: Number | None = None, end: str = "top") -> Subgraph:
    """Find the `k` vertices of a planted clique or dense subgraph, or with `end="bottom"` of a sparse one.

    It takes the k largest entries of the eigenvector of `centred_adjacency(A, q)`, and then, repeatedly, the k
    vertices with the most neighbors in the set. It returns k vertices whether or not anything was planted.

    >>> subgraph = planted_subgraph([[0, 1, 0, 0], [1, 0, 1, 1], [0, 1, 0, 1], [0, 1, 1, 0]], 3, q=0.5)
    >>> subgraph.vertices.tolist(), subgraph.density
    ([1, 2, 3], 1.0)
    """
    adjacency = parse_adjacency_matrix(A)
    k = parse_integer(k, "k", at_least=1, at_most=len(adjacency))
    centered = center_adjacency(adjacency, _parse_edge_probability(q, adjacency), parse_end_sign(end))
    _, vector = compute_top_eigenpair(centered, _RANKING_TOLERANCE)
    _, vertices = max(
        (_refine_vertex_set(centered, find_largest_indices(sign * vector, k)) for sign in (1, -1)),
        key=lambda refined: refined[0],
    )
    density = _compute_density(adjacency[np.ix_(vertices, vertices)])
    return Subgraph(vertices, density, scatter_entries(1 / math.sqrt(k), vertices, len(adjacency)))


def parse_adjacency_matrix(A: ArrayLike) -> Floats:
    adjacency = parse_symmetric_matrix(A, "A")
    if (is_invalid := (adjacency != 0) & (adjacency != 1)).any():
        i, j = np.argwhere(is_invalid)[0]
        raise LowdegError(f"A[{i}, {j}] is {adjacency[i, j]}; every entry of an adjacency matrix must be 0 or 1")
    if (loops := np.flatnonzero(adjacency.diagonal())).size:
        raise LowdegError(f"A[{loops[0]}, {loops[0]}] is 1, but the graph may have no loops; set the diagonal to 0")
    return adjacency
