"""Backups from Python, as `Client.backups`. They take the key of whoever manages the server."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypedDict, cast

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


def _erasure_ids(listed: Any) -> set[tuple[str, str]]:
    return {(name, one["id"]) for name, project in listed["projects"].items() for one in project["erasures"]}


def _require_replaceable(path: Path, listed: Any) -> None:
    """After a disaster, a timer may reach a new server while the file is the only copy of the old list."""
    try:
        with path.open("rb") as file:
            if (start := file.read(len(MANIFEST))) == MANIFEST.encode():
                raise ButforError(f"{path} is a backup. Save the list of erasures under another name.")
            earlier = json.loads(start + file.read())
        is_ours = earlier["installation"] == listed["installation"]
        lacking = _erasure_ids(earlier) - _erasure_ids(listed)
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return
    if lacking or not is_ours:
        holds = "has erasures that this server lacks" if is_ours else "is the list of another installation"
        raise ButforError(
            f"{path} {holds}, so it stays as it is. Give it to `butfor restore --erasures`, or move it away."
        )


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
        listed = self._connection.json(response)
        with _opened(target) as file:
            if isinstance(target, str | os.PathLike):
                _require_replaceable(Path(target).expanduser(), listed)
            file.write(response.content)
        return len(_erasure_ids(listed))

    def all(self, *, limit: int = 50) -> list[Backup]:
        """Those that the server sent to their end, newest first."""
        return cast(list[Backup], self._reply("GET", "backups", params={"limit": limit}))
