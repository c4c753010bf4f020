"""What became of a prompt's runs, and the prompt monitor, as `Client.prompt_usage`."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, Literal, TypedDict, cast

from butfor.client.section import Section, given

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


def _asked(since: datetime | None, until: datetime | None, **others: object) -> dict[str, Any]:
    times = {"since": since, "until": until}
    return given(
        **others, **{name: time and time.astimezone(UTC).isoformat() for name, time in times.items()}
    )


class PromptUsage(Section):
    def prompts(
        self, *, filter: str | None = None, since: datetime | None = None, until: datetime | None = None
    ) -> list[UsedPrompt]:
        """Those that runs name, whether or not Butfor holds them."""
        asked = _asked(since, until, filter=filter)
        return cast(list[UsedPrompt], self._reply("GET", "prompt-usage", params=asked))

    def versions(
        self,
        name: str,
        *,
        filter: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> UsageOfPrompt:
        asked = _asked(since, until, prompt=name, filter=filter)
        return cast(UsageOfPrompt, self._reply("GET", "prompt-usage", "versions", params=asked))

    def monitor(
        self,
        name: str | None = None,
        version: int | str | None = None,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> PromptMonitoring:
        asked = _asked(since, until, prompt=name, version=version)
        return cast(PromptMonitoring, self._reply("GET", "prompt-monitor", params=asked))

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
        asked = _asked(since, until, prompt=name, version=version, sign=sign)
        return self._items("prompt-monitor", "hits", limit=limit, **asked)

    def switch_monitor(self, enabled: bool) -> None:
        self._reply("PUT", "prompt-monitor", json={"enabled": enabled})
