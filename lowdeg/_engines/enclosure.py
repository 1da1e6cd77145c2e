"""Proved bounds on the excess at degrees that are too high to sum.

No term is negative, so a partial sum plus any later term is a lower bound. The upper bound is a partial sum plus the
series' bound on the remaining degrees, or else the infinite sum.
"""

import math
from typing import NamedTuple

from flint import arb

from lowdeg._engines.planner import can_bound_ranges, evaluate_excess, evaluate_excess_within_budget
from lowdeg._numeric import INFINITY, ZERO
from lowdeg._support import track_stage
from lowdeg.errors import LowdegError
from lowdeg.series.base import (
    Degree,
    RangeBounds,
    Series,
    SupportsRangeBounds,
    require_certified,
    require_moments,
    use_bound_precision,
)

_BITS = 56
_NEGLIGIBLE_RATIO = 2**_BITS
_MAX_ENTRY_COUNT = 1024
# The terms are summed up to each of these degrees successively, until the bound on the tail is negligible.
_HEAD_DEGREES = (64, _MAX_ENTRY_COUNT, 100_000)
_FALLBACK_HEAD_DEGREE = 256


class ExcessBounds(NamedTuple):
    lower: arb
    upper: arb
    unbounded_reason: str | None = None


def _enclose_with_range_bounds(series: Series, D: int, bounds: RangeBounds) -> tuple[arb, arb]:
    head_degree = _HEAD_DEGREES[0]
    head = evaluate_excess(series, head_degree, _BITS)
    tail = bounds.bound_above(head_degree + 1, D, head / _NEGLIGIBLE_RATIO)
    if tail * _NEGLIGIBLE_RATIO <= head:
        return head, head + tail
    term = bounds.bound_below(head_degree + 1, D)
    for degree in (min(D, degree) for degree in _HEAD_DEGREES[1:]):
        # If a term beyond this degree dominates the head, a longer head changes neither bound.
        if _HEAD_DEGREES[-1] < D and term > head * _NEGLIGIBLE_RATIO and bounds.bound_below(degree + 1, D) > term / 2:
            break
        if (longer_head := evaluate_excess_within_budget(series, degree, _BITS, _MAX_ENTRY_COUNT)) is None:
            break
        if degree == D:
            return longer_head, longer_head
        head = longer_head
        tail, term = bounds.bound_above(degree + 1, D, head / _NEGLIGIBLE_RATIO), bounds.bound_below(degree + 1, D)
        if tail * _NEGLIGIBLE_RATIO <= head:
            break
    return head + term, head + tail


def _enclose_with_infinite_sum(series: Series, D: Degree) -> ExcessBounds:
    try:
        upper, reason = evaluate_excess(series, math.inf, _BITS), None
    except LowdegError as error:
        upper, reason = INFINITY, str(error)
        if math.inf > D and isinstance(series, SupportsRangeBounds):
            reason = f"the prior does not declare unit_norm = True, and {reason}"
    if reason is None and (math.inf == D or upper.is_zero()):
        return ExcessBounds(upper, upper)
    head_degree = min(_FALLBACK_HEAD_DEGREE, series._max_summed_degree, series._max_degree or _FALLBACK_HEAD_DEGREE)
    return ExcessBounds(evaluate_excess(series, head_degree, _BITS), upper, reason)


def enclose_excess(series: Series, D: Degree) -> ExcessBounds:
    """Return balls whose outer ends enclose the excess."""
    require_moments(series, D)
    require_certified(series, "an enclosure")
    has_range_bounds = can_bound_ranges(series)
    if (_HEAD_DEGREES[0] if has_range_bounds else series._max_summed_degree) >= D:
        return ExcessBounds(excess := evaluate_excess(series, D, _BITS), excess)
    if isinstance(D, float) or not has_range_bounds:
        return _enclose_with_infinite_sum(series, D)
    assert isinstance(series, SupportsRangeBounds)
    with use_bound_precision(D, _BITS), track_stage(0, 0):
        lower, upper = _enclose_with_range_bounds(series, D, bounds := series.build_range_bounds(D, _BITS))
        if upper.is_finite():
            return ExcessBounds(lower.lower().max(ZERO), upper)
        return ExcessBounds(lower.lower().max(ZERO), INFINITY, bounds.unbounded_reason or "no finite bound was found")
