"""One narrow row for each trace. The rows hold no content, and can be derived again from the spans."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from operator import attrgetter

import orjson

from butfor.server.model.filter import Filter
from butfor.server.model.prompt_calls import PromptCall
from butfor.server.model.removal import Expiry
from butfor.server.model.run import RunOrder
from butfor.server.model.scope import Scope
from butfor.server.model.span import Status
from butfor.server.store.engine import Engine
from butfor.server.store.filter_sql import condition
from butfor.server.store.query import Query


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


@dataclass(frozen=True, slots=True)
class NearRun:
    trace_id: str
    spans: int
    release: str
    start_ns: int
    status: Status


Position = tuple[int, str]

_COLUMNS = [column.name for column in fields(RunRow)]
_values = attrgetter(*_COLUMNS)
# Each is a whole number that falls along the list, so that one kind of cursor serves them all.
_SORT_KEYS: dict[RunOrder, str] = {
    "newest": "start_ns",
    "oldest": "-start_ns",
    "slowest": "toInt64(least(duration_ms * 1e3, 9e18))",
    "costliest": "toInt64(least(ifNull(cost, -1) * 1e9, 9e18))",
}


class RunStore:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def put(self, scope: Scope, runs: Sequence[RunRow]) -> None:
        if runs:
            lines = b"\n".join(orjson.dumps((scope.project, *_values(run))) for run in runs)
            self._engine.insert("runs", ["project", *_COLUMNS], lines)

    def page(
        self, scope: Scope, chosen: Filter, order: RunOrder, after: Position | None, limit: int
    ) -> list[tuple[Position, RunRow]]:
        query = Query(self._engine, scope)
        key = _SORT_KEYS[order]
        conditions = [condition(query, chosen)]
        if after:
            conditions.append(f"({key}, trace_id) < ({query.integer(after[0])}, {query.text(after[1])})")
        # Sorting the narrow keys alone is several times faster than sorting whole rows.
        positions = query.rows(
            f"SELECT {key} AS position, trace_id {query.runs(*conditions)} "
            f"ORDER BY position DESC, trace_id DESC LIMIT {limit:d}"
        )
        runs = self.get(scope, [trace_id for _, trace_id in positions])
        return [
            ((position, trace_id), runs[trace_id]) for position, trace_id in positions if trace_id in runs
        ]

    def get(self, scope: Scope, trace_ids: Sequence[str]) -> dict[str, RunRow]:
        if not trace_ids:
            return {}
        query = Query(self._engine, scope)
        found = query.rows(
            f"SELECT {', '.join(_COLUMNS)} {query.runs(f'trace_id IN {query.texts(trace_ids)}')}"
        )
        return {row[0]: RunRow(*row) for row in found}

    def latest_of_sessions(self, scope: Scope, session_ids: Sequence[str], each: int) -> list[RunRow]:
        if not session_ids:
            return []
        query = Query(self._engine, scope)
        source = query.runs(f"session_id IN {query.texts(session_ids)}")
        found = query.rows(f"SELECT trace_id {source} ORDER BY start_ns DESC LIMIT {each:d} BY session_id")
        return list(self.get(scope, [trace_id for (trace_id,) in found]).values())

    def figures_before(self, scope: Scope, received_ns: int) -> list[str]:
        """The runs from before that time of which only the figures are left."""
        query = Query(self._engine, scope)
        source = query.metrics(f"expired = {Expiry.ALL:d}", f"received_ns < {query.integer(received_ns)}")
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
        query = Query(self._engine, scope)
        order = [f"toUInt8({condition(query, preference)}) DESC" for preference in prefer]
        distance = f"abs(start_ns - {query.integer(start_ns)})"
        order += [f"greatest({distance}, toUInt64({query.integer(tolerance_ns)}))", "cityHash64(trace_id)"]
        source = query.runs(condition(query, chosen), f"expired = {Expiry.NOTHING:d}")
        found = query.rows(
            f"SELECT trace_id, spans, release, start_ns, status {source} "
            f"ORDER BY {', '.join(order)} LIMIT {limit:d}"
        )
        return [NearRun(*row) for row in found]
