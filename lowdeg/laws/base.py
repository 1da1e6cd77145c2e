"""The base classes of laws, and the quantities that are derived from a law's moments."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from functools import cached_property, partial, reduce
from typing import Any, ClassVar

import numpy as np

from lowdeg._expressions import Parameter, apply_operation, convert_to_public_types, is_equal, make_square_root
from lowdeg._numeric import INFINITY
from lowdeg._parameters import Number, format_value, parse_integer, validate_hook_results
from lowdeg._rings import EXACT_RING, MAX_SUMMED_DEGREE, Ring
from lowdeg._support import Floats, is_overridden
from lowdeg.errors import LowdegError
from lowdeg.laws.components import (
    compute_component_means,
    integrate_components,
    is_symmetric_mixture,
    merge_components,
    sample_components,
)
from lowdeg.laws.envelope import MAX_ENVELOPE_COMPONENTS, MomentGrowth, WeightEnvelope, build_component_envelope
from lowdeg.laws.expansion import HermiteExpansion
from lowdeg.laws.intervals import Interval, Support, compute_convex_hull
from lowdeg.laws.kernel import (
    Component,
    KernelBound,
    Pole,
    build_bounded_support_kernel_bound,
    build_bounded_support_pole,
    build_mixture_kernel,
    build_mixture_kernel_bound,
    compute_extremum,
    compute_mixture_radius,
    find_mixture_pole,
)
from lowdeg.laws.moments import convert_means_to_weights, convert_moments_to_means, validate_moment_sequence

type Seed = np.random.Generator | np.random.SeedSequence | int | None

NO_SHIFT, UNIT_VARIANCE = Fraction(0), Fraction(1)
MAX_MEHLER_COMPONENTS = 48
_MAX_SAMPLE_SIZE = 10**9
_MAX_VALIDATED_ORDER = 32


class Law(HermiteExpansion, ABC):
    """A distribution mu on the real line. A subclass defines `moment`, and everything else is derived."""

    _transformations: ClassVar[dict[str, Callable[..., Law]]]
    """The class behind each transformation method, set by the package. The command line may call these methods."""

    @abstractmethod
    def moment(self, k: int) -> Number:
        """Return E x^k exactly, for the order `k`."""

    def standardized(self) -> Law:
        """Return the law of (x - E x) / sd(x)."""
        return self._transformations["standardized"](self)

    def smoothed(self, noise: Number) -> Law:
        """Return the law of sqrt(1 - noise) x + sqrt(noise) g, for `noise` in [0, 1] and an independent N(0, 1) g."""
        return self._transformations["smoothed"](self, noise)

    def truncated(self, bound: Number) -> Law:
        """Return the law conditioned on abs(x) <= `bound`."""
        return self._transformations["truncated"](self, bound)

    def sample(self, size: int | tuple[int, ...], rng: Seed = None) -> Floats:
        """Return independent samples in an array of shape `size`. `rng` is a NumPy generator or a seed."""
        self._require_bound()
        shape = [parse_integer(length, "size") for length in (size if isinstance(size, tuple) else (size,))]
        if math.prod(shape) > _MAX_SAMPLE_SIZE:
            raise LowdegError("size must be at most 1e9; sample in batches")
        with reject_overflow(self):
            return self._draw_sample(math.prod(shape), np.random.default_rng(rng)).reshape(shape)

    # Optional structural properties. No default asserts anything, and a subclass may set each as an attribute.

    @cached_property
    def _components(self) -> tuple[Component, ...] | None:
        """The law as a finite mixture of Gaussians and atoms, if it is one."""
        return None

    @cached_property
    def _atom_values(self) -> tuple[Parameter, ...] | None:
        """The support of the law, if it is a finite set."""
        if self._components is None or any(component.variance != 0 for component in self._components):
            return None
        return tuple(component.mean for component in self._components)

    @cached_property
    def _is_discrete(self) -> bool:
        """Whether all mass is known to be in atoms, even if there are too many to list."""
        return self._atom_values is not None

    @cached_property
    def _support_interval(self) -> Support | None:
        """The convex hull of the support, or None if it is unknown."""
        if self._components is None:
            return None
        return (
            (None, None)
            if self._atom_values is None
            else compute_convex_hull([(component.mean, component.mean) for component in self._components])
        )

    def _get_inner_laws(self) -> list[Law]:
        values = self._get_arguments().values()
        return [x for value in values for x in (value if isinstance(value, tuple) else [value]) if isinstance(x, Law)]

    @cached_property
    def _is_certified(self) -> bool:
        """Whether the moments are exact, rather than estimated by quadrature or given as floats."""
        return not self.float_tolerance and all(law._is_certified for law in self._get_inner_laws())

    @cached_property
    def _is_certified_when_truncated(self) -> bool:
        """Whether the partial moments are exact too. They can need quadrature even if the moments do not."""
        return self._is_certified and all(law._is_certified_when_truncated for law in self._get_inner_laws())

    # Evaluation hooks. Each default is derived from the moments and the properties above.

    def _compute_hermite_means(self, D: int, ring: Ring, shift: Parameter, variance: Parameter) -> list[Any]:
        """Return E He_k(x - shift) for k <= D, with Hermite polynomials of the given `variance`."""
        name, values = type(self).__name__, [self.moment(k) for k in range(D + 1)]
        moments = validate_hook_results(values, D + 1, lambda k: f"moment({k}) of {name}", self.float_tolerance)
        validate_moment_sequence(moments[: _MAX_VALIDATED_ORDER + 1])
        return convert_moments_to_means([ring.convert(moment) for moment in moments], ring, shift, variance)

    def _derive_weights(self, D: int, ring: Ring) -> list[Any]:
        return convert_means_to_weights(
            self._compute_hermite_means(D, ring, NO_SHIFT, UNIT_VARIANCE), ring, UNIT_VARIANCE
        )

    def _build_kernel_bound(self) -> KernelBound:
        if is_overridden(self, "kernel", HermiteExpansion):
            return super()._build_kernel_bound()
        if self._components is not None:
            return build_mixture_kernel_bound(self._components)
        return (
            (lambda _: INFINITY)
            if (radius := self._compute_support_radius()) is None
            else build_bounded_support_kernel_bound(radius)
        )

    def _compute_support_radius(self) -> Parameter | None:
        """Return the maximum of abs(x), or None if the law is not known to be bounded."""
        low, high = self._support_interval or (None, None)
        return None if low is None or high is None else apply_operation("max", -low, high)

    def _get_mehler_components(self) -> Sequence[Component] | None:
        """Return the components, or None if there are too many for Mehler's formula on all pairs."""
        return self._components if len(self._components or ()) <= MAX_MEHLER_COMPONENTS else None

    def _build_closed_form_kernel(self) -> KernelBound | None:
        components = self._get_mehler_components()
        return None if components is None else build_mixture_kernel(components)

    @cached_property
    def _divergence_radius(self) -> Parameter | None:
        if self._components is not None:
            return compute_mixture_radius(self._components)
        return None if self._atom_values is None else Fraction(1)

    def _find_pole(self) -> Pole | None:
        is_singular = self._divergence_radius is not None and is_equal(self._divergence_radius, Fraction(1))
        if (components := self._get_mehler_components()) is not None:
            return find_mixture_pole(components) if is_singular else None
        radius = self._compute_support_radius()
        if radius is None and self._atom_values is not None:
            radius = compute_extremum("max", (apply_operation("abs", atom) for atom in self._atom_values))
        return None if radius is None else build_bounded_support_pole(radius, has_atom=is_singular)

    def _compute_partial_moments(self, D: int, ring: Ring, interval: Interval) -> list[Any]:
        """Return E[x^k; x in `interval`] for k <= D."""
        if self._components is None:
            raise LowdegError(f"{self} cannot be truncated: its moments do not determine its mass in an interval")
        return integrate_components(D, ring, interval, self._components)

    def _integrate_hermite(
        self, D: int, ring: Ring, interval: Interval, shift: Parameter, variance: Parameter
    ) -> list[Any]:
        """Return E[He_k(x - shift); x in `interval`] for k <= D. An override can avoid cancellation in the shift."""
        return convert_moments_to_means(self._compute_partial_moments(D, ring, interval), ring, shift, variance)

    def _draw_sample(self, size: int, rng: np.random.Generator) -> Floats:
        if self._components is None:
            raise LowdegError(f"{self} cannot be drawn from: it has no sample(size, rng)")
        return sample_components(self._components, size, rng)

    @cached_property
    def _envelope_components(self) -> Sequence[Component]:
        """The components, if they are few enough for one term of an envelope each."""
        return self._components if self._components and len(self._components) <= MAX_ENVELOPE_COMPONENTS else ()

    def _bound_moment_growth(self) -> MomentGrowth | None:
        if (radius := self._compute_support_radius()) is not None:
            return MomentGrowth(radius, Fraction(0), "The law is supported on $[-K, K]$.")
        if self._components is None:
            return None
        norms = (apply_operation("abs", mean) + make_square_root(variance) for _, mean, variance in self._components)
        proof = r"Each component $N(a, v)$ of the law has $(\mathbb{E}|x|^j)^{1/j} \le (|a| + \sqrt{v}) \sqrt{j}$."
        return MomentGrowth(reduce(partial(apply_operation, "max"), norms), Fraction(1, 2), proof)

    def _build_envelope(self, j0: int) -> WeightEnvelope:
        if self._envelope_components:
            return build_component_envelope(self._envelope_components, j0)
        return growth.build_envelope(j0) if (growth := self._bound_moment_growth()) else super()._build_envelope(j0)

    def _list_component_scales(self) -> list[tuple[Parameter, Parameter]]:
        return list(dict.fromkeys((weight, mean**2 + variance) for weight, mean, variance in self._envelope_components))


class HermiteLaw(Law):
    """A law that defines `_compute_hermite_means`, which cancel less than moments do and include them."""

    def __init__(self) -> None:
        self._freeze_arguments()

    @abstractmethod
    def _compute_hermite_means(self, D: int, ring: Ring, shift: Parameter, variance: Parameter) -> list[Any]: ...

    @property
    def _is_vectorizable(self) -> bool:
        return self._is_certified and all(law._is_vectorizable for law in self._get_inner_laws())

    def moment(self, k: int) -> Number:
        order = parse_integer(k, "k", at_most=MAX_SUMMED_DEGREE)
        return convert_to_public_types(self._compute_hermite_means(order, EXACT_RING, NO_SHIFT, Fraction(0))[order:])[0]


class MomentLaw(HermiteLaw):
    """A law that defines `_compute_moments`: all moments up to order D at once, in any ring."""

    @abstractmethod
    def _compute_moments(self, D: int, ring: Ring) -> list[Any]: ...

    def _build_missing_moment_error(self, order: int) -> LowdegError:
        return LowdegError(f"{self} has no moment of order {order}; keep D below {order}, or use .truncated(bound)")

    def _compute_hermite_means(self, D: int, ring: Ring, shift: Parameter, variance: Parameter) -> list[Any]:
        if self._components is not None:
            return compute_component_means(self._components, self._is_symmetric, D, ring, shift, variance)
        if self._max_degree is not None and self._max_degree < D:
            raise self._build_missing_moment_error(self._max_degree + 1)
        return convert_moments_to_means(self._compute_moments(D, ring), ring, shift, variance)


class ComponentLaw(HermiteLaw):
    """A finite mixture of Gaussians and atoms. A subclass defines `_build_components`."""

    _is_certified = _is_certified_when_truncated = True

    @abstractmethod
    def _build_components(self) -> Iterable[Component]: ...

    @cached_property
    def _components(self) -> tuple[Component, ...]:
        return merge_components(self._build_components())

    @cached_property
    def _is_symmetric(self) -> bool:
        return is_symmetric_mixture(self._components)

    def _compute_hermite_means(self, D: int, ring: Ring, shift: Parameter, variance: Parameter) -> list[Any]:
        return compute_component_means(self._components, self._is_symmetric, D, ring, shift, variance)


def require_law(value: object, name: str) -> Law:
    if not isinstance(value, Law):
        hint = "; as_law converts it" if type(value).__module__.startswith(("scipy.stats", "sympy.stats")) else ""
        raise LowdegError(f"{name} must be a law such as Rademacher(), not {format_value(value)}{hint}")
    return value


@contextmanager
def reject_overflow(source: object) -> Iterator[None]:
    """Convert an OverflowError to a LowdegError. Samplers use doubles, but the parameters of `source` are exact."""
    try:
        yield
    except OverflowError:
        raise LowdegError(f"{source} cannot be simulated: a parameter or value overflows a double") from None
