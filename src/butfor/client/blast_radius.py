"""The server's replies about what one source touched. A newer server may add keys."""

from typing import Any, Literal, TypedDict

from butfor.client.replies import SpanRef

SourceKind = Literal["memory", "document", "artifact", "release"]


class Source(TypedDict):
    kind: SourceKind
    name: str
    version: str | None
    tenant: str | None
    value: str | None


class Rewrite(TypedDict):
    key: str
    revision: str | None
    tenant: str | None
    written: SpanRef
    written_at: str
    taken_from: str
    values: list[str]


class AffectedWrite(SpanRef):
    kind: str
    name: str
    at: str
    outcome: str
    final_state: str
    influence: str
    carried: list[str]
    arguments: Any
    action_id: str | None
    receipts: list[str]
    revision: str | None


class AffectedRun(SpanRef):
    used_at: str
    used: str
    workflow: str
    release: str | None
    tenant: str | None
    task_id: str | None
    user_id: str | None
    keys: dict[str, str]
    writes: list[AffectedWrite]
    stopped_writes: int


class BlastRadius(TypedDict):
    source: Source
    description: str
    rewrites: list[Rewrite]
    runs: list[AffectedRun]
    runs_left: int
    incomplete: list[str]
    notes: list[str]
    next_cursor: str | None
    sampled_out_runs: int


def extend(radius: BlastRadius, page: BlastRadius) -> None:
    radius["runs"] += page["runs"]
    radius["runs_left"], radius["next_cursor"] = page["runs_left"], page["next_cursor"]
    radius["incomplete"] = list(dict.fromkeys(radius["incomplete"] + page["incomplete"]))
    radius["notes"] = list(dict.fromkeys(radius["notes"] + page["notes"]))
