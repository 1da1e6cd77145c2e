"""Affine transformations of a law: standardization, Gaussian smoothing, reflection, and location and scale."""

from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from lowdeg._expressions import (
    Parameter,
    apply_operation,
    combine,
    compute_sign,
    format_expression,
    get_free_names,
    make_square_root,
    subtract_exactly,
    to_ball,
)
from lowdeg._numeric import ONE, use_precision
from lowdeg._parameters import POSITIVE, PROBABILITY, REAL, Grid, Number, format_argument, parse_exact_number
from lowdeg._rings import EXACT_RING, GridBounds, GridRing, Ring
from lowdeg._support import Floats
from lowdeg.errors import LowdegError
from lowdeg.laws.base import NO_SHIFT, HermiteLaw, Law
from lowdeg.laws.envelope import MomentGrowth, WeightEnvelope
from lowdeg.laws.intervals import Interval, Support
from lowdeg.laws.kernel import Component, KernelBound
from lowdeg.laws.moments import convert_means_to_weights, evaluate_hermite, scale_geometrically
from lowdeg.laws.sampling_error import SampleSet

# Subtracting a mean of this many standard deviations leaves a sample with six significant digits.
_MAX_SAMPLED_OFFSET = 1e10


class _AffineMap(NamedTuple):
    """The map x -> sqrt(gain) (x - center) + sqrt(noise) g, with g standard Gaussian."""

    gain: Parameter
    center: Parameter = Fraction(0)
    noise: Parameter = Fraction(0)

    def map_point(self, point: Parameter) -> Parameter:
        return make_square_root(self.gain) * subtract_exactly(point, self.center)

    def scale_means(self, means: list[Any], ring: Ring) -> list[Any]:
        """Multiply `means[k]` by sqrt(gain)^k in place. Even degrees use only `gain`, and so stay rational."""
        gain, scale = ring.convert(self.gain), ring.convert(make_square_root(self.gain))
        means[::2] = scale_geometrically(means[::2], gain)
        means[1::2] = [mean * scale for mean in scale_geometrically(means[1::2], gain)]
        return means


class _AffineLaw(HermiteLaw):
    """The image of `law` under `_map`."""

    law: Law
    _map: _AffineMap

    @property
    def _is_symmetric(self) -> bool:
        return self.law._is_symmetric and self._map.center == 0

    @property
    def _max_degree(self) -> int | None:
        return self.law._max_degree

    @cached_property
    def _components(self) -> tuple[Component, ...] | None:
        gain, _, noise = self._map
        if gain == 0:
            return (Component(Fraction(1), Fraction(0), noise),)
        if self.law._components is None:
            return None
        return tuple(
            Component(w, self._map.map_point(x), gain * component_variance + noise)
            for w, x, component_variance in self.law._components
        )

    @cached_property
    def _atom_values(self) -> tuple[Parameter, ...] | None:
        return (
            None
            if self._map.noise != 0 or self.law._atom_values is None
            else tuple(map(self._map.map_point, self.law._atom_values))
        )

    @property
    def _is_discrete(self) -> bool:
        return self._map.noise == 0 and self.law._is_discrete

    @cached_property
    def _divergence_radius(self) -> Parameter | None:
        has_heavy_tails = self._components is None and self.law._divergence_radius == 0
        return Fraction(0) if has_heavy_tails else super()._divergence_radius

    @property
    def _support_interval(self) -> Support | None:
        if self._map.noise != 0:
            return None, None
        if (ends := self.law._support_interval) is None:
            return None
        low, high = (None if end is None else self._map.map_point(end) for end in ends)
        return low, high

    def _compute_support_radius(self) -> Parameter | None:
        low, high = self._support_interval or (None, None)
        if self._is_certified or low is None or high is None:
            return super()._compute_support_radius()
        # With an estimated mean, the two ends of a symmetric law cannot be compared, so the maximum is deferred.
        return combine("max", -low, high)

    def _compute_hermite_means(self, D: int, ring: Ring, shift: Parameter, variance: Parameter) -> list[Any]:
        gain, center, noise = self._map
        if gain == 0:
            return evaluate_hermite(D, ring, -shift, variance - noise)
        means = self.law._compute_hermite_means(
            D, ring, center + shift / make_square_root(gain), (variance - noise) / gain
        )
        return self._map.scale_means(means, ring)

    def _compute_partial_moments(self, D: int, ring: Ring, interval: Interval) -> list[Any]:
        if self._components is not None:
            return super()._compute_partial_moments(D, ring, interval)
        return self._integrate_hermite(D, ring, interval, NO_SHIFT, Fraction(0))

    def _integrate_hermite(
        self, D: int, ring: Ring, interval: Interval, shift: Parameter, variance: Parameter
    ) -> list[Any]:
        if self._components is not None:
            return super()._integrate_hermite(D, ring, interval, shift, variance)
        gain, center, noise = self._map
        if noise != 0:
            raise LowdegError(f"{self} cannot be truncated in closed form; truncate first, and then smooth")
        low, high = (center + end / make_square_root(gain) for end in interval)
        means = self.law._integrate_hermite(
            D, ring, (low, high), center + shift / make_square_root(gain), variance / gain
        )
        return self._map.scale_means(means, ring)

    def _get_sample_sets(self) -> list[SampleSet]:
        samples = self.law._get_sample_sets()
        gain, center, noise = map(float, self._map) if samples else (0, 0, 0)
        return [
            SampleSet(weight, gain**0.5 * (x - center), gain * component_variance + noise)
            for weight, x, component_variance in samples
        ]

    def _draw_sample(self, size: int, rng: np.random.Generator) -> Floats:
        gain, center, noise = map(float, self._map)
        if abs(center) * gain**0.5 > _MAX_SAMPLED_OFFSET and isinstance(self, Standardized):
            raise LowdegError(f"{self} cannot be sampled in doubles, as |mean| / sd is above {_MAX_SAMPLED_OFFSET:g}")
        values: Floats = gain**0.5 * (self.law.sample(size, rng) - center)
        return values + noise**0.5 * rng.standard_normal(size) if noise else values

    def _bound_moment_growth(self) -> MomentGrowth | None:
        gain, center, noise = self._map
        if (growth := super()._bound_moment_growth()) or not (inner := self.law._bound_moment_growth()):
            return growth
        scale = make_square_root(gain) * (inner.scale + apply_operation("abs", center)) + make_square_root(noise)
        proof = (
            inner.proof
            + r" By Minkowski's inequality, $a (x - c) + \sigma g$ has $|a| (K + |c|) + \sigma$ in place of $K$."
        )
        return MomentGrowth(scale, inner.power if noise == 0 else max(inner.power, Fraction(1, 2)), proof)


class Standardized(_AffineLaw):
    """The result of `law.standardized()`."""

    _matched_moment_order = 2

    def __init__(self, law: Law) -> None:
        self._freeze_arguments(law=law)
        if not self.free_parameters and compute_sign(self._mean_and_variance[1]) <= 0:
            raise LowdegError(f"{law} has variance 0, so it cannot be standardized")

    @cached_property
    def _mean_and_variance(self) -> tuple[Parameter, Parameter]:
        _, mean, second_moment = self.law._compute_hermite_means(2, EXACT_RING, NO_SHIFT, Fraction(0))
        mean = NO_SHIFT if self.law._is_symmetric else mean
        if self.law._is_certified or self.law._is_symmetric or self.free_parameters:
            return mean, second_moment - mean**2
        # Estimated moments about 0 cancel when the mean is large, so take them about a rational near the mean.
        with use_precision(64):
            pivot = Fraction(float(to_ball(mean)))
        _, offset, second_moment = self.law._compute_hermite_means(2, EXACT_RING, pivot, Fraction(0))
        return pivot + offset, second_moment - offset**2

    @cached_property
    def _map(self) -> _AffineMap:  # type: ignore[override]
        mean, variance = self._mean_and_variance
        return _AffineMap(1 / variance, mean)

    @property
    def _is_symmetric(self) -> bool:
        return self.law._is_symmetric

    def _derive_weights(self, D: int, ring: Ring) -> list[Any]:
        means = self.law._compute_hermite_means(D, ring, *self._mean_and_variance)
        means[1:3] = [ring.convert(0)] * min(D, 2)
        return convert_means_to_weights(means, ring, self._mean_and_variance[1])

    def _build_kernel_bound(self) -> KernelBound:
        return self.law._build_kernel_bound() if self._map == _AffineMap(Fraction(1)) else super()._build_kernel_bound()

    def __repr__(self) -> str:
        return f"{self.law}.standardized()"


class Smoothed(_AffineLaw):
    """The result of `law.smoothed(noise)`. The weight b_j is multiplied by (1 - noise)^j."""

    _domains = {"noise": PROBABILITY}
    noise: Parameter

    def __init__(self, law: Law, noise: Number) -> None:
        self._freeze_arguments(law=law, noise=noise)
        self._map = _AffineMap(subtract_exactly(Fraction(1), self.noise), NO_SHIFT, self.noise)

    @property
    def _matched_moment_order(self) -> int:
        return self.law._matched_moment_order

    def _derive_weights(self, D: int, ring: Ring) -> list[Any]:
        return scale_geometrically(self.law._compute_coefficients(D, ring), ring.convert(self._map.gain))

    def _enclose_on_grid(self, D: int, grid: Grid) -> GridBounds:
        ring, inner = GridRing(grid), self.law._enclose_on_grid(D, grid)
        damping = ring.stack(scale_geometrically([ring.convert(1)] * (D + 1), ring.convert(self._map.gain)))
        lower = inner.lower * damping
        return GridBounds(lower, lower if inner.upper is inner.lower else inner.upper * damping)

    def _build_kernel_bound(self) -> KernelBound:
        inner, gain = self.law._build_kernel_bound(), to_ball(self._map.gain)
        return lambda t: ONE if gain.is_zero() else inner(gain * t)

    def _build_closed_form_kernel(self) -> KernelBound | None:
        inner, gain = self.law._build_exact_kernel(), to_ball(self._map.gain)
        return inner and (lambda t: inner(gain * t))

    def __repr__(self) -> str:
        return f"{self.law}.smoothed({format_argument(self.noise)})"

    def _build_envelope(self, j0: int) -> WeightEnvelope:
        terms, proof = self.law._get_envelope(j0)
        step = r" Smoothing with noise $\nu$ multiplies $b_j$ by $(1 - \nu)^j$, and so each $R$ by $1 - \nu$."
        return WeightEnvelope([(B, R * self._map.gain, gamma) for B, R, gamma in terms], proof and proof + step)

    def _get_lower_envelope(self) -> tuple[Parameter, Parameter, Fraction] | None:
        inner = self.law._get_lower_envelope()
        return inner and (inner[0], inner[1] * self._map.gain, inner[2])


class Reflected(HermiteLaw):
    """The law of -x."""

    law: Law

    def __init__(self, law: Law) -> None:
        self._freeze_arguments(law=law)
        self._max_degree, self._divergence_radius = law._max_degree, law._divergence_radius
        self._is_discrete = law._is_discrete
        if law._support_interval is not None:
            low, high = (None if end is None else -end for end in law._support_interval)
            self._support_interval = high, low

    def __repr__(self) -> str:
        return f"(-{self.law})"

    def _compute_hermite_means(self, D: int, ring: Ring, shift: Parameter, variance: Parameter) -> list[Any]:
        return scale_geometrically(self.law._compute_hermite_means(D, ring, -shift, variance), ring.convert(-1))

    def _compute_partial_moments(self, D: int, ring: Ring, interval: Interval) -> list[Any]:
        return scale_geometrically(
            self.law._compute_partial_moments(D, ring, (-interval[1], -interval[0])), ring.convert(-1)
        )

    def _draw_sample(self, size: int, rng: np.random.Generator) -> Floats:
        return -self.law.sample(size, rng)

    def _bound_moment_growth(self) -> MomentGrowth | None:
        return self.law._bound_moment_growth()


def transform_law(law: Law, location: Number, scale: Number) -> Law:
    """Return the law of `location` + `scale` x. The scale may have either sign."""
    offset, factor = parse_exact_number(location, "loc"), parse_exact_number(scale, "scale")
    if not get_free_names(factor) and compute_sign(factor) < 0:
        law, factor = law if law._is_symmetric else Reflected(law), -factor
    return law if offset == 0 and factor == 1 else LocationScale(law, offset, factor)


class LocationScale(_AffineLaw):
    """The law of location + scale x."""

    _domains = {"location": REAL, "scale": POSITIVE}
    location: Parameter
    scale: Parameter

    def __init__(self, law: Law, location: Number, scale: Number) -> None:
        self._freeze_arguments(law=law, location=location, scale=scale)
        self._map = _AffineMap(self.scale**2, -self.location / self.scale)

    def __repr__(self) -> str:
        return f"({format_expression(self.location)} + ({format_expression(self.scale)}) * {self.law})"
