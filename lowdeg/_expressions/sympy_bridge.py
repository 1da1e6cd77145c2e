"""The bridge to SymPy, which is slow to load and so is imported on first use."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any

from lowdeg._expressions.node import OPERATORS, Node, fold, list_nodes

ESTIMATE = "estimate"
SYMPY_NAMES = {"abs": "Abs", "min": "Min", "max": "Max", "ceil": "ceiling"}


def _convert_to_sympy(values: Iterable[Fraction | Node | int], expand: bool) -> list[Any]:
    import sympy

    def convert_node(node: Node, operands: list[Any]) -> Any:
        match node.operation:
            case "name":
                return sympy.Symbol(*node.names)
            case "pi":
                return sympy.pi
            case "round":
                # A formula treats a count as a real number.
                return operands[0]
            case operation if operation in OPERATORS:
                result = OPERATORS[operation](*operands)
                return result.expand() if expand else result
        return getattr(sympy, SYMPY_NAMES.get(node.operation, node.operation))(*operands)

    return fold(values, lambda value: sympy.Rational(value.numerator, value.denominator), convert_node)


def has_exact_form(*values: Fraction | Node | int) -> bool:
    return all(node.enclose is None for node in list_nodes(values))


def is_estimate(value: Fraction | Node | int) -> bool:
    """Return whether `value` depends on an estimate, whose radius is not proved and does not shrink with precision."""
    return any(node.operation == ESTIMATE for node in list_nodes([value]))


def to_sympy(value: Fraction | Node | int) -> Any:
    return _convert_to_sympy([value], expand=False)[0]


def simplify_values(values: Sequence[Fraction | Node]) -> list[Any]:
    """Return each value as a Fraction if it is rational, and otherwise as a SymPy expression."""
    if all(isinstance(value, Fraction) for value in values):
        return list(values)
    return [Fraction(x.p, x.q) if x.is_Rational else x for x in _convert_to_sympy(values, expand=True)]


def is_provably_zero(value: Fraction | Node | int) -> bool:
    """Return True only if SymPy proves that `value` is zero. A small numerical value is not sufficient."""
    if not has_exact_form(value):
        return False
    import sympy

    # `simplify` would find more zeros, but may never return.
    number = _convert_to_sympy([value], expand=True)[0]
    number = sympy.expand_log(
        number.rewrite(sympy.exp) if number.has(sympy.sin, sympy.cos, sympy.sinh, sympy.cosh) else number, factor=True
    )
    number = sympy.numer(sympy.together(number)).expand()
    if number.has(sympy.Function, sympy.NumberSymbol):
        return False
    try:
        return bool(number == 0 or sympy.minimal_polynomial(number).is_Symbol)
    except sympy.polys.polyerrors.NotAlgebraic, NotImplementedError:
        return False
