"""The record store: what people set and what jobs remember, in SQLite or, on a cluster, PostgreSQL."""

import secrets
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from time import sleep
from typing import Any

from sqlalchemy import (
    URL,
    Connection,
    Row,
    Select,
    Table,
    bindparam,
    create_engine,
    event,
    inspect,
    select,
    text,
)
from sqlalchemy.exc import DBAPIError

from butfor.server.model.scope import Scope
from butfor.server.store import tables
from butfor.server.store.cipher import Cipher
from butfor.server.store.errors import StoreUnavailableError, UnusableFolderError
from butfor.server.store.formats import REVISION, require_revision
from butfor.server.store.peers import Peers
from butfor.server.store.sealed import CIPHERS, seal_again
from butfor.server.store.upserts import insert

DEFAULT_PROJECT = "default"
MIGRATIONS = "butfor.server.store:migrations"

_PAUSE_SECONDS = 0.11  # a writer that waits for SQLite tries again every 0.1 s


@dataclass(frozen=True, slots=True)
class InstallationKey:
    id: str
    secret: bytes


@cache
def _rows_of_a_project(table: Table) -> Select[Any]:
    """Building a statement, and finding its compiled form, takes longer than running it."""
    return select(table).where(table.c.project == bindparam("of_project")).order_by(*table.primary_key)


@cache
def _any_row_of_a_project(table: Table) -> Select[Any]:
    return select(table.c.project).where(table.c.project == bindparam("of_project")).limit(1)


def _configure(connection: Any, _: object) -> None:
    connection.isolation_level = None  # the driver's own transactions leave out DDL
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
        connection.execute(f"PRAGMA {pragma}")


def migrate(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", MIGRATIONS)
    command.upgrade(config, "head")


def _bring_up_to_date(connection: Connection) -> None:
    """Alembic takes half a second to import, so it runs only when there is something to migrate."""
    if not inspect(connection).has_table("alembic_version"):
        tables.metadata.create_all(connection)
        connection.execute(
            text("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)")
        )
        connection.execute(text("INSERT INTO alembic_version VALUES (:revision)"), {"revision": REVISION})
    elif (found := connection.scalar(text("SELECT version_num FROM alembic_version"))) != REVISION:
        require_revision("The record store", found)
        migrate(connection)


def prepare(connection: Connection) -> None:
    _bring_up_to_date(connection)
    default = {"id": DEFAULT_PROJECT, "name": "Default", "created_ns": time.time_ns()}
    connection.execute(insert(tables.projects).values(default).on_conflict_do_nothing())


class Records:
    """In SQLite. `cluster.records.PostgresRecords` keeps the same promises."""

    def __init__(self, path: Path, cipher: Cipher) -> None:
        self.peers = Peers()
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)), max_overflow=-1, hide_parameters=True
        )
        CIPHERS[self._engine.dialect] = cipher
        event.listen(self._engine, "connect", _configure)
        try:
            with self.writing() as connection:
                prepare(connection)
        except StoreUnavailableError as error:
            raise UnusableFolderError(f"{path} does not open. {error}") from error

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Each statement sees what has been committed by then."""
        try:
            with self._engine.connect() as connection:
                yield connection
        except DBAPIError as error:
            raise StoreUnavailableError(f"The record store failed: {error.orig}") from error

    @contextmanager
    def reading_one_moment(self) -> Iterator[Connection]:
        """Every statement sees what the first one saw."""
        with self.reading() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """One transaction, and the only one that writes. It cannot go on after a statement has failed."""
        with self.reading() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    def give_way(self, connection: Connection) -> None:
        """Within `writing`: commit, let the writers that wait go first, and begin another transaction."""
        connection.commit()
        sleep(_PAUSE_SECONDS)
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    @contextmanager
    def as_they_are_now(self) -> Iterator[Callable[[Path], None]]:
        """Gives a function that copies the store to a file, less whatever has been written since."""
        with self.reading_one_moment() as connection:
            connection.execute(select(tables.projects.c.id)).all()  # the first read fixes what is seen
            source: Any = connection.connection.driver_connection

            def copy(path: Path) -> None:
                try:
                    with closing(sqlite3.connect(path)) as target:
                        target.execute("PRAGMA synchronous = OFF")
                        source.backup(target)
                except sqlite3.Error as error:
                    raise StoreUnavailableError(f"The record store could not be copied: {error}") from error

            yield copy

    def rows(self, scope: Scope, table: Table, *conditions: Any) -> Sequence[Row[Any]]:
        every = _rows_of_a_project(table)
        with self.reading() as connection:
            chosen = every.where(*conditions) if conditions else every
            return connection.execute(chosen, {"of_project": scope.project}).all()

    def has_rows(self, scope: Scope, table: Table) -> bool:
        """Cheap enough for every turn of a job."""
        with self.reading() as connection:
            return bool(
                connection.execute(_any_row_of_a_project(table), {"of_project": scope.project}).first()
            )

    def put(self, scope: Scope, table: Table, values: Mapping[str, Any]) -> None:
        statement = insert(table).values({**values, "project": scope.project})
        with self.writing() as connection:
            connection.execute(statement.on_conflict_do_update(index_elements=table.primary_key, set_=values))

    def delete(self, scope: Scope, table: Table, *conditions: Any) -> bool:
        with self.writing() as connection:
            statement = table.delete().where(table.c.project == scope.project, *conditions)
            return bool(connection.execute(statement).rowcount)

    def project_ids(self) -> Sequence[str]:
        with self.reading() as connection:
            real = select(tables.projects.c.id).where(tables.projects.c.sandbox_of.is_(None))
            return connection.scalars(real.order_by(tables.projects.c.created_ns)).all()

    def installation_key(self, purpose: str) -> InstallationKey:
        """A secret made for this installation when it is first asked for."""
        keys = tables.installation_keys
        fresh = {"purpose": purpose, "id": secrets.token_hex(4), "secret": secrets.token_bytes(32)}
        with self.writing() as connection:
            connection.execute(insert(keys).values(fresh).on_conflict_do_nothing())
            found = connection.execute(select(keys.c.id, keys.c.secret).where(keys.c.purpose == purpose))
            return InstallationKey(*found.one())

    def encrypt_stored(self) -> None:
        with self.writing() as connection:
            seal_again(connection, tables.metadata)
        self.purge()

    def purge(self) -> None:
        """Write the file anew: a row that moved between pages left a copy that `secure_delete` misses."""
        with self.reading() as connection:
            connection.exec_driver_sql("VACUUM")
        self.empty_log()

    def empty_log(self) -> None:
        """The write-ahead log still holds what was deleted."""
        with self.reading() as connection:
            is_blocked, *_ = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()
        if is_blocked:
            raise StoreUnavailableError("The record store is too busy to empty its log")

    def close(self) -> None:
        self._engine.dispose()
