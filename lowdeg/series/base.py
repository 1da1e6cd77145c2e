"""The interface between models and engines: a sum of nonnegative terms, and its optional capabilities."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property, reduce
from operator import mul
from typing import Any, NamedTuple, Protocol, runtime_checkable

from flint import arb

from lowdeg._expressions import Count, Parameter, get_free_names, to_ball, to_exact
from lowdeg._numeric import use_precision
from lowdeg._parameters import Description, validate_hook_results
from lowdeg._rings import BALL_RING, EXACT_RING, MAX_SUMMED_DEGREE, CoefficientSequence, Ring, Rows
from lowdeg.errors import CertificationError, LowdegError

type Degree = int | float
"""An integer, or `math.inf`."""

# A user's terms are validated in exact arithmetic up to this degree, as a ball does not show that a float entered it.
_VALIDATED_DEGREE = 8


class Factor(NamedTuple):
    """The sequence whose entry k is the coefficient of t^k in (sum_j sequence[j] t^j)^exponent."""

    sequence: CoefficientSequence
    exponent: Count = 1


class Series(CoefficientSequence, ABC):
    """Adv^2 as a sum of nonnegative terms by degree. A subclass implements `compute_terms`.

    As a frozen dataclass, its fields become exact numbers or free parameters.

    >>> from dataclasses import dataclass
    >>> import lowdeg as ld
    >>> @dataclass(frozen=True)
    ... class GeometricSeries(ld.Series):
    ...     ratio: object
    ...     def compute_terms(self, max_degree, ring):
    ...         return [ring.convert(self.ratio) ** k for k in range(max_degree + 1)]
    >>> class Example(ld.Model):
    ...     def series(self):
    ...         return GeometricSeries("1/2")
    >>> print(ld.advantage(Example(), 3, digits=3).excess)
    0.875
    """

    @abstractmethod
    def compute_terms(self, max_degree: int, ring: Ring) -> list[Any]:
        """Return the terms of degrees 0 to `max_degree`, of which the first is 1.

        `ring.convert(x)` turns each exact parameter x into the arithmetic that the caller needs.
        """

    def _compute_exact_terms(self, D: int) -> list[Parameter]:
        name = type(self).__name__
        terms = self.compute_terms(D, EXACT_RING)
        return validate_hook_results(terms, D + 1, lambda k: f"term {k} of {name}", self.float_tolerance or 0, 0)

    def _compute_coefficients(self, D: int, ring: Ring) -> list[Any]:
        """Return the validated terms. Those that do not stay in `ring` are computed exactly and then converted."""
        terms: list[Any] = []
        if ring is BALL_RING and self._is_certified and D > _VALIDATED_DEGREE:
            head = self._compute_coefficients(_VALIDATED_DEGREE, ring)
            try:
                terms = (
                    head + [ring.convert(x) if type(x) is int else x for x in self.compute_terms(D, ring)][len(head) :]
                )
            except TypeError:
                # FLINT's balls do not mix with Fractions.
                terms = []
        if len(terms) != D + 1 or not all(isinstance(term, arb) for term in terms):
            terms = list(map(ring.convert, self._compute_exact_terms(D)))
        with use_precision(64):
            for k, term in enumerate(terms):
                if not get_free_names(term) and (term if isinstance(term, arb) else to_ball(term)) < 0:
                    raise LowdegError(f"term {k} of {self} is negative; every term of a Series must be nonnegative")
        return terms

    def _get_factors(self) -> tuple[Factor, ...]:
        """Return one or two sequences whose elementwise product gives the terms.

        An engine evaluates each once for its own parameters, and keeps them apart in formulas.
        """
        return (Factor(self),)

    def _validate_summed_degree(self, D: int) -> None:
        """Reject a degree up to which not every term can be computed."""
        if self._max_summed_degree < D:
            raise LowdegError(f"D must be at most {self._max_summed_degree} for {self}, not {D}")

    @property
    def _max_summed_degree(self) -> int:
        return MAX_SUMMED_DEGREE

    def _describe_term(self, rows: Rows) -> str:
        """Describe the term that takes the degrees `rows` from the first factor."""
        return f"the term of degree {sum(rows)}"

    def _get_size(self) -> tuple[str, int] | None:
        """Return the name and value of the size whose logarithm a degree is compared with, if there is one."""
        return None


class ProductSeries(Series):
    """A series that implements `_get_factors`, from which its terms and its properties follow."""

    @abstractmethod
    def _get_factors(self) -> tuple[Factor, ...]: ...

    def _multiply_factors(self, ring: Ring, evaluate: Callable[[CoefficientSequence], list[Any]]) -> list[Any]:
        powers = [ring.raise_series(evaluate(sequence), exponent) for sequence, exponent in self._get_factors()]
        return [reduce(mul, entries) for entries in zip(*powers, strict=True)]

    def compute_terms(self, max_degree: int, ring: Ring) -> list[Any]:
        return self._multiply_factors(ring, lambda sequence: sequence._compute_coefficients(max_degree, ring))

    def _enclose_coefficients(self, D: int, bits: int) -> list[arb]:
        working_bits = bits + 2 * D.bit_length() + 8
        with use_precision(working_bits):
            return self._multiply_factors(BALL_RING, lambda sequence: sequence._enclose_coefficients(D, working_bits))

    def _iterate_monotone_arguments(self, D: Any) -> Iterator[list[Parameter] | None]:
        for sequence, exponent in self._get_factors():
            yield [to_exact(exponent)]
            yield from sequence._iterate_monotone_arguments(D)

    @cached_property
    def _is_symmetric(self) -> bool:
        return any(sequence._is_symmetric for sequence, _ in self._get_factors())

    @cached_property
    def _is_certified(self) -> bool:
        return all(sequence._is_certified for sequence, _ in self._get_factors())

    @cached_property
    def _max_degree(self) -> int | None:
        return min((x._max_degree for x, _ in self._get_factors() if x._max_degree is not None), default=None)


class ConvergenceError(CertificationError):
    """A method cannot reach the requested accuracy, though another method may."""


class RangeBounds(Protocol):
    """Proved bounds on the sum of the terms of degrees `first` to `last`."""

    unbounded_reason: str | None
    """Why every upper bound is infinite, if it is."""

    def bound_above(self, first: int, last: int, tolerance: arb) -> arb:
        """Return an upper bound, refined until it is below `tolerance` or stops improving."""

    def bound_below(self, first: int, last: int) -> arb:
        """Return a lower bound."""


@runtime_checkable
class SupportsRangeBounds(Protocol):
    """A series that can bound ranges of degrees that are too long to sum."""

    def can_bound_ranges(self) -> bool:
        """Return whether the assumptions of the bounds are established for this instance."""

    def build_range_bounds(self, D: int, bits: int) -> RangeBounds:
        """Return bounds for degrees up to `D`. Build and use them inside `use_bound_precision(D, bits)`."""


@runtime_checkable
class SupportsRangeSum(Protocol):
    """A series that can sum a long range of degrees without computing every term.

    `sum_range` and `compute_nearby_terms` raise `ConvergenceError` if they cannot reach `bits` of accuracy.
    """

    def get_max_range_degree(self) -> Degree:
        """Return the highest degree that `sum_range` accepts. If finite, the cost includes every entry of a factor."""

    def is_range_sum_faster(self, D: int) -> bool:
        """Return whether `sum_range` is expected to be faster than computing every term up to `D`."""

    def sum_range(self, D: int, bits: int, max_entry_count: int) -> arb:
        """Return the sum of terms 1 to `D`, from at most `max_entry_count` entries of the first factor."""

    def compute_nearby_terms(self, degree: int, last: int, bits: int) -> dict[int, arb]:
        """Return the term of this degree, and those of its neighbours up to `last` that come at no extra cost."""


@runtime_checkable
class SupportsInfiniteSum(Protocol):
    """A series that can be summed to D = infinity."""

    def sum_infinite_series(self, bits: int, is_sufficient: Callable[[arb], bool]) -> arb:
        """Return the excess to about `bits` of relative accuracy, or a wider ball that `is_sufficient`.

        The result is `INFINITY` only where divergence is proved.
        """


@runtime_checkable
class SupportsRows(Protocol):
    """A series whose first factor may describe independent rows of data."""

    def get_rows(self) -> Factor | None:
        """Return the law or link of one row with the row count, or None if this instance has no rows."""


@runtime_checkable
class SupportsEnvelopes(Protocol):
    """A series whose factors have symbolic bounds at every degree."""

    def build_theorem(self) -> Any:
        """Return the `Theorem` that bounds the excess for all sizes and degrees."""


class Caution(NamedTuple):
    """A way in which a value of the excess can mislead."""

    kind: str
    """One of "rare event", "mean", "variance", "lattice" and "sampling noise", or a model's own."""
    text: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.text}"


type RarityCondition = list[tuple[Parameter, Parameter]]
"""It holds where, in every pair, the first value has a smaller growth exponent than the second."""
type Evaluator = Callable[[Series, int, int], arb | None]
"""Maps (series, D, a limit on the entries of its first factor) to the excess, or to None if that limit is too low."""


@runtime_checkable
class SupportsDiagnostics(Protocol):
    """A series that can tell when its excess reflects something other than a usable signal."""

    def list_cautions(self, D: int, excess: arb, evaluate: Evaluator) -> list[Caution]:
        """List the cautions that apply to the given `excess` at degree `D`."""

    def list_rarity_conditions(self, rows: Rows) -> tuple[list[RarityCondition], str]:
        """Return conditions of which any makes this leading term a rare event, and their meaning in words."""


RARITY = 20
"""An event is rare if its expected count in one data set is at most 1 / RARITY."""
GUARD_BITS = 160
"""How far the working precision of a range sum or bound exceeds the requested accuracy."""


def use_bound_precision(D: int, bits: int) -> use_precision:
    """Return the precision context for `RangeBounds`. A power of degree `D` loses the bits of `D`."""
    return use_precision(bits + GUARD_BITS + 2 * D.bit_length())


def find_rows(series: Series) -> Factor | None:
    return series.get_rows() if isinstance(series, SupportsRows) else None


def describe_estimates(description: object) -> str:
    """Name what makes an uncertified law, prior, series or model approximate."""
    children = (
        description._get_arguments().values()
        if isinstance(description, Description)
        else description
        if isinstance(description, tuple)
        else ()
    )
    has_floats = getattr(description, "float_tolerance", None) or "floats" in map(describe_estimates, children)
    return "floats" if has_floats else "quadrature"


def require_certified(sequence: CoefficientSequence, subject: str) -> None:
    if not sequence._is_certified:
        raise CertificationError(
            f"{subject} would be a proof, but this model's numbers rest on {describe_estimates(sequence)}; "
            "state its moments or weights exactly"
        )


def require_moments(series: Series, D: Degree) -> None:
    """Reject a finite `D` above the last moment, for work that may stop early and so would not reach that moment."""
    for sequence, _ in series._get_factors():
        if (limit := sequence._max_degree) is not None and limit < D < float("inf"):
            raise LowdegError(f"{sequence} has no moment of order {limit + 1}, so D must be at most {limit}")
