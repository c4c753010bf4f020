"""Legal holds: while one stands, neither retention nor an erasure touches the traces under it."""

import secrets
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

from msgspec import convert, to_builtins

from butfor.server.investigation.errors import NotFoundError
from butfor.server.investigation.task_members import Neighbourhood
from butfor.server.model.scope import Scope
from butfor.server.store.batches import in_batches
from butfor.server.store.outlines import Outline, Outlines
from butfor.server.store.stores import Stores
from butfor.server.store.tables.privacy import held_traces, holds

HoldKind = Literal["task", "trace", "incident"]  # a trace stands for its task, which may have no id

_TASKS_A_READ = 200
_MAX_TRACES_A_TASK_ID = 100_000


@dataclass(slots=True)
class Hold:
    id: str
    kind: HoldKind
    target: str
    reason: str
    placed_ns: int
    placed_by: str
    released_ns: int | None = None
    released_by: str | None = None


@dataclass(slots=True)
class Held:
    """The ids of the holds on each trace, and on each action of those traces."""

    traces: dict[str, set[str]] = field(default_factory=dict)
    actions: dict[str, set[str]] = field(default_factory=dict)

    def by(self, row: Outline) -> set[str]:
        if row.record != "observation":
            return self.traces.get(row.trace_id, set())
        of_calls = (self.traces.get(call.trace_id, ()) for call in row.facts.calls)
        return self.actions.get(row.action_id, set()).union(*of_calls)


class Holds:
    def __init__(self, stores: Stores) -> None:
        self._stores = stores
        self._records = stores.records
        self._outlines = Outlines(stores.engine)
        self.lock = stores.peers.lock("holds")

    @contextmanager
    def alone_with_the_rows(self) -> Iterator[None]:
        """From reading what is held until the rest has been removed. No stored row changes otherwise.

        The span store would go on with the alteration of a process that was killed while it had the lock.
        """
        with self.lock:
            self._stores.engine.await_alterations()
            yield

    def newest_first(self, scope: Scope) -> list[Hold]:
        found = (convert(row, Hold, from_attributes=True) for row in self._records.rows(scope, holds))
        return sorted(found, key=lambda hold: -hold.placed_ns)

    def get(self, scope: Scope, hold_id: str) -> Hold:
        if not (found := self._records.rows(scope, holds, holds.c.id == hold_id)):
            raise NotFoundError("No hold has that id.")
        return convert(found[0], Hold, from_attributes=True)

    def traces(self, scope: Scope) -> dict[str, set[str]]:
        """By hold, as they were last gathered."""
        found: dict[str, set[str]] = {}
        for row in self._records.rows(scope, held_traces):
            found.setdefault(row.hold, set()).add(row.trace)
        return found

    def place(self, scope: Scope, kind: HoldKind, target: str, reason: str) -> Hold:
        hold = Hold(secrets.token_hex(6), kind, target, reason, time.time_ns(), scope.actor)
        with self.alone_with_the_rows():
            if not (trace_ids := self._gather(Scope(scope.project, "admin"), hold, set())):
                raise NotFoundError(f"No {kind} has that id.")
            with self._records.writing() as connection:
                connection.execute(holds.insert(), {"project": scope.project, **to_builtins(hold)})
                connection.execute(held_traces.insert(), _pins(scope, hold, trace_ids))
        return hold

    def release(self, scope: Scope, hold_id: str) -> None:
        this = holds.c.project == scope.project, holds.c.id == hold_id, holds.c.released_ns.is_(None)
        its_traces = held_traces.c.project == scope.project, held_traces.c.hold == hold_id
        with self.lock, self._records.writing() as connection:
            connection.execute(
                holds.update().where(*this), {"released_ns": time.time_ns(), "released_by": scope.actor}
            )
            connection.execute(held_traces.delete().where(*its_traces))

    def reword(self, scope: Scope, hold: Hold) -> None:
        this = holds.c.project == scope.project, holds.c.id == hold.id
        with self._records.writing() as connection:
            connection.execute(holds.update().where(*this), {"target": hold.target, "reason": hold.reason})

    def held(self, project: Scope) -> Held:
        """With the traces that have joined a held task or incident since."""
        held = Held()
        with self.lock:
            known = self.traces(project)
            for hold in self.newest_first(project):
                if hold.released_ns is None:
                    trace_ids = known.get(hold.id, set())
                    if joined := self._gather(project, hold, trace_ids) - trace_ids:
                        with self._records.writing() as connection:
                            connection.execute(held_traces.insert(), _pins(project, hold, joined))
                    for trace_id in trace_ids | joined:
                        held.traces.setdefault(trace_id, set()).add(hold.id)
        for batch in in_batches(held.traces, _TASKS_A_READ):
            for trace_id, rows in self._outlines.of_traces(project, batch).items():
                for action_id in {row.action_id for row in rows} - {""}:
                    held.actions.setdefault(action_id, set()).update(held.traces[trace_id])
        return held

    def _gather(self, project: Scope, hold: Hold, known: set[str]) -> set[str]:
        found: set[str] = set()
        for batch in in_batches(known.union(self._named(project, hold)), _TASKS_A_READ):
            around = Neighbourhood(self._stores.spans, project)
            around.explore(batch)
            found.update(*around.members_of_each(batch).values())
        return found

    def _named(self, project: Scope, hold: Hold) -> list[str]:
        if hold.kind == "trace":
            return [hold.target]
        if hold.kind == "incident":
            return self._stores.verdicts.traces_of_incident(project, hold.target)
        carriers = self._outlines.traces_carrying(project, [hold.target], _MAX_TRACES_A_TASK_ID)[hold.target]
        traces = self._outlines.of_traces(project, carriers)
        return [key for key, rows in traces.items() if any(row.facts.task_id == hold.target for row in rows)]


def _pins(scope: Scope, hold: Hold, trace_ids: Collection[str]) -> list[dict[str, str]]:
    return [{"project": scope.project, "hold": hold.id, "trace": trace_id} for trace_id in trace_ids]
