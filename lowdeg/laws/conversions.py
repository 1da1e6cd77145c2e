"""Laws from other libraries' objects and from data files."""

from os import PathLike
from typing import Any

from lowdeg._io.data_files import prefix_errors_with_path, read_table
from lowdeg._io.law_columns import extract_atoms_and_weights, has_weight_column
from lowdeg._parameters import format_value, is_sympy
from lowdeg.errors import LowdegError
from lowdeg.laws.base import Law
from lowdeg.laws.discrete import Discrete
from lowdeg.laws.empirical import Empirical
from lowdeg.laws.from_scipy import convert_scipy_distribution
from lowdeg.laws.from_sympy import convert_sympy_distribution


def as_law(x: Any) -> Law:
    """Convert the `scipy.stats` or `sympy.stats` distribution `x` to a law, with exact moments where available.

    >>> from scipy import stats
    >>> as_law(stats.gamma(2)).moment(3)
    Fraction(24, 1)
    """
    if isinstance(x, Law):
        return x
    if is_sympy(x):
        return convert_sympy_distribution(x)
    if any(cls.__module__.startswith("scipy.stats") for cls in type(x).__mro__):
        return convert_scipy_distribution(x)
    raise LowdegError(
        f"as_law takes a scipy.stats or sympy.stats distribution, not {format_value(x)}; "
        "Empirical takes samples, and read_law a file"
    )


def read_law(path: str | PathLike[str], *, header: bool | None = None) -> Law:
    """Read a column of samples as an `Empirical` law, or columns of atoms and weights as a `Discrete` law.

    `path` names a CSV, TSV, plain text, .npy, .npz or .mat file. `header` specifies whether a first row of numbers
    is a header.
    """
    with prefix_errors_with_path(path):
        atoms, weights = extract_atoms_and_weights(read_table(path, header, has_weight_column))
        return Empirical(atoms) if weights is None else Discrete(atoms, weights)
