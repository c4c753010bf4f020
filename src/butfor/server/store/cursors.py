"""How far each background job has come in a project."""

from butfor.server.model.scope import Scope
from butfor.server.store.records import Records
from butfor.server.store.tables import cursors


class Cursors:
    def __init__(self, records: Records) -> None:
        self._records = records
        self._known: dict[tuple[str, str], int] = {}

    def get(self, scope: Scope, name: str) -> int:
        if (scope.project, name) not in self._known:
            found = self._records.rows(scope, cursors, cursors.c.name == name)
            self._known.setdefault((scope.project, name), found[0].position if found else 0)
        return self._known[scope.project, name]

    def set(self, scope: Scope, name: str, position: int) -> None:
        self._records.put(scope, cursors, {"name": name, "position": position})
        self._known[scope.project, name] = position
