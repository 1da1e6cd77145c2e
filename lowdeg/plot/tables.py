"""Validate the table of a figure, read its columns, and split it into curves."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from matplotlib.axes import Axes
from pandas import DataFrame

from lowdeg._io.result_columns import find_parameters, has_named_index
from lowdeg._parameters import Number, format_value
from lowdeg._support import Floats
from lowdeg.errors import LowdegError, suggest_name
from lowdeg.models.base import Model
from lowdeg.plot import labels
from lowdeg.plot.scales import compute_log10

type Source = Model | Mapping[Any, Model] | DataFrame
type Params = Mapping[str, Number] | None

MAX_CURVES = 24
_ITEMS_PER_LINE = 4
_TABLE_BY_AXES: WeakKeyDictionary[Axes, DataFrame] = WeakKeyDictionary()


def data(ax: Axes) -> DataFrame:
    """Return a copy of the table that lowdeg last drew on `ax`."""
    if not isinstance(ax, Axes) or ax not in _TABLE_BY_AXES:
        raise LowdegError("data takes the Axes that a function of lowdeg.plot returned")
    return _TABLE_BY_AXES[ax].copy()


def resolve_table(source: object, arguments: Mapping[str, Number], compute: Callable[[], DataFrame]) -> DataFrame:
    """Return `source`, validated, if it is a DataFrame, and otherwise the result of `compute`."""
    if not isinstance(source, DataFrame):
        return compute()
    if arguments:
        raise LowdegError(f"{next(iter(arguments))} applies to a model, but the source is a table")
    if source.empty or not source.columns.is_unique:
        raise LowdegError("the table must have at least one row, and no two columns with one name")
    return source.reset_index(drop=not has_named_index(source)).rename(columns=str)


def require_columns(frame: DataFrame, *names: str) -> None:
    for name in names:
        if name not in frame:
            column_names = ", ".join(frame.columns)
            raise LowdegError(
                f"the table has no column {name}{suggest_name(str(name), frame.columns)}; it has {column_names}"
            )


def read_numbers(frame: DataFrame, name: str) -> Floats:
    require_columns(frame, name)
    try:
        return frame[name].to_numpy(dtype=float)
    except TypeError, ValueError, OverflowError:
        raise LowdegError(f"the column {name} must hold numbers") from None


def read_exponents(frame: DataFrame, name: str) -> Floats:
    """Return log10 of the quantity `name`, from its log10 column if there is one."""
    if f"log10_{name}" in frame or name not in frame:
        return read_numbers(frame, f"log10_{name}")
    try:
        return np.array([compute_log10(value) for value in frame[name].tolist()])
    except TypeError, ValueError:
        raise LowdegError(f"the column {name} must hold numbers that are not negative") from None


def find_parameter_names(frame: DataFrame) -> list[str]:
    return find_parameters({name: frame[name] for name in frame.columns})


def find_constant_values(frame: DataFrame, names: Sequence[str]) -> dict[str, Any]:
    """Return the value of each column in `names` that is constant."""
    columns = {name: frame[name].tolist() for name in names if frame[name].notna().all()}
    return {name: values[0] for name, values in columns.items() if len(set(values)) == 1}


def attach_table(ax: Axes, frame: DataFrame, constant_values: Mapping[str, Any], heading: str = "") -> None:
    """Record `frame` for `data`, and set the title to `heading`, the constant values and the table's notes."""
    _TABLE_BY_AXES[ax] = frame
    items = [labels.format_equation(*pair) for pair in constant_values.items()]
    lines = [",  ".join(items[start : start + _ITEMS_PER_LINE]) for start in range(0, len(items), _ITEMS_PER_LINE)]
    notes = [labels.escape_text(note) for note in frame["note"].dropna().unique()] if "note" in frame else []
    ax.set_title("\n".join(filter(None, [heading, *lines, *notes])), usetex=False)


def select_x_parameter(frame: DataFrame, x: str | None) -> str:
    """Return `x`, or by default the parameter with the most values. D is chosen only if nothing else varies."""
    if x is not None:
        require_columns(frame, x)
        return x
    counts = {name: len(set(frame[name].tolist())) for name in find_parameter_names(frame) if name != "model"}
    if not (varying := [name for name, count in counts.items() if count > 1]):
        raise LowdegError("nothing varies, so there is no curve; pass a list of values for one parameter")
    return max(varying, key=lambda name: (name != "D", counts[name]))


class Curve(NamedTuple):
    label: str
    rows: DataFrame
    """Sorted by the parameter on the horizontal axis."""


def split_curves(frame: DataFrame, x: str) -> list[Curve]:
    """Return a curve for each combination of the other parameters, ignoring those that the rest determine."""
    columns = {name: frame[name].tolist() for name in [x, *find_parameter_names(frame)]}

    def count_combinations(*names: str) -> int:
        return len(set(zip(*(frame[name].factorize()[0] for name in names), strict=True)))

    keys: list[str] = []
    for name in sorted(columns, key=count_combinations):
        if count_combinations(x, *keys, name) > count_combinations(x, *keys) or (
            name == "model" and count_combinations(name) > 1
        ):
            keys.append(name)
    groups: dict[tuple[Any, ...], list[int]] = {}
    for row in range(len(frame)):
        groups.setdefault(tuple(columns[name][row] for name in keys), []).append(row)
    if len(groups) > MAX_CURVES:
        raise LowdegError(
            f"{format_value(len(groups))} curves, one for each {' and '.join(keys)}, are indistinguishable; "
            f"draw at most {MAX_CURVES}, or choose another x"
        )
    texts = labels.format_distinct_labels(dict(zip(keys, values, strict=True)) for values in groups)
    ordered = (frame.iloc[sorted(rows, key=columns[x].__getitem__)] for rows in groups.values())
    return list(map(Curve, texts, ordered))
