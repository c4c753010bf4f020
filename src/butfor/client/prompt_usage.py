"""What became of a prompt's runs, and the prompt monitor, as `Client.prompt_usage`."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal, TypedDict, cast

from butfor.client.arguments import given
from butfor.client.section import Section

Sign = Literal["injection", "secret", "system_prompt"]


class UsedPrompt(TypedDict):
    name: str
    runs: int
    versions: int
    last_version: str
    last_at: str
    filter: str  # finds the runs that were counted, as does each `filter` below


class CountedRuns(TypedDict):
    runs: int
    filter: str


class PromptCalls(TypedDict):
    count: int
    failed: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    priced: int
    unpriced: int
    median_ms: float | None
    p95_ms: float | None


class VersionScores(TypedDict):
    evaluator: str
    scored: CountedRuns
    passed: CountedRuns
    failed: CountedRuns
    mean: float | None


class VersionIncident(TypedDict):
    id: str
    headline: str
    severity: str
    runs: int
    filter: str


class VersionUsage(TypedDict):
    version: str
    runs: int
    filter: str
    first_at: str
    last_at: str
    failed: CountedRuns
    rated_good: CountedRuns
    rated_bad: CountedRuns
    calls: PromptCalls  # only those that carry the version
    scores: list[VersionScores]
    incidents: list[VersionIncident]


class UsageOfPrompt(TypedDict):
    name: str
    versions: list[VersionUsage]
    versions_left_out: int
    lag_seconds: float


class HitCounts(TypedDict):
    injection: int
    secret: int
    system_prompt: int


class VersionHits(TypedDict):
    prompt: str
    version: str
    hits: HitCounts


class PromptMonitoring(TypedDict):
    enabled: bool
    hits: HitCounts
    versions: list[VersionHits]
    lag_seconds: float
    spans_read: int | None
    spans_without_content: int | None


class HitExcerpt(TypedDict):
    before: str
    found: str
    after: str


class PromptHit(TypedDict):
    sign: Sign
    rule: str
    place: str
    summary: str
    trace_id: str
    span_id: str
    at: str
    prompts: dict[str, str]
    excerpt: HitExcerpt | None


class PromptUsage(Section):
    def prompts(
        self, *, filter: str | None = None, since: datetime | None = None, until: datetime | None = None
    ) -> list[UsedPrompt]:
        """Those that runs name, whether or not Butfor holds them."""
        asked = given(filter=filter, since=since, until=until)
        return self._list("prompt-usage", **asked)

    def versions(
        self,
        name: str,
        *,
        filter: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> UsageOfPrompt:
        asked = given(prompt=name, filter=filter, since=since, until=until)
        return cast(UsageOfPrompt, self._get("prompt-usage", "versions", **asked))

    def monitor(
        self,
        name: str | None = None,
        version: int | str | None = None,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> PromptMonitoring:
        asked = given(prompt=name, version=version, since=since, until=until)
        return cast(PromptMonitoring, self._get("prompt-monitor", **asked))

    def hits(
        self,
        name: str | None = None,
        version: int | str | None = None,
        *,
        sign: Sign | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        limit: int | None = None,
    ) -> Iterator[PromptHit]:
        """Newest first."""
        asked = given(prompt=name, version=version, sign=sign, since=since, until=until)
        return self._items("prompt-monitor", "hits", limit=limit, **asked)

    def switch_monitor(self, enabled: bool) -> None:
        self._reply("PUT", "prompt-monitor", json={"enabled": enabled})
