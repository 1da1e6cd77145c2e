"""Priors whose nonzero entries have equal magnitude: the hypercube, and its sparse relatives.

With V the number of coordinates that u and u' share, s <u, u'> is a sum of V signs, or of V ones. Grouping a
moment's k factors by coordinate gives m_k = s^-k sum_i P(k, i) E V (V - 1) ... (V - i + 1), where P(k, i)
counts the partitions of k elements into i blocks, of even size if there are signs.
"""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, ClassVar

import numpy as np
from flint import arb

from lowdeg._expressions import Count, Parameter, combine, make_square_root, to_exact
from lowdeg._numeric import (
    ONE,
    ZERO,
    add_precision,
    convert_log_radius,
    estimate_log,
    minimize_convex,
    sum_over_integers,
)
from lowdeg._parameters import POSITIVE_INTEGER, Number
from lowdeg._rings import Ring
from lowdeg._support import Floats, report_progress
from lowdeg.laws.envelope import E
from lowdeg.priors.base import BuiltInPrior, MomentRun
from lowdeg.priors.envelope import MomentEnvelope, MomentLowerBound, build_gaussian_envelope
from lowdeg.priors.lattice_masses import (
    SignedOverlapMass,
    build_binomial_mass,
    build_hypergeometric_mass,
    compute_falling_moments,
)
from lowdeg.priors.overlap_function import OverlapFunction, OverlapIntegrand, require_overlap_function

_POISSON_PROOF = (
    r"Two vectors with $s$ nonzero entries among $d$ share $V$ coordinates. The falling moments of $V$ are at "
    r"most those "
    r"of a Poisson variable of mean $\lambda = s^2 / d$, so $\mathbb{E}\, x^V \le e^{\lambda (x - 1)}$ for $x \ge 1$."
)


class _EqualMagnitudePrior(BuiltInPrior):
    _is_cancellation_free = True
    _domains = {"d": POSITIVE_INTEGER, "s": POSITIVE_INTEGER}
    d: Count
    s: Count
    signed: ClassVar[bool]

    @property
    def _is_symmetric(self) -> bool:
        return self.signed

    @property
    def dimension(self) -> Count:
        return self.d

    def _compute_coefficients(self, D: int, ring: Ring) -> list[Any]:
        step = 2 if self.signed else 1
        max_block_count = min([D // step, *(size for size in (self.d, self.s) if isinstance(size, int))])
        zero, one, s = ring.convert(0), ring.convert(1), ring.convert(self.s)
        falling_moments = ring.stack(compute_falling_moments(self.d, self.s, max_block_count, ring))
        partitions = ring.stack([one] + [zero] * max_block_count)
        # The new element, or pair of elements, joins one of the i blocks or creates block i.
        i = np.arange(max_block_count + 1)
        join_counts, creation_counts = (
            ring.convert_integers(i**step),
            ring.convert_integers(abs(2 * i - 1) if self.signed else i**0),
        )
        moments, scale, growth = [one] + [zero] * D, one, s * s if self.signed else s
        for k in range(step, D + 1, step):
            block_count = min(max_block_count, k // step)
            active = slice(1, block_count + 1)
            partitions[active] = (
                partitions[active] * join_counts[active] + partitions[:block_count] * creation_counts[active]
            )
            partitions[0], scale = zero, scale * growth
            moments[k] = partitions[active].dot(falling_moments[active]) / scale
            report_progress((k / D) ** 2)
        return moments

    def _build_moment_bounds(self, D: int) -> MomentRun:
        """Apply Cauchy's estimate. The falling moments of V are at most those of a Poisson law of mean s^2 / d."""
        assert isinstance(self.d, int) and isinstance(self.s, int)
        s, rate = arb(self.s), arb(self.s**2) / self.d

        def bound_moment(k: int) -> arb:
            if k == 0 or (k % 2 and self.signed):
                return ZERO if k else ONE

            def bound_log_coefficient(log_t: float) -> arb:
                t = convert_log_radius(log_t)
                mean = rate * (2 * (t / 2).sinh() ** 2 if self.signed else t.expm1())
                return mean + (-(-mean).expm1()).log() - k * t.log()

            def estimate_objective(log_t: float) -> float:
                return float(value) if (value := bound_log_coefficient(log_t)).is_finite() else math.inf

            start = min(0.0, (math.log(k) - estimate_log(rate)) / (2 if self.signed else 1))
            log_bound = (
                bound_log_coefficient(minimize_convex(estimate_objective, start)) + arb(k + 1).lgamma() - k * s.log()
            )
            return log_bound.exp().upper() if log_bound < 0 else ONE

        return lambda first, last: [bound_moment(k) for k in range(first, last + 1)]

    def _iterate_monotone_arguments(self, D: Any) -> Iterator[list[Parameter] | None]:
        """Yield 1 / d if possible: a larger d decreases V, or on the hypercube averages more signs."""
        is_monotone_in_d = isinstance(self.s, int) or self.s == self.d
        yield from [[1 / to_exact(self.d)]] if is_monotone_in_d else super()._iterate_monotone_arguments(D)

    def expect(self, f: OverlapFunction) -> arb:
        require_overlap_function(f)
        self._require_bound()
        d, s = self.d, self.s
        assert isinstance(d, int) and isinstance(s, int)
        if self.signed and f.is_odd:
            return ZERO
        # Two equal vectors have positive probability.
        f.require_finite(Fraction(1))
        if not f.evaluate_accurately(ONE).is_finite():
            return arb.nan()
        with add_precision(d.bit_length() + 16):
            if not self.signed:
                return sum_over_integers(
                    [build_hypergeometric_mass(d, s), OverlapIntegrand(f, scale=s)], max(1, 2 * s - d), s, f.bits
                )
            if s == d:
                return 2 * sum_over_integers(
                    [build_binomial_mass(d), OverlapIntegrand(f.symmetrize(), 2, -d, d)], d // 2 + 1, d, f.bits
                )
            return 2 * sum_over_integers(
                [SignedOverlapMass(d, s, f.bits), OverlapIntegrand(f.symmetrize(), scale=s)], 1, s, f.bits
            )

    def _draw_sample(self, rng: np.random.Generator) -> Floats:
        assert isinstance(self.d, int) and isinstance(self.s, int)
        vector = np.zeros(self.d)
        vector[rng.choice(self.d, self.s, replace=False)] = rng.choice([-1.0, 1.0], self.s) if self.signed else 1.0
        return vector / math.sqrt(self.s)


class _SparsePrior(_EqualMagnitudePrior):
    _ordered_pairs = (("s", "d"),)

    def __init__(self, d: Number, s: Number) -> None:
        self._freeze_arguments(d=d, s=s)

    def _list_moment_lower_bounds(self) -> list[MomentLowerBound]:
        """With probability at least (2 d)^-v, v given coordinates of u are shared with equal signs.

        Other shared coordinates only raise an even moment, so m_k >= (2 d)^-v (v / s)^k for v <= s. Take v = 1, and
        v = ceil(k / log(2 d)). Without signs, Jensen's inequality also gives m_k >= (s / d)^k.
        """
        d, s = to_exact(self.d), to_exact(self.s)
        text = "m_k >= (k/(e*s*log(2*d)))**k/(2*d)"
        return [
            *super()._list_moment_lower_bounds(),
            MomentLowerBound(1 / (2 * d), lambda k: 1 / s, "m_k >= s**(-k)/(2*d)"),
            MomentLowerBound(1 / (2 * d), lambda k: k / (E * s * combine("log", 2 * d)), text, s / 2),
            *([] if self.signed else [MomentLowerBound(Fraction(1), lambda k: s / d, "m_k >= (s/d)**k")]),
        ]


class Hypercube(_EqualMagnitudePrior):
    """`d` independent entries +-1/sqrt(d): m_k = k! [t^k] cosh(t / d)^d.

    >>> Hypercube(10).overlap_moments(4)[4]
    Fraction(7, 250)
    """

    signed = True

    def __init__(self, d: Number) -> None:
        self._freeze_arguments(d=d)
        self.s = self.d

    def _build_envelope(self) -> MomentEnvelope:
        reason = r"The overlap is a mean of $d$ independent signs, and the moments of a sign are at most a Gaussian's."
        return build_gaussian_envelope(self.d, reason)


class SparseSigned(_SparsePrior):
    """Exactly `s` entries +-1/sqrt(s), at uniformly random indices among `d`.

    >>> SparseSigned(100, 5).overlap_moments(2)[2]
    Fraction(1, 100)
    """

    signed = True

    def _build_envelope(self) -> MomentEnvelope:
        proof = (
            rf"{_POISSON_PROOF} As $s \langle u, u' \rangle$ is a sum of $V$ signs, "
            r"$m_k \le k!\, (s t)^{-k} e^{\lambda (\cosh t - 1)}$ for $t > 0$. Take $t = \min(1, \sqrt{k / "
            r"\lambda})$, for which "
            r"$\lambda (\cosh t - 1) \le 0.55 k$. As $k! \le e \sqrt{k}\, (k / e)^k$ and $e \sqrt{k}\, e^{-0.45 "
            r"k} \le 2$, "
            r"$m_k \le 2 (\sqrt{k / d} + k / s)^k$."
        )
        terms = [(1 / make_square_root(to_exact(self.d)), Fraction(1, 2)), (1 / to_exact(self.s), Fraction(1))]
        return MomentEnvelope(Fraction(2), terms, proof)


class SparseNonnegative(_SparsePrior):
    """Exactly `s` entries 1/sqrt(s), at uniformly random indices among `d`.

    >>> SparseNonnegative(100, 5).overlap_moments(1)[1]
    Fraction(1, 20)
    """

    signed = False

    def _build_envelope(self) -> MomentEnvelope:
        proof = (
            rf"{_POISSON_PROOF} The overlap is $V / s$, and $V^k \le (k / (e t))^k e^{{t V}}$ for $t > 0$. Take "
            r"$t = \log(1 + k / \lambda) \ge 2 k / (2 \lambda + k)$ to get $m_k \le (s / d + k / (2 s))^k$."
        )
        s = to_exact(self.s)
        return MomentEnvelope(Fraction(1), [(s / self.d, Fraction(0)), (1 / (2 * s), Fraction(1))], proof)
