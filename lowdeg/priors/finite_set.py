"""The uniform prior on a list of unit vectors."""

from collections import Counter
from collections.abc import Iterable
from fractions import Fraction
from functools import cached_property, partial
from operator import mul
from typing import Any

import numpy as np
from flint import arb, arb_mat, ctx, fmpq, fmpq_mat

from lowdeg._expressions import OpaqueConstant, Parameter, approximate, get_free_names, make_square_root, to_ball
from lowdeg._io.data_files import FilePath, prefix_errors_with_path, read_table
from lowdeg._numeric import ONE, ZERO
from lowdeg._parameters import Number, format_value, is_collection, parse_real_list
from lowdeg._rings import Ring
from lowdeg._support import Floats, report_progress
from lowdeg.errors import LowdegError
from lowdeg.priors.base import BuiltInPrior
from lowdeg.priors.envelope import MomentLowerBound
from lowdeg.priors.overlap_function import OverlapFunction

MAX_VECTORS = 1000
# A unit vector saved in single precision, or to six digits, has a norm this close to 1.
_NORM_TOLERANCE = 1e-5
# An exact moment has a square root for each pair of norms. Above this total radicand size, moments are balls.
_MAX_ROOT_BITS = 256


def _compute_gram_triangle(vectors: tuple[tuple[Parameter, ...], ...]) -> list[list[Parameter]]:
    """Return the lower triangle of the Gram matrix of `vectors`."""
    entries = [fmpq(x.numerator, x.denominator) for vector in vectors for x in vector if isinstance(x, Fraction)]
    if len(entries) < len(vectors) * len(vectors[0]):
        return [[sum(map(mul, u, v), Fraction(0)) for v in vectors[: i + 1]] for i, u in enumerate(vectors)]
    matrix = fmpq_mat(len(vectors), len(vectors[0]), entries)
    rows = (matrix * matrix.transpose()).tolist()
    return [[Fraction(int(x.p), int(x.q)) for x in row[: i + 1]] for i, row in enumerate(rows)]


def _compute_power_sums(values: list[Any], weights: list[Any], D: int) -> list[Any]:
    """Return the sum of weight * value^k for k from 1 to `D`."""
    sums = []
    for k in range(1, D + 1):
        weights = list(map(mul, weights, values))
        sums.append(sum(weights))
        report_progress(k / D)
    return sums


class FiniteSet(BuiltInPrior):
    """The uniform prior on the rows of `vectors`. A unit vector in rounded decimals is normalized exactly.

    >>> FiniteSet([[1, 0], [0.6, 0.8]]).overlap_moments(1)
    [Fraction(1, 1), Fraction(4, 5)]
    """

    vectors: tuple[tuple[Parameter, ...], ...]

    def __init__(self, vectors: Iterable[Iterable[Number]]) -> None:
        vectors = np.asarray(vectors) if hasattr(vectors, "columns") else vectors
        rows = list(vectors) if is_collection(vectors) else []
        if not 0 < len(rows) <= MAX_VECTORS:
            raise LowdegError(f"vectors must be a list of 1 to {MAX_VECTORS} unit vectors, one in each row")
        self._freeze_arguments(
            vectors=tuple(parse_real_list(row, f"vectors[{index}]") for index, row in enumerate(rows))
        )
        # The moments by precision. A search requests the same moments at each step.
        self._moment_cache: dict[int, list[arb]] = {}
        for index, vector in enumerate(self.vectors):
            if len(vector) != self.dimension:
                raise LowdegError(f"vectors[{index}] has {len(vector)} entries, but the first has {self.dimension}")
            square: Any = sum(x * x for x in vector)
            if (
                not get_free_names(square)
                and not 1 - 2 * _NORM_TOLERANCE <= approximate(square) <= 1 + 2 * _NORM_TOLERANCE
            ):
                raise LowdegError(
                    f"vectors[{index}] has squared length {format_value(square)}, not 1; divide it by its length"
                )

    @property
    def dimension(self) -> int:
        return len(self.vectors[0])

    @cached_property
    def _overlaps(self) -> Counter[Parameter]:
        """The number of ordered pairs of vectors with each overlap."""
        gram, overlaps = _compute_gram_triangle(self.vectors), Counter[Parameter]({Fraction(1): len(self.vectors)})
        squares = [Fraction(1) if self.free_parameters else row[-1] for row in gram]
        for i, row in enumerate(gram):
            for j, inner in enumerate(row[:-1]):
                overlaps[inner / make_square_root(squares[i] * squares[j])] += 2
        return overlaps

    @cached_property
    def _is_symmetric(self) -> bool:
        return Counter(self.vectors) == Counter(tuple(-x for x in vector) for vector in self.vectors)

    @cached_property
    def _has_large_radicands(self) -> bool:
        """Whether the squared norms are too large for exact moments, as for most sets in rounded decimals."""
        squares = {sum(x * x for x in vector) for vector in self.vectors}
        rational = [x for x in squares if isinstance(x, Fraction)]
        return not self.free_parameters and sum(x.numerator.bit_length() for x in rational) > _MAX_ROOT_BITS

    def _enclose_moment(self, k: int, D: int) -> arb:
        if len(self._moment_cache.get(ctx.prec, ())) <= k:
            rows = [list(map(to_ball, vector)) for vector in self.vectors]
            lengths = [sum((x * x for x in row), ZERO).sqrt() for row in rows]
            units = arb_mat([[x / length for x in row] for row, length in zip(rows, lengths, strict=True)])
            overlaps = [x for i, row in enumerate((units * units.transpose()).tolist()) for x in row[:i]]
            size, sums = arb(len(rows)), _compute_power_sums(overlaps, [arb(2)] * len(overlaps), D)
            self._moment_cache[ctx.prec] = [ONE, *((size + total) / size**2 for total in sums)]
        return self._moment_cache[ctx.prec][k]

    def _compute_coefficients(self, D: int, ring: Ring) -> list[Any]:
        if self._has_large_radicands:
            moments = (
                ring.convert(
                    0
                    if k % 2 and self._is_symmetric
                    else OpaqueConstant("overlap_moment", partial(self._enclose_moment, k, D))
                )
                for k in range(1, D + 1)
            )
            return [ring.convert(1), *moments]
        sums = _compute_power_sums(
            list(map(ring.convert, self._overlaps)), list(map(ring.convert, self._overlaps.values())), D
        )
        return [ring.convert(1), *(total / len(self.vectors) ** 2 for total in sums)]

    def expect(self, f: OverlapFunction) -> arb:
        return (
            sum((pair_count * f(overlap) for overlap, pair_count in self._overlaps.items()), ZERO)
            / len(self.vectors) ** 2
        )

    def array(self) -> Floats:
        """Return the normalized vectors as the rows of a float array."""
        return self._array.copy()

    @cached_property
    def _array(self) -> Floats:
        self._require_bound()
        vectors = np.array(self.vectors, dtype=np.float64)
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))

    def _draw_sample(self, rng: np.random.Generator) -> Floats:
        return np.array(self._array[rng.integers(len(self.vectors))])

    def _list_moment_lower_bounds(self) -> list[MomentLowerBound]:
        """The two vectors are equal with probability at least 1 / N."""
        return [
            MomentLowerBound(Fraction(1, len(self.vectors)), lambda k: Fraction(1), f"m_k >= 1/{len(self.vectors)}")
        ]


def read_prior(path: FilePath, *, header: bool | None = None) -> FiniteSet:
    """Read the uniform prior on the rows of the file at `path`. The formats and `header` are as in `read_law`."""
    with prefix_errors_with_path(path):
        return FiniteSet(list(zip(*read_table(path, header).columns, strict=True)))
