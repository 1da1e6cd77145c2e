"""A certified calculator for the low-degree advantage.

>>> import lowdeg as ld
>>> model = ld.PlantedDirection(ld.SparseRademacher(0.01), ld.Sphere(10**5), 10**6)
>>> print(ld.advantage(model, 20).excess)
1.06181347020224
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lowdeg._rings import Ring
from lowdeg.errors import CertificationError, LowdegError
from lowdeg.laws import *  # noqa: F403
from lowdeg.laws import __all__ as _laws
from lowdeg.laws.envelope import WeightEnvelope
from lowdeg.links import *  # noqa: F403
from lowdeg.links import __all__ as _links
from lowdeg.models import *  # noqa: F403
from lowdeg.models import __all__ as _models
from lowdeg.priors import *  # noqa: F403
from lowdeg.priors import __all__ as _priors
from lowdeg.priors.envelope import MomentEnvelope
from lowdeg.queries.advantage import Advantage, Enclosure, advantage, enclose
from lowdeg.queries.table import table
from lowdeg.series.base import Series
from lowdeg.series.exponential import Exp
from lowdeg.series.overlap.key_lemma import Overlap, Power

if TYPE_CHECKING:
    from lowdeg.queries.asymptotics.bound import Bound, derive_bound
    from lowdeg.queries.asymptotics.boundary import Boundary, boundary
    from lowdeg.queries.asymptotics.classification import Classification, classify_scaling
    from lowdeg.queries.asymptotics.exponent import LeadingTerm, exponent, leading_term, leading_terms
    from lowdeg.queries.explain.report import Explanation, explain
    from lowdeg.queries.formula import formula
    from lowdeg.queries.spectral_limit import SpectralLimit, spectral_limit
    from lowdeg.queries.threshold.query import Crossings, NoSingleCrossing, Threshold, crossings, threshold, thresholds

# These names load on first use, which keeps start-up fast.
_LAZY_PACKAGES = ("matrix", "plot", "relaxation", "report", "simulate", "subspace", "tensor")
_LAZY_MODULES = {
    "Bound": "lowdeg.queries.asymptotics.bound",
    "derive_bound": "lowdeg.queries.asymptotics.bound",
    "Classification": "lowdeg.queries.asymptotics.classification",
    "classify_scaling": "lowdeg.queries.asymptotics.classification",
    "Boundary": "lowdeg.queries.asymptotics.boundary",
    "boundary": "lowdeg.queries.asymptotics.boundary",
    "LeadingTerm": "lowdeg.queries.asymptotics.exponent",
    "exponent": "lowdeg.queries.asymptotics.exponent",
    "leading_term": "lowdeg.queries.asymptotics.exponent",
    "leading_terms": "lowdeg.queries.asymptotics.exponent",
    "Explanation": "lowdeg.queries.explain.report",
    "explain": "lowdeg.queries.explain.report",
    "formula": "lowdeg.queries.formula",
    "SpectralLimit": "lowdeg.queries.spectral_limit",
    "spectral_limit": "lowdeg.queries.spectral_limit",
    "Crossings": "lowdeg.queries.threshold.query",
    "NoSingleCrossing": "lowdeg.queries.threshold.query",
    "Threshold": "lowdeg.queries.threshold.query",
    "crossings": "lowdeg.queries.threshold.query",
    "threshold": "lowdeg.queries.threshold.query",
    "thresholds": "lowdeg.queries.threshold.query",
}

__all__ = [
    "Advantage",
    "Bound",
    "Boundary",
    "CertificationError",
    "Classification",
    "Crossings",
    "Enclosure",
    "Explanation",
    "LeadingTerm",
    "LowdegError",
    "MomentEnvelope",
    "NoSingleCrossing",
    "SpectralLimit",
    "Threshold",
    "WeightEnvelope",
    "advantage",
    "boundary",
    "classify_scaling",
    "crossings",
    "derive_bound",
    "enclose",
    "explain",
    "exponent",
    "formula",
    "leading_term",
    "leading_terms",
    "spectral_limit",
    "table",
    "threshold",
    "thresholds",
]
__all__ += ["Exp", "Overlap", "Power", "Ring", "Series"]
__all__ += _laws + _links + _models + _priors


def __getattr__(name: str) -> Any:
    if name in _LAZY_PACKAGES:
        return import_module(f"lowdeg.{name}")
    if name in _LAZY_MODULES:
        return globals().setdefault(name, getattr(import_module(_LAZY_MODULES[name]), name))
    raise AttributeError(f"module 'lowdeg' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_LAZY_PACKAGES]
