"""Which version of a prompt a label pointed at, at any time. It holds no content."""

from bisect import bisect_right, insort
from dataclasses import dataclass

from sqlalchemy import select

from butfor.server.model.scope import Scope
from butfor.server.store.records import Records
from butfor.server.store.tables.prompts import prompt_label_moves as moves
from butfor.server.store.tables.prompts import prompt_versions as versions
from butfor.templates import LATEST

Change = tuple[int, int | None]  # when, and to which version


@dataclass(frozen=True, slots=True)
class Pointing:
    version: int
    since_ns: int


@dataclass(frozen=True, slots=True)
class LabelHistory:
    changes: list[Change]  # oldest first

    def at(self, time_ns: int) -> Pointing | None:
        """None if the label was not set then."""
        if not (past := bisect_right(self.changes, time_ns, key=lambda change: change[0])):
            return None
        since_ns, version = self.changes[past - 1]
        return None if version is None else Pointing(version, since_ns)


class PromptLabels:
    def __init__(self, records: Records) -> None:
        self._records = records

    def history(self, scope: Scope, name: str, label: str) -> LabelHistory:
        if label == LATEST:
            return LabelHistory(self._latest(scope, name))
        chosen = select(moves.c.moved_ns, moves.c.to_version).where(
            moves.c.project == scope.project, moves.c.name == name, moves.c.label == label
        )
        with self._records.reading() as connection:
            found = connection.execute(chosen.order_by(moves.c.sequence))
            return LabelHistory([(row.moved_ns, row.to_version) for row in found])

    def _latest(self, scope: Scope, name: str) -> list[Change]:
        chosen = select(versions.c.version, versions.c.created_ns, versions.c.deleted_ns)
        with self._records.reading() as connection:
            rows = connection.execute(
                chosen.where(versions.c.project == scope.project, versions.c.name == name)
            ).all()
        events = [(row.created_ns, row.version, True) for row in rows]
        events += [(row.deleted_ns, row.version, False) for row in rows if row.deleted_ns]
        standing: list[int] = []
        changes: list[Change] = []
        for time_ns, version, is_made in sorted(events):
            if is_made:
                insort(standing, version)
            else:
                standing.remove(version)
            latest = standing[-1] if standing else None
            if not changes or changes[-1][1] != latest:
                changes.append((time_ns, latest))
        return changes
