"""Gauss rules in ball arithmetic."""

import math
from fractions import Fraction

from lowdeg._numeric.balls import use_precision
from lowdeg._numeric.certified_quadrature import compute_lattice_rule


def test_lattice_rule_polynomial_exactness():
    with use_precision(128):
        for power in range(8):
            expected = sum(Fraction(2 * i - 36, 36) ** power for i in range(37)) / 37
            mean = sum(weight * math.prod([node] * power) for node, weight in compute_lattice_rule(4, 37, 128))
            assert abs(mean * expected.denominator - expected.numerator) < 1e-20
