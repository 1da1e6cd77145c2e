"""A bound on the planted norm of every matrix of a given size and entry degree.

Let M be a nonzero symmetric N by N matrix whose entries are polynomials of degree at most e in the data, and let
s = (E_Q ||M||^(4q))^(1/(4q)). Markov's inequality for Tr M^(2q) gives P(||M|| >= g s) <= N Adv / g^(2q), with Adv at
degree 2qe. The series must be certified and have moments up to that degree.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate

from lowdeg._engines.planner import enclose_terms
from lowdeg._expressions import Parameter, apply_operation, approximate, format_expression, get_free_names, substitute
from lowdeg._numeric import Digits, use_precision
from lowdeg._parameters import (
    Number,
    format_value,
    is_literal,
    parse_exact_number,
    parse_integer,
    parse_real_parameter,
    resolve_bindings,
)
from lowdeg._rings import MAX_SUMMED_DEGREE
from lowdeg._support import Progress, track_progress
from lowdeg.errors import LowdegError
from lowdeg.models.base import Model
from lowdeg.queries.requests import collect_parameter_values
from lowdeg.series.base import require_certified, require_moments

_DIGITS, _BITS = 15, 64
# q is capped because the factor tends to 1 with q on every problem, while s departs from the typical null norm.
_POWERS_PER_LOG = 10


@dataclass(frozen=True, repr=False)
class SpectralLimit:
    """P(||M|| >= factor (E_Q ||M||^(4q))^(1/(4q))) <= probability, for every M of this side and entry degree."""

    model: Model
    side: int
    entry_degree: int
    probability: Parameter
    factor: Digits
    """The smallest factor over q, rounded up."""
    q: int
    max_q: int
    """The highest q that was tried."""

    @property
    def D(self) -> int:
        """The degree of Tr M^(2q)."""
        return 2 * self.q * self.entry_degree

    def __repr__(self) -> str:
        side, power = format_expression(self.side), 4 * self.q
        return (
            f"{self.model}: factor {self.factor} at q = {self.q}, the least over q <= {self.max_q}\n"
            f"  Proved: let M be a nonzero symmetric {side} by {side} matrix with entries of degree at most "
            f"{self.entry_degree} in the data.\n"
            f"  Under the planted law, ||M|| reaches this factor times its null size (E_Q ||M||^{power})^(1/{power})\n"
            f"  with probability at most {format_expression(self.probability)}.\n"
            "  Proviso: a factor near 1 limits a test on ||M|| only if that null size is near the typical null norm."
        )


def spectral_limit(
    model: Model,
    side: Number,
    entry_degree: Number,
    probability: Number = 0.5,
    *,
    max_q: int | None = None,
    params: Mapping[str, Number] | None = None,
    progress: Progress | None = None,
    **values: Number,
) -> SpectralLimit:
    """Return the smallest g = (side Adv_(2 q entry_degree) / probability)^(1/(2q)) over q <= 10 log(side).

    No symmetric matrix of this side, with entries of at most this degree in the data, has a planted norm of g times
    its null size with more than this probability. `side` may be an expression such as "d**2". `max_q` lowers the
    limit on q, as does a law with few moments.

    >>> import lowdeg as ld
    >>> limit = ld.spectral_limit(ld.PlantedDirection(ld.Rademacher(), ld.Sphere(10**5), 10**6), 10**5, 4)
    >>> print(limit.factor, limit.q)
    1.05450344702369 115
    """
    options = ("side", "entry_degree", "probability", "max_q", "progress")
    values, size = collect_parameter_values([model], params, values, options), parse_exact_number(side, "side")
    required_names = {*model.free_parameters, *get_free_names(size)}
    bindings = resolve_bindings(values, required_names, model._get_count_parameters(), complete=True)
    model = model._bind_parameters(bindings)
    side = side if is_literal(side) else apply_operation("round", substitute(size, bindings))
    side = parse_integer(side, "side", at_least=1)
    degree = parse_integer(entry_degree, "entry_degree", at_least=1)
    level = parse_real_parameter(probability, "probability", above=0, at_most=1)
    if get_free_names(level):
        raise LowdegError(f"probability must be a number, not {format_value(probability)}")
    series, q_limit = model._build_series(), max(1, math.floor(_POWERS_PER_LOG * math.log(side)))
    require_certified(series, "a spectral limit")
    require_moments(series, 2 * degree)
    if max_q is not None:
        q_limit = min(q_limit, parse_integer(max_q, "max_q", at_least=1))
    if series._max_degree is not None:
        q_limit = min(q_limit, series._max_degree // (2 * degree))
    if 2 * q_limit * degree > MAX_SUMMED_DEGREE:
        raise LowdegError(
            f"q up to {q_limit} needs degree {format_value(2 * q_limit * degree)}, "
            f"and the limit is {MAX_SUMMED_DEGREE}; lower max_q or entry_degree"
        )
    with track_progress(progress):
        terms = enclose_terms(series, 2 * q_limit * degree, _BITS)
    with use_precision(_BITS + 64):
        partial_sums, scale = list(accumulate(terms)), side / approximate(level, _BITS + 32)
        factors = {q: (scale * partial_sums[2 * q * degree].sqrt()).root(2 * q).upper() for q in range(1, q_limit + 1)}
    q = min(factors, key=factors.__getitem__)
    return SpectralLimit(model, side, degree, level, Digits.from_ball(factors[q], _DIGITS, "up"), q, q_limit)
