"""Identify the atom and weight columns of a table that defines a law."""

import re
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from lowdeg._expressions import compute_sign, is_equal
from lowdeg._io.data_files import Table
from lowdeg._parameters import format_value, parse_real_list
from lowdeg.errors import LowdegError, truncate_text

_ATOM_HEADING = re.compile(r"(atom|value|point|sample|outcome|location)s?|support|x")
_WEIGHT_HEADING = re.compile(r"(weight|prob)s?|probabilit(y|ies)|mass(es)?|chances?|pmf|pr|p|w|px")
_COUNT_HEADING = re.compile(r"counts?")


def _find_matching_columns(headings: Sequence[str] | None, pattern: re.Pattern[str]) -> list[int]:
    names = [re.sub(r"[^a-z]", "", name.lower()) for name in headings or ()]
    return [index for index, name in enumerate(names) if pattern.fullmatch(name)]


def has_weight_column(headings: Sequence[str]) -> bool:
    return bool(_find_matching_columns(headings, _WEIGHT_HEADING))


def _is_probability_vector(column: Any) -> bool:
    numbers = parse_real_list(column, "column")
    return all(compute_sign(x) >= 0 for x in numbers) and is_equal(sum(numbers, Fraction(0)), Fraction(1))


def _identify_columns_by_values(first: Any, second: Any) -> tuple[Any, Any]:
    """Return (atoms, weights) for two columns without recognized headings."""
    is_weight_candidate = _is_probability_vector(first), _is_probability_vector(second)
    if all(is_weight_candidate) and parse_real_list(first, "column") != parse_real_list(second, "column"):
        raise LowdegError("either column could be the weights; add the headings 'atom' and 'weight'")
    if not any(is_weight_candidate):
        sums = " and ".join(
            format_value(sum(parse_real_list(column, "column"), Fraction(0))) for column in (first, second)
        )
        raise LowdegError(
            f"the two columns sum to {sums}, so neither holds weights, which are at least 0 and sum to exactly 1. "
            "If the file is one column with decimal commas, add a heading"
        )
    atoms, weights = (first, second) if is_weight_candidate[1] else (second, first)
    if 1 in parse_real_list(weights, "weights"):
        raise LowdegError(
            "the file may be one column with decimal commas, or two with all the weight on one atom; add a heading"
        )
    return atoms, weights


def extract_atoms_and_weights(table: Table) -> tuple[Any, Any | None]:
    """Return the atoms and weights in `table`. The weights are None for a column of samples."""
    columns = table.columns
    atom_indices, weight_indices, count_indices = (
        _find_matching_columns(table.header, pattern) for pattern in (_ATOM_HEADING, _WEIGHT_HEADING, _COUNT_HEADING)
    )
    if text_indices := _find_matching_columns(table.label_headings, _WEIGHT_HEADING) + (
        [] if atom_indices else _find_matching_columns(table.label_headings, _ATOM_HEADING)
    ):
        raise LowdegError(f"column {truncate_text(table.label_headings[text_indices[0]])!r} holds no numbers")
    if len(columns) == 1:
        if _find_matching_columns(table.header, re.compile("atoms?")):
            raise LowdegError(
                "the file has atoms but no weights; add a column headed 'weight', or head this one 'sample'"
            )
        if weight_indices or count_indices:
            raise LowdegError("the file has weights but no atoms; add a column headed 'atom'")
        return columns[0], None
    if len(columns) > 2 and len(columns[0]) == 1 and table.header is None:
        return [column[0] for column in columns], None
    if len(weight_indices + count_indices) == 1 and (len(atom_indices) == 1 or len(columns) == 2):
        masses = parse_real_list(columns[(weight_indices + count_indices)[0]], "weights", at_least=0)
        if count_indices and (total := sum(masses)) != 0:
            masses = tuple(mass / total for mass in masses)
        return columns[atom_indices[0] if len(atom_indices) == 1 else 1 - (weight_indices + count_indices)[0]], masses
    if len(columns) == 2:
        return (
            (columns[atom_indices[0]], columns[1 - atom_indices[0]])
            if len(atom_indices) == 1
            else _identify_columns_by_values(*columns)
        )
    if len(columns[0]) == 2 and table.header is None:
        return _identify_columns_by_values(*zip(*columns, strict=True))
    raise LowdegError(
        f"the file has {len(columns)} columns; expected one column of samples, or two headed 'atom' and 'weight'"
    )
