"""The three-term recurrence of the Hermite polynomials, in any arithmetic.

He_k(x; s) has the generating function exp(x t - s t^2 / 2), so He_(k+1) = x He_k - k s He_(k-1). The variance s = 1
gives the probabilists' polynomials, s = 0 the powers of x, and s < 0 the moments of N(x, -s).
"""

import math
from collections.abc import Iterator
from itertools import count
from typing import Any, Literal


def iterate_hermite(
    x: Any,
    variance: Any = 1,
    *,
    scale: Any = 1,
    normalization: Literal["monic", "orthonormal", "factorial"] = "monic",
    odd_step_factor: Any = None,
) -> Iterator[Any]:
    """Yield `scale` * He_k(x; `variance`) for k = 0, 1, 2, ... without end. The first value is `scale` itself.

    The arguments may be NumPy arrays, balls, Fractions or polynomials. `normalization` divides the value of degree k
    by 1 ("monic"), sqrt(k!) ("orthonormal", floats only) or k! ("factorial"), step by step, so that floats do not
    overflow. `odd_step_factor` replaces `x` in the steps from an odd k: with x = 1 and odd_step_factor = y^2, the
    values are He_k(y) for even k and He_k(y) / y for odd k, so that y itself is not needed.

    >>> from itertools import islice
    >>> list(islice(iterate_hermite(2), 5))
    [1, 2, 3, 2, -5]
    """
    factors = x, x if odd_step_factor is None else odd_step_factor
    yield scale
    previous, current = scale, scale * x
    for k in count(1):
        yield current
        # Dividing He_k by c_1 ... c_k turns the coefficient k into k / c_k, and divides the step by c_(k+1).
        coefficient = k if normalization == "monic" else math.sqrt(k) if normalization == "orthonormal" else 1
        previous, current = current, factors[k & 1] * current - coefficient * variance * previous
        if normalization != "monic":
            current /= math.sqrt(k + 1) if normalization == "orthonormal" else k + 1
