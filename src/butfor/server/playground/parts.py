"""What any process can know of a batch. Its threads live in the one that was asked to run it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from typing import Literal

from sqlalchemy import func, select

from butfor.server.model.scope import Scope
from butfor.server.store.records import Records
from butfor.server.store.tables.playground import batch_parts

PartState = Literal["running", "stopping", "finished", "stopped"]

UNDER_WAY = ("running", "stopping")
INTERRUPTED = "The process that ran it has ended. The results so far stay."

_REMEMBERED = 50  # batches that have ended, in a project


@dataclass(slots=True)
class PartRow:
    batch_id: str
    position: int
    provider: str
    model: str
    experiment_id: str
    process_id: str
    created_ns: int
    state: PartState = "running"
    problem: str = ""


class BatchParts:
    def __init__(self, records: Records) -> None:
        self._records, self._peers = records, records.peers

    def of(self, scope: Scope, batch_id: str) -> list[PartRow]:
        stored = self._records.rows(scope, batch_parts, batch_parts.c.batch_id == batch_id)
        found = [PartRow(*(getattr(row, field.name) for field in fields(PartRow))) for row in stored]
        if not found or self._peers.is_alive(found[0].process_id):
            return found
        for part in found:
            if part.state in UNDER_WAY:
                part.problem = INTERRUPTED if part.state == "running" else ""
                part.state = "stopped"
        return [] if self._peers.is_alone else found

    def running(self, scope: Scope) -> set[str]:
        """The ids of batches."""
        under_way = self._records.rows(scope, batch_parts, batch_parts.c.state.in_(UNDER_WAY))
        return {row.batch_id for row in under_way if self._peers.is_alive(row.process_id)}

    def add(self, scope: Scope, parts: Sequence[PartRow], running: set[str]) -> None:
        ours = batch_parts.c.project == scope.project
        ended = select(batch_parts.c.batch_id).where(ours, batch_parts.c.batch_id.not_in(running))
        newest = ended.group_by(batch_parts.c.batch_id).order_by(func.max(batch_parts.c.created_ns).desc())
        with self._records.writing() as connection:
            forgotten = connection.scalars(newest.offset(_REMEMBERED)).all()
            connection.execute(batch_parts.delete().where(ours, batch_parts.c.batch_id.in_(forgotten)))
            connection.execute(batch_parts.insert(), [{"project": scope.project, **asdict(p)} for p in parts])

    def ask_to_stop(self, scope: Scope, batch_id: str) -> None:
        running = batch_parts.update().filter_by(project=scope.project, batch_id=batch_id, state="running")
        with self._records.writing() as connection:
            connection.execute(running.values(state="stopping"))

    def end(self, scope: Scope, part: PartRow, state: PartState, problem: str) -> None:
        key = {"project": scope.project, "batch_id": part.batch_id, "position": part.position}
        with self._records.writing() as connection:
            connection.execute(batch_parts.update().filter_by(**key).values(state=state, problem=problem))
