"""Plot measured power or overlap, with the crossings of the computed excess."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from pandas import DataFrame

from lowdeg import simulate
from lowdeg._parameters import is_collection, merge_parameters
from lowdeg.errors import LowdegError
from lowdeg.plot import labels, tables
from lowdeg.plot.canvas import GRAY, LegendEntry, add_legend, get_line_style, use_axes
from lowdeg.plot.scales import Scale
from lowdeg.plot.tables import Params, Source
from lowdeg.queries.threshold.query import crossings


def _find_crossings(source: Source, arguments: Mapping[str, Any], rows: DataFrame, x: str) -> list[Any] | None:
    """Return the crossings along one curve, or None if they can be located only between rows of the table."""
    constant_values = tables.find_constant_values(rows, tables.find_parameter_names(rows))
    if isinstance(source, DataFrame) or not is_collection(arguments.get(x)):
        return None
    model = source[rows["model"].iloc[0]] if isinstance(source, Mapping) else source
    # A formula is kept, because it may depend on x. Other parameters take their value on this curve.
    values = {
        name: arguments[name] if name in arguments and not is_collection(arguments[name]) else constant_values.get(name)
        for name in tables.find_parameter_names(rows)
        if name != x and (name in arguments or name == "D")
    }
    x_values = rows[x].tolist()
    try:
        return [
            crossing.upper
            for crossing in crossings(model, x, within=(x_values[0], x_values[-1]), digits=6, params=values)
        ]
    except LowdegError:
        return None


def _lighten_color(color: str) -> tuple[float, float, float]:
    red, green, blue = (0.85 + 0.15 * channel for channel in to_rgb(color))
    return red, green, blue


def _draw_prediction(
    ax: Axes, rows: DataFrame, x: str, scale: Scale, crossing_values: list[Any] | None, index: int
) -> LegendEntry:
    """Draw a line at each crossing, or a band between the rows around it. The artist is None if there is none."""
    color, text = get_line_style(index)["color"], f"computed: {labels.EXCESS_LABEL} passes 1"
    if crossing_values is not None:
        for position in scale.compute_positions(map(float, crossing_values)):
            ax.axvline(position, color=color, linestyle=get_line_style(index)["linestyle"], linewidth=0.7)
        return Line2D([], [], color=GRAY, marker="|", markersize=9, linestyle="") if crossing_values else None, text
    positions = scale.compute_positions(rows[x])
    crossing_indices = np.flatnonzero(np.diff(tables.read_exponents(rows, "excess") > 0))
    for row_index in crossing_indices:
        # An opaque tint, so that a band which several curves share does not darken.
        ax.axvspan(positions[row_index], positions[row_index + 1], color=_lighten_color(color), linewidth=0, zorder=0)
    return Patch(color=_lighten_color(GRAY), linewidth=0) if crossing_indices.size else None, f"{text} in the band"


def _draw_measurements(
    source: Source,
    x: str | None,
    ax: Axes | None,
    arguments: dict[str, Any],
    measure: Callable[[], DataFrame],
    column: str,
    label: str,
) -> Axes:
    frame = tables.resolve_table(source, arguments, measure)
    tables.require_columns(frame, column, f"{column}_low", f"{column}_high")
    x = tables.select_x_parameter(frame, x)
    scale, curves = Scale(x, frame[x].tolist()), tables.split_curves(frame, x)
    with use_axes(ax) as ax:
        entries: list[LegendEntry] = []
        predictions: dict[str, Any] = {}
        for index, (name, rows) in enumerate(curves):
            estimates, low, high = (tables.read_numbers(rows, column + end) for end in ("", "_low", "_high"))
            positions, style = scale.compute_positions(rows[x]), get_line_style(index)
            ax.vlines(positions, low, high, color=style["color"], linewidth=0.7)
            entries.append((ax.plot(positions, estimates, **style)[0], name or "measured, with its interval"))
            if "log10_excess" in rows:
                artist, text = _draw_prediction(ax, rows, x, scale, _find_crossings(source, arguments, rows, x), index)
                predictions |= {} if artist is None else {text: artist}
        scale.configure_axis(ax)
        ax.set(ylim=(-0.03, 1.03), ylabel=label)
        tables.attach_table(ax, frame, tables.find_constant_values(frame, tables.find_parameter_names(frame)))
        add_legend(ax, entries + [(artist, text) for text, artist in predictions.items()])
    return ax


def power(source: Source, x: str | None = None, *, ax: Axes | None = None, params: Params = None, **axes: Any) -> Axes:
    """Plot a test's measured power against `x`, with confidence intervals and the points where the excess crosses 1.

    `source` is a table from `simulate.detection`, or a model with that function's axes and options.
    """
    measure = partial(simulate.detection, source, params=params, **axes)  # type: ignore[arg-type]
    return _draw_measurements(source, x, ax, merge_parameters(params, axes), measure, "power", "measured power")


def overlap(
    source: Source, x: str | None = None, *, ax: Axes | None = None, params: Params = None, **axes: Any
) -> Axes:
    """Plot a method's measured squared overlap against `x`, as `power` does for a test.

    `source` is a table from `simulate.recovery`, or a model with that function's axes and options.
    """
    measure = partial(simulate.recovery, source, params=params, **axes)  # type: ignore[arg-type]
    label = r"measured $\langle \hat{u}, u \rangle^2$"
    return _draw_measurements(source, x, ax, merge_parameters(params, axes), measure, "overlap2", label)
