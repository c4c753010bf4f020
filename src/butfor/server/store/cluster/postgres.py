"""How to connect to PostgreSQL, and what may be told of its errors."""

from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from butfor.server.store.errors import UnusableFolderError

# A server that has vanished is noticed in about 15 seconds. The URL may say otherwise.
_TIMEOUTS = {
    "connect_timeout": 5,
    "tcp_user_timeout": 15_000,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 5,
}
_CLASSES_THAT_QUOTE_VALUES = ("22", "23")


def connection_options(url: str, process_id: str) -> dict[str, Any]:
    """For `psycopg.connect`."""
    try:
        stated = conninfo_to_dict(url)
    except psycopg.Error:
        stated = None
    # A password with a bare @ or / spills into the host or the port, which error messages quote.
    if stated is None or "@" in f"{stated.get('host')}{stated.get('dbname')}":
        raise UnusableFolderError(
            "The PostgreSQL URL is not of the form postgresql://user:password@host:5432/database. "
            "In a password, write @ as %40, / as %2F and % as %25."
        )
    ours = {"application_name": f"butfor {process_id}", "client_encoding": "UTF8", "autocommit": True}
    return _TIMEOUTS | stated | ours


def without_values(error: BaseException | None) -> str:
    """What went wrong, without the password or anything stored."""
    if not isinstance(error, psycopg.Error) or not error.sqlstate:
        return str(error).partition("\n")[0]
    if error.sqlstate.startswith(_CLASSES_THAT_QUOTE_VALUES):
        place = error.diag.constraint_name or error.diag.column_name
        return f"{type(error).__name__}{f' in {place}' if place else ''} (SQLSTATE {error.sqlstate})"
    return error.diag.message_primary or type(error).__name__
