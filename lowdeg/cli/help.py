"""The help formatter."""

from cyclopts.help import DefaultFormatter
from rich.console import Console, ConsoleOptions, RenderableType


class UnwrappedExampleFormatter(DefaultFormatter):
    """Prints examples without line wrapping, so that they can be pasted into a shell."""

    def render_epilogue(self, console: Console, options: ConsoleOptions, epilogue: RenderableType) -> None:
        console.print()
        console.print(epilogue, soft_wrap=True)
