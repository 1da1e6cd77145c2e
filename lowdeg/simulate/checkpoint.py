"""An append-only text file of finished batches.

The first line is JSON: the format, its version and the experiment's settings. Each later line is a checksum and
a JSON record: a batch, or further settings that describe the same experiment. A truncated line fails its checksum,
so that batch is run again.
"""

import json
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from lowdeg._io.atomic_write import check_writable, write_atomically
from lowdeg._support import Floats
from lowdeg.errors import LowdegError, truncate_text

FORMAT, VERSION = "lowdeg checkpoint", 2
_HEADER_PREFIX = json.dumps({"format": FORMAT}).encode()[:-1]
_MAX_HEADER_LENGTH = 1 << 20
_RECOVERY_HINT = "give another path, or delete the file to start again"

type BatchKey = tuple[int, int]
"""A task's index, and the index of the first trial of one of its batches."""


class Checkpoint:
    def __init__(self, path: Path, settings: Mapping[str, object]) -> None:
        check_writable(path)
        if path.exists() and not path.is_file():
            raise LowdegError(f"the checkpoint {path} must be a regular file")
        self.path, self._settings = path, {name: str(value) for name, value in settings.items()}
        self.unverified_settings: set[str] = set()
        """The settings whose format 1 fingerprints differ, so that only replayed batches can verify them."""
        self.replay_tolerance = 1e-3
        """The relative tolerance of a replayed batch. Another processor may round float32 differently."""
        self._has_header = False
        self._file: BinaryIO | None = None

    def create_mismatch_error(self, reason: str) -> LowdegError:
        return LowdegError(f"the checkpoint {self.path} belongs to another experiment: {reason}; {_RECOVERY_HINT}")

    @contextmanager
    def _translate_os_errors(self, action: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise LowdegError(f"cannot {action} the checkpoint {self.path}: {error.strerror}") from None

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Exclude other runs. The operating system releases the lock if the process is killed."""
        from filelock import FileLock, Timeout

        lock_path = Path(f"{self.path.resolve()}.lowdeg-lock")
        with ExitStack() as stack:
            with self._translate_os_errors("lock"):
                try:
                    stack.enter_context(FileLock(lock_path, blocking=False))
                except Timeout:
                    raise LowdegError(
                        f"the checkpoint {self.path} is in use by another run; wait for it to end, or give another path"
                    ) from None
            try:
                yield
            finally:
                if self._file is not None:
                    with self._translate_os_errors("write"), self._file:
                        os.fsync(self._file.fileno())
                # filelock does not accept a lock on an unlinked file. Windows cannot unlink an open one.
                with suppress(OSError):
                    lock_path.unlink()

    def _read_payloads(self) -> Iterator[bytes]:
        """Yield the header, then each record that passes its checksum."""
        with self._translate_os_errors("read"), self.path.open("rb") as file:
            yield file.readline(_MAX_HEADER_LENGTH)
            for line in file:
                checksum, _, payload = line.rstrip().partition(b" ")
                if payload and checksum == b"%08x" % zlib.crc32(payload):
                    yield payload

    def _compare_settings(self, stored: Mapping[str, object], is_format_1: bool) -> None:
        for name, value in self._settings.items():
            previous = str(stored.get(name))
            # A fingerprint is followed by a description in parentheses, which is only for error messages.
            if previous.partition(" (")[0] == value.partition(" (")[0]:
                continue
            is_function = name in ("test", "method") and not previous.isidentifier() and not value.isidentifier()
            if not is_format_1 or not (is_function or name == "models"):
                detail = " (the code, or a value that it uses, differs)" if is_function else ""
                raise self.create_mismatch_error(
                    f"it has {name} = {truncate_text(previous)}, not {truncate_text(value)}{detail}"
                )
            self.unverified_settings.add(name)
            # The replay is now the only check. But format 1 drew `as_law` from a table that is accurate to about 1e-5.
            self.replay_tolerance = min(self.replay_tolerance, 1e-3 if "as_law(" in previous else 1e-6)

    def _validate_header(self) -> bool:
        """Return False for a file that ends inside its header, and so holds no batch."""
        payloads = self._read_payloads()
        line = next(payloads)
        records = [_parse_json(payload) for payload in payloads if payload.startswith(b"{")]
        has_header_prefix = _HEADER_PREFIX.startswith(line[: len(_HEADER_PREFIX)])
        match _parse_json(line):
            case {"format": str(name), "version": version} if name == FORMAT and version not in (1, VERSION):
                raise LowdegError(
                    f"the checkpoint {self.path} has format version {truncate_text(str(version))}, "
                    f"not 1 or {VERSION}; {_RECOVERY_HINT}"
                )
            case {"format": str(name), "version": version, "settings": dict(stored)} if name == FORMAT:
                if version == 1 and records:
                    stored, version = records[0] or {}, VERSION
                if self._settings not in records:
                    self._compare_settings(stored, is_format_1=version == 1)
                return True
            case None if has_header_prefix and self.path.stat().st_size == len(line):
                return False
        raise LowdegError(f"{self.path} is not a lowdeg checkpoint, so it was not modified; give another path")

    def _parse_batch(self, payload: bytes) -> tuple[BatchKey, Floats]:
        with suppress(ValueError, TypeError, OverflowError):
            task_index, first_trial, values = _parse_json(payload)
            if type(task_index) is type(first_trial) is int:
                return (task_index, first_trial), np.array(values, dtype=np.float64)
        raise LowdegError(f"the checkpoint {self.path} has a line that lowdeg did not write; {_RECOVERY_HINT}")

    def read_batches(self) -> Iterator[tuple[BatchKey, Floats]]:
        """Validate the header, and yield the stored batches in the order that they were written."""
        self._has_header = self.path.exists() and self._validate_header()
        if self._has_header:
            next(payloads := self._read_payloads())
            yield from (self._parse_batch(payload) for payload in payloads if not payload.startswith(b"{"))

    def _append_record(self, record: object) -> None:
        payload = json.dumps(record, separators=(",", ":")).encode()
        with self._translate_os_errors("write"):
            if not self._has_header:
                header = {"format": FORMAT, "version": VERSION, "settings": self._settings}
                write_atomically(self.path, json.dumps(header).encode())
                self._has_header = True
            self._file = self._file or self.path.open("ab", buffering=0)
            # The line break comes first, so that a truncated line does not corrupt the next one.
            self._file.write(b"\n%08x %s" % (zlib.crc32(payload), payload))

    def append_batch(self, key: BatchKey, values: Floats) -> None:
        """Append a batch. The first one creates the file, so an experiment that fails at once leaves none."""
        self._append_record([*key, values.tolist()])

    def append_settings(self, settings: Mapping[str, object]) -> None:
        """Record `settings` as valid for this file, unless they are known already."""
        record = {name: str(value) for name, value in settings.items()}
        if self._has_header and (self.unverified_settings or record != self._settings):
            self._append_record(record)
            self.unverified_settings.clear()


def _parse_json(text: bytes) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return None
