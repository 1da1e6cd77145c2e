"""Exact asymptotic expansions in powers of n, log n, log log n and log log log n, as n grows.

An expansion is a finite sum of such monomials plus O-terms, so a cancellation is either resolved exactly or reported.
An exponent may be a linear form in named exponents. Every comparison then holds on a whole region of them, or raises
`SplitRequired` with the hyperplane on which its outcome changes.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cmp_to_key, reduce
from itertools import product

from lowdeg._expressions import (
    Count,
    Expression,
    Parameter,
    apply_operation,
    approximate,
    combine,
    compute_sign,
    get_free_names,
    list_nodes,
    make_symbol,
    parse_decimal,
    to_exact,
)
from lowdeg._numeric import Digits, Form, Region, add_forms, evaluate_form, subtract_forms
from lowdeg._parameters import format_value
from lowdeg._rings.base import Ring
from lowdeg._rings.power_laws import PowerLawParser
from lowdeg.errors import CertificationError, LowdegError

type Order = tuple[Form, ...]
"""The exponents of n and of its iterated logarithms. Orders compare lexicographically."""

_LEVEL_COUNT = 4
_MAX_TERM_COUNT, _BINOMIAL_TERM_COUNT = 8, 3


class SplitRequired(Exception):
    """The sign of the form `args[0]` is not constant on the region."""


class UndeterminedExpansion(CertificationError):
    """The leading term of a quantity is lost in its O-terms."""


def add_orders(left: Order, right: Order) -> Order:
    return tuple(map(add_forms, left, right))


def _scale_order(order: Order, factor: Fraction | int) -> Order:
    # Integers are kept as ints, which are much faster than Fractions.
    return tuple(
        tuple(y.numerator if (y := x * factor).denominator == 1 else y for x in form) if any(form) else form
        for form in order
    )


def find_dominant_level(order: Order) -> int:
    """Return the index of the first nonzero exponent, or the number of levels for a constant."""
    return next((level for level, form in enumerate(order) if any(form)), len(order))


@dataclass(frozen=True)
class Expansion:
    terms: dict[Order, Parameter]
    errors: frozenset[Order] = frozenset()
    """The orders of the O-terms."""
    has_exact_coefficients: bool = True
    """If false, each coefficient is known only up to a positive factor that depends on the named exponents."""


class AsymptoticRing(Ring[Expansion]):
    """Expansions in the growing parameter of `parser`, valid for the named exponents in `region`."""

    def __init__(self, parser: PowerLawParser, region: Region) -> None:
        self._parser, self._region, self.constant_order = parser, region, (parser.zero,) * _LEVEL_COUNT
        # Each entry holds its node, so that no id is reused.
        self._converted: dict[int, tuple[Expression, Expansion]] = {}
        self._leading_terms: dict[int, tuple[Expression, Expansion]] = {}

    def get_unit_order(self, level: int) -> Order:
        """Return the order of n for level 0, of log n for level 1, and so on."""
        if level >= _LEVEL_COUNT:
            raise UndeterminedExpansion(f"the scaling nests logarithms more than {_LEVEL_COUNT - 2} deep")
        zero = self._parser.zero
        return tuple((1, *zero[1:]) if index == level else zero for index in range(_LEVEL_COUNT))

    def compare_orders(self, left: Order, right: Order | None = None) -> int:
        """Return the sign of `left` - `right`, which is by default the order of a constant."""
        for form in filter(any, map(subtract_forms, left, right or self.constant_order)):
            if not any(form[1:]):
                return 1 if form[0] > 0 else -1
            if len(self._region.split(form)) > 1:
                raise SplitRequired(form)
            return 1 if evaluate_form(form, self._region.inner_point) > 0 else -1
        return 0

    def _extract_leading_term(self, value: Expansion) -> tuple[Parameter, Order] | None:
        """Return the coefficient and the order of the leading term, or None if `value` is exactly zero."""
        order = max(value.terms, key=cmp_to_key(self.compare_orders), default=None)
        if any(order is None or self.compare_orders(error, order) >= 0 for error in value.errors):
            raise UndeterminedExpansion("the leading terms of a quantity cancel, and its remainder is not resolved")
        return None if order is None else (value.terms[order], order)

    def _combine_leading_terms(self, node: Expression) -> Expansion | None:
        """Return the leading term of `node` from those of its operands, or None if they cancel or do not suffice."""
        if node.operation == "name" or (
            node.operation == "**" and self._parser.growing in get_free_names(node.operands[1])
        ):
            return None
        first = self._find_leading_term(node.operands[0])
        last = first if node.operation == "**" else self._find_leading_term(node.operands[-1])
        if node.operation in ("log", "round", "floor", "ceil"):
            direction = self.compare_orders(next(iter(first.terms), self.constant_order))
            if direction == 0 or (direction < 0 and node.operation != "log"):
                return None
        # The O-terms of the result are of lower order, unless its operands' leading terms have cancelled.
        result = self._apply_operation(node, first, last)
        if node.operation in ("+", "-") and first.terms and last.terms and (not result.terms or result.errors):
            return None
        return result if node.operation not in ("max", "min") or not result.errors else None

    def _find_leading_term(self, value: Parameter | Count) -> Expansion:
        """Return the leading term of `value` alone. The full expansion is computed only where terms cancel."""
        if not isinstance(value, Expression) or self._parser.growing not in value.names:
            return self.convert(value)
        for node in [] if id(value) in self._leading_terms else list_nodes([value]):
            if self._parser.growing in node.names and id(node) not in self._leading_terms:
                expansion = self._combine_leading_terms(node) or self.convert(node)
                term = self._extract_leading_term(expansion)
                leading = Expansion({term[1]: term[0]} if term else {}, frozenset(), expansion.has_exact_coefficients)
                self._leading_terms[id(node)] = node, leading
        return self._leading_terms[id(value)][1]

    def find_order(self, value: Parameter | Count) -> Order | None:
        """Return the order of the leading term, or None if `value` is exactly zero."""
        return next(iter(self._find_leading_term(value).terms), None)

    def find_sign(self, value: Parameter | Count) -> int:
        """Return the sign that `value` has for all large n."""
        return self._extract_sign(self._find_leading_term(value))

    def compare_limit(self, value: Parameter | Count, level: Fraction | int) -> int:
        """Return the sign of lim `value` - `level`, for `level` > 0 and `value` >= 0. It is 0 if that is not known."""
        if (order := self.find_order(value)) is None:
            return -1
        leading = self._find_leading_term(value)
        return self.compare_orders(order) or (
            leading.has_exact_coefficients and compute_sign(leading.terms[order] - level)
        )

    def _extract_sign(self, value: Expansion) -> int:
        leading_term = self._extract_leading_term(value)
        return compute_sign(leading_term[0]) if leading_term else 0

    def _collect_terms(
        self, terms: Iterable[tuple[Order, Parameter]], errors: Iterable[Order], is_exact: bool
    ) -> Expansion:
        totals: dict[Order, Parameter] = {}
        error_orders = set(errors)
        for order, coefficient in terms:
            if order not in totals:
                totals[order] = coefficient
            elif not is_exact and compute_sign(totals[order]) != compute_sign(coefficient):
                error_orders.add(order)
            elif compute_sign(total := totals.pop(order) + coefficient):
                totals[order] = total
        if len(totals) + len(error_orders) > 2 * _MAX_TERM_COUNT:
            key = cmp_to_key(self.compare_orders)
            orders = sorted(totals, key=key, reverse=True)
            error = max([*error_orders, *orders[_MAX_TERM_COUNT:]], key=key)
            totals, error_orders = {x: totals[x] for x in orders if self.compare_orders(x, error) > 0}, {error}
        return Expansion(totals, frozenset(error_orders), is_exact)

    def _add(self, left: Expansion, right: Expansion) -> Expansion:
        is_exact = left.has_exact_coefficients and right.has_exact_coefficients
        return self._collect_terms([*left.terms.items(), *right.terms.items()], left.errors | right.errors, is_exact)

    def _multiply(self, left: Expansion, right: Expansion) -> Expansion:
        terms = ((add_orders(a, b), x * y) for (a, x), (b, y) in product(left.terms.items(), right.terms.items()))
        pairs = [*product(left.errors, [*right.terms, *right.errors]), *product(left.terms, right.errors)]
        is_exact = left.has_exact_coefficients and right.has_exact_coefficients
        return self._collect_terms(terms, (add_orders(a, b) for a, b in pairs), is_exact)

    def _scale(self, value: Expansion, factor: Parameter | int) -> Expansion:
        return self._multiply(value, self.convert(factor))

    def _split_leading_term(self, value: Expansion) -> tuple[Parameter, Order, Expansion]:
        """Write `value` as c m (1 + u), with m a monomial and u tending to 0, and return c, the order of m, and u."""
        if (leading_term := self._extract_leading_term(value)) is None:
            raise LowdegError("this scaling divides by zero, or takes the logarithm of zero")
        coefficient, order = leading_term
        rest = replace(value, terms={x: c for x, c in value.terms.items() if x != order})
        return coefficient, order, self._multiply(rest, Expansion({_scale_order(order, -1): 1 / coefficient}))

    def _sum_taylor_series(self, coefficients: list[Fraction], small: Expansion) -> Expansion:
        """Return the sum of coefficients[k] `small`^k, with an O-term for the next power."""
        if not small.terms and not small.errors:
            return self.convert(coefficients[0])
        total, power = self.convert(0), self.convert(1)
        for coefficient in coefficients:
            total, power = self._add(total, self._scale(power, coefficient)), self._multiply(power, small)
        return self._add(total, Expansion({}, power.errors.union(power.terms)))

    def _raise(self, base: Expansion, exponent: Form) -> Expansion:
        power, is_constant = Fraction(exponent[0]), not any(exponent[1:])
        if is_constant and power.denominator == 1 and 0 < power <= _MAX_TERM_COUNT:
            return reduce(self._multiply, [base] * int(power))
        if is_constant and power > 0 and not base.terms and not base.errors:
            return base
        coefficient, order, small = self._split_leading_term(base)
        if is_constant:
            binomials = [Fraction(1)]
            for k in range(1, _BINOMIAL_TERM_COUNT):
                binomials.append(binomials[-1] * (power - k + 1) / k)
            leading = {_scale_order(order, power): apply_operation("**", coefficient, power)}
            return self._multiply(
                Expansion(leading, frozenset(), base.has_exact_coefficients), self._sum_taylor_series(binomials, small)
            )
        if any(any(form[1:]) for form in order) or compute_sign(coefficient) < 0:
            raise LowdegError("an exponent of the scaling is not linear in the named exponents")
        scaled_order = tuple(tuple(form[0] * x for x in exponent) for form in order)
        leading_expansion = Expansion(
            {scaled_order: Fraction(1)}, frozenset(), coefficient == 1 and base.has_exact_coefficients
        )
        return self._multiply(leading_expansion, self._sum_taylor_series([Fraction(1)], small))

    def _take_logarithm(self, value: Expansion) -> Expansion:
        coefficient, order, small = self._split_leading_term(value)
        log_coefficient, level = apply_operation("log", coefficient), find_dominant_level(order)
        if value.has_exact_coefficients and not any(any(form[1:]) for form in order):
            terms = {self.get_unit_order(i + 1): Fraction(form[0]) for i, form in enumerate(order) if form[0]}
            total = self._add(Expansion(dict(terms)), self.convert(log_coefficient))
            return self._add(total, self._sum_taylor_series([Fraction(0), Fraction(1), Fraction(-1, 2)], small))
        if level == _LEVEL_COUNT:
            return Expansion({}, frozenset([self.constant_order]))
        return Expansion(
            {self.get_unit_order(level + 1): Fraction(self.compare_orders(order))},
            frozenset([self.constant_order]),
            False,
        )

    def _select_extreme(self, direction: int, left: Expansion, right: Expansion) -> Expansion:
        """Return the maximum for `direction` 1, and the minimum for -1."""
        difference = self._add(left, self._scale(right, -1))
        try:
            return left if direction * self._extract_sign(difference) >= 0 else right
        except UndeterminedExpansion:
            return self._add(left, Expansion({}, difference.errors.union(difference.terms)))

    def _apply_operation(self, node: Expression, first: Expansion, last: Expansion) -> Expansion:
        match node.operation:
            case "+" | "-":
                return self._add(first, last if node.operation == "+" else self._scale(last, -1))
            case "**" if self._parser.growing not in get_free_names(node.operands[1]):
                return self._raise(first, self._parser.parse_linear_form(node.operands[1]))
            case "*":
                return self._multiply(first, last)
            case "/":
                return self._multiply(first, self._raise(last, (-1, *self._parser.zero[1:])))
            case "negate" | "abs":
                return self._scale(first, -1 if node.operation == "negate" else self._extract_sign(first))
            case "max" | "min":
                return self._select_extreme(1 if node.operation == "max" else -1, first, last)
            case "log":
                return self._take_logarithm(first)
            case "round" | "floor" | "ceil":
                is_integer = getattr(node.operands[0], "operation", None) == "name"
                return first if is_integer else self._add(first, Expansion({}, frozenset([self.constant_order])))
        raise LowdegError(f"{format_value(node)} is not built from powers and logarithms of {self._parser.growing}")

    def convert(self, value: Parameter | Count) -> Expansion:
        if not isinstance(value, Expression) or not value.names:
            return Expansion({self.constant_order: to_exact(value)} if compute_sign(value) else {})
        if self._parser.growing not in value.names:
            raise LowdegError(
                f"no value for {', '.join(sorted(value.names))}; give a number, or an expression in "
                f"{self._parser.growing}"
            )
        # Operands come first, so that a long recurrence needs no recursion.
        for node in [] if id(value) in self._converted else list_nodes([value]):
            if self._parser.growing in node.names and id(node) not in self._converted:
                if node.operation == "name":
                    expansion = Expansion({self.get_unit_order(0): Fraction(1)})
                else:
                    first = self.convert(node.operands[0])
                    expansion = self._apply_operation(
                        node, first, first if node.operation == "**" else self.convert(node.operands[-1])
                    )
                self._converted[id(node)] = node, expansion
        return self._converted[id(value)][1]

    def build_monomial(self, order: Order) -> Parameter:
        """Return the monomial of this order. There must be no named exponent."""
        base: Parameter = make_symbol(self._parser.growing)
        monomial: Parameter = Fraction(1)
        for (exponent,) in order:
            monomial, base = monomial * combine("**", base, Fraction(exponent)), combine("log", base)
        return monomial

    def build_leading_expression(self, value: Parameter) -> Parameter:
        """Return the leading term of the nonnegative `value`, with its coefficient rounded to four digits."""
        coefficient, order = self._extract_leading_term(self._find_leading_term(value)) or (
            Fraction(0),
            self.constant_order,
        )
        return parse_decimal(str(Digits.from_ball(approximate(coefficient), 4))) * self.build_monomial(order)
