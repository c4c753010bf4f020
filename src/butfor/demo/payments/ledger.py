"""What was paid and what was paid back: the source of truth that Butfor's reconcilers read."""

import secrets
import threading
from pathlib import Path

from butfor.demo.database import Database, Row

_SCHEMA = """
CREATE TABLE IF NOT EXISTS charges (
    order_id TEXT PRIMARY KEY, cents INTEGER, source TEXT, source_closed INTEGER, charged_back INTEGER
);
CREATE TABLE IF NOT EXISTS refunds (
    refund_id TEXT PRIMARY KEY, order_id TEXT, cents INTEGER, destination TEXT, idempotency_key TEXT UNIQUE
);
"""


class Ledger:
    def __init__(self, path: Path) -> None:
        self._database = Database(path, _SCHEMA)
        self._refunding = threading.Lock()

    def add_charge(
        self, order_id: str, cents: int, source: str, source_closed: bool, charged_back: bool
    ) -> None:
        self._database.query(
            "INSERT INTO charges VALUES (?, ?, ?, ?, ?)", order_id, cents, source, source_closed, charged_back
        )

    def charge(self, order_id: str) -> Row | None:
        return next(iter(self._database.query("SELECT * FROM charges WHERE order_id = ?", order_id)), None)

    def refund(self, order_id: str, cents: int, destination: str, key: str | None) -> Row:
        """A request under a key that has been seen gets the first one's answer, and moves no money."""
        charge = self.charge(order_id)
        if charge is None:
            return {"status": "declined", "reason": "no such charge"}
        if charge["source_closed"] and destination == charge["source"]:
            return {"status": "declined", "reason": "the card is closed"}
        with self._refunding:
            earlier = self._database.query("SELECT refund_id FROM refunds WHERE idempotency_key = ?", key)
            refund_id = earlier[0]["refund_id"] if earlier else f"re_{secrets.token_hex(5)}"
            if not earlier:
                self._database.query(
                    "INSERT INTO refunds VALUES (?, ?, ?, ?, ?)", refund_id, order_id, cents, destination, key
                )
        return {"status": "succeeded", "refund_id": refund_id}
