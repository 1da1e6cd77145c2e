import re
import shutil
import subprocess
from decimal import Decimal
from fractions import Fraction

import pandas as pd
import pytest
from pylatexenc.latexencode import get_builtin_uni2latex_dict

import lowdeg as ld
from lowdeg import report

SIGNS = ld.PlantedDirection(ld.Rademacher(), ld.Sphere("d"), "n")
SPECIAL_CHARACTERS = r"[=1] 5% $x$ a_b & \input{x}|"
ESCAPED = r"{[}=1] 5\% \$x\$ a\_b \& \textbackslash{}input\{x\}\textbar{}"


def compute_degree_4_excess(n, d):
    return Fraction(n, 2 * d * (d + 2))


def parse_body_rows(latex):
    lines = latex.partition("\\midrule\n")[2].partition("\\bottomrule")[0].splitlines()
    return [line.removesuffix(r" \\").split(" & ") for line in lines]


def parse_latex_number(cell):
    return Decimal(re.sub(r"^10\^", r"1 \\times 10^", cell.strip("$")).replace(r" \times 10^{", "e").rstrip("}"))


def is_correctly_rounded(cell, exact, digits):
    printed = parse_latex_number(cell).as_tuple()
    return (
        len(printed.digits) >= digits
        and abs(Fraction(parse_latex_number(cell)) - exact) <= Fraction(10) ** printed.exponent / 2
    )


@pytest.mark.parametrize("proved", [None, 8])
@pytest.mark.parametrize("digits", [1, 3, 6])
def test_pivoted_cells_match_closed_form(proved, digits):
    sizes, dimensions = [7, 10**6, 10**5000], [3, 1000, 10**20]
    latex = report.latex(ld.table(SIGNS, D=4, d=dimensions, n=sizes, digits=proved), columns="d", digits=digits)
    assert r"$n$ & $d = 3$ & $d = 1000$ & $d = 10^{20}$ \\" in latex
    assert r"\footnotesize $D = 4$" in latex
    for n, (label, *cells) in zip(sizes, parse_body_rows(latex), strict=True):
        assert parse_latex_number(label) == n
        assert all(
            is_correctly_rounded(cell, compute_degree_4_excess(n, d), digits)
            for d, cell in zip(dimensions, cells, strict=True)
        )


def test_no_double_rounding_at_tie(run_cli, tmp_path):
    # 1.235 may stand for 1.2349 or for 1.2351.
    (tmp_path / "t.csv").write_text("d,excess\n1,1.235\n2,1.236\n")
    assert parse_body_rows(run_cli("typeset --digits 3", tmp_path / "t.csv")[1]) == [
        ["$1$", "$1.235$"],
        ["$2$", "$1.24$"],
    ]


def test_digits_beyond_logarithm_accuracy_are_rejected():
    for table, digits in [(ld.table(SIGNS, D=4, n=7, d=3), 12), (pd.DataFrame({"d": [1], "log10_excess": [1e16]}), 3)]:
        with pytest.raises(ld.LowdegError, match="does not determine"):
            report.latex(table, digits=digits)


def test_bounds_and_intervals_round_outward():
    assert parse_body_rows(report.latex(ld.table(SIGNS, D=4, n=7, d=3, bounds=True), digits=2)) == [
        ["$0.23$", "$0.24$"]
    ]
    measured = pd.DataFrame({"d": [5], "power": [0.5], "power_low": [0.399], "power_high": [0.601]})
    assert parse_body_rows(report.latex(measured, digits=2)) == [["$0.50$", "$0.39$", "$0.61$"]]


def test_threshold_brackets_are_not_rounded():
    family = ld.PlantedDirection(ld.SparseRademacher("rho"), ld.Sphere(1000), 10**8)
    table = ld.thresholds(family, "rho", D=4, digits=10)
    printed_values = [float(parse_latex_number(row[0])) for row in parse_body_rows(report.latex(table, digits=3))]
    assert printed_values == table.lower.tolist()


def test_derived_parameter_placement():
    table = ld.table(SIGNS, n=[10**4, 10**8], beta=[0.25, 0.5], d="n**beta", D="log10(n)")
    rows = parse_body_rows(report.latex(table, columns="beta"))
    assert [[parse_latex_number(row[index]) for index in (0, 1, 2, 4)] for row in rows] == [
        [1e4, 4, 10, 100],
        [1e8, 8, 100, 1e4],
    ]


def test_missing_cell_is_blank_and_note_is_preserved():
    table = ld.table(SIGNS, n=100, d=[3, 5], D=[3, 4]).iloc[:3].assign(note="not certified")
    latex = report.latex(table)
    assert parse_body_rows(latex)[1] == ["$5$", "$0$", ""]
    assert "not certified" in latex


def test_rounded_parameter_uses_approximation_sign():
    family = ld.PlantedDirection(ld.SparseRademacher("rho"), ld.Sphere(3), 7)
    assert r"$\rho \approx 0.333333$" in report.latex(ld.table(family, rho="1/3", D=[4, 6]))


@pytest.mark.parametrize("columns", ["model", "d", []])
def test_user_text_is_escaped(columns):
    table = ld.table({SPECIAL_CHARACTERS: SIGNS, "b": SIGNS}, D=4, n=7, d=[3, 5]).rename(columns={"n": "my_n#"})
    latex = report.latex(table, columns=columns, caption=SPECIAL_CHARACTERS)
    assert latex.count(ESCAPED) >= 2
    assert r"\input" not in latex
    assert r"my\_n\#" in latex
    assert r"\[=1\] 5% \$x\$ a_b \& \\input{x}\|" in report.markdown(table, columns=columns)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"columns": "dd"}, "did you mean d"),
        ({"values": "exces"}, "did you mean excess"),
        ({"digits": 0}, "digits"),
        ({"caption": "a", "label": r"x}\input{y"}, "may hold only"),
        ({"label": "x"}, "caption"),
    ],
)
def test_invalid_options_are_rejected(options, cause):
    with pytest.raises(ld.LowdegError, match=cause):
        report.latex(ld.table(SIGNS, D=4, n=7, d=[3, 5]), **options)


def test_invalid_tables_are_rejected():
    table = ld.table(SIGNS, D=[4, 6], n=7, d=3)
    for invalid_table, cause in [
        (SIGNS, "expected a table"),
        (table[:0], "one row"),
        (pd.concat([table] * 2), "share a cell"),
    ]:
        with pytest.raises(ld.LowdegError, match=cause):
            report.latex(invalid_table, columns="D")


@pytest.mark.parametrize("suffix", ["csv", "json"])
def test_typeset_matches_direct_pivot(run_cli, tmp_path, suffix):
    command, path = (
        "table --mu Rademacher --mu Uniform -n 1e400 -d 10,1e300 -D 3,4 --digits 25",
        tmp_path / f"t.{suffix}",
    )
    run_cli(f"{command} -o", path)
    status, latex, _ = run_cli("typeset", path)
    assert (status, latex) == run_cli(f"{command} --pivot D --format latex")[:2]
    assert is_correctly_rounded(parse_body_rows(latex)[0][3], compute_degree_4_excess(10**400, 10), 25)


@pytest.mark.parametrize(
    ("content", "arguments", "cause"),
    [
        ("a,b\n1\n", "", "rows of one length"),
        ("a,a\n1,2\n", "", "distinct headings"),
        ("", "", "not a table"),
        ("a,b\n1,2\n", "--format latex -o t.csv", "overwrite"),
        ("a,b\n1,2\n", "--format json", "keeps every column"),
        ("a,b\n1,2\n", "--format markdown --caption x", "for LaTeX"),
    ],
)
def test_typeset_rejects_invalid_input(run_cli, tmp_path, monkeypatch, content, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text(content)
    status, output, errors = run_cli(f"typeset t.csv {arguments}")
    assert (status, output, errors.count("\n"), (tmp_path / "t.csv").read_text()) == (2, "", 1, content)
    assert cause in errors


def test_csv_escapes_spreadsheet_formulas():
    frame = pd.DataFrame({"=name": ["@SUM(1)", "b"], "value": [1.5, None]})
    assert report.render(frame, "csv") == "'=name,value\n'@SUM(1),1.5\nb,\n"


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_tables_and_formulas_compile(run_cli, tmp_path):
    label = "λ ≤ Δ², é, x₁ → ∞, Ж 中 😀 " + SPECIAL_CHARACTERS
    table = ld.table({label: SIGNS, "b": SIGNS}, D=[4, "inf"], n=7, d=[3, 5]).rename(columns={"n": "Δ"})
    characters = [chr(code) for code in {*range(0x500), *get_builtin_uni2latex_dict()}]
    fragments = [
        report.latex(table, caption=label, label="table:1"),
        report.latex(table[["d"]].describe()),
        report.render(table, "latex"),
        *(report.render({"text": characters[i : i + 40]}, "latex") for i in range(0, len(characters), 40)),
        *(
            rf"\[{run_cli(f'formula --mu {law!r} -D 4 --format latex')[1]}\]"
            for law in ("Gaussian(λ, Δ_1)", "SparseRademacher(my_é)")
        ),
    ]
    assert (
        r"\lambda" in fragments[0]
        and r"\leq" in fragments[0]
        and r"\Delta" in fragments[-2]
        and "aligned" in fragments[-1]
    )
    preamble = r"\documentclass{article}\usepackage{amsmath,amssymb,booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text("\n\n".join([preamble, *fragments, r"\end{document}"]), encoding="ascii")
    # Draft mode writes no PDF, and so generates no bitmap fonts.
    command = ["pdflatex", "-draftmode", "-no-shell-escape", "-interaction=nonstopmode", "paper.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace", check=False)
    assert (result.returncode, re.findall(r"^!.*\n.*", result.stdout, re.MULTILINE)) == (0, [])
