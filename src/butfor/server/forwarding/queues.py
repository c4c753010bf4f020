"""What waits for one backend: all rows beyond a cursor or, under a filter, those of the chosen runs.

No span is copied. So ingest pays nothing, and what erasure or retention removes first is never sent.
"""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, bindparam, func, select

from butfor.contract.integers import MAX_INT64
from butfor.server.forwarding.backends import counted, is_run_of, progressing
from butfor.server.forwarding.model import BackendRow, Backlog, Tally
from butfor.server.forwarding.stored import Stored
from butfor.server.model.scope import Scope
from butfor.server.model.time import HOUR
from butfor.server.store.stores import Stores
from butfor.server.store.tables.forwarding import forwarded_runs as runs

_RUNS_A_SKIP = 10_000


@dataclass(frozen=True, slots=True)
class Batch:
    arrivals: list[int]
    through_ns: int
    of_runs: dict[str, list[int]] = field(default_factory=dict)  # all that waits of each


def skipping(count: int, oldest_ns: int, why: str) -> Tally:
    loss = f"The oldest spans were skipped, because {why}."
    return Tally(skipped=count, oldest_skipped_ns=oldest_ns, loss=loss) if count else Tally()


class _Queue:
    def __init__(self, stores: Stores, project: Scope, backend: BackendRow) -> None:
        self._records, self._project, self._backend = stores.records, project, backend
        self.stored = Stored(stores.engine, project, backend.logs)
        self.committed_ns = stores.writer.committed_through(project)

    def too_old_ns(self) -> int:
        """The hours count from when it stalled, or one failure would skip all of a start in the past."""
        backend = self._backend
        cutoff_ns = time.time_ns() - int(backend.max_backlog_hours * HOUR)
        return cutoff_ns if backend.stalled_ns and backend.stalled_ns < cutoff_ns else 0

    def _skipping(self, count: int, backlog: Backlog) -> Tally:
        backend = self._backend
        why = f"the backend had taken nothing for more than {backend.max_backlog_hours:g} hours"
        if backlog.spans > backend.max_backlog_spans:
            why = f"the backlog had passed {backend.max_backlog_spans:,} spans"
        return skipping(count, backlog.oldest_ns, why)


class AllSpans(_Queue):
    def batch(self, limit: int) -> Batch | None:
        if self._backend.position >= self.committed_ns:
            return None
        stretch = self.stored.stretch(self._backend.position, self.committed_ns, limit)
        return Batch(stretch.arrivals, stretch.through_ns)

    def advance(self, batch: Batch, through_ns: int, values: Mapping[str, Any]) -> bool:
        """Whether more may wait."""
        with progressing(self._records, self._project, self._backend, position=through_ns, **values):
            return through_ns < self.committed_ns

    def backlog(self, through_ns: int = MAX_INT64) -> Backlog:
        return self.stored.backlog(self._backend.position, min(through_ns, self.committed_ns))

    def skip_excess(self, backlog: Backlog) -> Tally:
        position, through_ns = self._backend.position, min(self.too_old_ns(), self.committed_ns)
        if (excess := backlog.spans - self._backend.max_backlog_spans) > 0:
            through_ns = max(through_ns, self.stored.end_of_first(excess, position, self.committed_ns))
        tally = self._skipping(self.stored.backlog(position, through_ns).spans, backlog)
        if tally.skipped:
            self.advance(Batch([], through_ns), through_ns, counted(tally))
        return tally


class ChosenRuns(_Queue):
    def _oldest(self, limit: int) -> Sequence[Any]:
        queued = select(runs.c.trace_id, runs.c.next_ns, runs.c.waiting).where(
            is_run_of(self._project, self._backend), runs.c.is_queued
        )
        with self._records.reading() as connection:
            return connection.execute(queued.order_by(runs.c.next_ns).limit(limit)).all()

    def batch(self, limit: int) -> Batch | None:
        next_ns, room = {}, limit
        for run in self._oldest(limit):
            if room > 0:
                next_ns[run.trace_id], room = run.next_ns, room - run.waiting
        if not next_ns:
            return None
        stored = self.stored.of_traces(next_ns.keys(), self.committed_ns)
        waiting = {key: [at for at in stored[key] if at >= first_ns] for key, first_ns in next_ns.items()}
        arrivals = sorted(at for of_run in waiting.values() for at in of_run)
        through_ns = arrivals[limit - 1] if len(arrivals) > limit else self.committed_ns
        return Batch(arrivals[:limit], through_ns, waiting)

    def advance(self, batch: Batch, through_ns: int, values: Mapping[str, Any]) -> bool:
        left = {key: [at for at in waiting if at > through_ns] for key, waiting in batch.of_runs.items()}
        with progressing(self._records, self._project, self._backend, **values) as connection:
            self.update(connection, {key: (rows, through_ns + 1) for key, rows in left.items()})
        return True

    def update(self, connection: Connection, waiting: Mapping[str, tuple[list[int], int]]) -> None:
        """For each run the rows that wait, and where it goes on if there are none."""
        changes = [
            {
                "run": key,
                "next_ns": rows[0] if rows else next_ns,
                "waiting": len(rows),
                "is_queued": bool(rows),
            }
            for key, (rows, next_ns) in waiting.items()
        ]
        if changes:
            is_run = is_run_of(self._project, self._backend), runs.c.trace_id == bindparam("run")
            connection.execute(runs.update().where(*is_run), changes)

    def backlog(self, through_ns: int = MAX_INT64) -> Backlog:
        totals = select(func.sum(runs.c.waiting), func.min(runs.c.next_ns)).where(
            runs.c.next_ns <= through_ns
        )
        with self._records.reading() as connection:
            spans, oldest_ns = connection.execute(
                totals.where(is_run_of(self._project, self._backend), runs.c.is_queued)
            ).one()
        return Backlog(int(spans or 0), oldest_ns or 0)

    def skip_excess(self, backlog: Backlog) -> Tally:
        """Whole runs."""
        excess, too_old_ns = backlog.spans - self._backend.max_backlog_spans, self.too_old_ns()
        skipped: dict[str, tuple[list[int], int]] = {}
        count = 0
        for run in self._oldest(_RUNS_A_SKIP) if excess > 0 or backlog.oldest_ns <= too_old_ns else ():
            if count < excess or run.next_ns <= too_old_ns:
                skipped[run.trace_id], count = ([], run.next_ns), count + run.waiting
        if (tally := self._skipping(count, backlog)).skipped:
            with progressing(self._records, self._project, self._backend, **counted(tally)) as connection:
                self.update(connection, skipped)
        return tally


Queue = AllSpans | ChosenRuns


def queue_of(stores: Stores, project: Scope, backend: BackendRow) -> Queue:
    return (ChosenRuns if backend.filter else AllSpans)(stores, project, backend)
