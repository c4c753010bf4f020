"""The tables through which processes agree, and connections to them. They are in PostgreSQL alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec
import psycopg
from sqlalchemy.pool import QueuePool

from butfor.server.store import formats
from butfor.server.store.cluster.postgres import connect, failing_as_unavailable
from butfor.server.store.errors import StoreUnavailableError, UnusableFolderError

Session = psycopg.Connection[tuple[Any, ...]]

# By the database's clock, the only one that every process can read.
NOW_NS = "(extract(epoch FROM clock_timestamp()) * 1000000)::bigint * 1000"

_IDLE_CONNECTIONS = 6
_CREATING_LOCK = 2
_TABLES = """
CREATE TABLE IF NOT EXISTS cluster_topics (name text PRIMARY KEY, changes bigint NOT NULL);
CREATE TABLE IF NOT EXISTS cluster_clocks (name text PRIMARY KEY, given_ns bigint NOT NULL);
INSERT INTO cluster_clocks VALUES ('arrivals', 0), ('versions', 0) ON CONFLICT DO NOTHING;
CREATE UNLOGGED TABLE IF NOT EXISTS cluster_processes (
    id text PRIMARY KEY,
    seen_at timestamptz NOT NULL,
    is_worker boolean NOT NULL,
    barriers_passed jsonb NOT NULL,
    reports bytea NOT NULL
);
CREATE TABLE IF NOT EXISTS cluster_commits (
    first_ns bigint PRIMARY KEY,
    process text NOT NULL,
    begin_by_ns bigint NOT NULL,
    last_arrivals jsonb NOT NULL,
    is_over boolean NOT NULL DEFAULT false
);
CREATE TABLE IF NOT EXISTS cluster_arrivals (project text PRIMARY KEY, committed_ns bigint NOT NULL);
CREATE TABLE IF NOT EXISTS cluster_facts (name text PRIMARY KEY, value bytea NOT NULL);
"""
_STAMP = """
INSERT INTO cluster_facts VALUES ('format', %s) ON CONFLICT (name) DO UPDATE SET value = excluded.value
"""


def _require_readable(session: Session) -> None:
    """The stamp in PostgreSQL stands for all three stores."""

    def rows(table: str, sql: str) -> list[tuple[Any, ...]]:
        is_there = session.execute("SELECT 1 WHERE to_regclass(%s) IS NOT NULL", [table]).fetchall()
        return session.execute(sql).fetchall() if is_there else []

    writer = ""
    for (text,) in rows("cluster_facts", "SELECT value FROM cluster_facts WHERE name = 'format'"):
        try:
            stamp = msgspec.json.decode(text, type=formats.Stamp)
        except ValueError:
            raise UnusableFolderError("The row `format` of cluster_facts in PostgreSQL is damaged.") from None
        formats.require_format("The cluster", stamp)
        writer = stamp.version
    for (revision,) in rows("alembic_version", "SELECT version_num FROM alembic_version"):
        formats.require_revision("The record store in PostgreSQL", revision, writer)


class Coordination:
    def __init__(self, url: str, process_id: str) -> None:
        self.process_id = process_id
        self._url = url
        self._pool = QueuePool(
            self.new_session, _IDLE_CONNECTIONS, max_overflow=-1, use_lifo=True, reset_on_return=None
        )
        try:
            with self.transaction() as session:
                session.execute("SELECT pg_advisory_xact_lock(%s)", [_CREATING_LOCK])
                _require_readable(session)
                session.execute(_TABLES)
                session.execute(_STAMP, [msgspec.json.encode(formats.our_stamp())])
        except StoreUnavailableError as error:
            raise UnusableFolderError(f"PostgreSQL's database does not open. {error}") from error

    def new_session(self) -> Any:
        return connect(self._url, self.process_id)

    @contextmanager
    def session(self) -> Iterator[Session]:
        """Each statement commits by itself."""
        with failing_as_unavailable():
            lent: Any = self._pool.connect()
            try:
                yield lent.driver_connection
            finally:
                if lent.driver_connection.closed:
                    lent.invalidate()
                    self.close_idle()  # which have most likely been cut off too
                lent.close()

    @contextmanager
    def transaction(self) -> Iterator[Session]:
        with self.session() as session, session.transaction():
            yield session

    def rows(self, sql: str, *values: object) -> list[tuple[Any, ...]]:
        with self.session() as session:
            return session.execute(sql, values).fetchall()

    def fact(self, name: str) -> bytes | None:
        found = self.rows("SELECT value FROM cluster_facts WHERE name = %s", name)
        return found[0][0] if found else None

    def set_fact(self, name: str, value: bytes | None) -> None:
        with self.transaction() as session:
            session.execute("DELETE FROM cluster_facts WHERE name = %s", [name])
            if value is not None:
                session.execute("INSERT INTO cluster_facts VALUES (%s, %s)", [name, value])

    def close_idle(self) -> None:
        self._pool.dispose()
