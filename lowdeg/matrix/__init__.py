"""Spectral methods on plain arrays: a symmetric matrix, a graph's adjacency matrix, or rows with labels."""

from lowdeg.matrix.eigenpairs import Eigenpair, diagonal_thresholding, eigenpair
from lowdeg.matrix.graphs import Subgraph, centred_adjacency, edge_count, planted_subgraph, subgraph_statistic
from lowdeg.matrix.labels import first_order, phase_retrieval

__all__ = [
    "Eigenpair",
    "Subgraph",
    "centred_adjacency",
    "diagonal_thresholding",
    "edge_count",
    "eigenpair",
    "first_order",
    "phase_retrieval",
    "planted_subgraph",
    "subgraph_statistic",
]
