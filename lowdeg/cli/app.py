"""Register the subcommands, run one, and map its errors to exit statuses."""

import errno
import importlib
import inspect
import io
import os
import pkgutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cyclopts import App, CycloptsError, Parameter

from lowdeg._support import exit_immediately_on_interrupt
from lowdeg.cli import commands
from lowdeg.cli.output import Output, reject_overwrite
from lowdeg.cli.problem import Problem
from lowdeg.errors import LowdegError

_EXAMPLES = """Examples:

    lowdeg table --mu 'SparseRademacher(1/100)' -n 1e6 -d 1e3,1e4,1e5 -D 4,8,16
    lowdeg advantage --mu 'Rademacher()' -n 1e6 -d 1000 -D 64 --digits 30
"""
_ERROR_STATUS, _INTERRUPT_STATUS, _BROKEN_PIPE_STATUS = 2, 130, 141
_DISK_FULL_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def _get_version() -> str:
    from importlib.metadata import version

    return version("lowdeg")


def _build_app(arguments: Sequence[str]) -> App:
    app = App(
        name="lowdeg",
        help="A certified calculator for the low-degree advantage.",
        help_epilogue=_EXAMPLES,
        help_format="plaintext",
        version=_get_version,
        default_parameter=Parameter(negative=(), show_default=False),
    )
    if not arguments or set(arguments) & set(app.help_flags):
        # Importing the help formatter would slow down every other command.
        from lowdeg.cli.help import UnwrappedExampleFormatter

        app.help_formatter = UnwrappedExampleFormatter()
    for module in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}."):
        for name, command in importlib.import_module(module.name).COMMANDS.items():
            # Cyclopts drops the examples of a docstring, so they are passed as the epilogue.
            description, heading, examples = inspect.cleandoc(command.__doc__ or "").partition("Examples:")
            app.command(command, name=name, help=description, help_epilogue=heading + examples)
        if arguments and arguments[0] in app and not arguments[0].startswith("-"):
            # Importing the remaining modules would only increase the start-up time.
            break
    return app


def _check_output_paths(arguments: Mapping[str, Any]) -> None:
    """Raise if a path argument is the file of a law or a prior, or if -o is another path argument."""
    paths = [value for value in arguments.values() if isinstance(value, Path)]
    problem, output = arguments.get("problem", Problem()), arguments.get("output", Output())
    reject_overwrite([output.file, *paths], [*problem.mu, problem.prior, arguments.get("mu")])
    reject_overwrite([output.file], paths)


def _run_command(arguments: Sequence[str]) -> None:
    command, bound_arguments, _ = _build_app(arguments).parse_args(arguments, exit_on_error=False, print_error=False)
    _check_output_paths(bound_arguments.arguments)
    command(*bound_arguments.args, **bound_arguments.kwargs)
    sys.stdout.flush()


def _report_error(reason: object) -> int:
    print(f"lowdeg: {reason}", file=sys.stderr)
    return _ERROR_STATUS


def _discard_output() -> None:
    """Redirect stdout to the null device, because Python flushes it at exit and would report the error again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. If `arguments` is None, use `sys.argv` and handle Ctrl-C."""
    if arguments is None:
        exit_immediately_on_interrupt()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected output is UTF-8, like the files of -o, whatever the locale's code page is.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        _run_command(sys.argv[1:] if arguments is None else arguments)
    except (LowdegError, CycloptsError) as error:
        return _report_error(error)
    except KeyboardInterrupt:
        return _INTERRUPT_STATUS
    except MemoryError as error:
        # The traceback keeps the computation's memory alive, and printing needs to allocate.
        error.__traceback__ = error.__context__ = None
        return _report_error("out of memory; reduce the size of the table, the model or the file")
    except OSError as error:
        is_pipe_closed = isinstance(error, BrokenPipeError) or (sys.platform, error.errno) == ("win32", errno.EINVAL)
        if not is_pipe_closed and error.errno not in _DISK_FULL_ERRNOS:
            raise
        _discard_output()
        return _BROKEN_PIPE_STATUS if is_pipe_closed else _report_error(f"cannot write the output: {error.strerror}")
    return 0
