"""A law known only by its moments."""

from collections.abc import Callable, Iterable
from typing import Any

from lowdeg._expressions import Parameter
from lowdeg._parameters import REAL, Number, is_collection, parse_real_list, validate_hook_results
from lowdeg._rings import Ring
from lowdeg.errors import LowdegError
from lowdeg.laws.base import MomentLaw
from lowdeg.laws.moments import MAX_CHECKED_ORDER, validate_moment_sequence


class FromMoments(MomentLaw):
    """The law with the given `moments`: a list from order 0, or a function of the order k. They must be feasible.

    With `float_tolerance`, each float x is within float_tolerance * max(1, abs(x)) of the true moment, and results
    are not certified.

    >>> FromMoments([1, 0, 1, 0, 9]).hermite_weights(4)[4]
    Fraction(3, 2)
    """

    _domains = {"float_tolerance": REAL}
    moments: tuple[Number, ...] | Callable[[int], Number]

    def __init__(self, moments: Iterable[Number] | Callable[[int], Number], float_tolerance: Number = None) -> None:
        options = {} if float_tolerance is None else {"float_tolerance": float_tolerance}
        self._exact_moments: list[Parameter] = []
        self._raw_moments: list[Number] = []
        if callable(moments):
            self._freeze_arguments(moments=moments, **options)
        else:
            values = tuple(moments) if is_collection(moments) else moments
            exact_values = parse_real_list(values, "moments")
            values = values if float_tolerance else exact_values
            self._freeze_arguments(moments=values, **options)
            self._load_moments(list(values))

    def _load_moments(self, values: list[Number]) -> None:
        moments = validate_hook_results(values, len(values), "the moment of order {}".format, self.float_tolerance)
        if len(self._exact_moments) <= MAX_CHECKED_ORDER:
            validate_moment_sequence(moments)
        self._raw_moments, self._exact_moments = values, moments

    @property
    def _max_degree(self) -> int | None:
        return None if callable(self.moments) else len(self.moments) - 1

    def _build_missing_moment_error(self, order: int) -> LowdegError:
        return LowdegError(
            f"the moment of order {order} is missing: the list ends at order {order - 1}, which is the maximum D"
        )

    def _compute_moments(self, D: int, ring: Ring) -> list[Any]:
        if callable(self.moments) and len(self._exact_moments) <= D:
            self._load_moments(self._raw_moments + [self.moments(k) for k in range(len(self._raw_moments), D + 1)])
        return [ring.convert(moment) for moment in self._exact_moments[: D + 1]]
