"""A SciPy distribution whose moments are integrated or summed from its log-density in floats."""

import itertools
import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from functools import cached_property, partial
from itertools import pairwise
from types import SimpleNamespace
from typing import Any

import numpy as np
from flint import arb

from lowdeg._numeric import FloatQuadrature, Tail, estimate_tail, integrate_singular_end
from lowdeg._parameters import parse_exact_number
from lowdeg._rings import EXACT_RING
from lowdeg._support import Floats
from lowdeg.errors import LowdegError
from lowdeg.laws.estimated import EstimatedLaw
from lowdeg.laws.intervals import Interval, Support

# The relative errors of densities that SciPy computes by numerical integration, differentiation or approximation.
_DENSITY_ERRORS = {
    "ksone": 1e-11,
    "kstwo": 1e-5,
    "kstwobign": 1e-6,
    "levy_stable": 1e-4,
    "nchypergeom_fisher": 1e-11,
    "nchypergeom_wallenius": 1e-7,
    "studentized_range": 1e-7,
}
# Without `_pdf`, SciPy differentiates the distribution function, and small densities are rounding noise.
# So are those of tukeylambda, which it derives from the distribution function too.
_DIFFERENTIATED_CDF_ERROR, _MIN_DIFFERENTIATED_LOG_DENSITY = 2e-7, -17
_AVERAGED_POINT_COUNT = 60
_MIN_INTERPOLATED_SIZE, _MAX_INTERPOLATION_EVALUATIONS = 8, 50_000


def format_distribution(distribution: Any) -> str:
    if not hasattr(distribution, "dist"):
        return " ".join(str(distribution).split())
    arguments = [*map(str, distribution.args), *(f"{name}={value}" for name, value in distribution.kwds.items())]
    return f"{distribution.dist.name}({', '.join(arguments)})"


def draw_samples(distribution: Any, size: int, rng: np.random.Generator) -> Floats:
    is_frozen = hasattr(distribution, "rvs")
    return np.asarray(distribution.rvs(size, rng) if is_frozen else distribution.sample(size, rng=rng), dtype=float)


def get_support(distribution: Any) -> Support:
    low, high = map(float, distribution.support())
    if math.isnan(low):
        raise LowdegError(f"{format_distribution(distribution)} has parameters outside their range")
    lower, upper = (None if math.isinf(end) else parse_exact_number(end, "support") for end in (low, high))
    return lower, upper


@contextmanager
def _suppress_warnings() -> Iterator[None]:
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        yield


class ScipyNumeric(EstimatedLaw):
    """A frozen or new-style distribution with no closed form here."""

    distribution: Any

    def __init__(self, distribution: Any) -> None:
        self._freeze_arguments(distribution=distribution)
        class_names = {cls.__name__ for cls in type(getattr(distribution, "dist", distribution)).__mro__}
        self._is_discrete = not class_names.isdisjoint({"rv_discrete", "DiscreteDistribution"})
        self._low, self._high = map(float, distribution.support())
        self._family_name = getattr(getattr(distribution, "dist", None), "name", "")
        self._is_built_in = type(getattr(distribution, "dist", None)).__module__.startswith("scipy.stats.")
        if self._is_built_in:
            # Built-in families have no hidden peak, but some lose digits in their normalizing constant.
            self._mass_tolerance = 1e-7
        self._cache: dict[Interval | None, list[arb]] = {}
        self._compute_moments(0, EXACT_RING)

    def __repr__(self) -> str:
        return f"as_law({format_distribution(self.distribution)})"

    @property
    def _support_interval(self) -> Support:
        return get_support(self.distribution)

    @cached_property
    def _density_error(self) -> float:
        from scipy import stats

        family: Any = getattr(self.distribution, "dist", None)
        if isinstance(family, stats.rv_continuous) and type(family)._pdf is stats.rv_continuous._pdf:
            return _DIFFERENTIATED_CDF_ERROR
        return _DENSITY_ERRORS.get(self._family_name, 0)

    def _evaluate_log_density(self, points: Floats) -> Floats:
        try:
            with _suppress_warnings():
                method = self.distribution.logpmf if self._is_discrete else self.distribution.logpdf
                return np.asarray(method(points), dtype=float)
        except (OverflowError, TypeError, ValueError) as error:
            # One point far in a tail fails the whole array, as does a density that is not vectorized.
            if len(points) > 1:
                return np.concatenate([self._evaluate_log_density(half) for half in np.array_split(points, 2)])
            if isinstance(error, OverflowError):
                return np.array([math.nan])
            raise LowdegError(f"the density of {self} fails at x = {points[0]:.8g}: {error}") from error

    def _evaluate_tail(self, direction: int, distances: Floats) -> Floats:
        """Return the log-density at `distances` from the center. A mass function is interpolated or averaged."""
        center = float(self._center)
        if not self._is_discrete:
            logs = self._evaluate_log_density(center + direction * distances)
            if self._density_error == _DIFFERENTIATED_CDF_ERROR or self._family_name == "tukeylambda":
                return np.where(np.isfinite(logs) & (logs < _MIN_DIFFERENTIATED_LOG_DENSITY), np.nan, logs)
            # A built-in family declares its support, so a zero inside it is an overflow or an underflow.
            return np.where(self._is_built_in & np.isneginf(logs), np.nan, logs)
        points = center + direction * (np.floor(distances)[:, None] + np.arange(_AVERAGED_POINT_COUNT))
        logs = self._evaluate_log_density(points.ravel()).reshape(points.shape)
        with _suppress_warnings():
            interpolated = logs[:, 0] + distances % 1 * (logs[:, 1] - logs[:, 0])
            averaged = np.logaddexp.reduce(logs, axis=1) - math.log(_AVERAGED_POINT_COUNT)
        has_gaps = np.any(np.diff(np.isfinite(logs).astype(int)) > 0, axis=1)
        return np.where(has_gaps, averaged, interpolated)

    @cached_property
    def _median_and_width(self) -> tuple[float, float]:
        """The median, and a power of two near the interquartile range."""
        try:
            with _suppress_warnings():
                # SciPy's generic discrete quantile sums every term, which a heavy tail makes too many.
                is_bounded_search = self._is_discrete and math.isfinite(self._low) and self._has_mass_at_start()
                low, median, high = (
                    [self._low] * 3 if is_bounded_search else self._evaluate_quantiles(np.arange(1, 4) / 4)
                )
        except ArithmeticError, RuntimeError, ValueError:
            low = median = high = math.nan
        if not math.isfinite(high - low + median):
            low = median = high = min(max(0, self._low), self._high)
        width = max(high - low, float(self._is_discrete or high == low))
        return float(median), 2.0 ** math.floor(math.log2(width))

    def _has_mass_at_start(self) -> bool:
        return bool(self._evaluate_log_density(self._low + np.arange(2)).max() > -20)

    @cached_property
    def _center(self) -> Fraction:
        median, width = self._median_and_width
        return Fraction(round(median / width) * width if abs(median) > 4 * width else 0)

    @cached_property
    def _tails(self) -> dict[int, Tail]:
        median, width = self._median_and_width
        start = width * (8 if self._center == 0 and median else 1)
        return {
            direction: estimate_tail(
                partial(self._evaluate_tail, direction),
                start,
                max(8, 52 - int(math.log2(start))) if self._is_discrete else 320,
            )
            for direction, end in ((-1, self._low), (1, self._high))
            if math.isinf(end)
        }

    def _estimate_moments(self, D: int, bits: int, interval: Interval | None) -> list[arb]:
        if len(self._cache.get(interval, ())) <= D:
            self._cache[interval] = self._integrate_moments(D, interval)
        return self._cache[interval][: D + 1]

    def _integrate_moments(self, D: int, interval: Interval | None) -> list[arb]:
        (median, width), center = self._median_and_width, float(self._center)
        low, high, pieces = self._low, self._high, []
        if interval is None:
            for direction, tail in self._tails.items():
                pieces.append([x * direction**k for k, x in enumerate(tail.integrate_moments(D))])
                low, high = (center - tail.distance, high) if direction < 0 else (low, center + tail.distance)
        else:
            low, high = max(low, float(interval[0])), min(high, float(interval[1]))
        if self._is_discrete:
            low, high = math.ceil(low), math.floor(high) + 1
        if low >= high:
            return [arb(0)] * (D + 1)
        distances = width * 2.0 ** np.arange(math.log2(max(high - median, median - low, width) / width))
        edges = {low, high, 0, median, *(median - distances).tolist(), *(median + distances).tolist()}
        # An edge within rounding distance of an end would hide a singularity there.
        margin = 0 if self._is_discrete else (high - low) * 2.0**-20
        margins = [min(margin, abs(end) * 2.0**-20) for end in (low, high)]
        edges = {float(x) for x in edges if x in (low, high) or low + margins[0] < x < high - margins[1]}
        excluded = set()
        for left, right in [] if self._is_discrete else pairwise(sorted(edges)):
            for end, direction in ((left, 1), (right, -1)):
                # Floats resolve a singular end only down to a small fraction of its own size.
                max_step = 2.0 ** math.floor(math.log2((right - left) / 2))
                step = max(min(2.0 ** math.floor(math.log2(abs(end) or 2.0**-470)), max_step) * 2.0**-26, math.ulp(end))
                if end in (self._low, self._high, 0) and (
                    piece := integrate_singular_end(self._evaluate_log_density, end, direction * step, center, D)
                ):
                    pieces.append(piece)
                    edges.update((end + direction * step * 2.0 ** np.arange(math.log2(max_step / step))).tolist())
                    excluded.add(tuple(sorted([end, end + direction * step])))
        intervals = [pair for pair in pairwise(sorted(edges)) if pair not in excluded]
        quadrature = FloatQuadrature(self._evaluate_log_density, center, self._is_discrete, self._density_error)
        pieces.append(quadrature.integrate_moments(intervals, D))
        return [sum(column, arb(0)) for column in zip(*pieces, strict=True)]

    def _evaluate_quantiles(self, probabilities: Floats) -> Floats:
        return np.asarray(
            (getattr(self.distribution, "ppf", None) or self.distribution.icdf)(probabilities), dtype=float
        )

    @cached_property
    def _quantile_function(self) -> Callable[[Floats], Floats]:
        """An interpolant where SciPy would find each quantile by root finding, and otherwise SciPy's own function."""
        from scipy import stats
        from scipy.stats.sampling import NumericalInversePolynomial, UNURANError

        evaluation_counter = itertools.count()

        def evaluate_density(x: float) -> float:
            if next(evaluation_counter) > _MAX_INTERPOLATION_EVALUATIONS:
                raise ArithmeticError
            return float(self.distribution.pdf(x))

        if getattr(type(getattr(self.distribution, "dist", None)), "_ppf", None) is stats.rv_continuous._ppf:
            with suppress(UNURANError, ArithmeticError), _suppress_warnings():
                options = {"center": self._median_and_width[0], "domain": (self._low, self._high)}
                interpolant = NumericalInversePolynomial(SimpleNamespace(pdf=evaluate_density), **options)
                # The interpolant misses mass that a gap in the support separates from the median.
                probabilities = np.array([1e-4, 0.1, 0.5, 0.9, 1 - 1e-4])
                if np.allclose(self.distribution.cdf(interpolant.ppf(probabilities)), probabilities, rtol=0, atol=1e-6):
                    return interpolant.ppf  # type: ignore[no-any-return]
        return self._evaluate_quantiles

    def _draw_sample(self, size: int, rng: np.random.Generator) -> Floats:
        """Sample a continuous law by inversion, so that a seed gives the same values in every SciPy release."""
        if self._is_discrete:
            return draw_samples(self.distribution, size, rng)
        return (self._quantile_function if size >= _MIN_INTERPOLATED_SIZE else self._evaluate_quantiles)(
            rng.random(size)
        )
