"""Exact arithmetic: Fractions, and expression trees for irrational numbers and free parameters."""

from typing import Any

from lowdeg._expressions import Parameter, get_free_names, to_exact
from lowdeg._rings.base import Ring


class ExactRing(Ring[Parameter]):
    convert = staticmethod(to_exact)


class LeadingOrderRing(ExactRing):
    """Exact up to lower-order terms of growing counts, which cannot change the exponent of a positive sum."""

    def decrement_count(self, count: Any, amount: int, minimum: int) -> Any:
        return count if get_free_names(count) else count - amount


EXACT_RING, LEADING_ORDER_RING = ExactRing(), LeadingOrderRing()
