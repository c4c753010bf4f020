"""What sampling asks the engine about runs, beyond their spans."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from butfor.server.model.explanation import FinalState
from butfor.server.model.filter import Filter
from butfor.server.model.sampling import Reason
from butfor.server.model.scope import Scope
from butfor.server.store.engine import Engine
from butfor.server.store.filter_sql import condition
from butfor.server.store.query import Query
from butfor.server.store.rows import RAW_COLUMNS

_EVALUATION_EVENT = "gen_ai.evaluation.result"
_ERROR_SEVERITY = 17
_SERVER_AND_CONSUMER = (2, 5)  # kinds of span in OTLP


@dataclass(frozen=True, slots=True)
class Bulk:
    """All the rows of a trace: each copy of its spans and log records."""

    arrivals: list[int]
    bytes: int  # before compression, and without files
    entries: list[str]  # the spans that serve a call from another process
    has_files: bool
    has_logged_error: bool
    has_evaluation_event: bool


@dataclass(frozen=True, slots=True)
class Outcome:
    """What its latest explanation says of a trace."""

    explained_ns: int
    is_examined: bool = True
    headline: str = ""  # of the root cause
    has_finding: bool = False
    final_states: Collection[FinalState] = ()
    writes: Collection[str] = ()  # tools, also those that only a model's messages show
    unknown_tools: Collection[str] = ()
    tool_signs: Mapping[Reason, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Pace:
    median_ms: float
    p99_ms: float


@dataclass(frozen=True, slots=True)
class Undecided:
    runs: int
    due: int
    oldest_ns: int


class SamplingFacts:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def bulks(self, project: Scope, trace_ids: Collection[str]) -> dict[str, Bulk]:
        query = Query(self._engine, project)
        event = query.text(_EVALUATION_EVENT)
        found = query.rows(
            f"SELECT trace_id, groupArray(received_ns), sum(byteSize(mapped, {RAW_COLUMNS}, extra_words)), "
            f"groupArrayIf(span_id, JSONExtractInt(envelope, 4) IN {_SERVER_AND_CONSUMER}), "
            "max(notEmpty(blobs)), "
            f"max(record = 'log' AND JSONExtractInt(envelope, 1) >= {_ERROR_SEVERITY}), "
            f"max(name = {event} OR position(events, {event}) > 0) "
            f"{query.spans(f'trace_id IN {query.texts(trace_ids)}')} GROUP BY trace_id"
        )
        return {
            key: Bulk(sorted(rows), size, entries, *map(bool, flags))
            for key, rows, size, entries, *flags in found
        }

    def outcomes(self, project: Scope, trace_ids: Collection[str]) -> dict[str, Outcome]:
        query = Query(self._engine, project)
        found = query.rows(
            "SELECT trace_id, explained_ns, has_guarding, headline, incident_id != '', final_states, "
            "arrayMap(write -> write.tool, writes), "
            "arrayMap(gap -> gap.tool, arrayFilter(gap -> gap.code = 'unknown_effect', gaps)), tool_signs "
            f"{query.verdicts(f'trace_id IN {query.texts(trace_ids)}')}"
        )
        return {row[0]: Outcome(*row[1:]) for row in found}

    def paces(self, project: Scope, workflows: Collection[str], since_ns: int) -> dict[str, Pace]:
        """Of the runs that arrived since then, the dropped ones included."""
        query = Query(self._engine, project)
        source = query.metrics(
            f"workflow IN {query.texts(workflows)}", f"received_ns > {query.integer(since_ns)}"
        )
        found = query.rows(
            f"SELECT workflow, quantilesExactInclusive(0.5, 0.99)(duration_ms) {source} GROUP BY workflow"
        )
        return {workflow: Pace(*quantiles) for workflow, quantiles in found}

    def matching(self, project: Scope, chosen: Filter, trace_ids: Collection[str]) -> set[str]:
        query = Query(self._engine, project)
        source = query.runs(f"trace_id IN {query.texts(trace_ids)}", condition(query, chosen))
        return {trace_id for (trace_id,) in query.rows(f"SELECT trace_id {source}")}

    def undecided(self, project: Scope, after_ns: int, due_ns: int) -> Undecided:
        query = Query(self._engine, project)
        source = query.runs(f"received_ns > {query.integer(after_ns)}")
        sql = f"SELECT count(), countIf(received_ns <= {query.integer(due_ns)}), min(received_ns) {source}"
        return Undecided(*query.rows(sql)[0])

    def before_latest(self, project: Scope, rows: int) -> int:
        """The time of arrival after which that many rows came. 0 if there are no more than that."""
        query = Query(self._engine, project)
        found = query.rows(f"SELECT received_ns {query.spans()} ORDER BY received_ns DESC LIMIT {rows:d}, 1")
        return found[0][0] if found else 0

    def dropped(self, project: Scope, after_ns: int = 0) -> int:
        query = Query(self._engine, project)
        source = query.metrics("dropped", f"received_ns > {query.integer(after_ns)}")
        count: int = query.rows(f"SELECT count() {source}")[0][0]
        return count
