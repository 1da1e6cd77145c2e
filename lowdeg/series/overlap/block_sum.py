"""The sum of m_k c_k over a long range of degrees, without computing most of its terms.

For every r > 0, the sum over a block is at most C(r) max_k m_k / r^k, with C the generating function of the c_k. The
maximum is attained at the block's even ends, provided that m_k is the k-th moment of a real random variable x: then
m_k <= E |x|^k, which is log-convex in k. The block with the largest error bound is split or summed until the total
error is negligible.
"""

import heapq
import math
from dataclasses import dataclass, replace
from functools import cache, partial
from operator import mul

from flint import arb, arb_poly

from lowdeg._numeric import ZERO, convert_log_radius, enclose_from_zero, estimate_log, is_accurate
from lowdeg._support import track_stage
from lowdeg.priors.base import MomentRun
from lowdeg.series.base import GUARD_BITS, ConvergenceError
from lowdeg.series.overlap.generating_functions import GeneratingFunction, Window

_MAX_SLACK_BITS = 36
_MAX_STEPS = 20_000


@dataclass(frozen=True)
class Block:
    """The sum over degrees `first` to `last` lies in `partial_sum` + [0, `error_bound`]."""

    first: int
    last: int
    error_bound: arb
    log_error: float
    weight_count: int
    log_radius: float | None
    """The log r at which the block can be summed, or None if that needs more weights."""
    partial_sum: arb = ZERO
    summed_bits: int = 0

    def __lt__(self, other: Block) -> bool:
        return (self.log_error, self.last) > (other.log_error, other.last)


class BlockSum:
    """Sums terms up to degree `D` to `bits` of accuracy. Use it at a precision of `bits + GUARD_BITS`."""

    _is_bound_final = False

    def __init__(self, function: GeneratingFunction, moments: MomentRun, is_even: bool, D: int, bits: int) -> None:
        self.function, self._moments, self._period, self._D, self._bits = function, moments, 1 + is_even, D, bits
        self._get_moment = cache(lambda order: moments(order, order)[0])
        self._max_window_bits = bits + GUARD_BITS - 60

    def _compute_chord(self, first: int, last: int) -> tuple[int, int, float]:
        """Return a block's even ends, and the slope of log m_k between them."""
        low, high = first - first % 2, last + last % 2
        increase = estimate_log(self._get_moment(high)) - estimate_log(self._get_moment(low))
        return low, high, increase / (high - low) if high > low and math.isfinite(increase) else 0.0

    def _bound_scaled_moment(self, first: int, last: int, radius: arb) -> arb:
        """Bound m_k / radius^k over a block."""
        low, high = first - first % 2, last + last % 2
        return arb.max(self._get_moment(low) / radius**low, self._get_moment(high) / radius**high)

    def _bound_block(self, first: int, last: int) -> Block:
        slope, bound_moment = self._compute_chord(first, last)[2], partial(self._bound_scaled_moment, first, last)
        bound, log_radius = self.function.bound_block(first, last, slope, bound_moment, self._is_bound_final)
        return Block(first, last, bound, estimate_log(bound), self.function.weight_count, log_radius)

    def _build_blocks(self, *ranges: tuple[int, int]) -> list[Block]:
        trimmed = [(first + -first % self._period, last - last % self._period) for first, last in ranges]
        return [self._bound_block(first, last) for first, last in trimmed if first <= last]

    def _split_block(self, block: Block) -> list[Block]:
        middle = math.isqrt(block.first * block.last)
        return self._build_blocks((block.first, middle), (middle + 1, block.last))

    def _estimate_slack_bits(self, block: Block, log_radius: float) -> float:
        """Estimate how far the chord lies above log2 m_k at the tilted mean degree, which is the bound's slack."""
        low, high, slope = self._compute_chord(block.first, block.last)
        log_mean = self.function.estimate_log_mean(log_radius, block.last)
        center = max(low, min(high, 2 * round(math.exp(min(log_mean, math.log(high))) / 2)))
        slack = estimate_log(self._get_moment(low)) + slope * (center - low) - estimate_log(self._get_moment(center))
        return max(0.0, slack / math.log(2)) if math.isfinite(slack) else 0.0

    def _compute_window_moments(self, window: Window) -> list[arb]:
        last = window.first + window.stride * (len(window.values) - 1)
        return self._moments(window.first, last)[:: window.stride] if window.values else []

    def _sum_block(self, block: Block, radius: arb, bits: int) -> Block:
        window = self.function.compute_window(block.first, block.last, radius, bits)
        polynomial = arb_poly(list(map(mul, self._compute_window_moments(window), window.values)))
        total = polynomial(1 / radius**window.stride) * window.scale / radius**window.first
        error = window.error_bound * self._bound_scaled_moment(block.first, block.last, radius)
        return replace(block, partial_sum=total, error_bound=error, log_error=estimate_log(error), summed_bits=bits)

    def _refine_block(self, block: Block, log_lower_bound: float) -> list[Block]:
        """Cover `block` with blocks of smaller error. The whole sum is at least exp(`log_lower_bound`)."""
        first, last, function = block.first, block.last, self.function
        if block.log_radius is None:
            if block.weight_count == function.weight_count:
                if last - first > (first // 64 if function.weight_count >= function.max_weight_count else first):
                    return self._split_block(block)
                function.add_weights(last)
            return self._build_blocks((first, last))
        slack = self._estimate_slack_bits(block, block.log_radius)
        if slack > _MAX_SLACK_BITS and last - first > 2:
            return self._split_block(block)
        if self._bits >= self._D:
            raise ConvergenceError(f"block summation needs D above the accuracy of {self._bits} bits, not {self._D}")
        if block.summed_bits >= self._max_window_bits:
            raise ConvergenceError(f"the terms of degrees {first} to {last} vary too much for block summation")
        # A block far below the whole sum needs fewer bits of its own.
        extra_bits = min(slack + math.log2(last) / 2 + 4, (block.log_error - log_lower_bound) / math.log(2))
        bits = self._max_window_bits if block.summed_bits else max(16, math.ceil(self._bits + extra_bits + 6))
        return [self._sum_block(block, convert_log_radius(block.log_radius), bits)]

    def sum_range(self, first: int, last: int, head: arb) -> arb:
        """Return `head` plus the sum over degrees `first` to `last`."""
        blocks, log_lower_bound, progress = self._build_blocks((first, last)), estimate_log(head), 0.0
        for _ in range(_MAX_STEPS):
            log_tolerance = log_lower_bound - self._bits * math.log(2) - math.log(len(blocks) + 1)
            if not blocks or blocks[0].log_error <= log_tolerance:
                total = sum((block.partial_sum for block in blocks), head)
                return total + enclose_from_zero(sum((block.error_bound for block in blocks), ZERO))
            block = heapq.heappop(blocks)
            # The number of steps is unknown, so each one counts as a fraction of the remaining progress.
            start, progress = progress, progress + (1 - progress) * (block.last - block.first) / (4 * last)
            with track_stage(start, progress):
                for child in self._refine_block(block, log_lower_bound):
                    log_lower_bound = max(log_lower_bound, estimate_log(child.partial_sum))
                    heapq.heappush(blocks, child)
        raise ConvergenceError(f"block summation did not converge in {_MAX_STEPS} steps for D = {last}")

    def compute_nearby_terms(self, degree: int, last: int) -> dict[int, arb]:
        """Return those terms up to degree `last` that a window centered on `degree` determines accurately."""
        while (log_radius := self._bound_block(degree, degree).log_radius) is None:
            self.function.add_weights(degree)
        radius = convert_log_radius(log_radius)
        window = self.function.compute_window(1, last, radius, self._max_window_bits)
        error, step, scale = enclose_from_zero(window.error_bound), radius**window.stride, radius**window.first
        terms = {}
        for index, (moment, value) in enumerate(zip(self._compute_window_moments(window), window.values, strict=True)):
            if is_accurate(term := moment * (value * window.scale + error) / scale, self._bits):
                terms[window.first + index * window.stride] = term
            scale *= step
        return terms
