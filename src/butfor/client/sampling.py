"""Tail sampling from Python, as `Client.sampling`."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, NotRequired, TypedDict, Unpack, cast

from butfor.client.replies import SpanRef
from butfor.client.section import Section


class NewRule(TypedDict):
    name: str
    filter: str
    rate: NotRequired[float]  # 1, unless given


class SamplingRule(TypedDict):
    name: str
    filter: str
    rate: float


class Choices(TypedDict, total=False):
    rate: float
    good_runs: int
    rules: Sequence[NewRule | SamplingRule]


class Changes(Choices, total=False):
    enabled: bool
    grace_seconds: float


class KeptFor(TypedDict):
    reason: str
    text: str
    span: SpanRef | None


class ReasonCount(TypedDict):
    reason: str
    text: str
    runs: int
    foremost: int


class DecidedRun(TypedDict):
    trace_id: str
    name: str
    workflow: str
    started_at: str
    reasons: list[KeptFor]


class SamplingBacklog(TypedDict):
    in_grace: int
    due: int
    lag_seconds: float
    waiting_for: str | None
    obstacle: str | None
    last_sweep_at: str | None
    next_sweep_at: str | None


class SamplingState(TypedDict):
    enabled: bool
    rate: float
    grace_seconds: float
    good_runs: int
    rules: list[SamplingRule]
    version: int
    applies_from: str | None
    backlog: SamplingBacklog
    kept_runs: int
    dropped_runs: int
    dropped_bytes: int
    reasons: list[ReasonCount]


class SamplingPreview(TypedDict):
    runs: int
    kept_runs: int
    dropped_runs: int
    bytes: int
    dropped_bytes: int
    reasons: list[ReasonCount]
    kept_examples: list[DecidedRun]
    dropped_examples: list[DecidedRun]
    already_sampled_out: int
    is_partial: bool
    notes: list[str]


class RunSampling(TypedDict):
    state: Literal["kept", "undecided", "not_sampled"]
    summary: str
    reasons: list[KeptFor]
    decided_at: str | None
    due_at: str | None


class Sampling(Section):
    def get(self) -> SamplingState:
        return cast(SamplingState, self._get("sampling"))

    def preview(self, **changes: Unpack[Choices]) -> SamplingPreview:
        """What the policy, with these changes, would have kept of the latest stored runs."""
        policy = self._present(Choices) | changes
        return cast(SamplingPreview, self._reply("POST", "sampling", "preview", json=policy))

    def set(self, *, include_stored: bool = False, **changes: Unpack[Changes]) -> SamplingState:
        """What is left out stays as it is. Runs from before `enabled=True` go only with `include_stored`."""
        policy = self._present(Changes) | changes | {"include_stored": include_stored}
        return cast(SamplingState, self._reply("PUT", "sampling", json=policy))

    def kept(self, reason: str | None = None, *, limit: int | None = None) -> Iterator[DecidedRun]:
        """The latest decisions first."""
        return self._items("sampling", "kept", limit=limit, reason=reason)

    def of_run(self, trace_id: str) -> RunSampling:
        """Why the run was kept, or when that will be decided."""
        return cast(RunSampling, self._get("traces", trace_id, "sampling"))

    def _present(self, shape: type) -> dict[str, Any]:
        return {name: value for name, value in self.get().items() if name in shape.__annotations__}
