"""The reasons for which each run was kept."""

import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, func, select, tuple_

from butfor.server.model.sampling import REPRESENTATIVE, Ground, Reason
from butfor.server.model.scope import Scope
from butfor.server.model.span import SpanRef
from butfor.server.sampling.grounds import in_order
from butfor.server.store.batches import in_batches
from butfor.server.store.records import Records
from butfor.server.store.runs import Position
from butfor.server.store.tables.sampling import kept_runs

_AT_ONCE = 5_000


@dataclass(frozen=True, slots=True)
class Keeping:
    """Of one task."""

    trace_ids: Sequence[str]  # oldest first
    grounds: Sequence[Ground]
    quota: str = ""
    workflow: str = ""  # a keyed hash
    start_ns: int = 0


@dataclass(frozen=True, slots=True)
class Kept:
    grounds: list[Ground]
    version: int
    decided_ns: int


def _ground(row: Row[Any]) -> Ground:
    return Ground(row.reason, row.detail, SpanRef(*row.span.split("/")) if row.span else None)


def forget(connection: Connection, project: Scope, trace_ids: Collection[str]) -> None:
    ours = kept_runs.delete().filter_by(project=project.project)
    for batch in in_batches(trace_ids, _AT_ONCE):
        connection.execute(ours.where(kept_runs.c.trace_id.in_(batch)))


def keep(connection: Connection, project: Scope, version: int, tasks: Sequence[Keeping]) -> None:
    """In place of what was decided before."""
    shared = {"project": project.project, "version": version, "decided_ns": time.time_ns()}
    of_traces = {trace_id: task for task in tasks for trace_id in task.trace_ids}
    rows = [
        shared
        | {"trace_id": trace_id, "task": task.trace_ids[0], "is_foremost": not place}
        | {"reason": ground.reason, "detail": ground.detail}
        | {"span": f"{ground.span.trace_id}/{ground.span.span_id}" if ground.span else ""}
        | {"quota": task.quota if ground.reason == "good_run" else ""}
        | {"workflow": task.workflow if ground.reason in REPRESENTATIVE else "", "start_ns": task.start_ns}
        for trace_id, task in of_traces.items()
        for place, ground in enumerate(task.grounds)
    ]
    if rows:
        forget(connection, project, of_traces)
        connection.execute(kept_runs.insert(), rows)


class KeptRuns:
    def __init__(self, records: Records) -> None:
        self._records = records

    def of(self, scope: Scope, trace_ids: Collection[str]) -> dict[str, Kept]:
        rows = defaultdict(list)
        for batch in in_batches(trace_ids, _AT_ONCE):
            for row in self._records.rows(scope, kept_runs, kept_runs.c.trace_id.in_(batch)):
                rows[row.trace_id].append(row)
        return {
            trace_id: Kept(in_order(map(_ground, found)), found[0].version, found[0].decided_ns)
            for trace_id, found in rows.items()
        }

    def good_runs(self, project: Scope, quotas: Collection[str]) -> dict[str, int]:
        """How many tasks each quota has."""
        counted = select(kept_runs.c.quota, func.count(kept_runs.c.task.distinct()))
        chosen = counted.where(kept_runs.c.project == project.project, kept_runs.c.quota.in_(quotas))
        with self._records.reading() as connection:
            return {row[0]: row[1] for row in connection.execute(chosen.group_by(kept_runs.c.quota))}

    def counts(self, project: Scope) -> Sequence[Row[Reason, bool, int]]:
        """Runs, by reason and whether it is their foremost."""
        groups = kept_runs.c.reason, kept_runs.c.is_foremost
        counted = select(*groups, func.count()).where(kept_runs.c.project == project.project)
        with self._records.reading() as connection:
            return connection.execute(counted.group_by(*groups)).all()

    def latest(
        self, project: Scope, reason: Reason | None, after: Position | None, limit: int
    ) -> list[Position]:
        place = kept_runs.c.decided_ns, kept_runs.c.trace_id
        chosen = select(*place).where(
            kept_runs.c.project == project.project,
            kept_runs.c.reason == reason if reason else kept_runs.c.is_foremost,
            *([tuple_(*place) < after] if after else []),
        )
        with self._records.reading() as connection:
            found = connection.execute(chosen.order_by(*(column.desc() for column in place)).limit(limit))
            return [(decided_ns, trace_id) for decided_ns, trace_id in found]
