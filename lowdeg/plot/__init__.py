"""Figures for papers. Each function takes a model or a table and an optional Axes, and returns the Axes."""

from lowdeg.plot.canvas import axes, save
from lowdeg.plot.curves import advantage, terms, weights
from lowdeg.plot.eigenvalues import spectrum
from lowdeg.plot.measurements import overlap, power
from lowdeg.plot.phase import phase_diagram
from lowdeg.plot.tables import data
from lowdeg.plot.tensor_bounds import certificates

__all__ = [
    "advantage",
    "axes",
    "certificates",
    "data",
    "overlap",
    "phase_diagram",
    "power",
    "save",
    "spectrum",
    "terms",
    "weights",
]
