"""The ways in which the excess of independent rows can mislead, detected from the rows' law."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from operator import mul
from typing import NamedTuple

from flint import arb

from lowdeg._expressions import Count, compute_sign, format_expression, to_exact
from lowdeg._numeric import ZERO, Digits, round_ball, use_precision
from lowdeg._rings import BALL_RING, EXACT_RING, Rows
from lowdeg.errors import LowdegError
from lowdeg.laws.base import NO_SHIFT, Law
from lowdeg.laws.expansion import HermiteExpansion, find_first_weight_degree
from lowdeg.laws.sampling_error import describe_noise
from lowdeg.priors.base import Prior
from lowdeg.series.base import RARITY, Caution, Degree, RarityCondition

_BITS, _DIGITS = 64, 3
_MAX_NOISE_DEGREE, _MIN_LOW_ROW_DEGREE, _MAX_TAIL_ORDER = 32, 8, 64


def get_weight_budget(mu: HermiteExpansion | None) -> int:
    """Return how many weights a report may compute for a diagnostic. Those of a sample are the most expensive."""
    return 128 if mu and mu._get_sample_sets() else 1024


def check_sampling_noise(mu: HermiteExpansion | None, D: Degree) -> Caution | None:
    errors = (mu and mu._estimate_sampling_errors(int(min(D, _MAX_NOISE_DEGREE)))) or ()
    if not any(error.is_noise and error.weight > 0 for error in errors):
        return None
    text = f"{describe_noise(errors)}, so the result may hold for these samples and not for their source."
    return Caution("sampling noise", text)


class RowDiagnostics(NamedTuple):
    mu: Law
    n: int
    prior: Prior
    D: int
    evaluate_law: Callable[[Law, int, int], arb | None]
    """Maps (law, degree, weight budget) to the excess with that law in place of `mu`, or to None over the budget."""

    def _sum_low_degree_rows(self, max_row_degree: int) -> arb:
        """Return the part of the excess whose rows all have degree at most `max_row_degree`."""
        weights = self.mu._enclose_coefficients(min(max_row_degree, self.D), 2 * _BITS)
        with use_precision(2 * _BITS):
            power = BALL_RING.raise_series(weights + [ZERO] * (self.D - max_row_degree), self.n)
            return sum(map(mul, self.prior._enclose_coefficients(self.D, 2 * _BITS)[1:], power[1:]), ZERO)

    def _check_low_moments(self) -> Caution | None:
        causes = (
            ("mean", "the law's mean alone", "mean"),
            ("variance", "the law's first two moments alone", "covariance"),
        )
        for degree, (kind, cause, statistic) in enumerate(causes, 1):
            if (subtotal := self._sum_low_degree_rows(degree)) > 1:
                return Caution(
                    kind,
                    f"an excess of {Digits.from_ball(subtotal, _DIGITS)} at D = {self.D} comes from {cause}, "
                    f"so the sample {statistic} may give the signal away, whatever the law's shape. "
                    "Use .standardized() to study the shape.",
                )
        return None

    def _find_truncation_bound(self) -> Fraction | None:
        """Return a bound that some row exceeds with probability at most 1 / `RARITY`, by Markov's inequality."""
        order = _MAX_TAIL_ORDER if self.mu._max_degree is None else min(_MAX_TAIL_ORDER, self.mu._max_degree)
        with use_precision(8 * _BITS):
            moments = self.mu._compute_hermite_means(order, BALL_RING, NO_SHIFT, Fraction(0))
            bounds = [(moments[k] * self.n * RARITY).root(k).upper() for k in range(2, order + 1, 2) if moments[k] > 0]
        return Fraction(str(round_ball(min(bounds), 2, "up"))) if bounds else None

    def _compare_with_truncation(self, excess: arb) -> str | None:
        """Describe the effect of truncating the law on the excess, or return None if it is small.

        If that needs too many weights, both laws are compared at a lower degree, and nothing is concluded about D.
        """
        mu, D = self.mu, self.D
        if (bound := self._find_truncation_bound()) is None:
            return None
        if mu._atom_values is not None and all(compute_sign(bound**2 - atom**2) >= 0 for atom in mu._atom_values):
            return None
        truncated, degree = Law.truncated(mu, bound), D
        if (remainder := self.evaluate_law(truncated, D, budget := get_weight_budget(mu))) is None:
            degree = min(D, budget)
            remainder, lower_excess = (self.evaluate_law(law, degree, degree) for law in (truncated, mu))
            if remainder is None or lower_excess is None:
                raise LowdegError(f"{truncated} cannot be evaluated at D = {degree}")
            excess = lower_excess
        with use_precision(_BITS):
            if not (excess > 1 and 10 * remainder < excess and remainder * remainder < excess):
                return None
        conclusion = "is above 1 only because of that event" if remainder < 1 else "is inflated by that event"
        scope = f" The truncated law was not evaluated at D = {D}, where its excess may be far larger." * (degree < D)
        text = format_expression(bound)
        return (
            f"the probability that any row has |x| > {text} is at most {1 / RARITY}, yet truncation there, "
            f".truncated({text}), takes the excess at D = {degree} from {Digits.from_ball(excess, _DIGITS)} to "
            f"{Digits.from_ball(remainder, _DIGITS)}{'' if truncated._is_certified else ' (not certified)'}. "
            f"So the excess at D = {degree} {conclusion}.{scope}"
        )

    def _describe_rare_rows(self, excess: arb) -> str | None:
        """Compare with the truncated law, or if that cannot be evaluated, with the rows of low degree."""
        try:
            return self._compare_with_truncation(excess)
        except LowdegError:
            row_degree = max(2 * (find_first_weight_degree(self.mu) or 1), _MIN_LOW_ROW_DEGREE)
        if not (subtotal := self._sum_low_degree_rows(row_degree)) < 1:
            return None
        return (
            f"at D = {self.D}, rows of degree at most {row_degree} give an excess of only "
            f"{Digits.from_ball(subtotal, _DIGITS)}. The rest comes from higher moments, "
            "and may reflect a rare event. The truncated law could not be evaluated."
        )

    def iterate_cautions(self, excess: arb) -> Iterator[Caution | None]:
        if excess > 1 and (text := self._describe_rare_rows(excess)):
            yield Caution("rare event", text)
        yield self._check_low_moments()
        # A sample's points stand for another law, which need not be discrete.
        if self.mu._is_discrete and not self.mu._get_sample_sets():
            yield Caution(
                "lattice",
                "the law is noiseless and discrete, so with more rows than dimensions lattice reduction may win where "
                "low-degree polynomials fail. Use .smoothed(noise) to add noise.",
            )
        yield check_sampling_noise(self.mu, self.D)


def list_row_rarity_conditions(mu: Law, n: Count, rows: Rows) -> list[RarityCondition]:
    """If mass w at one scale dominates b_j and E x^(2j), then n b_j / E x^(2j) has the exponent of n w."""
    max_row = max(rows)
    order = min(2 * max_row, (mu._max_degree or 2 * max_row) // 2 * 2)
    weights = mu._compute_coefficients(max_row, EXACT_RING)
    moments = mu._compute_hermite_means(order, EXACT_RING, NO_SHIFT, Fraction(0))
    # Even moments are log-convex, so extrapolation gives a lower bound on one that the law does not have.
    even_moments = moments[::2]
    while 1 < len(even_moments) <= max_row:
        even_moments.append(moments[order] * (moments[order] / moments[order - 2]) ** (len(even_moments) - order // 2))
    pairs = ((to_exact(n) * weights[j], even_moments[j]) for j in set(rows) if j < len(even_moments))
    return [[(Fraction(1), moment), (weight, moment)] for weight, moment in pairs]
