"""Exact numbers. A rational is a `Fraction`; an irrational or a formula in free names is an `Expression`."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any, ClassVar

from flint import arb, fmpz

from lowdeg._expressions.node import OPERATORS, Node
from lowdeg._expressions.printing import format_expression
from lowdeg._expressions.signs import approximate, compute_floor, compute_sign
from lowdeg._expressions.sympy_bridge import to_sympy

# A rational power of more bits stays unevaluated. Its magnitude may be moderate, as in (1 + 1e-9) ** 1e9.
_MAX_POWER_BITS = 1 << 24


class Expression(Node):
    """An operation on exact operands. It does arithmetic with ints and Fractions, and converts to SymPy."""

    __slots__ = ()
    parse_operand: ClassVar[Callable[[Any], Parameter]]
    """The parser of a comparison's other operand. It accepts text, so the parameter package above this one sets it."""

    def __reduce__(self) -> tuple[Any, ...]:
        # The cached hash holds only in this process.
        if self.operation == "name":
            return make_symbol, tuple(self.names)
        return Expression, (self.operation, *self.operands)

    def __repr__(self) -> str:
        return format_expression(self)

    def __float__(self) -> float:
        return float(approximate(self))

    def __int__(self) -> int:
        return compute_sign(self) * compute_floor(compute_sign(self) * self)

    def __lt__(self, other: Any) -> bool:
        return compute_sign(self - Expression.parse_operand(other)) < 0

    def __gt__(self, other: Any) -> bool:
        return bool(-self < -other)

    def __le__(self, other: Any) -> bool:
        return not self > other

    def __ge__(self, other: Any) -> bool:
        return not self < other

    def _sympy_(self) -> Any:
        return to_sympy(self)

    def _apply_binary(self, operation: str, left: Any, right: Any) -> Any:
        if not isinstance(left if right is self else right, (int, Fraction, Expression)):
            return NotImplemented
        return combine(operation, *(Fraction(x) if isinstance(x, int) else x for x in (left, right)))

    def __add__(self, other: Parameter | int) -> Any:
        return self._apply_binary("+", self, other)

    def __radd__(self, other: Parameter | int) -> Any:
        return self._apply_binary("+", other, self)

    def __sub__(self, other: Parameter | int) -> Any:
        return self._apply_binary("-", self, other)

    def __rsub__(self, other: Parameter | int) -> Any:
        return self._apply_binary("-", other, self)

    def __mul__(self, other: Parameter | int) -> Any:
        return self._apply_binary("*", self, other)

    def __rmul__(self, other: Parameter | int) -> Any:
        return self._apply_binary("*", other, self)

    def __truediv__(self, other: Parameter | int) -> Any:
        return self._apply_binary("/", self, other)

    def __rtruediv__(self, other: Parameter | int) -> Any:
        return self._apply_binary("/", other, self)

    def __pow__(self, other: Parameter | int) -> Any:
        return self._apply_binary("**", self, other)

    def __rpow__(self, other: Parameter | int) -> Any:
        return self._apply_binary("**", other, self)

    def __neg__(self) -> Parameter:
        return combine("negate", self)


class OpaqueConstant(Expression):
    """A constant that only its `enclose` function can evaluate, such as a polynomial's root or an integral."""

    __slots__ = ("enclose",)

    def __init__(self, label: str, enclose: Callable[[], arb]) -> None:
        super().__init__(label)
        self.enclose = enclose
        self._coarse_ball = arb.nan()

    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return id(self)


type Parameter = Fraction | Expression
type Count = int | Expression


def make_symbol(name: str) -> Expression:
    return Expression("name", name=name)


def make_square_root(value: Parameter) -> Parameter:
    return combine("**", value, Fraction(1, 2))


def combine(operation: str, *operands: Parameter) -> Parameter:
    """Apply an operation to operands known to be in its domain. Rationals stay rational where they can."""
    if operation == "**":
        return _combine_power(*operands)
    if operation in OPERATORS and not any(isinstance(x, Expression) for x in operands):
        result: Fraction = OPERATORS[operation](*operands)
        return result
    return _simplify_operation(operation, *operands)  # type: ignore[no-any-return]


def _simplify_operation(operation: str, *operands: Any) -> Any:
    form: tuple[Any, ...] = (operation, *operands)
    match form:
        case ("+", 0, x) | ("+" | "-", x, 0) | ("*", 1, x) | ("*" | "/", x, 1):
            return x
        case ("*" | "/", 0, _) | ("*", _, 0) | ("log", 1):
            return Fraction(0)
        case ("-", 0, x):
            return combine("negate", x)
        case ("-" | "/", x, y) if x == y:
            return Fraction(operation == "/")
        case ("+", Expression(operation="-") as x, y) | ("+", y, Expression(operation="-") as x) if x.operands[1] == y:
            # Weights 1 - p and p then sum to 1 with no algebra.
            return x.operands[0]
        case ("negate", Expression(operation="negate") as x):
            return x.operands[0]
        case ("exp", 0):
            return Fraction(1)
    return Expression(operation, *operands)


def _combine_power(base: Parameter, exponent: Parameter) -> Parameter:
    if exponent == 0 or base == 1:
        return Fraction(1)
    if exponent == 1:
        return base
    if isinstance(exponent, Fraction):
        if isinstance(base, Fraction):
            root = _find_rational_root(base, exponent.denominator)
            if root is not None and (_compute_height(root) - 1) * abs(exponent.numerator) <= _MAX_POWER_BITS:
                return root**exponent.numerator
        elif exponent.denominator == 1:
            # These two rules keep the moments of atoms +-sqrt(q) rational.
            if base.operation == "**":
                return _combine_power(base.operands[0], base.operands[1] * exponent)
            if base.operation == "negate" and exponent % 2 == 0:
                return _combine_power(base.operands[0], exponent)
    return Expression("**", base, exponent)


def _compute_height(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def _find_rational_root(value: Fraction, order: int) -> Fraction | None:
    if order == 1 or value == 0:
        return value
    if order > _compute_height(value) or value < 0:
        return None
    numerator_root, denominator_root = fmpz(value.numerator).root(order), fmpz(value.denominator).root(order)
    if numerator_root**order == value.numerator and denominator_root**order == value.denominator:
        return Fraction(int(numerator_root), int(denominator_root))
    return None


def to_exact(value: Parameter | int) -> Parameter:
    return Fraction(value) if isinstance(value, int) else value
