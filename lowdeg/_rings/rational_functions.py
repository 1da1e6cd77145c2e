"""Exact parameters as quotients of FLINT's multivariate polynomials, and their factored SymPy formulas."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cmp_to_key
from operator import add
from typing import Any

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from lowdeg._expressions import OPERATORS, Count, Expression, Parameter, fold, list_nodes, to_exact, to_sympy
from lowdeg._rings.base import Ring
from lowdeg.errors import LowdegError

MAX_TERMS = 200_000
# A higher power is not expanded, and becomes a generator.
_MAX_POWER = 20_000
# Checked before FLINT multiplies, as it ends the process if it runs out of memory.
_MAX_PAIRS = 100 * MAX_TERMS


def require_term_limit(term_count: int) -> None:
    if term_count > MAX_TERMS:
        raise LowdegError(f"the formula has over {MAX_TERMS} terms; lower D, or give more parameters values")


def _bound_term_count(degrees: Iterable[int]) -> int:
    return math.prod(int(degree) + 1 for degree in degrees)


def _multiply_polynomials(left: fmpq_mpoly, right: fmpq_mpoly) -> fmpq_mpoly:
    if len(left) * len(right) > _MAX_PAIRS:
        require_term_limit(_bound_term_count(map(add, left.degrees(), right.degrees())))
    return left * right


def _raise_polynomial(base: fmpq_mpoly, exponent: int) -> fmpq_mpoly:
    if len(base) > 1 and math.comb(len(base) + exponent - 1, exponent) > _MAX_PAIRS:
        require_term_limit(_bound_term_count(exponent * degree for degree in base.degrees()))
    return base**exponent


@dataclass(slots=True)
class Quotient:
    """A rational function in lowest terms. Subtracting, multiplying or dividing by an int needs no gcd."""

    numerator: fmpq_mpoly
    denominator: fmpq_mpoly

    @classmethod
    def reduce(cls, numerator: fmpq_mpoly, denominator: fmpq_mpoly) -> Quotient:
        require_term_limit(max(len(numerator), len(denominator)))
        common = numerator.gcd(denominator) * denominator.leading_coefficient()
        return cls(numerator / common, denominator / common)

    def __add__(self, other: Quotient) -> Quotient:
        if self.numerator.is_zero() or other.numerator.is_zero():
            return other if self.numerator.is_zero() else self
        common = self.denominator.gcd(other.denominator)
        self_scale, other_scale = other.denominator / common, self.denominator / common
        numerator = _multiply_polynomials(self.numerator, self_scale) + _multiply_polynomials(
            other.numerator, other_scale
        )
        return Quotient.reduce(numerator, _multiply_polynomials(self.denominator, self_scale))

    def __neg__(self) -> Quotient:
        return Quotient(-self.numerator, self.denominator)

    def __sub__(self, other: Quotient | int) -> Quotient:
        if isinstance(other, int):
            return Quotient(self.numerator - other * self.denominator, self.denominator)
        return self + -other

    def __mul__(self, other: Quotient) -> Quotient:
        if self.numerator.is_zero() or other.numerator.is_zero():
            return self if self.numerator.is_zero() else other
        return Quotient.reduce(
            _multiply_polynomials(self.numerator, other.numerator),
            _multiply_polynomials(self.denominator, other.denominator),
        )

    def __rmul__(self, other: int) -> Quotient:
        return Quotient(other * self.numerator, self.denominator)

    def __truediv__(self, other: Quotient | int) -> Quotient:
        if isinstance(other, int):
            return Quotient(self.numerator / other, self.denominator)
        if other.numerator.is_zero():
            raise LowdegError("a parameter divides by zero")
        return self * Quotient(other.denominator, other.numerator)

    def __pow__(self, exponent: int) -> Quotient:
        numerator_base, denominator_base = (self.numerator, self.denominator)[:: 1 if exponent >= 0 else -1]
        return Quotient.reduce(
            _raise_polynomial(numerator_base, abs(exponent)), _raise_polynomial(denominator_base, abs(exponent))
        )


def _get_rational_exponent(node: Expression) -> Fraction | None:
    exponent = node.operands[-1] if node.operation == "**" else None
    return exponent if isinstance(exponent, Fraction) and abs(exponent.numerator) <= _MAX_POWER else None


def _find_generator(node: Expression) -> Expression | None:
    """Return the variable that represents `node` or its root, or None if `node` is rational in its operands."""
    if (exponent := _get_rational_exponent(node)) is not None:
        return (
            None if exponent.denominator == 1 else Expression("**", node.operands[0], Fraction(1, exponent.denominator))
        )
    return None if node.operation == "round" or (node.operation in OPERATORS and node.operation != "**") else node


class RationalFunctionRing(Ring[Quotient]):
    """The field that contains `values`, which it holds converted as `elements`. A count is not rounded.

    Its variables are the free names and the irrational subexpressions, listed in `generators`. Powers of a rational
    number's root are reduced, but no other relation between the variables is used.
    """

    def __init__(self, values: Sequence[Parameter | int]) -> None:
        generators_with_repeats = (
            generator for node in list_nodes(map(to_exact, values)) if (generator := _find_generator(node)) is not None
        )
        self.generators = sorted(dict.fromkeys(generators_with_repeats), key=lambda x: sorted(x.names))
        self._context = fmpq_mpoly_ctx.get(("x", max(1, len(self.generators))))
        self._variables = dict(zip(self.generators, self._context.gens(), strict=False))
        self._one = self._context.constant(1)
        self._relations = [
            variable**exponent.denominator - fmpq(*base.as_integer_ratio())
            for generator, variable in self._variables.items()
            if (exponent := _get_rational_exponent(generator)) and isinstance(base := generator.operands[0], Fraction)
        ]
        self.elements = fold(map(to_exact, values), self._convert_rational, self._apply_operation)

    def _convert_rational(self, value: Fraction) -> Quotient:
        return Quotient(self._context.constant(fmpq(*value.as_integer_ratio())), self._one)

    def _apply_operation(self, node: Expression, operands: list[Quotient]) -> Quotient:
        generator, exponent = _find_generator(node), _get_rational_exponent(node)
        if generator is not None:
            result = Quotient(self._variables[generator], self._one) ** (exponent.numerator if exponent else 1)
        elif exponent is not None:
            result = operands[0] ** exponent.numerator
        else:
            result = operands[0] if node.operation == "round" else OPERATORS[node.operation](*operands)
        for relation in self._relations:
            result = Quotient.reduce(result.numerator % relation, result.denominator % relation)
        return result

    def convert(self, value: Parameter | Count) -> Quotient:
        return fold([to_exact(value)], self._convert_rational, self._apply_operation)[0]

    def is_zero(self, element: Quotient) -> bool:
        return bool(element.numerator.is_zero())


class SympyWriter:
    """A converter from FLINT's polynomials to SymPy's expressions. This is the slowest step, so it comes last."""

    def __init__(self, generators: Sequence[Expression]) -> None:
        import sympy

        self._sympy, self._symbols = sympy, [to_sympy(generator) for generator in generators]
        self._monomials: dict[tuple[int, ...], Any] = {}
        # A product of symbols needs no simplification, so it can be constructed unevaluated.
        self._has_only_symbols = all(symbol.is_Symbol for symbol in self._symbols)

    def _write_term(self, powers: tuple[int, ...], coefficient: int) -> Any:
        sympy = self._sympy
        if powers not in self._monomials:
            self._monomials[powers] = sympy.Mul(*(x**k for x, k in zip(self._symbols, powers, strict=False) if k))
        monomial = self._monomials[powers]
        if self._has_only_symbols and coefficient != 1 and any(powers):
            return sympy.Mul(sympy.Integer(coefficient), *sympy.Mul.make_args(monomial), evaluate=False)
        return coefficient * monomial

    def _write_polynomial(self, polynomial: fmpq_mpoly) -> Any:
        sympy = self._sympy
        terms = [self._write_term(tuple(map(int, powers)), int(x.p)) for powers, x in polynomial.terms()]
        if not self._has_only_symbols:
            return sympy.Add(*terms)
        # The terms are distinct, so they need only SymPy's canonical order, and not its slow collection of terms.
        constant = [terms.pop()] if terms[-1].is_Number else []
        return sympy.Add(*constant, *sorted(terms, key=cmp_to_key(sympy.Basic.compare)), evaluate=False)

    def write_product(self, quotients: Sequence[Quotient]) -> Any:
        """Return the product of `quotients`, each split into irreducible factors."""
        sympy, constant, factors = self._sympy, Fraction(1), []
        for quotient in quotients:
            for polynomial, direction in (quotient.numerator, 1), (quotient.denominator, -1):
                content, irreducibles = polynomial.factor()
                constant *= Fraction(int(content.p), int(content.q)) ** direction
                for factor, multiplicity in irreducibles:
                    # Write an even power with the constant term 1, as in (1 - 3 rho)**2.
                    is_negated = multiplicity % 2 == 0 and factor.coeffs()[-1] == -1
                    factors.append(
                        self._write_polynomial(-factor if is_negated else factor) ** (direction * int(multiplicity))
                    )
        product, scale = sympy.Mul(*factors), sympy.Rational(*constant.as_integer_ratio())
        # SymPy would distribute a number over a single sum.
        return sympy.Mul(scale, product, evaluate=False) if product.is_Add and scale != 1 else scale * product
