"""The simulation protocol of the graph models."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from lowdeg import matrix
from lowdeg._numeric.eigenpairs import compute_top_eigenpair
from lowdeg._support import Floats
from lowdeg.matrix.eigenpairs import parse_end_sign
from lowdeg.matrix.graphs import center_adjacency
from lowdeg.models.graphs import GraphSampler, PlantedDenseSubgraph
from lowdeg.models.trials import MATRIX_VIEW, Batch, Draw, Method, Route, SimulationProtocol, Test, View
from lowdeg.simulate.protocols.estimates import parse_method_result, round_to_indicator
from lowdeg.simulate.protocols.fast_routes import DirectRoute, raise_malloc_threshold
from lowdeg.simulate.protocols.likelihood import sum_truncated_product

# The eigenvalue's error is about the square of this over the spectral gap, which is far below its fluctuation.
_LANCZOS_TOLERANCE = 2e-3
# 32 random bits and single precision are too coarse for a q that is nearer than this to 0 or 1.
_MIN_PROBABILITY = 1e-4
_MAX_PAIR_COUNT = 1 << 53


@dataclass(frozen=True)
class _SpectralTest:
    q: float
    end: str

    def __call__(self, A: Floats) -> float:
        return matrix.subgraph_statistic(A, self.q, self.end)


@dataclass(frozen=True)
class _EdgeCountTest:
    end: str

    def __call__(self, A: Floats) -> float:
        return parse_end_sign(self.end) * matrix.edge_count(A)


def _compute_extreme_degree(end: str, A: Floats) -> float:
    return float((parse_end_sign(end) * A.sum(axis=0)).max())


def _compute_centered_eigenpair(graph: GraphSampler, A: Floats) -> matrix.Eigenpair:
    return matrix.eigenpair(matrix.centred_adjacency(A, graph.q), graph.end)


def _count_recovered_edges(graph: GraphSampler, method: Method, A: Floats) -> float:
    """Count the edges among the k vertices that `method` selects, or the non-edges if p < q."""
    direction, _ = parse_method_result(method(A.copy()), len(A))
    if direction is None:
        return 0.0
    vertices = np.flatnonzero(round_to_indicator(direction, graph.k))
    edges = float(A[np.ix_(vertices, vertices)].sum()) / 2
    return edges if graph.end == "top" else math.comb(graph.k, 2) - edges


def _sample_eigenvalue(model: PlantedDenseSubgraph, null: bool, rng: np.random.Generator) -> float:
    """Plant on the first k vertices, as the spectrum is permutation invariant. Only one triangle is read."""
    raise_malloc_threshold()
    n, k, p, q = graph = model._sampler
    bits = rng.bit_generator.random_raw((n * n + 1) // 2).view(np.uint32)[: n * n].reshape(n, n)
    edges = (bits < round(q * 2**32)).astype(np.float32)
    if not null:
        edges[:k, :k] = rng.random((k, k)) < p
    return compute_top_eigenpair(center_adjacency(edges, q, parse_end_sign(graph.end)), _LANCZOS_TOLERANCE)[0]


def _sample_edge_count(model: PlantedDenseSubgraph, null: bool, rng: np.random.Generator) -> float:
    n, k, p, q = graph = model._sampler
    planted_pairs = 0 if null else math.comb(k, 2)
    edges = rng.binomial(planted_pairs, p) + rng.binomial(math.comb(n, 2) - planted_pairs, q)
    return parse_end_sign(graph.end) * float(edges)


class GraphProtocol(SimulationProtocol[PlantedDenseSubgraph]):
    def _sample_centered_adjacency(self, rng: np.random.Generator, null: bool) -> Draw:
        draw = self.model.sample(rng, null)
        return Draw(center_adjacency(draw.data, self.model._sampler.q), draw.direction)

    def build_views(self) -> dict[str, View]:
        return {MATRIX_VIEW: self._sample_centered_adjacency}

    def get_data_size(self) -> int:
        return self.model._sampler.n**2

    def build_tests(self) -> dict[str, Test]:
        graph = self.model._sampler
        return {
            "spectral": _SpectralTest(graph.q, graph.end),
            "edge_count": _EdgeCountTest(graph.end),
            "degree": partial(_compute_extreme_degree, graph.end),
        }

    def build_methods(self) -> dict[str, Method]:
        graph = self.model._sampler
        return {
            "spectral": partial(matrix.planted_subgraph, k=graph.k, q=graph.q, end=graph.end),
            "eigenvector": partial(_compute_centered_eigenpair, graph),
        }

    def build_reduction(self, method: Method) -> Test:
        return partial(_count_recovered_edges, self.model._sampler, method)

    def find_fast_route(self, test: Test) -> Route[Any] | None:
        n, _, _, q = graph = self.model._sampler
        if test == _SpectralTest(q, graph.end) and min(q, 1 - q) >= _MIN_PROBABILITY:
            return DirectRoute(_sample_eigenvalue, (n, q, graph.end), n * n, bytes_per_entry=20)
        if test == _EdgeCountTest(graph.end) and math.comb(n, 2) <= _MAX_PAIR_COUNT:
            return DirectRoute(_sample_edge_count, (n, q, graph.end), 1, bytes_per_entry=8)
        return None

    def round_estimate(self, estimate: Floats) -> Floats:
        return round_to_indicator(estimate, self.model._sampler.k)

    def build_excess_sampler(self, D: int) -> Batch:
        return partial(self._sample_excess, self.model._sampler, D)

    def _sample_excess(self, graph: GraphSampler, D: int, count: int, rng: np.random.Generator) -> Floats:
        """Estimate the excess `count` times.

        The likelihood ratio given a k-set is the product over its pairs of 1 + (p - q) (A - q) / (q (1 - q)).
        """
        _, k, p, q = graph
        if k == 1 or D == 0:
            return np.zeros(count)
        rows, columns = np.triu_indices(k, 1)
        factors = np.zeros((D + 1, len(rows), count))
        factors[0] = 1
        for trial in range(count):
            replica = graph.sample_vertices(rng)
            factors[1, :, trial] = self.model.sample(rng).data[replica[rows], replica[columns]] - q
        factors[1] *= (p - q) / (q * (1 - q))
        return sum_truncated_product(factors)
