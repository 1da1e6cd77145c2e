"""Routes that sample a test statistic without materializing a whole sample in double precision.

`DirectRoute` draws each value from a model-specific sampler. `StreamingRoute` generates the rows of a planted
direction in blocks and stores only their sum: one Gaussian block serves the null and every law, and a smaller n uses a
prefix of the rows of a larger one.
"""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from lowdeg._support import Floats
from lowdeg.models.planted_direction import PlantedDirection, RowSampler, replace_component
from lowdeg.models.trials import Cost, Route
from lowdeg.subspace.row_sums import require_finite
from lowdeg.subspace.statistics import RowStatistic

_DIRECT_BATCH_SIZE, _MAX_BATCH_TRIALS = 1 << 18, 64
# A block has enough rows to amortize its d-by-d sum and the call overhead, and few enough to sum in single precision.
_BLOCK_SIZE, _MIN_BLOCK_ROWS, _MAX_BLOCK_ROWS = 1 << 19, 4096, 32768
# Small trials are stacked, which saves calls but doubles the arithmetic in a matrix product.
_MAX_STACKED_PRODUCTS = 1 << 22
# The square of a larger entry could absorb the other terms, or overflow, in single precision.
_MAX_FLOAT32_ENTRY = 1e3
# Sixteen bits index equiprobable bins of N(0, 1). The last bit is the sign, and the others count inwards from the tail.
_BIN_COUNT = 1 << 16
# Beyond 2.9 the bins are too wide to be represented by one value.
_TAIL_BIN_COUNT = 256


@cache
def raise_malloc_threshold() -> None:
    """Free one large array. Until then, glibc unmaps every freed block, and its pages fault again on reuse."""
    np.empty(30 << 20, np.uint8)


@cache
def compute_bin_values() -> Floats:
    """Return each bin's signed root mean square. The variance is then 1, and the fourth moment is within 1e-7 of 3."""
    from scipy.special import ndtri

    edges = -ndtri(np.arange(1, _BIN_COUNT // 2 + 1) / _BIN_COUNT)
    boundary_terms = edges * np.exp(-(edges**2) / 2) / math.sqrt(2 * math.pi)
    magnitudes = np.sqrt(1 + _BIN_COUNT * np.diff(boundary_terms, prepend=0))
    return np.outer(magnitudes, [1, -1]).ravel().astype(np.float32)


def sample_float32_normals(shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """Draw float32 standard normals by table lookup, and by inversion in the tails: several times faster than NumPy.

    The bit generator of `rng` must produce 64 bits at a time.
    """
    from scipy.special import ndtri

    size = math.prod(shape)
    bins = rng.bit_generator.random_raw(-(-size // 4)).view(np.uint16)[:size]
    # No index is out of range, and "wrap" is the fastest bounds check.
    values = compute_bin_values().take(bins, mode="wrap")
    tail_indices = np.flatnonzero(bins < _TAIL_BIN_COUNT)
    tail_probabilities = (1 - rng.random(len(tail_indices))) * (_TAIL_BIN_COUNT / _BIN_COUNT / 2)
    values[tail_indices] = np.copysign(ndtri(tail_probabilities), values[tail_indices])
    return values.reshape(shape)


@dataclass(frozen=True)
class DirectRoute[ModelType](Route[ModelType]):
    sample_statistic: Callable[[ModelType, bool, np.random.Generator], float]
    """Draws one value of the statistic, given the model and whether to draw from the null."""
    null_parameters: Hashable
    """The parameters of the null distribution. Models with equal values share their null draws."""
    entry_count: int
    """The number of random entries behind one value."""
    bytes_per_entry: int

    @property
    def key(self) -> Hashable:
        return self.sample_statistic, self.null_parameters

    def cost(self, models: Sequence[ModelType]) -> Cost:
        batch = min(max(_DIRECT_BATCH_SIZE // self.entry_count, 1), _MAX_BATCH_TRIALS)
        return Cost(self.entry_count * len(models), self.entry_count * self.bytes_per_entry, batch)

    def statistics(self, models: Sequence[ModelType], planted: bool, count: int, rng: np.random.Generator) -> Floats:
        # Every model starts from the same seed, so its results do not depend on the other models in the table.
        seed, values = rng.bit_generator.random_raw(2), np.empty((count, 1 + planted, len(models)))
        values[:, 0] = [[self.sample_statistic(models[0], True, rng)] for _ in range(count)]
        for index, model in enumerate(models if planted else ()):
            model_rng = np.random.Generator(np.random.SFC64(seed))
            values[:, 1, index] = [self.sample_statistic(model, False, model_rng) for _ in range(count)]
        return values


@dataclass
class _Accumulator:
    """The running total of one hypothesis, and the statistic at each requested row count."""

    statistic: RowStatistic
    pending_row_counts: list[int]
    """In descending order, so that the next one is last."""
    running_total: Floats | None = None
    values: dict[int, Floats] = field(default_factory=dict)

    def add_block(self, block: Floats, offset: int) -> None:
        """Add a stack of blocks whose first row has index `offset`."""
        start, end = offset, offset + block.shape[1]
        while self.pending_row_counts and start < end:
            stop = min(self.pending_row_counts[-1], end)
            subtotal = self.statistic.total(block[:, start - offset : stop - offset])
            self.running_total = subtotal if self.running_total is None else self.running_total + subtotal
            start = stop
            if stop == self.pending_row_counts[-1]:
                self.pending_row_counts.pop()
                self.values[stop] = self.statistic.value(require_finite(self.running_total), stop)


def _insert_entries(block: Floats, directions: Floats | None, entries: Floats) -> Floats:
    """Return `block` with `entries` along `directions`, or in its first column if `directions` is None."""
    if np.abs(entries).max() > _MAX_FLOAT32_ENTRY:
        block = block.astype(np.float64)
    if directions is not None:
        return replace_component(block, directions.astype(block.dtype), entries.astype(block.dtype))
    # A rotation-invariant statistic allows u = e_1. The null has already read the block, so it may be overwritten.
    block[..., 0] = entries
    return block


@dataclass(frozen=True)
class StreamingRoute(Route[PlantedDirection]):
    statistic: RowStatistic
    row_sampler: RowSampler

    @property
    def key(self) -> Hashable:
        prior_id = None if self.statistic.rotation_invariant else id(self.row_sampler.prior)
        return self.statistic.key, self.row_sampler.d, prior_id

    @property
    def _block_rows(self) -> int:
        return min(max(_BLOCK_SIZE // self.row_sampler.d, _MIN_BLOCK_ROWS), _MAX_BLOCK_ROWS)

    def cost(self, models: Sequence[PlantedDirection]) -> Cost:
        n, d = max(model._sampler.n for model in models), self.row_sampler.d
        block_size, total_size = min(n, self._block_rows) * d, self.statistic.size(d)
        capacity = _BLOCK_SIZE // max(n * d, total_size) if n * total_size <= _MAX_STACKED_PRODUCTS else 1
        batch = min(max(capacity, 1), _MAX_BATCH_TRIALS)
        law_count = len({id(model.mu) for model in models})
        return Cost(n * d, 8 * batch * (8 * block_size + (law_count + 6) * total_size), batch)

    def _create_accumulator(self, models: Sequence[PlantedDirection]) -> _Accumulator:
        return _Accumulator(self.statistic, sorted({model._sampler.n for model in models}, reverse=True))

    def statistics(
        self, models: Sequence[PlantedDirection], planted: bool, count: int, rng: np.random.Generator
    ) -> Floats:
        models_by_law: dict[int, list[PlantedDirection]] = {}
        for model in models if planted else ():
            models_by_law.setdefault(id(model.mu), []).append(model)
        null = self._create_accumulator(models)
        accumulators = {law_id: self._create_accumulator(group) for law_id, group in models_by_law.items()}
        # Every law starts from the same seed, so its results do not depend on the other laws in the table.
        seed = rng.bit_generator.random_raw(2)
        generators = {law_id: np.random.default_rng(seed) for law_id in models_by_law}
        directions = None
        if planted and not self.statistic.rotation_invariant:
            directions = np.array([self.row_sampler.sample_direction(rng) for _ in range(count)])
        n = null.pending_row_counts[0]
        raise_malloc_threshold()
        with np.errstate(all="ignore"):
            for offset in range(0, n, self._block_rows):
                row_count = min(self._block_rows, n - offset)
                block = sample_float32_normals((count, row_count, self.row_sampler.d), rng)
                null.add_block(block, offset)
                for law_id, group in models_by_law.items():
                    if (accumulator := accumulators[law_id]).pending_row_counts:
                        entries = group[0]._sampler.sample_entries(count * row_count, generators[law_id])
                        accumulator.add_block(_insert_entries(block, directions, entries.reshape(count, -1)), offset)
        hypotheses = [[null.values[model._sampler.n] for model in models]]
        if planted:
            hypotheses.append([accumulators[id(model.mu)].values[model._sampler.n] for model in models])
        return np.array(hypotheses).transpose(2, 0, 1)
