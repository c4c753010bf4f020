"""Backups from Python, as `Client.backups`. They take the key of whoever manages the server."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypedDict, cast

from butfor.client.errors import ButforError
from butfor.client.paths import api_path
from butfor.client.section import Section
from butfor.contract.backups import MANIFEST, BadBackupError, Manifest, Unpacker
from butfor.files import whole_file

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
        with whole_file(path, private=True) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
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
    def take(self, file: Target) -> SavedBackup:
        """Saves the whole server to a path or a binary file, and checks what arrives against its checksum."""
        size, manifest = 0, b"{}"

        def saved(opened: IO[bytes]) -> Iterator[bytes]:
            nonlocal size
            for piece in self._connection.pieces(api_path("backups"), _SILENCE_SECONDS):
                opened.write(piece)
                size += len(piece)
                yield piece

        with _opened(file) as opened:
            try:
                for member in Unpacker(saved(opened)).members():
                    manifest = b"".join(member.pieces) if member.name == MANIFEST else manifest
            except BadBackupError as error:
                raise ButforError(f"What {self._connection.url} sent is no whole backup. {error}") from None
        return cast(SavedBackup, {**json.loads(manifest), "bytes": size})

    def save_erasures(self, file: Target) -> int:
        """Saves the list for `butfor restore --erasures`, and gives the number of erasures in it."""
        response = self._response("GET", "backups", "erasures")
        listed = self._connection.json(response)
        with _opened(file) as opened:
            if isinstance(file, str | os.PathLike):
                _require_replaceable(Path(file).expanduser(), listed)
            opened.write(response.content)
        return len(_erasure_ids(listed))

    def all(self, *, limit: int = 50) -> list[Backup]:
        """Those that the server sent to their end, newest first."""
        return cast(list[Backup], self._get("backups", limit=limit)["items"])
