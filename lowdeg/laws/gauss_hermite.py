"""The Gauss rule for the standard Gaussian, as a law."""

from fractions import Fraction
from functools import cached_property, lru_cache
from math import factorial
from typing import Any

import numpy as np
from flint import arb, ctx, fmpz_poly

from lowdeg._expressions import Count, OpaqueConstant, Parameter, make_square_root
from lowdeg._parameters import POSITIVE_INTEGER, Number, parse_integer
from lowdeg._rings import Ring
from lowdeg._support import Floats
from lowdeg.laws.base import MAX_MEHLER_COMPONENTS, MomentLaw
from lowdeg.laws.components import integrate_components
from lowdeg.laws.envelope import MomentGrowth
from lowdeg.laws.intervals import Interval
from lowdeg.laws.kernel import Component, KernelBound, build_bounded_support_kernel_bound
from lowdeg.laws.moments import list_hermite_values

_MAX_NODES = 1000


@lru_cache(maxsize=8)
def _enclose_nodes(m: int, bits: int) -> list[arb]:
    polynomial = list_hermite_values(m, fmpz_poly([0, 1]), 1, fmpz_poly([1]))[m]
    return sorted((root.real for root, _ in polynomial.complex_roots()), key=arb.mid)


def _build_node(m: int, index: int) -> Parameter:
    offset = 2 * index + 1 - m
    if offset == 0 or m <= 3:
        return ((offset > 0) - (offset < 0)) * make_square_root(Fraction(abs(2 * m - 3)))
    return OpaqueConstant("hermite_root", lambda: _enclose_nodes(m, ctx.prec)[index])


class GaussHermite(MomentLaw):
    """The Gauss rule with `m` nodes. It matches N(0, 1) up to order 2m - 1, so k* = 2m and b_2m = 1 / C(2m, m).

    >>> GaussHermite(3).hermite_weights(6)[6]
    Fraction(1, 20)
    """

    _is_symmetric = True
    _domains = {"m": POSITIVE_INTEGER}
    m: Count

    def __init__(self, m: Number) -> None:
        self._freeze_arguments(m=m)

    @property
    def _node_count(self) -> int:
        return parse_integer(self.m, "m", at_least=1, at_most=_MAX_NODES)

    @property
    def _matched_moment_order(self) -> int:
        return 2 * self.m - 1 if isinstance(self.m, int) else 0

    def _compute_moments(self, D: int, ring: Ring) -> list[Any]:
        """Expand x^k in He_0 to He_(m-1). As He_m vanishes at the nodes, the coordinates are integers."""
        coordinates, moments = [1] + [0] * min(self._node_count - 1, D // 2), [ring.convert(1)]
        for _ in range(D):
            # x He_j = He_(j+1) + j He_(j-1).
            padded = [0, *coordinates, 0]
            coordinates = [padded[j] + (j + 1) * padded[j + 2] for j in range(len(coordinates))]
            moments.append(ring.convert(coordinates[0]))
        return moments

    def _build_kernel_bound(self) -> KernelBound:
        # Gershgorin's bound on the Jacobi matrix, whose eigenvalues are the nodes.
        return build_bounded_support_kernel_bound(2 * make_square_root(Fraction(self._node_count - 1)))

    @cached_property
    def _atom_values(self) -> tuple[Parameter, ...] | None:
        return (
            tuple(_build_node(self._node_count, index) for index in range(self._node_count))
            if isinstance(self.m, int)
            else None
        )

    def _build_node_components(self) -> list[Component]:
        m = self._node_count
        return [
            Component(Fraction(factorial(m - 1), m) / list_hermite_values(m - 1, x, 1, Fraction(1))[-1] ** 2, x)
            for x in self._atom_values or ()
        ]

    def _get_mehler_components(self) -> list[Component] | None:
        return self._build_node_components() if self._node_count <= MAX_MEHLER_COMPONENTS else None

    def _compute_partial_moments(self, D: int, ring: Ring, interval: Interval) -> list[Any]:
        return integrate_components(D, ring, interval, self._build_node_components())

    def _draw_sample(self, size: int, rng: np.random.Generator) -> Floats:
        from scipy.special import roots_hermitenorm

        nodes, weights = roots_hermitenorm(self._node_count)
        return np.asarray(rng.choice(nodes, size, p=weights / weights.sum()))

    def _bound_moment_growth(self) -> MomentGrowth:
        proof = (
            r"By Gershgorin's theorem for the Jacobi matrix, the $m$ nodes lie in $[-K, K]$ with $K = 2 \sqrt{m - 1}$."
        )
        return MomentGrowth(2 * make_square_root(Fraction(self._node_count - 1)), Fraction(0), proof)
