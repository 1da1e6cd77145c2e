"""The parser of exact numbers and formulas. Text is matched against an allowlist of syntax, and never executed."""

import ast
import re
from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from functools import partial, reduce

from lowdeg._expressions.node import FUNCTIONS
from lowdeg._expressions.operations import MAX_DECIMAL_EXPONENT, apply_operation, build_range_error
from lowdeg._expressions.tree import Parameter, make_symbol
from lowdeg.errors import LowdegError, suggest_name, truncate_text

MAX_LENGTH = 10_000
MAX_DEPTH = 100

_NUMERAL = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?", re.ASCII)
is_short_decimal = re.compile(r"-?\d{1,40}(\.\d{0,40})?(e[+-]?\d{1,3})?", re.ASCII).fullmatch
_RATIO = re.compile(r"[+-]?\d+ */ *\d+", re.ASCII)
_TYPOGRAPHY = str.maketrans({"\N{MINUS SIGN}": "-", "\N{MULTIPLICATION SIGN}": "*", "^": "**", "\n": " "})
# Python's parser would silently normalize n² to the name n2.
_SUPERSCRIPT = re.compile("[\u00b2\u00b3\u00b9\u2070-\u207f]")
_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}


def _apply_logarithm(value: Parameter, base: Parameter | None = None) -> Parameter:
    logarithm = apply_operation("log", value)
    return logarithm if base is None else apply_operation("/", logarithm, apply_operation("log", base))


# Each function, with its minimum and maximum argument counts.
_CALLS: dict[str, tuple[Callable[..., Parameter], int, int]] = {
    **{name: (partial(apply_operation, name), 1, 1) for name in (*FUNCTIONS, "abs", "floor", "ceil", "round")},
    "sqrt": (lambda x: apply_operation("**", x, Fraction(1, 2)), 1, 1),
    "log": (_apply_logarithm, 1, 2),
    "ln": (_apply_logarithm, 1, 1),
    "log2": (lambda x: _apply_logarithm(x, Fraction(2)), 1, 1),
    "log10": (lambda x: _apply_logarithm(x, Fraction(10)), 1, 1),
    "min": (lambda *xs: reduce(partial(apply_operation, "min"), xs), 2, MAX_DEPTH),
    "max": (lambda *xs: reduce(partial(apply_operation, "max"), xs), 2, MAX_DEPTH),
}


def is_numeral(text: str) -> bool:
    """Return whether `text` is a plain decimal or a ratio of integers."""
    text = text.translate(_TYPOGRAPHY).strip()
    return bool(_NUMERAL.fullmatch(text) or _RATIO.fullmatch(text))


def parse_decimal(value: str | Decimal) -> Fraction:
    try:
        number = Decimal(value)
    except InvalidOperation:
        if _NUMERAL.fullmatch(str(value)):
            raise build_range_error(str(value)) from None
        raise LowdegError(f"{truncate_text(str(value))} is not a decimal number") from None
    if number.is_nan():
        raise LowdegError("NaN is not a number")
    if number.is_infinite():
        raise LowdegError("the value is infinite; write a number beyond 1e308 as text, such as '1e1000'")
    if abs(number.adjusted()) > MAX_DECIMAL_EXPONENT:
        raise build_range_error(str(value))
    return Fraction(*number.as_integer_ratio())


class SyntaxTree:
    """The syntax tree of one line of users' text, within the limits on length and depth."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_LENGTH:
            raise LowdegError(f"the text has {len(text)} characters; the limit is {MAX_LENGTH}")
        if _SUPERSCRIPT.search(text):
            raise LowdegError("write a power with **, such as n**2")
        line = text.translate(_TYPOGRAPHY).replace("\r", " ").strip()
        try:
            self._encoded = line.encode()
            self.root = ast.parse(line, mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            reason = error.msg if isinstance(error, SyntaxError) else "it is malformed or nested too deeply"
            raise LowdegError(f"cannot read {truncate_text(text)!r}: {reason}") from None
        level: list[ast.AST] = [self.root]
        for _ in range(MAX_DEPTH):
            if not (level := [child for node in level for child in ast.iter_child_nodes(node)]):
                return
        raise LowdegError(f"the expression is nested more than {MAX_DEPTH} deep")

    def get_source_text(self, node: ast.expr) -> str:
        return self._encoded[node.col_offset : node.end_col_offset].decode()


def _convert_node(node: ast.expr, syntax: SyntaxTree) -> Parameter:
    match node:
        case ast.Constant(value=int() | float()) if not isinstance(node.value, bool):
            # Python's parser has rounded the decimal to binary, so parse its source text.
            return parse_decimal(syntax.get_source_text(node))
        case ast.Name(id="pi"):
            return apply_operation("pi")
        case ast.Name(id=name) if name.lower() in ("nan", "inf", "infinity"):
            raise LowdegError(f"{name} is not a finite number")
        case ast.Name(id=name):
            return make_symbol(name)
        case ast.UnaryOp(op=ast.UAdd(), operand=operand):
            return _convert_node(operand, syntax)
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_convert_node(operand, syntax)
        case ast.BinOp(left=left, op=operator, right=right) if type(operator) in _OPERATORS:
            return apply_operation(
                _OPERATORS[type(operator)], _convert_node(left, syntax), _convert_node(right, syntax)
            )
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
            if name not in _CALLS:
                hint = suggest_name(name, _CALLS) or f"; the functions are {', '.join(sorted(_CALLS))}"
                raise LowdegError(f"unknown function {truncate_text(name)}{hint}")
            function, min_count, max_count = _CALLS[name]
            if not min_count <= len(arguments) <= max_count:
                raise LowdegError(f"{name} cannot take {len(arguments)} arguments")
            return function(*(_convert_node(argument, syntax) for argument in arguments))
    raise LowdegError(
        f"{truncate_text(syntax.get_source_text(node))} is not arithmetic; "
        "use numbers, names, + - * / ** and functions such as sqrt and log"
    )


def parse_expression(text: str) -> Parameter:
    """Parse a number or a formula.

    >>> parse_expression("0.1 + 1/5"), parse_expression("2 * n^beta")
    (Fraction(3, 10), 2*n**beta)
    """
    if len(text) <= MAX_LENGTH and _NUMERAL.fullmatch(text):
        return parse_decimal(text)
    syntax = SyntaxTree(text)
    return _convert_node(syntax.root, syntax)
