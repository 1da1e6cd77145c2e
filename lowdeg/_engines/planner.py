"""The named methods that evaluate the excess of a series in ball arithmetic, and the choice between them.

| method | computes | needs |
| --- | --- | --- |
| `direct` | every term | `compute_terms` |
| `blocks` | the ranges of degrees that matter | `SupportsRangeSum` |
| `tail_bound` | the first terms, and a proof that the rest is negligible | `SupportsRangeBounds` |
| `infinite` | the sum over all degrees | `SupportsInfiniteSum` |
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from flint import arb

from lowdeg._numeric import ZERO, enclose_from_zero, use_precision
from lowdeg._rings import MAX_SUMMED_DEGREE
from lowdeg._support import track_stage
from lowdeg.errors import CertificationError, LowdegError
from lowdeg.series.base import (
    ConvergenceError,
    Degree,
    Series,
    SupportsInfiniteSum,
    SupportsRangeBounds,
    SupportsRangeSum,
    require_certified,
    require_moments,
    use_bound_precision,
)

_MIN_HEAD_DEGREE = 64
# Up to this degree, the entries of the factors cost less than bounds on them.
_MIN_TAIL_BOUND_DEGREE = 512


class Evaluation(NamedTuple):
    excess: arb
    method: str


def enclose_terms(series: Series, D: int, bits: int) -> list[arb]:
    """Return the terms of degrees 0 to `D`, each to `bits` of relative accuracy."""
    series._validate_summed_degree(D)
    return series._enclose_coefficients(D, bits)


def can_bound_ranges(series: Series) -> bool:
    return isinstance(series, SupportsRangeBounds) and series.can_bound_ranges()


def _get_max_range_degree(series: Series) -> Degree:
    return series.get_max_range_degree() if isinstance(series, SupportsRangeSum) else 0


def _is_range_sum_faster(series: Series, D: int) -> bool:
    return isinstance(series, SupportsRangeSum) and series.get_max_range_degree() >= D and series.is_range_sum_faster(D)


def _sum_directly(series: Series, D: int, bits: int) -> arb:
    terms = enclose_terms(series, D, bits)
    with use_precision(bits + D.bit_length() + 8):
        return sum(terms[1:], ZERO)


def _sum_blocks(series: Series, D: int, bits: int, max_entry_count: int = MAX_SUMMED_DEGREE) -> arb:
    assert isinstance(series, SupportsRangeSum)
    with track_stage(0, 0.5):
        return series.sum_range(D, bits, max_entry_count)


def _sum_with_tail_bound(series: Series, D: int, bits: int) -> arb:
    assert isinstance(series, SupportsRangeBounds)
    head_degree, candidate = 0, D // 2
    with use_bound_precision(D, bits), track_stage(0, 0):
        head = evaluate_excess(series, min(D, _MIN_HEAD_DEGREE), bits)
        if series._is_certified and head > 0:
            bounds, tolerance = series.build_range_bounds(D, bits), head.lower() * arb((1, -bits - 2))
            # The longest head comes first, so that a sum whose high degrees matter costs one attempt.
            while (
                candidate >= _MIN_HEAD_DEGREE
                and (x := bounds.bound_above(candidate + 1, D, tolerance)) <= 2 * tolerance
            ):
                head_degree, tail, candidate = candidate, x, candidate // 4
        if not head_degree:
            raise ConvergenceError(f"the terms above degree {max(D // 2, _MIN_HEAD_DEGREE)} are not proved negligible")
        methods = [name for name in plan_methods(series, head_degree) if name != "tail_bound"]
        return _run_methods(methods, series, head_degree, bits).excess + enclose_from_zero(tail)


def sum_infinite_series(series: Series, bits: int, is_sufficient: Callable[[arb], bool] = lambda _: False) -> arb:
    """Return chi^2 to about `bits` of relative accuracy, or as a wider ball that `is_sufficient`."""
    if not isinstance(series, SupportsInfiniteSum):
        raise LowdegError(f"{series} has no sum at D = infinity; use a finite D")
    require_certified(series, "a value at D = infinity")
    return series.sum_infinite_series(bits, is_sufficient)


class Method(NamedTuple):
    supports: Callable[[Series, Degree], bool]
    evaluate: Callable[[Series, int, int], arb]
    """Maps (series, D, bits) to the excess, or raises `ConvergenceError`."""


METHODS = {
    "direct": Method(lambda series, D: series._max_summed_degree >= D, _sum_directly),
    "blocks": Method(lambda series, D: 0 < D < math.inf and _get_max_range_degree(series) >= D, _sum_blocks),
    "tail_bound": Method(lambda series, D: math.inf > D and can_bound_ranges(series), _sum_with_tail_bound),
    "infinite": Method(lambda _, D: math.inf == D, lambda series, _, bits: sum_infinite_series(series, bits)),
}


def plan_methods(series: Series, D: Degree) -> list[str]:
    """Return the names of the methods to try, fastest first. The last raises the error if none applies."""
    if isinstance(D, float):
        return ["infinite"]
    is_range_sum_faster = _is_range_sum_faster(series, D)
    methods = ["blocks"] if is_range_sum_faster else []
    if _MIN_TAIL_BOUND_DEGREE < D <= MAX_SUMMED_DEGREE and can_bound_ranges(series):
        # A bound is worth trying only where the sum would compute every entry of a factor.
        methods[:0] = [] if is_range_sum_faster and math.isinf(_get_max_range_degree(series)) else ["tail_bound"]
    return methods if is_range_sum_faster and D > MAX_SUMMED_DEGREE else [*methods, "direct"]


def _run_methods(methods: list[str], series: Series, D: Degree, bits: int) -> Evaluation:
    for name in methods:
        try:
            return Evaluation(METHODS[name].evaluate(series, D, bits), name)  # type: ignore[arg-type]
        except ConvergenceError as error:
            reason = error
    hint = f". For this model D must be at most {MAX_SUMMED_DEGREE}" if D > MAX_SUMMED_DEGREE else ""
    raise CertificationError(f"D = {D} cannot be certified here by the method {name!r}: {reason}{hint}")


def evaluate_with_method(series: Series, D: Degree, bits: int, method: str | None = None) -> Evaluation:
    """Evaluate Adv^2 - 1 to about `bits` of relative accuracy, by `method` or else by the planned methods."""
    if method is not None:
        require_moments(series, D)
        if not METHODS[method].supports(series, D):
            supported = (
                ", ".join(
                    repr(name) for name, candidate_method in METHODS.items() if candidate_method.supports(series, D)
                )
                or "none"
            )
            raise LowdegError(f"method {method!r} does not apply to this model at D = {D}; those that do: {supported}")
    return _run_methods(plan_methods(series, D) if method is None else [method], series, D, bits)


def evaluate_excess(series: Series, D: Degree, bits: int) -> arb:
    """Return Adv^2 - 1 by the planned methods. It is `INFINITY` only where that is proved."""
    return evaluate_with_method(series, D, bits).excess


def evaluate_excess_within_budget(series: Series, D: int, bits: int, max_entry_count: int) -> arb | None:
    """Return the excess, or None if it needs more than `max_entry_count` entries of a factor or cannot be computed."""
    try:
        if max_entry_count >= D:
            return evaluate_excess(series, D, bits)
        return _sum_blocks(series, D, bits, max_entry_count) if math.isinf(_get_max_range_degree(series)) else None
    except LowdegError:
        return None


def evaluate_nearby_terms(series: Series, degree: int, D: int, bits: int) -> dict[int, arb]:
    """Return the term of this degree, with those of its neighbours up to `D` that come at no extra cost."""
    if degree % 2 and series._is_symmetric:
        return {degree: ZERO}
    if isinstance(series, SupportsRangeSum) and _is_range_sum_faster(series, degree):
        try:
            return series.compute_nearby_terms(
                degree, int(min(D, degree + degree // 8, series.get_max_range_degree())), bits
            )
        except ConvergenceError as error:
            if degree > MAX_SUMMED_DEGREE:
                raise CertificationError(f"the term of degree {degree} cannot be certified here: {error}") from None
    return dict(enumerate(enclose_terms(series, min(D, 2 * degree, max(degree, series._max_summed_degree)), bits)))
