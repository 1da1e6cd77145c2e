"""A heat map of the excess over two parameters, and the curves where it crosses 1, located by root finding.

At D = infinity the excess is chi^2, whose crossing is only a lower bound on the statistical threshold.
"""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import AsinhNorm, ListedColormap, Normalize
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.path import Path
from pandas import DataFrame, concat

from lowdeg._expressions import apply_operation, approximate
from lowdeg._numeric import Digits
from lowdeg._numeric.bracketing import convert_to_fraction
from lowdeg._parameters import Number, is_collection, is_infinite, parse_exact_number
from lowdeg._support import Floats, report_progress
from lowdeg.errors import LowdegError
from lowdeg.models.base import Model
from lowdeg.plot import labels, tables
from lowdeg.plot.canvas import BLACK, LegendEntry
from lowdeg.plot.scales import LINEAR_WIDTH, Scale, compute_exponent_range, compute_exponent_ticks, is_wide_range
from lowdeg.queries.table import table
from lowdeg.queries.threshold.parameter_slice import ParameterSlice
from lowdeg.queries.threshold.search import CrossingSearch

# Lightness is monotone, for grayscale printing, and high enough for lines to be visible.
_COLORMAP = ListedColormap(colormaps["Blues"](np.linspace(0.02, 0.5, 256)))
_ZERO_STYLE = {"facecolor": "white", "edgecolor": "#999999", "hatch": "xxxx", "linewidth": 0}
_INFINITE_COLOR = "#4a90c4"
_CONTOUR_STYLE = {"color": "#08306b", "linewidth": 0.6}
_MIN_FINE_CELLS = 100


class HeatMap(NamedTuple):
    scales: tuple[Scale, Scale]
    centers: tuple[Floats, Floats]
    exponents: Floats
    """log10 of the excess, with a row for each value of the second parameter."""

    @property
    def is_coarse(self) -> bool:
        """Whether a cell is large enough for the error of an interpolated contour to be visible."""
        return bool(min(self.exponents.shape) < _MIN_FINE_CELLS)


def build_heat_map(frame: DataFrame, x: str, y: str) -> HeatMap:
    tables.require_columns(frame, x, y)
    scales = Scale(x, frame[x].tolist()), Scale(y, frame[y].tolist())
    (x_centers, column), (y_centers, row) = (
        np.unique(scale.compute_positions(frame[scale.parameter].tolist()), return_inverse=True) for scale in scales
    )
    if min(len(x_centers), len(y_centers)) < 2 or not len(frame) == len(x_centers) * len(y_centers) == len(
        set(row * len(x_centers) + column)
    ):
        raise LowdegError(
            f"a phase diagram needs two or more values of each of {x} and {y}, and just one row for each pair; "
            "give every other parameter one value"
        )
    exponents = np.empty((len(y_centers), len(x_centers)))
    exponents[row, column] = tables.read_exponents(frame, "excess")
    return HeatMap(scales, (x_centers, y_centers), exponents)


def _compute_cell_edges(scale: Scale, centers: Floats) -> Floats:
    is_geometric = scale.is_logarithmic and not scale.is_beyond_doubles
    padded = np.pad(np.log(centers) if is_geometric else centers, 1, mode="reflect", reflect_type="odd")
    midpoints = (padded[1:] + padded[:-1]) / 2
    return np.asarray(np.exp(midpoints) if is_geometric else midpoints.round(12))


def draw_heat_map(ax: Axes, heat_map: HeatMap, refine_vertex: Callable[[Floats], Floats] | None) -> list[LegendEntry]:
    """Draw the cells and the contour at excess 1, whose vertices `refine_vertex` moves onto the exact curve."""
    exponents, (x_edges, y_edges) = heat_map.exponents, map(_compute_cell_edges, heat_map.scales, heat_map.centers)
    low, high = compute_exponent_range(exponents)
    norm = AsinhNorm(LINEAR_WIDTH, low, high) if is_wide_range(low, high) else Normalize(low, high)
    # Rasterized, because 40000 rectangles would make a PDF slow and show seams.
    mesh = ax.pcolormesh(x_edges, y_edges, np.ma.masked_invalid(exponents), cmap=_COLORMAP, norm=norm, rasterized=True)
    ticks = compute_exponent_ticks(low, high)
    color_bar = ax.figure.colorbar(mesh, cax=ax.inset_axes((1.03, 0, 0.04, 1)))
    color_bar.set_ticks(ticks, labels=list(map(labels.format_power_of_ten, ticks)))
    color_bar.set_label(f"computed {labels.EXCESS_LABEL}", labelpad=1)
    color_bar.minorticks_off()
    entries: list[LegendEntry] = []
    if np.isneginf(exponents).any():
        ax.fill_between([x_edges[0], x_edges[-1]], y_edges[0], y_edges[-1], zorder=0, **_ZERO_STYLE)  # type: ignore[arg-type]
        entries.append((Patch(**_ZERO_STYLE), f"{labels.EXCESS_LABEL} is exactly 0"))  # type: ignore[arg-type]
    if (is_infinite := np.isposinf(exponents)).any():
        cells = np.ma.masked_array(np.ones(exponents.shape), ~is_infinite)
        ax.pcolormesh(x_edges, y_edges, cells, cmap=ListedColormap([_INFINITE_COLOR]), rasterized=True)
        entries.append((Patch(facecolor=_INFINITE_COLOR), f"{labels.EXCESS_LABEL} is infinite"))
    if (nonzero := exponents[exponents > -np.inf]).size and nonzero.min() < 0 < nonzero.max():
        heights = np.arcsinh(np.ma.masked_invalid(np.minimum(exponents, high)))
        contour = ax.contour(
            *heat_map.centers, heights, [0], colors=_CONTOUR_STYLE["color"], linewidths=_CONTOUR_STYLE["linewidth"]
        )
        if heat_map.is_coarse and refine_vertex is not None:
            (path,) = contour.get_paths()
            contour.set_paths([Path(np.reshape([*map(refine_vertex, np.array(path.vertices))], (-1, 2)), path.codes)])
        note = ", interpolated" if heat_map.is_coarse and refine_vertex is None else ""
        entries.append((Line2D([], [], **_CONTOUR_STYLE), f"{labels.EXCESS_LABEL} passes 1 at this size{note}"))  # type: ignore[arg-type]
    for scale, axis_name in zip(heat_map.scales, "xy", strict=True):
        scale.configure_axis(ax, axis_name)
    ax.set(xlim=(x_edges[0], x_edges[-1]), ylim=(y_edges[0], y_edges[-1]))
    return entries


# A value at D = infinity takes milliseconds, so only this many columns and initial rows are evaluated.
_COLUMN_COUNT, _INITIAL_ROW_COUNT = 17, 5
# A crossing is located to this many decimal digits of the distance between the initial points.
_EXTRA_DIGITS = 3


def _select_evenly[T](items: list[T], count: int) -> list[T]:
    return [items[i] for i in sorted(set(np.linspace(0, len(items) - 1, count).round().astype(int).tolist()))]


def _parse_value(model: Model, name: str, value: Number) -> Number:
    """Parse one value of the parameter `name` as `table` does, which rounds counts."""
    value = next(iter(value)) if is_collection(value) else value
    if is_infinite(value):
        return value
    return (
        apply_operation("round", parse_exact_number(value, name))
        if name in {"D", *model._get_count_parameters()}
        else parse_exact_number(value, name)
    )


def _parse_axis(model: Model, values: Mapping[str, Number], name: str) -> list[Fraction]:
    if not is_collection(values.get(name)):
        raise LowdegError(f"the line at D = inf needs a list of values for the axis {name}, not a formula")
    points = (_parse_value(model, name, value) for value in values[name])
    return sorted({x if isinstance(x, Fraction) else convert_to_fraction(approximate(x)) for x in points})


def _find_brackets(
    model: Model, values: Mapping[str, Number], name: str, points: list[Fraction]
) -> list[tuple[Fraction, Fraction]]:
    """Return a tight bracket of the crossing between each two consecutive `points` on different sides of 1."""
    cell_values = {other: _parse_value(model, other, value) for other, value in values.items() if other != name}
    resolution = max(max(abs(a), abs(b)) / (b - a) for a, b in pairwise(points))
    parameter_slice = ParameterSlice(model, name, cell_values, _EXTRA_DIGITS + len(str(math.ceil(resolution))))
    return [(a.point, b.point) for a, b in CrossingSearch(parameter_slice, Fraction(1)).find_brackets(points)]


def refine_contour_vertex(model: Model, values: Mapping[str, Number], heat_map: HeatMap, vertex: Floats) -> Floats:
    """Return the crossing on the grid edge that contains `vertex`, or `vertex` if none can be computed there."""
    positions = [np.interp(x, grid, np.arange(len(grid))) for x, grid in zip(vertex, heat_map.centers, strict=True)]
    fixed, varying = np.argsort([abs(position - round(position)) for position in positions])
    fixed_name, name = heat_map.scales[fixed].parameter, heat_map.scales[varying].parameter
    fixed_index, start = round(positions[fixed]), min(int(positions[varying]), len(heat_map.centers[varying]) - 2)
    cell_values = {**values, fixed_name: _parse_axis(model, values, fixed_name)[fixed_index]}
    refined = vertex.copy()
    with suppress(LowdegError):
        for bracket in _find_brackets(model, cell_values, name, _parse_axis(model, values, name)[start : start + 2]):
            refined[fixed] = heat_map.centers[fixed][fixed_index]
            refined[varying] = (
                heat_map.scales[varying].compute_positions(Digits.from_ball(approximate(x), 17) for x in bracket).mean()
            )
    return refined


def tabulate_chi_squared_line(model: Model, values: Mapping[str, Number], x: str, y: str) -> DataFrame:
    """For some grid columns, tabulate the rows at D = infinity that bracket each crossing, or one row if none."""
    columns = _select_evenly(_parse_axis(model, values, x), _COLUMN_COUNT)
    rows, frames = _select_evenly(_parse_axis(model, values, y), _INITIAL_ROW_COUNT), []
    for column in columns:
        cell_values = {**values, "D": math.inf, x: column}
        endpoints = {endpoint for bracket in _find_brackets(model, cell_values, y, rows) for endpoint in bracket}
        frames.append(table(model, params={**cell_values, y: sorted(endpoints) or rows[:1]}))
        report_progress(len(frames) / len(columns))
    return concat(frames, ignore_index=True)


def draw_chi_squared_line(ax: Axes, heat_map: HeatMap, frame: DataFrame) -> list[LegendEntry]:
    """Draw midway between consecutive rows of a column that lie on different sides of 1."""
    x_positions, y_positions = (scale.compute_positions(frame[scale.parameter].tolist()) for scale in heat_map.scales)
    is_above, columns = tables.read_exponents(frame, "excess") > 0, np.unique(x_positions)
    crossings = []
    for column in columns:
        rows = sorted(zip(y_positions[x_positions == column], is_above[x_positions == column], strict=True))
        crossings.append([(a + b) / 2 for (a, below), (b, above) in pairwise(rows) if below != above])
    if not (max_count := max(map(len, crossings))):
        relation = "above" if is_above.all() else "at most" if not is_above.any() else None
        return (
            [(Patch(visible=False), rf"$\chi^2$ ($D = \infty$) is {relation} 1 in every cell tried")]
            if relation
            else []
        )
    heights = [column_crossings + [math.nan] * (max_count - len(column_crossings)) for column_crossings in crossings]
    lines = ax.plot(columns, heights, color=BLACK, linestyle=(0, (4, 2)), linewidth=1, marker="s", markersize=2.2)
    return [(lines[0], r"$\chi^2$ ($D = \infty$) passes 1 at this size:" "\nonly a bound on the statistical threshold")]
