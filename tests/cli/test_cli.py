import csv
import errno
import io
import json
import os
import pty
import shlex
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction

import numpy as np
import oracles
import pytest

import lowdeg as ld
from lowdeg.cli import execution
from lowdeg.report import render

TABLE = "table --mu 'SparseRademacher(1/100)' -n 1e6 -d 1e3,1e30 -D 3,8"
CELLS = [(d, D) for d in (10**3, 10**30) for D in (3, 8)]
EXACT_EXCESSES = [
    oracles.compute_exact_excess(oracles.build_sparse_moments(Fraction(1, 100)), d, 10**6, D) for d, D in CELLS
]


def test_aligned_table_matches_exact_excess(run_cli):
    status, output, errors = run_cli(TABLE)
    header, _, *rows = output.splitlines()
    assert (status, errors, header.split()) == (0, "", ["n", "d", "D", "excess", "squared"])
    assert len({len(line) for line in output.splitlines()}) == 1
    expected = [
        [10**6, *cell, oracles.to_digits(x, 6), oracles.to_digits(1 + x, 6)]
        for cell, x in zip(CELLS, EXACT_EXCESSES, strict=True)
    ]
    assert [[Decimal(text) for text in row.split()] for row in rows] == expected


@pytest.mark.parametrize(
    ("name", "read"), [("csv", lambda text: list(csv.DictReader(io.StringIO(text)))), ("json", json.loads)]
)
def test_csv_and_json_have_data_frame_columns(run_cli, name, read):
    rows = read(run_cli(f"{TABLE} --digits 40 --format {name}")[1])
    family = ld.PlantedDirection(ld.SparseRademacher(0.01), ld.Sphere("d"), "n")
    assert list(rows[0]) == list(ld.table(family, n=1, d=1, D=1, digits=40).columns)
    assert [(int(row["d"]), int(row["D"])) for row in rows] == CELLS
    assert [Decimal(row["excess"]) for row in rows] == [oracles.to_digits(x, 40) for x in EXACT_EXCESSES]
    expected = [float(oracles.to_digits(x, 30).log10()) for x in EXACT_EXCESSES]
    assert [float(row["log10_excess"]) for row in rows] == pytest.approx(expected, abs=1e-12)


def test_latex_formats_powers_of_ten(run_cli):
    mantissa, exponent = f"{oracles.to_digits(EXACT_EXCESSES[3], 6):e}".split("e")
    assert rf"$10^{{30}}$ & $8$ & ${mantissa} \times 10^{{{exponent}}}$" in run_cli(f"{TABLE} --format latex")[1]


def test_labels_are_escaped():
    columns = {"model": np.array([r"=1+2 \input{x} 5% a_b|<i>"], dtype=object), "my_name": np.array([-1.5])}
    assert r"=1+2 \textbackslash{}input\{x\} 5\% a\_b\textbar{}\textless{}i\textgreater{} & $-1.5$" in render(
        columns, "latex"
    )
    assert r"my\_name" in render(columns, "latex")
    assert r"| =1+2 \\input{x} 5% a_b\|\<i\> |" in render(columns, "markdown")
    assert render(columns, "csv").splitlines()[1] == r"'=1+2 \input{x} 5% a_b|<i>,-1.5"


@pytest.mark.parametrize(
    ("suffix", "name"),
    [("csv", "csv"), ("JSON", "json"), ("tex", "latex"), ("md", "markdown"), ("txt", "table")],
)
@pytest.mark.parametrize("command", [TABLE, "advantage --mu Rademacher -n 10 -d 3 -D 4"])
def test_suffix_selects_format(run_cli, tmp_path, command, suffix, name):
    path = tmp_path / f"out.{suffix}"
    assert run_cli(f"{command} -o", path) == (0, "", "")
    assert path.read_text() == run_cli(f"{command} --format {name}")[1]
    assert list(tmp_path.iterdir()) == [path]


def test_failed_command_preserves_existing_file(run_cli, tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("kept")
    assert run_cli("table --mu Rademacher -n 0 -d 3 -D 4 -o", path)[0] == 2
    assert path.read_text() == "kept"


def test_advantage_prints_every_digit(run_cli):
    output = run_cli(
        "advantage --model 'PlantedDirection(Rademacher(), Sphere(d), 1e6)' --set d=1000 -D 4 --digits 60"
    )[1]
    assert str(oracles.to_digits(Fraction(500, 1002), 60)) in output


@pytest.mark.parametrize(
    ("axis", "values"),
    [
        ("4:12:4", [4, 8, 12]),
        ("3:1:-1,9", [3, 2, 1, 9]),
        ("lin:1:10:4", [1, 4, 7, 10]),
        ("log:10:n:3", [10, 32, 100]),
    ],
)
def test_axis_range_syntax(run_cli, axis, values):
    assert [
        row["d"] for row in json.loads(run_cli(f"table --mu Rademacher -n 100 -D 4 --format json -d {axis}")[1])
    ] == values


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--mu 'SparseRademacher(0)' -n 5 -d 3 -D 4", "rho must be above 0"),
        ("--mu 'SparseRadamacher(0.1)' -n 5 -d 3 -D 4", "did you mean SparseRademacher?"),
        ("--mu 'rademacher()' -n 5 -d 3 -D 4", "did you mean Rademacher?"),
        ("--mu 'Rademacher().standardised()' -n 5 -d 3 -D 4", "did you mean standardized?"),
        ("--mu 'SparseRademacher()' -n 5 -d 3 -D 4", "missing a required argument: 'rho'"),
        ("--mu 'Sphere(3)' -n 5 -d 3 -D 4", "is not a law"),
        ("--mu 'Rademacher(' -n 5 -d 3 -D 4", "cannot read"),
        ("--mu Rademacher -n 9**9**9 -d 3 -D 4", "too large"),
        ("--mu Rademacher -n -5 -d 3 -D 4", "n must be at least 1"),
        ("--mu Rademacher -n 1,000,000 -d 3 -D 4", "a comma separates values"),
        ("--mu Rademacher -n 5 -D 4", "no value for d"),
        ("--mu Rademacher -n 5 -d 3", "-D"),
        ("--mu Rademacher -n 5 -d 3 -D 8:4", "never reaches its end"),
        ("--mu Rademacher -n 1:1e30 -d 3 -D 4", "over 10000000 values"),
        ("--mu Rademacher -n 5 -d 3 -D 4 --set rho", "NAME=VALUE"),
        ("--mu Rademacher -n 5 -d 3 -D 4 --set d=4", "given twice"),
        ("--mu Rademacher -n 5 -d 3 -D 4 --formt csv", "--format"),
        ("--mu Rademacher -n 5 -d 3 -D 4 -o out.xyz", "names no format"),
        ("--mu Rademacher -n 5 -d 3 -D 4 -o missing/out.csv", "does not exist"),
        ("-n 5 -d 3 -D 4", "--mu"),
    ],
)
@pytest.mark.parametrize("command", ["table", "advantage"])
def test_bad_input_exits_2_with_one_message(run_cli, command, arguments, cause):
    status, output, errors = run_cli(f"{command} {arguments}")
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert cause in errors


def test_progress_bar_on_terminal(run_cli, monkeypatch):
    reader_descriptor, terminal_descriptor = pty.openpty()
    with open(terminal_descriptor, "w") as stream, open(reader_descriptor, "rb", buffering=0) as reader:
        monkeypatch.setenv("TERM", "xterm")
        monkeypatch.setattr(execution, "_DELAY_SECONDS", 0)
        monkeypatch.setattr(sys, "stderr", stream)
        assert "%" not in run_cli(TABLE)[1]
        assert b"%" in (terminal_output := reader.read(4096))
        # The cursor is restored before any progress is drawn, because Ctrl-C skips cleanup.
        assert terminal_output.index(b"\x1b[?25h") < terminal_output.index(b"%")


@pytest.mark.slow
def test_closed_pipe_exits_141_without_message():
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run(
        [sys.executable, "-m", "lowdeg", *shlex.split(TABLE)], stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


def test_repeated_keyword_is_rejected(run_cli):
    status, _, errors = run_cli("weights --mu 'Gaussian(mean=1,mean=2)'")
    assert status == 2 and "mean is given twice" in errors


def test_output_is_utf_8_under_another_code_page(run_cli, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(buffer := io.BytesIO(), encoding="cp1252"))
    name = "\N{GREEK SMALL LETTER RHO}"
    assert run_cli(f"table --mu 'SparseRademacher({name})' --set {name}=0.5 -n 5 -d 3 -D 4 --format csv")[0] == 0
    assert buffer.getvalue().decode().startswith(f"{name},n,d,D")


def test_einval_is_closed_pipe_on_windows(run_cli, monkeypatch):
    def write_to_closed_pipe(arguments):
        raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr("lowdeg.cli.app._run_command", write_to_closed_pipe)
    monkeypatch.setattr("lowdeg.cli.app._discard_output", lambda: None)
    monkeypatch.setattr(sys, "platform", "win32")
    assert run_cli("table") == (141, "", "")
    monkeypatch.setattr(sys, "platform", "linux")
    with pytest.raises(OSError, match="Invalid argument"):
        run_cli("table")


@pytest.mark.parametrize(
    ("command", "method"), [("advantage", "direct"), ("advantage", "blocks"), ("table", "blocks"), ("table", "grid")]
)
def test_forced_method_matches_exact_excess(run_cli, command, method):
    arguments = "--mu 'SparseRademacher(1/100)' -n 1e6 -d 1e3 -D 8 --digits 6 --format json"
    (row,) = json.loads(run_cli(f"{command} {arguments} --method {method}")[1])
    assert Decimal(row["excess"]) == oracles.to_digits(EXACT_EXCESSES[1], 6)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("advantage --method infinite", "infinite"),
        ("table --method infinite", "infinite"),
        ("advantage --method grid", "grid"),
        ("table --method drect", "direct"),
        ("table --method direct --bounds", "bounds"),
    ],
)
def test_inapplicable_method_is_rejected(run_cli, command, cause):
    status, output, errors = run_cli(f"{command} --mu Rademacher -n 10 -d 3 -D 4")
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert cause in errors
