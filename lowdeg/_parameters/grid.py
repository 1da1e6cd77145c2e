"""The cells of a table. Each value is stored once for each combination of the axes that it depends on."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
from flint import arb

from lowdeg._expressions import (
    BALL_OPERATIONS,
    Expression,
    Parameter,
    apply_operation,
    fold,
    get_free_names,
    to_ball,
    to_exact,
)
from lowdeg._numeric import compute_ball_floor, use_precision
from lowdeg._parameters.binding import (
    DEGREE,
    parse_binding,
    require_unused_degree,
    sort_by_dependency,
    substitute_parameter,
)
from lowdeg._parameters.conversion import (
    Number,
    is_collection,
    parse_exact_number,
    prefix_errors_with_parameter,
)
from lowdeg._parameters.description import Description
from lowdeg._support import Objects
from lowdeg.errors import LowdegError

MAX_CELLS = 10**7
BALL_BITS = 256
_MAX_EXACT_COUNT = 2.0**BALL_BITS


def _make_object_array(items: list[Any], shape: tuple[int, ...]) -> Objects:
    return np.fromiter(items, dtype=object, count=len(items)).reshape(shape)


def map_elementwise(function: Callable[..., Any], *arrays: Objects) -> Objects:
    shape = np.broadcast_shapes(*(array.shape for array in arrays))
    return _make_object_array(list(map(function, *(np.broadcast_to(array, shape).flat for array in arrays))), shape)


def _parse_axis(name: str, axis: Number) -> list[Number]:
    if isinstance(axis, (set, frozenset)):
        raise LowdegError(f"{name} is a set, which has no order; give a list")
    if not is_collection(axis):
        return [axis]
    if isinstance(axis, range) and axis[MAX_CELLS:]:
        raise LowdegError(f"{name} has over {MAX_CELLS} values, the limit on a table's cells")
    values = axis.tolist() if isinstance(axis, np.ndarray) and axis.dtype.kind in "iu" else list(axis)
    if not values:
        raise LowdegError(f"{name} has no values; give at least one")
    return values


def _round_count(value: Parameter | int) -> Any:
    """Round a number to an int, or wrap an expression with free names in a rounding node."""
    if isinstance(value, (int, float)):
        return value
    nearest = apply_operation("round", value)
    return nearest if isinstance(nearest, Expression) else nearest.numerator


def _parse_count_value(value: Number, name: str) -> Any:
    return _round_count(parse_binding(value, name, is_count=False))


class Grid:
    """Arrays of exact values by name. They broadcast to `shape`, which has one axis for each name."""

    def __init__(self, shape: tuple[int, ...], values: dict[str, Objects]) -> None:
        self.shape, self.values = shape, values
        # Each entry holds its key's object too, so that the id is not reused.
        self._evaluated: dict[int, tuple[Any, Objects]] = {}

    @classmethod
    def from_product(cls, axis_values: Mapping[str, Number]) -> Grid:
        """Build the Cartesian product of `axis_values`, without parsing or evaluating them."""
        axes = {name: _parse_axis(name, values) for name, values in axis_values.items()}
        shape = tuple(map(len, axes.values()))
        if math.prod(shape) > MAX_CELLS:
            raise LowdegError(f"the table would have {math.prod(shape)} cells; the limit is {MAX_CELLS}")
        shapes = {name: tuple(len(axes[name]) if other == name else 1 for other in axes) for name in axes}
        return cls(shape, {name: _make_object_array(axis, shapes[name]) for name, axis in axes.items()})

    @classmethod
    def from_axes(
        cls, axis_values: Mapping[str, Number], required_names: Collection[str], counts: Collection[str]
    ) -> Grid:
        """Build the Cartesian product of `axis_values`, and evaluate the values that depend on other parameters."""
        product = cls.from_product(axis_values)
        shape, axes = product.shape, {name: values.ravel().tolist() for name, values in product.values.items()}
        for name, axis in axes.items():
            if name in counts:
                axes[name] = [x if type(x) is int else _parse_count_value(x, name) for x in axis]
            else:
                axes[name] = [parse_exact_number(x, name) for x in axis]
        dependencies = {
            name: {n for x in axis if isinstance(x, Expression) for n in x.names} for name, axis in axes.items()
        }
        if math.inf in axes.get(DEGREE, ()):
            require_unused_degree(dependencies)
        grid = cls(shape, {})
        for name in sort_by_dependency(dependencies, required_names, complete=True):
            values = _make_object_array(axes[name], product.values[name].shape)
            if dependencies[name] and values.size == 1:
                values = grid.evaluate(values.item(), name)
            elif dependencies[name]:
                values = grid._evaluate_formulas(name, values, dependencies[name])
                values = map_elementwise(_round_count, values) if name in counts else values
            grid.values[name] = values
        return cls(shape, {name: grid.values[name] for name in axes})

    def _make_constant(self, value: object) -> Objects:
        return _make_object_array([value], (1,) * len(self.shape))

    def _evaluate_formulas(self, argument_name: str, formulas: Objects, names: Iterable[str]) -> Objects:
        names = list(names)
        return map_elementwise(
            lambda formula, *values: substitute_parameter(
                argument_name, formula, dict(zip(names, values, strict=True))
            ),
            formulas,
            *(self.values[name] for name in names),
        )

    def _fold_expression(
        self, value: Parameter, convert_number: Callable[[Any], Any], get_operation: Callable[[str], Callable[..., Any]]
    ) -> Objects:
        """Evaluate each subexpression once for each combination of the axes that it depends on."""

        def apply_node(node: Expression, operands: list[Objects]) -> Objects:
            if node.operation == "name":
                return map_elementwise(convert_number, self.values[min(node.names)])
            return (
                map_elementwise(get_operation(node.operation), *operands)
                if node.names
                else self._make_constant(convert_number(node))
            )

        return fold([value], lambda rational: self._make_constant(convert_number(rational)), apply_node)[0]

    def evaluate_balls(self, value: Parameter | int) -> Objects:
        """Enclose `value` in every cell at the working precision, with NaN where it is undefined."""
        return self._fold_expression(to_exact(value), to_ball, BALL_OPERATIONS.__getitem__)

    def _evaluate_count(self, value: Expression, argument_name: str) -> Objects:
        """Evaluate a rounded `value`. Balls decide nearly every cell, at a fraction of the cost of exact arithmetic."""
        with use_precision(BALL_BITS):
            balls = self.evaluate_balls(value)
        doubles = balls.astype(np.float64)
        is_undecided = ~(map_elementwise(arb.is_exact, balls).astype(bool) & (np.abs(doubles) < _MAX_EXACT_COUNT))
        is_small = np.abs(doubles) < 2.0**53
        counts = np.where(is_small, doubles, 0).astype(np.int64).astype(object)
        counts[~is_small & ~is_undecided] = map_elementwise(compute_ball_floor, balls[~is_small & ~is_undecided])
        for index in map(tuple, np.argwhere(is_undecided).tolist()):
            counts[index] = _round_count(self.evaluate_at_index(value, argument_name, counts.shape, index))
        return counts

    def evaluate(self, value: Any, argument_name: str = "a parameter") -> Objects:
        """Evaluate a parameter, or any other argument of a description, in every cell."""
        if id(value) not in self._evaluated:
            self._evaluated[id(value)] = value, self._evaluate(value, argument_name)
        return self._evaluated[id(value)][1]

    def _evaluate(self, value: Any, argument_name: str) -> Objects:
        if isinstance(value, Description) and value.free_parameters:
            arguments, constructor = value._get_arguments(), type(value)
            cells = [self.evaluate(argument, name) for name, argument in arguments.items()]
            return map_elementwise(lambda *values: constructor(**dict(zip(arguments, values, strict=True))), *cells)
        if isinstance(value, tuple) and any(isinstance(x, Description) or get_free_names(x) for x in value):
            return map_elementwise(lambda *items: items, *(self.evaluate(item, argument_name) for item in value))
        if not get_free_names(value):
            return self._make_constant(value)
        if value.operation == "name":
            return self.values[min(value.names)]
        if value.operation == "round" and value.operands[0].operation == "name":
            return map_elementwise(_round_count, self.values[min(value.names)])
        if value.operation == "round":
            return self._evaluate_count(value, argument_name)
        with prefix_errors_with_parameter(argument_name, value):
            return self._fold_expression(value, to_exact, lambda operation: partial(apply_operation, operation))

    def evaluate_at_index(
        self, value: Parameter | int, argument_name: str, shape: tuple[int, ...], index: tuple[int, ...]
    ) -> Any:
        return substitute_parameter(
            argument_name,
            value,
            {name: np.broadcast_to(self.values[name], shape)[index] for name in get_free_names(value)},
        )

    def build_descriptions(self, family: Description) -> Objects:
        """Construct the law, prior or model in every cell. Its constructor validates each one."""
        return self.evaluate(family)

    def validate_arguments(self, family: Description) -> None:
        """Call the constructor with every value of each numeric argument, which is much cheaper than every cell."""
        first = family._bind_parameters(self.get_cell(0))._get_arguments()
        numeric_arguments = {
            argument_name: self.evaluate(x, argument_name)
            for argument_name, x in family._get_arguments().items()
            if get_free_names(x)
        }
        for shape in {values.shape for values in numeric_arguments.values()}:
            # The other arguments take their values in the same cell, as a constructor may compare them.
            cell_values = [np.broadcast_to(x[tuple(map(slice, shape))], shape).flat for x in numeric_arguments.values()]
            for values in zip(*cell_values, strict=True):
                type(family)(**{**first, **dict(zip(numeric_arguments, values, strict=True))})

    def get_broadcast_shape(self, names: Iterable[str]) -> tuple[int, ...]:
        """Return the shape of an array that depends only on the parameters `names`."""
        return np.broadcast_shapes((1,) * len(self.shape), *(self.values[name].shape for name in names))

    def get_cell(self, index: int) -> dict[str, Any]:
        """Return the parameter values at the row-major `index`."""
        position = np.unravel_index(index, self.shape)
        return {
            name: array[tuple(i if size > 1 else 0 for i, size in zip(position, array.shape, strict=True))]
            for name, array in self.values.items()
        }

    def slice_axis(self, axis: int, span: slice) -> Grid:
        """Return the subgrid whose indices along `axis` are in `span`."""
        index = (slice(None),) * axis + (span,)
        shape = (*self.shape[:axis], len(range(self.shape[axis])[span]), *self.shape[axis + 1 :])
        return Grid(shape, {name: x[index] if x.shape[axis] > 1 else x for name, x in self.values.items()})
