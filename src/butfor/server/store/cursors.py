"""How far each background job has come in a project."""

from butfor.server.model.scope import Scope
from butfor.server.store.records import Records
from butfor.server.store.tables import cursors


class Cursors:
    def __init__(self, records: Records) -> None:
        self._records = records
        self._known: dict[str, dict[str, int]] = {}  # by project
        records.peers.on_change(cursors, self._forget)

    def _forget(self) -> None:
        self._known = {}

    def _of(self, scope: Scope) -> dict[str, int]:
        known = self._known  # if it is forgotten meanwhile, what is read goes with it
        if (positions := known.get(scope.project)) is None:
            found = {row.name: row.position for row in self._records.rows(scope, cursors)}
            positions = known.setdefault(scope.project, found)
        return positions

    def get(self, scope: Scope, name: str) -> int:
        return self._of(scope).get(name, 0)

    def set(self, scope: Scope, name: str, position: int) -> None:
        self._records.put(scope, cursors, {"name": name, "position": position})
        self._of(scope)[name] = position
