"""Makes PostgreSQL give SQLite's answers, so that each statement on the records is written once."""

import re
import select
from collections.abc import Callable
from typing import Any, ClassVar

from psycopg import ClientCursor
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.types.string import TextLoader
from sqlalchemy import JSON, BigInteger, Boolean, Dialect, Engine, Integer, LargeBinary, String, create_engine
from sqlalchemy.dialects import registry
from sqlalchemy.dialects.postgresql import dml
from sqlalchemy.dialects.postgresql.base import PGDDLCompiler, PGTypeCompiler
from sqlalchemy.dialects.postgresql.psycopg import PGCompiler_psycopg, PGDialect_psycopg

_IDLE_CONNECTIONS = 10
_MAX_PARAMETERS = 65_535
_ESCAPE = re.compile("\x01([\x01\x02])")


def _escaped(text: Any) -> Any:
    """PostgreSQL's text cannot hold NUL. This spelling keeps texts distinct and in their order."""
    return text.replace("\x01", "\x01\x02").replace("\0", "\x01\x01") if isinstance(text, str) else text


def _unescaped(text: Any) -> Any:
    if isinstance(text, str) and "\x01" in text:
        return _ESCAPE.sub(lambda found: chr(ord(found[1]) - 1), text)
    return text


class _Text(String):
    render_bind_cast = True

    def bind_processor(self, dialect: Dialect) -> Callable[[Any], Any]:
        return _escaped

    def result_processor(self, dialect: Dialect, coltype: object) -> Callable[[Any], Any]:
        return _unescaped


class _Number(Loader):
    """A sum of integers is of the type `numeric`, which would come as a `Decimal`."""

    def load(self, data: Buffer) -> int | float:
        digits = bytes(data)
        return float(digits) if b"." in digits else int(digits)


def _set_loaders(connection: Any) -> None:
    connection.adapters.register_loader("numeric", _Number)
    connection.adapters.register_loader("json", TextLoader)  # SQLAlchemy parses it, as it does for SQLite


class _Types(PGTypeCompiler):
    def visit_integer(self, type_: Any, **_: Any) -> str:
        return "BIGINT"

    def visit_small_integer(self, type_: Any, **_: Any) -> str:
        return "BIGINT"

    def visit_JSON(self, type_: Any, **_: Any) -> str:  # noqa: N802
        """The type `json` refuses NaN, and cannot be compared."""
        return "TEXT"


class _Definitions(PGDDLCompiler):
    def get_column_specification(self, column: Any, **options: Any) -> str:
        """Text is ordered by its bytes, whatever the database's language."""
        specification: str = super().get_column_specification(column, **options)  # type: ignore[no-untyped-call]
        return f'{specification} COLLATE "C"' if isinstance(column.type, String) else specification


class _Statements(PGCompiler_psycopg):
    def render_bind_cast(self, type_: Any, dbapi_type: Any, sqltext: str) -> Any:
        """Few functions take a BIGINT. Without a cast, the driver sends the narrowest type that fits."""
        if isinstance(dbapi_type, Integer) and not isinstance(dbapi_type, BigInteger):
            return sqltext
        return super().render_bind_cast(type_, dbapi_type, sqltext)  # type: ignore[no-untyped-call]

    def _on_conflict_target(self, clause: Any, **options: Any) -> Any:
        ours = dml.OnConflictClause(None, clause.inferred_target_elements, clause.inferred_target_whereclause)
        return super()._on_conflict_target(ours, **options)  # type: ignore[no-untyped-call]

    def visit_cast(self, cast: Any, **options: Any) -> Any:
        source = cast.clause.type
        if isinstance(cast.type, LargeBinary) and isinstance(source, String | JSON):
            # A plain cast would read backslashes as escapes.
            text = f"replace({self.process(cast.clause, **options)}, '\\', '\\\\')"
            text = f"replace(replace({text}, chr(1) || chr(1), '\\000'), chr(1) || chr(2), chr(1))"
            return f"decode({text}, 'escape')"
        if isinstance(cast.type, Integer) and isinstance(source, Boolean):
            return f"CAST({self.process(cast.clause, **options)} AS INTEGER)"
        return super().visit_cast(cast, **options)  # type: ignore[no-untyped-call]

    def visit_json_getitem_op_binary(self, binary: Any, operator: Any, _cast: bool = False, **kw: Any) -> str:  # type: ignore[override]
        """One NUL or half a surrogate pair, anywhere in a document, would fail the whole statement."""
        document = f"replace({self.process(binary.left, **kw)}, '\\u0001', '\\u0001\\u0002')"
        document = f"replace({document}, '\\u0000', '\\u0001\\u0001')"
        document = f"regexp_replace({document}, '{_LONE_SURROGATE}', '\\\\ufffd', 'g')"
        member = f"{document}::json ->> {self.process(binary.right, **kw)}"
        return f"CAST({member} AS {self.dialect.type_compiler_instance.process(binary.type)})"


_HIGH, _LOW = r"\\ud[89ab][0-9a-f]{2}", r"\\ud[c-f][0-9a-f]{2}"
_LONE_SURROGATE = f"{_HIGH}(?!{_LOW})|(?<!{_HIGH}){_LOW}"


class RecordsDialect(PGDialect_psycopg):
    supports_statement_cache = True
    supports_native_json_serialization = False
    supports_native_json_deserialization = False
    statement_compiler = _Statements
    ddl_compiler = _Definitions
    type_compiler_cls = _Types
    colspecs: ClassVar[Any] = {**PGDialect_psycopg.colspecs, String: _Text, JSON: JSON}  # type: ignore[misc]

    def on_connect(self) -> Callable[[Any], None]:
        return _set_loaders

    def do_execute(self, cursor: Any, statement: str, parameters: Any, context: Any = None) -> None:
        if len(parameters) > _MAX_PARAMETERS:
            cursor.execute(ClientCursor(cursor.connection).mogrify(statement, parameters))
        else:
            cursor.execute(statement, parameters)

    def do_ping(self, dbapi_connection: Any) -> bool:
        """An idle connection has something to read only once it has been closed, so most need no query."""
        if not dbapi_connection.closed:
            waiting = select.poll()
            waiting.register(dbapi_connection.fileno(), select.POLLIN)
            if not waiting.poll(0):
                return True
        return bool(super().do_ping(dbapi_connection))  # type: ignore[no-untyped-call]


def records_engine(connect: Callable[[], Any]) -> Engine:
    registry.register("postgresql.butfor", __name__, RecordsDialect.__name__)
    return create_engine(
        "postgresql+butfor://",
        creator=connect,
        isolation_level="AUTOCOMMIT",
        pool_size=_IDLE_CONNECTIONS,
        max_overflow=-1,
        pool_pre_ping=True,
        pool_use_lifo=True,
        hide_parameters=True,
        use_native_hstore=False,
    )
