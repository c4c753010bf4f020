"""`Client`: the connection, the calls about the server itself, and a section for each feature."""

import os
from typing import Literal, NamedTuple, Self, cast

from butfor.client.access_log import AccessLog
from butfor.client.agents import Agents
from butfor.client.alerts import Alerts
from butfor.client.backups import Backups
from butfor.client.calibration import Calibration
from butfor.client.capture import Capture
from butfor.client.connection import Connection
from butfor.client.dashboards import Dashboards, SavedFilters
from butfor.client.datasets import Datasets
from butfor.client.drills import Drills
from butfor.client.erasures import Erasures
from butfor.client.errors import ButforError
from butfor.client.evaluators import Evaluators
from butfor.client.experiments import Experiments
from butfor.client.exports import Exports
from butfor.client.feedback import Feedback
from butfor.client.forwarding import Forwarding
from butfor.client.guardrail_trials import GuardrailTrials
from butfor.client.guardrails import Guardrails
from butfor.client.imports import Imports
from butfor.client.incidents import Incidents
from butfor.client.issuers import Issuers
from butfor.client.judges import Judges
from butfor.client.ledger import Ledger
from butfor.client.manifests import Manifests
from butfor.client.many_runs import ManyRuns
from butfor.client.metrics import Metrics
from butfor.client.one_run import OneRun
from butfor.client.people import People
from butfor.client.playground import Playground
from butfor.client.prices import Prices
from butfor.client.projects import Keys, Projects
from butfor.client.prompt_usage import PromptUsage
from butfor.client.prompts import Prompts
from butfor.client.reconciliation import Reconcilers
from butfor.client.remapping import Remapping
from butfor.client.replays import Replays
from butfor.client.replies import (
    ServerStatus,
    Stats,
)
from butfor.client.retention import Holds, Retention
from butfor.client.rules import Rules
from butfor.client.safety_cases import SafetyCases
from butfor.client.sampling import Sampling
from butfor.client.scores import Scores
from butfor.client.tools import Tools
from butfor.client.trajectories import Trajectories

DEFAULT_URL = "http://127.0.0.1:4318"


class OtlpResult(NamedTuple):
    """How many spans or log records the server turned down, and why. The rest are stored."""

    rejected: int
    message: str


class Client(ManyRuns, OneRun):
    """Arguments default to BUTFOR_URL, BUTFOR_KEY, BUTFOR_DRILL and BUTFOR_PROJECT.

    Every method may raise `ButforError`. Replies are typed dictionaries. A method for a long list returns
    an iterator, which fetches pages as it is read, up to `limit` items or to the end. A time without a zone
    is local time.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        drill: str | None = None,
        project: str | None = None,
    ) -> None:
        connection = Connection(
            (url or os.environ.get("BUTFOR_URL") or DEFAULT_URL).strip(),
            (os.environ.get("BUTFOR_KEY", "") if key is None else key).strip(),
            (os.environ.get("BUTFOR_DRILL", "") if drill is None else drill).strip(),
            (os.environ.get("BUTFOR_PROJECT", "") if project is None else project).strip(),
        )
        super().__init__(connection)
        self.incidents = Incidents(connection)
        self.reconcilers = Reconcilers(connection)
        self.tools = Tools(connection)
        self.prices = Prices(connection)
        self.drills = Drills(connection)
        self.imports = Imports(connection)
        self.projects = Projects(connection)
        self.keys = Keys(connection)
        self.access_log = AccessLog(connection)
        self.people = People(connection)
        self.issuers = Issuers(connection)
        self.capture = Capture(connection)
        self.retention = Retention(connection)
        self.sampling = Sampling(connection)
        self.holds = Holds(connection)
        self.erasures = Erasures(connection)
        self.backups = Backups(connection)
        self.ledger = Ledger(connection)
        self.trajectories = Trajectories(connection)
        self.evaluators = Evaluators(connection)
        self.rules = Rules(connection)
        self.scores = Scores(connection)
        self.judges = Judges(connection)
        self.calibration = Calibration(connection)
        self.feedback = Feedback(connection)
        self.replays = Replays(connection)
        self.datasets = Datasets(connection)
        self.experiments = Experiments(connection)
        self.prompts = Prompts(connection)
        self.prompt_usage = PromptUsage(connection)
        self.playground = Playground(connection)
        self.agents = Agents(connection)
        self.manifests = Manifests(connection)
        self.guardrails = Guardrails(connection)
        self.guardrail_trials = GuardrailTrials(connection)
        self.metrics = Metrics(connection)
        self.alerts = Alerts(connection)
        self.safety_cases = SafetyCases(connection)
        self.dashboards = Dashboards(connection)
        self.filters = SavedFilters(connection)
        self.exports = Exports(connection)
        self.forwarding = Forwarding(connection)
        self.remapping = Remapping(connection)

    @property
    def url(self) -> str:
        return self._connection.url

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def send_otlp(self, signal: Literal["traces", "logs"], body: bytes, content_type: str) -> OtlpResult:
        """Send one OTLP request, as `application/x-protobuf` or `application/json`."""
        response = self._connection.request(
            "POST", f"/v1/{signal}", content=body, headers={"content-type": content_type}
        )
        if "protobuf" in response.headers.get("content-type", ""):
            from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

            # Every signal's reply has the same fields under the same numbers.
            reply = ExportTraceServiceResponse.FromString(response.content).partial_success
            return OtlpResult(reply.rejected_spans, reply.error_message)
        partial = self._connection.json(response).get("partialSuccess") or {}
        rejected = sum(int(count) for name, count in partial.items() if name.startswith("rejected"))
        return OtlpResult(rejected, partial.get("errorMessage", ""))

    def stats(self) -> Stats:
        """How many spans and traces are stored."""
        return cast(Stats, self._get("stats"))

    def status(self) -> ServerStatus:
        """The server's health, its limits, who sends to it and what it has refused."""
        return cast(ServerStatus, self._get("status"))

    def is_ready(self) -> bool:
        """Whether the server answers and can store spans. Never raises, and does not wait for it."""
        try:
            self._connection.request("GET", "/healthz", retry_seconds=0)
        except ButforError:
            return False
        return True
