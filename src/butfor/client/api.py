"""The client's public methods: one for each thing that a program may want of the server."""

import os
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, BinaryIO, Literal, NamedTuple, Self, cast

import httpx

from butfor.client.access_log import AccessLog
from butfor.client.agents import Agents
from butfor.client.alerts import Alerts
from butfor.client.backups import Backups
from butfor.client.blast_radius import BlastRadius, SourceKind, extend
from butfor.client.calibration import Calibration
from butfor.client.capture import Capture
from butfor.client.connection import Connection
from butfor.client.dashboards import Dashboards, SavedFilters
from butfor.client.datasets import Datasets
from butfor.client.doctor import Checkup
from butfor.client.drills import Drills
from butfor.client.erasures import Erasures
from butfor.client.errors import ButforError
from butfor.client.evaluators import Evaluators
from butfor.client.experiments import Experiments
from butfor.client.explanations import Comparison, Explanation
from butfor.client.exports import Exports
from butfor.client.feedback import Feedback
from butfor.client.forwarding import Forwarding
from butfor.client.guardrail_trials import GuardrailTrials
from butfor.client.guardrails import Guardrails
from butfor.client.imports import Imports
from butfor.client.incidents import Incident, IncidentState
from butfor.client.issuers import Issuers
from butfor.client.judges import Judges
from butfor.client.ledger import Ledger
from butfor.client.manifests import Manifests
from butfor.client.memory import MemoryOperation, MemoryPast, MemoryUse
from butfor.client.metrics import Metrics
from butfor.client.paths import api_path as _path
from butfor.client.people import People
from butfor.client.playground import Playground
from butfor.client.progress import Progress, TaskRuns
from butfor.client.projects import Keys, Projects
from butfor.client.prompt_usage import PromptUsage
from butfor.client.prompts import Prompts
from butfor.client.raw_spans import RawSpan
from butfor.client.reconciliation import Claimed, Observation, Reconcilers
from butfor.client.remapping import Remapping
from butfor.client.replays import Replays
from butfor.client.replies import (
    FilterField,
    Overview,
    Price,
    Review,
    Run,
    RunGroup,
    RunOrder,
    SampledOutRuns,
    ServerStatus,
    Span,
    Stats,
    Tool,
    Trace,
    Turn,
)
from butfor.client.retention import Holds, Retention
from butfor.client.rules import Rules
from butfor.client.safety_cases import SafetyCases
from butfor.client.sampling import Sampling
from butfor.client.scores import Scores
from butfor.client.section import PAGE_SIZE, Section, given
from butfor.client.trajectories import Trajectories
from butfor.client.what_changed import WhatChanged
from butfor.contract.kinds import Effect

DEFAULT_URL = "http://127.0.0.1:4318"


class Exported(NamedTuple):
    """How many spans or log records the server turned down, and why. The rest are stored."""

    rejected: int
    message: str


class Client(Section):
    """Arguments default to BUTFOR_URL, BUTFOR_KEY, BUTFOR_DRILL and BUTFOR_PROJECT.

    Every method may raise `ButforError`. Replies are typed dictionaries. A method that lists runs, sessions
    or users returns an iterator, which fetches pages as it is read, up to `limit` items or to the end. A time
    without a zone is local time.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        drill: str | None = None,
        project: str | None = None,
    ) -> None:
        self._connection = Connection(
            (url or os.environ.get("BUTFOR_URL") or DEFAULT_URL).strip(),
            (os.environ.get("BUTFOR_KEY", "") if key is None else key).strip(),
            (os.environ.get("BUTFOR_DRILL", "") if drill is None else drill).strip(),
            (os.environ.get("BUTFOR_PROJECT", "") if project is None else project).strip(),
        )
        self.drills = Drills(self._connection)
        self.imports = Imports(self._connection)
        self.projects = Projects(self._connection)
        self.keys = Keys(self._connection)
        self.access_log = AccessLog(self._connection)
        self.people = People(self._connection)
        self.issuers = Issuers(self._connection)
        self.capture = Capture(self._connection)
        self.retention = Retention(self._connection)
        self.sampling = Sampling(self._connection)
        self.holds = Holds(self._connection)
        self.erasures = Erasures(self._connection)
        self.backups = Backups(self._connection)
        self.ledger = Ledger(self._connection)
        self.trajectories = Trajectories(self._connection)
        self.evaluators = Evaluators(self._connection)
        self.rules = Rules(self._connection)
        self.scores = Scores(self._connection)
        self.judges = Judges(self._connection)
        self.calibration = Calibration(self._connection)
        self.feedback = Feedback(self._connection)
        self.replays = Replays(self._connection)
        self.datasets = Datasets(self._connection)
        self.experiments = Experiments(self._connection)
        self.prompts = Prompts(self._connection)
        self.prompt_usage = PromptUsage(self._connection)
        self.playground = Playground(self._connection)
        self.agents = Agents(self._connection)
        self.manifests = Manifests(self._connection)
        self.guardrails = Guardrails(self._connection)
        self.guardrail_trials = GuardrailTrials(self._connection)
        self.metrics = Metrics(self._connection)
        self.alerts = Alerts(self._connection)
        self.safety_cases = SafetyCases(self._connection)
        self.dashboards = Dashboards(self._connection)
        self.filters = SavedFilters(self._connection)
        self.exports = Exports(self._connection)
        self.forwarding = Forwarding(self._connection)
        self.remapping = Remapping(self._connection)

    @property
    def url(self) -> str:
        return self._connection.url

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def export(self, signal: Literal["traces", "logs"], body: bytes, content_type: str) -> Exported:
        """Send one OTLP request, as `application/x-protobuf` or `application/json`."""
        response = self._connection.request(
            "POST", f"/v1/{signal}", content=body, headers={"content-type": content_type}
        )
        if "protobuf" in response.headers.get("content-type", ""):
            from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

            # Every signal's reply has the same fields under the same numbers.
            reply = ExportTraceServiceResponse.FromString(response.content).partial_success
            return Exported(reply.rejected_spans, reply.error_message)
        partial = self._connection.json(response).get("partialSuccess") or {}
        rejected = sum(int(count) for name, count in partial.items() if name.startswith("rejected"))
        return Exported(rejected, partial.get("errorMessage", ""))

    def search(self, text: str, *, limit: int | None = None) -> Iterator[Run]:
        """The runs that hold an id, an identifier in a tool call, or words. Newest first."""
        return self._items("search", limit=limit, q=text)

    def sampled_out(self, id_or_key: str) -> SampledOutRuns:
        """The newest 20 runs that have this id or business key and were seen, but sampled out."""
        reply = self._get("/search", q=id_or_key, limit=1)
        return {"runs": reply["sampled_out"], "total": reply["sampled_out_total"]}

    def runs(
        self,
        filter: str | None = None,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        order: RunOrder = "newest",
        limit: int | None = None,
    ) -> Iterator[Run]:
        """The runs that match a filter such as `status = error and cost > 0.01`. May raise `FilterError`."""
        return self._items("runs", limit=limit, order=order, **_selection(filter, since, until))

    def overview(
        self, filter: str | None = None, *, since: datetime | None = None, until: datetime | None = None
    ) -> Overview:
        """Totals and a histogram of the runs that match."""
        return cast(Overview, self._get("/runs/overview", **_selection(filter, since, until)))

    def doctor(
        self,
        workflow: str | None = None,
        *,
        filter: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        sample: int | None = None,
    ) -> Checkup:
        """The questions that each workflow's newest runs cannot answer, and what would mend that."""
        asked = given(workflow=workflow, sample=sample) | _selection(filter, since, until)
        return cast(Checkup, self._get("/doctor", **asked))

    def sessions(
        self,
        filter: str | None = None,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        limit: int | None = None,
    ) -> Iterator[RunGroup]:
        """The runs that match, totalled by session."""
        return self._items("sessions", limit=limit, **_selection(filter, since, until))

    def users(
        self,
        filter: str | None = None,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        limit: int | None = None,
    ) -> Iterator[RunGroup]:
        """The runs that match, totalled by user."""
        return self._items("users", limit=limit, **_selection(filter, since, until))

    def filter_fields(self) -> list[FilterField]:
        """The fields that a filter can name."""
        return cast(list[FilterField], self._get("/filter/fields"))

    def filter_values(self, field: str, prefix: str = "") -> list[str]:
        """Up to 20 values that a field has in stored runs."""
        return cast(list[str], self._get("/filter/values", field=field, prefix=prefix))

    def trace(self, trace_id: str) -> Trace:
        """A run's tree of spans, depth first and without bodies."""
        return cast(Trace, self._get(_path("traces", trace_id)))

    def span(self, trace_id: str, span_id: str) -> Span:
        """One span with its messages, arguments, result and attributes."""
        return cast(Span, self._get(_path("traces", trace_id, "spans", span_id)))

    def raw_spans(self, trace_id: str) -> list[RawSpan]:
        """A run's spans as they were sent, less what redaction and the capture policy took."""
        return cast(list[RawSpan], self._get(_path("traces", trace_id, "raw-spans")))

    def task(self, trace_id: str) -> TaskRuns:
        """The runs that form one task with this one, oldest first."""
        return cast(TaskRuns, self._get(_path("traces", trace_id, "task")))

    def progress(self, trace_id: str, span_id: str) -> Progress:
        """The steps of a plan or the tasks of a workflow, each with the calls that carried it out."""
        return cast(Progress, self._get(_path("traces", trace_id, "spans", span_id, "progress")))

    def memory_past(self, trace_id: str, span_id: str) -> MemoryPast:
        """Where the revision that a span read or replaced came from, and the last write before it."""
        return cast(MemoryPast, self._get(_path("traces", trace_id, "spans", span_id, "memory")))

    def memory_history(
        self,
        key: str,
        *,
        tenant: str | None = None,
        operation: MemoryOperation | None = None,
        limit: int | None = None,
    ) -> Iterator[MemoryUse]:
        """A key's reads and writes, latest first. Without a tenant, those of the runs that have none."""
        return self._items("memory", "history", limit=limit, key=key, tenant=tenant, operation=operation)

    def conversation(self, trace_id: str) -> list[Turn]:
        """A run's messages in order, each once."""
        return cast(list[Turn], self._get(_path("traces", trace_id, "conversation")))

    def matches(self, trace_id: str, text: str) -> list[str]:
        """The ids of a run's spans that hold the text."""
        return cast(list[str], self._get(_path("traces", trace_id, "matches"), q=text))

    def explanation(self, trace_id: str, *, baselines: Sequence[str] = ()) -> Explanation:
        """Where a run first went wrong, against the runs named, or else against its workflow's good runs."""
        return cast(Explanation, self._get(_path("traces", trace_id, "explanation"), baseline=baselines))

    def comparison(self, trace_id: str, *, baselines: Sequence[str] = ()) -> Comparison:
        """A run's steps, aligned with those of the nearest baseline."""
        return cast(Comparison, self._get(_path("traces", trace_id, "comparison"), baseline=baselines))

    def report(self, trace_id: str, *, baselines: Sequence[str] = ()) -> str:
        """The explanation and the comparison as one HTML document, for a post-mortem."""
        return self._call("GET", _path("traces", trace_id, "report"), params={"baseline": baselines}).text

    def blast_radius(
        self,
        kind: SourceKind,
        name: str,
        version: str | None = None,
        *,
        tenant: str | None = None,
        value: str | None = None,
        filter: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> BlastRadius:
        """The runs that used a source, and the writes that followed. With no `limit`, all of them."""
        asked = {"kind": kind, "name": name, "version": version, "tenant": tenant, "value": value}

        def page(after: str | None, found: int) -> BlastRadius:
            size = PAGE_SIZE if limit is None else min(limit - found, PAGE_SIZE)
            parameters = asked | _selection(filter, since, until)
            return cast(BlastRadius, self._get("/blast-radius", cursor=after, limit=size, **parameters))

        radius = page(cursor, 0)
        while radius["next_cursor"] and len(radius["runs"]) != limit:
            extend(radius, page(radius["next_cursor"], len(radius["runs"])))
        return radius

    def export_blast_radius(
        self,
        file: BinaryIO,
        kind: SourceKind,
        name: str,
        version: str | None = None,
        *,
        format: Literal["csv", "json"] = "csv",
        tenant: str | None = None,
        value: str | None = None,
        filter: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> None:
        """Write the whole list to repair, as it arrives. Raises `ButforError` if it breaks off."""
        asked = {"kind": kind, "name": name, "version": version, "tenant": tenant, "value": value}
        parameters = asked | _selection(filter, since, until) | {"format": format}
        self._connection.download("/api/v1/blast-radius/export", parameters, file)

    def what_changed(
        self,
        filter: str | None = None,
        *,
        failing: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> WhatChanged:
        """The versions and attributes that set failing runs apart. `failing` is a filter too."""
        selection = _selection(filter, since, until)
        return cast(WhatChanged, self._get("/what-changed", failing=failing, **selection))

    def set_review(self, trace_id: str, outcome: Review) -> None:
        """Record a person's judgement of a run. Explanations compare with the runs marked good."""
        self._call("PUT", _path("traces", trace_id, "review"), json={"outcome": outcome})

    def delete_review(self, trace_id: str) -> None:
        """Take back the judgement of a run."""
        self._call("DELETE", _path("traces", trace_id, "review"))

    def incidents(
        self, *, states: Sequence[IncidentState] = (), limit: int | None = None
    ) -> Iterator[Incident]:
        """Causes grouped across runs, the most urgent first. `runs("incident = ID")` lists its runs."""
        return self._items("incidents", limit=limit, state=states)

    def explanation_lag(self) -> float:
        """The age in seconds of the oldest evidence that incidents do not reflect yet. 0 if there is none."""
        return float(self._get("/incidents", limit=1)["lag_seconds"])

    def incident(self, incident_id: str) -> Incident:
        return cast(Incident, self._get(_path("incidents", incident_id)))

    def set_incident_state(self, incident_id: str, state: Literal["open", "resolved"]) -> Incident:
        """A resolved incident becomes regressed when a later run has the same cause."""
        reply = self._call("PATCH", _path("incidents", incident_id), json={"state": state})
        return cast(Incident, self._connection.json(reply))

    def set_incident_owner(self, incident_id: str, owner: str | None) -> Incident:
        reply = self._call("PATCH", _path("incidents", incident_id), json={"owner": owner})
        return cast(Incident, self._connection.json(reply))

    def tools(self) -> list[Tool]:
        """Every tool seen or declared, with whether it counts as reading or writing, and on what basis."""
        return cast(list[Tool], self._get("/tools"))

    def set_tool_effect(self, name: str, effect: Effect) -> None:
        """Declare whether a tool changes anything outside the agent."""
        self._call("PUT", _path("tools", name), json={"effect": effect})

    def delete_tool_effect(self, name: str) -> None:
        """Let the server infer the tool's effect again."""
        self._call("DELETE", _path("tools", name))

    def prices(self) -> list[Price]:
        """The prices that the project has set. They come before the bundled ones."""
        return cast(list[Price], self._get("/prices"))

    def set_price(
        self,
        model: str,
        *,
        input: float,
        output: float,
        cache_read: float | None = None,
        cache_write: float | None = None,
    ) -> None:
        """USD per million tokens, for a name or a prefix that ends in `*`. Cache prices default to input."""
        rates = {"input": input, "output": output, "cache_read": cache_read, "cache_write": cache_write}
        self._call("PUT", _path("prices", model), json=rates)

    def delete_price(self, model: str) -> None:
        """Remove a price that the project has set."""
        self._call("DELETE", _path("prices", model))

    def media(self, media_id: str) -> bytes:
        """The file that a `butfor-media:` reference stands for, given the reference or the id in it."""
        return self._call("GET", _path("media", media_id.removeprefix("butfor-media:"))).content

    def observe(
        self,
        action_id: str,
        source: str,
        records: Sequence[Mapping[str, Any]],
        *,
        observed_at: datetime | None = None,
        tenant: str | None = None,
    ) -> None:
        """Say what a source of truth holds for an action: no records if nothing. Values must be JSON's."""
        report = {
            "action_id": action_id,
            "source": source,
            "records": [*map(dict, records)],
            "tenant": tenant,
        }
        at = observed_at and observed_at.astimezone(UTC).isoformat()
        self._call("POST", "/observations", json=report | {"observed_at": at})

    def observations(self, action_id: str, *, tenant: str | None = None) -> list[Observation]:
        """Every observation of an action with all its records, oldest first."""
        return cast(list[Observation], self._get("/observations", action_id=action_id, tenant=tenant))

    def reconcilers(self) -> Reconcilers:
        """How each reconciler fares, and the actions that none is declared for."""
        return cast(Reconcilers, self._get("/reconcilers"))

    def claim_lookups(self, reconcilers: Sequence[Mapping[str, Any]]) -> Claimed:
        """Declare reconcilers and take their due lookups, as `butfor reconcile` does."""
        reply = self._call("POST", "/reconcilers/claims", json={"reconcilers": reconcilers})
        return cast(Claimed, self._connection.json(reply))

    def report_lookups(self, readings: Sequence[Mapping[str, Any]]) -> None:
        """Report what claimed lookups found: each has its `ticket`, and `records` or an `error`."""
        self._call("POST", "/reconcilers/readings", json={"readings": readings})

    def stats(self) -> Stats:
        """How many spans and traces are stored."""
        return cast(Stats, self._get("/stats"))

    def status(self) -> ServerStatus:
        """The server's health, its limits, who sends to it and what it has refused."""
        return cast(ServerStatus, self._get("/status"))

    def is_ready(self) -> bool:
        """Whether the server answers and can store spans. Never raises, and does not wait for it."""
        try:
            self._connection.request("GET", "/healthz", retry_seconds=0)
        except ButforError:
            return False
        return True

    def page_url(self, trace_id: str, view: Literal["explanation", "comparison"] | None = None) -> str:
        """The address of a run's page in the web app."""
        return self.url + _path("runs", trace_id) + (f"/{view}" if view else "")

    def _call(self, method: str, path: str, **arguments: Any) -> httpx.Response:
        return self._connection.request(method, f"/api/v1{path}", **arguments)

    def _get(self, path: str, **parameters: Any) -> Any:
        return self._connection.json(self._call("GET", path, params=given(**parameters)))


def _selection(filter: str | None, since: datetime | None, until: datetime | None) -> dict[str, str | None]:
    times = {"since": since, "until": until}
    return {"filter": filter} | {name: at.astimezone(UTC).isoformat() for name, at in times.items() if at}
