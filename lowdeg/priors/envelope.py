"""Envelopes of overlap moments, m_k <= A tau(k)^k for every k >= 1, and lower bounds on the even moments."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from lowdeg._expressions import Count, Parameter, combine, make_square_root
from lowdeg._rings import CoefficientSequence
from lowdeg.errors import LowdegError
from lowdeg.laws.envelope import E, parse_envelope_entry, validate_envelope


class MomentEnvelope(NamedTuple):
    """The statement that m_k <= `scale` tau(k)^k for all k >= 1, with tau(k) the sum of c k^q over (c, q) in `terms`.

    `scale` and each c are nonnegative exact numbers or expressions in the prior's parameters, and each q is a
    nonnegative rational.
    """

    scale: Any
    terms: Sequence[tuple[Any, Any]]
    proof: str | None = None
    """LaTeX. An envelope that a subclass states has none, and is named as an assumption."""


class MomentLowerBound(NamedTuple):
    """The statement that m_k >= `scale` `compute_base`(k)^k for all even k up to `max_order`."""

    scale: Parameter
    compute_base: Callable[[Parameter], Parameter]
    text: str
    max_order: Parameter | None = None


def build_gaussian_envelope(d: Count, reason: str) -> MomentEnvelope:
    """Return the envelope of an overlap whose moments, for the given `reason`, are at most those of N(0, 1/d)."""
    proof = (
        rf"{reason} So odd moments vanish, and even ones are at most $(k - 1)!! / d^{{k/2}} \le \sqrt{{2}} (k / "
        rf"(e d))^{{k/2}}$."
    )
    return MomentEnvelope(make_square_root(Fraction(2)), [(1 / make_square_root(E * d), Fraction(1, 2))], proof)


def build_sphere_lower_bound(d: Count) -> MomentLowerBound:
    """No prior on unit vectors in R^d has a smaller even moment than the sphere (Sidelnikov's inequality)."""
    return MomentLowerBound(Fraction(1), lambda k: make_square_root(k / (E * (k + d))), "m_k >= (k/(e*(d + k)))**(k/2)")


def evaluate_tau(envelope: MomentEnvelope, k: Parameter) -> Parameter:
    return sum((scale * combine("**", k, power) for scale, power in envelope.terms), Fraction(0))


def load_moment_envelope(prior: CoefficientSequence, envelope: object) -> MomentEnvelope:
    name = f"envelope() of {type(prior).__name__}"
    if not isinstance(envelope, MomentEnvelope) or any(len(term) != 2 for term in envelope.terms):
        raise LowdegError(f"{name} must return MomentEnvelope(A, [(coefficient, power), ...])")
    terms = [
        (
            parse_envelope_entry(c, f"a coefficient in {name}"),
            parse_envelope_entry(q, f"a power in {name}", is_rational=True),
        )
        for c, q in envelope.terms
    ]
    exact = MomentEnvelope(parse_envelope_entry(envelope.scale, f"A in {name}"), terms)
    validate_envelope(prior, 1, lambda k: exact.scale * evaluate_tau(exact, Fraction(k)) ** k)
    return exact
