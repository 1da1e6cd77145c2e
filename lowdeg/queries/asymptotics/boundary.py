"""The phase boundary: the exponents at which the excess changes from bounded to growing."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from typing import Any, NamedTuple

from lowdeg._engines.tropical import Growth
from lowdeg._expressions import get_free_names
from lowdeg._numeric import (
    Form,
    Region,
    Vector,
    combine_to_zero,
    merge_regions,
    negate_form,
    normalize_form,
    project_region,
    subtract_forms,
    subtract_regions,
)
from lowdeg._parameters import Number, format_value, is_infinite, parse_exact_number
from lowdeg._rings import Rows
from lowdeg._rings.power_laws import split_into_chambers
from lowdeg.errors import LowdegError, suggest_name
from lowdeg.models.base import Model
from lowdeg.queries.asymptotics.classification import Decision, GrowingScaling
from lowdeg.queries.asymptotics.exponent import ExponentSpace, Scaling, build_scaling
from lowdeg.queries.requests import collect_parameter_values
from lowdeg.series.base import Caution, RarityCondition, SupportsDiagnostics

_BEHAVIOR_TEXTS = {
    "grows": "grows at every {} that the model accepts",
    "bounded": "is bounded at every {} that the model accepts",
    "mixed": "is bounded at some {} and grows at others, but changes only across values that the model refuses",
    "undecided": "is undecided at some {}, where the upper and lower bounds do not meet",
}


def _format_where(region: Any) -> str:
    return f" where {region}" if region.free_symbols else ""


@dataclass(frozen=True, repr=False)
class Piece:
    """One linear piece of a boundary. It unpacks as (expression, region)."""

    parameter: str
    expression: Any
    region: Any
    """SymPy inequalities in the other named exponents."""
    bounded_above: bool
    """Whether the excess is bounded just above the boundary, and grows below it. If False, the reverse holds."""
    rows: Rows
    """The Hermite degrees of the rows in the leading term of lowest degree whose exponent is zero here."""
    source: str
    """The description of that term."""
    rare_region: Any
    """The part of `region` where that term is driven by a rare event; SymPy's `false` if there is none."""
    warning: Caution | None
    """The description of `rare_region`, unless it is empty."""

    def __iter__(self) -> Iterator[Any]:
        return iter((self.expression, self.region))

    def __repr__(self) -> str:
        bounded, grows = ("above", "below") if self.bounded_above else ("below", "above")
        return (
            f"{self.parameter} = {self.expression} {_format_where(self.region)}".rstrip() + "\n"
            f"  the excess is bounded {bounded} it and grows {grows} it, through {self.source}"
        ) + (f"\n  warning, {self.warning}" if self.warning else "")


class UncoveredRegion(NamedTuple):
    """Values of the other named exponents for which the boundary has no piece."""

    region: Any
    behaviour: str
    """The excess over the solved exponent's range: "grows", "bounded", "mixed" if that range has a gap, or
    "undecided" if the bounds at a growing degree do not meet."""


@dataclass(frozen=True, repr=False)
class Boundary:
    """The pieces, the one nearest to zero exponents first. `expression` and `region` are those of the first."""

    pieces: tuple[Piece, ...]
    uncovered: tuple[UncoveredRegion, ...]
    """With the pieces' regions, these cover all that the model accepts, up to their boundaries."""

    @property
    def expression(self) -> Any:
        return self.pieces[0].expression

    @property
    def region(self) -> Any:
        return self.pieces[0].region

    def __repr__(self) -> str:
        notes = (
            f"no boundary{_format_where(region)}\n  the excess {_BEHAVIOR_TEXTS[key].format(self.pieces[0].parameter)}"
            for region, key in self.uncovered
        )
        return "\n".join([*map(repr, self.pieces), *notes])


def _restrict_to_facet(forms: Iterable[Form], facet: Vector, index: int) -> list[Vector]:
    """Restrict `forms` to the hyperplane where `facet` vanishes, by eliminating coordinate `index`."""
    oriented_facet = facet if facet[index] > 0 else negate_form(facet)
    return [combine_to_zero(form, form[index], oriented_facet, oriented_facet[index]) for form in forms]


def _find_bounded_region(growth: Growth) -> Region | None:
    # A term whose exponent is identically 0 is bounded, and so adds no constraint.
    return growth.region.intersect_half_spaces(negate_form(form) for form in growth.leaders if any(form))


def _find_boundary_facets(growths: list[Growth], index: int) -> Iterator[tuple[Vector, Region, Rows]]:
    """Yield each facet of the bounded set beyond which a term grows, with the facet's extent and that term's rows."""
    pairs = [(growth, _find_bounded_region(growth)) for growth in growths]
    growing_facets = {
        facet
        for growth, bounded in pairs
        for facet in growth.region.facets
        if bounded is None or facet not in bounded.facets
    }
    for growth, bounded in ((growth, bounded) for growth, bounded in pairs if bounded is not None):
        for facet in bounded.facets:
            terms = [rows[0] for form, rows in growth.leaders.items() if normalize_form(negate_form(form)) == facet]
            is_domain_edge = facet in growth.region.facets and normalize_form(negate_form(facet)) not in growing_facets
            if terms and facet[index] and not is_domain_edge:
                constraints = _restrict_to_facet((x for x in bounded.constraints if x != facet), facet, index)
                if (extent := Region.from_dimension(len(facet)).intersect_half_spaces(constraints)) is not None:
                    yield facet, extent, min(terms, key=sum)


def _compute_l1_norm(point: Vector) -> Fraction:
    return Fraction(sum(map(abs, point[1:])), point[0])


def _compute_origin_distances(region: Region) -> tuple[Fraction, Fraction]:
    """Return the distances from the origin to the nearest vertex (0 if in the closure) and to an interior point."""
    contains_origin = all(form[0] >= 0 for form in region.constraints)
    distance = Fraction(0) if contains_origin else min(_compute_l1_norm(ray) for ray, _ in region.rays if ray[0])
    return distance, _compute_l1_norm(region.inner_point)


def _solve_condition(scaling: Scaling, condition: RarityCondition, domain: list[Region]) -> Iterator[list[Form]]:
    """Yield the constraints of each convex subset of `domain` in which `condition` holds."""
    for chamber, exponents in split_into_chambers(
        scaling.parser.parse_ratios([x for pair in condition for x in pair]), domain
    ):
        for larger in product(*exponents[1::2]):
            margins = (subtract_forms(b, a) for smaller, b in zip(exponents[::2], larger, strict=True) for a in smaller)
            yield [*chamber.constraints, *margins]


def _build_piece(
    scaling: Scaling, domain: list[Region], index: int, facet: Vector, extent: Region, rows: Rows
) -> Piece:
    import sympy

    series = scaling.series
    conditions, reason = series.list_rarity_conditions(rows) if isinstance(series, SupportsDiagnostics) else ([], "")
    constraints = (forms for condition in conditions for forms in _solve_condition(scaling, condition, domain))
    # A piece may lie on the boundary between two chambers, whose shared constraint then vanishes on it.
    subregions = (
        extent.intersect_half_spaces(
            _restrict_to_facet((x for x in forms if x not in (facet, negate_form(facet))), facet, index)
        )
        for forms in constraints
    )
    rare_region = sympy.Or(*map(scaling.convert_region, merge_regions([x for x in subregions if x is not None])))
    region, warning = scaling.convert_region(extent), None
    if rare_region != sympy.false:
        where = "on all of this piece" if rare_region == region else f"where {rare_region}"
        warning = Caution("rare event", f"{where}, {reason}")
    name, source = scaling.parser.symbols[index - 1], series._describe_term(rows)
    return Piece(name, scaling.solve_form(facet, index), region, facet[index] > 0, rows, source, rare_region, warning)


def _find_uncovered(
    space: ExponentSpace, index: int, covered: list[Region], *region_sets: Iterable[Region | None]
) -> tuple[UncoveredRegion, ...]:
    """Classify the rest of the domain by the projections of the bounded, the growing and the undecided set."""
    bounded, growing, undecided = (
        subtract_regions((project_region(region, index) for region in regions if region is not None), covered)
        for regions in region_sets
    )
    bounded, growing = subtract_regions(bounded, undecided), subtract_regions(growing, undecided)
    only_bounded = subtract_regions(bounded, growing)
    classes = subtract_regions(growing, bounded), only_bounded, subtract_regions(bounded, only_bounded), undecided
    return tuple(
        UncoveredRegion(space.convert_region(region), behavior)
        for behavior, regions in zip(_BEHAVIOR_TEXTS, classes, strict=True)
        for region in _merge_overlapping_regions(regions)
    )


def _merge_overlapping_regions(regions: list[Region]) -> list[Region]:
    """Return fewer convex regions with the same union, and a single one if that union is convex."""
    facets = {facet for region in regions for facet in region.facets}
    shared = (x for x in sorted(facets) if all(y.intersect_half_spaces([negate_form(x)]) is None for y in regions))
    if regions and (hull := Region.from_dimension(regions[0].size).intersect_half_spaces(shared)):
        return merge_regions(regions) if subtract_regions([hull], regions) else [hull]
    return []


def _solve_growing_boundary(scaling: GrowingScaling, name: str) -> Boundary:
    """Return the facets at which a cell that is proved bounded meets one that is proved divergent."""
    import sympy

    index, cells = _find_symbol_index(scaling, name), scaling.partition_exponents()
    bounded, growing, undecided = (
        [(region, decision) for region, decision in cells if decision.verdict in verdicts]
        for verdicts in (("vanishing", "bounded"), ("divergent",), ("undecided",))
    )
    extents: dict[Vector, list[tuple[Region, Decision]]] = {}
    for (lower_cell, _), (upper_cell, decision) in product(bounded, growing):
        for facet in (x for x in lower_cell.facets if x[index] and negate_form(x) in upper_cell.facets):
            others = (x for x in (*lower_cell.facets, *upper_cell.facets) if x not in (facet, negate_form(facet)))
            if extent := Region.from_dimension(len(facet)).intersect_half_spaces(
                _restrict_to_facet(others, facet, index)
            ):
                extents.setdefault(facet, []).append((extent, decision))
    merged = [(facet, x) for facet, items in extents.items() for x in _merge_overlapping_regions([y for y, _ in items])]
    if not merged:
        verdicts = sorted({decision.verdict for _, decision in cells} - {"invalid"})
        reason = f"the verdicts that occur are: {', '.join(verdicts)}" if verdicts else cells[0][1].template
        raise LowdegError(f"no boundary in {name} is proved for this degree; {reason}")
    assumptions, pieces = scaling.theorem.assumptions, []
    warning = Caution("assumption", f"this rests on {' and '.join(assumptions)}") if assumptions else None
    for facet, extent in sorted(merged, key=lambda item: _compute_origin_distances(item[1])):
        decision = next(decision for part, decision in extents[facet] if extent.intersect_half_spaces(part.facets))
        expression, region = scaling.solve_form(facet, index), scaling.convert_region(extent)
        rows = (decision.row_degree,) if decision.row_degree else ()
        pieces.append(Piece(name, expression, region, facet[index] > 0, rows, decision.source, sympy.false, warning))
    region_sets = ([region for region, _ in group] for group in (bounded, growing, undecided))
    return Boundary(tuple(pieces), _find_uncovered(scaling, index, [extent for _, extent in merged], *region_sets))


def _find_symbol_index(space: ExponentSpace, name: str) -> int:
    if name not in (symbols := space.parser.symbols):
        raise LowdegError(
            f"{format_value(name)} is not a named exponent of the scaling{suggest_name(name, symbols)}; "
            f"solve for one that is, such as beta in d='{space.parser.growing}**beta'"
        )
    return 1 + symbols.index(name)


def boundary(
    model: Model,
    parameter: str,
    *,
    D: Number = None,
    growing: str = "n",
    params: Mapping[str, Number] | None = None,
    **values: Number,
) -> Boundary:
    """Return the values of the named exponent `parameter` at which the excess changes from bounded to growing.

    `D` is a constant, or grows like "n**delta" or "log(n)**2". At a growing degree a piece is returned only where a
    proved upper bound meets a proved lower bound, and a named exponent may be that of a logarithm. `growing`, `params`
    and the keywords are as in `exponent`.

    >>> import lowdeg as ld
    >>> family = ld.PlantedDirection(ld.SparseRademacher("rho"), ld.Sphere("d"), "n")
    >>> ld.boundary(family, "beta", D=12, rho="n**-alpha", d="n**beta")
    beta = alpha + 1/2  where (alpha > 0) & (alpha < 1/2)
      the excess is bounded above it and grows below it, through 1 row of degree 4
    beta = 5*alpha/3 + 1/6  where alpha > 1/2
      the excess is bounded above it and grows below it, through 1 row of degree 12
      warning, rare event: where alpha > 1, the effective number of rows behind this term, n b_j / E x^(2j), tends to 0
    """
    if D is None:
        raise LowdegError("no value for the degree D; give one, such as D=12 or D='n**delta'")
    if not is_infinite(D) and get_free_names(parse_exact_number(D, "D")):
        values = collect_parameter_values([model], params, values, options=("growing", "parameter"))
        return _solve_growing_boundary(GrowingScaling(model, D, values, str(growing)), str(parameter))
    scaling, name = build_scaling(model, D, growing, params, values), str(parameter)
    index, growths = _find_symbol_index(scaling, name), scaling.compute_growth()
    if facets := sorted(_find_boundary_facets(growths, index), key=lambda item: _compute_origin_distances(item[1])):
        pieces = tuple(_build_piece(scaling, [growth.region for growth in growths], index, *item) for item in facets)
        growing_regions = (growth.region.intersect_half_spaces([form]) for growth in growths for form in growth.leaders)
        region_sets = map(_find_bounded_region, growths), growing_regions, ()
        return Boundary(pieces, _find_uncovered(scaling, index, [extent for _, extent, _ in facets], *region_sets))
    if not any(growth.leaders for growth in growths):
        reason = "the excess is exactly zero; raise D"
    elif not any(map(_find_bounded_region, growths)):
        reason = "the excess grows throughout the range that the model accepts"
    elif all(_find_bounded_region(growth) == growth.region for growth in growths):
        reason = "the excess is bounded throughout the range that the model accepts"
    else:
        reason = "only the other named exponents decide whether the excess grows"
    raise LowdegError(f"there is no boundary in {name} at D = {scaling.D}: {reason}")
