"""Telling which extra to install, for a command that needs more than the base install."""

from importlib.util import find_spec
from typing import NoReturn

from butfor.cli.exits import fail

_EXTRAS = {
    "server": ("The server", ("chdb", "clickhouse_connect", "fastapi", "uvicorn")),
    "cluster": ("A cluster", ("obstore", "psycopg")),
    "contract": ("What reads spans", ("msgspec", "orjson")),
    "reconcile": ("What reads sources of truth", ("cel_expr_python", "jmespath", "pydantic", "sqlalchemy")),
    # Version 1 of the package, which agent frameworks often bring along, has another interface.
    "mcp": ("Version 2 of the MCP package", ("mcp", "mcp.server.mcpserver")),
}


def require_extra(extra: str) -> None:
    what, modules = _EXTRAS[extra]
    if not all(map(find_spec, modules)):
        _say_how_to_install(what, extra)


def _say_how_to_install(missing: str, extra: str) -> NoReturn:
    ways = {
        f'".[{extra}]"': "in a clone",
        f'"PATH/TO/WHEEL.whl[{extra}]"': "from a wheel",
        f'"butfor[{extra}] @ git+URL"': "from a git URL",
    }
    advice = f"{missing} is not installed. Add the `{extra}` extra, from where you got Butfor:"
    fail(advice, "", *(f"  pip install {what:<34}{where}" for what, where in ways.items()))
