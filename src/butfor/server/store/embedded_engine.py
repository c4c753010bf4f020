"""The embedded ClickHouse engine, behind a pool of clients."""

import logging
import queue
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, chdir, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from butfor.server.store import encrypted_disk, frozen_parts, schema
from butfor.server.store.arrival_clock import Fence
from butfor.server.store.cipher import Cipher
from butfor.server.store.engine import (
    CANCEL,
    SESSION_SETTINGS,
    Engine,
    Parameters,
    holds_lost_spans,
    require_room_to_alter,
)
from butfor.server.store.errors import StoreUnavailableError, UnusableFolderError
from butfor.server.store.folder import DataFolder, DiskUse
from butfor.server.store.torn_writes import CHECK_SECONDS, TornWrites
from butfor.server.store.write_gate import WriteGate

if TYPE_CHECKING:
    from clickhouse_connect.driver import Client

logger = logging.getLogger(__name__)

_OURS = f"database = '{schema.DATABASE}'"
# Where a file system cannot say that a read would wait, the default hands each one to another thread.
_SETTINGS = SESSION_SETTINGS | {"local_filesystem_read_method": "pread"}


@contextmanager
def _without_pyarrow() -> Iterator[None]:
    """chdb imports it if it can, for formats that we do not use. That takes 45 MiB."""
    is_hidden = sys.modules.setdefault("pyarrow", None) is None  # type: ignore[arg-type]
    try:
        yield
    finally:
        if is_hidden:
            del sys.modules["pyarrow"]


def _end_alterations(client: "Client") -> None:
    """Takes their statements off the disk. One that a crash cut short would else go on unwatched."""
    client.command(f"KILL MUTATION WHERE {_OURS}")
    while client.raw_query(f"SELECT 1 FROM system.merges WHERE is_mutation AND {_OURS}", fmt="TSV"):
        time.sleep(0.05)


class EmbeddedEngine(Engine):
    def __init__(self, folder: DataFolder, cipher: Cipher) -> None:
        self._folder = folder
        self._is_encrypted = cipher.is_on
        self._config = Path(__file__).with_name("engine.xml")
        self._idle: queue.LifoQueue[Client] = queue.LifoQueue()
        # Every insert passes through a temporary file, which must not outlive a crash elsewhere on the disk.
        tempfile.tempdir = str(folder.scratch)
        try:
            # On import the engine reads whatever config.xml lies in the working directory.
            with chdir(folder.scratch), _without_pyarrow(), ExitStack() as stack:
                if cipher.is_on:
                    with_keys = encrypted_disk.configuration(self._config, folder, cipher.engine_keys)
                    self._config = stack.enter_context(with_keys)
                client = self._connect(database=None)
                client.command(f"CREATE DATABASE IF NOT EXISTS {schema.DATABASE} ENGINE = Atomic")
                client.database = schema.DATABASE
                schema.create(client.command)
            _end_alterations(client)
            self._torn_writes = TornWrites(client)
            self.version = str(client.server_version)
        except Exception as error:
            raise UnusableFolderError(f"The span store in {folder.engine} does not open: {error}") from error
        self._idle.put(client)
        self._altering = threading.Lock()
        self._gate = WriteGate()
        self._closing = threading.Event()
        self._watcher = threading.Thread(target=self._watch_merges, name="butfor-disk-watch", daemon=True)
        self._watcher.start()

    def _watch_merges(self) -> None:
        checked: list[int] = []
        while not self._closing.wait(CHECK_SECONDS):
            try:
                if (changed := self._torn_writes.folders_changed_at()) != checked:
                    with self._client() as client:
                        self._torn_writes.mend(client)
                    checked = changed
            except (StoreUnavailableError, OSError) as error:
                logger.warning("The span store could not check its files. %s.", error)

    def _connect(self, database: str | None) -> "Client":
        from clickhouse_connect import get_client

        return get_client(
            interface="chdb",
            path=str(self._folder.engine),
            database=database,
            settings=_SETTINGS | (encrypted_disk.NEVER_SPILL if self._is_encrypted else {}),
            chdb_options={"config-file": str(self._config)},
        )

    @contextmanager
    def _client(self) -> Iterator["Client"]:
        from clickhouse_connect.driver.exceptions import ClickHouseError

        try:
            try:
                client = self._idle.get_nowait()
            except queue.Empty:
                client = self._connect(schema.DATABASE)
            try:
                yield client
            finally:
                self._idle.put(client)
        except ClickHouseError as error:
            # The engine's own message may quote stored values, so no reply and no log holds it.
            raise StoreUnavailableError(f"The span store failed: {getattr(error, 'name', None)}") from error
        except OSError as error:
            raise StoreUnavailableError(f"The span store failed: {error.strerror}") from error

    def rows(self, sql: str, parameters: Parameters, label: str = "") -> Sequence[Sequence[Any]]:
        settings = {"log_comment": label} if label else None
        with self._client() as client:
            mended = self._torn_writes.mended_failures
            try:
                return client.query(sql, dict(parameters), settings).result_rows
            except Exception:
                self._torn_writes.mend(client)
                if self._torn_writes.mended_failures == mended:
                    raise
            return client.query(sql, dict(parameters), settings).result_rows

    def native(self, sql: str) -> bytes:
        """The answer in the format `Native`, which another ClickHouse takes in without any change."""
        with self._client() as client:
            return client.raw_query(sql, fmt="Native")

    def cancel(self, label: str) -> None:
        with self._client() as client:
            client.command(CANCEL, {"label": label})

    def command(self, sql: str, parameters: Parameters, settings: Parameters | None = None) -> None:
        with self._gate.passing(), self._client() as client:
            failures = self._torn_writes.mended_failures
            client.command(sql, dict(parameters), settings=dict(settings or {}))
            self._require_whole_writes(client, failures)

    def alter(self, table: str, commands: Sequence[str], parameters: Parameters) -> None:
        with self._altering:
            sizes = "SELECT max(bytes_on_disk) FROM system.parts WHERE active AND table = {table:String}"
            require_room_to_alter(self.rows(sizes, {"table": table})[0][0], self.free_bytes())
            try:
                settings = {"mutations_sync": 1, "max_execution_time": 0, "max_ast_elements": 0}
                self.command(f"ALTER TABLE {table} {', '.join(commands)}", parameters, settings)
            finally:
                with self._client() as client:
                    _end_alterations(client)

    def is_altering(self, table: str) -> bool:
        sql = f"SELECT 1 FROM system.mutations WHERE {_OURS} AND table = {{table:String}} AND NOT is_done"
        return bool(self.rows(sql, {"table": table}))

    def await_alterations(self) -> None:
        with self._altering:
            pass

    def replaced_parts(self) -> list[str]:
        tables = self.rows(f"SELECT data_paths FROM system.tables WHERE {_OURS}", {})
        folders = [Path(folder) for (disks,) in tables for folder in disks]
        present = [path for folder in folders for path in folder.iterdir() if path.is_dir()]
        active = self.rows(f"SELECT path FROM system.parts WHERE active AND {_OURS}", {})
        in_use = {Path(path) for (path,) in active}
        return [str(path) for path in present if path not in in_use and path.name != "detached"]

    def still_there(self, parts: Sequence[str]) -> bool:
        """The engine renames a part before it deletes its files."""
        paths = map(Path, parts)
        return any(path.exists() or path.with_name(f"delete_tmp_{path.name}").exists() for path in paths)

    def hasten_cleanup(self) -> None:
        self.command("SYSTEM START CLEANUP", {})

    def forget_cached(self) -> None:
        self.command("SYSTEM DROP TEXT INDEX CACHES", {})

    def insert(
        self, table: str, columns: Sequence[str], json_rows: bytes, fence: Fence | None = None
    ) -> None:
        with self._gate.passing(), self._client() as client:
            failures = self._torn_writes.mended_failures
            if self._is_encrypted:
                encrypted_disk.insert_from_memory(client, table, columns, json_rows)
            else:
                client.raw_insert(table, columns, json_rows, fmt="JSONCompactEachRow")
            self._require_whole_writes(client, failures)

    def between_inserts(self, table: str, project: str) -> AbstractContextManager[object]:
        return nullcontext()  # an insert into a derived table is one part

    @contextmanager
    def standing_still(self) -> Iterator[None]:
        """No table gains or loses a row meanwhile. Ingest does not wait while an alteration ends."""
        with self._altering, self._gate.shut():
            yield

    def freeze(self, target: Path) -> dict[str, int]:
        """While standing still. Gives the number of rows in each table."""
        with self._client() as client:
            failures = self._torn_writes.mended_failures
            rows = frozen_parts.freeze(client, self._folder, target)
            self._require_whole_writes(client, failures)
            return rows

    def _require_whole_writes(self, client: "Client", failures_before: int) -> None:
        if self._torn_writes.failures(client) != failures_before:
            self._torn_writes.mend(client)
            raise StoreUnavailableError("The span store failed: a write to the disk was cut short")

    def encrypt_stored(self) -> None:
        with self._client() as client:
            failures = self._torn_writes.mended_failures
            encrypted_disk.move_plain_parts(client, self._folder)
            self._require_whole_writes(client, failures)

    def _detached(self) -> Sequence[Sequence[str]]:
        return self.rows(f"SELECT table, name FROM system.detached_parts WHERE {_OURS}", {})

    def detached_parts(self) -> list[str]:
        return [name for table, name in self._detached() if holds_lost_spans(table, name)]

    def drop_spare_copies(self) -> None:
        for table, name in self._detached():
            if not holds_lost_spans(table, name):
                drop = f"ALTER TABLE {table} DROP DETACHED PART %(name)s"
                self.command(drop, {"name": name}, {"allow_drop_detached": 1})

    def check(self) -> None:
        """It is part of this process."""

    def free_bytes(self) -> int:
        return self._folder.free_bytes()

    def disk_use(self) -> DiskUse:
        return self._folder.disk_use()

    def close(self) -> None:
        self._closing.set()
        self._watcher.join()
        while not self._idle.empty():
            self._idle.get().close()
