"""What guardrails did, as `Client.guardrails`."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal, TypedDict, cast

from butfor.client.arguments import given
from butfor.client.section import Section
from butfor.contract.kinds import GuardrailAction, GuardrailMode, GuardrailTarget, GuardrailVerdict

Mode = GuardrailMode | Literal["unknown"]
Target = GuardrailTarget | Literal["unknown"]
Verdict = GuardrailVerdict | Literal["unknown"]
Enforced = GuardrailAction | Literal["none", "unknown"]


class Figure(TypedDict):
    """`Client.runs(figure["filter"])` lists its runs."""

    id: str
    label: str
    count: int
    unit: Literal["run", "write", "activation"]
    runs: int
    filter: str
    url: str
    tone: Literal["good", "bad", "warn", "plain"]


class GuardrailSummary(TypedDict):
    name: str
    version: str | None
    agents: list[str]
    modes: list[str]
    targets: list[str]
    activations: Figure
    passed: Figure
    failed: Figure
    errors: Figure
    unknown: Figure
    enforced: list[Figure]
    unenforced: list[Figure]


class GuardrailList(TypedDict):
    items: list[GuardrailSummary]
    omitted: int
    lag_seconds: float


class GuardrailActivation(TypedDict):
    trace_id: str
    span_id: str
    at: str
    duration_ms: float
    name: str
    version: str | None
    mode: Mode
    target: Target
    subject: str | None
    verdict: Verdict
    enforced: Enforced
    reason: str | None


class Guardrails(Section):
    def all(
        self, filter: str | None = None, *, since: datetime | None = None, until: datetime | None = None
    ) -> GuardrailList:
        """What each version of each guardrail did in the runs that match."""
        parameters = given(filter=filter, since=since, until=until)
        return cast(GuardrailList, self._get("guardrails", **parameters))

    def activations(
        self,
        name: str | None = None,
        *,
        version: str | None = None,
        mode: Mode | None = None,
        target: Target | None = None,
        verdict: Verdict | None = None,
        enforced: Enforced | None = None,
        filter: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        limit: int | None = None,
    ) -> Iterator[GuardrailActivation]:
        """Those of the newest run first. `filter` and the period choose among runs."""
        wanted = given(
            name=name, version=version, mode=mode, target=target, verdict=verdict, enforced=enforced
        )
        return self._items(
            "guardrails", "activations", limit=limit, filter=filter, **wanted, since=since, until=until
        )
