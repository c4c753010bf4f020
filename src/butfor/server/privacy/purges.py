"""The purges that erasures wait for, each of which is outdated by another round of its erasure."""

from butfor.server.model.scope import Scope
from butfor.server.privacy.remover import Purge
from butfor.server.store.peers import Peers


def _topic(project: Scope) -> str:
    return f"erasing in {project.project}"


class Purges:
    """For whoever has the job's turn. Under ingest a new purge always has to wait, so none is begun idly."""

    def __init__(self, peers: Peers) -> None:
        self._peers = peers
        self._known: dict[str, tuple[int, dict[str, Purge]]] = {}  # with the count of rounds, by project

    def of(self, project: Scope) -> dict[str, Purge]:
        """By erasure. None is left once another process has been through a round in the project."""
        rounds = self._peers.version(_topic(project))
        if project.project not in self._known or self._known[project.project][0] != rounds:
            self._known[project.project] = rounds, {}
        return self._known[project.project][1]

    def note_round(self, project: Scope, erasure_id: str) -> None:
        """Before it removes anything."""
        self.of(project).pop(erasure_id, None)
        rounds, purges = self._known[project.project]
        self._peers.announce(_topic(project))
        self._known[project.project] = rounds + 1, purges
