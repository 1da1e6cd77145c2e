"""Priors on the planted direction. The command line accepts every prior in `__all__`."""

from lowdeg.priors.base import Prior
from lowdeg.priors.finite_set import FiniteSet, read_prior
from lowdeg.priors.from_overlap import FromOverlap
from lowdeg.priors.sparse import Hypercube, SparseNonnegative, SparseSigned
from lowdeg.priors.sphere import Sphere

__all__ = [
    "FiniteSet",
    "FromOverlap",
    "Hypercube",
    "Prior",
    "SparseNonnegative",
    "SparseSigned",
    "Sphere",
    "read_prior",
]
