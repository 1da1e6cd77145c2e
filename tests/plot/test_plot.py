import itertools
import math
import re
import runpy
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from user_series import GeometricSeries

import lowdeg as ld
from lowdeg import plot, simulate

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
SPARSE = ld.PlantedDirection(ld.SparseRademacher("rho"), ld.Sphere("d"), "n")
SIGNS = ld.PlantedDirection(ld.Rademacher(), ld.Sphere("d"), "n")
CENTERS = (np.arange(10) + 0.5) / 10
COARSE_GRID = {"alpha": CENTERS, "beta": CENTERS, "D": 12}
FIGURES = {
    "advantage": lambda ax: plot.advantage(SPARSE, ax=ax, rho=0.01, n=1e6, d=[1e3, 1e5, 1e8], D=[3, 4, 4096]),
    "bounds": lambda ax: plot.advantage(ld.table(SIGNS, n=1e40, d=[1e19, 1e25, 1e30], D=1e6, bounds=True), ax=ax),
    "terms": lambda ax: plot.terms(SIGNS, 40, ax=ax, n=1e6, d=1e3),
    "weights": lambda ax: plot.weights(ld.Empirical(np.random.default_rng(1).laplace(size=300)), 8, ax=ax),
    "phase": lambda ax: plot.phase_diagram(ax=ax, **COARSE_GRID),
    "power": lambda ax: plot.power(SIGNS, ax=ax, n=[200, 400], d=[4, 40], D=4, trials=20),
    "overlap": lambda ax: plot.overlap(SIGNS, ax=ax, n=200, d=[4, 40], trials=5),
    "spectrum": lambda ax: plot.spectrum(SIGNS, ax=ax, n=2000, d=10),
    "certificates": lambda ax: plot.certificates(ax=ax, d=[4, 8, 16], trials=2),
}


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def get_legend_labels(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def find_lines(ax, label_fragment):
    (line,) = (
        x
        for x, text in zip(ax.get_legend().legend_handles, get_legend_labels(ax), strict=True)
        if label_fragment in text
    )
    style = (line.get_color(), line.get_linewidth(), line.get_markerfacecolor(), line.get_linestyle())
    return [
        x for x in ax.lines if (x.get_color(), x.get_linewidth(), x.get_markerfacecolor(), x.get_linestyle()) == style
    ]


def test_curve_matches_closed_form_beyond_double_range():
    ax = plot.advantage(SIGNS, D=[3, 4], d=10**10, n=["1e5000", 1, "1e2000"])
    (curve,) = find_lines(ax, "= 4")
    assert curve.get_xydata() == pytest.approx(np.array([[k, k - 20 - math.log10(2)] for k in (0, 2000, 5000)]))
    ticks = {label.get_text(): tick for label, tick in zip(ax.get_yticklabels(), ax.get_yticks(), strict=True)}
    assert (ticks["$1$"], ticks["$10^{1000}$"]) == (0, 1000)
    (zeros,) = (line for line in ax.lines if line.get_markerfacecolor() == "none")
    assert list(zeros.get_ydata()) == [ticks["$0$"]] * 3
    assert ax.get_ylim()[0] < ticks["$0$"] < min(curve.get_ydata())


def test_derived_parameter_adds_no_curves_and_labels_are_distinct():
    ax = plot.advantage(SIGNS, "beta", D=4, n=[10**8, 10**8 + 1], beta=[0.3, 0.5, 0.7], d="n**beta")
    assert get_legend_labels(ax) == [r"$n$$\,= 10^{8}$", r"$n$$\,= 1.00000001 \times 10^{8}$"]


def test_terms_and_weights_match_closed_forms():
    heights = plot.weights(ld.SparseRademacher("1/3"), 6).lines[0].get_ydata()
    assert heights == pytest.approx([math.nan] * 5 + [math.log10(1 / 20)], nan_ok=True)
    heights = plot.terms(SIGNS, 4, n=60, d=3).lines[0].get_ydata()
    assert heights == pytest.approx([math.nan] * 3 + [math.log10(2)], nan_ok=True)


def test_phase_diagram_cells_match_closed_form():
    alphas, betas = [0.1, 0.3], [0.4, 0.6, 0.8]
    cells = plot.phase_diagram(alpha=alphas, beta=betas, n=1e10, D=4).collections[0].get_array()
    rho, d = 1e10 ** -np.array(alphas), 1e10 ** np.array(betas)[:, None]
    assert np.asarray(cells) == pytest.approx(np.log10(1e10 * (1 / rho - 3) ** 2 / (8 * d * (d + 2))))


@pytest.mark.parametrize(
    ("label_fragment", "ratio"),
    [
        ("grows only below", lambda n, rho, d: rho * d / n**0.5),
        ("spectral:", lambda n, rho, d: rho * d / n**0.5),
        ("sum of squares", lambda n, rho, d: rho**0.5 * d / n**0.5),
        ("first analysis", lambda n, rho, d: d / n**0.5),
        ("linear program", lambda n, rho, d: rho * d**0.5),
        ("alternating", lambda n, rho, d: d / n**0.25),
    ],
)
def test_region_lines_satisfy_conditions_with_equality(label_fragment, ratio):
    points = find_lines(plot.phase_diagram(**COARSE_GRID), label_fragment)[0].get_xydata()
    assert [ratio(1e6, 1e6**-alpha, 1e6**beta) for alpha, beta in points] == pytest.approx([1, 1])


@pytest.mark.parametrize(
    ("model", "values"),
    [
        (ld.PlantedDirection(ld.BernoulliGaussian("rho"), ld.Sphere("d"), "n"), {}),
        (ld.PlantedDirection(ld.SparseRademacher("rho").smoothed(0.1), ld.Sphere("d"), "n"), {}),
        (ld.PlantedDirection(ld.SparseRademacher("rho"), ld.Hypercube("d"), "n"), {}),
        (SPARSE, {"rho": "n**(-alpha/2)"}),
        (SPARSE, {"d": "n**(2*beta)"}),
        (SPARSE, {"x": "beta", "y": "alpha"}),
    ],
)
def test_regions_require_sparse_vector_model(model, values):
    assert "proved" not in " ".join(get_legend_labels(plot.phase_diagram(model, **COARSE_GRID, **values)))
    with pytest.raises(ld.LowdegError, match="proved only for"):
        plot.phase_diagram(model, methods=["spectral"], **COARSE_GRID, **values)


def test_measured_markers_encode_success_rate():
    measured = pd.DataFrame({"alpha": [0.1, 0.4], "beta": [0.8, 0.3], "exact_rate": [0.4, 0.5]})
    ax = plot.phase_diagram(measured=measured, methods=[], **COARSE_GRID)
    assert find_lines(ax, "at least half")[0].get_xydata().tolist() == [[0.4, 0.3]]
    assert find_lines(ax, "under half")[0].get_xydata().tolist() == [[0.1, 0.8]]


def test_threshold_is_line_for_model_and_band_for_table():
    # At D = 4 the excess is n / (2 d (d + 2)), which crosses 1 between n = 240 and 241.
    values = {"d": 10, "n": [50, 100, 2000], "D": 4, "trials": 20}
    assert [241, 241] in [list(line.get_xdata()) for line in plot.power(SIGNS, **values).lines]
    table = simulate.detection(SIGNS, **values)
    ax = plot.power(table)
    assert [(band.get_x(), band.get_x() + band.get_width()) for band in ax.patches] == [(100, 2000)]
    assert [list(bar[:, 1]) for bar in ax.collections[0].get_segments()] == table[
        ["power_low", "power_high"]
    ].values.tolist()


def test_marked_eigenvalue_approximates_n_times_kurtosis():
    ax = plot.spectrum(SIGNS, n=20000, d=10)
    assert find_lines(ax, "largest")[0].get_xdata()[0] == pytest.approx(-2 * 20000, rel=0.1)


def test_certificates_enclose_strong_signal():
    bounds = plot.data(plot.certificates(ld.TensorPCA(1000, ld.Sphere("d")), d=[3, 6], trials=2))
    assert bounds.d.tolist() == [3, 3, 6, 6]
    assert bounds[["lower", "bound"]].to_numpy() == pytest.approx(np.full((4, 2), 1000), abs=5)
    assert "not proved" in " ".join(get_legend_labels(plot.certificates(bounds.assign(confirmed=False))))


@pytest.mark.parametrize("width", ["single", "double"])
@pytest.mark.parametrize("name", FIGURES)
def test_layout_has_no_overlap_or_clipping(name, width):
    settings, ax = dict(matplotlib.rcParams), plot.axes(width)
    assert FIGURES[name](ax) is ax
    assert dict(matplotlib.rcParams) == settings
    ax.figure.draw_without_rendering()
    artists = [ax, ax.title, ax.xaxis.label, ax.yaxis.label, *filter(None, [ax.get_legend()]), *ax.get_yticklabels()]
    low, high = ax.get_ylim()
    artists = [x for x in artists if x not in ax.get_yticklabels() or low <= x.get_position()[1] <= high]
    boxes = [artist.get_window_extent() for artist in artists] + [bar.get_tightbbox() for bar in ax.child_axes]
    assert not [pair for pair in itertools.combinations(boxes, 2) if pair[0].overlaps(pair[1])]
    page = ax.figure.bbox.padded(1)
    assert all(page.contains(*box.min) and page.contains(*box.max) for box in boxes)
    assert ax.figure.get_figwidth() == {"single": 3.4, "double": 7}[width]
    assert ax.bbox.height / ax.figure.dpi > 1.4


def test_user_labels_are_escaped(tmp_path):
    label = r"_cost $\undefined{$ 5% a^b"
    with matplotlib.rc_context({"text.usetex": True}):
        ax = plot.advantage({label: SIGNS, "b": SIGNS}, D=4, n=100, d=[3, 5])
        plot.save(ax, tmp_path / "a.svg")
    assert get_legend_labels(ax) == [label.replace("$", r"\$"), "b"]


def test_savefig_embeds_truetype_and_no_date(tmp_path):
    FIGURES["terms"](None).figure.savefig(tmp_path / "a.pdf")
    content = (tmp_path / "a.pdf").read_bytes()
    assert (b"/FontFile2" in content, b"/Type3" in content, b"/CreationDate" in content) == (True, False, False)


def test_output_bytes_are_independent_of_process_and_rc_params(run_cli, tmp_path):
    command = "plot phase-diagram -D 8 --set alpha=lin:0:1:5 --set beta=lin:0:1:5 -o"
    (tmp_path / "matplotlibrc").write_text("font.size: 20\nlines.linewidth: 5\nsavefig.bbox: tight\n")
    script = f"import sys; sys.path.insert(0, {str(ROOT)!r}); from lowdeg.cli import main\n"
    script += f"for kind in ('pdf', 'svg', 'png'): main({command.split()} + ['subprocess.' + kind])"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    for suffix in ("pdf", "svg", "png"):
        assert run_cli(command, tmp_path / f"in_process.{suffix}") == (0, "", "")
        assert (tmp_path / f"in_process.{suffix}").read_bytes() == (tmp_path / f"subprocess.{suffix}").read_bytes()


@pytest.mark.parametrize(
    "arguments",
    [
        "advantage --mu Rademacher -n 1e400,1e500 -d 10 -D 3,4",
        "terms --mu Rademacher -n 1e400 -d 10 -D 8",
        "weights --mu 'SparseRademacher(rho)' --set rho=1/3",
        "phase-diagram --set alpha=0.1,0.2 --set beta=0.5,0.9 -D 4",
        "power --mu Rademacher -n 100 -d 3,9 --trials 20",
        "overlap --mu Rademacher -n 100 -d 3,9 --trials 3 --method recover",
        "spectrum --mu Rademacher -n 500 -d 8 --seed 3",
        "certificates -d 3,5 --trials 1",
    ],
)
def test_figure_data_round_trip(run_cli, tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    assert run_cli(f"plot {arguments} -o a.svg --data") == (0, "", "")
    assert run_cli(f"plot {arguments.split()[0]} --table a.csv -o b.svg --data") == (0, "", "")
    assert Path("a.csv").read_text() == Path("b.csv").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("advantage --table t.csv -o t.pdf --data", "overwrite"),
        ("weights --mu t.csv -o t.pdf --data", "overwrite"),
        ("advantage --table t.csv -o t.jpg", "names no format"),
        ("advantage --table t.csv -o missing/t.pdf", "does not exist"),
        ("advantage --table t.csv -n 5 -o t.pdf", "computed results"),
        ("advantage --table t.csv -x dd -o t.pdf", "did you mean d"),
        ("advantage --table missing.csv -o t.pdf", "cannot read"),
        ("power --table t.csv -o t.pdf", "no column power"),
        ("advantage --mu Rademacher -n 5 -d 3 -D 4 -o t.pdf", "nothing varies"),
        ("advantage --mu Rademacher -n 1:40 -d 1:30 -D 4 -o t.pdf", "are indistinguishable"),
        ("terms --mu Rademacher -n 5 -d 3 -D 4 --trials 4 -o t.pdf", "does not apply"),
        ("weights --mu 'SparseRademacher(rho)' -o t.pdf", "no value for rho"),
        ("phase-diagram --mu Rademacher -o t.pdf", "depends on alpha"),
        ("phase-diagram --set alpha=0,1 --set beta=0,1 -D 4,8 -o t.pdf", "one row for each pair"),
        ("phase-diagram --set alpha=0,1 --set beta=0,1 --methods spectrl -o t.pdf", "did you mean spectral"),
        ("spectrum --mu Exponential -n 50 -d 3 -o t.pdf", "no spectrum"),
        ("certificates --mu Rademacher -n 5 -d 3 -o t.pdf", "TensorPCA of order 3"),
        ("certificates -d 5,1000 -o t.pdf", "only up to"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(run_cli, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text(content := "d,log10_excess\n1,0\n2,1\n")
    status, output, errors = run_cli(f"plot {arguments}")
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert cause in errors
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"t.csv": content}


def test_draw_script_covers_documented_figures(tmp_path, monkeypatch):
    script = str(ROOT / "docs/figures/draw.py")
    monkeypatch.setattr(sys, "argv", [script, "weights", "--into", str(tmp_path)])
    names = runpy.run_path(script, run_name="__main__")["FIGURES"].keys()
    assert (tmp_path / "weights.png").read_bytes().startswith(b"\x89PNG")
    pages = "".join(page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    assert (
        names == set(re.findall(r"figures/([\w-]+)\.png", pages)) == {x.stem for x in ROOT.glob("docs/figures/*.png")}
    )


@dataclass(frozen=True)
class GeometricModel(ld.Model):
    n: object
    d: object

    def series(self):
        return GeometricSeries(self.n / self.d**2)


def test_figures_of_user_series_match_closed_form():
    model = GeometricModel("n", "d")
    assert plot.terms(model, 3, n=10, d=10).lines[0].get_ydata() == pytest.approx([-1, -2, -3])
    assert 10 ** plot.data(plot.advantage(model, n=100, d=[5, 10], D=2)).log10_excess.to_numpy() == pytest.approx(
        [20, 2]
    )
    # The ratio is n**(1 - 2 beta - alpha/2), so the boundary is beta = 1/2 - alpha/4.
    ax = plot.phase_diagram(model, d="n**(beta + alpha/4)", alpha=[0.1, 0.9], beta=[0.1, 0.9], D=4, boundary=True)
    alphas, betas = find_lines(ax, "grows only below")[0].get_xydata().T
    assert betas == pytest.approx(0.5 - alphas / 4)


@pytest.mark.parametrize(
    ("figure", "arguments", "cause"),
    [
        (plot.weights, {"d": 5, "D": 4}, "no Hermite weights"),
        (plot.spectrum, {"d": 5}, "sample"),
        (plot.power, {"d": [5, 10]}, "test="),
        (plot.overlap, {"d": [5, 10]}, "method="),
        (plot.certificates, {"d": [5, 10]}, "TensorPCA"),
        (plot.advantage, {"d": [5, 10], "D": math.inf}, "infinity"),
    ],
)
def test_figures_unsupported_by_user_series_are_rejected(figure, arguments, cause):
    with pytest.raises(ld.LowdegError, match=cause):
        figure(GeometricModel("n", "d"), n=50, **arguments)
