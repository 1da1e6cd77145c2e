"""The parameter and prediction columns of an experiment's table."""

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from simulation_cases import FAMILY, ShiftModel, assert_identical, build_model

import lowdeg as ld
from lowdeg import simulate
from lowdeg.series.exponential import Exp
from lowdeg.series.overlap.key_lemma import Overlap


@pytest.mark.parametrize("experiment", [simulate.detection, simulate.recovery])
def test_prediction_columns_match_table(experiment):
    models = {"sparse": FAMILY, "skewed": ld.PlantedDirection(ld.Exponential(), ld.Hypercube("d"), "n")}
    axes = {"D": [3, 8], "rho": [0.1, 1], "n": [100, 30], "d": "sqrt(n)"}
    frame, expected = experiment(models, trials=3, **axes), ld.table(models, **axes).drop(columns="log10_squared")
    assert_identical(frame[expected.columns], expected)
    del axes["D"]
    frame = experiment(models, trials=3, **axes)
    expected = ld.table(models, **axes, D="log(n)**2").drop(columns="log10_squared")
    assert_frame_equal(frame[expected.columns], expected, rtol=0, atol=2e-8)


def test_default_degree_is_log_n_squared_capped_by_moments():
    frame = simulate.detection(
        ld.PlantedDirection(ld.StudentT("df"), ld.Sphere(3), "n"),
        trials=2,
        calibration=19,
        df=[3, 7, 99],
        n=[100, 1000],
    )
    assert list(frame.D) == [2, 2, 6, 6, 21, 48]


def test_default_degree_without_rows_is_log_d_squared():
    class GaussianNoise(ShiftModel):
        def series(self):
            return Overlap(Exp(1), ld.Sphere(self.d))

    assert simulate.detection(GaussianNoise(100), test="length", trials=2).D[0] == 21


@pytest.mark.slow
def test_sweep_rows_match_their_parameters():
    frame = simulate.detection(FAMILY, trials=20, calibration=40, d=[3, 40], n=[3000, 10, 3000], rho=["1/3", 0.05])
    assert list(frame.power[(frame.n == 3000) & (frame.rho == 0.05)]) == [1] * 4
    assert frame.power[(frame.d == 40) & (frame.rho > 0.3)].max() < 0.5
    single_cell = simulate.detection(FAMILY, trials=20, calibration=40, d=40, n=[3000, 10, 3000], rho=0.05)
    assert_identical(frame[(frame.d == 40) & (frame.rho == 0.05)].reset_index(drop=True), single_cell)


@pytest.mark.parametrize("experiment", [simulate.detection, simulate.recovery])
def test_default_degree_preserves_note_column(experiment):
    samples = ld.Empirical(np.random.default_rng(0).laplace(size=50))
    models = {"exact": build_model(ld.Rademacher(), 2, 20), "sampled": build_model(samples, 2, 20)}
    exact_note, sampled_note = experiment(models, trials=2).note
    assert exact_note == "" and "sampling noise" in sampled_note
