"""The agent registry from Python, as `Client.agents`. A newer server may add keys to its replies."""

from typing import Literal, TypedDict, cast

from butfor.client.arguments import given
from butfor.client.replies import SpanRef
from butfor.client.section import Section


class Owner(TypedDict):
    name: str
    source: Literal["person", "manifest", "spans", "toolkit"]


class _Seen(TypedDict):
    runs: int
    first_seen_at: str
    last_seen_at: str
    filter: str


class Release(_Seen):
    release: str


class AgentSummary(_Seen):
    name: str
    role: str | None
    parents: list[str]
    owner: Owner | None
    releases: list[Release]


class AgentList(TypedDict):
    items: list[AgentSummary]
    lag_seconds: float


class PartVersion(_Seen):
    version: str
    trace_id: str


class ListedPrice(TypedDict):
    input: float
    output: float
    source: Literal["project", "bundled"]


class Part(_Seen):
    type: str
    name: str
    owner: Owner | None
    versions: list[PartVersion]
    more_versions: int
    digests: list[PartVersion]
    has_text: bool
    varies: bool
    offered_runs: int
    called_runs: int
    facts: dict[str, list[str]]
    price: ListedPrice | None
    base_price: ListedPrice | None


class AgentDetail(AgentSummary):
    release: str
    sub_agents: list[str]
    parts: list[Part]
    lag_seconds: float


class PartText(TypedDict):
    text: str
    span: SpanRef
    samples: int


class DiffLine(TypedDict):
    change: Literal["same", "added", "removed"]
    text: str


class PartChange(TypedDict):
    type: str
    name: str
    change: Literal["changed", "added", "removed", "newly_seen", "not_seen"]
    summary: str
    details: list[str]
    diffs: list[list[DiffLine]]
    before: list[str]
    after: list[str]
    before_filter: str | None
    after_filter: str | None


class Estimate(TypedDict):
    value: float
    low: float | None
    high: float | None
    runs: int
    count: int | None
    filter: str


class ReleaseOutcome(TypedDict):
    kind: Literal["errors", "incidents", "final_state", "score", "feedback", "cost", "latency"]
    name: str
    unit: Literal["share", "value", "usd", "ms"]
    better: Literal["higher", "lower"] | None
    before: Estimate | None
    after: Estimate | None
    verdict: Literal["higher", "lower", "no_clear_difference", "too_few"]


class ReleaseComparison(TypedDict):
    agent: str
    before: Release
    after: Release
    summary: str
    changes: list[PartChange]
    unchanged: int
    outcomes: list[ReleaseOutcome]
    notes: list[str]


class Agents(Section):
    """A release that is left out is the newest. `""` stands for the runs that state none."""

    def all(self) -> AgentList:
        return cast(AgentList, self._get("agents"))

    def get(self, name: str, release: str | None = None) -> AgentDetail:
        return cast(AgentDetail, self._get("agent", name=name, release=release))

    def text(
        self, name: str, part: str, release: str | None = None, *, digest: str | None = None
    ) -> PartText:
        """A system prompt or a tool's definition. `part` is a key such as tool_schema.refund."""
        asked = given(name=name, part=part, release=release, digest=digest)
        return cast(PartText, self._get("agent", "text", **asked))

    def compare(
        self, name: str, from_release: str | None = None, to_release: str | None = None
    ) -> ReleaseComparison:
        """Without `from_release`, with the release before."""
        asked = given(name=name, to=to_release, **{"from": from_release})
        return cast(ReleaseComparison, self._get("agent", "comparison", **asked))

    def set_owner(self, name: str, owner: str | None, *, part: str | None = None) -> None:
        """For the agent or one of its parts, in all releases. None takes it back."""
        self._reply("PUT", "agent", "owner", json={"agent": name, "part": part, "owner": owner})
