"""The `lowdeg` script. It is outside the package, so that Ctrl-C during the import prints no traceback."""

# `signal` is a wrapper of this module that would increase the start-up time.
import _signal  # type: ignore[import-not-found]


def main() -> int:
    if _signal.getsignal(_signal.SIGINT) is _signal.default_int_handler:
        _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
    from lowdeg.cli import main as run_cli

    return run_cli()
