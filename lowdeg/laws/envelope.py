"""Envelopes of Hermite weights: b_j <= sum_l B_l (R_l j^gamma_l)^j for every j >= j0, with j0 >= 2.

Each envelope is symbolic in the law's parameters, and carries its proof in LaTeX.
"""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import islice, product
from typing import Any, NamedTuple

from lowdeg._expressions import Parameter, apply_operation, combine, compute_sign, substitute, subtract_exactly
from lowdeg._expressions.latex import format_latex
from lowdeg._parameters import parse_real_parameter, reject_rounded_floats
from lowdeg._rings import EXACT_RING, CoefficientSequence
from lowdeg.errors import LowdegError
from lowdeg.laws.kernel import Component

E = combine("exp", Fraction(1))
MAX_ENVELOPE_COMPONENTS = 12
_SAMPLE_VALUES = Fraction(100), Fraction(1, 3), Fraction(3), Fraction(1, 100)

_COMPONENT_PROOF = (
    r"For $x \sim N(a, v)$ and $g \sim N(0, 1)$, "
    r"$\mathbb{E}\,\mathrm{He}_j(x) = \mathbb{E}(a + \sqrt{v - 1}\,g)^j$, whose square is at most "
    r"$(a^2 + |v - 1| (j - 1))^j$, by hypercontractivity if $v \ge 1$ and by Minkowski's inequality if $v < 1$. "
    r"As $j! \ge (j / e)^j$, such a component has $b_j \le (e (|v - 1| + a^2 / j_0))^j$. Components with the same "
    r"bound count as one. By the Cauchy--Schwarz inequality, $C$ components with masses $w$ have at most $C$ times "
    r"the sum of $w^2$ times their bounds."
)
_GROWTH_PROOF = (
    r" Now $\mathrm{He}_j(x) = \mathbb{E}_g (x + i g)^j$ for $g \sim N(0, 1)$, so by Minkowski's inequality "
    r"$(\mathbb{E}\,\mathrm{He}_j(x))^2 \le (K^2 j^{2p} + j)^j$. Divide by $j! \ge (j / e)^j$."
)


class WeightEnvelope(NamedTuple):
    """The statement that b_j <= sum of B (R j^gamma)^j over the triples (B, R, gamma) in `terms`, for all j >= 2.

    B and R are nonnegative exact numbers or expressions in the law's parameters, and gamma is a nonnegative rational.
    """

    terms: Sequence[tuple[Any, Any, Any]]
    proof: str | None = None
    """LaTeX. An envelope that a subclass states has none, and is named as an assumption."""


class MomentGrowth(NamedTuple):
    """The statement that (E |x|^j)^(1/j) <= `scale` j^`power` for all j >= 1."""

    scale: Parameter
    power: Fraction
    proof: str

    def build_envelope(self, j0: int) -> WeightEnvelope:
        gamma = max(2 * self.power - 1, Fraction(0))
        moment_part = self.scale**2 * combine("**", Fraction(j0), 2 * self.power - 1 - gamma)
        ratio = E * (moment_part + combine("**", Fraction(j0), -gamma))
        growth = (
            rf" So $(\mathbb{{E}}|x|^j)^{{1/j}} \le K j^p$ with $K = {format_latex(self.scale)}$ and "
            f"$p = {format_latex(self.power)}$."
        )
        return WeightEnvelope([(Fraction(1), ratio, gamma)], self.proof + growth + _GROWTH_PROOF)


def combine_envelopes(masses: Sequence[Parameter], envelopes: Sequence[WeightEnvelope]) -> list[tuple[Any, Any, Any]]:
    """Return the terms of a mixture's envelope, by the Cauchy-Schwarz inequality."""
    return [
        (len(masses) * w**2 * B, R, gamma) for w, x in zip(masses, envelopes, strict=True) for B, R, gamma in x.terms
    ]


def build_component_envelope(components: Sequence[Component], j0: int) -> WeightEnvelope:
    masses: dict[Parameter, Parameter] = {}
    for weight, mean, variance in components:
        ratio = E * (apply_operation("abs", subtract_exactly(variance, 1)) + mean**2 / j0)
        masses[ratio] = masses.get(ratio, Fraction(0)) + weight
    envelopes = [WeightEnvelope([(Fraction(1), ratio, Fraction(0))]) for ratio in masses]
    triples = ", ".join(f"$({', '.join(map(format_latex, x))})$" for x in components)
    proof = f"The law is a mixture of Gaussians and atoms, with (mass, mean, variance) {triples}. {_COMPONENT_PROOF}"
    return WeightEnvelope(combine_envelopes(list(masses.values()), envelopes), proof)


def parse_envelope_entry(values: Any, name: str, *, is_rational: bool = False) -> Any:
    with reject_rounded_floats():
        value = parse_real_parameter(values, name, at_least=0)
    if is_rational and not isinstance(value, Fraction):
        raise LowdegError(f"{name} must be a rational number, not {value}")
    return value


def validate_envelope(sequence: CoefficientSequence, first: int, compute_bound: Callable[[int], Parameter]) -> None:
    """Check a stated envelope against the exact entries at low orders, at sample values of any free parameters."""

    def iterate_samples() -> Iterator[tuple[dict[str, Fraction], list[Parameter]]]:
        names = sequence.free_parameters
        for values in islice(product(_SAMPLE_VALUES, repeat=len(names)), 256):
            bindings = dict(zip(names, values, strict=True))
            try:
                yield bindings, sequence._bind_parameters(bindings)._compute_coefficients(last, EXACT_RING)
            except LowdegError, ZeroDivisionError:
                if not names:
                    raise

    last = first + 24
    for bindings, entries in islice(iterate_samples(), 8):
        for j in range(first, last + 1):
            if compute_sign(substitute(compute_bound(j), bindings) - entries[j]) < 0:
                name = f"{sequence._symbol}_{j} of {sequence._bind_parameters(bindings)}"
                raise LowdegError(f"envelope() of {type(sequence).__name__} is false: {name} is above it")


def load_weight_envelope(mu: CoefficientSequence, envelope: object, j0: int) -> WeightEnvelope:
    """Return the result of a subclass's `envelope()`, made exact and checked at low orders."""
    name = f"envelope() of {type(mu).__name__}"
    if not isinstance(envelope, WeightEnvelope) or any(len(term) != 3 for term in envelope.terms):
        raise LowdegError(f"{name} must return WeightEnvelope([(B, R, gamma), ...])")
    terms = [
        (
            parse_envelope_entry(B, f"B in {name}"),
            parse_envelope_entry(R, f"R in {name}"),
            parse_envelope_entry(gamma, f"gamma in {name}", is_rational=True),
        )
        for B, R, gamma in envelope.terms
    ]
    validate_envelope(
        mu, j0, lambda j: sum((B * (R * combine("**", Fraction(j), gamma)) ** j for B, R, gamma in terms), Fraction(0))
    )
    return WeightEnvelope(terms)
