"""The paper style, figures at journal sizes, legends, and files with the same bytes on each run."""

import io
import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation

from lowdeg._io.atomic_write import check_writable, write_atomically
from lowdeg._parameters import format_value
from lowdeg.errors import LowdegError

# The Okabe-Ito palette without yellow. Curves also differ in dashes and marker, for grayscale printing.
BLACK, VERMILION, _, ORANGE, _, PURPLE, SKY = _COLORS = (
    "#000000",
    "#D55E00",
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
)
GRAY = "#777777"
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1.2, 1, 1.2)), (0, (3, 1, 1, 1, 1, 1)), (0, (8, 1.5)))
_MARKERS = "os^Dv"

_PAPER_RC_PARAMS: dict[str, Any] = {
    # Both fonts ship with Matplotlib, so the output does not depend on the system fonts.
    "font.family": ["STIXGeneral", "DejaVu Sans"],
    "mathtext.fontset": "stix",
    "font.size": 9,
    "axes.titlesize": 9,
    "legend.fontsize": 8,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "axes.linewidth": 0.6,
    "axes.formatter.use_mathtext": True,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "savefig.dpi": 300,
    # Journals reject Type 3 fonts, the default.
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
    # Without a salt, an SVG's ids are random.
    "svg.hashsalt": "lowdeg",
}


def use_paper_style() -> AbstractContextManager[None]:
    """Return a context that applies the paper style and restores the user's rcParams on exit."""
    return matplotlib.style.context(_PAPER_RC_PARAMS, after_reset=True)


def get_line_style(index: int) -> dict[str, Any]:
    """Return the style of curve `index`. The three cycles have coprime lengths, so 210 styles are distinct."""
    cycles: dict[str, Any] = {"color": _COLORS, "linestyle": _DASHES, "marker": _MARKERS}
    return {name: cycle[index % len(cycle)] for name, cycle in cycles.items()}


# In inches. A legend below the plot adds to the height.
_FIGURE_SIZES = {"single": (3.4, 2.5), "double": (7.0, 3.6)}
_METADATA_BY_FORMAT: dict[str, dict[str, None]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}


def _save_figure(figure: Figure, target: Any, **options: Any) -> None:
    file_format = options.get("format") or os.path.splitext(str(target))[1][1:].lower()
    if file_format in _METADATA_BY_FORMAT:
        options["metadata"] = _METADATA_BY_FORMAT[file_format] | (options.get("metadata") or {})
    with use_paper_style():
        Figure.savefig(figure, target, **options)


class PaperFigure(Figure):
    """A figure whose `savefig` applies the paper style, because Matplotlib reads the font type only on saving."""

    def savefig(self, fname: Any, **options: Any) -> None:
        _save_figure(self, fname, **options)


def create_axes(width: str, in_pyplot: bool) -> Axes:
    """Create Axes on a new `PaperFigure`, which is registered with pyplot if `in_pyplot`."""
    if not isinstance(width, str) or width not in _FIGURE_SIZES:
        raise LowdegError(f"width must be 'single' or 'double', for one or two columns, not {format_value(width)}")
    if in_pyplot:
        from matplotlib import pyplot

        # Outside the style context, whose exit would undo the setup of a notebook's backend.
        figure = pyplot.figure(figsize=_FIGURE_SIZES[width], FigureClass=PaperFigure, facecolor="white")
    with use_paper_style():
        if not in_pyplot:
            figure = PaperFigure(figsize=_FIGURE_SIZES[width])
        figure.set_layout_engine("constrained")
        return figure.add_subplot()


def axes(width: str = "single") -> Axes:
    """Create empty Axes on a new figure, 3.4 inches wide if `width` is "single", or 7 inches if it is "double"."""
    return create_axes(width, in_pyplot=True)


@contextmanager
def use_axes(ax: Axes | None, width: str = "single") -> Iterator[Axes]:
    """Yield `ax`, or new Axes, in a style context. A user's figure keeps its fonts, but TeX is always disabled."""
    if ax is not None and not isinstance(ax, Axes):
        raise LowdegError(f"ax must be Matplotlib Axes, not {format_value(ax)}; pass the other arguments by keyword")
    ax = axes(width) if ax is None else ax
    is_paper_figure = isinstance(ax.figure, PaperFigure)
    with (
        use_paper_style() if is_paper_figure else matplotlib.rc_context({"text.usetex": False, "text.parse_math": True})
    ):
        yield ax


def validate_figure_path(path: Path) -> str:
    """Validate `path` and return its file format. Call this first, so that a bad path wastes no work."""
    check_writable(path)
    if (file_format := path.suffix[1:].lower()) not in _METADATA_BY_FORMAT:
        raise LowdegError(f"{path} names no format for a figure; use the suffix .pdf, .svg or .png")
    return file_format


def save(drawn: Axes | Figure, path: str | os.PathLike[str]) -> None:
    """Write the Axes or Figure `drawn` to `path` as PDF, SVG or PNG, atomically, with TrueType fonts and no date."""
    if not isinstance(drawn, (Axes, Figure)) or not isinstance(path, (str, os.PathLike)):
        raise LowdegError("save takes the Axes or the Figure, and then the path of a file")
    content, figure = io.BytesIO(), drawn.figure.figure
    _save_figure(figure, content, format=validate_figure_path(Path(path)))
    write_atomically(Path(path), content.getvalue())


type LegendEntry = tuple[Any, str]
"""An artist and its label. An entry whose artist is None is a heading."""

_MAX_LEGEND_COLUMNS = 4
_WIDE_FIGURE_INCHES, _MARGIN_INCHES = 4.5, 0.15


def add_legend(ax: Axes, entries: Sequence[LegendEntry]) -> None:
    """Add a legend outside the plot: beside a wide `PaperFigure`, and otherwise below, in as many columns as fit."""
    if not entries:
        return
    figure = ax.figure.figure
    handles: list[Artist] = [Line2D([], [], linestyle="") if artist is None else artist for artist, _ in entries]
    is_main_axes = isinstance(figure, PaperFigure) and ax.get_subplotspec() is not None and ax is figure.axes[0]

    def place_legend(**placement: Any) -> tuple[float, float]:
        # The labels are set afterward, so that Matplotlib cannot drop one that begins with an underscore.
        legend = ax.legend(handles, ["-"] * len(handles), frameon=False, handlelength=2.6, borderpad=0, **placement)
        for text, (artist, label) in zip(legend.get_texts(), entries, strict=True):
            text.set(text=label, fontweight="bold" if artist is None else "normal")
        box = legend.get_window_extent()
        return box.width / figure.dpi, box.height / figure.dpi

    if is_main_axes and figure.get_figwidth() > _WIDE_FIGURE_INCHES:
        # Leave space for the color bar, if there is one.
        shift = ScaledTranslation(0.85 if ax.child_axes else 0.05, 0, figure.dpi_scale_trans)
        _, height = place_legend(loc="center left", bbox_to_anchor=(1, 0.5), bbox_transform=ax.transAxes + shift)
        figure.set_figheight(max(figure.get_figheight(), height + 5 * _MARGIN_INCHES))
        return
    offset_inches = 3.4 * float(ax.xaxis.label.get_fontsize()) / 72
    anchor_transform = ax.transAxes + ScaledTranslation(0, -offset_inches, figure.dpi_scale_trans)
    has_headings = any(artist is None for artist, _ in entries)
    for column_count in range(1 if has_headings else min(_MAX_LEGEND_COLUMNS, len(entries)), 0, -1):
        width, height = place_legend(
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            bbox_transform=anchor_transform,
            ncols=column_count,
            columnspacing=1,
        )
        if width <= ax.bbox.width / figure.dpi + _MARGIN_INCHES:
            break
    if is_main_axes:
        figure.set_figheight(figure.get_figheight() + height)
    elif figure.get_layout_engine() is None:
        left, bottom, axes_width, axes_height = ax.get_position().bounds
        legend_height = min((height + _MARGIN_INCHES) / figure.get_figheight(), axes_height / 2)
        ax.set_position((left, bottom + legend_height, axes_width, axes_height - legend_height))
