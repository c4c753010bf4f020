"""The reconcilers that have declared themselves. Their queries and credentials never come here."""

import time
from collections.abc import Collection, Mapping
from typing import Literal, NamedTuple

from butfor.server.model.scope import Scope
from butfor.server.store.records import Records
from butfor.server.store.tables import checks, reconcilers
from butfor.server.store.upserts import insert

Place = Literal["server", "outside"]


class StoredReconciler(NamedTuple):
    key: str
    declaration: str  # JSON
    place: Place
    seen_ns: int
    succeeded_ns: int
    failed_ns: int
    error: str


class ReconcilerStore:
    def __init__(self, records: Records) -> None:
        self._records = records

    def all(self, scope: Scope) -> list[StoredReconciler]:
        rows = self._records.rows(scope, reconcilers)
        return [StoredReconciler(*(getattr(row, name) for name in StoredReconciler._fields)) for row in rows]

    def declare(self, scope: Scope, declarations: Mapping[str, str], place: Place, seen_ns: int) -> None:
        fresh = {"project": scope.project, "succeeded_ns": 0, "failed_ns": 0, "error": ""}
        with self._records.writing() as connection:
            for key, declaration in declarations.items():
                stated = {"declaration": declaration, "place": place, "seen_ns": seen_ns}
                statement = insert(reconcilers).values({**fresh, **stated, "key": key})
                connection.execute(
                    statement.on_conflict_do_update(index_elements=reconcilers.primary_key, set_=stated)
                )

    def note_outcomes(self, scope: Scope, outcomes: Collection[tuple[str, str | None]]) -> None:
        """Each is a reconciler's key and its error, or None for a success."""
        if not outcomes:
            return
        now, in_project = time.time_ns(), reconcilers.c.project == scope.project
        with self._records.writing() as connection:
            for key, error in outcomes:
                values = {"failed_ns": now, "error": error} if error else {"succeeded_ns": now}
                connection.execute(
                    reconcilers.update().where(in_project, reconcilers.c.key == key).values(values)
                )

    def forget(self, scope: Scope, keys: Collection[str]) -> None:
        self._records.delete(scope, checks, checks.c.reconciler.in_(list(keys)))
        self._records.delete(scope, reconcilers, reconcilers.c.key.in_(list(keys)))
