"""Encoded spans that wait on disk. Each is a file, renamed into place, so processes share it without locks.

Two processes may send the same file; the server keeps one copy of a span.
"""

import os
import secrets
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_READY, _DRAFT = "otlp", "draft"
_BLOCK_BYTES = 4096
_ABANDONED_NS = 3600 * 10**9


class Entry(NamedTuple):
    written_ns: int
    writer: str
    size: int
    name: str


def _on_disk(size: int) -> int:
    return -(-size // _BLOCK_BYTES) * _BLOCK_BYTES


class Spool:
    def __init__(self, folder: Path, limit_bytes: int) -> None:
        self.folder = folder
        self.limit_bytes = limit_bytes
        self.writer = secrets.token_hex(4)
        self._used_bytes = 0
        with suppress(OSError):
            self.entries()

    def put(self, payload: bytes, share: float) -> bool:
        """False if that would fill more than `share` of the spool. Raises OSError."""
        needed = _on_disk(len(payload))
        if self._used_bytes + needed > share * self.limit_bytes:
            return False
        self._used_bytes += needed
        stem = f"{time.time_ns()}-{self.writer}-{len(payload)}-{secrets.token_hex(4)}"
        draft = self.folder / f"{stem}.{_DRAFT}"
        try:
            draft.touch(0o600)
        except FileNotFoundError:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            draft.touch(0o600)
        draft.write_bytes(payload)
        draft.replace(self.folder / f"{stem}.{_READY}")
        return True

    def entries(self) -> list[Entry]:
        """Oldest first. This is also how a process learns what others have added and sent."""
        try:
            files = os.listdir(self.folder)  # noqa: PTH208
        except (FileNotFoundError, NotADirectoryError):
            files = []
        found = []
        for name in files:
            stem, _, state = name.partition(".")
            with suppress(ValueError):
                written, writer, size, _ = stem.split("-")
                entry = Entry(int(written), writer, int(size), name)
                if state == _READY:
                    found.append(entry)
                elif state == _DRAFT and time.time_ns() - entry.written_ns > _ABANDONED_NS:
                    (self.folder / name).unlink(missing_ok=True)
        self._used_bytes = sum(_on_disk(entry.size) for entry in found)
        return sorted(found)

    def read(self, entry: Entry) -> bytes:
        """Nothing if another process has sent it."""
        try:
            return (self.folder / entry.name).read_bytes()
        except FileNotFoundError:
            return b""

    def remove(self, entry: Entry) -> None:
        (self.folder / entry.name).unlink(missing_ok=True)
        self._used_bytes -= _on_disk(entry.size)
