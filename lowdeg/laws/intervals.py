"""Intervals with exact ends, and the integrals over them that truncated laws need."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from lowdeg._expressions import Parameter, apply_operation, combine, compute_sign, get_free_names, make_square_root
from lowdeg._rings import Ring
from lowdeg.errors import LowdegError
from lowdeg.laws.kernel import Component, compute_extremum
from lowdeg.laws.moments import scale_geometrically

type Interval = tuple[Parameter, Parameter]
type Support = tuple[Parameter | None, Parameter | None]
"""The smallest closed interval that contains the support of a law. None is an infinite end."""


def integrate_powers(D: int, ring: Ring, interval: Interval) -> list[Any]:
    """Return the integrals of x^k over `interval` for k <= D."""
    low, high = (scale_geometrically([ring.convert(1)] * (D + 2), ring.convert(end)) for end in interval)
    return [(high[k] - low[k]) / k for k in range(1, D + 2)]


def intersect_intervals(interval: Interval, support: Support) -> Interval:
    """Return the intersection, or an interval of length 0 if it is empty."""
    low = interval[0] if support[0] is None else apply_operation("max", interval[0], support[0])
    high = interval[1] if support[1] is None else apply_operation("min", interval[1], support[1])
    return low, apply_operation("max", low, high)


def compute_convex_hull(supports: Sequence[Support]) -> Support:
    lows, highs = zip(*supports, strict=True)
    return (
        None if any(low is None for low in lows) else compute_extremum("min", lows),
        None if any(high is None for high in highs) else compute_extremum("max", highs),
    )


def contains_point(interval: Interval, point: Parameter) -> bool:
    if names := get_free_names(point).union(*map(get_free_names, interval)):
        raise LowdegError(
            f"the atoms within the truncation bound depend on {', '.join(sorted(names))}; bind these parameters"
        )
    return compute_sign(point - interval[0]) >= 0 and compute_sign(interval[1] - point) >= 0


def _integrate_by_parts(
    D: int, ring: Ring, interval: Interval, mass: Parameter, boundary_values: Interval, a: Any, b: Any
) -> list[Any]:
    """Return I_0 = `mass` to I_D, where I_k = a(k) I_(k-1) + b(k) I_(k-2) - [x^(k-1) g(x)] over `interval`.

    `boundary_values` holds g at the two ends.
    """
    low, high = (
        scale_geometrically([ring.convert(value)] * D, ring.convert(end))
        for value, end in zip(boundary_values, interval, strict=True)
    )
    integrals = [ring.convert(0), ring.convert(mass)]
    for k in range(1, D + 1):
        integrals.append(a(k) * integrals[-1] + b(k) * integrals[-2] - high[k - 1] + low[k - 1])
    return integrals[1:]


def integrate_gaussian_powers(D: int, ring: Ring, interval: Interval, component: Component) -> list[Any]:
    """Return E[x^k; x in `interval`] for k <= D for one `component`, multiplied by its weight."""
    weight, mean, variance = component
    if variance == 0:
        return scale_geometrically(
            [ring.convert(weight if contains_point(interval, mean) else 0)] * (D + 1), ring.convert(mean)
        )
    low, high = ((end - mean) / make_square_root(2 * variance) for end in interval)
    mass = weight * (combine("erf", high) - combine("erf", low)) / 2
    height = weight * make_square_root(variance / (2 * combine("pi")))
    ends = height * combine("exp", -(low**2)), height * combine("exp", -(high**2))
    ring_mean, ring_variance = ring.convert(mean), ring.convert(variance)
    return _integrate_by_parts(D, ring, interval, mass, ends, lambda k: ring_mean, lambda k: (k - 1) * ring_variance)


def integrate_exponential_powers(
    D: int, ring: Ring, interval: Interval, start: Parameter, rate: Parameter
) -> list[Any]:
    """Return E[x^k; x in `interval`] for k <= D, where x - `start` is exponential with the given `rate`."""
    interval = intersect_intervals(interval, (start, None))
    low, high = (combine("exp", rate * (start - end)) for end in interval)
    scale, ends = ring.convert(Fraction(1) / rate), (low * interval[0], high * interval[1])
    return _integrate_by_parts(D, ring, interval, low - high, ends, lambda k: k * scale, lambda k: 0)
