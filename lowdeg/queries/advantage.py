"""The excess of one model at one degree: certified digits with the terms by degree, or proved bounds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from html import escape
from typing import Any, Self, overload

from lowdeg._engines.enclosure import enclose_excess
from lowdeg._engines.planner import Evaluation, evaluate_nearby_terms
from lowdeg._engines.point import compute_reported_values, determine_digits, evaluate_point, has_determined_digits
from lowdeg._numeric import Digits, format_number
from lowdeg._parameters import Number
from lowdeg._support import Progress, track_progress
from lowdeg.laws.sampling_error import WeightError, describe_noise
from lowdeg.models.base import Model
from lowdeg.queries.requests import (
    MAX_DEGREE,
    MAX_ENCLOSED_DEGREE,
    bind_request,
    collect_parameter_values,
    find_row_expansion,
    parse_digits,
    parse_method,
)
from lowdeg.series.base import Degree, Series, describe_estimates

_ENCLOSURE_DIGITS = 15


@dataclass(frozen=True, repr=False)
class Advantage:
    """The degree-D advantage of a model. Each number is an `mpmath.mpf`, correct to `digits` significant digits."""

    model: Model
    """The model with the values that were used."""
    D: Degree
    digits: int
    excess: Digits
    """Adv^2 - 1."""
    squared: Digits
    """Adv^2."""
    value: Digits
    """Adv."""
    certified: bool
    excess_bounds: tuple[Digits, Digits] | None
    """A proved lower and upper bound on the excess; None unless `certified`."""
    terms: Terms = field(compare=False)
    sampling_errors: tuple[WeightError, ...] | None
    """For a law built from samples, each weight with an estimate of its standard error."""
    method: str
    """The name of the method that gave the value."""

    def _format_sections(self) -> tuple[str, list[tuple[str, str]], str]:
        """Return the title, the labeled numbers and the status line."""
        labeled = [("excess (Adv^2 - 1)", self.excess), ("Adv^2", self.squared), ("Adv", self.value)]
        numbers = [(name, format_number(number)) for name, number in labeled]
        status = "exact" if self.excess == 0 else f"{self.digits} significant digits, proved"
        if self.excess == math.inf:
            status = "proved infinite; this alone does not show that any test succeeds"
        if not self.certified:
            has_floats = describe_estimates(self.model._build_series()) == "floats"
            basis = "that float_tolerance determines" if has_floats else "on which quadrature at two precisions agrees"
            status = f"not certified: {self.digits} digits {basis}"
        if self.sampling_errors is not None:
            status += f"; for these very samples. {describe_noise(self.sampling_errors)}"
        return f"{self.model} at D = {self.D}", numbers, status

    def __repr__(self) -> str:
        title, numbers, status = self._format_sections()
        return "\n".join([title, *(f"  {name:<20}{number}" for name, number in numbers), f"  ({status})"])

    def _repr_html_(self) -> str:
        title, numbers, status = self._format_sections()
        style = 'style="text-align: left; overflow-wrap: anywhere"'
        rows = "".join(f"<tr><th {style}>{name}</th><td {style}>{number}</td></tr>" for name, number in numbers)
        return f"<div><code>{escape(title)}</code><table>{rows}</table><small>{status}</small></div>"


def advantage(
    model: Model,
    D: Number,
    *,
    digits: int = 15,
    method: str | None = None,
    params: Mapping[str, Number] | None = None,
    progress: Progress | None = None,
    **values: Number,
) -> Advantage:
    """Compute Adv = max of E_P[f] / sqrt(E_Q[f^2]) over polynomials f of degree at most D, with every digit proved.

    D = `math.inf` gives Adv^2 = 1 + chi^2, which may be infinite. `digits` is the number of significant digits.
    `method` forces "direct", "blocks", "tail_bound" or "infinite"; by default the fastest that applies is used.
    Keywords, or `params`, give the model's free parameters. `progress` is called with the completed fraction.

    >>> import lowdeg as ld
    >>> ld.advantage(ld.PlantedDirection(ld.Rademacher(), ld.Sphere(1000), 10**6), 4, digits=12)
    PlantedDirection(Rademacher(), Sphere(1000), 1e6) at D = 4
      excess (Adv^2 - 1)  0.499001996008
      Adv^2               1.49900199601
      Adv                 1.22433737018
      (12 significant digits, proved)
    """
    values = collect_parameter_values([model], params, values, options=("digits", "method", "progress"))
    model, degree, _ = bind_request(model, D, values)
    digits, series = parse_digits(digits), model._build_series()
    with track_progress(progress):
        ball, digits, method = evaluate_point(series, degree, digits, parse_method(method), allow_fewer=True)
    excess, squared, value = (Digits.from_ball(x, digits) for x in compute_reported_values(ball))
    bounds = (
        (Digits.from_ball(ball, digits + 2, "down"), Digits.from_ball(ball, digits + 2, "up"))
        if series._is_certified
        else None
    )
    terms = Terms(series, max_degree := int(min(degree, MAX_DEGREE)), digits)
    errors = mu._estimate_sampling_errors(max_degree) if (mu := find_row_expansion(series)) else None
    return Advantage(model, degree, digits, excess, squared, value, series._is_certified, bounds, terms, errors, method)


class Terms(Sequence[Digits]):
    """`terms[k]` is the term of degree k in Adv^2, for 0 <= k <= D. Terms are computed on demand and cached."""

    def __init__(self, series: Series, D: int, digits: int) -> None:
        self._series, self._D, self._digits = series, D, digits
        self._cache: dict[int, Digits] = {}

    def __len__(self) -> int:
        return self._D + 1

    @overload
    def __getitem__(self, index: int) -> Digits: ...

    @overload
    def __getitem__(self, index: slice) -> list[Digits]: ...

    def __getitem__(self, index: int | slice) -> Digits | list[Digits]:
        degrees = range(len(self))
        if isinstance(index, slice):
            return [self._compute_term(degree) for degree in degrees[index]]
        if not -len(self) <= index < len(self):
            raise IndexError(f"term index {index} is out of range; the degrees are 0 to {self._D}")
        return self._compute_term(degrees[index])

    def __repr__(self) -> str:
        return f"<terms of degrees 0 to {self._D}, computed on demand>"

    def _evaluate_and_cache_nearby(self, degree: int, bits: int) -> Evaluation:
        terms = evaluate_nearby_terms(self._series, degree, self._D, bits)
        for k, term in terms.items():
            if k not in self._cache and has_determined_digits([term], self._digits):
                self._cache[k] = Digits.from_ball(term, self._digits)
        return Evaluation(terms[degree], "terms")

    def _compute_term(self, degree: int) -> Digits:
        if degree not in self._cache:
            ball = determine_digits(
                self._series, degree, self._digits, partial(self._evaluate_and_cache_nearby, degree)
            ).excess
            self._cache[degree] = Digits.from_ball(ball, self._digits)
        return self._cache[degree]


class Enclosure(tuple[Any, Any]):
    """The pair (lower, upper) of mpfs. If `upper` is infinite, `reason` says why."""

    reason: str | None

    def __new__(cls, bounds: tuple[Any, Any], reason: str | None = None) -> Self:
        pair = super().__new__(cls, bounds)
        pair.reason = reason
        return pair

    @property
    def lower(self) -> Any:
        return self[0]

    @property
    def upper(self) -> Any:
        return self[1]

    def __repr__(self) -> str:
        if self.lower == math.inf:
            return "the excess is infinite (proved)"
        if self.reason is None:
            return f"{self.lower} <= excess <= {self.upper} (proved)"
        return f"{self.lower} <= excess (proved); the upper end is infinite: {self.reason}"


def build_enclosure(series: Series, D: Degree) -> Enclosure:
    lower, upper, reason = enclose_excess(series, D)
    return Enclosure(
        (Digits.from_ball(lower, _ENCLOSURE_DIGITS, "down"), Digits.from_ball(upper, _ENCLOSURE_DIGITS, "up")), reason
    )


def enclose(
    model: Model,
    D: Number,
    *,
    params: Mapping[str, Number] | None = None,
    progress: Progress | None = None,
    **values: Number,
) -> Enclosure:
    """Return proved bounds (lower, upper) on the excess, for D up to 1e30 or infinite.

    They agree to about 15 digits where low degrees dominate the sum. Where high degrees do, only their logarithms
    agree. `params`, `progress` and the keywords are as in `advantage`.

    >>> import lowdeg as ld
    >>> ld.enclose(ld.PlantedDirection(ld.SparseRademacher(1e-10), ld.Sphere(1e35), 1e40), 10**8)
    1.24999999934114e-11 <= excess <= 1.24999999934115e-11 (proved)
    """
    values = collect_parameter_values([model], params, values, options=("progress",))
    model, degree, _ = bind_request(model, D, values, MAX_ENCLOSED_DEGREE)
    with track_progress(progress):
        return build_enclosure(model._build_series(), degree)
