"""What the agent remembers of each customer, between conversations."""

import butfor
from butfor.demo.database import Database, Row


class Memory:
    def __init__(self, shop: Database, customer_id: str) -> None:
        self._shop = shop
        self._key = f"{customer_id}/notes"

    def read(self) -> str:
        with butfor.memory_read(self._key) as step:
            latest = self._latest()
            step.set(revision=latest.get("revision"), content=latest.get("content"))
        return str(latest.get("content", ""))

    def write(self, note: str) -> None:
        """Nothing checks a note before it is saved."""
        previous = self._latest().get("revision")
        revision = (previous or 0) + 1
        with butfor.memory_write(self._key, revision=revision, previous_revision=previous) as step:
            step.set(content=note, validation="skipped", retention_class="one year")
            self._shop.insert("memories", {"key": self._key, "revision": revision, "content": note})

    def _latest(self) -> Row:
        rows = self._shop.query("SELECT * FROM memories WHERE key = ? ORDER BY revision DESC", self._key)
        return rows[0] if rows else {}
