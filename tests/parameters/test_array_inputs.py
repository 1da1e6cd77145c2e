import numpy as np
import pandas as pd
import pytest

import lowdeg as ld
from lowdeg import matrix, plot, subspace, tensor

FAMILY = ld.PlantedDirection(ld.Rademacher(), ld.Sphere("d"), 10)
VECTOR, SQUARE = np.array([1.0, 2, 4]), np.eye(3)
TALL = np.random.default_rng(0).standard_normal((20, 3))
ENTRY_POINTS = {
    "Empirical": (ld.Empirical, VECTOR),
    "atoms": (lambda x: ld.Discrete(x, [0.5, 0.25, 0.25]), VECTOR),
    "weights": (lambda x: ld.Discrete(VECTOR, x), np.array([0.5, 0.25, 0.25])),
    "FiniteSet": (ld.FiniteSet, SQUARE),
    "axis": (lambda x: ld.table(FAMILY, d=x, D=4), VECTOR),
    "subspace": (subspace.spectral_matrix, TALL),
    "matrix": (matrix.eigenpair, SQUARE),
    "labels": (lambda x: matrix.first_order(SQUARE, x), VECTOR),
    "tensor": (tensor.unfolding, np.ones((2, 2, 2))),
    "spectrum": (plot.spectrum, TALL),
}


@pytest.mark.parametrize("name", ENTRY_POINTS)
def test_masked_and_missing_entries_are_rejected(name):
    function, array = ENTRY_POINTS[name]
    masked = np.ma.masked_array(array, mask=False, copy=True)
    function(masked)
    masked[(-1,) * array.ndim] = np.ma.masked
    inputs = [masked, list(masked)]
    if array.ndim < 3:
        inputs.append((pd.Series if array.ndim == 1 else pd.DataFrame)(masked.filled(np.nan), dtype="Float64"))
    for values in inputs:
        with pytest.raises(ld.LowdegError):
            function(values)


def test_single_column_samples():
    assert ld.Empirical(pd.DataFrame({"x": VECTOR})).moment(2) == ld.Empirical(VECTOR[:, None]).moment(2) == 7
    with pytest.raises(ld.LowdegError, match="one list or column"):
        ld.Empirical(pd.DataFrame(SQUARE))


def test_spectrum_accepts_data_frame():
    ax = plot.spectrum(pd.DataFrame([[2, 1], [1, 2]], columns=["a", "b"]))
    assert plot.data(ax)["eigenvalue"].tolist() == pytest.approx([1, 3])
