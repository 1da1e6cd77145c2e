import json
import re
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lowdeg as ld
from lowdeg._io.data_files import read_matrix

LAW = ld.Discrete([-1, 0.5, 3], [0.7, 0.2, 0.1])


def write_file(tmp_path, content, name="law.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / name


@pytest.mark.parametrize(
    "text",
    [
        "atom,weight\n-1,0.7\n0.5,0.2\n3,0.1\n",
        "-1,0.7\n0.5,0.2\n3,0.1",
        "0.7, -1\n0.2, 0.5\n0.1, 3\n",
        "\ufeffProbability;VALUE\r\n0,7;-1\r\n\r\n0,2;0,5\r\n0,1;3\r\n;\r\n",
        "x\tp\n-1\t7/10\n1/2\t1/5\n3\t1/10\n",
        "# atom weight\n-1   0.7\n 0.5  0.2\n# the rare one\n 3    0.1\n",
        'My law, 2026 edition\n\n"atoms","weights"\n"\N{MINUS SIGN}1","70%"\n"0.5","20%"\n"3","10%"\n',
        ",atom,weight\n0,-1,0.7\n1,0.5,0.2\n2,3,0.1\n",
        "name,count,value\nlow,7,-1\nmiddle,2,0.5\nhigh,1,3\n",
        "-1 0,7\n0,5 0,2\n3 0,1\n",
        "-1,0.5,3\n0.7,0.2,0.1\n",
    ],
)
def test_atom_and_weight_file_dialects(tmp_path, text):
    assert ld.read_law(write_file(tmp_path, text)) == LAW


@pytest.mark.parametrize(
    "text",
    [
        "0.5\n-1.25\n2\n",
        "Sample\n0,5\n-1,25\n2\n",
        "x\n\n1/2\n-5/4\n2E0\n",
        "0.5 -1.25 2",
        "sample,note\n0.5,ok\n-1.25,\n2,ok\n",
    ],
)
def test_sample_column_dialects(tmp_path, text):
    assert ld.read_law(write_file(tmp_path, text, "samples.txt")) == ld.Empirical([0.5, -1.25, 2])


def test_numpy_and_pandas_files(tmp_path):
    points = np.random.default_rng(1).standard_normal(50)
    np.save(tmp_path / "samples.npy", points)
    pd.Series(points).to_csv(tmp_path / "samples.csv")
    assert ld.read_law(tmp_path / "samples.npy") == ld.read_law(tmp_path / "samples.csv") == ld.Empirical(points)
    np.save(tmp_path / "law.npy", np.array([[-1, 0.7], [0.5, 0.2], [3, 0.1]], dtype=np.float32))
    np.savetxt(tmp_path / "law.txt", [[-1, 0.7], [0.5, 0.2], [3, 0.1]])
    assert ld.read_law(tmp_path / "law.npy") == ld.read_law(tmp_path / "law.txt") == LAW
    np.savetxt(tmp_path / "matrix.txt", points.reshape(10, 5))
    assert np.array_equal(read_matrix(tmp_path / "matrix.txt"), points.reshape(10, 5))


def test_algebraic_atoms(tmp_path):
    law = ld.read_law(write_file(tmp_path, "-sqrt(3),1/6\n0,2/3\nsqrt(3),1/6\n"))
    assert law.hermite_weights(6)[4:] == [0, 0, Fraction(1, 20)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "holds no numbers"),
        ("0.25,0.4\n0.75,0.6\n", "either column could be the weights"),
        ("atom,weight\n0,0.333\n1,0.666\n", "sum to 1, not 0.999"),
        ("0,5\n1,25\n", "decimal commas"),
        ("x\n1,234\n5,678\n", "decimals or thousands"),
        ("1.5;0,5\n2;0,5\n", "decimals or thousands"),
        ("NaN\n1\n2\n", "line 1, 'NaN': a value is missing"),
        ("0.1x\n1\n2\n", "line 1"),
        ("atom,weight\n1,0.5\n2,\n3,0.5\n", "line 3"),
        ("atom,weight\n1,\n2,\n", "line 2, '': a value is missing"),
        ("atom\n1\n2\n", "atoms but no weights"),
        ("atom,share\na,0.5\nb,0.5\n", "'atom' holds no numbers"),
        ("sample\nabout 0.5\n2\n", "line 2"),
        ('x\n1\n""\n2\n', "line 3"),
        ("1\n2\nmean\n", "line 3, 'mean'"),
        ("1\n2027-01-04\n", "line 2"),
        ("a,b,c\n1,2,3\n4,5,6\n7,8,9\n", "3 columns"),
        ("1\n2\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_invalid_or_ambiguous_file_reports_cause(tmp_path, content, cause):
    with pytest.raises(ld.LowdegError, match=f"law.csv.*{re.escape(cause)}"):
        ld.read_law(write_file(tmp_path, content))


def test_pickled_array_is_rejected(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([Fraction(1, 2)], dtype=object), allow_pickle=True)
    with pytest.raises(ld.LowdegError, match="plain numbers"):
        ld.read_law(tmp_path / "objects.npy")


@pytest.mark.slow
@settings(max_examples=400)
@given(st.lists(st.sampled_from([*'01,;.\t\n\n "#-e/%x\0', "0.5", "weight", "atom"]), max_size=14).map("".join))
def test_arbitrary_text_parses_or_raises_with_path(tmp_path_factory, text):
    path = write_file(tmp_path_factory.getbasetemp(), text)
    for read, expected_type in ((ld.read_law, ld.Law), (ld.read_prior, ld.Prior), (read_matrix, np.ndarray)):
        try:
            assert isinstance(read(path), expected_type)
        except ld.LowdegError as error:
            assert "law.csv" in str(error)


def test_cli_reads_law_and_prior_files(run_cli, tmp_path):
    law = write_file(tmp_path, "atom;weight\n0;0,5\n2;0,5\n", "my law (1).csv")
    prior = write_file(tmp_path, "u1,u2\n1,0\n0.6,0.8\n", "vectors.csv")
    # The mean is 1 and the mean overlap is 4/5, so the excess at D = 1 is 4 n / 5.
    assert (
        json.loads(run_cli("advantage -n 5 -D 1 --format json --mu", law, "--prior", prior)[1])[0]["excess"]
        == "4." + "0" * 14
    )
    assert "cannot read missing.csv" in run_cli("table -n 5 -d 2 -D 1 --mu missing.csv")[2]


@pytest.mark.parametrize("command", ["table -n 5 -d 2 -D 4", "weights", "formula -D 2", "simulate -n 5 -d 2"])
def test_output_cannot_overwrite_law_file(run_cli, tmp_path, command):
    law = write_file(tmp_path, "0.5\n-1\n")
    status, _, errors = run_cli(f"{command} --mu", law, "-o", law)
    assert (status, law.read_text()) == (2, "0.5\n-1\n") and "overwrite" in errors


@pytest.mark.parametrize("name", [None, 3])
def test_numeric_header_requires_option(run_cli, tmp_path, name):
    path = tmp_path / "samples.csv"
    pd.Series([1.5, -2.5, 4.0], name=name).to_csv(path, index=False)
    with pytest.raises(ld.LowdegError, match=r"line 1.*header=True \(--header\)"):
        ld.read_law(path)
    assert ld.read_law(path, header=True) == ld.Empirical([1.5, -2.5, 4])
    assert ld.read_law(path, header=False) == ld.Empirical([name or 0, 1.5, -2.5, 4])
    # At D = 1 and d = 1, with the one direction u = 1, the excess is n times the squared mean.
    command = "advantage -n 16 -D 1 --prior 'FiniteSet([[1]])' --format json --mu"
    for option, expected in [("--header", 16), ("--no-header", (3 + (name or 0)) ** 2)]:
        assert float(json.loads(run_cli(command, path, option)[1])[0]["excess"]) == expected


def test_matrix_with_pandas_default_header(run_cli, tmp_path):
    path, matrix = tmp_path / "matrix.csv", np.diag([1.0, -1.0, 1.0])
    pd.DataFrame(matrix).to_csv(path, index=False)
    assert "--no-header" in run_cli("recover", path)[2]
    assert np.array_equal(read_matrix(path, header=True), matrix)
    assert ld.read_prior(path, header=True) == ld.FiniteSet(matrix)
    pd.DataFrame(np.diag([1.0, 5.0, 2.0])).to_csv(path, index=False)
    assert "eigenvalue is 5" in run_cli("recover --header", path)[2]
    for header in (None, True):
        pd.DataFrame(matrix).to_csv(path)
        assert np.array_equal(read_matrix(path, header), matrix)


@pytest.mark.parametrize("heading", ['"a;b"', '"length\n(2 cm)"', '"say ""1,2"""', '"x\n# 7\n\n8"'])
def test_quoted_headings(tmp_path, heading):
    assert ld.read_law(write_file(tmp_path, f"{heading}\n0.5\n2\n")) == ld.Empirical([0.5, 2])
    assert read_matrix(write_file(tmp_path, f"{heading},b\n1,2\n3,4\n")).tolist() == [[1, 2], [3, 4]]


def test_row_numbers_from_r(tmp_path):
    assert read_matrix(write_file(tmp_path, '"V1" "V2"\n"1" 0.5 3\n"2" 7 8\n')).tolist() == [[0.5, 3], [7, 8]]


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("header", [False, ["a", "b"]])
@pytest.mark.parametrize("index", range(3))
def test_missing_value_is_rejected_at_any_position(tmp_path, index, header, separator):
    path = tmp_path / "data.csv"
    for column_count, missing in [(1, [0]), (2, [0]), (2, [1]), (2, [0, 1])]:
        frame = pd.DataFrame(np.full((3, column_count), 0.5))
        frame.iloc[index, missing] = np.nan
        frame.to_csv(path, index=False, sep=separator, header=header and header[:column_count])
        for read in (ld.read_law, ld.read_prior, read_matrix):
            with pytest.raises(ld.LowdegError, match=rf"line {index + 1 + bool(header)}\b.*missing"):
                read(path)


def test_npz_and_mat_files_with_one_array(tmp_path):
    from scipy import io, sparse

    matrix = np.array([[1.0, 0, 0], [0.6, 0.8, 0]])
    np.savez_compressed(tmp_path / "dense.npz", Y=matrix)
    io.savemat(tmp_path / "dense.mat", {"Y": matrix})
    io.savemat(tmp_path / "sparse.mat", {"Y": sparse.csc_array(matrix)})
    for name in ("dense.npz", "dense.mat", "sparse.mat"):
        assert np.array_equal(read_matrix(tmp_path / name), matrix)
        assert ld.read_prior(tmp_path / name) == ld.FiniteSet(matrix)
    io.savemat(tmp_path / "samples.mat", {"x": [0.5, 2, 7]})
    assert ld.read_law(tmp_path / "samples.mat") == ld.Empirical([0.5, 2, 7])
    np.savez(tmp_path / "two.npz", a=matrix, b=matrix)
    io.savemat(tmp_path / "two.mat", {"a": matrix, "b": matrix})
    for suffix in ("npz", "mat"):
        with pytest.raises(ld.LowdegError, match=r"2 arrays, \['a', 'b'\]"):
            read_matrix(tmp_path / f"two.{suffix}")
        with pytest.raises(ld.LowdegError, match="plain numbers"):
            read_matrix(write_file(tmp_path, (tmp_path / f"dense.{suffix}").read_bytes()[:-9], f"truncated.{suffix}"))
