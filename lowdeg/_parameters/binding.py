"""Binding of free parameters: detection of missing and unknown names, and evaluation in dependency order."""

import math
from collections.abc import Collection, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

from lowdeg._expressions import Count, Expression, Parameter, get_free_names, substitute
from lowdeg._parameters.conversion import (
    Number,
    is_infinite,
    parse_count,
    parse_exact_number,
    prefix_errors_with_parameter,
)
from lowdeg.errors import LowdegError, suggest_name

DEGREE = "D"
"""The one name whose value may be infinite."""


def parse_binding(value: Number, name: str, is_count: bool) -> Any:
    if name == DEGREE and is_infinite(value):
        return math.inf
    return parse_count(value, name, at_least=None) if is_count else parse_exact_number(value, name)


def require_unused_degree(dependencies: Mapping[str, Iterable[str]]) -> None:
    if dependents := [name for name, names in dependencies.items() if DEGREE in names]:
        raise LowdegError(f"{dependents[0]} is given in terms of D, so D cannot be infinite")


def merge_parameters(params: Mapping[str, Number] | None, keywords: Mapping[str, Number]) -> dict[str, Number]:
    """Merge `params={...}` and its keyword shorthand into one mapping."""
    if params is None:
        return dict(keywords)
    if not isinstance(params, Mapping):
        raise LowdegError(f"params must map names to values, not be a {type(params).__name__}")
    # A SymPy Symbol prints as its name.
    values = {str(name): value for name, value in params.items()}
    if duplicates := sorted(values.keys() & keywords.keys()):
        raise LowdegError(f"{duplicates[0]} is given both in params and as a keyword; give it once")
    return {**values, **keywords}


def sort_by_dependency(
    dependencies: Mapping[str, Iterable[str]], required_names: Collection[str], complete: bool
) -> list[str]:
    """Sort the keys of `dependencies` topologically.

    `dependencies` maps each bound name to the free names in its value, and `required_names` are the model's own. With
    `complete`, every name must be bound.
    """
    used_names = set(required_names).union(*dependencies.values())
    missing = sorted(used_names - dependencies.keys())
    for name in dependencies:
        if name not in used_names:
            hint = suggest_name(name, missing or used_names)
            known_names = (
                f"the parameters are {', '.join(sorted(used_names))}" if used_names else "there are no free parameters"
            )
            raise LowdegError(f"unknown parameter {name}{hint}; {known_names}")
    if missing and complete:
        raise LowdegError(f"no value for {', '.join(missing)}; every free parameter needs one")
    if not any(dependencies.values()):
        return list(dependencies)
    try:
        return [name for name in TopologicalSorter(dependencies).static_order() if name in dependencies]
    except CycleError as error:
        raise LowdegError(f"circular parameter definition: {' -> '.join(error.args[1])}") from None


def substitute_parameter(
    name: str, value: Parameter | Count, bindings: Mapping[str, Parameter | Count]
) -> Parameter | Count:
    """Substitute `bindings` into `value`, and attribute any error to the parameter `name`."""
    if not isinstance(value, Expression) or value.names.isdisjoint(bindings):
        return value
    try:
        return substitute(value, bindings)
    except LowdegError:
        with prefix_errors_with_parameter(name, value):
            raise


def resolve_bindings(
    raw_values: Mapping[str, Number], required_names: Collection[str], counts: Collection[str], *, complete: bool
) -> dict[str, Parameter | Count]:
    """Return exact values by name. The names in `counts` are rounded before any other value uses them."""
    values = {name: parse_binding(value, name, name in counts) for name, value in raw_values.items()}
    bindings: dict[str, Parameter | Count] = {}
    dependencies = {name: get_free_names(value) for name, value in values.items()}
    if values.get(DEGREE) == math.inf:
        require_unused_degree(dependencies)
    for name in sort_by_dependency(dependencies, required_names, complete):
        bindings[name] = substitute_parameter(name, values[name], bindings)
    return {name: bindings[name] for name in raw_values}
