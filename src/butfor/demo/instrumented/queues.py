"""Queues of action tokens, in the shop's database."""

from collections.abc import Iterator

from butfor.demo.database import Database, Row

APPROVALS, REFUNDS = "approvals", "refunds"


class Queue:
    def __init__(self, shop: Database, name: str) -> None:
        self._shop = shop
        self._name = name
        self._loses_next = False

    def lose_next(self) -> None:
        """Take the next message and drop it, as a broker does that fails before it has written."""
        self._loses_next = True

    def put(self, adapter: str, token: str) -> None:
        is_lost, self._loses_next = self._loses_next, False
        if not is_lost:
            self._shop.insert("messages", {"queue": self._name, "adapter": adapter, "token": token})

    def is_empty(self) -> bool:
        return not self._waiting()

    def take(self) -> Iterator[Row]:
        """The messages that wait now. Each is removed once the caller has dealt with it."""
        for message in self._waiting():
            yield message
            self._shop.query("DELETE FROM messages WHERE id = ?", message["id"])

    def _waiting(self) -> list[Row]:
        return self._shop.query("SELECT * FROM messages WHERE queue = ? ORDER BY id", self._name)
