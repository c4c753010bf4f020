"""The data folder: its lock, its manifest, and where each store lives in it."""

import json
import os
import shutil
import tempfile
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock, Timeout

from butfor.server.store.errors import UnusableFolderError

FORMAT = 1
LOCK, MANIFEST, KEYRING, RECORDS = "butfor.lock", "butfor.json", "keyring.json", "records.sqlite"
TRIAL = "trial"  # a file, in a copy that must send nothing to the destinations of the original
RESTORING = "butfor.restoring"  # a folder, until a restore has ended
FROZEN = "shadow"  # where the engine puts the links that it makes, on each of its disks


@dataclass(frozen=True, slots=True)
class Manifest:
    format: int
    engine: str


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


def engine_release(engine: str) -> list[int]:
    return [int(number) for number in engine.split(".")[:2]]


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
            raise UnusableFolderError(f"Another Butfor server is using {self.path}.") from None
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
        self._lock.acquire()
        self.is_trial = (self.path / TRIAL).exists()
        ours = Manifest(FORMAT, version("chdb-core"))
        found = self._read_manifest()
        if found and found.format > ours.format:
            raise UnusableFolderError(
                f"{self.path} was written by a newer Butfor. Upgrade Butfor to open it."
            )
        if found and engine_release(found.engine) > engine_release(ours.engine):
            raise UnusableFolderError(
                f"{self.path} was written by chdb-core {found.engine}, and {ours.engine} would hide its "
                f"data. Install chdb-core {found.engine} or later."
            )
        if found != ours:
            write_durably(self.manifest, json.dumps(asdict(ours)).encode(), self.path)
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

    def _read_manifest(self) -> Manifest | None:
        if not self.manifest.exists():
            return None
        try:
            fields = json.loads(self.manifest.read_bytes())
            return Manifest(int(fields["format"]), str(fields["engine"]))
        except (ValueError, TypeError, KeyError):
            raise UnusableFolderError(f"{self.manifest} is damaged. Restore it from a backup.") from None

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
