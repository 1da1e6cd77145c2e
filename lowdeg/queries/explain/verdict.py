"""The conclusions of a report: what a value of the excess proves, and the gap between two thresholds.

By Cauchy-Schwarz, the planted and null means of a polynomial of degree at most D differ by at most sqrt(excess) null
standard deviations, and one polynomial attains that. The two error rates of any test sum to at least 1 - TV, where
TV <= sqrt(chi^2) / 2 and 1 - TV >= 1 / (2 + 2 chi^2).
"""

import math
from fractions import Fraction
from typing import NamedTuple

from flint import arb

from lowdeg._engines.point import evaluate_point
from lowdeg._expressions import Parameter, apply_operation, approximate, compute_sign, format_expression, make_symbol
from lowdeg._numeric import Digits, format_number, is_unbounded, round_ball, use_precision
from lowdeg._parameters import parse_exact_number
from lowdeg._support import track_stage
from lowdeg.errors import LowdegError
from lowdeg.links.base import Link
from lowdeg.models.base import Model
from lowdeg.queries.requests import find_row_expansion, iterate_descriptions
from lowdeg.queries.threshold.parameter_slice import ParameterSlice
from lowdeg.queries.threshold.query import crossings
from lowdeg.series.base import Series

# A threshold search evaluates dozens of points, so the report runs none above this degree.
MAX_COMPARED_DEGREE = 256
_DIGITS, _BITS = 3, 48
_MAX_GAP_COUNT = 10**100
_SIGNAL_RANGE = (0, 10**1000)

type Line = tuple[str, str]
"""A label and its text."""


def _get_proof_status(series: Series) -> str:
    return "proved" if series._is_certified else "not certified"


def describe_finite_degree(series: Series, D: int, excess: arb, is_large: bool) -> list[Line]:
    """Return what is proved, conjectured and unknown at degree `D`. `is_large` means that the excess is above 1."""
    with use_precision(_BITS):
        separation = excess.sqrt()
    label, polynomial = _get_proof_status(series), f"polynomial of degree at most {D}"
    if isinstance(find_row_expansion(series), Link):
        polynomial += " in x, with any dependence on the labels,"
    if is_large:
        return [
            (
                label,
                f"Some {polynomial} has planted and null means that differ by at least "
                f"{Digits.from_ball(separation, _DIGITS, 'down')} null standard deviations.",
            ),
            ("conjectured", "Nothing. The low-degree heuristic speaks only of an excess that stays bounded."),
            (
                "unknown",
                "Whether any test succeeds. A large excess says nothing of the polynomial's spread under the planted "
                "law, so an algorithm has to be shown to work.",
            ),
        ]
    log_size, caveat = "the logarithm of its size", ""
    if size := series._get_size():
        log_size, value = f"log {size[0]}", math.log(size[1])
        if value >= D:
            caveat = f" Here D is not above {log_size} = {value:.3g}, so this degree is weak evidence."
    return [
        (
            label,
            f"No {polynomial} has planted and null means that differ by more than "
            f"{Digits.from_ball(separation, _DIGITS, 'up')} null standard deviations.",
        ),
        (
            "conjectured",
            f"If the excess stays bounded as the problem grows, with D above {log_size}, the low-degree heuristic "
            "predicts that no polynomial-time test that tolerates noise is almost always right. That is evidence only: "
            "general forms of the low-degree conjecture have counterexamples (Holmgren and Wein; Buhai, Hsieh, Jain "
            f"and Kothari).{caveat}",
        ),
        ("unknown", "What other algorithms can do. One size does not show that the excess stays bounded."),
    ]


def _describe_error_bound(chi_squared: arb) -> str:
    with use_precision(_BITS):
        bound = (1 - chi_squared.sqrt() / 2).lower().max((1 / (2 + 2 * chi_squared)).lower())
    return f"The two error rates of any test, however slow, sum to at least {Digits.from_ball(bound, _DIGITS, 'down')}."


def describe_infinite_degree(series: Series, chi_squared: arb) -> list[Line]:
    bound = (
        "chi^2 is infinite, so it bounds no test." if is_unbounded(chi_squared) else _describe_error_bound(chi_squared)
    )
    unknown = "Whether any test succeeds: a rare event can make chi^2 large, or infinite."
    return [(_get_proof_status(series), bound), *([] if chi_squared <= 1 else [("unknown", unknown)])]


class Gap(NamedTuple):
    """The values of the model's signal, to three digits, at which the excess first rises above 1; None if not found."""

    parameter: str
    statistical: int | Fraction | None
    """At D = infinity. It is a lower bound on the statistical threshold, and can be strictly below it."""
    computational: int | Fraction | None
    D: int
    """The degree of `computational`."""

    def __str__(self) -> str:
        statistical, computational = (
            f"at no {self.parameter} tried" if value is None else f"by {self.parameter} = {format_expression(value)}"
            for value in (self.statistical, self.computational)
        )
        text = f"the excess crosses 1 {statistical} for D = inf, and {computational} for D = {self.D}"
        if self.statistical and self.computational and self.statistical != self.computational:
            ratio = approximate(Fraction(self.computational) / self.statistical)
            text += f": a factor of about {round_ball(ratio, _DIGITS)}"
        if self.statistical is None:
            return f"{text}."
        return (
            f"{text}. The first is only a lower bound on the statistical threshold: beyond it, chi^2 does not rule out "
            "a successful test, nor show that one exists."
        )


def _find_signal_crossing(model: Model, signal: str, D: float) -> int | Fraction | None:
    """Return the first rising crossing as `signal` moves away from 0, with the sign that it has in `model`.

    A user's model may accept both signs, with an excess that is even in the signal.
    """
    arguments, unknown = model._get_arguments(), make_symbol("x")
    if signal not in arguments:
        raise LowdegError(f"signal = {signal!r} is not an argument of {type(model).__name__}")

    def build_family(value: Parameter) -> Model:
        return type(model)(**{**arguments, signal: value})

    direction = compute_sign(parse_exact_number(arguments[signal], signal)) or 1
    is_count = ParameterSlice(build_family(unknown), "x", {"D": D}, _DIGITS).is_count
    # Rounding a real unknown locates a count to _DIGITS digits, which is faster than locating the exact integer.
    family = build_family(
        apply_operation("round", apply_operation("max", unknown, Fraction(1))) if is_count else direction * unknown
    )
    result = crossings(family, "x", D=D, digits=_DIGITS, within=_SIGNAL_RANGE)
    value = next((crossing.upper for crossing in result if crossing.rising), None)
    if value is None and any(interval.starts_above for interval in result.intervals):
        if result or not result.starts_above:
            raise LowdegError(f"the excess at D = {D} does not rise through 1 as |{signal}| grows; use crossings")
        value = result.searched[0]
    return None if value is None else max(1, round(value)) if is_count else direction * value


def compute_gap(model: Model, D: int, include_chi_squared: bool) -> tuple[Gap | None, list[Line]]:
    """Return the gap at degree `D` and its report lines, preceded by a line for chi^2 if `include_chi_squared`."""
    series = model._build_series()
    # Counts are stored as ints, and real parameters as Fractions.
    arguments = (x for description in iterate_descriptions(series) for x in description._get_arguments().values())
    if any(isinstance(x, int) and x > _MAX_GAP_COUNT for x in arguments):
        return None, [("gap", "not computed, as it is slow at sizes above 1e100; use threshold with D = inf")]
    lines = []
    try:
        if include_chi_squared:
            chi_squared = evaluate_point(series, math.inf, _DIGITS).excess
            text = f"chi^2 = {format_number(Digits.from_ball(chi_squared, _DIGITS))} ({_get_proof_status(series)})."
            lines.append(("D = inf", f"{text} {_describe_error_bound(chi_squared)}" if chi_squared < 1 else text))
        if not isinstance(model.signal, str):
            return None, lines
        D = min(D, MAX_COMPARED_DEGREE)
        with track_stage(0, 0.7):
            statistical = _find_signal_crossing(model, model.signal, math.inf)
        gap = Gap(model.signal, statistical, _find_signal_crossing(model, model.signal, D), D)
    except LowdegError as error:
        return None, [*lines, ("gap", f"not computed: {error}")]
    return gap, [*lines, ("gap", str(gap))]
