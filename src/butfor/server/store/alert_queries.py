"""What alert rules ask about verdicts and runs."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from butfor.server.model.explanation import Severity
from butfor.server.model.filter import Filter
from butfor.server.model.incident import SEVERITIES
from butfor.server.model.scope import Scope
from butfor.server.model.time import MINUTE
from butfor.server.store.engine import Engine
from butfor.server.store.filter_sql import condition
from butfor.server.store.query import Query, of_traces_in
from butfor.server.store.signal_sql import evaluation_incidents

MAX_CAUSES = 500
MAX_DUPLICATES = 10_000
SAMPLE_RUNS = 20

_MAX_NEWLY_FAILED = 2000
_LATEST_RUNS = f"arraySlice(arrayReverseSort(groupUniqArray((start_ns, trace_id))), 1, {SAMPLE_RUNS})"
# An imported run arrives long after it ended, and a sender's clock may be ahead.
_ACTIVE_NS = "toInt64(least(toFloat64(received_ns), start_ns + duration_ms * 1e6))"


@dataclass(frozen=True, slots=True)
class IncidentRuns:
    """Those that started since the incident was last resolved."""

    incident_id: str
    workflow: str
    headline: str
    severity: Severity
    count: int
    first_start_ns: int
    first_arrival_ns: int
    latest: list[tuple[int, str]]


@dataclass(frozen=True, slots=True)
class DuplicatedTask:
    trace_id: str
    incident_id: str
    workflow: str
    headline: str
    tools: list[str]
    start_ns: int
    received_ns: int
    explained_ns: int


@dataclass(frozen=True, slots=True)
class UnverifiedWrites:
    group: str  # an incident's id, or else the workflow and the tool
    incident_id: str
    workflow: str
    headline: str
    tools: list[str]
    count: int
    first_due_ns: int
    last_due_ns: int
    latest: list[tuple[int, str]]


class Written(NamedTuple):
    """Verdicts or failed scores of one cause. Those that show none have "" as their incident."""

    incident_id: str
    severity: str
    has_duplicates: bool
    last_start_ns: int
    last_written_ns: int


class _UnmergedQuery(Query):
    """Leaving out the rows that later ones have replaced would mean merging the whole table."""

    def all_of(self, table: str) -> str:
        return self._source(table, ())

    def after(self, table: str, column: str, after_ns: int, *conditions: str) -> str:
        return self._source(table, (f"{column} > {self.integer(after_ns)}", *conditions))


def _looked_up(query: Query, key: str, times: Mapping[str, int]) -> str:
    if not times:
        return "0"
    values = f"arrayMap(one -> toInt64(one), {query.texts(map(str, times.values()))})"
    return f"arrayElement({values}, indexOf({query.texts(times)}, {key}))"


class AlertQueries:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def explained_runs(self, scope: Scope) -> int:
        """Roughly: one that was explained again may count twice."""
        query = _UnmergedQuery(self._engine, scope)
        count: int = query.rows(f"SELECT count() {query.all_of('verdicts')}")[0][0]
        return count

    def explained_after(self, scope: Scope, after_ns: int) -> list[Written]:
        query = _UnmergedQuery(self._engine, scope)
        with self._engine.between_inserts("verdicts", scope.project):
            found = query.rows(
                "SELECT incident_id, severity, max(has(final_states, 'duplicated')), max(start_ns), "
                f"max(explained_ns) {query.after('verdicts', 'explained_ns', after_ns)} "
                "GROUP BY incident_id, severity"
            )
        return [Written(*row) for row in found]

    def failed_after(self, scope: Scope, after_ns: int) -> list[Written]:
        """The incidents of evaluators, among the latest of the runs that they have failed since."""
        query = _UnmergedQuery(self._engine, scope)
        source = query.after("signals", "derived_ns", after_ns, "notEmpty(incidents)")
        with self._engine.between_inserts("signals", scope.project):
            failed = query.rows(
                f"SELECT trace_id, derived_ns {source} ORDER BY derived_ns DESC LIMIT {_MAX_NEWLY_FAILED:d}"
            )
        if not failed:
            return []
        caused = evaluation_incidents(query, f"trace_id IN {query.texts(row[0] for row in failed)}")
        found = query.rows(
            f"SELECT incident_id, severity, false, max(start_ns), {query.integer(failed[0][1])} "
            f"FROM ({caused}) GROUP BY incident_id, severity"
        )
        return [Written(*row) for row in found]

    def incidents(
        self,
        scope: Scope,
        chosen: Filter,
        severities: Collection[Severity],
        resolved_ns: Mapping[str, int],
        arrived_after_ns: int,
    ) -> list[IncidentRuns]:
        """Those that are new or have regressed since that time. Runs that have expired still make one old."""
        query = Query(self._engine, scope)
        causes = query.verdicts("leads_task", "incident_id != ''")
        columns = "incident_id, workflow, headline, severity, start_ns, trace_id"
        runs = query.metrics(condition(query, chosen))
        worst = f"argMin(severity, indexOf({query.texts(SEVERITIES)}, severity))"
        found = query.rows(f"""
            SELECT incident_id, any(workflow), argMax(headline, start_ns), {worst} AS worst, count(),
                min(start_ns), min(received_ns) AS arrived_ns, {_LATEST_RUNS}
            FROM (SELECT trace_id, received_ns {runs}) AS matching
            JOIN (
                SELECT {columns} {causes} UNION ALL SELECT {columns} FROM ({evaluation_incidents(query)})
            ) AS caused USING trace_id
            WHERE start_ns > {_looked_up(query, "incident_id", resolved_ns)}
            GROUP BY incident_id
            HAVING arrived_ns > {query.integer(arrived_after_ns)} AND worst IN {query.texts(severities)}
            ORDER BY arrived_ns DESC LIMIT {MAX_CAUSES:d}
        """)
        return [IncidentRuns(*row) for row in found]

    def duplicated(self, scope: Scope, chosen: Filter, explained_after_ns: int) -> list[DuplicatedTask]:
        """The most recently explained. A task matches by the run that leads it."""
        query = Query(self._engine, scope)
        tasks = query.verdicts(
            "leads_task",
            "has(final_states, 'duplicated')",
            f"explained_ns > {query.integer(explained_after_ns)}",
        )
        runs = query.runs(condition(query, chosen), of_traces_in(tasks))
        own_tools = "arrayMap(one -> one.tool, arrayFilter(one -> one.state = 'duplicated', writes))"
        found = query.rows(f"""
            SELECT trace_id, incident_id, workflow, headline, tools, start_ns, received_ns, explained_ns
            FROM (SELECT trace_id, received_ns {runs}) AS matching
            JOIN (
                SELECT trace_id, incident_id, workflow, headline, {own_tools} AS tools, start_ns, explained_ns
                {tasks}
            ) AS duplicated USING trace_id
            ORDER BY explained_ns DESC LIMIT {MAX_DUPLICATES:d}
        """)
        return [DuplicatedTask(*row) for row in found]

    def unverified(
        self,
        scope: Scope,
        chosen: Filter,
        *,
        tool: str | None,
        wait_ns: int,
        arrived_after_ns: int,
        due_between_ns: tuple[int, int],
        dealt_with_ns: Mapping[str, int],
    ) -> list[UnverifiedWrites]:
        """A write falls due so long after its run arrived, which gives an imported one its time too."""
        query = Query(self._engine, scope)
        is_open = "one.state IN ('unverified', 'pending')"
        is_open += f" AND one.tool = {query.text(tool)}" if tool else ""
        verdicts = query.verdicts(f"arrayExists(one -> {is_open}, writes)")
        counted = "arrayZip(arrayMap(one -> one.tool, writes), write_counts)"
        since, until = (query.integer(due_ns - wait_ns) for due_ns in due_between_ns)
        runs = query.runs(
            condition(query, chosen),
            f"received_ns > {query.integer(arrived_after_ns)}",
            f"received_ns > {since} AND received_ns <= {until}",
        )
        found = query.rows(f"""
            SELECT if(incident_id != '', incident_id, concat(workflow, '\\n', write.1)) AS cause,
                any(incident_id), any(workflow), argMax(headline, start_ns), groupUniqArray(10)(write.1),
                sum(write.2), min(due_ns), max(due_ns), {_LATEST_RUNS}
            FROM (SELECT trace_id, received_ns + {query.integer(wait_ns)} AS due_ns {runs}) AS matching
            JOIN (
                SELECT trace_id, incident_id, workflow, headline, start_ns,
                    arrayJoin(arrayFilter((pair, one) -> {is_open}, {counted}, writes)) AS write
                {verdicts}
            ) AS open USING trace_id
            WHERE due_ns > {_looked_up(query, "cause", dealt_with_ns)}
            GROUP BY cause ORDER BY max(due_ns) DESC LIMIT {MAX_CAUSES:d}
        """)
        return [UnverifiedWrites(*row) for row in found]

    def last_active(self, scope: Scope, chosen: Filter) -> list[tuple[str, int]]:
        """By workflow, the most recent first."""
        query = Query(self._engine, scope)
        found = query.rows(
            f"SELECT workflow, max({_ACTIVE_NS}) AS active_ns {query.metrics(condition(query, chosen))} "
            f"GROUP BY workflow ORDER BY active_ns DESC LIMIT {MAX_CAUSES:d}"
        )
        return [(workflow, active_ns) for workflow, active_ns in found]

    def active_minutes(self, scope: Scope, chosen: Filter, since_ns: int) -> dict[str, list[int]]:
        """By workflow, the start of each minute in which one of its runs ended."""
        query = Query(self._engine, scope)
        source = query.metrics(condition(query, chosen), f"{_ACTIVE_NS} > {query.integer(since_ns)}")
        minutes = f"arraySort(groupUniqArray(intDiv({_ACTIVE_NS}, {MINUTE}) * {MINUTE}))"
        found = query.rows(
            f"SELECT workflow, {minutes} {source} "
            f"GROUP BY workflow ORDER BY count() DESC LIMIT {MAX_CAUSES:d}"
        )
        return {workflow: list(times) for workflow, times in found}
