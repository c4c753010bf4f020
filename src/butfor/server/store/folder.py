"""The data folder: its lock, its manifest, and where each store lives in it."""

import os
import shutil
import sqlite3
import tempfile
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from butfor.server.store import formats
from butfor.server.store.errors import UnusableFolderError

LOCK, MANIFEST, KEYRING, RECORDS = "butfor.lock", "butfor.json", "keyring.json", "records.sqlite"
TRIAL = "trial"  # a file, in a copy that must send nothing to the destinations of the original
RESTORING = "butfor.restoring"  # a folder, until a restore has ended
FROZEN = "shadow"  # where the engine puts the links that it makes, on each of its disks


class _Manifest(formats.Stamp, frozen=True, kw_only=True):
    engine: formats.EngineVersion


@dataclass(frozen=True, slots=True)
class DiskUse:
    used_bytes: int
    free_bytes: int


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_durably(path: Path, data: bytes, scratch: Path) -> None:
    """After a crash the file is whole or absent. `scratch` is a folder on the same file system."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        draft = Path(folder, path.name)
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    sync_folder(path.parent)


def require_readable(path: Path, *, with_engine: bool = True) -> None:
    """Refuses a folder that is too new, and changes nothing in it."""
    what, writer = f"The data folder {path}", ""
    if (path / MANIFEST).exists():
        text = (path / MANIFEST).read_bytes()
        try:
            formats.require_format(what, msgspec.json.decode(text, type=formats.Stamp))
            found = msgspec.json.decode(text, type=_Manifest)
        except ValueError:
            raise UnusableFolderError(f"{path / MANIFEST} is damaged. Restore it from a backup.") from None
        if with_engine:
            formats.require_engine(what, found.engine)
        writer = found.version
    for (revision,) in _revisions(path / RECORDS):
        formats.require_revision(f"The record store {path / RECORDS}", revision, writer)


def _revisions(records: Path) -> list[tuple[object]]:
    """None if the store is new, or does not open, which whoever opens it for use will say."""
    # A mere reader would else make a log, or write the index of the one that is there.
    untouched = "readonly_shm" if records.with_name(f"{RECORDS}-wal").exists() else "immutable"
    address = f"{records.resolve().as_uri()}?mode=ro&{untouched}=1"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as connection:
        return connection.execute("SELECT version_num FROM alembic_version").fetchall()
    return []


class DataFolder:
    """Holds the folder for this process until `close`."""

    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        self.engine = self.path / "clickhouse"
        self.encrypted_engine = self.engine / "encrypted"
        self.keyring = self.path / KEYRING
        self.records = self.path / RECORDS
        self.blobs = self.path / "blobs"
        self.scratch = self.path / "scratch"
        self.snapshot = self.scratch / "snapshot"
        self.manifest = self.path / MANIFEST
        self._lock = FileLock(self.path / LOCK, blocking=False, thread_local=False)
        try:
            self._open()
        except Timeout:
            raise UnusableFolderError(
                f"Another Butfor server is using {self.path}. Stop it, or give another --data-dir."
            ) from None
        except OSError as error:
            raise UnusableFolderError(
                f"Cannot use {self.path} as the data folder: {error.strerror}."
            ) from None

    def _open(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        if (self.path / RESTORING).exists():
            raise UnusableFolderError(
                f"A restore into {self.path} has not ended. If it was interrupted, run it again."
            )
        self._refuse_a_folder_of_other_files()
        with ExitStack() as unless_it_is_readable:
            unless_it_is_readable.enter_context(self._lock)
            require_readable(self.path)
            unless_it_is_readable.pop_all()
        self.is_trial = (self.path / TRIAL).exists()
        # Before any store is upgraded, so that an older Butfor refuses a folder whose upgrade was cut short.
        ours = msgspec.json.encode(_Manifest(formats.FORMAT, version("butfor"), engine=version("chdb-core")))
        if not self.manifest.exists() or self.manifest.read_bytes() != ours:
            write_durably(self.manifest, ours, self.path)
        # A killed insert leaves its rows here as plain text.
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir(exist_ok=True)
        self.drop_snapshot()

    def drop_snapshot(self) -> None:
        """Its hard links would keep on the disk what is erased later."""
        for links in self.snapshot, self.engine / FROZEN, self.encrypted_engine / FROZEN:
            shutil.rmtree(links, ignore_errors=True)

    def _refuse_a_folder_of_other_files(self) -> None:
        if self.manifest.exists():
            return
        for place in (self.engine, self.records, self.blobs, self.scratch):
            if place.exists():
                raise UnusableFolderError(
                    f"{self.path} holds {place.name} but no {self.manifest.name}, so it may not be "
                    "Butfor's. Choose an empty folder."
                )

    def free_bytes(self) -> int:
        return shutil.disk_usage(self.path).free

    def disk_use(self) -> DiskUse:
        used = 0
        for folder, folders, names in os.walk(self.path):
            folders[:] = (name for name in folders if name != self.snapshot.name)  # links to the rest
            for name in names:
                try:
                    used += Path(folder, name).stat().st_size
                except FileNotFoundError:  # merged away since it was listed
                    continue
        return DiskUse(used, self.free_bytes())

    def close(self) -> None:
        self._lock.release()
