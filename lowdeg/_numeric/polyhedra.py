"""Exact open convex polyhedra by the double description method, and their unions up to sets of measure zero.

A linear form c_0 + c_1 x_1 + ... is the tuple of its coefficients. A region is stored as a cone in (1, x_1, ...), both
by its constraints and by the lines and rays that span it, so no query needs a linear program.
"""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import combinations, product
from operator import add, mul, sub

type Form = tuple[int | Fraction, ...]
type Vector = tuple[int, ...]


def add_forms(left: Form, right: Form) -> Form:
    return tuple(map(add, left, right))


def subtract_forms(left: Form, right: Form) -> Form:
    return tuple(map(sub, left, right))


def negate_form(form: Form) -> Form:
    return tuple(-x for x in form)


def evaluate_form(form: Form, point: Form) -> int | Fraction:
    return sum(map(mul, form, point))  # type: ignore[no-any-return]


def normalize_form(form: Form) -> Vector:
    """Return the positive multiple of `form` whose entries are coprime integers."""
    scale = math.lcm(*(x.denominator for x in form))
    integers = [int(x * scale) for x in form]
    divisor = math.gcd(*integers) or 1
    return tuple(x // divisor for x in integers)


def combine_to_zero(first: Form, first_value: int | Fraction, second: Form, second_value: int | Fraction) -> Vector:
    """Return the combination of `first` and `second` with value 0. `first` has the sign of `second_value` in it."""
    return normalize_form(tuple(second_value * a - first_value * b for a, b in zip(first, second, strict=True)))


@dataclass(frozen=True)
class Region:
    """The points where every constraint is positive. It is never empty."""

    size: int
    constraints: tuple[Vector, ...]
    lines: tuple[Vector, ...]
    rays: tuple[tuple[Vector, int], ...]
    """Each ray, with a bit mask of the constraints that vanish on it."""

    @classmethod
    def from_dimension(cls, size: int) -> Region:
        """Return the entire space whose forms have `size` coefficients."""
        first, *others = (tuple(int(i == j) for j in range(size)) for i in range(size))
        return cls(size, (first,), tuple(others), ((first, 0),))

    def _intersect_half_space(self, form: Vector) -> Region | None:
        bit, constraints = 1 << len(self.constraints), (*self.constraints, form)
        for line in self.lines:
            if slope := evaluate_form(form, line):
                ray, ray_value = (line, slope) if slope > 0 else (normalize_form(negate_form(line)), -slope)
                lines = (
                    combine_to_zero(x, evaluate_form(form, x), ray, ray_value) for x in self.lines if x is not line
                )
                rays = (
                    (combine_to_zero(x, evaluate_form(form, x), ray, ray_value), mask | bit) for x, mask in self.rays
                )
                return Region(self.size, constraints, tuple(lines), (*rays, (ray, bit - 1)))
        values = [evaluate_form(form, ray) for ray, _ in self.rays]
        if max(values) <= 0:
            return None
        if min(values) >= 0:
            return self
        ray_values = list(zip(self.rays, values, strict=True))
        new_rays = [(ray, mask if value else mask | bit) for (ray, mask), value in ray_values if value >= 0]
        for (inner, inner_mask), high in ray_values:
            for (outer, outer_mask), low in ray_values if high > 0 else ():
                shared = inner_mask & outer_mask
                # Two rays span an edge when no third lies on all the constraints that they share.
                if low < 0 and sum(mask & shared == shared for _, mask in self.rays) == 2:
                    new_rays.append((combine_to_zero(outer, low, inner, high), shared | bit))
        return replace(self, constraints=constraints, rays=tuple(new_rays))

    def intersect_half_spaces(self, forms: Iterable[Form]) -> Region | None:
        """Return the subregion where every one of `forms` is positive, or None if it is empty."""
        region = self
        for form in forms:
            if (piece := region._intersect_half_space(normalize_form(form))) is None:
                return None
            region = piece
        return region

    def split(self, form: Form) -> list[Region]:
        """Return the nonempty subregions where `form` is positive and where it is negative."""
        return [
            piece
            for half_space in (form, negate_form(form))
            if (piece := self.intersect_half_spaces([half_space])) is not None
        ]

    @cached_property
    def facets(self) -> tuple[Vector, ...]:
        """The constraints that are not redundant."""
        incident_rays = [
            {ray for ray, mask in self.rays if mask >> index & 1} for index in range(len(self.constraints))
        ]
        facet_mask = (not any(rays_on_facet < other for other in incident_rays) for rays_on_facet in incident_rays)
        return tuple(form for form, is_facet in zip(self.constraints, facet_mask, strict=True) if is_facet)

    def _sum_rays(self, rays: Iterable[Vector]) -> Vector:
        return tuple(map(sum, zip((0,) * self.size, *rays, strict=True)))

    @property
    def inner_point(self) -> Vector:
        """Homogeneous coordinates (w, w x_1, ...) of an interior point x, with w > 0."""
        return self._sum_rays(ray for ray, _ in self.rays)

    def contains(self, point: Vector) -> bool:
        return all(evaluate_form(form, point) > 0 for form in self.constraints)

    def _build_epigraph(self, forms: Iterable[Form]) -> Region:
        """Return the region of points (x, t) with t above every one of `forms` at x."""
        lifted = Region(
            self.size + 1,
            tuple((*form, 0) for form in self.constraints),
            (*((*line, 0) for line in self.lines), (0,) * self.size + (1,)),
            tuple(((*ray, 0), mask) for ray, mask in self.rays),
        )
        region = lifted.intersect_half_spaces((*negate_form(form), 1) for form in forms)
        assert region is not None
        return region

    def find_maximal_forms(self, forms: Collection[Form], with_ties: bool = False) -> list[Form]:
        """Return the forms that exceed all others somewhere. `with_ties` adds those that at best equal the maximum."""
        if self.size == 1 or len(forms) <= 1:
            return [max(forms)] if forms else []
        # Starting from the largest form at one point makes most later constraints redundant.
        point = self.inner_point
        ordered = sorted(forms, key=lambda form: -evaluate_form(form, point))
        epigraph = self._build_epigraph(ordered)
        lifted = {form: normalize_form((*negate_form(form), 1)) for form in ordered}
        if not with_ties:
            return [form for form in ordered if lifted[form] in epigraph.facets]
        return [
            form
            for form in ordered
            if self.contains(
                self._sum_rays(ray[:-1] for ray, _ in epigraph.rays if not evaluate_form(lifted[form], ray))
            )
        ]


def project_region(region: Region, index: int) -> Region:
    """Return `region` with coordinate `index` unconstrained, by Fourier-Motzkin elimination."""
    pairs = ((upper, lower) for upper, lower in product(region.facets, repeat=2) if upper[index] < 0 < lower[index])
    forms = [form for form in region.facets if not form[index]]
    forms += [combine_to_zero(upper, upper[index], lower, lower[index]) for upper, lower in pairs]
    projection = Region.from_dimension(region.size).intersect_half_spaces(forms)
    assert projection is not None
    return projection


def subtract_regions(regions: Iterable[Region], removed: Iterable[Region]) -> list[Region]:
    """Return regions that cover the points of `regions` that are in none of `removed`."""
    remaining = list(regions)
    for other in removed:
        pieces: list[Region | None] = []
        for region in remaining:
            if region.intersect_half_spaces(other.facets) is None:
                pieces.append(region)
            else:
                pieces += (
                    region.intersect_half_spaces([*other.facets[:i], negate_form(x)])
                    for i, x in enumerate(other.facets)
                )
        remaining = [piece for piece in pieces if piece is not None]
    return remaining


def merge_regions(regions: Sequence[Region]) -> list[Region]:
    """Replace any two of `regions` whose union is convex by that union, until no such pair remains."""
    for pair in combinations(regions, 2):
        shared = (
            x for a, b in (pair, pair[::-1]) for x in a.facets if b.intersect_half_spaces([negate_form(x)]) is None
        )
        envelope = Region.from_dimension(pair[0].size).intersect_half_spaces(shared)
        assert envelope is not None
        if not subtract_regions([envelope], pair):
            return merge_regions([envelope, *(region for region in regions if region not in pair)])
    return list(regions)
