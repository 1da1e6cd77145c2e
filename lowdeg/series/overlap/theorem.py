"""A bound on the excess of an `Overlap` for all sizes and degrees.

Assume b_j <= sum_l B_l (R_l j^gamma_l)^j for j >= j0, that b_kappa is the only other nonzero weight, and that
m_k <= A tau(k)^k with tau a sum of nonnegative powers. Put r(k) = e^(1/kappa) tau(k),

    psi(r) = b_kappa r^kappa + sum_l C_l B_l (R_l r)^j0,    s(k) = kappa n psi(r(k)) / k,

with C_l >= sum_{j >= j0} j^(gamma_l j0) 2^(j0 - j). If R_l D^gamma_l r(D) <= 1/2 for every l, and
s = max(s(kappa), s(D)) < 1, then the excess is at most A kappa s / (1 - s)^2. For exp(rate t), kappa = 1 and
n psi(r) = rate r.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

from lowdeg._expressions import Count, Parameter, combine, subtract_exactly, to_exact
from lowdeg._rings import EXACT_RING, CoefficientSequence, RationalFunctionRing
from lowdeg.errors import LowdegError
from lowdeg.laws.envelope import WeightEnvelope
from lowdeg.laws.expansion import HermiteExpansion
from lowdeg.priors import Hypercube, Sphere
from lowdeg.priors.base import Prior
from lowdeg.priors.envelope import MomentEnvelope, evaluate_tau

# This many weights beyond the Gaussian's matched moments are computed exactly, for k* and for the lower bounds.
_EXACT_WEIGHT_COUNT = 12


def compute_tail_constant(gamma: Fraction, j0: int) -> int:
    """Return the sum of j^m 2^(j0 - j) over j >= j0, with m = ceil(gamma j0).

    The sum of i^m 2^-i over i >= 0 is twice the ordered Bell number of m.
    """
    m, bell_numbers = math.ceil(gamma * j0), [1]
    for order in range(1, m + 1):
        bell_numbers.append(sum(math.comb(order, i) * bell_numbers[i] for i in range(order)))
    return 2 * sum(math.comb(m, i) * j0 ** (m - i) * bell_numbers[i] for i in range(m + 1))


@dataclass(frozen=True)
class Theorem:
    """The quantities of the module's theorem, as exact expressions in the model's free parameters."""

    mu: HermiteExpansion | None
    """The law or link; None for exp(rate t), whose rate is `weights[1]`."""
    n: Count
    weights: dict[int, Parameter]
    """The first weights that are not identically zero, by degree."""
    j0: int
    weight_envelope: WeightEnvelope
    prior: Prior
    stride: int
    moment_envelope: MomentEnvelope

    @property
    def kappa(self) -> int:
        return min(self.weights)

    @property
    def assumptions(self) -> tuple[str, ...]:
        """The envelopes that a subclass stated, and that were checked at low orders only."""
        envelopes = (
            ("Hermite weights", self.mu, self.weight_envelope),
            ("overlap moments", self.prior, self.moment_envelope),
        )
        return tuple(f"the stated envelope of the {name} of {owner}" for name, owner, x in envelopes if x.proof is None)

    def compute_tau(self, k: Parameter) -> Parameter:
        return combine("**", evaluate_tau(self.moment_envelope, self.stride * k), Fraction(self.stride))

    def compute_radius(self, k: Parameter) -> Parameter:
        return combine("exp", Fraction(1, self.kappa)) * self.compute_tau(k)

    def list_psi_terms(self, radius: Parameter) -> list[Parameter]:
        tails = (
            compute_tail_constant(gamma, self.j0) * B * (R * radius) ** self.j0
            for B, R, gamma in self.weight_envelope.terms
        )
        return [self.weights[self.kappa] * radius**self.kappa, *tails]

    def list_ratio_terms(self, k: Parameter) -> list[Parameter]:
        """Return the summands of s(k). The first is that of b_kappa."""
        return [self.kappa * to_exact(self.n) * term / k for term in self.list_psi_terms(self.compute_radius(k))]

    def compute_ratio(self, k: Parameter) -> Parameter:
        return sum(self.list_ratio_terms(k), Fraction(0))

    def list_side_values(self, D: Parameter) -> list[Parameter]:
        """Return the values that must be at most 1/2."""
        radius = self.compute_radius(D)
        return [R * combine("**", D, gamma) * radius for _, R, gamma in self.weight_envelope.terms if R != 0]

    @property
    def is_sharp(self) -> bool:
        """Whether the lower bound from rows of degree kappa meets the first summand of s(D)."""
        return (
            isinstance(self.prior, Sphere | Hypercube)
            and self.moment_envelope.proof is not None
            and self.stride * self.kappa >= 2
        )


def build_theorem(first_factor: CoefficientSequence, n: Count, prior: Prior, stride: int) -> Theorem:
    """Collect the envelopes of a series, or raise a `LowdegError` that names the part without one."""
    moment_envelope = prior._get_envelope()
    if not isinstance(mu := first_factor, HermiteExpansion):
        rate = first_factor._compute_coefficients(1, EXACT_RING)[1]
        return Theorem(None, 1, {1: rate}, 2, WeightEnvelope([], ""), prior, stride, moment_envelope)
    if mu._max_degree is not None:
        raise LowdegError(
            f"{mu} has no envelope, as it has no moment of order {mu._max_degree + 1}; use .truncated(bound)"
        )
    last = mu._matched_moment_order + _EXACT_WEIGHT_COUNT
    entries, zero_degrees = mu._compute_coefficients(last, EXACT_RING), mu._list_zero_degrees(last)
    candidates = {j: subtract_exactly(entries[j], 0) for j in range(1, last + 1) if j not in zero_degrees}
    field = RationalFunctionRing(list(candidates.values()))
    weights = {
        j: x for (j, x), element in zip(candidates.items(), field.elements, strict=True) if not field.is_zero(element)
    }
    weights = weights or {last: Fraction(0)}
    j0 = min([*list(weights)[1:], last + 1])
    return Theorem(mu, n, weights, j0, mu._get_envelope(j0), prior, stride, moment_envelope)
