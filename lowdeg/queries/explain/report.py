"""A report on one problem, which separates what is proved, what is conjectured and what is unknown."""

import textwrap
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from html import escape
from itertools import starmap
from typing import Any

from flint import arb

from lowdeg._engines.planner import can_bound_ranges, enclose_terms, evaluate_excess_within_budget
from lowdeg._engines.point import evaluate_point
from lowdeg._engines.symbolic import derive_single_term, write_factored
from lowdeg._expressions import format_expression, has_exact_form, make_symbol
from lowdeg._numeric import ZERO, Digits, format_number, use_precision
from lowdeg._parameters import Description, Number, parse_integer
from lowdeg._rings import EXACT_RING, MAX_SUMMED_DEGREE, CoefficientSequence, compute_multinomial_term
from lowdeg._support import Progress, is_overridden, track_progress, track_stage
from lowdeg.errors import LowdegError, truncate_text
from lowdeg.laws.base import Law
from lowdeg.laws.expansion import find_first_weight_degree
from lowdeg.models.base import Model
from lowdeg.queries.asymptotics.bound import build_model_theorem, derive_bound
from lowdeg.queries.explain.verdict import (
    MAX_COMPARED_DEGREE,
    Gap,
    Line,
    compute_gap,
    describe_finite_degree,
    describe_infinite_degree,
)
from lowdeg.queries.requests import MAX_DEGREE, bind_request, collect_parameter_values, find_row_expansion
from lowdeg.queries.threshold.query import crossings
from lowdeg.series.base import Caution, Degree, Series, SupportsDiagnostics, describe_estimates
from lowdeg.series.overlap.diagnostics import get_weight_budget

_DIGITS, _BITS, _TERM_BITS = 6, 48, 96
_LABEL_WIDTH, _LINE_WIDTH, _MAX_FACTOR_LENGTH = 16, 110, 70


@dataclass(frozen=True, repr=False)
class Explanation:
    """The result of `explain`. It prints as a report, whose (label, text) pairs are in `lines`."""

    model: Model
    D: Degree
    excess: Digits
    certified: bool
    k_star: int | None
    """The degree of the first nonzero Hermite weight; None if none was found, or the model has no law."""
    leading_term: Any
    """The first term made of rows of degree k*, as a SymPy expression; None if there is none."""
    dominant_degree: int | None
    """The degree of the largest term; None if the excess is zero, or D is infinite."""
    passing_degree: int | None
    """The lowest degree at which the excess is above 1; None if none was found."""
    gap: Gap | None
    """The signals at which the excess crosses 1 at D = infinity and at a finite D; None if not computed."""
    warnings: tuple[Caution, ...]
    lines: tuple[Line, ...]

    def _format_title(self) -> str:
        return f"{self.model} at D = {self.D}"

    def __repr__(self) -> str:
        indent = " " * (_LABEL_WIDTH + 2)
        wrapper = textwrap.TextWrapper(_LINE_WIDTH - len(indent), break_long_words=False, break_on_hyphens=False)
        body = (f"  {label:<{_LABEL_WIDTH}}" + f"\n{indent}".join(wrapper.wrap(text)) for label, text in self.lines)
        return "\n".join([self._format_title(), *body])

    def _repr_html_(self) -> str:
        style = 'style="text-align: left; vertical-align: top"'
        rows = "".join(f"<tr><th {style}>{escape(a)}</th><td {style}>{escape(b)}</td></tr>" for a, b in self.lines)
        return f"<div><code>{escape(self._format_title())}</code><table>{rows}</table></div>"


def _replace_with_names[T: Description](description: T, number_type: type, used_names: set[str]) -> T:
    """Replace each argument of type `number_type`, at any depth, by its own name, unless that name is used."""
    original = description._get_arguments()
    arguments = dict(original)
    for name, value in original.items():
        if isinstance(value, Description):
            arguments[name] = _replace_with_names(value, number_type, used_names)
        elif type(value) is number_type and name not in used_names:
            arguments[name] = make_symbol(name)
            used_names.add(name)
    return (
        description
        if all(arguments[name] is value for name, value in original.items())
        else type(description)(**arguments)
    )


def _write_short_entry(build_sequence: Callable[[], CoefficientSequence], symbol: str, degree: int) -> Any:
    """Return the entry's formula if it has a short one, and otherwise a symbol such as b_4."""
    import sympy

    # A user's class need not accept a name in place of a number.
    with suppress(LowdegError, TypeError):
        value = build_sequence()._compute_coefficients(degree, EXACT_RING)[degree]
        if has_exact_form(value) and len(str(formula := write_factored([value])[0])) <= _MAX_FACTOR_LENGTH:
            return formula
    return sympy.Symbol(f"{symbol}_{degree}")


def _describe_first_rows(model: Model, k_star: int, D: float) -> tuple[Any, str]:
    """Return the formula of the first term whose rows have degree `k_star`, and a sentence about it."""
    series = model._build_series()
    (mu, exponent), (prior, _) = series._get_factors()
    # If the prior's odd moments vanish, an odd degree first contributes through a pair of rows.
    row_count = 2 if prior._enclose_coefficients(k_star, _TERM_BITS)[k_star].is_zero() else 1
    if row_count > (n := parse_integer(exponent, "n")):
        return None, f"none from degree {k_star}: this prior sees an odd degree only in a pair of rows"
    degree, rows, used_names = row_count * k_star, (k_star,) * row_count, {"n"}
    moment = _write_short_entry(lambda: _replace_with_names(prior, int, used_names), "m", degree)
    weight = _write_short_entry(
        lambda: _replace_with_names(model, Fraction, used_names)._build_series()._get_factors()[0].sequence, "b", k_star
    )
    term = derive_single_term(make_symbol("n"), rows, {k_star: weight}, [moment])
    with use_precision(_TERM_BITS):
        weights = mu._enclose_coefficients(k_star, _TERM_BITS)
        value = compute_multinomial_term(n, {k_star: row_count}, weights, lambda x, length: arb(x).rising(length))
        value *= prior._enclose_coefficients(degree, _TERM_BITS)[degree]
    note = f"; its degree is above D = {D}, so it is not description of this excess" if degree > D else ""
    return term, f"{term} = {Digits.from_ball(value, _DIGITS)}, from {series._describe_term(rows)}{note}"


def _describe_first_term(model: Model, terms: list[arb]) -> tuple[Any, str]:
    """Return the formula of the first nonzero term of a series without rows, and a sentence about it."""
    import sympy

    if (degree := next((k for k in range(1, len(terms)) if terms[k] > 0), None)) is None:
        return None, f"none up to degree {len(terms) - 1}"

    def build_named_sequence(index: int) -> CoefficientSequence:
        named_model = _replace_with_names(_replace_with_names(model, int, {"order"}), Fraction, set())
        return named_model._build_series()._get_factors()[index].sequence

    factors = enumerate(model._build_series()._get_factors())
    term = sympy.Mul(
        *(_write_short_entry(partial(build_named_sequence, i), x.sequence._symbol, degree) for i, x in factors)
    )
    return term, f"{term} = {Digits.from_ball(terms[degree], _DIGITS)}, the term of degree {degree}"


def _find_crossing_degree(model: Model, D: int) -> tuple[int | None, str]:
    """Return the lowest degree with an excess above 1 and its text. Degrees above `D` are tried if they are cheap."""
    series = model._build_series()
    max_weight_count, max_degree = get_weight_budget(find_row_expansion(series)), max(D, 1)
    for degree in sorted(x for x in {MAX_DEGREE, *(4**power for power in range(1, 10))} if x > max_degree):
        is_supported = degree <= MAX_COMPARED_DEGREE or can_bound_ranges(series)
        if (
            not is_supported
            or (excess := evaluate_excess_within_budget(series, degree, _BITS, max_weight_count)) is None
        ):
            break
        max_degree = degree
        if excess > 1:
            break
    if result := crossings(model, "D", within=(0, max_degree)):
        return result[0].upper, f"at D = {result[0].upper}"
    return None, f"not up to D = {format_expression(result.searched[1])}, the highest degree tried"


def _list_cautions(model: Model, D: int, excess: arb) -> tuple[Caution, ...]:
    """List the series' cautions that the model does not expect, and then the model's own."""

    def evaluate(series: Series, degree: int, max_entry_count: int) -> arb | None:
        return evaluate_excess_within_budget(series, degree, 64, max_entry_count)

    series = model._build_series()
    cautions = series.list_cautions(D, excess, evaluate) if isinstance(series, SupportsDiagnostics) else []
    # A dataclass field may shadow the method.
    model_cautions = (type(model) if is_overridden(model, "cautions", Model) else Model).cautions(model)
    return (*(x for x in cautions if x.kind not in model._expected_cautions), *starmap(Caution, model_cautions.items()))


def _describe_all_sizes(model: Model) -> str:
    """Return the corollary of `derive_bound`, with the model's numbers replaced by their names."""
    try:
        kappa, sized = build_model_theorem(model).kappa, _replace_with_names(model, int, {"order", "m"})
        # A name in place of a number such as a zero mean would describe a problem with a lower k*.
        with suppress(LowdegError, TypeError):
            if (
                build_model_theorem(named := _replace_with_names(sized, Fraction, set(sized.free_parameters))).kappa
                == kappa
            ):
                sized = named
        bound = derive_bound(sized)
    except (LowdegError, TypeError) as error:
        return f"no bound derived: {error}"
    return f"for {truncate_text(str(sized), 100)}, {bound.describe_corollary()}"


def explain(
    model: Model,
    D: Number,
    *,
    params: Mapping[str, Number] | None = None,
    progress: Progress | None = None,
    **values: Number,
) -> Explanation:
    """Report which terms dominate the excess at degree `D`, what follows from it, and how it could mislead.

    `D` is at most 20000, or infinite. `params`, `progress` and the keywords are as in `advantage`.

    >>> import lowdeg as ld
    >>> report = ld.explain(ld.PlantedDirection(ld.Rademacher(), ld.Sphere(80), 120), 4)
    >>> report.k_star, report.leading_term, [warning.kind for warning in report.warnings]
    (4, n/(2*d*(d + 2)), ['lattice'])
    """
    values = collect_parameter_values([model], params, values, options=("progress",))
    model, degree, _ = bind_request(model, D, values, MAX_SUMMED_DEGREE)
    series = model._build_series()
    mu = find_row_expansion(series)
    # At D = infinity, statements about single terms use the model's default degree.
    finite_degree = degree if isinstance(degree, int) else min(model._get_default_degree(), MAX_COMPARED_DEGREE)
    is_finite = finite_degree == degree
    with track_progress(progress):
        with track_stage(0, 0.4):
            excess, digits, _ = evaluate_point(series, degree, _DIGITS, allow_fewer=True)
            terms = enclose_terms(series, finite_degree, _BITS)
        with track_stage(0.4, 0.5):
            crossing_degree, crossing_text = _find_crossing_degree(model, finite_degree)
        k_star = find_first_weight_degree(mu) if mu else None
        with use_precision(_BITS):
            finite_excess = excess if is_finite else sum(terms[1:], ZERO)
        warnings = _list_cautions(model, finite_degree, finite_excess)
        with track_stage(0.5, 1):
            gap, gap_lines = compute_gap(model, finite_degree, include_chi_squared=is_finite)
    number = Digits.from_ball(excess, digits)
    quantity = "Adv^2 - 1" if is_finite else "Adv^2 - 1, which is chi^2"
    qualifier = "" if series._is_certified else f"; it rests on {describe_estimates(series)}"
    lines = [("excess", f"{format_number(number)} ({quantity}{qualifier})")]
    term = dominant_degree = None
    if mu is None:
        term, sentence = _describe_first_term(model, terms)
        lines.append(("leading term", sentence))
    elif k_star is None:
        lines.append(("k*", "none found: no Hermite weight that was computed is distinguishable from zero"))
    else:
        term, sentence = _describe_first_rows(model, k_star, degree)
        weight = Digits.from_ball(mu._enclose_coefficients(k_star, _BITS)[k_star], _DIGITS)
        meaning = "moment that differs from the Gaussian's" if isinstance(mu, Law) else "degree that the label reveals"
        meaning += "" if mu._is_certified else f", within the accuracy of {describe_estimates(mu)}"
        lines += [("k*", f"{k_star}, the first {meaning}; b_{k_star} = {weight}"), ("leading term", sentence)]
    if is_finite and not excess.is_zero():
        dominant_degree = max(range(1, finite_degree + 1), key=lambda k: terms[k].mid())
        with use_precision(_BITS):
            percentage = float(100 * terms[dominant_degree] / excess)
        lines.append(("largest term", f"degree {dominant_degree}, with {percentage:.3g}% of the excess"))
    is_large = crossing_degree is not None and crossing_degree <= degree
    lines += [("passes 1", crossing_text), *gap_lines, ("all sizes", _describe_all_sizes(model))]
    lines += (
        describe_finite_degree(series, finite_degree, excess, is_large)
        if is_finite
        else describe_infinite_degree(series, excess)
    )
    lines += [("warning", str(warning)) for warning in warnings]
    return Explanation(
        model,
        degree,
        number,
        series._is_certified,
        k_star,
        term,
        dominant_degree,
        crossing_degree,
        gap,
        warnings,
        tuple(lines),
    )
