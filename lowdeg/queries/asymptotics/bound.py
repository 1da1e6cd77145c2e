"""An explicit bound on the excess for all sizes and degrees, with its corollary and its proof."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import product
from typing import Any

from lowdeg._engines.symbolic import write_factored
from lowdeg._expressions import Parameter, has_exact_form, list_nodes, make_symbol, to_sympy
from lowdeg._expressions.latex import format_latex
from lowdeg._numeric import Region, negate_form
from lowdeg._parameters import Description, Number, parse_exact_number
from lowdeg._support.latex_text import escape_latex
from lowdeg.errors import LowdegError, truncate_text
from lowdeg.models import PlantedDirection, SingleIndex, SpikedWigner, SpikedWishart, TensorPCA
from lowdeg.models.base import Model
from lowdeg.queries.requests import collect_parameter_values
from lowdeg.series.base import SupportsEnvelopes, require_certified
from lowdeg.series.overlap.proof import TheoremWriter
from lowdeg.series.overlap.theorem import Theorem

type Monomial = frozenset[tuple[Any, Fraction]]
"""Pairs of a SymPy base and its nonzero exponent."""

_REDUNDANCY_MARGIN = Fraction(1, 1000)
_PROBLEM_TEMPLATES: dict[type[Model], str] = {
    PlantedDirection: r"Under $P$, $@n$ independent rows have the law $@mu$ along $u$, and are standard Gaussian "
    r"orthogonal to it. Under $Q$ they are $N(0, I)$.",
    SpikedWishart: r"Under $P$, $@n$ independent rows are $N(0, I + (@beta)\, u u^T)$. Under $Q$ they are $N(0, I)$.",
    SingleIndex: r"Under $P$, $@n$ independent pairs have an input $x \sim N(0, I)$ and a label $y$ drawn by $@link$ "
    r"given $\langle u, x \rangle$. Under $Q$, $y$ has the same law and is independent of $x$.",
    SpikedWigner: r"Under $Q$, a symmetric Gaussian matrix of order $N$, the dimension of $u$, has variance $1 / N$ "
    r"off the diagonal and $2 / N$ on it. Under $P$, $(@snr)\, u u^T$ is added.",
    TensorPCA: r"Under $Q$, a tensor has independent $N(0, 1)$ entries. Under $P$, $(@tau)\, u^{\otimes @order}$ is "
    "added.",
}
"""`@name` stands for the model's attribute of that name."""


def build_model_theorem(model: Model) -> Theorem:
    series = model._build_series()
    if not isinstance(series, SupportsEnvelopes):
        raise LowdegError(
            f"{truncate_text(str(model))} has no envelope: its terms are not overlap moments times the coefficients of "
            "phi(t)^n or exp(rate t), so no bound for all degrees is derived; use boundary at a constant D"
        )
    require_certified(series, "a bound for all sizes")
    theorem: Theorem = series.build_theorem()
    return theorem


def _make_constant(model: Model) -> Any:
    return to_sympy(make_symbol(next(x for x in ("c", "c_0", "c_00") if x not in model.free_parameters)))


def _write_problem(model: Model) -> str:
    """Return LaTeX that defines the planted and null distributions of `model`."""

    def format_field(match: re.Match[str]) -> str:
        value = getattr(model, match[1])
        return format_code(value) if isinstance(value, Description) else format_latex(value)

    def format_code(value: Description) -> str:
        return rf"\texttt{{{escape_latex(str(value))}}}"

    template = _PROBLEM_TEMPLATES.get(type(model))
    if template is None:
        return f"Let $P$ and $Q$ be the planted and null distributions of ${format_code(model)}$."
    return re.sub(r"@(\w+)", format_field, f"Let the unit vector $u$ be drawn from the prior $@prior$. {template}")


def _multiply_monomials(monomials: Iterable[Monomial], power: Fraction = Fraction(1)) -> Monomial:
    exponents: dict[Any, Fraction] = {}
    for base, exponent in (pair for monomial in monomials for pair in monomial):
        exponents[base] = exponents.get(base, 0) + exponent * power
    return frozenset((base, exponent) for base, exponent in exponents.items() if exponent)


def _is_even_power_of_modulus(value: Any) -> bool:
    return bool(value.is_Pow and value.exp.is_even and type(value.base).__name__ == "Abs")


class _CorollaryBuilder:
    """Reduces conditions to inequalities between monomials, using the declared domains of the parameters."""

    def __init__(self, constraints: Iterable[Any]) -> None:
        """Each of `constraints` is a SymPy expression that is nonnegative on the domain."""
        import sympy

        self._sympy, self._nonnegative, self._bounded = sympy, set(), set()
        differences = [sympy.Add.make_args(x.expand()) for x in constraints if x.free_symbols]
        for terms in differences:
            variables, constant = [x for x in terms if x.free_symbols], sum(x for x in terms if not x.free_symbols)
            if len(variables) == 1 and variables[0].is_Symbol and constant <= 0:
                self._nonnegative.add(variables[0])
            elif len(variables) == 1 and (-variables[0]).is_Symbol:
                self._bounded.add(-variables[0])
        # A difference of two monomials shows that their ratio is bounded.
        self._bounded_monomials: list[Monomial] = []
        for terms in differences:
            if len(terms) == 2 and all(
                x.is_Number or (x.free_symbols <= self._nonnegative and (x.is_Symbol or (-x).is_Symbol)) for x in terms
            ):
                larger, smaller = sorted(terms, key=lambda x: x.could_extract_minus_sign())
                if smaller.could_extract_minus_sign() and not larger.could_extract_minus_sign():
                    self._bounded_monomials += self._list_majorants(-smaller / larger)

    def _list_majorants(self, value: Any) -> set[Monomial]:
        """Return monomials such that |value| is at most a constant times the largest."""
        sympy = self._sympy
        if not value.free_symbols:
            return {frozenset()} if value != 0 else set()
        if value.is_Mul:
            return set(map(_multiply_monomials, product(*map(self._list_majorants, value.args))))
        base, exponent = value.as_base_exp() if value.is_Pow and value.exp.is_Rational else (value, sympy.S.One)
        power = Fraction(exponent.p, exponent.q)
        # A difference such as v - 1 is kept whole, unless its symbols are probabilities.
        is_difference = base.is_Add and any(x.could_extract_minus_sign() for x in base.args)
        is_sum = isinstance(base, sympy.Max) or (
            base.is_Add and (not is_difference or base.free_symbols <= self._bounded)
        )
        if isinstance(base, sympy.Abs):
            return self._list_majorants(base.args[0] ** exponent)
        if (is_sum and power > 0) or (
            base.is_Mul and (power > 0 or all(not x.free_symbols or x.is_Symbol for x in base.args))
        ):
            parts = self._list_majorants(base) if base.is_Mul else set().union(*map(self._list_majorants, base.args))
            return {_multiply_monomials([monomial], power) for monomial in parts}
        return {frozenset([(base if base in self._nonnegative else sympy.Abs(base), power)])}

    def build_conditions(self, values: Iterable[Any], constant: Any) -> tuple[Any, ...] | None:
        """Return irredundant inequalities that make all `values` small with `constant`, or None if none can hold."""
        sympy, monomials = self._sympy, set().union(*map(self._list_majorants, values))
        bases = sorted({base for x in (*monomials, *self._bounded_monomials) for base, _ in x}, key=str)

        def build_form(monomial: Monomial, margin: Fraction | int) -> tuple[Fraction | int, ...]:
            """Return the form that is positive where log `monomial` < -`margin`, in the logarithms of `bases`."""
            return -margin, *(-dict(monomial).get(base, 0) for base in bases)

        domain = Region.from_dimension(len(bases) + 1).intersect_half_spaces(
            build_form(x, 0) for x in self._bounded_monomials
        )
        if domain is None or domain.intersect_half_spaces(build_form(x, 1) for x in monomials) is None:
            return None
        required = sorted(monomials, key=lambda x: (sum(abs(power) for _, power in x), sorted(map(str, x))))
        for monomial in reversed(required.copy()):
            others = (build_form(x, 1) for x in required if x != monomial)
            if domain.intersect_half_spaces([*others, negate_form(build_form(monomial, _REDUNDANCY_MARGIN))]) is None:
                required.remove(monomial)

        def write_inequality(monomial: Monomial) -> Any:
            denominator = math.lcm(*(power.denominator for _, power in monomial))
            scale = Fraction(denominator, math.gcd(*(int(power * denominator) for _, power in monomial)))
            left, right = (
                sympy.Mul(*(base ** int(side * power * scale) for base, power in monomial if side * power > 0))
                for side in (1, -1)
            )
            # Plain Symbols are not known to be real, so SymPy keeps the modulus in an even power.
            left, right = (
                x.replace(_is_even_power_of_modulus, lambda y: y.base.args[0] ** y.exp) for x in (left, right)
            )
            return sympy.Le(left, constant * right, evaluate=False)

        return tuple(map(write_inequality, reversed(required)))


@dataclass(frozen=True, repr=False)
class Bound:
    """The excess at degree D >= 1 is at most `upper` wherever every relational in `conditions` holds.

    The expressions are SymPy's, in plain Symbols: the model's free parameters, and D.
    """

    model: Model
    upper: Any
    conditions: tuple[Any, ...]
    sharp_ratio: Any
    """The first summand of s(D), if a lower bound meets it. Above 1, the excess diverges as D grows with D = o(d) and
    D = o(n). Below 1 it is bounded, provided that the other summands and conditions tend to 0."""
    corollary: tuple[Any, ...] | None
    """Inequalities under which Adv = O(1), for a small enough constant c. None if the parameters cannot satisfy any."""
    assumptions: tuple[str, ...]
    """The envelopes that a subclass stated. The bound is proved only if they hold."""
    _theorem: Theorem = field(compare=False)

    @property
    def _writer(self) -> TheoremWriter:
        problem, constant = _write_problem(self.model), _make_constant(self.model)
        return TheoremWriter(self._theorem, problem, self.sharp_ratio, self.corollary, constant)

    def describe_corollary(self) -> str:
        """Return the corollary as a sentence, with the status of its proof."""
        if self.corollary is None:
            return "no corollary in the free parameters"
        status = f"assuming {' and '.join(self.assumptions)}" if self.assumptions else "proved"
        condition = (
            f" if {' and '.join(map(str, self.corollary))}, for a small enough constant" if self.corollary else ""
        )
        return f"Adv = O(1){condition} ({status})"

    def __repr__(self) -> str:
        lines = [f"{self.model}", f"  {self.describe_corollary()}"]
        if self.sharp_ratio is not None:
            lines.append(f"  sharp ratio (the first summand of S(D), with the bounds meeting at 1): {self.sharp_ratio}")
        return "\n".join([*lines, *(f"  {line}" for line in self._writer.list_text_lines())])

    def to_latex(self) -> str:
        """Return a `theorem` and a `proof` environment. They need amsmath, amssymb and amsthm."""
        return self._writer.write_environments()

    def _repr_markdown_(self) -> str:
        return self._writer.write_statement()

    _repr_latex_ = _repr_markdown_


def derive_bound(model: Model, *, params: Mapping[str, Number] | None = None, **values: Number) -> Bound:
    """Derive a bound on the excess that holds for all sizes and degrees, from the envelopes of the law and the prior.

    Keywords, or `params`, give values to free parameters of `model`. The others stay symbolic.

    >>> import lowdeg as ld
    >>> bound = derive_bound(ld.PlantedDirection(ld.SparseRademacher("rho"), ld.Sphere("d"), "n"))
    >>> bound.corollary
    (D*n <= c*d**2*rho**2, D <= c*d*rho**2)
    >>> bound.sharp_ratio
    D*n*(1 - 3*rho)**2*exp(-1)/(6*d**2*rho**2)
    """
    import sympy

    model = Model.at(model, collect_parameter_values([model], params, values, options=()))
    theorem, series = build_model_theorem(model), model._build_series()
    for node in list_nodes(value for _, value in series._iterate_expressions()):
        if node.operation == "round" and getattr(node.operands[0], "operation", None) != "name":
            raise LowdegError(
                f"the count {node.operands[0]} is rounded; give it a name of its own, or use classify_scaling"
            )
    first_weight = theorem.weights[theorem.kappa]
    if not has_exact_form(first_weight, *(x for term in theorem.weight_envelope.terms for x in term)):
        raise LowdegError(f"the weights of {theorem.mu} have no closed form, so the bound has no formula")
    factored: Parameter = parse_exact_number(write_factored([first_weight])[0], "the first weight")
    theorem = replace(theorem, weights={theorem.kappa: factored})
    D, kappa = make_symbol("D"), Fraction(theorem.kappa)
    ratios = [to_sympy(theorem.compute_ratio(k)) for k in (kappa, D)]
    side_values = list(dict.fromkeys(map(to_sympy, theorem.list_side_values(D))))
    ratio = sympy.Max(*ratios, evaluate=False)
    relations = [*(sympy.Le(x, sympy.S.Half) for x in side_values), *(sympy.Lt(x, 1) for x in dict.fromkeys(ratios))]
    conditions = tuple(relation for relation in relations if relation is not sympy.true)
    constraints = (to_sympy(x.value) for part in (model, series) for x in part._iterate_constraints())
    scale = to_sympy(theorem.moment_envelope.scale)
    # A scale that depends on the parameters must not outgrow the constant either.
    small_values = [*side_values, *ratios, *(scale * x for x in ratios if scale.free_symbols)]
    corollary = _CorollaryBuilder([*constraints, to_sympy(D - 1)]).build_conditions(small_values, _make_constant(model))
    sharp_ratio = to_sympy(theorem.list_ratio_terms(D)[0]) if theorem.is_sharp and factored != 0 else None
    upper = scale * theorem.kappa * ratio / (1 - ratio) ** 2
    return Bound(model, upper, conditions, sharp_ratio, corollary, theorem.assumptions, theorem)
