"""The record store of a cluster, in PostgreSQL."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from psycopg.pq import TransactionStatus
from sqlalchemy import Connection, Engine, event, text

from butfor.server.store import tables
from butfor.server.store.cipher import Cipher
from butfor.server.store.cluster.dialect import records_engine
from butfor.server.store.cluster.postgres import connect, failing_as_unavailable
from butfor.server.store.errors import StoreUnavailableError, UnusableFolderError
from butfor.server.store.peers import Peers
from butfor.server.store.records import Records, prepare
from butfor.server.store.sealed import CIPHERS

WRITERS_LOCK = 1

_PATIENCE_SECONDS = 10
_PAUSE_SECONDS = 0.01

# A process that hangs while it writes loses its connection, so that the others can go on.
_BEGIN_WRITING = (
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '60s'; "
    f"SET LOCAL lock_timeout = '{_PATIENCE_SECONDS}s'; SELECT pg_advisory_xact_lock({WRITERS_LOCK})"
)
# It waits for as long as another process migrates.
BEGIN_PREPARING = (
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = 0; SET LOCAL statement_timeout = 0; "
    f"SELECT pg_advisory_xact_lock({WRITERS_LOCK})"
)
_SAMPLED_BYTES = text("""
    SELECT attrelid::regclass::text, quote_ident(attname) FROM pg_attribute
    WHERE attrelid IN (SELECT to_regclass(name) FROM unnest(CAST(:tables AS text[])) name)
        AND atttypid = 'bytea'::regtype AND attstattarget IS DISTINCT FROM 0""")


class _Writer(Connection):
    """A connection that tells the peers of each commit. `turn` lets a process's writers wait without one."""

    def __init__(self, engine: Engine, peers: Peers, turn: "_Turn") -> None:
        super().__init__(engine)
        self._peers = peers
        self.turn = turn
        self.changed: set[str] = set()

    def commit(self) -> None:
        driver: Any = self.connection.driver_connection
        if driver.info.transaction_status == TransactionStatus.INERROR:  # a commit would quietly roll back
            raise StoreUnavailableError("The record store failed in the middle of a transaction")
        if driver.info.transaction_status == TransactionStatus.INTRANS:
            self._peers.before_commit(self, frozenset(self.changed))
        super().commit()
        self.changed.clear()


class _Turn:
    def __init__(self, lock: threading.Lock) -> None:
        self._lock = lock
        self._is_held = False

    def take(self) -> None:
        self._is_held = self._lock.acquire(timeout=_PATIENCE_SECONDS)
        if not self._is_held:
            raise StoreUnavailableError("The record store is too busy")

    def leave(self) -> None:
        if self._is_held:
            self._is_held = False
            self._lock.release()


def _note_change(connection: Connection, cursor: Any, _: str, __: Any, context: Any, ___: bool) -> None:
    """No foreign key cascades, so a statement changes only its own table."""
    if isinstance(connection, _Writer) and context.is_crud and cursor.rowcount:
        connection.changed.add(context.compiled.statement.table.name)


class PostgresRecords(Records):
    def __init__(self, url: str, cipher: Cipher, peers: Peers) -> None:
        self.peers = peers
        self._writing = threading.Lock()
        self._engine = records_engine(lambda: connect(url, peers.id))
        CIPHERS[self._engine.dialect] = cipher
        event.listen(self._engine, "after_cursor_execute", _note_change)
        try:
            with self.reading() as connection:
                connection.exec_driver_sql(BEGIN_PREPARING)
                _prepare(connection)
                connection.commit()
        except StoreUnavailableError as error:
            raise UnusableFolderError(f"PostgreSQL's database does not open. {error}") from error

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with failing_as_unavailable(), self._engine.connect() as connection:
            yield connection

    @contextmanager
    def reading_one_moment(self) -> Iterator[Connection]:
        with self.reading() as connection:
            connection.exec_driver_sql("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        (turn := _Turn(self._writing)).take()
        try:
            with failing_as_unavailable(), _Writer(self._engine, self.peers, turn) as connection:
                connection.exec_driver_sql(_BEGIN_WRITING)
                yield connection
                connection.commit()
        finally:
            turn.leave()

    def give_way(self, connection: Connection) -> None:
        assert isinstance(connection, _Writer)
        connection.commit()
        connection.turn.leave()
        time.sleep(_PAUSE_SECONDS)
        connection.turn.take()
        connection.exec_driver_sql(_BEGIN_WRITING)

    def as_they_are_now(self) -> AbstractContextManager[Callable[[Path], None]]:  # type: ignore[override]
        raise StoreUnavailableError("The records of a cluster are backed up with PostgreSQL's own tools")

    def purge(self) -> None:
        """Frees the space of deleted rows. Their bytes stay until it is used again."""
        with self.reading() as connection:
            names = map(connection.dialect.identifier_preparer.format_table, tables.metadata.sorted_tables)
            connection.exec_driver_sql(f"VACUUM (SKIP_LOCKED, TRUNCATE false) {', '.join(names)}")

    def empty_log(self) -> None:
        """PostgreSQL alone decides when its log is overwritten."""


def _prepare(connection: Connection) -> None:
    if (encoding := connection.exec_driver_sql("SHOW server_encoding").scalar()) != "UTF8":
        raise UnusableFolderError(f"PostgreSQL's database has the encoding {encoding}. It needs UTF8.")
    prepare(connection)
    # The planner's statistics hold sample values, which would outlive an erasure.
    for table, column in connection.execute(_SAMPLED_BYTES, {"tables": list(tables.metadata.tables)}).all():
        connection.exec_driver_sql(f"ALTER TABLE {table} ALTER COLUMN {column} SET STATISTICS 0")
