"""The base of laws, priors and models: a frozen value whose parameters may be left free."""

import dataclasses
import inspect
from collections.abc import Iterator, Mapping
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar, Self

from lowdeg._expressions import Count, Expression, Parameter, format_expression, list_nodes, to_exact
from lowdeg._parameters.binding import merge_parameters, resolve_bindings, substitute_parameter
from lowdeg._parameters.conversion import Number, format_value, parse_exact_number
from lowdeg._parameters.domains import Constraint, Domain
from lowdeg.errors import LowdegError

_MAX_LISTED_ITEMS = 12


class Description:
    """An immutable value defined by its constructor's arguments, each stored as an attribute of the same name."""

    _frozen_arguments: dict[str, Any]

    _domains: ClassVar[Mapping[str, Domain]] = {}
    """The domain of each numeric argument."""
    _ordered_pairs: ClassVar[tuple[tuple[str, str], ...]] = ()
    """Pairs of count arguments of which the first may not exceed the second."""

    def _freeze_arguments(self, **arguments: Any) -> None:
        """Validate the constructor's arguments against `_domains`, and store them, in order, as frozen attributes."""
        for name, domain in self._domains.items():
            if name in arguments:
                arguments[name] = domain.parse(arguments[name], name)
        for lower_name, upper_name in self._ordered_pairs:
            if (
                type(arguments[lower_name]) is type(arguments[upper_name]) is int
                and arguments[lower_name] > arguments[upper_name]
            ):
                values = (f"{name} = {format_value(arguments[name])}" for name in (lower_name, upper_name))
                raise LowdegError(f"{lower_name} must be at most {upper_name}, but {' and '.join(values)}")
        self.__dict__.update(arguments, _frozen_arguments=arguments)

    def _iterate_constraints(self) -> Iterator[Constraint]:
        """Yield the declared inequalities on the arguments, at any depth. A constructor may check more."""
        arguments = self._get_arguments()
        for name, value in arguments.items():
            if name in self._domains:
                yield from self._domains[name].iterate_constraints(value)
            for item in value if isinstance(value, tuple) else (value,):
                if isinstance(item, Description):
                    yield from item._iterate_constraints()
        yield from (Constraint(to_exact(arguments[b]) - arguments[a], False) for a, b in self._ordered_pairs)

    def __setattr__(self, name: str, value: object) -> None:
        if name in self.__dict__.get("_frozen_arguments", ()):
            raise AttributeError(f"{type(self).__name__} is frozen; build a new one to change {name}")
        super().__setattr__(name, value)

    def __post_init__(self) -> None:
        """Parse a dataclass's numeric and text fields as exact parameters, except fields typed int, str or bool."""
        for field in dataclasses.fields(self):  # type: ignore[arg-type]
            value = getattr(self, field.name)
            is_number = isinstance(value, str) or (hasattr(value, "__float__") and not hasattr(value, "__len__"))
            if is_number and field.type not in (int, str, bool, "int", "str", "bool"):
                object.__setattr__(self, field.name, parse_exact_number(value, field.name))

    def _get_arguments(self) -> Mapping[str, Any]:
        if (arguments := self.__dict__.get("_frozen_arguments")) is not None:
            return dict(arguments)
        names = inspect.signature(type(self)).parameters
        return {name: getattr(self, name) for name in names if hasattr(self, name)}

    def _iterate_expressions(self) -> Iterator[tuple[str, Expression]]:
        """Yield the name and value of each argument that has free names, at any depth."""
        for argument_name, argument in self._get_arguments().items():
            yield from _iterate_argument_expressions(argument_name, argument)

    @cached_property
    def free_parameters(self) -> tuple[str, ...]:
        """The names that still need a value."""
        return tuple(dict.fromkeys(name for _, value in self._iterate_expressions() for name in sorted(value.names)))

    def _get_count_parameters(self) -> set[str]:
        """Return the free names that are an entire count argument, and so are integers themselves."""
        return {
            name
            for node in list_nodes(value for _, value in self._iterate_expressions())
            if node.operation == "round" and getattr(node.operands[0], "operation", None) == "name"
            for name in node.names
        }

    def at(self, params: Mapping[str, Number] | None = None, **values: Number) -> Self:
        """Return a copy with some or all free parameters bound, to numbers or to expressions in other parameters.

        `params` maps names to values, and the keywords `values` are shorthand for its entries.
        """
        merged_values = merge_parameters(params, values)
        return self._bind_parameters(
            resolve_bindings(merged_values, self.free_parameters, self._get_count_parameters(), complete=False)
        )

    def _bind_parameters(self, bindings: Mapping[str, Parameter | Count]) -> Self:
        """Return a copy with `bindings` applied. Unlike those of `at`, they are already exact and resolved."""
        if bindings.keys().isdisjoint(self.free_parameters):
            return self
        return type(self)(
            **{
                argument_name: _bind_argument(argument_name, value, bindings)
                for argument_name, value in self._get_arguments().items()
            }
        )

    def _require_bound(self) -> None:
        if self.free_parameters:
            raise LowdegError(f"no value for {', '.join(self.free_parameters)} in {self}; bind it with .at()")

    def __reduce__(self) -> str | tuple[Any, ...]:
        # Caches hold balls, which do not pickle.
        return (
            (type(self), tuple(self._frozen_arguments.values()))
            if "_frozen_arguments" in self.__dict__
            else super().__reduce__()
        )

    def _get_equality_key(self) -> object:
        # A user's class may store its state under other names, so only comparison by identity is safe.
        return tuple(self._get_arguments().values()) if "_frozen_arguments" in self.__dict__ else id(self)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._get_equality_key() == other._get_equality_key()

    def __hash__(self) -> int:
        return hash((type(self), self._get_equality_key()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(format_argument, self._get_arguments().values()))})"


def _iterate_argument_expressions(argument_name: str, argument: Any) -> Iterator[tuple[str, Expression]]:
    if isinstance(argument, Expression) and argument.names:
        yield argument_name, argument
    elif isinstance(argument, Description):
        yield from argument._iterate_expressions()
    elif isinstance(argument, tuple):
        for item in argument:
            yield from _iterate_argument_expressions(argument_name, item)


def _bind_argument(argument_name: str, argument: Any, bindings: Mapping[str, Parameter | Count]) -> Any:
    if isinstance(argument, Description):
        return argument._bind_parameters(bindings)
    if isinstance(argument, tuple):
        return tuple(_bind_argument(argument_name, item, bindings) for item in argument)
    return substitute_parameter(argument_name, argument, bindings)


def format_argument(argument: Any) -> str:
    """Format `argument` as Python source that builds the same value. A long list is abridged."""
    if isinstance(argument, tuple):
        ellipsis = [f"... {len(argument)} in all"] if len(argument) > _MAX_LISTED_ITEMS else []
        return f"[{', '.join([*map(format_argument, argument[:_MAX_LISTED_ITEMS]), *ellipsis])}]"
    if callable(argument):
        return getattr(argument, "__name__", repr(argument))
    if not isinstance(argument, (int, Fraction, Expression)) or isinstance(argument, bool):
        return repr(argument)
    text = format_expression(argument)
    if isinstance(argument, Expression) or "/" in text:
        return repr(text)
    round_trips_as_float = len(text) <= 15 and abs(int(text.partition("e")[2] or 0)) < 300
    return text if round_trips_as_float or (text.isdigit() and len(text) < 4000) else repr(text)
