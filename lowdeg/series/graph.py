"""The series of a dense subgraph planted on a uniform set of k among n vertices.

Two such sets share V vertices and M = C(V, 2) pairs, and the term of degree j is g^j E C(M, j). That is the product of
g^j / j! and the falling moment E M (M - 1) ... (M - j + 1), which counts the lists of j distinct edges, each with the
probability (C(k, v) / C(n, v))^2 that both sets contain its v vertices. These moments are not log-convex, so no range
of degrees is bounded, and every term is computed. The sum over all degrees is E (1 + g)^M.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from flint import arb, ctx

from lowdeg._expressions import Count, Parameter, approximate, compute_sign, subtract_exactly, to_exact
from lowdeg._numeric import ZERO, Digits, IntegrandFactor, LinearBound, estimate_log, sum_over_integers, use_precision
from lowdeg._parameters import POSITIVE_INTEGER, PROBABILITY, Domain, Grid, Number, parse_integer
from lowdeg._rings import CoefficientSequence, GridRing, Ring, Rows
from lowdeg._support import report_progress
from lowdeg.errors import LowdegError
from lowdeg.priors.lattice_masses import build_hypergeometric_mass, compute_falling_moments
from lowdeg.series.base import RARITY, Caution, Evaluator, Factor, ProductSeries, RarityCondition
from lowdeg.series.exponential import Exp

MAX_GRAPH_DEGREE = 2000


def _validate_degree(D: int) -> None:
    if D > MAX_GRAPH_DEGREE:
        raise LowdegError(f"D must be at most {MAX_GRAPH_DEGREE} for a graph model, or infinite")


def _iterate_edge_list_counts(D: int, max_vertices: int, ring: Ring) -> Iterator[Any]:
    """For j = 1 to `D`, yield the numbers of lists of j distinct edges that cover v = 2, 3, ... vertices, over v!."""
    zero = ring.convert(0)
    counts = ring.stack([ring.convert(1)] + [zero] * max_vertices)
    for j in range(min(D, math.comb(max_vertices, 2))):
        last = min(max_vertices, 2 * j + 2)
        v, active = np.arange(2, last + 1), slice(2, last + 1)
        # The next edge adds no vertex, one vertex or two.
        counts[active] = (
            counts[active] * ring.convert_integers(np.maximum(v * (v - 1) // 2 - j, 0))
            + counts[1:last] * ring.convert_integers(v - 1)
            + counts[: last - 1] / 2
        )
        counts[0] = zero
        yield counts[active]
        report_progress((j / D) ** 2)


class SharedEdgeMoments(CoefficientSequence):
    """The falling moments of M."""

    _domains = {"n": POSITIVE_INTEGER, "k": POSITIVE_INTEGER}
    _ordered_pairs = (("k", "n"),)
    _symbol, _is_cancellation_free = "m", True
    n: Count
    k: Count

    def __init__(self, n: Number, k: Number) -> None:
        self._freeze_arguments(n=n, k=k)

    def _iterate_monotone_arguments(self, D: Any) -> Iterator[list[Parameter]]:
        yield [to_exact(self.k), 1 / to_exact(self.n)]

    def _compute_coefficients(self, D: int, ring: Ring) -> list[Any]:
        _validate_degree(D)
        max_vertices = min([2 * D, *(size for size in (self.n, self.k) if isinstance(size, int))])
        vertex_moments = ring.stack(compute_falling_moments(self.n, self.k, max_vertices, ring))
        moments = [x.dot(vertex_moments[2 : len(x) + 2]) for x in _iterate_edge_list_counts(D, max_vertices, ring)]
        return [ring.convert(1), *moments] + [ring.convert(0)] * (D - len(moments))


class _EdgeIntegrand(IntegrandFactor):
    """exp(w) - 1 with w = rate C(v, 2). Its modulus is at most min(2, |w|) exp(max(Re w, 0))."""

    def __init__(self, rate: arb) -> None:
        self._rate = rate

    def _compute_exponent(self, x: arb) -> arb:
        return self._rate * x * (x - 1) / 2

    def evaluate(self, x: arb) -> arb:
        return self._compute_exponent(x).expm1()

    def bound_log_modulus(self, low: arb, high: arb, height: arb) -> LinearBound:
        log_scale = self._compute_exponent(abs(low).max(high) + height + 1).min(arb(2)).log()
        return log_scale + self._compute_exponent(low).max(ZERO), log_scale + self._compute_exponent(high).max(ZERO)


class GraphSeries(ProductSeries):
    """Edges have probability `p` inside the set and `q` elsewhere, so that g = (p - q)^2 / (q (1 - q))."""

    _domains = {**SharedEdgeMoments._domains, "p": PROBABILITY, "q": Domain(above=0, below=1)}
    _ordered_pairs = SharedEdgeMoments._ordered_pairs
    _max_summed_degree, _validate_summed_degree = MAX_GRAPH_DEGREE, staticmethod(_validate_degree)
    n: Count
    k: Count
    p: Parameter
    q: Parameter

    def __init__(self, n: Number, k: Number, p: Number, q: Number) -> None:
        self._freeze_arguments(n=n, k=k, p=p, q=q)
        self._edge_divergence = subtract_exactly(self.p, self.q) ** 2 / (self.q * (1 - self.q))
        self._factors = Factor(Exp(self._edge_divergence)), Factor(SharedEdgeMoments(self.n, self.k))

    def _get_factors(self) -> tuple[Factor, ...]:
        return self._factors

    def _get_size(self) -> tuple[str, int]:
        return "n", parse_integer(self.n, "n")

    def sum_infinite_series(self, bits: int, is_sufficient: Callable[[arb], bool]) -> arb:
        n, k = parse_integer(self.n, "n"), parse_integer(self.k, "k")
        if compute_sign(self._edge_divergence) == 0:
            return ZERO
        with use_precision(bits + n.bit_length() + 2 * k.bit_length() + 80):
            rate = approximate(self._edge_divergence, ctx.prec).log1p()
            return sum_over_integers(
                [build_hypergeometric_mass(n, k), _EdgeIntegrand(rate)], max(2, 2 * k - n), k, bits + 4
            )

    def list_cautions(self, D: int, excess: arb, evaluate: Evaluator) -> list[Caution]:
        """Warn if over 90% of a large excess comes from subgraphs that the planted set seldom contains.

        With N the number of j-edge graphs that cover v labelled vertices, these graphs contribute
        N g^j C(k, v)^2 / C(n, v), and the planted set contains N p^j C(k, v) of them on average. If p < q, non-edges
        take the role of edges. The sums are estimates in double precision, as logarithms.
        """
        if not excess > 1:
            return []
        n, k = parse_integer(self.n, "n"), parse_integer(self.k, "k")
        density, unit = (self.p, "edges") if compute_sign(self.p - self.q) > 0 else (1 - self.p, "non-edges")
        log_density, log_rate = (estimate_log(approximate(x)) for x in (density, self._edge_divergence))
        max_vertices, log_remainder = min(2 * D, k), -math.inf
        log_falling_k, log_falling_n = (np.cumsum([math.log(x - i) for i in range(max_vertices)])[1:] for x in (k, n))
        for j, counts in enumerate(_iterate_edge_list_counts(D, max_vertices, GridRing(Grid((1,), {}))), 1):
            log_counts = counts.compute_log10()[:, 0] * math.log(10) - math.lgamma(j + 1) + log_falling_k[: len(counts)]
            log_terms = log_counts + (log_falling_k - log_falling_n)[: len(counts)] + j * log_rate
            is_typical = log_counts + j * log_density > -math.log(RARITY)
            log_remainder = float(np.logaddexp.reduce(log_terms[is_typical], initial=log_remainder))
        with use_precision(64):
            if not 10 * (remainder := arb(log_remainder).exp()) < excess:
                return []
        text = (
            f"over 90% of the excess at D = {D} comes from subgraphs that the planted set seldom contains: for each "
            f"such number of vertices and {unit}, their expected count is at most {1 / RARITY}. Without these terms "
            f"the excess falls from {Digits.from_ball(excess, 3)} to about {Digits.from_ball(remainder, 2)}."
        )
        return [Caution("rare event", text)]

    def list_rarity_conditions(self, rows: Rows) -> tuple[list[RarityCondition], str]:
        # A leading term with more than the minimum number of vertices is a power of the term of degree 1.
        j = sum(rows)
        v = next(v for v in range(2, 2 * j + 1) if math.comb(v, 2) >= j)
        densities = (self.p, self.q), (1 - self.p, 1 - self.q)
        conditions = [[(q, p), (to_exact(self.k) ** v * p**j, to_exact(1))] for p, q in densities]
        return conditions, f"the expected number of this term's {v}-vertex subgraphs in the planted set tends to 0"
