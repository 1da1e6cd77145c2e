"""The expression tree for exact numbers, its parser and its SymPy bridge."""

from lowdeg._expressions.node import (
    BALL_OPERATIONS,
    FUNCTIONS,
    OPERATORS,
    apply_ball_operation,
    fold,
    get_free_names,
    list_nodes,
    require_number,
    to_ball,
)
from lowdeg._expressions.operations import apply_operation, is_equal, substitute, subtract_exactly
from lowdeg._expressions.parser import SyntaxTree, is_numeral, is_short_decimal, parse_decimal, parse_expression
from lowdeg._expressions.printing import format_expression
from lowdeg._expressions.public_types import convert_to_public_types
from lowdeg._expressions.signs import approximate, compare, compute_floor, compute_sign
from lowdeg._expressions.sympy_bridge import ESTIMATE, SYMPY_NAMES, has_exact_form, is_estimate, to_sympy
from lowdeg._expressions.tree import (
    Count,
    Expression,
    OpaqueConstant,
    Parameter,
    combine,
    make_square_root,
    make_symbol,
    to_exact,
)

__all__ = [
    "BALL_OPERATIONS",
    "ESTIMATE",
    "FUNCTIONS",
    "OPERATORS",
    "SYMPY_NAMES",
    "Count",
    "Expression",
    "OpaqueConstant",
    "Parameter",
    "SyntaxTree",
    "apply_ball_operation",
    "apply_operation",
    "approximate",
    "combine",
    "compare",
    "compute_floor",
    "compute_sign",
    "convert_to_public_types",
    "fold",
    "format_expression",
    "get_free_names",
    "has_exact_form",
    "is_equal",
    "is_estimate",
    "is_numeral",
    "is_short_decimal",
    "list_nodes",
    "make_square_root",
    "make_symbol",
    "parse_decimal",
    "parse_expression",
    "require_number",
    "substitute",
    "subtract_exactly",
    "to_ball",
    "to_exact",
    "to_sympy",
]
