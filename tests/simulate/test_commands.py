"""The simulate, sample and recover commands."""

import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from simulation_cases import FAMILY, SPARSE_MODEL

from lowdeg import simulate, subspace

PROBLEM_ARGUMENTS = "--mu 'SparseRademacher(rho)' --set rho=0.1,1 -n 300 -d 4,9 --trials 25 --seed 3"


@pytest.mark.parametrize("command", ["simulate", "simulate recovery", "simulate advantage -D 4"])
@pytest.mark.parametrize(
    ("problem", "cause"),
    [
        ("--mu 'SparseRademacher(1e-700)' -n 9 -d 2", "double"),
        ("--mu 'StudentT(1e700)' -n 9 -d 2", "double"),
        ("--model 'TensorPCA(1e700, Sphere(3))'", "tau must be at most 1e+150"),
    ],
)
def test_parameter_overflowing_double_is_rejected(run_cli, command, problem, cause):
    status, output, errors = run_cli(f"{command} {problem}")
    assert (status, output) == (2, "") and cause in errors


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "experiment", "options"),
    [
        ("--test centred --level 0.1", simulate.detection, {"test": "centred", "level": 0.1}),
        ("recovery", simulate.recovery, {}),
        ("--method any_basis", simulate.recovery, {"method": "any_basis"}),
    ],
)
def test_table_output_matches_function(run_cli, arguments, experiment, options):
    status, output, errors = run_cli(f"simulate {arguments} {PROBLEM_ARGUMENTS} --format csv")
    expected = experiment(FAMILY, rho=[0.1, 1], n=300, d=[4, 9], trials=25, seed=3, **options)
    assert (status, errors) == (0, "")
    assert_frame_equal(pd.read_csv(io.StringIO(output)), expected, rtol=1e-14)
    printed = pd.read_csv(
        io.StringIO(run_cli(f"simulate {arguments} {PROBLEM_ARGUMENTS}")[1]), sep=r"\s+", skiprows=[1]
    )
    assert_frame_equal(printed, expected, rtol=1e-3, check_dtype=False)
    low, high = (
        frame.filter(regex=end) for frame, end in ((printed - expected, "_low"), (printed - expected, "_high"))
    )
    assert low.max(axis=None) <= 0 <= high.min(axis=None)


def test_estimate_output_matches_function(run_cli):
    problem = "--mu 'SparseRademacher(0.2)' -n 60 -d 4 --trials 500"
    assert run_cli(f"simulate advantage {problem} -D 4")[1] == f"{simulate.advantage(SPARSE_MODEL, 4, trials=500)}\n"
    (row,) = json.loads(run_cli(f"simulate normalized-mean {problem} --test degree4 --format json")[1])
    assert row["value"] == simulate.normalized_mean(SPARSE_MODEL, "degree4", trials=500).value


@pytest.mark.parametrize("name", ["Y.npy", "Y.csv"])
@pytest.mark.parametrize("method", ["recover", "linear_program"])
def test_sample_and_recover_round_trip(run_cli, tmp_path, monkeypatch, name, method):
    monkeypatch.chdir(tmp_path)
    sample_result = run_cli(
        f"sample --mu 'SparseRademacher(0.1)' -n 300 -d 6 --view any_basis -o {name} --vector v.npy"
    )
    status, output, errors = run_cli(f"recover {name} --method {method} --format csv")
    assert (sample_result, status, errors.partition(":")[0]) == ((0, "", ""), 0, "accepted")
    assert subspace.entrywise_error(pd.read_csv(io.StringIO(output)).vector, np.load("v.npy")) < 1e-9


def test_recover_rejects_null_data(run_cli, tmp_path):
    np.save(tmp_path / "Y.npy", np.random.default_rng(1).standard_normal((50, 3)))
    status, output, errors = run_cli("recover --direction --format json", tmp_path / "Y.npy")
    assert (status, len(json.loads(output)), errors.partition(":")[0]) == (0, 3, "not accepted")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("recover wide.csv", "wide"),
        ("recover twice.csv", "rank-deficient"),
        ("recover nan.npy", "(?i)nan|finite"),
        ("recover missing.npy", "missing.npy"),
        ("recover twice.csv -o twice.csv", "overwrite"),
        ("simulate recovery --mu Rademacher -n 9 -d 2 --level 0.1", "--level does not apply"),
        ("simulate --mu Rademacher -n 9 -d 2 --trials 2.5", "whole number"),
        ("simulate --mu Rademacher -n 9 -d 2 -o a.csv --checkpoint a.csv", "overwrite"),
        ("simulate advantage --mu Rademacher -n 9 -d 2", "-D"),
        ("simulate normalized-mean --mu Rademacher -n 9 -d 2", "--test"),
        ("sample --mu Rademacher -n 9 -d 2 -o Y.xls", "names no format"),
        ("sample --mu Rademacher -n 9 -d 2 -o Y.npy --null --vector v.npy", "no planted vector"),
    ],
)
def test_invalid_command_exits_2_with_one_message(run_cli, tmp_path, monkeypatch, command, cause):
    monkeypatch.chdir(tmp_path)
    Path("wide.csv").write_text("1,2,3\n4,5,7\n")
    Path("twice.csv").write_text("1,2\n2,4\n3,6\n")
    np.save("nan.npy", [[1, 2], [np.nan, 1], [0, 1]])
    status, output, errors = run_cli(command)
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert re.search(cause, errors)
