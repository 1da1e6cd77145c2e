"""Argument validation, limits and access to a model's series, shared by all queries."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

from lowdeg._engines.planner import METHODS
from lowdeg._expressions import Count, Parameter, get_free_names
from lowdeg._parallel import Pool
from lowdeg._parameters import (
    Description,
    Grid,
    Number,
    is_infinite,
    merge_parameters,
    parse_choice,
    parse_integer,
    resolve_bindings,
)
from lowdeg._support import is_built_in
from lowdeg.errors import LowdegError
from lowdeg.laws.base import Law
from lowdeg.laws.expansion import HermiteExpansion
from lowdeg.models.base import Model, require_model
from lowdeg.series.base import Degree, Series, find_rows

MAX_DEGREE = 10**6
MAX_ENCLOSED_DEGREE = 10**30
MAX_DIGITS = 1000


def parse_degree(D: Number, limit: int = MAX_DEGREE) -> Degree:
    return math.inf if is_infinite(D) else parse_integer(D, "D", at_most=limit)


def parse_finite_degree(D: Number, subject: str, limit: int) -> int:
    if is_infinite(D):
        raise LowdegError(f"{subject} needs a finite D, of at most {limit}")
    return parse_integer(D, f"D for {subject}", at_most=limit)


def parse_digits(digits: Number) -> int:
    return parse_integer(digits, "digits", at_least=1, at_most=MAX_DIGITS)


def collect_parameter_values(
    models: Iterable[Model],
    params: Mapping[str, Number] | None,
    keywords: Mapping[str, Number],
    options: Collection[str],
    unknown: str | None = None,
) -> dict[str, Number]:
    """Merge `params` and `keywords`, and reject a model parameter that is named like one of the query's `options`.

    `unknown` is the parameter that is solved for, and so needs no value.
    """
    values = merge_parameters(params, keywords)
    for name in (name for model in models for name in require_model(model).free_parameters):
        if name == "D":
            raise LowdegError("D is the degree, so it cannot name a model's parameter; rename that parameter")
        if name in (*options, "model", "params") and name not in (*values, unknown):
            raise LowdegError(
                f"the parameter {name} is named like an option; pass it as params={{'{name}': ...}} or rename it"
            )
    return values


def bind_request(
    model: Model, D: Number, values: Mapping[str, Number], limit: int = MAX_DEGREE
) -> tuple[Model, Degree, dict[str, Parameter | Count]]:
    """Return the model with every parameter bound, the degree (at most `limit`), and the resolved values."""
    if "D" in values:
        raise LowdegError("D is given twice; pass it once, after the model")
    bindings = resolve_bindings(
        {**values, "D": D}, {*model.free_parameters, "D"}, {*model._get_count_parameters(), "D"}, complete=True
    )
    return model._bind_parameters(bindings), parse_degree(bindings["D"], limit), bindings


def reject_column_names(parameter_names: Iterable[str], column_names: Iterable[str]) -> None:
    if conflicts := sorted(set(parameter_names).intersection(column_names)):
        raise LowdegError(f"the parameter {conflicts[0]} is named like a result column; rename it")


def build_family_series(model: Model, bind: Callable[[Description], Iterable[Any]]) -> Series | None:
    """Return the series with free parameters, or None unless it agrees with each bound model's own series.

    `bind` maps a model or a series to its bound copies, one for each point of interest. A user's `series` may branch
    on a parameter: an ordering comparison raises on a free name, and `==` silently takes one branch.
    """
    if is_built_in(type(model)) or not model.free_parameters:
        return model._build_series()
    try:
        series = model._build_series()
        pairs = zip(bind(model), bind(series), strict=True)
        return series if all(bound_model._build_series() == bound for bound_model, bound in pairs) else None
    except LowdegError, TypeError:
        return None


def iterate_descriptions(value: object) -> Iterator[Description]:
    """Yield `value` if it is a description, and those among its arguments at any depth. A bound law is a leaf."""
    if isinstance(value, Description):
        yield value
        value = () if isinstance(value, Law) and not value.free_parameters else tuple(value._get_arguments().values())
    for item in value if isinstance(value, tuple) else ():
        yield from iterate_descriptions(item)


def is_fully_declared(description: Description) -> bool:
    """Return whether `_iterate_constraints` covers every check that the constructor makes on a free argument.

    It does not for a user's class, for a list such as weights that sum to 1, or for a class with no declared domain.
    """
    domains = description._domains
    is_declared = (
        is_built_in(type(description))
        and bool(domains)
        and not any(
            isinstance(x, tuple) or (get_free_names(x) and name not in domains)
            for name, x in description._get_arguments().items()
        )
    )
    return is_declared or not description.free_parameters


def select_pool(series: Series | None, pool: Pool) -> Pool:
    """Return `pool` for a certified series, and otherwise a serial pool.

    Cells share cached quadrature results, so the last bits of an uncertified value depend on the evaluation order.
    """
    return pool if series is not None and series._is_certified else Pool()


def parse_method(method: str | None, *other_methods: str) -> str | None:
    return None if method is None else parse_choice(method, "method", [*METHODS, *other_methods])


def find_row_expansion(series: Series) -> HermiteExpansion | None:
    """Return the law or link of one row, or None if `series` has no rows."""
    rows = find_rows(series)
    return rows.sequence if rows and isinstance(rows.sequence, HermiteExpansion) else None


def build_grid(
    models: Collection[Model], axes: Mapping[str, Number], column_names: Collection[str], requires_degree: bool = True
) -> Grid:
    """Expand `axes` into the cells of a table whose result columns are `column_names`."""
    degree_names = {"D"} if requires_degree or "D" in axes else set()
    required_names = degree_names.union(*(model.free_parameters for model in models))
    reject_column_names([*required_names, *axes], column_names)
    return Grid.from_axes(axes, required_names, {"D"}.union(*(model._get_count_parameters() for model in models)))
