"""D = infinity, where the excess is chi^2 = E G(<u, u'>) with G(t) = phi(t)^n - 1 or exp(rate t) - 1.

The prior sums or integrates G. Without a closed form, phi is summed to a degree J: for |t| <= R the remaining weights
add at most phi(R) (|t| / R)^(J + 1), as none is negative.
"""

from collections.abc import Callable
from functools import partial

from flint import arb, arb_poly, ctx

from lowdeg._expressions import approximate, compute_sign
from lowdeg._numeric import (
    INFINITY,
    ONE,
    ZERO,
    enclose_from_zero,
    evaluate_with_adaptive_precision,
    is_accurate,
    raise_ball,
    use_precision,
)
from lowdeg._parameters import parse_integer
from lowdeg.errors import CertificationError
from lowdeg.laws.base import Law, MomentLaw
from lowdeg.laws.expansion import HermiteExpansion, is_gaussian
from lowdeg.laws.kernel import KernelBound, Pole
from lowdeg.priors.base import Prior
from lowdeg.priors.overlap_function import InfiniteMean, InsufficientPrecision, OverlapFunction
from lowdeg.series.base import Factor
from lowdeg.series.exponential import Exp

_MAX_BITS = 1 << 17
_TRUNCATION_DEGREES = (128, 1024, 8192)


def _list_truncation_degrees(mu: HermiteExpansion) -> tuple[int, ...]:
    """List the values of J to try. Weights that come from raw moments are slow, and a sample's are slower."""
    if mu._get_sample_sets():
        return _TRUNCATION_DEGREES[:1]
    inner = map(_list_truncation_degrees, mu._get_inner_laws() if isinstance(mu, Law) else ())
    return min([_TRUNCATION_DEGREES[:2] if isinstance(mu, MomentLaw) else _TRUNCATION_DEGREES, *inner])


def _build_truncated_kernel(mu: HermiteExpansion, degree: int, bits: int) -> KernelBound:
    """Return an enclosure of phi - 1 from the weights up to `degree`. It raises when called if phi has no bound."""

    def raise_unbounded(t: arb) -> arb:
        raise CertificationError(
            f"D = infinity needs phi, but {mu} gives no bound on its Hermite weights; "
            "state kernel(t), or use a finite D"
        )

    bound = mu._build_kernel_bound()
    if not bound(arb((1, -64))).is_finite() or mu._max_degree is not None or mu._divergence_radius == 0:
        return raise_unbounded
    head = arb_poly([ZERO, *mu._enclose_coefficients(degree, bits)[1:]])
    radii = [(R, value) for R in map(arb, (0.5, 1 - 1 / degree, 1, 17 / 16, 2)) if (value := bound(R)).is_finite()]

    def enclose_kernel(t: arb) -> arb:
        if abs(t) == ONE and (kernel := mu._evaluate_endpoint_kernel(t)).is_finite():
            return kernel - 1
        modulus = t.abs_upper()
        tails = [value * raise_ball(modulus / R, arb(degree + 1)) for R, value in radii if modulus <= R]
        tail = min(x.upper() for x in [*tails, bound(modulus) - 1 - head(modulus) if modulus > 0.5 else INFINITY])
        return head(t) + (enclose_from_zero(tail) if t >= 0 or mu._is_symmetric else arb(0, tail))

    return enclose_kernel


def _raise_excess(excess: arb, n: int) -> arb:
    """Return (1 + excess)^n - 1, which increases with `excess` because phi is never negative."""
    if not excess.is_finite() or n == 1:
        return excess
    if excess.rad() > 1e-3:
        return _raise_excess(excess.lower().max(-ONE), n).union(_raise_excess(excess.upper(), n))
    return (n * excess.log1p()).expm1() if excess > -0.5 else raise_ball(1 + excess, arb(n)) - 1


def _build_overlap_function(factor: Factor, bits: int, truncation_degree: int | None) -> OverlapFunction:
    """Return G at the working precision, from its closed form if `truncation_degree` is None."""
    mu, n = factor.sequence, parse_integer(factor.exponent, "n")
    if isinstance(mu, Exp):
        rate = approximate(mu.rate, ctx.prec)
        return OverlapFunction(lambda t: (rate * t).expm1(), bits)
    assert isinstance(mu, HermiteExpansion)
    if truncation_degree is None and (kernel := mu._build_exact_kernel()):
        row_excess: KernelBound = lambda t: kernel(t) - 1  # noqa: E731
    else:
        row_excess = _build_truncated_kernel(mu, truncation_degree or 1, ctx.prec - 64)
    row_pole = None if mu._build_kernel_bound()(ONE).is_finite() else mu._find_pole()
    return OverlapFunction(
        lambda t: _raise_excess(row_excess(t), n),
        bits,
        is_closed_form=truncation_degree is None,
        is_even=mu._is_symmetric,
        is_odd=n == 1 and not mu._has_even_weights,
        divergence_radius=mu._divergence_radius,
        pole=row_pole
        and Pole(
            row_pole.order * n if row_pole.order else None,
            lambda start: row_pole.constant(start) ** n,
            row_pole.is_exact,
        ),
    )


def compute_chi_squared(factor: Factor, prior: Prior, bits: int, is_sufficient: Callable[[arb], bool]) -> arb:
    """Return the sum of m_k c_k over k >= 1, with c the coefficients of `factor`. See `SupportsInfiniteSum`."""
    mu, initial_bits = factor.sequence, bits + 44 + parse_integer(factor.exponent, "n").bit_length()
    assert isinstance(mu, Exp | HermiteExpansion)
    if compute_sign(mu.rate) == 0 if isinstance(mu, Exp) else is_gaussian(mu):
        return ZERO

    def try_precision(truncation_degree: int | None, working_bits: int) -> arb | None:
        try:
            with use_precision(working_bits):
                ball = prior._compute_expectation(_build_overlap_function(factor, bits + 4, truncation_degree))
        except InsufficientPrecision:
            return None
        except InfiniteMean:
            return INFINITY
        # NaN from a truncated kernel shows an overlap that no truncation covers, and so ends the search.
        is_final = is_accurate(ball, bits - 4) or (is_sufficient(ball) if ball.is_finite() else ball.is_nan())
        return ball if is_final and not (truncation_degree is None and ball.is_nan()) else None

    with use_precision(64):
        has_closed_form = isinstance(mu, Exp) or mu._build_exact_kernel() is not None
    if isinstance(mu, Exp) or has_closed_form:
        result = evaluate_with_adaptive_precision(partial(try_precision, None), initial_bits, _MAX_BITS + 2 * bits)
        reason = f"the kernel of {mu} is not finite, or not accurate, at an overlap that matters"
    else:
        attempts = (try_precision(degree, initial_bits + 64) for degree in _list_truncation_degrees(mu))
        result = next((ball for ball in attempts if ball is not None), None)
        reason = f"{mu} has no closed form for phi, and overlaps too near 1 for its series matter"
    if result is None or result.is_nan():
        raise CertificationError(f"D = infinity cannot be certified here: {reason}; use a finite D")
    return result
