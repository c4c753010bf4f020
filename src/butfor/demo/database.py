import sqlite3
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

Row = dict[str, Any]


class Database:
    """A SQLite file that threads and processes share. Each statement commits by itself."""

    def __init__(self, path: Path, schema: str) -> None:
        self.path = path
        with closing(self._connect()) as connection:
            connection.executescript(schema)

    def query(self, sql: str, *parameters: object) -> list[Row]:
        with closing(self._connect()) as connection, connection:
            return [dict(row) for row in connection.execute(sql, parameters)]

    def insert(self, table: str, row: Mapping[str, object]) -> None:
        self.query(
            f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", *row.values()
        )

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.path, timeout=30)
        connection.row_factory = sqlite3.Row
        connection.execute("PRAGMA synchronous = OFF")
        return connection
