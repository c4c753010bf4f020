"""Empties what investigating keeps in memory, in every process, once stored rows are gone."""

from collections.abc import Callable

from butfor.server.store.errors import StoreUnavailableError
from butfor.server.store.peers import Peers

_TOPIC = "forgetting"
_PATIENCE_SECONDS = 60


class Forgetting:
    def __init__(self, peers: Peers, *clearers: Callable[[], None]) -> None:
        self._peers, self._clearers = peers, clearers
        peers.on_change(_TOPIC, self._here)

    def everywhere(self) -> None:
        self._here()
        self._peers.announce(_TOPIC)
        if not self._peers.underway(_TOPIC).have_ended(_PATIENCE_SECONDS):
            raise StoreUnavailableError("Another process has not yet emptied its caches")

    def _here(self) -> None:
        for clear in self._clearers:
            clear()
