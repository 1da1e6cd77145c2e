"""The files in fixtures/tables were written by release d3aa219, each .tex by its `lowdeg typeset`."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lowdeg as ld
from lowdeg import plot, report
from lowdeg.report.sources import read_results

FIXTURES = (Path(__file__).parents[1] / "fixtures") / "tables"
NAMES = ["logarithms", "digits", "bounds", "thresholds", "weights", "detection", "recovery"]


def write_rows(rows, **options):
    csv.writer(buffer := io.StringIO(), **options).writerows(rows)
    return buffer.getvalue()


REWRITERS = {
    "semicolons": lambda rows: write_rows(rows, delimiter=";"),
    "decimal commas": lambda rows: write_rows([[x.replace(".", ",") for x in row] for row in rows], delimiter=";"),
    "tabs": lambda rows: write_rows(rows, delimiter="\t"),
    "padded": lambda rows: "\n".join(", ".join(f'"{x}"' for x in row) for row in rows),
    "reversed": lambda rows: write_rows(row[::-1] for row in rows),
    "empty rows": lambda rows: write_rows([*rows[:2], [], [""] * len(rows[0]), *rows[2:], [""] * len(rows[0])]),
    "title": lambda rows: write_rows([["Results; final"], [], *rows]),
    "index": lambda rows: write_rows([index - 1 if index else "", *row] for index, row in enumerate(rows)),
    "remarks": lambda rows: write_rows([*row, "a; b|c" if index else "Remarks"] for index, row in enumerate(rows)),
}


@pytest.mark.parametrize("suffix", ["csv", "json"])
@pytest.mark.parametrize("name", NAMES)
def test_released_tables_load_completely(run_cli, name, suffix):
    expected = pd.read_csv(FIXTURES / f"{name}.csv", dtype=str)
    table = read_results(FIXTURES / f"{name}.{suffix}")
    assert {key: len(column) for key, column in table.items()} == dict.fromkeys(expected, len(expected))
    assert run_cli("typeset", FIXTURES / f"{name}.{suffix}") == (0, (FIXTURES / f"{name}.tex").read_text(), "")


@pytest.mark.parametrize("rewriter", REWRITERS)
@pytest.mark.parametrize("name", NAMES)
def test_csv_dialects_typeset_identically(run_cli, tmp_path, name, rewriter):
    rows = list(csv.reader((FIXTURES / f"{name}.csv").read_text().splitlines()))
    (tmp_path / "t.csv").write_text(REWRITERS[rewriter](rows), newline="")
    assert run_cli("typeset", tmp_path / "t.csv") == (0, (FIXTURES / f"{name}.tex").read_text(), "")


@pytest.mark.parametrize("name", NAMES)
def test_sorted_json_keys_typeset_identically(run_cli, tmp_path, name):
    (tmp_path / "t.json").write_text(json.dumps(json.loads((FIXTURES / f"{name}.json").read_text()), sort_keys=True))
    assert run_cli("typeset", tmp_path / "t.json") == (0, (FIXTURES / f"{name}.tex").read_text(), "")


@pytest.mark.slow
def test_plot_ignores_column_order_and_derived_columns():
    family = ld.PlantedDirection(ld.SparseRademacher("rho"), ld.Sphere("d"), "n")
    table = ld.table(family, rho=[0.1, 0.2], n=1000, d=[10, 20, 40], D=4)
    figures = [
        plot.advantage(frame)
        for frame in (table, table[sorted(table)], table.assign(ratio=range(6)), table.set_index(["rho", "n"]))
    ]
    summaries = [(ax.get_title(), ax.get_xlabel(), [x.get_xydata().tolist() for x in ax.lines]) for ax in figures]
    assert "1000" in summaries[0][0] and summaries[1:] == summaries[:1] * 3


def test_row_labels_are_preserved(run_cli, tmp_path):
    summary = pd.DataFrame({"d": [1, 2, 3], "log10_excess": [2.0, 4.0, 6.0]}).describe()
    assert r"std & $1.000$ & $2.000$ \\" in report.latex(summary)
    summary.to_csv(tmp_path / "t.csv")
    assert run_cli("typeset", tmp_path / "t.csv")[1] == report.latex(summary)


def test_labels_may_contain_delimiters_and_comment_marks(tmp_path):
    labels = ["#1; a|b", "total; c|d"] * 150
    (tmp_path / "t.csv").write_text(report.render({"model": labels, "d": [1] * 300, "excess": [2] * 300}, "csv"))
    assert read_results(tmp_path / "t.csv")["model"].tolist() == labels


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("d,excess\n100,1\n1.000,2\n", "line 3: d is '1.000'"),
        ("d,excess\n100,1\n1 000,2\n", "line 3: d is '1 000'"),
        ("d,excess\n100,1\n200,#DIV/0!\n", "line 3: excess"),
        ("d,excess\n100,1\nTotal,1\n", "totals"),
        ('d,excess\n"100,1\n200,2\n', "line 2 is not valid CSV"),
    ],
)
def test_corrupt_cell_reports_line(run_cli, tmp_path, content, cause):
    (tmp_path / "t.csv").write_text(content)
    status, _, errors = run_cli("typeset", tmp_path / "t.csv")
    assert status == 2 and cause in errors


def test_masked_and_missing_cells_are_blank():
    table = {"a": np.ma.masked_equal([1.5, -999], -999), "b": [pd.NA, 2]}
    assert report.render(table, "csv") == "a,b\n1.5,\n,2\n"


@pytest.mark.parametrize("n", [2**53 + 1, 10**30])
def test_json_integers_beyond_doubles_are_strings(run_cli, n):
    text = run_cli(f"table --mu Rademacher -n 7,{n} -d 3 -D 4 --format json")[1]
    assert [row["n"] for row in json.loads(text)] == [7, str(n)]
    assert pd.read_json(io.StringIO(text))["n"].tolist() == pytest.approx([7, n], rel=1e-15)
