"""The nodes of an expression graph, their traversal, and their evaluation in ball arithmetic."""

import operator
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any, Self

from flint import arb

from lowdeg._numeric import convert_rational_to_ball, raise_ball, use_precision
from lowdeg.errors import LowdegError

OPERATORS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "**": operator.pow,
    "negate": operator.neg,
}
# Each has one argument, and the same name in FLINT and in SymPy.
FUNCTIONS = ("exp", "log", "sin", "cos", "tan", "atan", "sinh", "cosh", "tanh", "gamma", "erf", "erfc")

BALL_OPERATIONS: dict[str, Callable[..., arb]] = {
    **OPERATORS,
    **{name: getattr(arb, name) for name in (*FUNCTIONS, "floor", "ceil", "min", "max", "pi")},
    "**": raise_ball,
    "abs": abs,
    # The radius makes an exact tie undecided, so that exact arithmetic rounds it to even.
    "round": lambda x: (x + arb(0.5, 2.0**-60)).floor(),
}

# Recurrences share their nodes, so that comparing two long ones as trees takes exponential time.
_MAX_COMPARED_SIZE = 10_000
_COARSE_BITS, _MAX_COARSE_SIZE = 128, 64


class Node:
    """An operation on Fractions and other nodes, with its free `names`. `Expression` adds Python's operators."""

    __slots__ = ("_coarse_ball", "_hash", "_size", "names", "operands", "operation")
    enclose: Callable[[], arb] | None = None
    """For a constant with no closed form, the function that encloses it at the working precision."""

    def __init__(self, operation: str, *operands: Fraction | Self, name: str | None = None) -> None:
        self.operation = operation
        self.operands: tuple[Fraction | Self, ...] = operands
        self.names: frozenset[str] = frozenset() if name is None else frozenset([name])
        self._size = 1
        self._hash: int | None = None
        self._coarse_ball: arb | None = None
        for operand in operands:
            if isinstance(operand, Node):
                self.names |= operand.names
                self._size = min(self._size + operand._size, _MAX_COMPARED_SIZE)

    def __eq__(self, other: object) -> bool:
        """Compare structure, not value."""
        return self is other or (
            isinstance(other, Node)
            and self._size == other._size < _MAX_COMPARED_SIZE
            and (self.operation, self.names, self.operands) == (other.operation, other.names, other.operands)
        )

    def __hash__(self) -> int:
        if self._hash is None:
            operands = self.operands if self._size < _MAX_COMPARED_SIZE else ()
            self._hash = hash((self.operation, self.names, operands))
        return self._hash

    def compute_coarse_ball(self) -> arb:
        """Return a cached low-precision ball, or NaN for a large or free expression. It decides most sign tests."""
        if self._coarse_ball is None:
            if self.names or self._size > _MAX_COARSE_SIZE:
                return arb.nan()
            with use_precision(_COARSE_BITS):
                operands = [
                    x.compute_coarse_ball() if isinstance(x, Node) else convert_rational_to_ball(x)
                    for x in self.operands
                ]
                are_finite = all(map(arb.is_finite, operands))
                self._coarse_ball = BALL_OPERATIONS[self.operation](*operands) if are_finite else arb.nan()
        return self._coarse_ball


def get_free_names(value: object) -> frozenset[str]:
    return value.names if isinstance(value, Node) else frozenset()


def require_number(value: object) -> None:
    if names := get_free_names(value):
        raise LowdegError(f"no value for {', '.join(sorted(names))}; every free parameter needs one")


def list_nodes[N: Node](roots: Iterable[Fraction | int | N]) -> list[N]:
    """List the distinct nodes, operands first. It is iterative, as a recurrence nests thousands of levels deep."""
    ordered: list[N] = []
    visited: set[int] = set()
    pending = [(root, False) for root in roots if isinstance(root, Node)]
    while pending:
        node, is_expanded = pending.pop()
        if is_expanded:
            ordered.append(node)
        elif id(node) not in visited:
            visited.add(id(node))
            pending.append((node, True))
            pending.extend((x, False) for x in node.operands if isinstance(x, Node))
    return ordered


def fold[N: Node, Value](
    roots: Iterable[Fraction | int | N],
    convert_rational: Callable[[Any], Value],
    apply_node: Callable[[N, list[Value]], Value],
) -> list[Value]:
    """Evaluate `roots` bottom-up with `convert_rational` and `apply_node`, visiting each shared node once."""
    roots = list(roots)
    values: dict[int, Value] = {}

    def get_value(operand: Fraction | int | N) -> Value:
        return values[id(operand)] if isinstance(operand, Node) else convert_rational(operand)

    for node in list_nodes(roots):
        values[id(node)] = apply_node(node, [get_value(operand) for operand in node.operands])
    return [get_value(root) for root in roots]


def apply_ball_operation(node: Node, operands: list[arb]) -> arb:
    return BALL_OPERATIONS[node.operation](*operands) if node.enclose is None else node.enclose()


def to_ball(value: Fraction | Node | int) -> arb:
    """Enclose `value`, which has no free names, at the working precision."""
    if isinstance(value, Node):
        require_number(value)
        return fold([value], convert_rational_to_ball, apply_ball_operation)[0]
    return convert_rational_to_ball(value)
