"""Plot the spectrum of the matrix that the spectral method uses."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from pandas import DataFrame

from lowdeg import simulate
from lowdeg._parameters import Number, merge_parameters, parse_real_array
from lowdeg._support import Floats
from lowdeg.errors import LowdegError
from lowdeg.laws.expansion import find_first_weight_degree
from lowdeg.models.base import Model
from lowdeg.models.trials import MATRIX_VIEW
from lowdeg.plot import labels, tables
from lowdeg.plot.canvas import BLACK, SKY, VERMILION, LegendEntry, add_legend, use_axes
from lowdeg.plot.tables import Params
from lowdeg.queries.requests import find_row_expansion
from lowdeg.subspace import spectral_matrix

_BIN_COUNT = 50


def _compute_eigenvalues(data: ArrayLike, matrix: str, degree: int) -> Floats:
    array = parse_real_array(data, "the data", 2)
    if not np.array_equal(array, array.T):
        if degree % 2:
            raise LowdegError(f"degree {degree} gives a vector, which has no spectrum; choose an even degree")
        array = spectral_matrix(array, matrix, degree=degree)
    return np.asarray(np.linalg.eigvalsh(array), dtype=float)


def spectrum(
    source: Model | DataFrame | ArrayLike,
    *,
    ax: Axes | None = None,
    matrix: str = "hermite",
    degree: int | None = None,
    seed: Number = 0,
    params: Params = None,
    **values: Number,
) -> Axes:
    """Plot a histogram of eigenvalues, and mark the largest in absolute value.

    `source` is an n-by-d array or DataFrame, for `subspace.spectral_matrix` with this `matrix` and `degree`; a
    symmetric matrix; or a table with a column `eigenvalue`. A model is sampled once with `seed`, and so is its null for
    comparison, and `degree` then defaults to its k*. A model with the view "spectral_matrix" is sampled in that view.
    """
    parameter_values, heading = merge_parameters(params, values), ""
    if isinstance(source, Model):
        model = source.at(parameter_values)
        model._require_bound()
        heading = labels.escape_text(model)
        view = MATRIX_VIEW if MATRIX_VIEW in model.views() else None
        if view and (degree is not None or matrix != "hermite"):
            raise LowdegError(f"{model} has a matrix of its own; omit matrix and degree")
        if not view and degree is None and matrix == "hermite":
            degree = find_first_weight_degree(mu) if (mu := find_row_expansion(model._build_series())) else None
        planted, null = (simulate.sample(model, seed, null=is_null, view=view).data for is_null in (False, True))
        draws = {"eigenvalue": planted, "null_eigenvalue": null}
        frame = DataFrame({name: _compute_eigenvalues(x, matrix, degree or 4) for name, x in draws.items()})
    else:
        if not isinstance(source, DataFrame) or "eigenvalue" not in source:
            source = DataFrame({"eigenvalue": _compute_eigenvalues(source, matrix, degree or 4)})
        frame = tables.resolve_table(source, parameter_values, DataFrame)
    names = ["eigenvalue", *(["null_eigenvalue"] if "null_eigenvalue" in frame else [])]
    eigenvalues, *null_spectra = spectra = [
        parse_real_array(tables.read_numbers(frame, name), name, 1) for name in names
    ]
    edges = np.histogram_bin_edges(np.concatenate(spectra), _BIN_COUNT)
    with use_axes(ax) as ax:
        counts = np.histogram(eigenvalues, edges)[0]
        entries: list[LegendEntry] = [
            (ax.stairs(counts, edges, fill=True, color=SKY), "planted" if null_spectra else "data")
        ]
        entries += [(ax.stairs(np.histogram(x, edges)[0], edges, color=BLACK, lw=0.7), "null") for x in null_spectra]
        extreme = eigenvalues[np.abs(eigenvalues).argmax()]
        height = counts[0 if extreme < 0 else -1] + 0.08 * counts.max()
        (marker,) = ax.plot([extreme], [height], "v", color=VERMILION, markersize=6)
        ax.set(xlabel="eigenvalue", ylabel="count")
        ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        ax.ticklabel_format(axis="x", scilimits=(-3, 4))
        tables.attach_table(ax, frame, {}, heading)
        add_legend(ax, [*entries, (marker, "largest in size")])
    return ax
