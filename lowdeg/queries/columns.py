"""Conversion of a grid's exact values to table columns, and of columns to a DataFrame."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from lowdeg._expressions import approximate
from lowdeg._numeric import Digits
from lowdeg._parameters import Grid, map_elementwise
from lowdeg._support import Objects
from lowdeg.models.base import Model

if TYPE_CHECKING:
    import pandas

type Columns = dict[str, NDArray[Any]]


def build_object_column(cells: Iterable[Any]) -> Objects:
    return np.fromiter(cells, dtype=object)


def _convert_to_native_dtype(values: Objects) -> NDArray[Any]:
    """Convert counts to int64 and reals to doubles, or to Python ints and mpfs where those types are too narrow."""
    is_count = isinstance(values.flat[0], (int, float))
    # An infinite D also overflows int64.
    with suppress(OverflowError):
        native = values.astype(np.int64 if is_count else np.float64)
        if is_count or np.all((values == 0) | ((np.abs(native) > 1e-300) & np.isfinite(native))):
            return native
    return values if is_count else map_elementwise(lambda value: Digits.from_ball(approximate(value, 96), 15), values)


def concatenate_columns(tables: Sequence[Columns]) -> Columns:
    """Concatenate the rows of tables that have the same columns."""
    return tables[0] if len(tables) == 1 else {name: np.concatenate([x[name] for x in tables]) for name in tables[0]}


def build_parameter_columns(grid: Grid, models: Sequence[Model]) -> Columns:
    """Return the grid's values, repeated for each model, and each count that a model rounds from an expression."""

    def build_column(values: Objects) -> NDArray[Any]:
        return np.broadcast_to(_convert_to_native_dtype(values), grid.shape).flatten()

    shared = {name: build_column(values) for name, values in grid.values.items()}
    rounded_counts = [
        {
            f"{name}_used" if name in shared else name: build_column(grid.evaluate(value, name))
            for name, value in model._iterate_expressions()
            if value.operation == "round" and getattr(value.operands[0], "operation", None) != "name"
        }
        for model in models
    ]
    empty = {name: np.full(len(values), None) for columns in rounded_counts for name, values in columns.items()}
    return concatenate_columns([shared | empty | columns for columns in rounded_counts])


def as_data_frame(columns: Columns) -> pandas.DataFrame:
    import pandas

    # Without an explicit dtype, pandas tries to convert integers above 1e308 to floats.
    series = {
        name: pandas.Series(values, dtype=object) if values.dtype == object and name != "model" else values
        for name, values in columns.items()
    }
    return pandas.DataFrame(series, copy=False)
