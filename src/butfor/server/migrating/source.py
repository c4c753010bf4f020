"""Reads a stopped installation without changing it.

Opening the stores would upgrade their tables and merge their parts, so a working copy is opened instead. It
is made of hard links, and lies in `scratch/`, which a server empties when it starts.
"""

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from butfor.server.store.blob_places import FolderPlace
from butfor.server.store.embedded_engine import EmbeddedEngine
from butfor.server.store.errors import UnusableFolderError
from butfor.server.store.folder import (
    FROZEN,
    KEYRING,
    LOCK,
    MANIFEST,
    RECORDS,
    RESTORING,
    TRIAL,
    DataFolder,
    require_readable,
)
from butfor.server.store.keyring import Keyring, KeyringFile, OperatorKeys
from butfor.server.store.records import Records
from butfor.server.store.tables import installation_keys
from butfor.server.store.upserts import insert

_FILES = (MANIFEST, KEYRING, RECORDS, f"{RECORDS}-wal")


@dataclass(frozen=True, slots=True)
class Source:
    installation: str
    fingerprint: str  # differs once a server has run on the folder
    keyring: bytes | None
    records: Records
    engine: EmbeddedEngine
    blobs: FolderPlace


class _UnchangingKeyring(KeyringFile):
    def __init__(self, copy: DataFolder, original: Path) -> None:
        super().__init__(copy)
        self.name = str(original)

    def write(self, wrapped: bytes) -> None:
        raise _not_encrypted(self.name)


def _not_encrypted(folder: object) -> UnusableFolderError:
    return UnusableFolderError(
        f"{folder} is not yet encrypted with this key. Start `butfor serve` on it once, with the key and "
        "without the cluster's settings."
    )


def open_source(path: Path, keys: OperatorKeys, stack: ExitStack) -> Source:
    """No server can start on the folder until the stack is closed."""
    if not all((path / name).exists() for name in (MANIFEST, RECORDS)) or (path / RESTORING).exists():
        raise UnusableFolderError(f"{path} is not a data folder of Butfor. Name one with --data-dir.")
    if (path / TRIAL).exists():
        raise UnusableFolderError(f"{path} is a trial copy, and a cluster would send its alerts.")
    try:
        stack.enter_context(FileLock(path / LOCK, blocking=False))
    except Timeout:
        raise UnusableFolderError(f"A Butfor server is using {path}. Stop it first.") from None
    require_readable(path)
    working = path / "scratch" / "migration"
    shutil.rmtree(working, ignore_errors=True)
    stack.callback(shutil.rmtree, working, ignore_errors=True)
    fingerprint = _copy(path, working)
    folder = stack.enter_context(closing(DataFolder(working)))
    folder.blobs.symlink_to(path / folder.blobs.name)
    keyring = Keyring(place := _UnchangingKeyring(folder, path), keys)
    if keyring.has_plain_data_left:
        raise _not_encrypted(path)
    records = stack.enter_context(closing(Records(folder.records, keyring.cipher)))
    engine = stack.enter_context(closing(EmbeddedEngine(folder, keyring.cipher)))
    engine.command("SYSTEM STOP MERGES", {})
    return Source(_name(records), fingerprint, place.read(), records, engine, FolderPlace(folder))


def _name(records: Records) -> str:
    """A cluster's tables bear the id of their installation, which must be the same at each attempt."""
    named = {"id": records.installation_key("subjects").id, "secret": secrets.token_bytes(32)}
    with records.writing() as connection:
        connection.execute(
            insert(installation_keys).values(purpose="installation", **named).on_conflict_do_nothing()
        )
    return records.installation_key("installation").id


def _files(path: Path) -> Iterator[Path]:
    yield from (Path(name) for name in _FILES if (path / name).exists())
    for folder, folders, names in os.walk(path / "clickhouse", onerror=_raise):
        folders[:] = sorted(set(folders) - {FROZEN})
        yield from (Path(folder, name).relative_to(path) for name in sorted(names))


def _raise(error: OSError) -> None:
    raise error


def _is_in_a_part(file: Path) -> bool:
    """Those are never written to again: `store/abc/TABLE/PART/FILE`."""
    return "store" in file.parts[:-4]


def _copy(path: Path, working: Path) -> str:
    fingerprint = hashlib.sha256()
    working.mkdir(mode=0o700, parents=True)
    for file in _files(path):
        if (path / file).is_symlink() and len(file.parts) > 1:  # the engine makes them anew
            continue
        (working / file).parent.mkdir(parents=True, exist_ok=True)
        (os.link if _is_in_a_part(file) else shutil.copyfile)(path / file, working / file)
        status = (path / file).stat()
        fingerprint.update(f"{file} {status.st_size} {status.st_mtime_ns}\n".encode())
    return fingerprint.hexdigest()
