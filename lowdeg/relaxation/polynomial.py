"""A polynomial on the unit sphere, in doubles, with a bound on its rounding error.

It is built from a tensor, a mapping of coefficients, text or SymPy. Text is parsed and never executed.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, reduce
from itertools import product
from typing import Any

import numpy as np
from flint import arb, fmpq

from lowdeg._expressions import Expression, Parameter, fold, get_free_names, to_ball
from lowdeg._numeric import use_precision
from lowdeg._parameters import format_value, is_collection, is_sympy, parse_exact_number, parse_integer
from lowdeg._support import Floats
from lowdeg.errors import LowdegError
from lowdeg.relaxation.inputs import choose_scale, parse_tensor
from lowdeg.relaxation.monomials import Indices, count_monomials, list_monomials, rank_monomials
from lowdeg.relaxation.rounding_errors import bound_relative_error


@dataclass(frozen=True, eq=False)
class Polynomial:
    """On the sphere, the user's polynomial is within `scale` * `error` of `scale` times this one."""

    d: int
    forms: dict[int, Floats]
    """For each degree that occurs, the coefficients of its monomials."""
    scale: float
    error: float
    variables: tuple[str, ...] | None = None

    @cached_property
    def _terms(self) -> list[tuple[Floats, Indices]]:
        return [(form[form != 0], list_monomials(self.d, degree)[form != 0]) for degree, form in self.forms.items()]

    def _evaluate_terms(self, x: Floats) -> Floats:
        return np.concatenate([coefficients * x[rows].prod(axis=1) for coefficients, rows in self._terms])

    def __call__(self, x: Floats) -> float:
        return float(self._evaluate_terms(x).sum())

    def compute_gradient(self, x: Floats) -> Floats:
        total = np.zeros(self.d)
        for coefficients, rows in self._terms:
            for column in range(rows.shape[1]):
                cofactors = np.delete(x[rows], column, axis=1).prod(axis=1)
                total += np.bincount(rows[:, column], coefficients * cofactors, self.d)
        return total

    def bound_value_below(self, x: Floats) -> float:
        """Return a proved lower bound on the user's polynomial at x / |x|, for `x` normalized in doubles."""
        summands = self._evaluate_terms(x)
        slack = bound_relative_error(max(self.forms) * (self.d + 4) + 4) * float(np.abs(summands).sum())
        return self.scale * (math.fsum(summands) - (slack + self.error))


type SizeCheck = Callable[[int, int], object]
"""Takes d and a degree, and raises if the polynomial is too large to expand."""
type Terms = dict[tuple[int, ...], Any]
"""The coefficient of each monomial. A rational stays exact, so that it can cancel; any other number is a ball."""


def _convert_coefficient(value: Parameter) -> Any:
    return fmpq(*value.as_integer_ratio()) if isinstance(value, Fraction) else to_ball(value)


def _build_constant(value: Parameter) -> Terms:
    return {(): _convert_coefficient(value)}


def _collect_terms(terms: Iterable[tuple[tuple[int, ...], Any]]) -> Terms:
    total: Terms = defaultdict(fmpq)
    for monomial, coefficient in terms:
        total[tuple(sorted(monomial))] += coefficient
    return total


def _multiply_terms(left: Terms, right: Terms) -> Terms:
    return _collect_terms((first + second, left[first] * right[second]) for first, second in product(left, right))


def _convert_tensor(A: Any, check_size: SizeCheck) -> Polynomial:
    entries, scale, norm = parse_tensor(A)
    d, order = len(entries), entries.ndim
    check_size(d, order)
    ranks = rank_monomials(np.indices(entries.shape, dtype=np.int16).reshape(order, -1).T)
    form = np.bincount(ranks, entries.ravel()).astype(np.float64)
    return Polynomial(d, {order: form}, scale, bound_relative_error(int(np.bincount(ranks).max()) + 2) * norm)


def _convert_terms(terms: Terms, d: int, variables: tuple[str, ...] | None = None) -> Polynomial:
    terms = {monomial: arb(number) for monomial, number in terms.items() if not arb(number).is_zero()}
    if not any(terms):
        raise LowdegError("the polynomial is constant, so no direction is better than another")
    if not all(ball.is_finite() for ball in terms.values()):
        raise LowdegError("a coefficient of the polynomial cannot be evaluated; simplify it")
    scale = choose_scale(max(abs(float(ball)) for ball in terms.values()), "coefficient")
    forms: dict[int, Floats] = {degree: np.zeros(count_monomials(d, degree)) for degree in set(map(len, terms))}
    rounded = {monomial: float(ball / scale) for monomial, ball in terms.items()}
    for degree, form in forms.items():
        form_monomials = [monomial for monomial in terms if len(monomial) == degree]
        form[rank_monomials(np.array(form_monomials, dtype=np.intp))] = [
            rounded[monomial] for monomial in form_monomials
        ]
    # No monomial exceeds 1 on the sphere.
    error = sum((abs(ball / scale - rounded[monomial]) for monomial, ball in terms.items()), arb(0))
    return Polynomial(d, forms, scale, 2 * float(error.upper()) + 1e-300, variables)


def _convert_mapping(coefficients: Mapping[Any, Any], check_size: SizeCheck) -> Polynomial:
    lengths = {len(key) if isinstance(key, tuple) else 0 for key in coefficients}
    if len(lengths) != 1 or 0 in lengths:
        raise LowdegError("give each coefficient under a tuple of d exponents, such as {(2, 1): 3} for 3 x^2 y")
    exponents = {key: [parse_integer(power, "an exponent") for power in key] for key in coefficients}
    d = lengths.pop()
    check_size(d, max(map(sum, exponents.values())))
    terms = _collect_terms(
        (
            tuple(np.repeat(range(d), exponents[key])),
            _convert_coefficient(parse_exact_number(value, f"the coefficient of {key}")),
        )
        for key, value in coefficients.items()
    )
    return _convert_terms(terms, d)


def _compute_syntactic_degree(node: Expression, degrees: list[int]) -> int:
    if not node.names or node.operation == "name":
        return len(node.names)
    if node.operation in ("+", "-", "negate"):
        return max(degrees)
    right_operand = node.operands[-1]
    if node.operation == "*" or (node.operation == "/" and not get_free_names(right_operand)):
        return sum(degrees)
    if (
        node.operation == "**"
        and isinstance(right_operand, Fraction)
        and right_operand.denominator == 1
        and right_operand >= 0
    ):
        return degrees[0] * right_operand.numerator
    raise LowdegError(
        f"{format_value(node)} is not a polynomial; variables can be added, multiplied and raised to integer powers"
    )


def _parse_variables(names: frozenset[str], variables: Sequence[Any] | None) -> tuple[str, ...]:
    if variables is None:
        # x2 comes before x10.
        return tuple(sorted(names, key=lambda name: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name)))
    ordered_names = tuple(map(str, variables)) if is_collection(variables) else ()
    if len(set(ordered_names)) != len(ordered_names) or not names <= set(ordered_names):
        raise LowdegError(f"variables must list each of {', '.join(sorted(names))} once, not {format_value(variables)}")
    return ordered_names


def _convert_formula(formula: Any, variables: Sequence[Any] | None, check_size: SizeCheck) -> Polynomial:
    if getattr(formula, "is_Poly", False):
        # Each generator is a coordinate of the sphere, even one that does not occur.
        formula, variables = formula.as_expr(), formula.gens if variables is None else variables
    expression = parse_exact_number(formula, "the polynomial")
    names = _parse_variables(get_free_names(expression), variables)
    check_size(max(len(names), 1), fold([expression], lambda _: 0, _compute_syntactic_degree)[0])

    def expand_node(node: Expression, operands: list[Terms]) -> Terms:
        if not node.names:
            return _build_constant(node)
        if node.operation == "name":
            return {(names.index(min(node.names)),): fmpq(1)}
        right_terms = operands[-1]
        if node.operation == "**":
            return reduce(_multiply_terms, operands[:1] * int(right_terms[()]))
        if node.operation in ("*", "/"):
            return _multiply_terms(operands[0], right_terms if node.operation == "*" else {(): 1 / right_terms[()]})
        signed = right_terms if node.operation == "+" else _multiply_terms(right_terms, {(): fmpq(-1)})
        return _collect_terms(term for summand in (*operands[:-1], signed) for term in summand.items())

    return _convert_terms(fold([expression], _build_constant, expand_node)[0], len(names), names)


def parse_polynomial(polynomial: Any, variables: Sequence[Any] | None, check_size: SizeCheck) -> Polynomial:
    is_formula = isinstance(polynomial, str) or is_sympy(polynomial)
    if variables is not None and not is_formula:
        raise LowdegError("variables= names the coordinates of text or of a SymPy expression; leave it out here")
    if not is_formula and not isinstance(polynomial, Mapping):
        return _convert_tensor(polynomial, check_size)
    with use_precision(256):
        return (
            _convert_formula(polynomial, variables, check_size)
            if is_formula
            else _convert_mapping(polynomial, check_size)
        )
