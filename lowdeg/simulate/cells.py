"""The rows of an experiment's table: their parameters, their models and the calculator's prediction."""

import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from lowdeg._parameters import Number
from lowdeg.errors import LowdegError
from lowdeg.models.base import Model
from lowdeg.queries.columns import Columns, build_parameter_columns, concatenate_columns
from lowdeg.queries.requests import build_grid, collect_parameter_values
from lowdeg.queries.table import compute_table_columns
from lowdeg.simulate.options import RUN_OPTIONS, Params

type Models = Model | Mapping[Any, Model]

MAX_CELLS = 10**5


class Cells:
    """The grid of an experiment. `models` lists each bound model once, so rows that differ only in D share trials."""

    def __init__(
        self,
        model: Models,
        params: Params,
        axes: Mapping[str, Number],
        option_names: Collection[str],
        result_names: Collection[str],
    ) -> None:
        self._model, self._result_names = model, result_names
        self._families = list(model.values()) if isinstance(model, Mapping) else [model]
        if not self._families:
            raise LowdegError("there are no models; give at least one")
        self._axes = collect_parameter_values(self._families, params, axes, (*option_names, *RUN_OPTIONS))
        column_names = ("model", "log10_excess", "note", *result_names)
        self._grid = build_grid(self._families, self._axes, column_names, requires_degree=False)
        if (cell_count := math.prod(self._grid.shape) * len(self._families)) > MAX_CELLS:
            raise LowdegError(f"the table would have {cell_count} cells; the limit for a simulation is {MAX_CELLS}")
        self.models: list[Model] = []
        self._model_indices: list[int] = []
        for bound_models in map(self._grid.build_descriptions, self._families):
            indices = len(self.models) + np.arange(bound_models.size).reshape(bound_models.shape)
            self._model_indices += np.broadcast_to(indices, self._grid.shape).ravel().tolist()
            self.models.extend(bound_models.flat)

    def _expand_to_rows(self, columns: Columns) -> Columns:
        return {name: values[self._model_indices] for name, values in columns.items()}

    def compute_prediction_columns(self) -> Columns:
        """Compute the parameter columns and `log10_excess`, at each model's default degree if D is not an axis."""
        if "D" in self._axes:
            columns = compute_table_columns(self._model, self._axes, {})
            return {name: values for name, values in columns.items() if name != "log10_squared"}
        parameters = build_parameter_columns(self._grid, self._families)
        if isinstance(self._model, Mapping):
            labels = np.fromiter(self._model, dtype=object).repeat(math.prod(self._grid.shape))
            parameters = {"model": labels} | parameters
        rows = [compute_table_columns(model, {"D": model._get_default_degree()}, {}) for model in self.models]
        columns = concatenate_columns([{name: row[name] for name in ("D", "log10_excess")} for row in rows])
        if any(notes := [row["note"][0] if "note" in row else "" for row in rows]):
            columns["note"] = np.array(notes, dtype=object)
        return parameters | self._expand_to_rows(columns)

    def build_result_columns(self, *results: Any) -> Columns:
        """Build the columns `result_names` from arrays that have one entry for each of `models`."""
        return self._expand_to_rows(dict(zip(self._result_names, results, strict=True)))
