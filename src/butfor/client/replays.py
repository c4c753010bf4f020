"""Replays from Python, as `Client.replays`. `butfor.replay.but_for` runs one."""

from collections.abc import Mapping
from typing import Any, TypedDict, cast

from butfor.client.arguments import given
from butfor.client.replies import SpanRef
from butfor.client.section import Section


class ReplayTrial(TypedDict):
    arm: str
    outcome: str
    reason: str
    answer: str
    writes: list[str]
    notes: list[str]
    live_calls: int
    recorded_calls: int


class ReplayArm(TypedDict):
    label: str
    failed: int
    scored: int
    unscored: int
    low: float | None
    high: float | None


class ReplayedFinding(SpanRef):
    code: str


class Replay(TypedDict):
    id: str
    trace_id: str
    verdict: str
    summary: str
    reason: str
    kind: str
    suspect: str
    finding: ReplayedFinding | None
    aside: str | None
    recorded: ReplayArm
    changed: ReplayArm
    criteria: list[str]
    notes: list[str]
    entry: str
    release: str
    models: list[str]
    ran_by: str
    at: str
    trials: list[ReplayTrial] | None


class ReplayPlan(TypedDict):
    recording: dict[str, Any]
    criteria: list[dict[str, Any]]
    root_cause: str | None
    suspect: dict[str, Any] | None
    change: dict[str, Any] | None
    suspects: list[dict[str, Any]]


class Replays(Section):
    def plan(
        self, trace_id: str, *, kind: str | None = None, name: str | None = None, to: str | None = None
    ) -> ReplayPlan:
        plan: ReplayPlan = self._reply(
            "GET", "traces", trace_id, "replay-plan", params=given(kind=kind, name=name, to=to)
        )
        return plan

    def add(self, trace_id: str, result: Mapping[str, Any]) -> Replay:
        """The server works the verdict out from the result's trials."""
        replay: Replay = self._reply("POST", "traces", trace_id, "replays", json=result)
        return replay

    def all(self, trace_id: str, *, limit: int = 50) -> list[Replay]:
        """Newest first, without their trials."""
        return cast(list[Replay], self._get("traces", trace_id, "replays", limit=limit)["items"])

    def get(self, replay_id: str) -> Replay:
        replay: Replay = self._get("replays", replay_id)
        return replay
