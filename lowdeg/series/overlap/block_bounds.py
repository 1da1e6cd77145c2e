"""Bounds on the sum of m_k c_k over ranges of degrees that are too long to sum.

The upper bound is that of `BlockSum`, with blocks that are split but never summed, and with upper bounds in place of
the moments. The lower bound is a single term. Both assume a prior on unit vectors.
"""

import heapq
import math
from collections.abc import Callable
from functools import cache, cached_property

from flint import arb

from lowdeg._numeric import INFINITY, ZERO, estimate_log
from lowdeg.priors.base import Prior
from lowdeg.priors.sphere import Sphere
from lowdeg.series.overlap.block_sum import Block, BlockSum
from lowdeg.series.overlap.generating_functions import MAX_BOUND_WEIGHTS, GeneratingFunction

_MAX_STEPS = 150
_PEAK_SEARCH_STEPS = 12
_MAX_EXACT_ORDER = 256


def _build_lower_moment_bound(prior: Prior, D: int) -> Callable[[int], arb]:
    """Return a function that bounds each even overlap moment up to order `D` from below."""
    if math.isinf(prior._max_order):
        run = prior._build_moment_run(D)
        return lambda order: run(order, order)[0]
    last = min(D - D % 2, _MAX_EXACT_ORDER, int(prior._max_order) // 2 * 2)
    moments = prior._build_moment_run(last)(0, last)
    # Even moments are log-convex, so the ratio of consecutive ones never falls below its last known value.
    ratio = moments[last] / moments[last - 2]
    # No prior in d dimensions has a smaller even moment than the sphere (Sidelnikov's inequality).
    bound_sphere_moment = (
        _build_lower_moment_bound(Sphere(prior.dimension), D) if prior.dimension is not None else lambda _: ZERO
    )
    return lambda k: moments[k] if k <= last else bound_sphere_moment(k).max(moments[last] * ratio ** ((k - last) // 2))


class BlockBounds(BlockSum):
    """The `RangeBounds` of an `Overlap`."""

    _is_bound_final = True

    def __init__(self, function: GeneratingFunction, prior: Prior, is_even: bool, D: int, bits: int) -> None:
        super().__init__(function, prior._build_moment_bounds(D + 1), is_even, D, bits)
        self._prior, self.unbounded_reason = prior, function.unbounded_reason

    @cached_property
    def _bound_moment_below(self) -> Callable[[int], arb]:
        return _build_lower_moment_bound(self._prior, self._D)

    def _tighten_block(self, block: Block) -> list[Block] | None:
        """Split `block` or add weights, or return None if neither can tighten its bound."""
        first, last, function = block.first, block.last, self.function
        if block.log_radius is None and last <= 2 * first:
            if block.weight_count == function.weight_count < min(last, MAX_BOUND_WEIGHTS):
                function.add_weights(last)
            if block.weight_count < function.weight_count:
                return self._build_blocks((first, last))
        # The tilted total degree is about sqrt(k) wide, so a narrower block has no smaller bound.
        return self._split_block(block) if (last - first) ** 2 > first else None

    def bound_above(self, first: int, last: int, tolerance: arb) -> arb:
        if self.unbounded_reason:
            return INFINITY
        blocks, log_tolerance = self._build_blocks((first, last)), estimate_log(tolerance)
        for _ in range(_MAX_STEPS):
            if not blocks or blocks[0].log_error + math.log(len(blocks)) <= log_tolerance:
                break
            if (children := self._tighten_block(blocks[0])) is None:
                break
            heapq.heappop(blocks)
            for child in children:
                heapq.heappush(blocks, child)
        return sum((block.error_bound for block in blocks), ZERO)

    def bound_below(self, first: int, last: int) -> arb:
        @cache
        def bound_term(target: int) -> arb:
            degree, coefficient = self.function.bound_coefficient_below(target, last)
            term = self._bound_moment_below(degree) * coefficient if first <= degree <= last else ZERO
            return term.lower().max(ZERO) if term.is_finite() else ZERO

        best = max((last >> shift for shift in range((last // first).bit_length())), key=bound_term)
        for shift in range(1, _PEAK_SEARCH_STEPS):
            best = max((best, best - (best >> shift), min(last, best + (best >> shift))), key=bound_term)
        return bound_term(best)
