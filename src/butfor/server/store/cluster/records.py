"""The record store of a cluster, in PostgreSQL."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from psycopg.pq import TransactionStatus
from sqlalchemy import Connection, create_engine, event
from sqlalchemy.exc import DBAPIError

from butfor.server.store.cipher import Cipher
from butfor.server.store.cluster import dialect
from butfor.server.store.cluster.postgres import connection_options, without_values
from butfor.server.store.errors import StoreUnavailableError, UnusableFolderError
from butfor.server.store.peers import Peers
from butfor.server.store.records import Records, prepare
from butfor.server.store.sealed import CIPHERS

WRITERS_LOCK = 1

_PATIENCE_SECONDS = 10
_IDLE_CONNECTIONS = 10
_CHANGED = "changed tables"

# A process that hangs while it writes loses its connection, so that the others can go on.
_BEGIN_WRITING = (
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '60s'; "
    f"SET LOCAL lock_timeout = '{_PATIENCE_SECONDS}s'; SELECT pg_advisory_xact_lock({WRITERS_LOCK})"
)
# It waits for as long as another process migrates.
_BEGIN_PREPARING = (
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = 0; SET LOCAL statement_timeout = 0; "
    f"SELECT pg_advisory_xact_lock({WRITERS_LOCK})"
)
# The server, for its part, notices a process that has vanished, and frees its locks.
_SESSION = (
    "SET standard_conforming_strings = on; SET extra_float_digits = 1; SET jit = off; "
    "SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 5; "
    "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"
)


def _note_change(connection: Connection, cursor: Any, _: str, __: Any, context: Any, ___: bool) -> None:
    """No foreign key cascades, so a statement changes only its own table."""
    if (context.isinsert or context.isupdate or context.isdelete) and cursor.rowcount:
        connection.info.setdefault(_CHANGED, set()).add(context.compiled.statement.table.name)


class PostgresRecords(Records):
    def __init__(self, url: str, cipher: Cipher, peers: Peers) -> None:
        self.peers = peers
        self._url = url
        self._writing = threading.Lock()  # so that writers wait without a connection each
        self._engine = create_engine(
            dialect.URL,
            isolation_level="AUTOCOMMIT",
            pool_size=_IDLE_CONNECTIONS,
            max_overflow=-1,
            pool_pre_ping=True,
            pool_use_lifo=True,
            hide_parameters=True,
        )
        CIPHERS[self._engine.dialect] = cipher
        event.listen(self._engine, "do_connect", self._connect)
        event.listen(self._engine, "after_cursor_execute", _note_change)
        try:
            with self.reading() as connection:
                connection.exec_driver_sql(_BEGIN_PREPARING)
                self._prepare(connection)
                connection.commit()
        except StoreUnavailableError as error:
            raise UnusableFolderError(f"PostgreSQL's database does not open. {error}") from error

    def _connect(self, ours: dialect.RecordsDialect, _: object, __: object, options: dict[str, Any]) -> Any:
        connection = ours.connect(**options | connection_options(self._url, self.peers.id))
        connection.execute(_SESSION)
        return connection

    def _prepare(self, connection: Connection) -> None:
        if (encoding := connection.exec_driver_sql("SHOW server_encoding").scalar()) != "UTF8":
            raise UnusableFolderError(f"PostgreSQL's database has the encoding {encoding}. It needs UTF8.")
        prepare(connection)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except DBAPIError as error:
            # The driver's error quotes stored values, so it is kept out of the log too.
            raise StoreUnavailableError(f"The record store failed: {without_values(error.orig)}") from None

    @contextmanager
    def reading_one_moment(self) -> Iterator[Connection]:
        with self.reading() as connection:
            connection.exec_driver_sql("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        if not self._writing.acquire(timeout=_PATIENCE_SECONDS):
            raise StoreUnavailableError("The record store is too busy")
        try:
            with self.reading() as connection:
                connection.exec_driver_sql(_BEGIN_WRITING)
                changed = connection.info[_CHANGED] = set[str]()
                yield connection
                _require_whole(connection)
                after_commit = self.peers.before_commit(connection, frozenset(changed))
                connection.commit()
        finally:
            self._writing.release()
        after_commit()

    def as_they_are_now(self) -> AbstractContextManager[Callable[[Path], None]]:  # type: ignore[override]
        raise StoreUnavailableError("The records of a cluster are backed up with PostgreSQL's own tools")

    def purge(self) -> None:
        """Frees the space of deleted rows. Their bytes stay until it is used again."""
        with self.reading() as connection:
            connection.exec_driver_sql("VACUUM (SKIP_LOCKED)")

    def empty_log(self) -> None:
        """PostgreSQL alone decides when its log is overwritten."""


def _require_whole(connection: Connection) -> None:
    """PostgreSQL answers the commit of a failed transaction with a rollback, and no error."""
    driver: Any = connection.connection.driver_connection
    if driver.info.transaction_status != TransactionStatus.INTRANS:
        raise StoreUnavailableError("The record store failed in the middle of a transaction")
