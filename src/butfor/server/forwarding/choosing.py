"""Holds runs against a backend's filter: when they have settled, and again when more is known of them."""

from collections.abc import Collection, Sequence

from sqlalchemy import select

from butfor.server.evaluation.scores.settled import Changed, settled_after, signalled_after
from butfor.server.forwarding.backends import is_run_of, progressing
from butfor.server.forwarding.model import BackendRow
from butfor.server.forwarding.queues import ChosenRuns
from butfor.server.investigation.filter_language import parse_filter
from butfor.server.investigation.run_lists import Selection
from butfor.server.model.filter import OF_MAKEUPS, OF_SIGNALS, AllOf, AnyOf, Condition, Filter, Not
from butfor.server.model.guarding import GUARDING_FIELDS
from butfor.server.model.scope import Scope
from butfor.server.parts import Parts
from butfor.server.store.batches import in_batches
from butfor.server.store.engine import Engine
from butfor.server.store.filter_sql import condition
from butfor.server.store.query import Query
from butfor.server.store.tables.forwarding import forwarded_runs as runs

_STEP_ROWS = 2_000
_RUNS_A_READ = 5_000
# A review has its task explained again.
_OF_VERDICTS = frozenset(("review", "cause", "severity", "incident", "final_state", *GUARDING_FIELDS))
_OF_SIGNALS = frozenset((*OF_SIGNALS, "incident"))


def _fields(chosen: Filter) -> set[str]:
    match chosen:
        case AllOf(parts) | AnyOf(parts):
            return set().union(*map(_fields, parts))
        case Not(part):
            return _fields(part)
        case _:
            return {chosen.field.name} if isinstance(chosen, Condition) else set()


class _WithinTraces(Query):
    """Or a condition on attributes would read all spans of the project at every step."""

    def __init__(self, engine: Engine, scope: Scope, trace_ids: Collection[str]) -> None:
        super().__init__(engine, scope)
        self._is_among = f"trace_id IN {self.texts(trace_ids)}"

    def _source(self, table: str, conditions: Sequence[str]) -> str:
        return super()._source(table, (self._is_among, *conditions))


class Chooser:
    def __init__(self, parts: Parts, project: Scope) -> None:
        self._parts, self._stores, self._project = parts, parts.stores, project
        self._looked_at: object = None

    def step(self, backend: BackendRow) -> bool:
        """Whether there was anything to do."""
        return self._judge_settled(backend) or self._look_again(backend)

    def _judge_settled(self, backend: BackendRow) -> bool:
        spans, project = self._stores.spans, self._project
        if backend.position >= (through_ns := self._parts.verdict_index.explained_through(project)):
            return False
        names_parts = not _fields(parse_filter(backend.filter)).isdisjoint(OF_MAKEUPS)
        if names_parts and self._parts.run_index.makeups.catch_up(
            project
        ):  # or a run would seem to have none
            return False
        arrivals = spans.arrivals(project, backend.position, through_ns, _STEP_ROWS)
        # A trace that has later rows comes up again with those.
        settled = set(arrivals.trace_ids) - spans.received_since(
            project, arrivals.trace_ids, arrivals.through_ns
        )
        known = self._known(backend, settled)
        chosen = self._matching(backend, settled - known.keys(), 0, arrivals.through_ns)
        self._enqueue(backend, known, chosen, position=arrivals.through_ns)
        return True

    def _look_again(self, backend: BackendRow) -> bool:
        stores, project, named = self._stores, self._project, _fields(parse_filter(backend.filter))
        versions = backend.epoch, self._parts.verdict_index.version(project), stores.signals.version(project)
        if versions == self._looked_at:
            return False
        explained, signalled = Changed([], backend.verdicts_position), Changed([], backend.signals_position)
        if named & _OF_VERDICTS:
            explained = settled_after(stores, project, backend.verdicts_position)
        if named & _OF_SIGNALS:
            signalled = signalled_after(stores, project, backend.signals_position)
        if not (changed := {*explained.trace_ids, *signalled.trace_ids}):
            self._looked_at = versions
            return False
        unknown = changed - self._known(backend, changed).keys()
        chosen = self._matching(backend, unknown, backend.since_ns, backend.position)
        self._enqueue(
            backend, {}, chosen, verdicts_position=explained.through_ns, signals_position=signalled.through_ns
        )
        return True

    def _known(self, backend: BackendRow, trace_ids: Collection[str]) -> dict[str, int]:
        """Those that were chosen before, and where each goes on."""
        ours = select(runs.c.trace_id, runs.c.next_ns).where(is_run_of(self._project, backend))
        with self._stores.records.reading() as connection:
            return {
                run.trace_id: run.next_ns
                for batch in in_batches(trace_ids, _RUNS_A_READ)
                for run in connection.execute(ours.where(runs.c.trace_id.in_(batch)))
            }

    def _matching(
        self, backend: BackendRow, trace_ids: set[str], after_ns: int, through_ns: int
    ) -> list[str]:
        if not trace_ids:
            return []
        chosen = self._parts.run_lists.filter(self._project, Selection(backend.filter))
        query = _WithinTraces(self._stores.engine, self._project, trace_ids)
        arrived = f"received_ns > {query.integer(after_ns)} AND received_ns <= {query.integer(through_ns)}"
        return [
            row[0] for row in query.rows(f"SELECT trace_id {query.runs(arrived, condition(query, chosen))}")
        ]

    def _enqueue(self, backend: BackendRow, known: dict[str, int], chosen: list[str], **cursors: int) -> None:
        queue, next_ns = ChosenRuns(self._stores, self._project, backend), known | dict.fromkeys(chosen, 0)
        stored = queue.stored.of_traces(next_ns.keys(), queue.committed_ns)
        waiting = {key: ([at for at in stored[key] if at >= first], first) for key, first in next_ns.items()}
        blank = {"project": self._project.project, "backend_id": backend.id, "next_ns": 0, "waiting": 0}
        with progressing(self._stores.records, self._project, backend, **cursors) as connection:
            if chosen:
                connection.execute(
                    runs.insert(), [blank | {"trace_id": key, "is_queued": False} for key in chosen]
                )
            queue.update(connection, waiting)
