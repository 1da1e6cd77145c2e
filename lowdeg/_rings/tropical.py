"""(max, +) arithmetic on growth exponents, which are linear forms in the named exponents of a scaling.

No term of a series is negative, so the exponent of a sum is the largest exponent of any term.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from lowdeg._expressions import Count, Parameter
from lowdeg._numeric import Form, Region, add_forms
from lowdeg._rings.base import Ring, raise_by_squaring

type Rows = tuple[int, ...]
"""A term in the power of a series, given by the sorted nonzero degrees that it takes from the factors."""
type LeadingForms = dict[Form, list[Rows]]
"""The exponents that are largest somewhere in a region, each with its simplest term and at most one tied term."""


@dataclass(frozen=True)
class TropicalRing(Ring[LeadingForms]):
    """Sums and products are methods of the ring, as the forms that can be largest depend on its region."""

    region: Region
    forms_by_id: Mapping[int, list[Form]]
    """For the `id` of each value that will be converted, the forms whose maximum is its exponent in `region`."""
    zero_form: Form

    def convert(self, value: Parameter | Count) -> LeadingForms:
        return {form: [()] for form in self.forms_by_id[id(value)]}

    def sum_products(self, pairs: Iterable[tuple[LeadingForms, LeadingForms]]) -> LeadingForms:
        terms: dict[Form, set[Rows]] = {}
        for left, right in pairs:
            for left_form, left_terms in left.items():
                for right_form, right_terms in right.items():
                    products = (tuple(sorted(x + y)) for x in left_terms for y in right_terms)
                    terms.setdefault(add_forms(left_form, right_form), set()).update(products)
        return {
            form: sorted(terms[form], key=lambda rows: (sum(rows), len(rows), rows))[:2]
            for form in self.region.find_maximal_forms(terms)
        }

    def raise_series(self, coefficients: Sequence[LeadingForms], exponent: Count) -> list[LeadingForms]:
        """Label each term with its rows. For a growing `exponent` n, the caller has multiplied each entry by n.

        Choosing i of n factors contributes n^i while n grows. A constant n only limits i.
        """

        def multiply_series(left: list[LeadingForms], right: list[LeadingForms]) -> list[LeadingForms]:
            return [self.sum_products(zip(left, right[k::-1], strict=False)) for k in range(len(left))]

        base: list[LeadingForms] = [{self.zero_form: [()]}]
        base += [{form: [(j,)] for form in forms} for j, forms in enumerate(coefficients[1:], 1)]
        max_count = (len(base) - 1) // next((j for j in range(1, len(base)) if base[j]), 1) or 1
        return raise_by_squaring(
            base, min(exponent, max_count) if isinstance(exponent, int) else max_count, multiply_series
        )
