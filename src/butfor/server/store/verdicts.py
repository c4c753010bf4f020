"""What the background explanation found for each trace. The rows hold no content."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import NamedTuple

import orjson

from butfor.server.model.explanation import FinalState
from butfor.server.model.guarding import ActivationFacts, GapFacts, WriteFacts
from butfor.server.model.incident import SEVERITIES, Incident
from butfor.server.model.sampling import Reason
from butfor.server.model.scope import Scope
from butfor.server.model.time import DAY, moment
from butfor.server.store.engine import Engine
from butfor.server.store.guarding_columns import GUARDING_COLUMNS
from butfor.server.store.query import Query
from butfor.server.store.signal_sql import evaluation_incidents

TREND_DAYS = 14

_OF_INCIDENTS = (
    "incident_id, workflow, category, code, subject, headline, severity, party, start_ns, release, trace_id"
)


@dataclass(slots=True)
class VerdictRow:
    """Every trace of a task has a row. Where the task has no root cause, the fields about it are ""."""

    trace_id: str
    explained_ns: int  # the latest row of a trace replaces the others
    leads_task: bool
    start_ns: int
    workflow: str
    release: str
    tenant: str
    baselines: int
    final_states: list[FinalState]
    incident_id: str = ""
    category: str = ""
    code: str = ""
    subject: str = ""
    headline: str = ""
    severity: str = ""
    party: str = ""
    tool_signs: dict[Reason, str] = field(default_factory=dict)
    # These are written here, and read in `store.guarding`.
    has_guarding: bool = True
    writes: list[WriteFacts] = field(default_factory=list)
    write_counts: list[int] = field(default_factory=list)
    activations: list[ActivationFacts] = field(default_factory=list)
    activation_counts: list[int] = field(default_factory=list)
    gaps: list[GapFacts] = field(default_factory=list)


class Outcome(NamedTuple):
    """What a list shows of a verdict."""

    final_states: list[FinalState]
    incident_id: str
    category: str
    headline: str
    severity: str


_WRITTEN = [column.name for column in fields(VerdictRow)]
_COLUMNS = [name for name in _WRITTEN if name not in GUARDING_COLUMNS]
_values = attrgetter(*_WRITTEN)


def _by_name(facts: WriteFacts | ActivationFacts | GapFacts) -> dict[str, object]:
    return facts._asdict()


class VerdictStore:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def put(self, scope: Scope, verdicts: Sequence[VerdictRow]) -> None:
        if verdicts:
            rows = (
                orjson.dumps((scope.project, *_values(verdict)), default=_by_name) for verdict in verdicts
            )
            with self._engine.between_inserts("verdicts", scope.project):
                self._engine.insert("verdicts", ["project", *_WRITTEN], b"\n".join(rows))

    def get(self, scope: Scope, trace_ids: Collection[str]) -> dict[str, VerdictRow]:
        found = Query(self._engine, scope).latest("verdicts", _COLUMNS, trace_ids)
        return {trace_id: VerdictRow(*values) for trace_id, values in found.items()}

    def outcomes(self, scope: Scope, trace_ids: Collection[str]) -> dict[str, Outcome]:
        found = Query(self._engine, scope).latest("verdicts", Outcome._fields, trace_ids)
        return {trace_id: Outcome(*values) for trace_id, values in found.items()}

    def written_since(self, project: Scope, trace_ids: Collection[str], since_ns: int) -> list[str]:
        query = Query(self._engine, project)
        source = query.verdicts(
            f"trace_id IN {query.texts(trace_ids)}", f"explained_ns > {query.integer(since_ns)}"
        )
        return [trace_id for (trace_id,) in query.rows(f"SELECT trace_id {source}")]

    def traces_of_incident(self, scope: Scope, incident_id: str) -> list[str]:
        query = Query(self._engine, scope)
        which = f"incident_id = {query.text(incident_id)}"
        found = query.rows(
            f"SELECT trace_id {query.verdicts(which)} "
            f"UNION ALL SELECT trace_id FROM ({evaluation_incidents(query)}) WHERE {which}"
        )
        return [trace_id for (trace_id,) in found]

    def with_few_baselines(self, scope: Scope, workflow: str, at_most: int, limit: int) -> list[str]:
        query = Query(self._engine, scope)
        source = query.verdicts(
            "leads_task", f"workflow = {query.text(workflow)}", f"baselines <= {at_most:d}"
        )
        return [
            row[0] for row in query.rows(f"SELECT trace_id {source} ORDER BY start_ns DESC LIMIT {limit:d}")
        ]

    def incidents(
        self, scope: Scope, now_ns: int, limit: int, incident_id: str | None = None
    ) -> list[Incident]:
        """The most recently seen first, with nothing of what people have set."""
        query = Query(self._engine, scope)
        which = "1" if incident_id is None else f"incident_id = {query.text(incident_id)}"
        days_ago = f"intDiv(greatest({query.integer(now_ns)} - start_ns, 0), {DAY})"
        columns = {
            "id": "incident_id",
            **{name: f"any({name})" for name in ("workflow", "category", "code")},
            "subject": "nullIf(any(subject), '')",
            "headline": "argMax(headline, start_ns)",
            "severity": f"argMin(severity, indexOf({query.texts(SEVERITIES)}, severity))",
            "party": "argMax(party, start_ns)",
            "count": "count()",
            "first_at": "min(start_ns)",
            "last_at": "max(start_ns)",
            "first_release": "nullIf(argMin(release, start_ns), '')",
            "last_release": "nullIf(argMax(release, start_ns), '')",
            "latest_trace_id": "argMax(trace_id, start_ns)",
            "trend": f"arrayReverse(countResample(0, {TREND_DAYS}, 1)({days_ago}))",
        }
        causes = query.verdicts("leads_task", "incident_id != ''")
        source = (
            f"FROM (SELECT {_OF_INCIDENTS} {causes} UNION ALL {evaluation_incidents(query)}) WHERE {which}"
        )
        found = query.rows(
            f"SELECT {', '.join(columns.values())} {source} GROUP BY incident_id "
            f"ORDER BY max(start_ns) DESC, incident_id LIMIT {limit:d}"
        )
        incidents = []
        for row in found:
            values = dict(zip(columns, row, strict=True))
            values["first_at"], values["last_at"] = moment(values["first_at"]), moment(values["last_at"])
            incidents.append(Incident(**values))
        return incidents
