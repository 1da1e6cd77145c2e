"""Plots on a logarithmic axis: the excess against a parameter, and the terms or Hermite weights against the degree."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from pandas import DataFrame

from lowdeg._parameters import Number, merge_parameters
from lowdeg._support import Floats, Progress
from lowdeg.errors import LowdegError
from lowdeg.laws.base import require_law
from lowdeg.laws.expansion import HermiteExpansion
from lowdeg.models.base import Model
from lowdeg.plot import labels, tables
from lowdeg.plot.canvas import GRAY, LegendEntry, add_legend, get_line_style, use_axes
from lowdeg.plot.scales import Scale, SpecialRows, configure_exponent_axis
from lowdeg.plot.tables import Params, Source
from lowdeg.queries.advantage import advantage as compute_advantage
from lowdeg.queries.columns import as_data_frame
from lowdeg.queries.formula import UNDECIDED, compute_weight_columns
from lowdeg.queries.requests import find_row_expansion, parse_finite_degree
from lowdeg.queries.table import table

_MARKERS_PER_CURVE = 10


def _draw_log_curve(
    ax: Axes, positions: Floats, exponents: Floats, special_rows: SpecialRows, style: dict[str, Any]
) -> Line2D:
    """Draw base-10 logarithms. Zero and infinity are unconnected open markers at the heights `special_rows`."""
    is_finite, is_infinite = np.isfinite(exponents), np.isinf(exponents)
    padded = np.pad(is_finite, 1)
    # Always mark the endpoints of a segment, because an isolated point has no line.
    is_marked = ~(padded[:-2] & padded[2:])
    is_marked[:: 1 if style["linestyle"] == "" else -(-len(positions) // _MARKERS_PER_CURVE)] = True
    (line,) = ax.plot(positions, np.where(is_finite, exponents, np.nan), markevery=is_marked.tolist(), **style)
    if is_infinite.any():
        (markers,) = ax.plot(positions[is_infinite], np.where(exponents[is_infinite] < 0, *special_rows), **style)
        markers.set(linestyle="", markerfacecolor="none", markeredgewidth=0.6)
    return line


def advantage(
    source: Source,
    x: str | None = None,
    *,
    ax: Axes | None = None,
    params: Params = None,
    progress: Progress | None = None,
    **axes: Number,
) -> Axes:
    """Plot the excess, Adv^2 - 1, against `x`, with a curve for each D and each value of any other parameter.

    `source` is a model or a dict of models, with axes as for `ld.table`, or a table from it. A table of bounds is
    drawn as a band above its lower bound. `x` defaults to the parameter with the most values.
    The vertical coordinate is log10 of the excess.
    """
    values = merge_parameters(params, axes)
    frame = tables.resolve_table(source, values, lambda: table(source, params=values, progress=progress))  # type: ignore[arg-type]
    x = tables.select_x_parameter(frame, x)
    is_enclosure = "log10_lower" in frame
    quantities = ("lower", "upper") if is_enclosure else ("excess",)
    main_exponents, *upper_exponents = (tables.read_exponents(frame, name) for name in quantities)
    # The range includes the level 1. An infinite upper bound is not a value, so it gets no row.
    heights = np.concatenate([[0], main_exponents, *(x[x < np.inf] for x in upper_exponents)])
    scale, curves = Scale(x, frame[x].tolist()), tables.split_curves(frame, x)
    with use_axes(ax) as ax:
        special_rows = configure_exponent_axis(ax, heights)
        ax.axhline(0, color=GRAY, linewidth=0.5)
        entries: list[LegendEntry] = []
        for index, (label, rows) in enumerate(curves):
            positions, style = scale.compute_positions(rows[x]), get_line_style(index)
            series_exponents = [tables.read_exponents(rows, name) for name in quantities]
            line = _draw_log_curve(ax, positions, series_exponents[0], special_rows, style)
            if is_enclosure:
                lower, upper = np.clip(series_exponents, special_rows[0], [[np.inf], [ax.get_ylim()[1]]])
                ax.fill_between(positions, lower, upper, color=style["color"], alpha=0.2, linewidth=0)
            entries += [(line, label)] if label else []
        scale.configure_axis(ax)
        ax.set_ylabel(f"bounds on {labels.EXCESS_LABEL}" if is_enclosure else labels.EXCESS_LABEL)
        tables.attach_table(ax, frame, tables.find_constant_values(frame, tables.find_parameter_names(frame)))
        add_legend(ax, entries)
    return ax


_WEIGHT_DIGITS = 10
_MAX_TERMS = 20000
_NOT_CERTIFIED = "not certified: rests on quadrature or on floats"


def _draw_sequence(ax: Axes | None, frame: DataFrame, degree: str, quantity: str, label: str, heading: object) -> Axes:
    """Draw the column `quantity` against the column `degree`, without degree 0, whose value is always 1."""
    rows = frame[tables.read_numbers(frame, degree) > 0]
    if quantity in rows:
        rows = rows[rows[quantity].astype(str) != UNDECIDED]
    if rows.empty:
        raise LowdegError(f"there is no {quantity} above degree 0 to draw; increase D")
    exponents, positions = tables.read_exponents(rows, quantity), tables.read_numbers(rows, degree)
    is_noise = np.asarray(rows["sampling_noise"] == "yes" if "sampling_noise" in rows else [False] * len(rows))
    with use_axes(ax) as ax:
        special_rows = configure_exponent_axis(ax, exponents)
        style = get_line_style(0) | {"linestyle": "", "markersize": 3.5 if len(rows) <= 64 else 1.5}
        signal_line = _draw_log_curve(ax, positions, np.where(is_noise, np.nan, exponents), special_rows, style)
        entries: list[LegendEntry] = []
        if is_noise.any():
            noise_line = _draw_log_curve(
                ax, positions[is_noise], exponents[is_noise], special_rows, style | {"marker": "x"}
            )
            entries = [(signal_line, "not marked as noise"), (noise_line, "within sampling noise")]
        Scale(degree, range(2)).configure_axis(ax)
        ax.set(xlabel=f"degree ${degree}$", ylabel=label)
        tables.attach_table(ax, frame, {}, "" if isinstance(heading, DataFrame) else labels.escape_text(heading))
        add_legend(ax, entries)
    return ax


def terms(
    source: Model | DataFrame, D: Number = None, *, ax: Axes | None = None, params: Params = None, **values: Number
) -> Axes:
    """Plot the term of each degree k from 1 to `D`. Their sum is the excess.

    `source` is a model, with its parameter values as keywords or in `params`, or a table with the columns `k` and
    `term`.
    """
    parameter_values = merge_parameters(params, values)
    if isinstance(source, DataFrame):
        frame = tables.resolve_table(source, parameter_values if D is None else {"D": D}, DataFrame)
        return _draw_sequence(ax, frame, "k", "term", "term of degree $k$", source)
    if D is None:
        raise LowdegError("no value for the degree D; pass one, such as D=32")
    result = compute_advantage(source, D, digits=6, params=parameter_values)
    parse_finite_degree(result.D, "a figure of the terms", _MAX_TERMS)
    frame = as_data_frame({"k": np.arange(result.D + 1), "term": np.fromiter(result.terms, dtype=object)})
    if not result.certified or result.sampling_errors is not None:
        frame["note"] = "for these very samples: terms may be sampling noise" if result.certified else _NOT_CERTIFIED
    return _draw_sequence(ax, frame, "k", "term", "term of degree $k$", result.model)


def weights(
    source: HermiteExpansion | Model | DataFrame,
    D: Number = None,
    *,
    ax: Axes | None = None,
    params: Params = None,
    **values: Number,
) -> Axes:
    """Plot the Hermite weights b_1 to b_D.

    `source` is a law, a link or a model that has one, with its parameter values as keywords or in `params`, or a table
    with the columns `j` and `weight`.
    """
    parameter_values, label = merge_parameters(params, values), "Hermite weight $b_j$"
    if isinstance(source, DataFrame):
        return _draw_sequence(
            ax,
            tables.resolve_table(source, parameter_values if D is None else {"D": D}, DataFrame),
            "j",
            "weight",
            label,
            source,
        )
    if isinstance(source, Model):
        if (law := find_row_expansion(source.at(parameter_values)._build_series())) is None:
            raise LowdegError(f"{source} has no law or link, and so no Hermite weights; draw its terms")
    else:
        law = (source if isinstance(source, HermiteExpansion) else require_law(source, "the source")).at(
            parameter_values
        )
    law._require_bound()
    frame = as_data_frame(compute_weight_columns(law, D, _WEIGHT_DIGITS))
    if not law._is_certified:
        has_undecided = (frame["weight"].astype(str) == UNDECIDED).any()
        frame["note"] = _NOT_CERTIFIED + (
            "; weights that cannot be told from zero are left out" if has_undecided else ""
        )
    return _draw_sequence(ax, frame, "j", "weight", label, law)
