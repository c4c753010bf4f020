"""One narrow row for each trace. It holds no content, and keeps the run's figures when its spans are gone."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any

import orjson

from butfor.server.model.calls import Call
from butfor.server.model.filter import Filter
from butfor.server.model.prompt_calls import PromptCall
from butfor.server.model.removal import Expiry
from butfor.server.model.run import RunOrder
from butfor.server.model.scope import Scope
from butfor.server.model.span import Status
from butfor.server.store.engine import Engine
from butfor.server.store.near_runs import Around, Nearness
from butfor.server.store.near_runs import NearRun as NearRun
from butfor.server.store.query import IS_STORED, Query
from butfor.server.store.run_walk import Listing, listed
from butfor.server.store.run_walk import Position as Position


@dataclass(slots=True)
class RunRow:
    trace_id: str
    derived_ns: int  # the latest row of a trace replaces the others
    received_ns: int
    start_ns: int
    duration_ms: float
    name: str
    workflow: str
    status: Status
    spans: int
    errors: int
    input_tokens: int
    output_tokens: int
    cached_input_tokens: int
    cost: float | None
    models: list[str]
    unpriced_models: list[str]
    tools: list[str]
    tool_effects: dict[str, str]  # as the tools' own annotations give them
    service: str
    release: str
    environment: str
    task_id: str
    session_id: str
    user_id: str
    tenant: str
    keys: dict[str, str]
    artifacts: dict[str, list[str]]  # every version of each that the run used
    releases: list[str]  # of every service that took part
    senders: dict[str, int]  # spans by a JSON array of service, emitter and dialect
    preview_spans: list[str]
    tenant_count: int = 0
    tenant_verified: bool = False
    expired: int = Expiry.NOTHING
    prompt_calls: list[PromptCall] = field(default_factory=list)
    dropped: bool = False  # by sampling: no list has the run, and its ids answer that it was seen
    sampled_out_ns: int = 0  # when it last lost spans so
    missing_spans: int = 0  # counted in `spans` and no longer stored
    # The slim rows of its spans. Only `RunStore.with_lost_spans` reads them.
    span_ids: list[int] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)

    @property
    def is_stored(self) -> bool:
        return self.expired < Expiry.ALL and not self.dropped


# A cursor that is 1 once a project has sampled out or expired spans. Until then nothing looks for such runs.
HAS_LOST_SPANS = "runs.has_lost_spans"

_COLUMNS = [column.name for column in fields(RunRow) if column.name not in ("span_ids", "calls")]
_ALL_COLUMNS = [*_COLUMNS, "span_ids", *(f"calls.{name}" for name in Call._fields)]
_NO_CALLS = [()] * len(Call._fields)
_HAS_LOST_SPANS = f"sampled_out_ns > 0 OR expired >= {Expiry.TRACE:d}"
_values = attrgetter(*_COLUMNS, "span_ids")


def _line(project: str, run: RunRow) -> bytes:
    return orjson.dumps((project, *_values(run), *(zip(*run.calls, strict=True) if run.calls else _NO_CALLS)))


def _with_slim_rows(values: Sequence[Any]) -> RunRow:
    cut = len(_COLUMNS) + 1
    run = RunRow(*values[:cut])
    run.calls = list(map(Call._make, zip(*values[cut:], strict=True)))
    return run


class RunStore:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._nearness = Nearness(engine)

    def put(self, scope: Scope, runs: Sequence[RunRow]) -> None:
        if runs:
            lines = b"\n".join(_line(scope.project, run) for run in runs)
            with self._engine.between_inserts("runs", scope.project):
                self._engine.insert("runs", ["project", *_ALL_COLUMNS], lines)

    def drop(self, project: Scope, judged: Mapping[str, int], derived_ns: int) -> set[str]:
        """Marks those whose last row arrived at the time given. Gives all such that are marked now."""
        query = Query(self._engine, project)
        source = query.metrics(f"trace_id IN {query.texts(judged)}")
        found = query.rows(f"SELECT trace_id, received_ns, dropped {source}")
        marked = {
            trace_id: dropped for trace_id, received_ns, dropped in found if judged[trace_id] == received_ns
        }
        if unmarked := [trace_id for trace_id, dropped in marked.items() if not dropped]:
            query = Query(self._engine, project)
            now = query.integer(derived_ns)
            new = {"derived_ns": now, "sampled_out_ns": now, "dropped": "true"}
            new |= {"missing_spans": "spans", "preview_spans": "[]"}
            columns = ["project", *_ALL_COLUMNS]
            with self._engine.between_inserts("runs", project.project):
                query.run(
                    f"INSERT INTO runs ({', '.join(f'`{name}`' for name in columns)}) "
                    f"SELECT {', '.join(new.get(name, name) for name in columns)} "
                    + query.metrics(f"trace_id IN {query.texts(unmarked)}")
                )
        return set(marked)

    def page(
        self,
        scope: Scope,
        chosen: Filter,
        order: RunOrder,
        after: Position | None,
        limit: int,
        all_traffic: bool = False,
    ) -> list[tuple[Position, RunRow]]:
        """All traffic includes the runs of which only the figures are left."""
        found = listed(self._engine, scope, _COLUMNS, Listing(chosen, order, after, all_traffic), limit)
        return [(run.rank, RunRow(*run.values)) for run in found]

    def get(self, scope: Scope, trace_ids: Collection[str]) -> dict[str, RunRow]:
        """Those that are stored."""
        return {key: run for key, run in self.seen(scope, trace_ids).items() if run.is_stored}

    def unexpired(self, scope: Scope, trace_ids: Collection[str]) -> dict[str, RunRow]:
        """Also those that were sampled out."""
        return {key: run for key, run in self.seen(scope, trace_ids).items() if run.expired < Expiry.ALL}

    def seen(self, scope: Scope, trace_ids: Collection[str]) -> dict[str, RunRow]:
        """Also those that were sampled out or have expired."""
        found = Query(self._engine, scope).latest("runs", _COLUMNS, trace_ids)
        return {trace_id: RunRow(*values) for trace_id, values in found.items()}

    def with_lost_spans(self, scope: Scope, trace_ids: Collection[str]) -> dict[str, RunRow]:
        """Those of which spans were sampled out or have expired, with their slim rows."""
        if not trace_ids:
            return {}
        query = Query(self._engine, scope)
        # Nearly always there is none, and this tells so from three columns and without merging.
        source = query.unmerged_runs(_HAS_LOST_SPANS, f"trace_id IN {query.texts(trace_ids)}")
        if not (ever := [trace_id for (trace_id,) in query.rows(f"SELECT DISTINCT trace_id {source}")]):
            return {}
        query = Query(self._engine, scope)
        source = query.metrics(_HAS_LOST_SPANS, f"trace_id IN {query.texts(ever)}")
        return {
            row[0]: _with_slim_rows(row) for row in query.rows(f"SELECT {', '.join(_ALL_COLUMNS)} {source}")
        }

    def with_spans(self, project: Scope, at_least: int) -> list[str]:
        query = Query(self._engine, project)
        source = query.unmerged_runs(f"spans >= {at_least:d}")
        return [trace_id for (trace_id,) in query.rows(f"SELECT DISTINCT trace_id {source}")]

    def latest_of_sessions(self, scope: Scope, session_ids: Sequence[str], each: int) -> list[RunRow]:
        if not session_ids:
            return []
        query = Query(self._engine, scope)
        source = query.unexpired_runs(f"session_id IN {query.texts(session_ids)}")
        found = query.rows(f"SELECT trace_id {source} ORDER BY start_ns DESC LIMIT {each:d} BY session_id")
        return list(self.unexpired(scope, [trace_id for (trace_id,) in found]).values())

    def figures_before(self, scope: Scope, received_ns: int) -> list[str]:
        """The runs from before that time of which only the figures are left."""
        query = Query(self._engine, scope)
        source = query.metrics(f"NOT ({IS_STORED})", f"received_ns < {query.integer(received_ns)}")
        return [trace_id for (trace_id,) in query.rows(f"SELECT trace_id {source}")]

    def nearest(
        self,
        scope: Scope,
        chosen: Filter,
        start_ns: int,
        prefer: Sequence[Filter],
        limit: int,
        tolerance_ns: int = 0,
    ) -> list[NearRun]:
        """Whole runs: those that meet the first preference first, and so on, then by time.

        Those within the tolerance count as equally near, and come in a fixed order that is as good as random.
        """
        return self._nearness.nearest(scope, Around(chosen, start_ns, prefer, tolerance_ns), limit)
