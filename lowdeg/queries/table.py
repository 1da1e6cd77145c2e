"""Tables of advantages, or of their enclosures, over a grid of parameter values."""

import math
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from flint import arb

from lowdeg._engines.grid import MAX_GRID_DIGITS, GridValues, evaluate_grid, find_determined_cells, plan_grid_degree
from lowdeg._engines.point import compute_reported_values, evaluate_point
from lowdeg._numeric import Digits, is_unbounded, use_precision
from lowdeg._parallel import SERIAL, WORKER_OPTIONS, Pool, Scheduler, Workers
from lowdeg._parameters import Grid, Number, map_elementwise
from lowdeg._support import Floats, Progress, track_progress, track_stage
from lowdeg.errors import CertificationError, LowdegError
from lowdeg.models.base import Model
from lowdeg.queries.advantage import Advantage, build_enclosure
from lowdeg.queries.columns import (
    Columns,
    as_data_frame,
    build_object_column,
    build_parameter_columns,
    concatenate_columns,
)
from lowdeg.queries.requests import (
    MAX_ENCLOSED_DEGREE,
    build_family_series,
    build_grid,
    collect_parameter_values,
    find_row_expansion,
    parse_degree,
    parse_digits,
    parse_method,
    select_pool,
)
from lowdeg.series.base import describe_estimates

if TYPE_CHECKING:
    import pandas

_GRID_METHOD = "grid"
LOG_COLUMNS = ("log10_excess", "log10_squared")
LOG_BOUND_COLUMNS = ("log10_lower", "log10_upper")
_RESULT_COLUMNS = ("model", *LOG_COLUMNS, "excess", "squared", "note")
_BOUND_COLUMNS = (*LOG_BOUND_COLUMNS, "lower", "upper", "note")


def _compute_log10(excess: arb) -> float:
    if excess.is_zero() or is_unbounded(excess):
        return -math.inf if excess.is_zero() else math.inf
    with use_precision(80):
        if math.isinf(logarithm := float(excess.log() / arb.const_log10())):
            raise LowdegError("log10 of an excess overflows a double; use advantage")
    return logarithm


def _build_log_columns(log10_excess: Floats) -> Columns:
    with np.errstate(under="ignore"):
        correction = np.log1p(np.exp(np.abs(log10_excess) * -math.log(10))) / math.log(10)
    return dict(zip(LOG_COLUMNS, (log10_excess, np.maximum(log10_excess, 0) + correction), strict=True))


def _compute_certified_row(
    model: Model, digits: int | None, method: str | None, values: Mapping[str, Any]
) -> tuple[Any, ...]:
    """Return log10 of the excess, followed by the excess and Adv^2 unless `digits` is None."""
    excess = evaluate_point(model._bind_parameters(values)._build_series(), values["D"], digits or 1, method).excess
    return _compute_log10(excess), *(
        Digits.from_ball(ball, digits) for ball in compute_reported_values(excess)[:2] if digits is not None
    )


def _round_log10_outward(bound: Any, direction: float) -> float:
    """Return log10 of `bound` rounded toward `direction`, so that it is also a bound."""
    if not isinstance(bound, Digits) or bound == 0:
        return -math.inf if bound == 0 else math.inf
    with use_precision(128):
        # Two steps cover both the rounding to a double and its shortest decimal representation.
        return math.nextafter(float(bound.to_ball().log() / arb(10).log()), direction, steps=2)


def _compute_bound_row(model: Model, values: Mapping[str, Any]) -> tuple[Any, ...]:
    series = model._bind_parameters(values)._build_series()
    lower, upper = enclosure = build_enclosure(series, parse_degree(values["D"], MAX_ENCLOSED_DEGREE))
    logarithms = _round_log10_outward(lower, -math.inf), _round_log10_outward(upper, math.inf)
    return *logarithms, lower, upper, enclosure.reason or ""


def _compute_bound_columns(model: Model, grid: Grid, pool: Pool) -> Columns:
    # Validate every cell before evaluating any.
    map_elementwise(lambda D: parse_degree(D, MAX_ENCLOSED_DEGREE), grid.values["D"])
    grid.build_descriptions(model)
    cell_count = math.prod(grid.shape)
    rows = pool.map(partial(_compute_bound_row, model), map(grid.get_cell, range(cell_count)), cell_count)
    return {
        name: np.fromiter(cells, dtype=float if name in LOG_BOUND_COLUMNS else object)
        for name, cells in zip(_BOUND_COLUMNS, zip(*rows, strict=True), strict=True)
    }


def _compute_result_columns(model: Model, grid: Grid, digits: int | None, method: str | None, pool: Pool) -> Columns:
    # The grid method skips the cells of degree -1.
    degrees = map_elementwise(lambda D: -1 if math.inf == D else parse_degree(D), grid.values["D"]).astype(np.int64)
    grid.validate_arguments(model)
    can_use_grid = (digits or 0) <= MAX_GRID_DIGITS and method in (None, _GRID_METHOD)
    grid_fraction = (0.9 if digits is None else 0.2) if can_use_grid else 0
    grid_values = GridValues.create_empty(grid.shape)
    with track_stage(0, grid_fraction):
        shape = grid.get_broadcast_shape(model.free_parameters)
        series = build_family_series(model, lambda family: np.broadcast_to(grid.build_descriptions(family), shape).flat)
        if series is not None:
            max_degree = plan_grid_degree(series, grid, degrees, method is not None) if can_use_grid else -1
            grid_values = evaluate_grid(series, grid, np.where(degrees <= max_degree, degrees, -1))
    excess, error = grid_values.excess.reshape(-1), grid_values.error_bound.ravel()
    results, is_determined = [excess.compute_log10()], np.isfinite(error)
    if digits is not None:
        for values in (excess, excess + 1):
            is_determined &= can_use_grid and find_determined_cells(values, error, digits)
            numbers = Digits.from_binary_arrays(values.mantissa, values.exponent, digits)
            results.append(np.fromiter(numbers, dtype=object, count=len(error)))
    if pending := np.flatnonzero(~is_determined).tolist():
        if method == _GRID_METHOD:
            raise CertificationError(f"method 'grid' cannot certify {len(pending)} of the {len(error)} cells")
        pool = select_pool(model._bind_parameters(grid.get_cell(pending[0]))._build_series(), pool)
        with track_stage(grid_fraction, 1):
            rows = pool.map(
                partial(_compute_certified_row, model, digits, method), map(grid.get_cell, pending), len(pending)
            )
        for column, cells in zip(results, zip(*rows, strict=True), strict=True):
            column[pending] = cells
    return _build_log_columns(results[0]) | dict(zip(("excess", "squared"), results[1:], strict=False))


def _build_note(model: Model, grid: Grid) -> str:
    """Return the qualifications that apply to every row of `model`, or an empty string."""
    series = model._bind_parameters(grid.get_cell(0))._build_series()
    notes = {
        f"not certified: rests on {describe_estimates(series)}": not series._is_certified,
        "for these very samples: weights may be sampling noise": bool(
            (mu := find_row_expansion(series)) and mu._get_sample_sets()
        ),
    }
    return "; ".join(note for note, applies in notes.items() if applies)


def build_advantage_columns(family: Model, values: Mapping[str, Number], result: Advantage) -> Columns:
    """Return `result` as the row that `table` gives for `family` at `values`."""
    certified = {name: build_object_column([getattr(result, name)]) for name in ("excess", "squared")}
    logarithms = _build_log_columns(
        np.array([math.inf if result.excess == math.inf else _compute_log10(result.excess.to_ball())])
    )
    grid = build_grid([family], values, _RESULT_COLUMNS)
    notes = {"note": build_object_column([note])} if (note := _build_note(family, grid)) else {}
    return build_parameter_columns(grid, [family]) | logarithms | certified | notes


def compute_table_columns(
    model: Model | Mapping[Any, Model],
    params: Mapping[str, Number] | None,
    axes: Mapping[str, Number],
    digits: int | None = None,
    progress: Progress | None = None,
    bounds: bool = False,
    workers: Workers = SERIAL,
    method: str | None = None,
) -> Columns:
    """Return the columns of `table` as arrays by name, without importing pandas."""
    models = dict(model) if isinstance(model, Mapping) else {None: model}
    if not models:
        raise LowdegError("there are no models; give at least one")
    axes = collect_parameter_values(
        models.values(), params, axes, options=("digits", "bounds", "method", "progress", *WORKER_OPTIONS)
    )
    if bounds and (digits is not None or method is not None):
        raise LowdegError("bounds replace the certified digits and their method, so ask for one or the other")
    method = parse_method(method, _GRID_METHOD)
    digits = None if digits is None else parse_digits(digits)
    grid = build_grid(models.values(), axes, ("model", *_BOUND_COLUMNS) if bounds else _RESULT_COLUMNS)
    tables = []
    with workers.open_pool() as pool, track_progress(progress):
        for index, family in enumerate(models.values()):
            with track_stage(index / len(models), (index + 1) / len(models)):
                tables.append(
                    _compute_bound_columns(family, grid, pool)
                    if bounds
                    else _compute_result_columns(family, grid, digits, method, pool)
                )
    columns = build_parameter_columns(grid, list(models.values())) | concatenate_columns(tables)
    if not bounds and any(notes := [_build_note(family, grid) for family in models.values()]):
        columns["note"] = build_object_column(notes).repeat(math.prod(grid.shape))
    if isinstance(model, Mapping):
        return {"model": build_object_column(models).repeat(math.prod(grid.shape)), **columns}
    return columns


def table(
    model: Model | Mapping[Any, Model],
    *,
    digits: int | None = None,
    bounds: bool = False,
    method: str | None = None,
    jobs: int = 1,
    scheduler: Scheduler = None,
    params: Mapping[str, Number] | None = None,
    progress: Progress | None = None,
    **axes: Number,
) -> pandas.DataFrame:
    """Return a row for each combination of D and the free parameters, in keyword order with the last fastest.

    Each keyword is a value, a list of values, or an expression in the others such as "n**beta".
    `log10_excess` and `log10_squared` are within 1e-8 of the exact value, or a relative 1e-15 if that is larger.
    `digits` adds certified `excess` and `squared` columns. A dict of models adds a `model` column.
    `bounds=True` gives `enclose`'s `lower` and `upper` instead, at any D, with their logarithms and a `note`.
    `method` forces "grid", which evaluates all cells at once in arrays, or one of the methods of `advantage`.
    `jobs` processes, or the Dask cluster at `scheduler`, share the cells that are computed one by one.

    >>> import lowdeg as ld
    >>> family = ld.PlantedDirection(ld.Rademacher(), ld.Sphere("d"), "n")
    >>> ld.table(family, D=[3, 4], n=1e6, d="sqrt(n)")
       D        n     d  log10_excess  log10_squared
    0  3  1000000  1000          -inf       0.000000
    1  4  1000000  1000     -0.301898       0.175802
    """
    return as_data_frame(
        compute_table_columns(model, params, axes, digits, progress, bounds, Workers.parse(jobs, scheduler), method)
    )
