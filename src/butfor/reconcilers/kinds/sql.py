"""A query with bound parameters, in a transaction that is read-only and never committed."""

import json
import math
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

import re2
from pydantic import AfterValidator, Field
from sqlalchemy import URL, Connection, NullPool, TextClause, bindparam, create_engine, make_url, text
from sqlalchemy.exc import ArgumentError, NoSuchModuleError, StatementError

from butfor.reconcilers.errors import SourceError
from butfor.reconcilers.records import Found, collect
from butfor.reconcilers.source import Lookup, Source, SourceSettings
from butfor.reconcilers.templates import ROOTS, check_template, fill
from butfor.reconcilers.work import MAX_RECORDS

_READS = re2.compile(r"(?is)(?:\s|\(|--[^\n]*|/\*.*?\*/)*(?:select|with)\b")
_QUOTES_AND_COMMENTS = re2.compile(r"""(?s)'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/""")
_IN_LIST = re2.compile(r"(?i)\bin\s+:(\w+)")
_QUOTED_PARAMETER = re2.compile(r"'%?:(\w+)%?'")
_PLACEHOLDER = re2.compile(r"\{\s*(?:" + "|".join(ROOTS) + r")\b[^{}]*\}")

# What makes the transaction read-only and gives it a limit in milliseconds, by dialect.
_GUARDS = {
    "sqlite": ("PRAGMA query_only = ON",),
    "postgresql": ("SET TRANSACTION READ ONLY", "SET LOCAL statement_timeout = {limit}"),
    "mysql": ("SET SESSION max_execution_time = {limit}", "START TRANSACTION READ ONLY"),
    "mariadb": ("SET SESSION max_statement_time = {limit} / 1000", "START TRANSACTION READ ONLY"),
    "oracle": ("SET TRANSACTION READ ONLY",),
}


def _check_query(query: str) -> str:
    if not _READS.match(query):
        raise ValueError("it must start with SELECT or WITH")
    if _PLACEHOLDER.search(query):
        raise ValueError("a value is never pasted into a query. Write :name, and give it under `parameters`")
    if quoted := _QUOTED_PARAMETER.search(query):
        raise ValueError(f"write :{quoted.group(1)} without quotes")
    query = query.strip().removesuffix(";")
    if ";" in _QUOTES_AND_COMMENTS.sub("", query):
        raise ValueError("it must be one statement")
    return query


class SqlSettings(SourceSettings):
    url: str


class SqlLookup(Lookup):
    query: Annotated[str, AfterValidator(_check_query)]
    parameters: Annotated[dict[str, Any], AfterValidator(check_template)] = Field(default_factory=dict)

    def templates(self) -> dict[str, Any]:
        """A parameter that the file does not give is the argument of that name."""
        names = text(self.query).compile().params
        if unused := self.parameters.keys() - names.keys():
            raise ValueError(f"the query has no :{min(unused)}, which `parameters` gives")
        return {name: self.parameters.get(name, f"{{arguments.{name}}}") for name in names}

    def lists(self) -> set[str]:
        return set(_IN_LIST.findall(self.query))

    def statement(self) -> TextClause:
        return text(self.query).bindparams(*(bindparam(name, expanding=True) for name in self.lists()))


def _sqlite_file(url: URL, folder: Path) -> Path:
    if url.host or url.port or url.username:
        raise ValueError("url needs three slashes, as in sqlite:///shop.db, or four before an absolute path")
    return (folder / Path((url.database or "").removeprefix("file:")).expanduser()).resolve()


def _opened_read_only(url: URL, file: Path) -> URL:
    """Otherwise SQLite would make a missing file."""
    return url.set(database=f"file:{quote(file.as_posix())}").update_query_dict({"mode": "ro", "uri": "true"})


def _bound(name: str, value: Any, is_list: bool) -> Any:
    if is_list:
        return value if isinstance(value, list) else [value]
    if isinstance(value, list):
        raise SourceError(f"the value for :{name} is a list. Write `IN :{name}`")
    return json.dumps(value) if isinstance(value, dict) else value


class SqlSource(Source[SqlSettings, SqlLookup]):
    settings_type, lookup_type = SqlSettings, SqlLookup

    def __init__(self, name: str, settings: SqlSettings, folder: Path) -> None:
        super().__init__(name, settings, folder)
        address = self.credentials.expand_url(settings.url)
        try:
            url = make_url(address)
        except (ArgumentError, ValueError):
            raise ValueError("url is not a database URL, such as postgresql://host/database") from None
        if url.drivername in ("postgres", "postgresql"):
            url = url.set(drivername="postgresql+psycopg")
        options: dict[str, Any] = {"pool_pre_ping": True, "pool_recycle": 300}
        self._file = _sqlite_file(url, folder) if url.get_backend_name() == "sqlite" else None
        if self._file:
            url = _opened_read_only(url, self._file)
            options = {"poolclass": NullPool, "connect_args": {"timeout": settings.timeout}}
        elif url.drivername.startswith("postgresql+psycopg"):
            options["connect_args"] = {"connect_timeout": math.ceil(settings.timeout)}
        try:
            self._engine = create_engine(url, hide_parameters=True, **options)
        except NoSuchModuleError:
            raise ValueError("SQLAlchemy has no dialect for the scheme of url") from None
        except ImportError as error:
            package = "psycopg[binary]" if error.name == "psycopg" else error.name
            raise ValueError(f"the driver for url is not installed. Install {package}") from None

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:  # leaving it rolls back
                dialect, seconds = connection.dialect, self.settings.timeout
                for guard in _GUARDS.get(
                    "mariadb" if getattr(dialect, "is_mariadb", 0) else dialect.name, ()
                ):
                    connection.exec_driver_sql(guard.format(limit=math.ceil(seconds * 1000)))
                if dialect.name == "sqlite":
                    driver: Any = connection.connection.driver_connection
                    until = time.monotonic() + seconds
                    driver.set_progress_handler(lambda: time.monotonic() > until, 10_000)
                yield connection
        except StatementError as error:
            raise SourceError(str(error.orig)) from None

    def _run(self, lookup: SqlLookup, parameters: Mapping[str, Any]) -> tuple[list[str], Found]:
        lists = lookup.lists()
        bound = {name: _bound(name, value, name in lists) for name, value in parameters.items()}
        streamed = {"stream_results": True, "max_row_buffer": MAX_RECORDS + 1}
        with (
            self._transaction() as connection,
            connection.execute(lookup.statement(), bound, execution_options=streamed) as result,
        ):
            if len(set(columns := result.keys())) < len(columns):
                raise SourceError("two columns of the query have the same name. Rename one with AS")
            return list(columns), collect(result.mappings())

    def read(self, lookup: SqlLookup, values: Mapping[str, Any]) -> Found:
        return self._run(lookup, fill(lookup.templates(), values))[1]

    def probe(self, lookup: SqlLookup) -> str:
        if self._file and not self._file.is_file():
            raise SourceError(f"there is no file {self._file}")
        columns, _ = self._run(lookup, dict.fromkeys(parameters := lookup.templates()))
        return f"the query takes {', '.join(parameters)} and returns {', '.join(columns)}"

    def close(self) -> None:
        self._engine.dispose()


SOURCE = SqlSource
