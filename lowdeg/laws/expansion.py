"""Hermite weights b_j and their kernel phi(t) = sum_j b_j t^j: the key lemma's input from a law or a link.

A subclass's `kernel(t)` is validated against its weights b_0, ..., b_J. With P(t) their partial sum, phi satisfies
P(t) <= phi(t) for t >= 0, phi(t) <= P(t) + phi(R) (t / R)^(J + 1) for 0 <= t <= R, and is nondecreasing where it
converges. A kernel that violates one of these is rejected.
"""

from collections.abc import Callable
from fractions import Fraction
from functools import cached_property
from typing import Any

from flint import arb, arb_poly

from lowdeg._expressions import Parameter, convert_to_public_types, get_free_names, to_ball
from lowdeg._numeric import INFINITY, ONE, add_precision, convert_rational_to_ball, use_precision
from lowdeg._parameters import Number, format_value, parse_integer, parse_real_parameter, validate_hook_results
from lowdeg._rings import EXACT_RING, MAX_SUMMED_DEGREE, CoefficientSequence, Ring
from lowdeg._support import is_overridden, reject_ignored_overrides
from lowdeg.errors import LowdegError, truncate_text
from lowdeg.laws.envelope import WeightEnvelope, load_weight_envelope
from lowdeg.laws.kernel import KernelBound, Pole
from lowdeg.laws.sampling_error import MAX_REPORTED_DEGREE, SampleSet, WeightError, estimate_weight_errors

_SEARCH_WIDTHS = (8, 64)
_VALIDATED_DEGREE, _VALIDATED_BITS = 64, 256
_RELATIVE_STEP = arb((1, -20))


class HermiteExpansion(CoefficientSequence):
    """The common base of laws and links: a sequence of Hermite weights b_j with kernel phi(t) = sum_j b_j t^j."""

    _symbol = "b"

    def __init_subclass__(cls) -> None:
        reject_ignored_overrides(cls, ("moment", "hermite_weights", "kernel"))

    def hermite_weights(self, D: int) -> list[Any]:
        """Return b_j for j <= `D` exactly: as Fractions if rational, and otherwise as SymPy expressions.

        For a law, b_j = (E He_j)^2 / j!.

        >>> from lowdeg import SparseRademacher
        >>> SparseRademacher("1/3").hermite_weights(6)[4:]
        [Fraction(0, 1), Fraction(0, 1), Fraction(1, 20)]
        """
        return convert_to_public_types(
            self._derive_weights(parse_integer(D, "D", at_most=MAX_SUMMED_DEGREE), EXACT_RING)
        )

    def kernel(self, t: Number) -> arb:
        """Return phi(t) as a FLINT ball, for t >= -1. It is infinite where phi diverges."""
        with add_precision(32):
            if (kernel := self._build_closed_form_kernel()) is None:
                raise LowdegError(f"{self} has no closed form for phi(t); hermite_weights(D) gives its coefficients")
            return kernel(t if isinstance(t, arb) else to_ball(parse_real_parameter(t, "t", at_least=-1)))

    def _estimate_sampling_errors(self, D: int) -> tuple[WeightError, ...] | None:
        """Estimate the error of each weight up to degree min(`D`, 256), or return None if there are no samples."""
        self._require_bound()
        if not (samples := self._get_sample_sets()):
            return None
        balls = self._enclose_coefficients(min(parse_integer(D, "D"), MAX_REPORTED_DEGREE), 53)
        return estimate_weight_errors(samples, [max(0.0, float(ball)) for ball in balls])

    # Optional structural properties. No default asserts anything, and a subclass may set each as an attribute.

    @cached_property
    def _has_even_weights(self) -> bool:
        """False if every even weight but b_0 is known to vanish."""
        return True

    @cached_property
    def _matched_moment_order(self) -> int:
        """The moments are known to be those of N(0, 1) up to this order, so these weights vanish."""
        return 0

    @cached_property
    def _divergence_radius(self) -> Parameter | None:
        """A t from which phi is known to be infinite. It is 0 for tails heavier than every Gaussian's."""
        return None

    def _find_pole(self) -> Pole | None:
        """Return a bound on the growth of phi as t increases to 1, or None if none is known."""
        return None

    def _get_sample_sets(self) -> list[SampleSet]:
        return []

    # Evaluation hooks.

    def _list_zero_degrees(self, D: int) -> list[int]:
        return [*range(1, min(D, self._matched_moment_order) + 1), *super()._list_zero_degrees(D)]

    def _derive_weights(self, D: int, ring: Ring) -> list[Any]:
        raise LowdegError(f"{type(self).__name__} must define hermite_weights(D)")

    def _compute_coefficients(self, D: int, ring: Ring) -> list[Any]:
        """Return the weights in `ring`, from a subclass's `hermite_weights` if it overrides that method."""
        if not is_overridden(self, "hermite_weights", HermiteExpansion):
            return self._derive_weights(D, ring)
        return [ring.convert(weight) for weight in self._load_user_weights(D)]

    def _load_user_weights(self, D: int) -> list[Parameter]:
        name = type(self).__name__
        weights = validate_hook_results(
            self.hermite_weights(D), D + 1, lambda j: f"b_{j} in hermite_weights({D}) of {name}", self.float_tolerance
        )
        with use_precision(64):
            for j, weight in enumerate(weights):
                if not get_free_names(weight) and to_ball(weight) < 0:
                    raise LowdegError(f"{name} has b_{j} < 0; Hermite weights are nonnegative")
        return weights

    def _validate_weights(self, D: int) -> None:
        """Validate what `_build_kernel_bound` assumes of the weights that a sum up to degree `D` may skip."""

    def _build_closed_form_kernel(self) -> KernelBound | None:
        """Return a built-in class's phi at the working precision, or None if it has no closed form."""
        return None

    def _evaluate_endpoint_kernel(self, t: arb) -> arb:
        """Return phi(t) for t = 1 or -1, or infinity if it is not known."""
        return INFINITY

    def _build_exact_kernel(self) -> KernelBound | None:
        """Return phi from a subclass's `kernel`, validated against its weights, or else the built-in closed form."""
        if not is_overridden(self, "kernel", HermiteExpansion):
            return self._build_closed_form_kernel()
        weights = self._enclose_coefficients(_VALIDATED_DEGREE, _VALIDATED_BITS)
        return _validate_kernel(self.kernel, weights, f"kernel(t) of {type(self).__name__}")

    def _build_kernel_bound(self) -> KernelBound:
        """Return a proved upper bound on phi, with which long sums can drop negligible weights."""
        return self._build_exact_kernel() or (lambda _: INFINITY)

    def _get_envelope(self, j0: int) -> WeightEnvelope:
        """Return an envelope for the degrees from `j0` on, from a subclass's `envelope()` or else derived.

        The hook has no default here, because a dataclass would take it as the default of a field of that name.
        """
        if callable(hook := getattr(type(self), "envelope", None)):
            return load_weight_envelope(self, hook(self), j0)
        return self._build_envelope(j0)

    def _build_envelope(self, j0: int) -> WeightEnvelope:
        raise LowdegError(
            f"{truncate_text(str(self))} has no envelope, as nothing bounds the growth of its moments; "
            "truncate it, or state envelope() in a subclass"
        )

    def _list_component_scales(self) -> list[tuple[Parameter, Parameter]]:
        """List (w, S) such that E x^j is at least a constant times w S^(j/2), for each even j."""
        return []

    def _get_lower_envelope(self) -> tuple[Parameter, Parameter, Fraction] | None:
        """Return (B, R, gamma) such that b_j >= B (R j^gamma)^j for all large even j, if that is known."""
        return None


def is_gaussian(law: HermiteExpansion) -> bool:
    """Return whether every weight except b_0 is known to vanish."""
    with use_precision(64):
        return bool(law._build_kernel_bound()(ONE / 2) == 1)


def find_first_weight_degree(law: HermiteExpansion) -> int | None:
    """Return k*, the first j >= 1 with b_j proved positive, or None if the next 64 unmatched degrees have none."""
    law._require_bound()
    if is_gaussian(law):
        return None
    for width in _SEARCH_WIDTHS:
        D = min(law._matched_moment_order + width, law._max_degree if law._max_degree is not None else 10_000)
        if degree := next((j for j, weight in enumerate(law._enclose_coefficients(D, 16)) if j and weight > 0), None):
            return degree
    return None


def _validate_kernel(kernel: Callable[[arb], object], weights: list[arb], name: str) -> KernelBound:
    """Return `kernel`, wrapped to check each value, after comparing it with `weights` near t = 0."""
    partial_sum = arb_poly(weights)

    def evaluate_unchecked(t: arb) -> arb:
        value = kernel(t)
        if isinstance(value, float) and value == float("inf"):
            return INFINITY
        if not isinstance(value, arb | int | Fraction):
            raise LowdegError(f"{name} must return a FLINT ball, not {format_value(value)}")
        return value if isinstance(value, arb) else convert_rational_to_ball(value)

    def evaluate(t: arb) -> arb:
        value = evaluate_unchecked(t)
        if value < 0 or (t > 0 and (value < partial_sum(t) or evaluate_unchecked(t + t * _RELATIVE_STEP) < value)):
            raise LowdegError(
                f"{name} is too small near t = {t.str(5, radius=False)} to be the sum of b_j t^j; "
                "check it against the weights, and return arb.pos_inf() where phi diverges"
            )
        return value

    with use_precision(_VALIDATED_BITS):
        radii = (ONE / 2 ** (4**step) for step in range(7))
        if (radius := next((x for x in radii if evaluate(x).is_finite()), None)) is not None:
            t = radius / 16
            remainder = evaluate(radius) / 16 ** len(weights)
            if not all(evaluate(x).overlaps(partial_sum(x) + arb(0, remainder.upper())) for x in (t, -t)):
                raise LowdegError(f"{name} is not the sum of b_j t^j at |t| = {t.str(5, radius=False)}")
    return evaluate
