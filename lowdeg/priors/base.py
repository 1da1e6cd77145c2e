"""The base classes of priors."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb, ctx

from lowdeg._expressions import Parameter, convert_to_public_types, get_free_names, to_ball
from lowdeg._numeric import ONE, use_precision
from lowdeg._parameters import Number, format_value, parse_integer, validate_hook_results
from lowdeg._rings import EXACT_RING, MAX_SUMMED_DEGREE, CoefficientSequence, Ring
from lowdeg._support import Floats, InstanceDefault, reject_ignored_overrides
from lowdeg.errors import LowdegError, truncate_text
from lowdeg.laws.base import Seed
from lowdeg.priors.envelope import MomentEnvelope, MomentLowerBound, build_sphere_lower_bound, load_moment_envelope
from lowdeg.priors.overlap_function import OverlapFunction

type MomentRun = Callable[[int, int], list[arb]]
"""A function that returns the moments of orders `first` to `last`, inclusive."""

MAX_SAMPLED_DIMENSION = 10**9
_BOUNDING_ORDER = 64
_VALIDATED_ORDER = 4


def validate_overlap_moments(moments: list[arb], name: str) -> None:
    """Reject `moments` if they violate an inequality that the overlap of independent unit vectors satisfies."""
    for k, moment in enumerate(moments[1:], 1):
        previous_even = (k - 1) // 2 * 2
        if moment < 0 or moment > moments[previous_even]:
            raise LowdegError(
                f"{name} has m_{k} = {moment.str(6, radius=False)}, but for unit vectors that overlap moment lies in "
                f"[0, 1] and is at most m_{previous_even}"
            )
        step = 2 - k % 2
        if k + step < len(moments) and moment * moment > moments[k - step] * moments[k + step]:
            raise LowdegError(f"{name} has m_{k}^2 > m_{k - step} m_{k + step}, which no law's moments satisfy")


class Prior(CoefficientSequence, ABC):
    """A distribution U on unit vectors. A subclass defines `overlap_moments`, and everything else is derived."""

    unit_norm: Any = InstanceDefault(False)
    """True declares that every vector has norm 1. Otherwise every moment up to D is computed and no term is skipped."""
    dimension: Any = InstanceDefault(None)
    """The length of the vectors, if it is known."""
    _symbol = "m"

    def __init_subclass__(cls) -> None:
        reject_ignored_overrides(cls, ("overlap_moments", "expect"))

    @abstractmethod
    def overlap_moments(self, D: int) -> list[Number]:
        """Return m_k = E <u, u'>^k exactly for k <= `D`, with u and u' independent."""

    def sample(self, rng: Seed = None) -> Floats:
        """Return one unit vector. `rng` is a NumPy generator or a seed."""
        self._require_bound()
        if isinstance(self.dimension, int) and self.dimension > MAX_SAMPLED_DIMENSION:
            raise LowdegError(f"{self} is too large to draw from; d must be at most 1e9")
        return self._draw_sample(np.random.default_rng(rng))

    def expect(self, f: OverlapFunction) -> arb:
        """Return E f(<u, u'>) as a ball, for D = infinity. `f` maps an exact overlap or a ball to a ball."""
        raise LowdegError(f"D = infinity needs the law of the overlap, but {self} has no expect(f); use a finite D")

    def _compute_expectation(self, f: OverlapFunction) -> arb:
        """Return `expect(f)`, once a subclass's `expect` has reproduced its first overlap moments."""
        bits = f.bits + 16
        with use_precision(max(ctx.prec, bits + 64)):
            for order, moment in enumerate(self._enclose_coefficients(_VALIDATED_ORDER, ctx.prec)[1:], 1):
                mean = self._call_expect(OverlapFunction.from_monomial(order, bits))
                if not mean.overlaps(moment):
                    raise LowdegError(
                        f"expect(f) of {type(self).__name__} gives E t^{order} = {mean.str(20)}, but overlap_moments "
                        f"gives {moment.str(20)}; they must describe one law, with exact probabilities"
                    )
        return self._call_expect(f)

    def _call_expect(self, f: OverlapFunction) -> arb:
        if not isinstance(mean := self.expect(f), arb):
            raise LowdegError(f"expect(f) of {type(self).__name__} must return a FLINT ball, not {format_value(mean)}")
        return mean

    @property
    def _base_prior(self) -> Prior:
        """The prior of which this one is a tensor power, or this prior."""
        return self

    @property
    def _max_order(self) -> float:
        """The highest order that can be computed. It is infinite if a moment needs none of the lower ones."""
        return MAX_SUMMED_DEGREE

    def _validate_order(self, order: int) -> None:
        if order > self._max_order:
            raise LowdegError(f"D must be at most {self._max_order} for the prior {self}")

    def _iterate_monotone_arguments(self, D: Any) -> Iterator[list[Parameter] | None]:
        """Yield the moments' own formulas: first at a low order, where most proofs of monotonicity fail cheaply."""
        if not self.free_parameters:
            return
        if not isinstance(D, int) or D > MAX_SUMMED_DEGREE:
            yield None
        else:
            yield from (self._compute_coefficients(order, EXACT_RING) for order in sorted({min(D, 8), D}))

    def _find_sample_dimension(self) -> int:
        """Return `dimension`, or else the length of one sample. Sampling raises if the prior does not support it."""
        return (
            len(self.sample(np.random.default_rng(0))) if self.dimension is None else parse_integer(self.dimension, "d")
        )

    def _draw_sample(self, rng: np.random.Generator) -> Floats:
        raise LowdegError(f"{self} cannot be drawn from: it has no sample(rng)")

    def _compute_coefficients(self, D: int, ring: Ring) -> list[Any]:
        name = type(self).__name__
        moments = validate_hook_results(
            self.overlap_moments(D),
            D + 1,
            lambda k: f"m_{k} in overlap_moments({D}) of {name}",
            self.float_tolerance,
            0,
        )
        with use_precision(64):
            validate_overlap_moments([arb.nan() if get_free_names(x) else to_ball(x) for x in moments], name)
        return [ring.convert(moment) for moment in moments]

    def _build_moment_run(self, D: int) -> MomentRun:
        """Return a function for consecutive moments up to order `D`. An override can skip the lower orders."""
        moments = self._enclose_coefficients(D, ctx.prec)
        return lambda first, last: moments[first : last + 1]

    def _build_moment_bounds(self, D: int) -> MomentRun:
        """Return upper bounds on moments of any order. As |<u, u'>| <= 1, an even moment bounds all higher ones."""
        moments = self._enclose_coefficients(min(D, _BOUNDING_ORDER), ctx.prec)
        tail_bound = moments[(len(moments) - 1) // 2 * 2].min(ONE)
        return lambda first, last: [moments[k] if k < len(moments) else tail_bound for k in range(first, last + 1)]

    def _build_envelope(self) -> MomentEnvelope:
        """Return a bound on the overlap moments of every order."""
        if self.unit_norm is not True:
            raise LowdegError(
                f"{truncate_text(str(self))} has no envelope; state envelope(), or declare unit_norm = True"
            )
        return MomentEnvelope(
            Fraction(1), [(Fraction(1), Fraction(0))], r"Unit vectors have $|\langle u, u' \rangle| \le 1$."
        )

    def _get_envelope(self) -> MomentEnvelope:
        """Return a subclass's `envelope()`, checked at low orders, or else the derived envelope."""
        if callable(hook := getattr(type(self), "envelope", None)):
            return load_moment_envelope(self, hook(self))
        return self._build_envelope()

    def _list_moment_lower_bounds(self) -> list[MomentLowerBound]:
        return (
            [build_sphere_lower_bound(self.dimension)] if self.unit_norm is True and self.dimension is not None else []
        )


class BuiltInPrior(Prior):
    """A prior that defines `_compute_coefficients`, and so can be evaluated in every ring."""

    unit_norm = True

    def _compute_expectation(self, f: OverlapFunction) -> arb:
        return self.expect(f)

    @abstractmethod
    def _compute_coefficients(self, D: int, ring: Ring) -> list[Any]: ...

    def overlap_moments(self, D: int) -> list[Number]:
        D = parse_integer(D, "D", at_most=MAX_SUMMED_DEGREE)
        if not self.free_parameters:
            # This rejects moments that no prior has.
            self._enclose_coefficients(D, 64)
        return convert_to_public_types(self._compute_coefficients(D, EXACT_RING))


def require_prior(value: object, name: str) -> Prior:
    if not isinstance(value, Prior):
        raise LowdegError(f"{name} must be a prior such as Sphere(100), not {format_value(value)}")
    return value
