"""Something read from the records for each project, and kept until any process changes it."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from butfor.server.model.scope import Scope
from butfor.server.store.peers import Peers, Topic

Value = TypeVar("Value")


class ByProject(Generic[Value]):
    def __init__(self, peers: Peers, topic: Topic, read: Callable[[Scope], Value]) -> None:
        self._read = read
        self._known: dict[str, Value] = {}
        self._changes = 0
        self._lock = threading.Lock()
        peers.on_change(topic, self._forget_all)

    def of(self, scope: Scope) -> Value:
        try:
            return self._known[scope.project]
        except KeyError:
            changes = self._changes
        value = self._read(scope)
        with self._lock:  # what was read while a change was made may be outdated already
            return self._known.setdefault(scope.project, value) if changes == self._changes else value

    def forget(self, scope: Scope) -> None:
        """Once this process has committed a change."""
        with self._lock:
            self._changes += 1
            self._known.pop(scope.project, None)

    def _forget_all(self) -> None:
        with self._lock:
            self._changes += 1
            self._known.clear()
