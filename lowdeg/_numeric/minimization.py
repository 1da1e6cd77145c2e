"""Floating-point search for the radius at which a Cauchy bound is taken. Every radius gives a valid bound."""

import math
from collections.abc import Callable

from flint import arb

MAX_SEARCH_STEPS = 80


def convert_log_radius(log_radius: float) -> arb:
    """Return a positive ball of radius zero near exp(`log_radius`)."""
    exponent, fraction = divmod(log_radius / math.log(2), 1)
    return arb((int(2 ** (fraction + 52)), int(exponent) - 52))


def minimize_convex(function: Callable[[float], float], start: float) -> float:
    """Return a point where `function` is within about 8 of its minimum. It may be infinite to the right."""
    left, middle, right = ((x, function(x)) for x in (start - 1, start, start + 1))
    for _ in range(MAX_SEARCH_STEPS):
        if middle[1] == -math.inf or abs(middle[0]) > 1e6:
            break
        if middle[1] == math.inf or left[1] < middle[1]:
            x = left[0] - 2 * (middle[0] - left[0])
            left, middle, right = (x, function(x)), left, middle
        elif right[1] < middle[1]:
            x = right[0] + 2 * (right[0] - middle[0])
            left, middle, right = middle, right, (x, function(x))
        elif max(left[1], right[1]) < middle[1] + 8:
            break
        else:
            wider = left if middle[0] - left[0] > right[0] - middle[0] else right
            x = middle[0] + 0.4 * (wider[0] - middle[0])
            trial = (x, function(x))
            a, b, c, d = sorted([left, middle, right, trial])
            left, middle, right = (a, b, c) if b[1] <= c[1] else (b, c, d)
    return middle[0]
