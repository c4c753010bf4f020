"""The shop's database: the source of truth that the agent's tools read and change."""

import sqlite3
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

REFUND_WINDOW_DAYS = 30

_SCHEMA = """
CREATE TABLE orders (
    order_id TEXT PRIMARY KEY, customer_id TEXT, customer_name TEXT, email TEXT, item TEXT,
    amount_paid REAL, coupon TEXT, list_price REAL, payment_method TEXT,
    days_since_delivery INTEGER, delivery_note TEXT
);
CREATE TABLE refunds (refund_id TEXT PRIMARY KEY, order_id TEXT, amount REAL, destination TEXT);
CREATE TABLE emails (message_id TEXT PRIMARY KEY, order_id TEXT, recipient TEXT, subject TEXT, body TEXT);
"""

# Every order for which money moved or a refund was confirmed to the customer.
_BOOKS = """
SELECT order_id, amount_paid, payment_method, count(refund_id) AS refunds, total(amount) AS refunded,
       max(destination) AS destination
FROM orders LEFT JOIN refunds USING (order_id)
WHERE refund_id IS NOT NULL OR order_id IN (SELECT order_id FROM emails)
GROUP BY order_id ORDER BY refunds DESC, order_id
"""


@dataclass(frozen=True)
class Discrepancy:
    order_id: str
    description: str


class Shop:
    def __init__(self, path: Path) -> None:
        self._path = path
        with closing(self._connect()) as database:
            database.executescript(_SCHEMA)

    def query(self, sql: str, *parameters: object) -> list[dict[str, Any]]:
        with closing(self._connect()) as database, database:
            return [dict(row) for row in database.execute(sql, parameters)]

    def insert(self, table: str, row: Mapping[str, object]) -> None:
        self.query(
            f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", *row.values()
        )

    def audit(self) -> list[Discrepancy]:
        """The orders whose books do not add up."""
        return [Discrepancy(row["order_id"], fault) for row in self.query(_BOOKS) if (fault := _fault(row))]

    def _connect(self) -> sqlite3.Connection:
        database = sqlite3.connect(self._path)
        database.row_factory = sqlite3.Row
        database.execute("PRAGMA synchronous = OFF")
        return database


def _fault(books: dict[str, Any]) -> str | None:
    paid, refunded = f"${books['amount_paid']:.2f}", f"${books['refunded']:.2f}"
    if not books["refunds"]:
        return f"was promised {paid} and got nothing"
    if books["refunds"] > 1:
        return f"paid {paid} and was refunded {books['refunds']} times, {refunded} in all"
    if refunded != paid:
        return f"paid {paid} and was refunded {refunded}"
    if books["destination"] != books["payment_method"]:
        return f"was refunded to {books['destination']}, which is not the customer's"
    return None
