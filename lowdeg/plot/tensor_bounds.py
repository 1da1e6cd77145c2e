"""Bounds on the maximum of a cubic form on the sphere, against the dimension."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from pandas import DataFrame

from lowdeg import simulate, tensor
from lowdeg._parameters import Grid, Number, format_value, merge_parameters, parse_integer
from lowdeg._support import Progress
from lowdeg.errors import LowdegError
from lowdeg.models import TensorPCA
from lowdeg.plot import labels, tables
from lowdeg.plot.canvas import LegendEntry, add_legend, get_line_style, use_axes
from lowdeg.plot.scales import set_logarithmic_ticks
from lowdeg.plot.tables import Params
from lowdeg.priors import Sphere
from lowdeg.queries.columns import as_data_frame, build_parameter_columns
from lowdeg.tensor.certificates import MAX_CONFIRMED_DIMENSION

_MAX_TRIALS = 1000
_BOUND_LABELS = {
    "unfolding_bound": "upper bound: the unfolding's norm",
    "bound": "upper bound: the certificate",
    "lower": "lower bound: a local search",
}


def _sample_certificates(
    source: object, arguments: Mapping[str, Number], trials: int, seed: int, progress: Progress | None
) -> DataFrame:
    """Return a table of certificates, with a row for each of the `trials` draws of each cell."""
    if not isinstance(source, TensorPCA) or source.order != 3:
        raise LowdegError(f"certificates are for TensorPCA of order 3, not {format_value(source)}")
    grid = Grid.from_axes(arguments, source.free_parameters, source._get_count_parameters())
    models = np.broadcast_to(grid.build_descriptions(source), grid.shape).ravel()
    if (max_dimension := max(model.prior._find_sample_dimension() for model in models)) > MAX_CONFIRMED_DIMENSION:
        raise LowdegError(
            f"a certificate can be confirmed only up to d = {MAX_CONFIRMED_DIMENSION}, not {max_dimension}"
        )
    results = []
    for index, model in enumerate(models.repeat(trials)):
        draw = simulate.sample(model, seed * len(models) * trials + index)
        results.append(tensor.certificate(draw.data, confirm=True))
        if progress is not None:
            progress(len(results) / (len(models) * trials))
    columns = {name: values.repeat(trials) for name, values in build_parameter_columns(grid, [source]).items()}
    return as_data_frame(
        columns | {name: np.array([getattr(x, name) for x in results]) for name in [*_BOUND_LABELS, "confirmed"]}
    )


def certificates(
    source: TensorPCA | DataFrame | None = None,
    *,
    ax: Axes | None = None,
    trials: Number = 3,
    seed: Number = 0,
    params: Params = None,
    progress: Progress | None = None,
    **axes: Number,
) -> Axes:
    """Plot the bounds of `tensor.certificate` on max <A, x^3> against d, for each draw and as means.

    `source` is a `TensorPCA` with a free `d`, pure noise by default, or a table with the columns `d`,
    `unfolding_bound`, `bound` and `lower`. A model is sampled `trials` times for each d, from `seed`.
    """
    source, arguments = TensorPCA(0, Sphere("d")) if source is None else source, merge_parameters(params, axes)
    counts = parse_integer(trials, "trials", at_least=1, at_most=_MAX_TRIALS), parse_integer(seed, "seed")
    frame = tables.resolve_table(source, arguments, lambda: _sample_certificates(source, arguments, *counts, progress))
    values = DataFrame({name: tables.read_numbers(frame, name) for name in ["d", *_BOUND_LABELS]})
    if not ((values > 0) & (values < np.inf)).all(axis=None):
        raise LowdegError("d and the bounds go on logarithmic axes, so all must be finite and above 0")
    other_names = [name for name in tables.find_parameter_names(frame) if name not in ("d", *_BOUND_LABELS)]
    if varying_names := [name for name in other_names if frame.groupby("d")[name].nunique().max() > 1]:
        raise LowdegError(f"{varying_names[0]} has several values for one d; pass one value, or a formula in d")
    legend_labels = dict(_BOUND_LABELS)
    if "confirmed" in frame and (frame["confirmed"].astype(str) != "True").any():
        legend_labels["bound"] = "the certificate, estimated and not proved"
    means = values.groupby("d").mean()
    with use_axes(ax) as ax:
        entries: list[LegendEntry] = []
        for index, (name, text) in enumerate(legend_labels.items()):
            style = get_line_style(index)
            entries.append((ax.plot(means.index, means[name], **style, markevery=[])[0], text))
            ax.plot(values["d"], values[name], style["marker"], color=style["color"], markersize=2.5)
        ax.set(xscale="log", yscale="log", xlabel="$d$", ylabel=r"$\max\, \langle A, x^{\otimes 3} \rangle$")
        set_logarithmic_ticks(ax.xaxis)
        set_logarithmic_ticks(ax.yaxis)
        heading = "" if isinstance(source, DataFrame) else labels.escape_text(source)
        tables.attach_table(ax, frame, tables.find_constant_values(frame, other_names), heading)
        add_legend(ax, entries)
    return ax
