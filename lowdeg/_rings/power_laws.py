"""Exact numbers that depend on a growing name, as ratios of sums of its powers.

Equal powers are added exactly before the largest is selected, so a weight whose leading terms cancel gets its
true exponent.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from typing import Any

from lowdeg._expressions import Expression, Parameter, combine, compute_sign, get_free_names, is_equal, list_nodes
from lowdeg._numeric import Form, Region, add_forms, negate_form, subtract_forms
from lowdeg._parameters import format_value
from lowdeg._rings.rational_functions import RationalFunctionRing
from lowdeg.errors import LowdegError

type PowerSum = dict[Form, int]
"""The sign of the coefficient of each power."""
type Ratio = tuple[PowerSum, PowerSum]


def _scale_form(form: Form, factor: int | Fraction) -> Form:
    # Integers are stored as ints, which are much faster than Fractions.
    return tuple(x.numerator if x.denominator == 1 else x for x in (entry * factor for entry in form))


def _is_root_of_sum(generator: Expression) -> bool:
    radicand_nodes = list_nodes(generator.operands[:1]) if generator.operation == "**" else []
    return any(node.names and node.operation in ("+", "-") for node in radicand_nodes)


def strip_roots(value: Parameter) -> list[Parameter]:
    """Return the radicands of the roots of sums in `value`, recursively, or `value` if it has none."""
    roots = [x for x in list_nodes([value]) if _is_root_of_sum(x) and getattr(x.operands[1], "denominator", 1) > 1]
    return [radicand for root in roots for radicand in strip_roots(root.operands[0])] or [value]


def _convert_to_expression(polynomial: Any, generators: Sequence[Expression]) -> Any:
    return sum(
        (
            math.prod(map(pow, generators, map(int, powers)), start=Fraction(int(rational.p), int(rational.q)))
            for powers, rational in polynomial.terms()
        ),
        Fraction(0),
    )


class PowerLawParser:
    """A parser of values as powers of `growing`, with exponents that are linear forms in `symbols`."""

    def __init__(self, growing: str, values: Sequence[Parameter]) -> None:
        exponents = (node.operands[1] for node in list_nodes(values) if node.operation == "**")
        self.growing, self.symbols = growing, tuple(sorted(set().union(*map(get_free_names, exponents)) - {growing}))
        self.zero: Form = (0,) * (1 + len(self.symbols))

    def _make_unit_form(self, index: int) -> Form:
        return (*self.zero[:index], 1, *self.zero[index + 1 :])

    def parse_linear_form(self, value: Parameter) -> Form:
        if isinstance(value, Fraction):
            return _scale_form(self._make_unit_form(0), value)
        if value.operation == "name" and self.growing not in value.names:
            return self._make_unit_form(1 + self.symbols.index(min(value.names)))
        if value.operation in ("+", "-", "*", "/", "negate"):
            first, last = self.parse_linear_form(value.operands[0]), self.parse_linear_form(value.operands[-1])
            match value.operation:
                case "negate":
                    return negate_form(first)
                case "+" | "-":
                    return add_forms(first, last) if value.operation == "+" else subtract_forms(first, last)
                case "*" if not any(first[1:]):
                    return _scale_form(last, first[0])
                case _ if not any(last[1:]) and last[0]:
                    return _scale_form(first, last[0] if value.operation == "*" else 1 / Fraction(last[0]))
        raise LowdegError(f"the exponent {format_value(value)} is neither rational nor linear in named exponents")

    def _parse_monomial(self, value: Parameter) -> tuple[Parameter, Form]:
        """Return the coefficient and the exponent of a single power of `growing`."""
        if not isinstance(value, Expression) or not value.names:
            return value, self.zero
        match value.operation:
            case "name" if self.growing in value.names:
                return Fraction(1), self._make_unit_form(0)
            case "name":
                raise LowdegError(f"no value for {value}; give a number, or a power such as '{self.growing}**0.5'")
            case "round":
                return self._parse_monomial(value.operands[0])
            case "*" | "/":
                (left, left_form), (right, right_form) = map(self._parse_monomial, value.operands)
                combine_forms = add_forms if value.operation == "*" else subtract_forms
                return combine(value.operation, left, right), combine_forms(left_form, right_form)
            case "**":
                (base, form), exponent = (
                    self._parse_monomial(value.operands[0]),
                    self.parse_linear_form(value.operands[1]),
                )
                if not any(exponent[1:]) and compute_sign(base) > 0:
                    return combine("**", base, Fraction(exponent[0])), _scale_form(form, exponent[0])
                if not any(form[1:]) and is_equal(base, Fraction(1)):
                    return base, _scale_form(exponent, form[0])
        raise LowdegError(
            f"the exponent cannot be decided: {format_value(value)} is not a constant times a power of "
            f"{self.growing} with a linear exponent, and only sums, products and ratios of such powers are supported"
        )

    def parse_ratios(self, values: Sequence[Parameter]) -> list[Ratio]:
        ring = RationalFunctionRing(values)
        if any(map(_is_root_of_sum, ring.generators)):
            # A weight is a square, so such a root often appears in integer powers only, which rebuilding cancels.
            rebuilt = [
                _convert_to_expression(x.numerator, ring.generators)
                / _convert_to_expression(x.denominator, ring.generators)
                for x in ring.elements
            ]
            ring = RationalFunctionRing(rebuilt)
        # The names inside exponents are generators too, but no polynomial uses them.
        parse_generator = cache(lambda index: self._parse_monomial(ring.generators[index]))

        def collect_powers(polynomial: Any) -> PowerSum:
            totals: dict[Form, Any] = {}
            for powers, rational in polynomial.terms():
                coefficient: Parameter = Fraction(int(rational.p), int(rational.q))
                form = self.zero
                for index, power in enumerate(map(int, powers)):
                    if power:
                        base, exponent = parse_generator(index)
                        form = add_forms(form, _scale_form(exponent, power))
                        coefficient = coefficient if base == 1 else coefficient * base**power
                totals[form] = totals[form] + coefficient if form in totals else coefficient
            return {form: sign for form, total in totals.items() if (sign := compute_sign(total))}

        ratios = [(collect_powers(x.numerator), collect_powers(x.denominator)) for x in ring.elements]
        if not all(denominator for _, denominator in ratios):
            raise LowdegError("this scaling divides by zero")
        return ratios


def _find_leading_forms(ratio: Ratio, region: Region) -> list[Form] | Form:
    """Return the forms whose maximum is the exponent of `ratio` on all of `region`, or a hyperplane to split it by."""
    numerator, denominator = ratio
    divisor, *other_divisors = region.find_maximal_forms(denominator)
    if other_divisors:
        return subtract_forms(divisor, other_divisors[0])
    leading_forms = region.find_maximal_forms(numerator, with_ties=True)
    # Leading powers of opposite signs may cancel where they meet.
    for leading_form in leading_forms:
        if numerator[leading_form] != numerator[leading_forms[0]]:
            return subtract_forms(*region.find_maximal_forms(leading_forms)[:2])
    return [subtract_forms(form, divisor) for form in leading_forms]


def split_into_chambers(ratios: Sequence[Ratio], regions: Sequence[Region]) -> list[tuple[Region, list[list[Form]]]]:
    """Split `regions` until each ratio's exponent is a maximum of forms on each chamber. Zero has no forms."""
    pending, chambers = list(regions), []
    while pending:
        region, exponents = pending.pop(0), []
        for ratio in ratios:
            if isinstance(forms := _find_leading_forms(ratio, region), tuple):
                pending += region.split(forms)
                break
            exponents.append(forms)
        else:
            chambers.append((region, exponents))
    return chambers
