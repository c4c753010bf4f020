"""Why the latest attempt at some work failed, whichever process made it."""

import time

from butfor.server.store.peers import Peers


class Obstacles:
    def __init__(self, peers: Peers, name: str) -> None:
        self._peers, self._name = peers, f"obstacles to {name}"
        self._latest: dict[str, tuple[int, str]] = {}  # by piece of work: when, and why or nothing
        peers.report(self._name, self._latest.copy)

    def of(self, work: str) -> str | None:
        everywhere = [self._latest, *self._peers.reports(self._name).values()]
        attempts = (latest[work] for latest in everywhere if work in latest)
        _, why = max(attempts, key=lambda attempt: attempt[0], default=(0, ""))
        return why or None

    def note(self, work: str, why: str) -> None:
        self._latest[work] = time.time_ns(), why

    def clear(self, work: str) -> None:
        if self.of(work):
            self.note(work, "")
