"""The phase diagram: the computed excess, the proved regions of algorithms, and measurements, each labeled as such."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from pandas import DataFrame, concat

from lowdeg._expressions import get_free_names
from lowdeg._parameters import Number, format_value, is_collection, is_infinite, merge_parameters, parse_exact_number
from lowdeg._support import Floats, Progress
from lowdeg.errors import LowdegError, suggest_name
from lowdeg.laws import SparseRademacher
from lowdeg.models import Model, PlantedDirection
from lowdeg.models.base import require_model
from lowdeg.plot import labels, tables
from lowdeg.plot.canvas import BLACK, GRAY, ORANGE, PURPLE, LegendEntry, add_legend, use_axes
from lowdeg.plot.heat_map import (
    HeatMap,
    build_heat_map,
    draw_chi_squared_line,
    draw_heat_map,
    refine_contour_vertex,
    tabulate_chi_squared_line,
)
from lowdeg.plot.tables import Params
from lowdeg.priors import Sphere
from lowdeg.queries.asymptotics.boundary import Boundary
from lowdeg.queries.asymptotics.boundary import boundary as solve_boundary
from lowdeg.queries.table import table


class Region(NamedTuple):
    """The region beta < intercept + slope * alpha, inside the unit square."""

    label: str
    intercept: float
    slope: float


# Where each method provably recovers a planted sparse vector, with rho = n^-alpha and d = n^beta as n grows.
_REGIONS = {
    "spectral": Region(r"spectral: $\rho d \ll \sqrt{n}$", 1 / 2, 1),
    "sum_of_squares": Region(r"sum of squares: $\sqrt{\rho}\, d \ll \sqrt{n}$", 1 / 2, 1 / 2),
    "spectral_first_analysis": Region(r"spectral, first analysis: $d \ll \sqrt{n}$", 1 / 2, 0),
    "linear_program": Region(r"linear program: $\rho \sqrt{d} \ll 1$", 0, 2),
    "alternating_directions": Region(r"alternating directions: $d \ll n^{1/4}$", 1 / 4, 0),
    "lattice": Region(r"lattice, only without noise: $d \ll n$", 1, 0),
    "brute_force": Region(r"brute force, not fast: $d \ll n$", 1, 0),
}


def _is_sparse_vector_model(model: Model, alpha: float, beta: float) -> bool:
    """Whether the fully bound `model` is the one that `_REGIONS` assumes, at the exponents `alpha` and `beta`."""
    if type(model) is not PlantedDirection or type(model.mu) is not SparseRademacher or type(model.prior) is not Sphere:
        return False
    n, d = model.n, model.prior.d
    assert isinstance(n, int) and isinstance(d, int)
    log_n, rho = math.log(n), float(model.mu.rho)
    # d was rounded to an integer.
    matches_dimension = abs(math.log(d) - beta * log_n) <= 1e-9 * log_n + 1 / d
    return matches_dimension and rho > 0 and math.isclose(math.log(rho), -alpha * log_n, rel_tol=1e-9, abs_tol=1e-12)


_CELL_COUNT, _CELL_COUNT_AT_INFINITY = 200, 24
_CURVE_POINTS = 200
_DEFAULT_VALUES = {"rho": "n**-alpha", "d": "n**beta", "n": 10**12, "D": 64}
_RATE_LABELS = {"exact_rate": "exact recovery", "power": "detection"}
# The lines that cross the heat map are dark, so that they are visible in grayscale.
_METHOD_LINES = (
    (BLACK, "-"),
    ("#9C3000", (0, (5, 1.5))),
    ("#005A40", (0, (5, 1.2, 1, 1.2))),
    (BLACK, (0, (1, 1.2))),
    ("#4B2580", (0, (3, 1, 1, 1, 1, 1))),
    (PURPLE, (0, (2, 2))),
    (GRAY, (2, (1, 3))),
)


def _convert_to_list(value: Number) -> list[Number]:
    return list(value) if is_collection(value) else [value]


def _compute_table(
    model: Model, values: dict[str, Number], x: str, y: str, progress: Progress | None
) -> tuple[DataFrame, dict[str, Number]]:
    """Return the table, and `values` without an infinite D if there is also a finite one."""
    degrees = _convert_to_list(values["D"])
    if len(finite := [D for D in degrees if not is_infinite(D)]) in (0, len(degrees)):
        return table(model, params=values, progress=progress), values
    values = values | {"D": finite}
    frame = table(model, params=values, progress=progress)
    # Validate the grid before the slow evaluation at D = infinity.
    build_heat_map(frame, x, y)
    chi_squared_rows = tabulate_chi_squared_line(model, values, x, y)
    return concat([frame, chi_squared_rows.astype({"D": object})], ignore_index=True), values


def _apply_defaults(model: Model, specified: dict[str, Number], x: str, y: str) -> dict[str, Number]:
    """Add defaults for the missing parameters, and cell centers in (0, 1) for an axis without values."""
    values = dict(specified)
    while True:
        formulas = (
            parse_exact_number(value, name)
            for name, value in values.items()
            if not (is_collection(value) or is_infinite(value))
        )
        required_names = {"D", *model.free_parameters}.union(*map(get_free_names, formulas))
        if not (
            defaults := {
                name: _DEFAULT_VALUES[name] for name in _DEFAULT_VALUES if name in required_names - {x, y, *values}
            }
        ):
            break
        values |= defaults
    if unused := [name for name in (x, y) if name not in required_names]:
        raise LowdegError(f"nothing in {model} or its values depends on {unused[0]}; choose the axes with x and y")
    cell_count = _CELL_COUNT_AT_INFINITY if all(map(is_infinite, _convert_to_list(values["D"]))) else _CELL_COUNT
    centers = [Fraction(2 * cell + 1, 2 * cell_count) for cell in range(cell_count)]
    return values | {name: centers for name in (x, y) if name not in values}


def _derive_boundary(
    model: Model, values: Mapping[str, Number], x: str, y: str, is_required: bool
) -> tuple[Boundary, str] | None:
    growing = "d" if "d" in values and "n" not in values else "n"
    params = {name: value for name, value in values.items() if name not in (x, y, growing, "D")}
    try:
        return solve_boundary(model, y, D=values["D"], growing=growing, params=params), growing
    except LowdegError:
        if is_required:
            raise
        return None


def _sample_segment(ax: Axes, low: float, high: float) -> Floats:
    """Return x coordinates for drawing a linear function, which is curved if either axis is logarithmic."""
    if ax.get_xscale() == "log":
        return np.geomspace(max(low, ax.get_xlim()[0]), high, _CURVE_POINTS)
    return np.linspace(low, high, 2 if ax.get_yscale() == "linear" else _CURVE_POINTS)


def _draw_boundary(ax: Axes, boundary: Boundary, growing: str) -> list[LegendEntry]:
    import sympy

    entries, visible = {}, sympy.Interval(*ax.get_xlim())
    is_one_sided = len({piece.bounded_above for piece in boundary.pieces}) == 1 and not any(
        behavior != "bounded" and (region.as_set() & visible).measure > 0 for region, behavior in boundary.uncovered
    )
    for piece in boundary.pieces:
        direction = f"{'only' if is_one_sided else 'just'} {'below' if piece.bounded_above else 'above'}"
        label, rare_region = rf"as ${growing} \to \infty$, it grows {direction} this line", piece.rare_region.as_set()
        styles = (
            (piece.region.as_set() - rare_region, "-", label),
            (rare_region, (0, (1, 0.6)), f"{label},\nthrough a rare event"),
        )
        for region, linestyle, text in styles:
            extent = region & visible
            for interval in extent.args if isinstance(extent, sympy.Union) else [extent]:
                if interval.measure > 0:
                    xs = _sample_segment(ax, float(interval.inf), float(interval.sup))
                    ys = [float(piece.expression.subs(dict.fromkeys(piece.expression.free_symbols, x))) for x in xs]
                    (entries[text],) = ax.plot(xs, ys, color=ORANGE, linewidth=4, ls=linestyle, solid_capstyle="butt")
    return [(line, text) for text, line in entries.items()]


def _select_proved_methods(
    source: object, values: Mapping[str, Number], frame: DataFrame, x: str, y: str, requested: Any
) -> list[str]:
    """Return the names of the regions to draw. Their theorems assume one model under one scaling."""
    # Off-diagonal probes detect swapped axes, and interior probes detect a nonlinear scaling.
    probes = product(
        *(sorted(set(frame[name].tolist()))[:: max(1, (frame[name].nunique() - 1) // 2)] for name in (x, y))
    )
    applies = isinstance(source, Model) and all(
        _is_sparse_vector_model(source.at({**values, x: x_value, y: y_value}), float(x_value), float(y_value))
        for x_value, y_value in probes
    )
    if requested is None:
        return list(_REGIONS) if applies else []
    names = list(requested) if is_collection(requested) else [requested]
    for name in names:
        if not isinstance(name, str) or name not in _REGIONS:
            raise LowdegError(
                f"no region for {format_value(name)}{suggest_name(str(name), _REGIONS)}; "
                f"choose from {', '.join(_REGIONS)}"
            )
    if names and not applies:
        raise LowdegError(
            f"the methods' regions are proved only for PlantedDirection(SparseRademacher(n**-{x}), Sphere(n**{y}), n); "
            "pass that model, or omit methods"
        )
    return names


def _draw_regions(ax: Axes, names: Sequence[str]) -> list[LegendEntry]:
    entries: list[LegendEntry] = []
    for (name, (label, intercept, slope)), (color, dashes) in zip(_REGIONS.items(), _METHOD_LINES, strict=True):
        if name in names:
            x_values = _sample_segment(ax, 0, min(1, (1 - intercept) / slope) if slope else 1)
            # A line on the frame itself would be half hidden.
            is_on_frame = (intercept, slope) == (ax.get_ylim()[1], 0) and ax.get_xlim() == (0, 1)
            style = {"color": color, "linestyle": dashes, "linewidth": 2.4 if intercept == 1 else 1.2}
            (line,) = ax.plot(x_values, intercept + slope * x_values, clip_on=not is_on_frame, zorder=3, **style)  # type: ignore[arg-type]
            entries.append((line, label))
    return entries


def _draw_measured(ax: Axes, heat_map: HeatMap, frame: DataFrame, rate: str, method: str | None) -> list[LegendEntry]:
    x_positions, y_positions = (scale.compute_positions(frame[scale.parameter].tolist()) for scale in heat_map.scales)
    succeeds = tables.read_numbers(frame, rate) >= 0.5
    constant_values = tables.find_constant_values(frame, [name for name in ("n",) if name in frame])
    location = "".join(f" at {labels.format_equation(*pair)}" for pair in constant_values.items())
    entries: list[LegendEntry] = [(None, "Measured" + location + (f": {labels.escape_text(method)}" if method else ""))]
    for mask, face_color, quantifier in ((succeeds, BLACK, "at least"), (~succeeds, "white", "under")):
        (markers,) = ax.plot(
            x_positions[mask], y_positions[mask], "o", color=BLACK, markerfacecolor=face_color, mew=0.6, zorder=4
        )
        entries.append((markers, f"{_RATE_LABELS[rate]} in {quantifier} half of the trials"))
    return entries


def _validate_measured_table(measured: object, x: str, y: str) -> tuple[DataFrame, str]:
    if not isinstance(measured, DataFrame) or not (rates := [name for name in _RATE_LABELS if name in measured]):
        raise LowdegError("measured must be a table from simulate.recovery or simulate.detection")
    frame = tables.resolve_table(measured, {}, DataFrame)
    if not all(np.isfinite(tables.read_numbers(frame, name)).all() for name in (x, y, rates[0])):
        raise LowdegError(f"the measured table has a missing value of {x}, {y} or {rates[0]}; drop that row")
    if frame.duplicated([x, y]).any():
        raise LowdegError(f"the measured table has several rows for one pair of {x} and {y}; keep one of each")
    return frame, rates[0]


def phase_diagram(
    source: Model | DataFrame | None = None,
    x: str = "alpha",
    y: str = "beta",
    *,
    ax: Axes | None = None,
    boundary: bool | None = None,
    methods: Sequence[str] | None = None,
    measured: DataFrame | None = None,
    measured_label: str | None = None,
    params: Params = None,
    progress: Progress | None = None,
    **axes: Number,
) -> Axes:
    """Plot the excess over the parameters `x` and `y`, with the derived boundary and the methods' proved regions.

    `source` is a model, by default the planted sparse vector, or a table. The default values are rho = n**-alpha, d =
    n**beta, n = 1e12, D = 64, and 200 values of each axis between 0 and 1. The boundary and the regions are drawn where
    they apply; `boundary=True` and a list of `methods` require them, and `False` and `[]` omit them. A table does not
    identify its model, so it gets neither. `measured` is a table from `simulate` with columns `x` and `y`, and
    `measured_label` names its method. `D=[64, math.inf]` adds the line where chi^2 crosses 1, which only bounds the
    statistical threshold.
    """
    if source is None:
        source = PlantedDirection(SparseRademacher("rho"), Sphere("d"), "n")
    values, derived_boundary = merge_parameters(params, axes), None
    measurements = None if measured is None else _validate_measured_table(measured, x, y)
    if isinstance(source, DataFrame):
        if boundary:
            raise LowdegError("a boundary is derived from a model, and a table has none; pass the model")
        full_table = tables.resolve_table(source, values, DataFrame)
    else:
        full_table, values = _compute_table(
            source, _apply_defaults(require_model(source), values, x, y), x, y, progress
        )
    is_chi_squared_row = np.asarray(full_table["D"] == math.inf if "D" in full_table else [False] * len(full_table))
    is_chi_squared_row = is_chi_squared_row & ~is_chi_squared_row.all()
    heat_map = build_heat_map(frame := full_table[~is_chi_squared_row], x, y)
    refine_vertex = None
    if isinstance(source, Model):
        if all(is_collection(values.get(name)) for name in (x, y)):
            refine_vertex = partial(refine_contour_vertex, source, values, heat_map)
        values = {name: next(iter(value)) if is_collection(value) else value for name, value in values.items()}
        derived_boundary = (
            None if boundary is False else _derive_boundary(source, values, x, y, is_required=bool(boundary))
        )
    proved_methods = _select_proved_methods(
        source, {name: value for name, value in values.items() if name != "D"}, frame, x, y, methods
    )
    with use_axes(ax, "double") as ax:
        computed_entries = draw_heat_map(ax, heat_map, refine_vertex) + (
            _draw_boundary(ax, *derived_boundary) if derived_boundary else []
        )
        computed_entries += (
            draw_chi_squared_line(ax, heat_map, full_table[is_chi_squared_row]) if is_chi_squared_row.any() else []
        )
        entries: list[LegendEntry] = [(None, "Computed"), *computed_entries] if computed_entries else []
        if proved_methods:
            ax.set(xlabel=rf"{labels.format_name(x)}, where $\rho = n^{{-{labels.format_name(x).strip('$')}}}$")
            ax.set(ylabel=rf"{labels.format_name(y)}, where $d = n^{{{labels.format_name(y).strip('$')}}}$")
            entries += [(None, r"Recovery proved below the line, $n \to \infty$"), *_draw_regions(ax, proved_methods)]
        if measurements is not None:
            entries += _draw_measured(ax, heat_map, *measurements, measured_label)
        tables.attach_table(ax, full_table, tables.find_constant_values(frame, tables.find_parameter_names(frame)))
        add_legend(ax, entries)
    return ax
