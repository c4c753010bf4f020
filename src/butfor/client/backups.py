"""Backups from Python, as `Client.backups`. They take the key of whoever manages the server."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TypedDict, cast

from butfor.client.errors import ButforError
from butfor.client.section import Section
from butfor.contract.backups import MANIFEST, BadBackupError, Manifest, Unpacker

_SILENCE_SECONDS = 3600  # the snapshot waits for a removal that has begun

Target = str | os.PathLike[str] | IO[bytes]


class SavedBackup(Manifest):
    bytes: int


class Backup(TypedDict):
    id: str
    taken_at: str
    sent_at: str
    bytes: int


@contextmanager
def _opened(target: Target) -> Iterator[IO[bytes]]:
    """A file appears, or changes, only once it is whole and on the disk. Only its owner can read it."""
    if not isinstance(target, str | os.PathLike):
        yield target
        return
    path = Path(target).expanduser().resolve()
    if path.exists() and not path.is_file():
        raise ButforError(f"{path} is not a file.")
    try:
        descriptor, draft = tempfile.mkstemp(".part", f"{path.name}.", path.parent)
        try:
            with os.fdopen(descriptor, "wb") as file:
                yield file
                file.flush()
                os.fsync(descriptor)
            Path(draft).replace(path)
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        raise ButforError(f"Cannot write {path}: {error.strerror}.") from error


class Backups(Section):
    def take(self, target: Target) -> SavedBackup:
        """Saves the whole server to a path or a binary file, and checks what arrives against its checksum."""
        size, manifest = 0, b"{}"

        def saved(file: IO[bytes]) -> Iterator[bytes]:
            nonlocal size
            for piece in self._connection.pieces("/api/v1/backups", _SILENCE_SECONDS):
                file.write(piece)
                size += len(piece)
                yield piece

        with _opened(target) as file:
            try:
                for member in Unpacker(saved(file)).members():
                    manifest = b"".join(member.pieces) if member.name == MANIFEST else manifest
            except BadBackupError as error:
                raise ButforError(f"What {self._connection.url} sent is no whole backup. {error}") from None
        return cast(SavedBackup, {**json.loads(manifest), "bytes": size})

    def save_erasures(self, target: Target) -> int:
        """Saves the list for `butfor restore --erasures`, and gives the number of erasures in it."""
        response = self._connection.request("GET", "/api/v1/backups/erasures")
        projects = self._connection.json(response)["projects"]
        with _opened(target) as file:
            file.write(response.content)
        return sum(len(project["erasures"]) for project in projects.values())

    def all(self, *, limit: int = 50) -> list[Backup]:
        """Those that the server sent to their end, newest first."""
        return cast(list[Backup], self._reply("GET", "backups", params={"limit": limit}))
