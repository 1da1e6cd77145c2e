"""The growth exponent of a series under a power-law scaling, in exact (max, +) arithmetic."""

from collections.abc import Sequence
from typing import NamedTuple

from lowdeg._numeric import Region
from lowdeg._rings import LEADING_ORDER_RING, LeadingForms, TropicalRing
from lowdeg._rings.power_laws import PowerLawParser, split_into_chambers
from lowdeg.series.base import Series


class Growth(NamedTuple):
    """The exponent of the excess in `region`, which is the largest of the forms in `leaders`."""

    region: Region
    leaders: LeadingForms


def compute_growth(series: Series, D: int, parser: PowerLawParser, domain: Sequence[Region]) -> list[Growth]:
    """Split `domain` into regions in which no entry of a factor cancels, and find the leading terms of each."""
    (sequence, exponent), *other_factors = series._get_factors()
    # See `TropicalRing.raise_series` for the factor of a growing exponent.
    scale = 1 if isinstance(exponent, int) else exponent
    first = [scale * entry for entry in sequence._compute_coefficients(D, LEADING_ORDER_RING)]
    second = other_factors[0].sequence._compute_coefficients(D, LEADING_ORDER_RING) if other_factors else []
    second = second or [LEADING_ORDER_RING.convert(1)] * (D + 1)
    values, results = [*first, *second], []
    for region, forms in split_into_chambers(parser.parse_ratios(values), domain):
        ring = TropicalRing(region, dict(zip(map(id, values), forms, strict=True)), parser.zero)
        power = ring.raise_series(list(map(ring.convert, first)), exponent)
        results.append(Growth(region, ring.sum_products(zip(power[1:], map(ring.convert, second[1:]), strict=True))))
    return results
