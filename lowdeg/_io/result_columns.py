"""Classify the columns of a result table as parameters or results, in any column order."""

import re
from collections.abc import Collection, Mapping
from typing import Any

_ADVANTAGE_RESULTS = ("log10_excess", "log10_squared", "excess", "squared")
# Keyed by the column that identifies the table type. A parameter may be named like a result of another type.
_MEASURED_RESULTS = {
    "power": ("power", "power_low", "power_high", "false_positive_rate", "critical_value"),
    "overlap2": ("overlap2", "overlap2_low", "overlap2_high", "entrywise_error"),
    "exact_rate": ("exact_rate", "exact_low", "exact_high", "entrywise_error"),
    "largest_share": ("value", "standard_error", "trials", "largest_share"),
}
_OTHER_RESULTS = {
    "unfolding_bound": ("unfolding_bound", "bound", "lower", "confirmed"),
    "log10_lower": ("log10_lower", "log10_upper"),
    "lower": ("lower", "upper", "crossings", "kind", "status"),
    "weight": ("weight", "standard_error", "sampling_noise"),
    "term": ("term",),
    "eigenvalue": ("eigenvalue", "null_eigenvalue"),
}
PARAMETER_NAME = re.compile(
    r"model|\w+_used|([^\W\d]|alpha|beta|gamma|delta|epsilon|eta|theta|kappa|lambda|mu|nu|rho|sigma|tau|snr)_?\d*"
)
_STANDARD_ORDER = {"model": -1, "n": 1, "d": 2, "D": 3}

ROW_LABELS = ""
"""The name of the column that holds a DataFrame's unnamed index of labels."""


def has_named_index(frame: Any) -> bool:
    """Whether the DataFrame's index holds named columns that it does not also have as columns."""
    return any(frame.index.names) and not any(name in frame.columns for name in frame.index.names)


def find_results(names: Collection[str]) -> list[str]:
    """Return those of `names` that lowdeg writes as results, in the order in which it writes them."""
    groups = _MEASURED_RESULTS | ({} if "excess" in names or "log10_excess" in names else _OTHER_RESULTS)
    result_names = [*_ADVANTAGE_RESULTS, *(name for key, group in groups.items() if key in names for name in group)]
    return [name for name in dict.fromkeys(result_names) if name in names]


def find_parameters(table: Mapping[str, Any]) -> list[str]:
    """Return the columns that are not results, except those that a user derived and appended to the results."""
    names, results = list(table), find_results(table)
    candidates = [name for name in names if name not in (*results, "note")]
    if not results:
        return candidates
    first_result = min(map(names.index, results))
    parameters = [name for name in candidates if names.index(name) < first_result]
    appended = candidates[len(parameters) :]
    if first_result == 0 or names == sorted(names) or any(map(PARAMETER_NAME.fullmatch, appended)):
        # The columns were reordered, so their positions carry no information.
        return sorted(
            candidates, key=lambda name: (_STANDARD_ORDER.get(name, 4 if name.endswith("_used") else 0), name)
        )

    def count_distinct(*columns: str) -> int:
        return len(set(zip(*(map(str, table[name].tolist()) for name in columns), strict=True)))

    for name in appended:
        is_constant = count_distinct(name) == 1 and not isinstance(table[name].tolist()[0], str)
        if is_constant or count_distinct(*parameters, name) > count_distinct(*parameters):
            parameters.append(name)
    return parameters
