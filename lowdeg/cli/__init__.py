"""The `lowdeg` command: arguments in, rendered text or files out."""

from lowdeg.cli.app import main

__all__ = ["main"]
