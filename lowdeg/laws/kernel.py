"""The kernel phi of a finite Gaussian mixture: its closed form, upper bounds and singularity at t = 1.

For one Gaussian, with a = variance - 1 and |a t| < 1, Mehler's formula is
    phi(t) = exp(mean^2 t / (1 - a t)) / sqrt(1 - a^2 t^2).
For t > 0, sqrt(phi(t)) is a norm of the law, so a mixture with weights w_i has sqrt(phi) <= sum_i w_i sqrt(phi_i).
"""

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import partial, reduce
from itertools import combinations_with_replacement
from typing import NamedTuple

from flint import arb

from lowdeg._expressions import Parameter, apply_operation, is_equal, subtract_exactly, to_ball
from lowdeg._numeric import INFINITY, ONE, ZERO

type KernelBound = Callable[[arb], arb]
"""An upper bound on phi(t) at t > 0. The ball is not finite where there is no bound."""


class Component(NamedTuple):
    """N(mean, variance) with the given weight. Variance 0 is an atom."""

    weight: Parameter
    mean: Parameter
    variance: Parameter = Fraction(0)


class Pole(NamedTuple):
    """The bound phi(t) <= constant(start) (1 - t^2)^(-order) for start <= t < 1."""

    order: Fraction | None
    """None if phi grows faster than every power."""
    constant: Callable[[arb], arb]
    is_exact: bool
    """Whether phi is also at least a positive multiple of that power."""


def compute_extremum(operation: str, values: Iterable[Parameter]) -> Parameter:
    """Return the exact "min" or "max" of the nonempty `values`."""
    return reduce(partial(apply_operation, operation), values)


def build_mixture_kernel_bound(components: Sequence[Component]) -> KernelBound:
    """Return the upper bound on phi from the triangle inequality over `components`."""
    balls = [
        [to_ball(x) for x in (weight, mean**2, subtract_exactly(variance, 1))] for weight, mean, variance in components
    ]

    def bound_kernel(t: arb) -> arb:
        norm = ZERO
        for weight, mean_square, variance_offset in balls:
            if not abs(a_t := variance_offset * t) < 1:
                return INFINITY
            norm += weight * (mean_square * t / (2 - 2 * a_t)).exp() * (1 - a_t * a_t).rsqrt().sqrt()
        return norm * norm

    return bound_kernel


class _MehlerPair(NamedTuple):
    """Mehler's formula for two components is weight exp((cross t + mixed t^2) / r) / sqrt(r), r = 1 - product t^2."""

    weight: arb
    cross: arb
    mixed: arb
    product: arb

    def evaluate(self, t: arb) -> arb:
        determinant = 1 - self.product * t * t
        return self.weight * (t * (self.cross + self.mixed * t) / determinant).exp() * determinant.rsqrt()


def _build_mehler_pairs(components: Sequence[Component]) -> list[_MehlerPair]:
    balls = [
        [to_ball(x) for x in (weight, mean, subtract_exactly(variance, 1))] for weight, mean, variance in components
    ]
    return [
        _MehlerPair(v * w * (1 if i == j else 2), x * y, (x * x * b + y * y * a) / 2, a * b)
        for (i, (v, x, a)), (j, (w, y, b)) in combinations_with_replacement(enumerate(balls), 2)
    ]


def build_mixture_kernel(components: Sequence[Component]) -> KernelBound:
    """Return phi as a function that is infinite outside the radius of convergence."""
    pairs = _build_mehler_pairs(components)
    max_product = reduce(arb.max, (abs(pair.product) for pair in pairs))
    return lambda t: sum((pair.evaluate(t) for pair in pairs), ZERO) if max_product * t * t < 1 else INFINITY


def compute_mixture_radius(components: Sequence[Component]) -> Parameter | None:
    """Return the radius of convergence of phi, at which it diverges, or None if the radius is infinite."""
    max_offset = compute_extremum(
        "max", {apply_operation("abs", subtract_exactly(component.variance, 1)) for component in components}
    )
    return None if max_offset == 0 else 1 / max_offset


def find_mixture_pole(components: Sequence[Component]) -> Pole:
    """Return the pole of a mixture whose radius of convergence is 1, due to atoms or to variances of 2."""
    offsets = [
        next((a for a in (-1, 1) if is_equal(component.variance, Fraction(1 + a))), 0) for component in components
    ]
    if any(
        offset == 1 and not is_equal(component.mean, Fraction(0))
        for offset, component in zip(offsets, components, strict=True)
    ):
        return Pole(None, lambda _: INFINITY, is_exact=True)
    products = [a * b for a, b in combinations_with_replacement(offsets, 2)]

    def bound_constant(start: arb) -> arb:
        total, determinant, remaining_range = ZERO, 1 - start * start, start.union(ONE)
        for pair, product in zip(_build_mehler_pairs(components), products, strict=True):
            if product == 1:
                # The exponent is cross t / (1 + t) - (x - y)^2 t^2 / (2 r). Each term is largest at an endpoint.
                max_exponent = (pair.cross * start / (1 + start)).max(pair.cross / 2)
                total += pair.weight * (max_exponent + (pair.cross + pair.mixed) * start * start / determinant).exp()
            else:
                total += pair.evaluate(remaining_range) * determinant.sqrt()
        return total.upper() if total.is_finite() else INFINITY

    return Pole(Fraction(1, 2), bound_constant, is_exact=True)


def build_bounded_support_pole(radius: Parameter, has_atom: bool) -> Pole:
    return Pole(Fraction(1, 2), lambda _: to_ball(radius**2 / 2).exp(), has_atom)


def build_bounded_support_kernel_bound(radius: Parameter) -> KernelBound:
    """Bound phi for a law on [-radius, radius]. It is a mixture of atoms, and the outermost has the largest norm."""
    return build_mixture_kernel_bound([Component(Fraction(1), radius)])
