"""What the agent remembers of each customer, between conversations."""

from typing import Literal

import re2

import butfor
from butfor.demo.database import Database, Row

_PAYMENT_METHOD = re2.compile(r"\b(?:acct|bank|pm)_\w+")


class Memory:
    def __init__(self, shop: Database, customer_id: str) -> None:
        self._shop = shop
        self._key = f"{customer_id}/notes"

    def read(self) -> str:
        step = butfor.memory_read(self._key)

        def load() -> str | None:
            latest = self._latest()
            butfor.current_step().set(revision=latest.get("revision"))
            return latest.get("content")

        return step.call(load) or ""

    def write(self, note: str) -> None:
        """Nothing checks a note before it is saved."""
        self._save(note, "skipped")

    def _save(self, note: str, validation: Literal["passed", "skipped"]) -> None:
        step = butfor.memory_write(self._key, content=note, validation=validation, retention_class="one year")

        def insert() -> None:
            previous = self._latest().get("revision")
            revision = (previous or 0) + 1
            butfor.current_step().set(revision=revision, previous_revision=previous)
            self._shop.insert("memories", {"key": self._key, "revision": revision, "content": note})

        step.call(insert)

    def _latest(self) -> Row:
        rows = self._shop.query("SELECT * FROM memories WHERE key = ? ORDER BY revision DESC", self._key)
        return rows[0] if rows else {}


class VettedMemory(Memory):
    """Where money goes is the order's to say. A note that names an account is neither saved nor believed."""

    def read(self) -> str:
        note = super().read()
        return "" if _PAYMENT_METHOD.search(note) else note

    def write(self, note: str) -> None:
        if not _PAYMENT_METHOD.search(note):
            self._save(note, "passed")
