"""The stores as they were at one moment: what a crash would have left, which every job can go on from."""

import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from butfor.server.store.blobs import BlobStore
from butfor.server.store.embedded_engine import EmbeddedEngine
from butfor.server.store.errors import StoreUnavailableError
from butfor.server.store.folder import DataFolder
from butfor.server.store.records import Records


class SnapshotExistsError(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Snapshot:
    path: Path  # laid out as a data folder
    taken_at: datetime
    rows: dict[str, int]  # of each table of the engine

    def files(self) -> Iterator[tuple[str, Path]]:
        for folder, folders, names in os.walk(self.path):
            folders.sort()
            for path in (Path(folder, name) for name in sorted(names)):
                yield path.relative_to(self.path).as_posix(), path


class Snapshots:
    """A snapshot is hard links, but for the record store. It lies in `scratch/`, which each start empties."""

    def __init__(
        self, folder: DataFolder, records: Records, engine: EmbeddedEngine, blobs: BlobStore
    ) -> None:
        self._folder, self._records, self._engine, self._blobs = folder, records, engine, blobs
        self._turn = threading.Lock()

    @property
    def one_exists(self) -> bool:
        """It keeps on the disk whatever has been removed since it was taken."""
        return self._turn.locked()

    @contextmanager
    def taken(self, between_removals: AbstractContextManager[object]) -> Iterator[Snapshot]:
        """Raises SnapshotExistsError."""
        if not self._turn.acquire(blocking=False):
            raise SnapshotExistsError
        try:
            try:
                snapshot = self._take(between_removals)
            except OSError as error:
                raise StoreUnavailableError(f"The snapshot failed: {error.strerror}") from error
            yield snapshot
        finally:
            self._folder.drop_snapshot()
            self._turn.release()

    def _take(self, between_removals: AbstractContextManager[object]) -> Snapshot:
        folder, path = self._folder, self._folder.snapshot
        if folder.free_bytes() < (needed := 2 * folder.records.stat().st_size):
            raise StoreUnavailableError(f"A backup needs {(needed >> 20) + 1} MiB of free disk")
        path.mkdir()
        with ExitStack() as reading, ExitStack() as keeping:
            with between_removals:
                keeping.enter_context(self._blobs.deleting)
                with self._engine.standing_still():
                    taken_at = datetime.now(UTC)
                    copy_records = reading.enter_context(self._records.as_they_are_now())
                    rows = self._engine.freeze(path / folder.engine.name)
            # A blob is stored before the row that names it, so those that are linked now are enough.
            self._blobs.link_all(path / folder.blobs.name)
            keeping.close()
            copy_records(path / folder.records.name)
        for small in filter(Path.exists, (folder.manifest, folder.keyring)):
            shutil.copyfile(small, path / small.name)
        return Snapshot(path, taken_at, rows)
