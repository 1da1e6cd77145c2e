"""The terms of a series as exact formulas, computed in FLINT's rational functions and converted to SymPy last."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

from lowdeg._expressions import Count, Parameter, has_exact_form, subtract_exactly, to_sympy
from lowdeg._rings import (
    EXACT_RING,
    MAX_TERMS,
    CoefficientSequence,
    Quotient,
    RationalFunctionRing,
    Rows,
    SympyWriter,
    compute_multinomial_term,
    require_term_limit,
)
from lowdeg._support import report_progress, track_stage
from lowdeg.errors import LowdegError, truncate_text
from lowdeg.series.base import Series, describe_estimates

MAX_FORMULA_DEGREE = 256

# Entries of a high degree are expensive, so the size of a formula is first extrapolated from these degrees.
_TRIAL_DEGREES = (12, 32)

_MIN_EXTRAPOLATED_SIZE = 100


def _validate_formula_growth(term_counts: Sequence[int], first_degree: int, D: int) -> None:
    """Raise if the formula for `D` will exceed `MAX_TERMS`.

    `term_counts[k]` counts the terms up to degree k. Well above `first_degree`, it grows like a power of k.
    """
    k = len(term_counts) - 1
    require_term_limit(term_counts[k])
    if k % 2 == 0 and k >= 4 * first_degree and term_counts[k // 2] >= _MIN_EXTRAPOLATED_SIZE:
        predicted_count = term_counts[k] * (D / k) ** math.log2(term_counts[k] / term_counts[k // 2])
        # The factor 2 defers a borderline case to the exact count.
        if predicted_count > 2 * MAX_TERMS:
            raise LowdegError(
                f"the formula is on course for about {predicted_count:.0e} terms, and the limit is {MAX_TERMS}; "
                "lower D, or give more parameters values"
            )


def _compute_exact_entries(sequence: CoefficientSequence, D: int) -> list[Parameter]:
    """Return entries 0 to `D` in closed form, with every one that is known to vanish as the Fraction 0."""
    if not sequence._is_certified:
        raise LowdegError(
            f"{sequence} rests on {describe_estimates(sequence)}, so it has no exact formula; "
            "FromMoments takes exact moments"
        )
    entries, zero_degrees = sequence._compute_coefficients(D, EXACT_RING), set(sequence._list_zero_degrees(D))
    if not has_exact_form(*entries):
        raise LowdegError(
            f"the {sequence._symbol}_j of {truncate_text(str(sequence))} have no closed form, so there is no formula; "
            "compute values instead"
        )
    return [Fraction(0) if j in zero_degrees else subtract_exactly(entry, 0) for j, entry in enumerate(entries)]


def write_factored(values: Sequence[Parameter]) -> list[Any]:
    """Return exact values as factored SymPy expressions."""
    ring = RationalFunctionRing(values)
    writer = SympyWriter(ring.generators)
    return [writer.write_product([element]) for element in ring.elements]


def derive_entry_formulas(sequence: CoefficientSequence, D: int) -> list[Any]:
    return write_factored(_compute_exact_entries(sequence, D))


def _compute_factored_terms(
    series: Series, degree: int, D: int
) -> tuple[RationalFunctionRing, list[Sequence[Quotient]]]:
    """Return the factors of each term up to `degree`, and raise as soon as the formula for `D` proves too large."""
    factors, length = series._get_factors(), degree + 1
    entries = [entry for sequence, _ in factors for entry in _compute_exact_entries(sequence, degree)]
    ring = RationalFunctionRing([*entries, *(exponent for _, exponent in factors)])
    powers = [ring.raise_series(ring.elements[i * length : (i + 1) * length], n) for i, (_, n) in enumerate(factors)]
    first_degree = next((j for j in range(1, length) if not ring.is_zero(ring.elements[j])), D + 1)
    terms: list[Sequence[Quotient]] = []
    term_counts = [0]
    with track_stage(0, 0.5):
        for term_factors in zip(*powers, strict=True):
            terms.append(term_factors)
            term_counts.append(
                term_counts[-1]
                + (len(term_factors[0].numerator) and sum(len(factor.numerator) for factor in term_factors))
            )
            _validate_formula_growth(term_counts[1:], first_degree, D)
    return ring, terms


def derive_term_formulas(series: Series, D: int) -> dict[int, Any]:
    """Return the terms up to degree `D` that are not identically zero, by degree."""
    with track_stage(0, 0):
        for degree in _TRIAL_DEGREES:
            if 2 * degree < D:
                _compute_factored_terms(series, degree, D)
    ring, terms = _compute_factored_terms(series, D, D)
    writer, formulas = SympyWriter(ring.generators), {}
    for k, term_factors in enumerate(terms):
        if not any(map(ring.is_zero, term_factors)) and (formula := writer.write_product(term_factors)) != 0:
            formulas[k] = formula
        report_progress(0.5 + 0.5 * (k / (D + 1)) ** 3)
    return formulas


def derive_single_term(exponent: Count, rows: Rows, first_entries: Mapping[int, Any], other_entries: list[Any]) -> Any:
    """Return the term that takes the degrees `rows` from the first factor, given the SymPy formulas of its entries."""
    import sympy

    return sympy.Mul(
        compute_multinomial_term(to_sympy(exponent), Counter(rows), first_entries, sympy.rf), *other_entries
    )


def derive_exact_term(series: Series, rows: Rows) -> Any:
    """Return `derive_single_term` for `series`. An entry with no closed form appears as a symbol, such as b_4."""
    import sympy

    def write_entry(sequence: CoefficientSequence, j: int) -> Any:
        value = sequence._compute_coefficients(j, EXACT_RING)[j]
        return write_factored([value])[0] if has_exact_form(value) else sympy.Symbol(f"{sequence._symbol}_{j}")

    (first, exponent), *other_factors = series._get_factors()
    other_entries = [write_entry(sequence, sum(rows)) for sequence, _ in other_factors]
    return derive_single_term(exponent, rows, {j: write_entry(first, j) for j in set(rows)}, other_entries)
