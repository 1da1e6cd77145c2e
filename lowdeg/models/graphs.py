"""A dense subgraph or a clique planted in an Erdos-Renyi graph."""

import math
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lowdeg._expressions import Count, Parameter
from lowdeg._parameters import Number, format_value, parse_integer
from lowdeg.errors import LowdegError
from lowdeg.models.base import Model
from lowdeg.models.trials import Draw
from lowdeg.series.graph import GraphSeries


class GraphSampler(NamedTuple):
    """The parameters of a graph model as machine numbers."""

    n: int
    k: int
    p: float
    q: float

    @property
    def end(self) -> str:
        """The end of the centered adjacency matrix's spectrum at which the planted set causes an outlier."""
        return "bottom" if self.p < self.q else "top"

    def sample_vertices(self, rng: np.random.Generator) -> NDArray[np.intp]:
        return rng.permutation(self.n)[: self.k]


class PlantedDenseSubgraph(Model):
    """G(n, q), with density p on a uniform set of exactly k vertices. Under the null it is G(n, q).

    The term of degree j is g^j E C(C(V, 2), j), with g = (p - q)^2 / (q (1 - q)) and V the overlap of two k-sets.
    A draw is the adjacency matrix, and its direction is the planted set's indicator, normalized.

    >>> import lowdeg as ld
    >>> ld.formula(PlantedDenseSubgraph("n", "k", 0.5, 0.1), 1)
    8*k**2*(1 - k)**2/(9*n*(n - 1)) + 1
    """

    signal = "k"
    _protocol_name = "lowdeg.simulate.protocols.graphs:GraphProtocol"
    _domains, _ordered_pairs = GraphSeries._domains, GraphSeries._ordered_pairs
    n: Count
    k: Count
    p: Parameter
    q: Parameter

    def __init__(self, n: Number, k: Number, p: Number, q: Number) -> None:
        self._freeze_arguments(n=n, k=k, p=p, q=q)

    def series(self) -> GraphSeries:
        return GraphSeries(self.n, self.k, self.p, self.q)

    @cached_property
    def _sampler(self) -> GraphSampler:
        self._require_bound()
        if not 0 < float(self.q) < 1:
            raise LowdegError(f"q = {format_value(self.q)} is too near 0 or 1 to be simulated in double precision")
        return GraphSampler(parse_integer(self.n, "n"), parse_integer(self.k, "k"), float(self.p), float(self.q))

    def sample(self, rng: np.random.Generator, null: bool = False) -> Draw:
        rng, (n, k, p, q) = np.random.default_rng(rng), self._sampler
        edges, direction = rng.random((n, n)) < q, None
        if not null:
            vertices, direction = self._sampler.sample_vertices(rng), np.zeros(n)
            edges[vertices[:, None], vertices] = rng.random((k, k)) < p
            direction[vertices] = 1 / math.sqrt(k)
        upper_triangle = np.triu(edges, 1)
        return Draw((upper_triangle | upper_triangle.T).astype(np.float64), direction)


class PlantedClique(PlantedDenseSubgraph):
    """A clique on a uniform set of k vertices, in G(n, 1/2).

    >>> import lowdeg as ld
    >>> ld.boundary(PlantedClique("n", "n**kappa"), "kappa", D=6).expression
    1/2
    """

    p, q = Fraction(1), Fraction(1, 2)

    def __init__(self, n: Number, k: Number) -> None:
        self._freeze_arguments(n=n, k=k)
