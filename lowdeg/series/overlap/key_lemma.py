"""The series of the key lemma of Mao and Wein: term k is m_k c_k.

m_k is the prior's k-th overlap moment, and c_k is the coefficient of t^k in phi(t)^n or in exp(rate t). Range sums and
bounds assume that the m_k are the moments of a random variable in [-1, 1], so they need a prior that declares
`unit_norm`.
"""

from collections import Counter
from collections.abc import Callable
from operator import mul
from typing import Any

from flint import arb

from lowdeg._expressions import Count
from lowdeg._numeric import ZERO, use_precision
from lowdeg._parameters import POSITIVE_INTEGER, Description, Number, format_value, parse_integer
from lowdeg._rings import MAX_SUMMED_DEGREE, Rows
from lowdeg.errors import LowdegError
from lowdeg.laws.base import Law, require_law
from lowdeg.laws.expansion import HermiteExpansion
from lowdeg.priors.base import Prior, require_prior
from lowdeg.priors.tensor_power import TensorPower
from lowdeg.series.base import (
    GUARD_BITS,
    Caution,
    ConvergenceError,
    Degree,
    Evaluator,
    Factor,
    ProductSeries,
    RarityCondition,
)
from lowdeg.series.exponential import Exp
from lowdeg.series.overlap.block_bounds import BlockBounds
from lowdeg.series.overlap.block_sum import BlockSum
from lowdeg.series.overlap.diagnostics import RowDiagnostics, list_row_rarity_conditions
from lowdeg.series.overlap.generating_functions import (
    ExpGeneratingFunction,
    GeneratingFunction,
    PowerGeneratingFunction,
)
from lowdeg.series.overlap.infinite_sum import compute_chi_squared

# Up to this degree, or with at most this many rows, computing every term is faster than summing blocks.
_MAX_SHORT_DEGREE, _MAX_SHORT_ROW_COUNT = 240, 4
_HEAD_DEGREE = 32


class Power(Description):
    """The series phi(t)^n, where phi holds the Hermite weights of `mu`, a law or a link."""

    _domains = {"n": POSITIVE_INTEGER}
    mu: HermiteExpansion
    n: Count

    def __init__(self, mu: HermiteExpansion, n: Number) -> None:
        self._freeze_arguments(mu=mu if isinstance(mu, HermiteExpansion) else require_law(mu, "mu"), n=n)


class Overlap(ProductSeries):
    """The series whose term of degree k is m_(stride k) c_k.

    m holds the overlap moments of `prior`, and c the coefficients of `Power(mu, n)` or `Exp(rate)`.
    """

    coefficients: Power | Exp
    prior: Prior

    def __init__(self, coefficients: Power | Exp, prior: Prior, stride: Number = 1) -> None:
        if not isinstance(coefficients, Power | Exp):
            raise LowdegError(f"coefficients must be Power(mu, n) or Exp(rate), not {format_value(coefficients)}")
        prior = require_prior(prior, "prior")
        self._freeze_arguments(coefficients=coefficients, prior=prior if stride == 1 else TensorPower(prior, stride))

    def get_rows(self) -> Factor | None:
        return Factor(self.coefficients.mu, self.coefficients.n) if isinstance(self.coefficients, Power) else None

    def _get_factors(self) -> tuple[Factor, ...]:
        return self.get_rows() or Factor(self.coefficients), Factor(self.prior)  # type: ignore[arg-type]

    @property
    def _max_summed_degree(self) -> int:
        return int(min(MAX_SUMMED_DEGREE, self.prior._max_order))

    def _validate_summed_degree(self, D: int) -> None:
        self.prior._validate_order(D)
        super()._validate_summed_degree(D)

    def _describe_term(self, rows: Rows) -> str:
        if self.get_rows() is None:
            return super()._describe_term(rows)
        return " and ".join(f"{size} row{'s' * (size > 1)} of degree {j}" for j, size in sorted(Counter(rows).items()))

    def _get_size(self) -> tuple[str, int]:
        if rows := self.get_rows():
            return "n", parse_integer(rows.exponent, "n")
        return "d", parse_integer(self.prior._base_prior.dimension or 1, "d")

    def _build_generating_function(self, D: int, weight_bits: int, max_weight_count: int) -> GeneratingFunction:
        if isinstance(self.coefficients, Exp):
            return ExpGeneratingFunction(self.coefficients.rate)
        n = parse_integer(self.coefficients.n, "n")
        return PowerGeneratingFunction(self.coefficients.mu, n, D, weight_bits, max_weight_count)

    def can_bound_ranges(self) -> bool:
        return self.prior.unit_norm is True

    def build_range_bounds(self, D: int, bits: int) -> BlockBounds:
        function = self._build_generating_function(D, bits + 64 + D.bit_length(), MAX_SUMMED_DEGREE)
        return BlockBounds(function, self.prior, self._is_symmetric, D, bits)

    def get_max_range_degree(self) -> Degree:
        return self.prior._max_order if self.can_bound_ranges() else 0

    def is_range_sum_faster(self, D: int) -> bool:
        has_few_rows = (rows := self.get_rows()) and parse_integer(rows.exponent, "n") <= _MAX_SHORT_ROW_COUNT
        return (MAX_SUMMED_DEGREE if has_few_rows else _MAX_SHORT_DEGREE) < D

    def _build_block_sum(self, D: int, bits: int, max_weight_count: int = MAX_SUMMED_DEGREE) -> BlockSum:
        function = self._build_generating_function(D, bits + GUARD_BITS, max_weight_count)
        return BlockSum(function, self.prior._build_moment_run(D + 1), self._is_symmetric, D, bits)

    def sum_range(self, D: int, bits: int, max_entry_count: int) -> arb:
        with use_precision(bits + GUARD_BITS):
            blocks, head_degree = self._build_block_sum(D, bits, max_entry_count), min(D, _HEAD_DEGREE)
            moments = self.prior._enclose_coefficients(head_degree, bits + GUARD_BITS)
            head = sum(map(mul, moments[1:], blocks.function.compute_head(head_degree)[1:]), ZERO)
            return blocks.sum_range(head_degree + 1, D, head)

    def compute_nearby_terms(self, degree: int, last: int, bits: int) -> dict[int, arb]:
        with use_precision(bits + GUARD_BITS):
            terms = self._build_block_sum(last, bits).compute_nearby_terms(degree, last)
        if degree not in terms:
            raise ConvergenceError(f"the term of degree {degree} is far smaller than its neighbours")
        return terms

    def sum_infinite_series(self, bits: int, is_sufficient: Callable[[arb], bool]) -> arb:
        return compute_chi_squared(self._get_factors()[0], self.prior, bits, is_sufficient)

    def list_cautions(self, D: int, excess: arb, evaluate: Evaluator) -> list[Caution]:
        mu, n = self._get_factors()[0]
        if not isinstance(mu, Law):
            return []

        def evaluate_law(law: Law, degree: int, max_weight_count: int) -> arb | None:
            return evaluate(Overlap(Power(law, n), self.prior), degree, max_weight_count)

        diagnostics = RowDiagnostics(mu, parse_integer(n, "n"), self.prior, D, evaluate_law)
        return list(filter(None, diagnostics.iterate_cautions(excess)))

    def list_rarity_conditions(self, rows: Rows) -> tuple[list[RarityCondition], str]:
        mu, n = self._get_factors()[0]
        conditions = list_row_rarity_conditions(mu, n, rows) if isinstance(mu, Law) and mu.free_parameters else []
        return conditions, "the effective number of rows behind this term, n b_j / E x^(2j), tends to 0"

    def build_theorem(self) -> Any:
        from lowdeg.series.overlap.theorem import build_theorem

        prior, stride = self.prior, 1
        while isinstance(prior, TensorPower):
            stride, prior = stride * parse_integer(prior.order, "order"), prior.prior
        return build_theorem(*self._get_factors()[0], prior, stride)
