"""Atomic file writes."""

import os
import shutil
from pathlib import Path

from lowdeg._support import raise_on_interrupt
from lowdeg.errors import LowdegError


def check_writable(path: Path) -> None:
    """Raise if `path` cannot be written. Call this before a long computation, so that its result is not lost."""
    if os.path.isdir(path):
        raise LowdegError(f"cannot write {path}: it is a directory")
    if not os.path.isdir(path.parent):
        raise LowdegError(f"cannot write {path}: directory {path.parent} does not exist")
    if not os.access(path if os.path.exists(path) else path.parent, os.W_OK):
        raise LowdegError(f"cannot write {path}: permission denied")


def write_atomically(path: Path, content: bytes) -> None:
    """Write `content` to `path`. On failure or interruption, the existing file is unchanged."""
    try:
        if path.exists() and not path.is_file():
            # A device or a pipe must not be replaced.
            path.write_bytes(content)
            return
        target = path.resolve()
        temporary_path = target.with_name(f".lowdeg-{os.urandom(8).hex()}")
        with raise_on_interrupt():
            try:
                temporary_path.write_bytes(content)
                if target.exists():
                    shutil.copymode(target, temporary_path)
                temporary_path.replace(target)
            finally:
                temporary_path.unlink(missing_ok=True)
    except OSError as error:
        raise LowdegError(f"cannot write {path}: {error.strerror}") from None
