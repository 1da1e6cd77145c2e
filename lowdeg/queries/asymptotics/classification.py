"""Whether the excess vanishes, stays bounded or diverges under a scaling in powers, logarithms and constants.

At a constant degree the finite sum is expanded exactly. At a growing degree, boundedness comes from the theorem in
`series.overlap.theorem`, and divergence from one term of the sum: i rows of degree j give m_(ij) C(n, i) b_j^i, and
C(n, i) >= (e (n - i) / i)^i / (e sqrt(i)). Where neither applies, the verdict is "undecided".
"""

import textwrap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial, reduce
from html import escape
from typing import NamedTuple

from lowdeg._expressions import (
    Count,
    Parameter,
    apply_operation,
    combine,
    format_expression,
    get_free_names,
    list_nodes,
    to_exact,
)
from lowdeg._expressions.latex import format_latex
from lowdeg._numeric import Region
from lowdeg._parameters import Number, is_infinite, parse_count, resolve_bindings
from lowdeg._rings import LEADING_ORDER_RING, raise_by_squaring
from lowdeg._rings.asymptotic import (
    AsymptoticRing,
    Order,
    SplitRequired,
    UndeterminedExpansion,
    add_orders,
    find_dominant_level,
)
from lowdeg._rings.power_laws import PowerLawParser
from lowdeg._support.latex_text import escape_latex
from lowdeg.errors import LowdegError
from lowdeg.laws.envelope import E
from lowdeg.models.base import Model
from lowdeg.priors.envelope import MomentLowerBound
from lowdeg.queries.asymptotics.bound import build_model_theorem
from lowdeg.queries.asymptotics.exponent import ExponentSpace
from lowdeg.queries.requests import collect_parameter_values
from lowdeg.series.overlap.diagnostics import check_sampling_noise

_MAX_EXPANDED_DEGREE = 100
_MAX_CELL_COUNT = 2000


class Decision(NamedTuple):
    verdict: str
    """A verdict of `Classification`, or "invalid" if the scaling leaves the model's domain."""
    template: str
    """The reason, with {} for the leading term of each of `values`."""
    values: tuple[Parameter, ...] = ()
    source: str = ""
    """The terms that diverge, in words."""
    row_degree: int | None = None
    uses_envelopes: bool = False


class GrowingScaling(ExponentSpace):
    """A model and a degree as expressions in the parameter `growing`, whose exponents may hold free names."""

    def __init__(self, model: Model, D: Number, given: Mapping[str, Number], growing: str) -> None:
        if growing in given or "D" in given:
            raise LowdegError(f"{growing} grows and D is the degree, so neither takes another value; see growing=")
        if D is None or is_infinite(D):
            raise LowdegError("a scaling needs a finite degree, such as D=12 or D='log(n)**2'")
        names, counts = {*model.free_parameters, "D"}, {*model._get_count_parameters(), "D"}
        values = resolve_bindings({**given, "D": D}, names, counts, complete=False)
        self.model, self.D = model._bind_parameters(values), parse_count(values["D"], "D", at_least=0)
        self.theorem, self.series = build_model_theorem(self.model), self.model._build_series()
        if (mu := self.theorem.mu) and not mu.free_parameters and (noise := check_sampling_noise(mu, 32)):
            raise LowdegError(f"a verdict depends on which weights are exactly zero. {noise.text} Use an exact law")
        expressions = [
            to_exact(self.D),
            *(x for part in (self.model, self.series) for _, x in part._iterate_expressions()),
        ]
        if not any(growing in get_free_names(x) for x in expressions):
            raise LowdegError(f"nothing in {self.model} depends on {growing}; name the one that grows with growing=")
        self.parser = PowerLawParser(growing, expressions)
        self._expressions = expressions
        self._counts = [x for x in list_nodes(expressions) if x.operation == "round" and x.names]
        self._constraints = [x for part in (self.model, self.series) for x in part._iterate_constraints()]

    def _check_domain(self, ring: AsymptoticRing) -> Decision | None:
        for count in self._counts:
            if ring.find_sign(count.operands[0]) <= 0 or not _is_growing(ring, count.operands[0]):
                return Decision(
                    "invalid", f"the count {count.operands[0]} must grow with {self.parser.growing}, or be a number"
                )
        for expression in self._expressions:
            ring.find_order(expression)
        for value, is_strict in self._constraints:
            if get_free_names(value) and ring.find_sign(value) < is_strict:
                relation = ">" if is_strict else ">="
                return Decision("invalid", f"the scaling violates {value} {relation} 0 as {self.parser.growing} grows")
        return None

    def _decide_constant_degree(self, ring: AsymptoticRing, D: int) -> Decision:
        """Find the order of each term in (max, +) arithmetic, where None stands for zero."""

        def multiply_series(left: list[Order | None], right: list[Order | None]) -> list[Order | None]:
            return [
                max((add_orders(a, b) for a, b in zip(left, right[k::-1], strict=False) if a and b), default=None)
                for k in range(D + 1)
            ]

        (first, n), (prior, _) = self.series._get_factors()
        # Choosing i of n rows contributes n^i while n grows. A constant n only limits i.
        scale, count = (1, min(n, D)) if isinstance(n, int) else (n, D)
        weights = [ring.find_order(scale * x) for x in first._compute_coefficients(D, LEADING_ORDER_RING)[1:]]
        for j in first._list_zero_degrees(D):
            weights[j - 1] = None
        power = raise_by_squaring([ring.constant_order, *weights], count or 1, multiply_series)
        moments = prior._compute_coefficients(D, LEADING_ORDER_RING)
        orders = {
            k: add_orders(c, m) for k in range(1, D + 1) if (c := power[k]) and (m := ring.find_order(moments[k]))
        }
        if not orders:
            return Decision("vanishing", f"every term up to degree {D} is exactly zero")
        degree = max(orders, key=orders.__getitem__)
        verdict = ("vanishing", "bounded", "divergent")[1 + ring.compare_orders(orders[degree])]
        template = (
            f"the excess is a sum of {D} nonnegative terms, and the largest, of degree {degree}, has the exact "
            f"order {{}}"
        )
        return Decision(verdict, template, (ring.build_monomial(orders[degree]),))

    def _apply_upper_bound(self, ring: AsymptoticRing) -> Decision:
        theorem, D = self.theorem, to_exact(self.D)
        for value in theorem.list_side_values(D):
            if ring.compare_limit(value, Fraction(1, 2)) >= 0:
                return Decision("undecided", "the upper bound needs R*D**gamma*r(D) <= 1/2, but that is ~ {}", (value,))
        summands = [theorem.list_ratio_terms(k) for k in (Fraction(theorem.kappa), D)]
        ratios = [sum(terms, Fraction(0)) for terms in summands]
        for terms, ratio in zip(summands, ratios, strict=True):
            # Summands are compared with 1 and not with each other, which would split the exponents needlessly.
            if (
                any(_is_growing(ring, x) for x in terms)
                or ring.compare_limit(sum(x for x in terms if not _is_vanishing(ring, x)), 1) >= 0
            ):
                return Decision("undecided", "the upper bound needs s < 1, but s ~ {}", (ratio,))
        scale = theorem.moment_envelope.scale * theorem.kappa
        signs = [_is_growing(ring, scale * x) - _is_vanishing(ring, scale * x) for terms in summands for x in terms]
        if max(signs) > 0:
            return Decision("undecided", "the upper bound grows, as the prior's envelope has the factor {}", (scale,))
        template = (
            f"for all large {self.parser.growing}, the conditions of derive_bound hold, so the excess is at most "
            f"{{}}*s/(1 - s)**2 with s = max(s({theorem.kappa}), s(D)), where s({theorem.kappa}) ~ {{}} and s(D) ~ {{}}"
        )
        return Decision("bounded" if max(signs) == 0 else "vanishing", template, (scale, *ratios), uses_envelopes=True)

    def _list_total_degrees(
        self, ring: AsymptoticRing, bound: MomentLowerBound, has_many_rows: bool
    ) -> Iterator[Parameter]:
        """Yield growing total degrees for a term: the largest allowed, and those that suit the dimension."""
        theorem = self.theorem
        caps = [to_exact(self.D), *([to_exact(theorem.n) / 2] if has_many_rows and theorem.mu else [])]
        caps += [to_exact(bound.max_order) / theorem.stride] if bound.max_order is not None else []
        largest = reduce(partial(apply_operation, "min"), caps)
        dimension = to_exact(theorem.prior.dimension or 1)
        for cap in (largest, dimension, combine("log", dimension)) if get_free_names(dimension) else (largest,):
            if _is_growing(ring, degree := apply_operation("min", largest, cap)):
                yield degree

    def _iterate_lower_bounds(self, ring: AsymptoticRing) -> Iterator[Decision]:
        """Yield a decision for each family of terms, with the verdict "divergent" if the family proves that."""
        theorem, bounds = self.theorem, self.theorem.prior._list_moment_lower_bounds()
        stride, n = theorem.stride, to_exact(theorem.n)
        # With named exponents only the first two weights are tried, as each further degree adds hyperplanes.
        weights = list(theorem.weights.items())[: 2 if self.parser.symbols else None]
        has_many_rows = theorem.mu is None or not isinstance(theorem.n, int)

        def try_rows(j: int, weight: Parameter, bound: MomentLowerBound) -> Iterator[Decision]:
            source = f"many rows of degree {j}" if theorem.mu else "terms of high degree"
            for k in self._list_total_degrees(ring, bound, True):
                base = (
                    E
                    * ((n * j / k - 1) if theorem.mu else 1 / k)
                    * weight
                    * bound.compute_base(stride * k) ** (stride * j)
                )
                template = (
                    f"with {bound.text}, the term of degree k ~ {{}} from i = k{f'/{j}' * (j > 1)} "
                    f"{'rows' if theorem.mu else 'factors'} is at least "
                    "{}*L**i/(e*sqrt(i)), where L ~ {}"
                )
                yield Decision(
                    _get_verdict(_is_power_divergent(ring, base, k, bound.scale)),
                    template,
                    (k, bound.scale, base),
                    source,
                    j,
                )
            if bound.max_order is None:
                base = n * weight * bound.compute_base(Fraction(1)) ** (stride * j)
                if has_many_rows:
                    diverges = _is_eventually_large(ring, base, bound.scale)
                else:
                    diverges = any(
                        _is_growing(ring, bound.scale * base**i) for i in (1, 2) if i <= n and i * j * stride % 2 == 0
                    )
                template = (
                    f"with {bound.text}, a constant number i of rows of degree {j} gives a term of order at "
                    f"least {{}}*L**i, where L ~ {{}}"
                )
                yield Decision(_get_verdict(diverges), template, (bound.scale, base), source, j)

        def try_high_degree_rows(bound: MomentLowerBound) -> Iterator[Decision]:
            for mass, square in theorem.mu._list_component_scales() if theorem.mu else ():
                # For even j, He_j(x) >= x^j / 2 - const, so b_j is at least of order mass^2 square^j if that grows.
                if _is_eventually_large(ring, square, mass):
                    degrees = [
                        k
                        for k in self._list_total_degrees(ring, bound, True)
                        if _is_power_divergent(ring, Fraction(2), k, bound.scale)
                    ]
                    for k in [*degrees, *([Fraction(1)] if bound.max_order is None else [])]:
                        base, offset = square * bound.compute_base(stride * k) ** stride, n * mass**2 / k
                        offset *= 1 if get_free_names(k) else bound.scale
                        template = (
                            f"with {bound.text}, a term of total degree of order {{}} from rows of one large "
                            f"even degree j is at least "
                            "a power of a quantity of order {}*L**j, where L ~ {}"
                        )
                        verdict = _get_verdict(_is_eventually_large(ring, base, offset))
                        yield Decision(verdict, template, (k, offset, base), "rows of one large constant degree")
            if theorem.mu and (lower_envelope := theorem.mu._get_lower_envelope()):
                scale, ratio, gamma = lower_envelope
                for j in self._list_total_degrees(ring, bound, False):
                    base = ratio * combine("**", j, gamma) * bound.compute_base(stride * j) ** stride
                    template = (
                        f"with {bound.text}, one row of even degree j ~ {{}} gives a term of at least "
                        f"{{}}*L**j, where L ~ {{}}"
                    )
                    verdict = _get_verdict(_is_power_divergent(ring, base, j, scale * bound.scale))
                    yield Decision(verdict, template, (j, n * scale * bound.scale, base), "one row of growing degree")

        attempts = [partial(try_rows, *weights[0], bound) for bound in bounds]
        attempts += [partial(try_high_degree_rows, bound) for bound in bounds]
        for attempt in [*attempts, *(partial(try_rows, *pair, bound) for pair in weights[1:] for bound in bounds)]:
            with suppress(UndeterminedExpansion):
                yield from attempt()

    def decide(self, ring: AsymptoticRing) -> Decision:
        try:
            if invalid := self._check_domain(ring):
                return invalid
            if isinstance(self.D, int) and self.D <= _MAX_EXPANDED_DEGREE:
                return self._decide_constant_degree(ring, self.D)
            upper = self._apply_upper_bound(ring)
        except UndeterminedExpansion as error:
            return Decision("undecided", str(error))
        if upper.verdict != "undecided":
            return upper
        if isinstance(self.D, int):
            head = self._decide_constant_degree(ring, _MAX_EXPANDED_DEGREE)
            return (
                head._replace(template=f"up to degree {_MAX_EXPANDED_DEGREE}, {head.template}")
                if head.verdict == "divergent"
                else upper
            )
        first = None
        for lower in self._iterate_lower_bounds(ring):
            if lower.verdict == "divergent":
                return lower._replace(template=f"{lower.template}; this tends to infinity")
            first = first or lower
        if first is None:
            return upper._replace(template=f"{upper.template}, and the prior gives no lower bound")
        return Decision(
            "undecided", f"{upper.template}. No lower bound diverges: {first.template}", upper.values + first.values
        )

    def partition_exponents(self) -> list[tuple[Region, Decision]]:
        """Split the space of the named exponents into open cells on which the decision is constant."""
        pending, cells = [Region.from_dimension(len(self.parser.zero))], []
        while pending:
            region = pending.pop()
            try:
                cells.append((region, self.decide(AsymptoticRing(self.parser, region))))
            except SplitRequired as split:
                pending += region.split(split.args[0])
            if len(cells) > _MAX_CELL_COUNT:
                raise LowdegError(
                    f"the scaling splits into over {_MAX_CELL_COUNT} cases; give some named exponents values"
                )
        return cells


def _get_verdict(diverges: bool) -> str:
    return "divergent" if diverges else "undecided"


def _is_growing(ring: AsymptoticRing, value: Parameter) -> bool:
    return (order := ring.find_order(value)) is not None and ring.compare_orders(order) > 0


def _is_vanishing(ring: AsymptoticRing, value: Parameter) -> bool:
    return (order := ring.find_order(value)) is None or ring.compare_orders(order) < 0


def _is_eventually_large(ring: AsymptoticRing, base: Parameter, scale: Parameter) -> bool:
    """Return whether `scale` * `base`^i tends to infinity for a large enough constant i."""
    if not _is_growing(ring, base) or (scale_order := ring.find_order(scale)) is None:
        return False
    return (
        find_dominant_level(ring.find_order(base) or ()) <= find_dominant_level(scale_order)
        or ring.compare_orders(scale_order) >= 0
    )


def _is_power_divergent(ring: AsymptoticRing, base: Parameter, exponent: Parameter, scale: Parameter) -> bool:
    """For a growing `exponent` x, return whether `scale` * `base`^(c x) / x tends to infinity for every c > 0."""
    if ring.compare_limit(base, 1) <= 0:
        return False
    if not _is_growing(ring, 1 / scale):
        return True
    return _is_growing(
        ring, exponent * (combine("log", base) if _is_growing(ring, base) else 1) / combine("log", 1 / scale)
    )


@dataclass(frozen=True, repr=False)
class Classification:
    """The limiting behaviour of the excess under one scaling."""

    model: Model
    D: Count
    verdict: str
    """ "vanishing", "bounded", "divergent" or "undecided". A bounded excess may also vanish."""
    reason: str
    """The inequality that proves the verdict, or the gap between the bounds."""
    assumptions: tuple[str, ...]
    """The envelopes that a subclass stated, if the verdict rests on them."""
    _template: str = field(compare=False)
    _values: tuple[Parameter, ...] = field(compare=False)

    def _describe_status(self) -> str:
        if self.verdict == "undecided":
            return "the bounds do not meet"
        return f"assuming {' and '.join(self.assumptions)}" if self.assumptions else "proved"

    def __repr__(self) -> str:
        return f"{self.verdict} ({self._describe_status()})\n" + textwrap.fill(
            self.reason, 110, initial_indent="  ", subsequent_indent="  "
        )

    def _repr_markdown_(self) -> str:
        text = escape(self._template).replace("*", r"\*").replace("_", r"\_")
        formulas = (f"${format_latex(value)}$" for value in self._values)
        return f"**{self.verdict}** ({escape(self._describe_status())}): {text.format(*formulas)}"

    def _repr_latex_(self) -> str:
        parts = map(escape_latex, self._template.split("{}"))
        formulas = [f"${format_latex(value)}$" for value in self._values]
        return rf"$\textbf{{{self.verdict}}}$: " + "".join(map("".join, zip(parts, [*formulas, ""], strict=True)))


def classify_scaling(
    model: Model, D: Number = None, *, growing: str = "n", params: Mapping[str, Number] | None = None, **values: Number
) -> Classification:
    """Decide whether the excess vanishes, stays bounded or diverges as the parameter `growing` tends to infinity.

    `D` and each keyword give a number, or an expression in powers and logarithms of `growing`. Nothing is fitted or
    sampled: a verdict other than "undecided" follows from the inequality in its `reason`.

    >>> import lowdeg as ld
    >>> family = ld.PlantedDirection(ld.SparseRademacher("rho"), ld.Sphere("d"), "n")
    >>> [classify_scaling(family, "log(n)**2", rho=0.1, d=f"sqrt(n)*log(n)**{c}").verdict for c in (0.9, 1.1)]
    ['divergent', 'vanishing']
    """
    given = collect_parameter_values([model], params, values, options=("growing",))
    scaling = GrowingScaling(model, D, given, str(growing))
    if names := scaling.parser.symbols:
        raise LowdegError(f"no value for the exponent {', '.join(names)}; give one, or solve for it with boundary")
    ring = AsymptoticRing(scaling.parser, Region.from_dimension(1))
    decision = scaling.decide(ring)
    if decision.verdict == "invalid":
        raise LowdegError(decision.template)
    leading_terms = tuple(map(ring.build_leading_expression, decision.values))
    assumptions = scaling.theorem.assumptions if decision.uses_envelopes else ()
    reason = decision.template.format(*map(format_expression, leading_terms))
    return Classification(
        scaling.model, scaling.D, decision.verdict, reason, assumptions, decision.template, leading_terms
    )
