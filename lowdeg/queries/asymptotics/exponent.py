"""A model under a power-law scaling: its valid exponents, the growth exponent of its excess and its leading terms."""

import math
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property, partial
from itertools import combinations, product
from typing import Any

from lowdeg._engines.symbolic import derive_exact_term
from lowdeg._engines.tropical import Growth, compute_growth
from lowdeg._expressions import get_free_names, list_nodes
from lowdeg._numeric import Form, Region, evaluate_form, normalize_form, subtract_forms
from lowdeg._parameters import Number, format_value, is_infinite, parse_count, resolve_bindings
from lowdeg._rings import Rows
from lowdeg._rings.power_laws import PowerLawParser, Ratio, strip_roots
from lowdeg.errors import LowdegError
from lowdeg.laws.base import Law
from lowdeg.models.base import Model
from lowdeg.queries.requests import (
    collect_parameter_values,
    is_fully_declared,
    iterate_descriptions,
    parse_finite_degree,
)
from lowdeg.series.base import Series, require_certified
from lowdeg.series.overlap.diagnostics import check_sampling_noise

MAX_SCALED_DEGREE = 100
MAX_SYMBOLS = 4
# Undeclared checks are run at sizes of about this many digits, where constant factors cannot change their outcome.
_TRIAL_DIGITS = 1500


def _reject_sampling_noise(model: Model, D: int) -> None:
    """Reject a law with a weight that may be sampling noise. Any nonzero weight, however small, sets an exponent."""
    for law in iterate_descriptions(model):
        if isinstance(law, Law) and not law.free_parameters and (noise := check_sampling_noise(law, D)):
            raise LowdegError(f"an exponent depends on which weights are exactly zero. {noise.text} Use an exact law")


def _compute_limit_sign(ratio: Ratio, region: Region) -> int:
    """Return the eventual sign of `ratio`, in a region where its leading powers do not change."""
    evaluate = partial(evaluate_form, point=region.inner_point)
    return math.prod(power_sum[max(power_sum, key=evaluate)] if power_sum else 0 for power_sum in ratio)


class ExponentSpace:
    """The named exponents of a scaling, with conversions of their forms and regions to SymPy."""

    parser: PowerLawParser

    def convert_form(self, form: Form) -> Any:
        """Convert a linear form in the symbols to a SymPy expression."""
        import sympy

        factors = (sympy.S.One, *map(sympy.Symbol, self.parser.symbols))
        return sympy.Add(*(sympy.Rational(x) * factor for x, factor in zip(form, factors, strict=True)))

    def solve_form(self, form: Form, index: int) -> Any:
        """Solve `form` = 0 for the symbol at `index`, counted from 1."""
        return self.convert_form(tuple(Fraction(-x * (i != index)) / form[index] for i, x in enumerate(form)))

    def convert_region(self, region: Region) -> Any:
        """Convert `region` to SymPy inequalities, each solved for its last symbol."""
        import sympy

        def build_inequality(form: Form) -> Any:
            index = max(i for i, x in enumerate(form) if x)
            relation = sympy.Gt if form[index] > 0 else sympy.Lt
            return relation(sympy.Symbol(self.parser.symbols[index - 1]), self.solve_form(form, index))

        return sympy.And(*(build_inequality(form) for form in region.facets if any(form[1:])))


class Scaling(ExponentSpace):
    """`model` at degree `D`, where each of `values` is a number or consists of powers of the parameter `growing`.

    The free names in the exponents are the symbols.
    """

    def __init__(self, model: Model, D: Number, values: Mapping[str, Number], growing: str) -> None:
        if growing in values:
            raise LowdegError(
                f"{growing} is the parameter that grows, so it takes no value; name another with growing="
            )
        if "D" in values or (not is_infinite(D) and get_free_names(parse_count(D, "D", at_least=0))):
            raise LowdegError("an exponent takes one constant D; for a degree that grows, use enclose")
        self.D = parse_finite_degree(D, "an exponent", MAX_SCALED_DEGREE)
        bindings = resolve_bindings(values, model.free_parameters, model._get_count_parameters(), complete=False)
        self.family = model._bind_parameters({name: x for name, x in bindings.items() if not get_free_names(x)})
        """The model with only its constants bound. Leading terms are written in its parameters."""
        self._model = model._bind_parameters(bindings)
        if growing not in self._model.free_parameters:
            raise LowdegError(f"nothing in {self._model} depends on {growing}; name the one that grows with growing=")
        self.series = self._model._build_series()
        require_certified(self.series, "an exponent")
        _reject_sampling_noise(self._model, self.D)
        self._arguments = [value for _, value in self._model._iterate_expressions()]
        self.parser = PowerLawParser(growing, self._arguments)
        if len(self.parser.symbols) > MAX_SYMBOLS:
            raise LowdegError(f"the scaling has {len(self.parser.symbols)} named exponents; the limit is {MAX_SYMBOLS}")

    def _parse_constraints(self) -> tuple[list[tuple[Ratio, bool]], bool]:
        """Return the solvable constraints as (ratio, is_strict), and whether they determine the domain."""
        declared = (*self._model._iterate_constraints(), *self.series._iterate_constraints())
        constraints = {constraint for constraint in declared if get_free_names(constraint.value)}
        solved: list[tuple[Ratio, bool]] = []
        for value, is_strict in constraints:
            with suppress(LowdegError):
                solved.append((self.parser.parse_ratios([value])[0], is_strict))
        # The radicand of a root must be nonnegative, which no domain declares.
        has_roots = any(strip_roots(value) != [value] for value in self._arguments)
        is_declared = all(map(is_fully_declared, iterate_descriptions(self._model)))
        return solved, is_declared and not has_roots and len(solved) == len(constraints)

    def _find_error(self, region: Region, forms: Collection[Form], build_model: bool) -> LowdegError | None:
        """Return the error for the exponents inside `region`, if any. `build_model` also runs undeclared checks."""
        # A count is treated as a real number, which is valid only if it grows.
        counts = [x for x in list_nodes(self._arguments) if x.operation == "round" and x.names]
        scale, *point = inner_point = region.inner_point
        for count, ratio in zip(counts, self.parser.parse_ratios(counts), strict=True):
            numerator, denominator = ([evaluate_form(form, inner_point) for form in power_sum] for power_sum in ratio)
            if not numerator or max(numerator) <= max(denominator):
                name = format_value(count.operands[0])
                return LowdegError(f"the count {name} must grow with {self.parser.growing}, or be a number")
        if build_model:
            max_exponent = max(scale, *(abs(math.ceil(evaluate_form(form, inner_point))) for form in forms))
            values = {name: Fraction(x, scale) for name, x in zip(self.parser.symbols, point, strict=True)}
            values[self.parser.growing] = Fraction(10) ** (scale * math.ceil(_TRIAL_DIGITS / max_exponent))
            try:
                for description in (self._model, self.series):
                    description._bind_parameters(values)
            except LowdegError as error:
                return error
        return None

    def _find_domain(self) -> list[Region]:
        """Return the exponents that the model accepts, as one region if they form a convex set."""
        constraints, is_complete = self._parse_constraints()
        # In each cell, all the powers that a constraint or a constructor can compare have a fixed order.
        ratios = self.parser.parse_ratios([x for value in self._arguments for x in strip_roots(value)])
        forms = {self.parser.zero} | {subtract_forms(a, b) for ratio in ratios for a, b in product(*ratio)}
        groups = forms, *(power_sum for ratio, _ in constraints for power_sum in ratio)
        pairs = (pair for group in groups for pair in combinations(sorted(group), 2))
        cells = [space := Region.from_dimension(len(self.parser.zero))]
        for hyperplane in sorted({normalize_form(subtract_forms(*pair)) for pair in pairs}):
            cells = [half for cell in cells for half in cell.split(hyperplane)]
        valid_cells = [
            cell
            for cell in cells
            if all(_compute_limit_sign(ratio, cell) >= int(is_strict) for ratio, is_strict in constraints)
            and self._find_error(cell, forms, build_model=not is_complete) is None
        ]
        if not valid_cells:
            reason = self._find_error(cells[0], forms, build_model=True) or "a parameter violates its domain"
            raise LowdegError(f"the scaling leaves the model's range as {self.parser.growing} grows: {reason}")
        facets = sorted({facet for cell in valid_cells for facet in cell.facets})
        hull = space.intersect_half_spaces(
            facet for facet in facets if all(evaluate_form(facet, cell.inner_point) > 0 for cell in valid_cells)
        )
        assert hull is not None
        return [hull] if sum(hull.contains(cell.inner_point) for cell in cells) == len(valid_cells) else valid_cells

    def compute_growth(self) -> list[Growth]:
        """Return the exponent of the excess in each region of the domain."""
        return compute_growth(self.series, self.D, self.parser, self._find_domain())


@dataclass(frozen=True, repr=False)
class LeadingTerm:
    """A term of the excess with the largest growth exponent."""

    exponent: Any
    rows: Rows
    """The Hermite degree of each row that the term uses."""
    region: Any
    """Where it leads, as SymPy inequalities in the named exponents."""
    is_tied: bool
    """Whether another term has the same exponent. This one is then of the lowest degree."""
    _series: Series = field(compare=False)

    @property
    def degree(self) -> int:
        return sum(self.rows)

    @cached_property
    def expression(self) -> Any:
        """The term, exactly, in the model's own parameters."""
        return derive_exact_term(self._series, self.rows)

    def summary(self) -> str:
        """Describe the exponent, its term and its region in one line."""
        tie = ", tied with another term" if self.is_tied else ""
        where = f", where {self.region}" if self.region.free_symbols else ""
        return f"exponent {self.exponent} from {self._series._describe_term(self.rows)}{tie}{where}"

    def __repr__(self) -> str:
        return f"{self.expression}\n  {self.summary()}"


def build_scaling(
    model: Model, D: Number, growing: str, params: Mapping[str, Number] | None, values: Mapping[str, Number]
) -> Scaling:
    values = collect_parameter_values([model], params, values, options=("growing", "parameter"))
    return Scaling(model, D, values, str(growing))


def exponent(
    model: Model, D: Number, *, growing: str = "n", params: Mapping[str, Number] | None = None, **values: Number
) -> Any:
    """Return the exact limit of log(excess) / log(n) at the constant degree `D`, in SymPy: -oo if the excess is zero.

    Keywords give each other parameter as a number or in powers of n, or of `growing`. With names in the exponents
    the result is a maximum of linear forms, which holds strictly inside the range that the model accepts. It is a
    `Piecewise` of such maxima if a weight can cancel, and is then left undefined where it does.

    >>> import lowdeg as ld
    >>> family = ld.PlantedDirection(ld.SparseRademacher("rho"), ld.Sphere("d"), "n")
    >>> ld.exponent(family, 12, rho="n**(-1/4)", d="n**(1/2)")
    3/2
    >>> ld.exponent(family, 12, rho="1/3", d="n**beta")
    Max(1 - 3*beta, 2 - 6*beta)
    """
    import sympy

    scaling = build_scaling(model, D, growing, params, values)
    growths = scaling.compute_growth()
    maxima = [sympy.Max(-sympy.oo, *map(scaling.convert_form, growth.leaders)) for growth in growths]
    conditions = (scaling.convert_region(growth.region) for growth in growths)
    return maxima[0] if len(growths) == 1 else sympy.Piecewise(*zip(maxima, conditions, strict=True))


def leading_terms(
    model: Model, D: Number, *, growing: str = "n", params: Mapping[str, Number] | None = None, **values: Number
) -> tuple[LeadingTerm, ...]:
    """Return the term that attains each linear form of `exponent`, with its region. Parameters are as in `exponent`."""
    scaling = build_scaling(model, D, growing, params, values)
    terms, series = [], scaling.family._build_series()
    for region, leaders in scaling.compute_growth():
        for form, (rows, *ties) in leaders.items():
            subregion = region.intersect_half_spaces(subtract_forms(form, other) for other in leaders if other != form)
            assert subregion is not None
            condition = scaling.convert_region(subregion)
            terms.append(LeadingTerm(scaling.convert_form(form), rows, condition, bool(ties), series))
    return tuple(sorted(terms, key=lambda term: (term.degree, term.rows)))


def leading_term(
    model: Model, D: Number, *, growing: str = "n", params: Mapping[str, Number] | None = None, **values: Number
) -> LeadingTerm:
    """Return the one term that attains `exponent`, which takes the same parameters.

    >>> import lowdeg as ld
    >>> family = ld.PlantedDirection(ld.SparseRademacher("rho"), ld.Sphere("d"), "n")
    >>> ld.leading_term(family, 12, rho="n**(-1/4)", d="n**(9/10)")
    n*(1 - 3*rho)**2/(8*d*rho**2*(d + 2))
      exponent -3/10 from 1 row of degree 4
    """
    terms = leading_terms(model, D, growing=growing, params=params, **values)
    if not terms:
        raise LowdegError("the excess is exactly zero at this degree, so no term leads; raise D")
    if len(terms) > 1:
        raise LowdegError(
            f"which of {len(terms)} terms leads depends on the named exponents; give them values, or call leading_terms"
        )
    return terms[0]
