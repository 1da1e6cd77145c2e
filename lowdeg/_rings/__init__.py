"""Ball, exact, grid and tropical arithmetic behind one `Ring` interface."""

from lowdeg._rings.ball import BALL_RING, pad_coefficients
from lowdeg._rings.base import Ring, compute_multinomial_term, raise_by_squaring
from lowdeg._rings.exact import EXACT_RING, LEADING_ORDER_RING
from lowdeg._rings.extended_range import ROUNDOFF, ExtendedRangeArray
from lowdeg._rings.grid import GridRing, bound_relative_error, iterate_partial_sums
from lowdeg._rings.rational_functions import MAX_TERMS, Quotient, RationalFunctionRing, SympyWriter, require_term_limit
from lowdeg._rings.sequence import MAX_SUMMED_DEGREE, CoefficientSequence, GridBounds
from lowdeg._rings.tropical import LeadingForms, Rows, TropicalRing

__all__ = [
    "BALL_RING",
    "EXACT_RING",
    "LEADING_ORDER_RING",
    "MAX_SUMMED_DEGREE",
    "MAX_TERMS",
    "ROUNDOFF",
    "CoefficientSequence",
    "ExtendedRangeArray",
    "GridBounds",
    "GridRing",
    "LeadingForms",
    "Quotient",
    "RationalFunctionRing",
    "Ring",
    "Rows",
    "SympyWriter",
    "TropicalRing",
    "bound_relative_error",
    "compute_multinomial_term",
    "iterate_partial_sums",
    "pad_coefficients",
    "raise_by_squaring",
    "require_term_limit",
]
