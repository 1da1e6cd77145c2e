"""The prior of u (x) u (x) ... (x) u."""

import math
from collections.abc import Iterator
from typing import Any

from flint import arb

from lowdeg._expressions import Count, Parameter
from lowdeg._parameters import Domain, Grid, Number, parse_integer
from lowdeg._rings import GridBounds, Ring
from lowdeg.errors import LowdegError
from lowdeg.priors.base import BuiltInPrior, MomentRun, Prior, require_prior
from lowdeg.priors.overlap_function import OverlapFunction

MAX_ORDER = 64


class TensorPower(BuiltInPrior):
    """The tensor power of `prior`. Its overlap is <u, u'>^order, so its m_k is the m_(order k) of `prior`."""

    _domains = {"order": Domain(at_least=1, at_most=MAX_ORDER, is_integer=True)}
    prior: Prior
    order: Count

    def __init__(self, prior: Prior, order: Number) -> None:
        self._freeze_arguments(prior=require_prior(prior, "prior"), order=order)
        self.unit_norm = prior.unit_norm

    @property
    def _stride(self) -> int:
        return parse_integer(self.order, "order")

    @property
    def _base_prior(self) -> Prior:
        return self.prior._base_prior

    @property
    def _is_symmetric(self) -> bool:
        return self.prior._is_symmetric and isinstance(self.order, int) and self.order % 2 == 1

    @property
    def _is_certified(self) -> bool:
        return self.prior._is_certified

    def _compute_coefficients(self, D: int, ring: Ring) -> list[Any]:
        return self.prior._compute_coefficients(self._stride * D, ring)[:: self._stride]

    @property
    def _max_order(self) -> float:
        return self.prior._max_order if math.isinf(self.prior._max_order) else self.prior._max_order // self._stride

    def _validate_order(self, order: int) -> None:
        if order > self._max_order:
            raise LowdegError(
                f"order {self.order} needs moments up to {self.order} times the degree, "
                f"so D must be at most {self._max_order} for the prior {self.prior}"
            )

    def _enclose_coefficients(self, D: int, bits: int) -> list[arb]:
        return self.prior._enclose_coefficients(self._stride * D, bits)[:: self._stride]

    def _find_grid_max_degree(self, grid: Grid) -> float:
        return self.prior._find_grid_max_degree(grid)

    def _enclose_on_grid(self, D: int, grid: Grid) -> GridBounds:
        if not isinstance(self.order, int) or not self.prior._is_cancellation_free:
            return super()._enclose_on_grid(D, grid)
        moments = self.prior._enclose_on_grid(self.order * D, grid).lower[:: self.order]
        return GridBounds(moments, moments, self.order)

    def _iterate_monotone_arguments(self, D: Any) -> Iterator[list[Parameter] | None]:
        is_fixed = isinstance(self.order, int)
        yield from self.prior._iterate_monotone_arguments(D and D * self.order) if is_fixed else [None]

    def expect(self, f: OverlapFunction) -> arb:
        return self.prior._compute_expectation(f.compose_with_power(self._stride))

    def _apply_stride(self, run: MomentRun) -> MomentRun:
        return lambda first, last: run(self._stride * first, self._stride * last)[:: self._stride]

    def _build_moment_run(self, D: int) -> MomentRun:
        return self._apply_stride(self.prior._build_moment_run(self._stride * D))

    def _build_moment_bounds(self, D: int) -> MomentRun:
        return self._apply_stride(self.prior._build_moment_bounds(self._stride * D))
