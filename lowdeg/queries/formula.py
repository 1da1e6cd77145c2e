"""Adv^2 as a formula, and the table of a law's Hermite weights as formulas or digits."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from flint import arb

from lowdeg._engines.symbolic import MAX_FORMULA_DEGREE, derive_entry_formulas, derive_term_formulas
from lowdeg._numeric import Digits, convert_digits_to_bits, count_agreed_digits
from lowdeg._parameters import Number, parse_integer
from lowdeg._rings import MAX_SUMMED_DEGREE
from lowdeg._support import Progress, track_progress
from lowdeg.laws.expansion import HermiteExpansion, find_first_weight_degree
from lowdeg.models.base import Model
from lowdeg.queries.columns import Columns, build_object_column
from lowdeg.queries.requests import collect_parameter_values, parse_digits, parse_finite_degree
from lowdeg.series.base import describe_estimates

UNDECIDED = "undecided"
_DEFAULT_WEIGHT_DEGREE = 12


def derive_formula_terms(
    model: Model, D: Number, values: Mapping[str, Number], progress: Progress | None = None
) -> dict[int, Any]:
    """Return the SymPy terms that are not identically zero, by degree."""
    D = parse_finite_degree(D, "a formula", MAX_FORMULA_DEGREE)
    with track_progress(progress):
        return derive_term_formulas(Model.at(model, values)._build_series(), D)


def formula(
    model: Model,
    D: Number,
    *,
    params: Mapping[str, Number] | None = None,
    progress: Progress | None = None,
    **values: Number,
) -> Any:
    """Return Adv^2 as a SymPy expression, with one factored term for each degree up to `D`.

    Keywords, or `params`, bind parameters. Those with no value stay free.

    >>> import lowdeg as ld
    >>> formula(ld.PlantedDirection(ld.SparseRademacher("rho"), ld.Sphere("d"), "n"), 4)
    1 + n*(1 - 3*rho)**2/(8*d*rho**2*(d + 2))
    """
    import sympy

    values = collect_parameter_values([model], params, values, options=("progress",) if progress else ())
    return sympy.Add(*derive_formula_terms(model, D, values, progress).values())


def _round_weight(law: HermiteExpansion, ball: arb, digits: int) -> Any:
    """Return the digits that `ball` determines, or `UNDECIDED` if there are none."""
    # The ball of a certified law is so tight that only a rounding tie can leave a digit undetermined.
    if not (law._is_certified and (ball.is_zero() or ball > 0)):
        digits = count_agreed_digits(ball, digits)
    return Digits.from_ball(ball, digits) if digits else UNDECIDED


def compute_weight_columns(
    law: HermiteExpansion, D: Number | None, digits: int, progress: Progress | None = None
) -> Columns:
    """Tabulate b_0 to b_D, as formulas if `law` has free parameters and with standard errors if it has samples."""
    if D is None:
        D = _DEFAULT_WEIGHT_DEGREE if law._max_degree is None else min(_DEFAULT_WEIGHT_DEGREE, law._max_degree)
    D = parse_integer(D, "D", at_most=MAX_FORMULA_DEGREE if law.free_parameters else MAX_SUMMED_DEGREE)
    with track_progress(progress):
        if law.free_parameters:
            return {"j": np.arange(D + 1), "weight": build_object_column(map(str, derive_entry_formulas(law, D)))}
        balls = law._enclose_coefficients(D, convert_digits_to_bits(digits := parse_digits(digits)) + 160)
        columns = {"j": np.arange(D + 1), "weight": build_object_column(_round_weight(law, x, digits) for x in balls)}
        if (errors := law._estimate_sampling_errors(D)) is not None:
            padding = [None] * (D - len(errors))
            columns["standard_error"] = np.array([None, *(float(f"{x.standard_error:.3g}") for x in errors), *padding])
            columns["sampling_noise"] = np.array([None, *("yes" if x.is_noise else "no" for x in errors), *padding])
    return columns


def describe_first_weight(law: HermiteExpansion, columns: Columns) -> str:
    """Describe k*, the degree of the first nonzero weight in `columns`, with its qualifications."""
    weights = columns["weight"].tolist()
    D = len(weights) - 1
    k_star = next((j for j in range(1, D + 1) if str(weights[j]) not in ("0", UNDECIDED)), None)
    undecided = [f"b_{j}" for j in range(1, k_star or D + 1) if str(weights[j]) == UNDECIDED]
    if k_star is None and not undecided and not law.free_parameters:
        k_star = find_first_weight_degree(law)
    lines = [f"k* = {k_star}" if k_star else f"No weight of degree 1 to {D} is shown to be above zero"]
    if k_star and law.free_parameters:
        lines[0] += ", for parameters at which that weight is not zero"
    if k_star and undecided:
        lines[0] = f"k* is at most {k_star}"
    if undecided:
        lines.append(
            f"{', '.join(undecided)} {'is' if len(undecided) == 1 else 'are'} numerically indistinguishable from zero"
        )
    if not law._is_certified:
        lines.append(f"Not certified: the weights rest on {describe_estimates(law)}, so their digits are estimates")
    if "sampling_noise" in columns:
        degree = next((j for j, is_noise in enumerate(columns["sampling_noise"]) if is_noise == "no"), None)
        finding = (
            f"the first weight above sampling noise is b_{degree}"
            if degree
            else "no weight here is above sampling noise"
        )
        lines.append(f"That is for these very points. By estimate, {finding}")
    return "\n".join(f"{line}." for line in lines)
