"""Result tables as text: for the terminal, for other programs, and for papers."""

from lowdeg.report.formats import FORMATS, Format, render
from lowdeg.report.paper import latex, markdown

__all__ = ["FORMATS", "Format", "latex", "markdown", "render"]
