"""How to connect to PostgreSQL, and what may be told of its errors."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy.exc import DBAPIError

from butfor.server.store.errors import StoreUnavailableError, UnusableFolderError

# A server that has vanished is noticed in about 15 seconds. The URL may say otherwise.
_TIMEOUTS = {
    "connect_timeout": 5,
    "tcp_user_timeout": 15_000,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 5,
}
_CLASSES_THAT_QUOTE_VALUES = ("22", "23")
# The server, for its part, notices a process that has vanished, and frees its locks.
_SESSION = (
    "SET standard_conforming_strings = on; SET extra_float_digits = 1; SET jit = off; "
    "SET default_transaction_isolation = 'read committed'; "
    "SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 5; "
    "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"
)


def connect(url: str, process_id: str) -> psycopg.Connection[tuple[Any, ...]]:
    """Each statement commits by itself, unless it follows a `BEGIN`."""
    options: dict[str, Any] = _connection_options(url) | {"application_name": f"butfor {process_id}"}
    connection = psycopg.connect(**options)
    connection.execute(_SESSION)
    return connection


@contextmanager
def failing_as_unavailable() -> Iterator[None]:
    try:
        yield
    except (DBAPIError, psycopg.Error) as error:
        # The driver's error quotes stored values, so it is kept out of the log too.
        cause = error.orig if isinstance(error, DBAPIError) else error
        raise StoreUnavailableError(f"The record store failed: {without_values(cause)}") from None


def _connection_options(url: str) -> dict[str, Any]:
    try:
        stated = conninfo_to_dict(url)
    except (psycopg.Error, ValueError):
        stated = None
    # A password with a bare @ or / spills into the host or the port, which error messages quote.
    if stated is None or "@" in f"{stated.get('host')}{stated.get('dbname')}":
        raise UnusableFolderError(
            "The PostgreSQL URL is not of the form postgresql://user:password@host:5432/database. "
            "In a password, write @ as %40, / as %2F and % as %25."
        )
    return _TIMEOUTS | stated | {"client_encoding": "UTF8", "autocommit": True}


def without_values(error: BaseException | None) -> str:
    if not isinstance(error, psycopg.Error) or not error.sqlstate:
        return str(error).partition("\n")[0]
    if error.sqlstate.startswith(_CLASSES_THAT_QUOTE_VALUES):
        place = error.diag.constraint_name or error.diag.column_name
        return f"{type(error).__name__}{f' in {place}' if place else ''} (SQLSTATE {error.sqlstate})"
    return error.diag.message_primary or type(error).__name__
