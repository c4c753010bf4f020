"""What a memory revision, a document, an artifact's version or a release touched. The API serves these."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from butfor.server.model.explanation import FinalState
from butfor.server.model.span import SpanRef

SourceKind = Literal["memory", "document", "artifact", "release"]
# `unknown` means that the source's content or the write's arguments were not recorded.
Influence = Literal["carried", "followed", "unknown"]


@dataclass(frozen=True, slots=True)
class Source:
    kind: SourceKind
    name: str  # the memory's key, the document's id, an artifact such as "prompt.main", or the release
    version: str | None = None  # of a memory or an artifact; None means any
    tenant: str | None = None
    value: str | None = None  # the one value to follow, instead of all that the source holds


@dataclass(slots=True)
class Rewrite:
    """A memory revision that took something over from the source, directly or through other revisions."""

    key: str
    revision: str | None
    tenant: str | None
    written: SpanRef
    written_at: datetime
    taken_from: str
    values: list[str]  # a few of those taken over; none where content was not recorded


@dataclass(slots=True)
class AffectedWrite:
    kind: Literal["action", "tool", "memory"]
    name: str  # of the action or the tool, or the memory's key
    trace_id: str
    span_id: str
    at: datetime
    outcome: Literal["committed", "unknown"]
    final_state: FinalState
    influence: Influence
    carried: list[str]  # the paths of the arguments that hold a value from the source
    arguments: Any  # as sent, or what the memory holds
    action_id: str | None = None
    receipts: list[str] = field(default_factory=list)
    revision: str | None = None


@dataclass(slots=True)
class AffectedRun:
    """A task's writes are all listed under the first of its runs that used the source."""

    trace_id: str
    span_id: str  # of the first use
    used_at: datetime
    used: str  # "revision 3 of prefs": the source itself, or a rewrite
    workflow: str
    release: str | None
    tenant: str | None
    task_id: str | None
    user_id: str | None
    keys: dict[str, str]
    writes: list[AffectedWrite]
    stopped_writes: int  # denied, rejected, failed or still waiting


@dataclass(slots=True)
class BlastRadius:
    """One page, oldest run first. It may be empty and still have a next one."""

    source: Source
    description: str
    rewrites: list[Rewrite]  # the same on every page
    runs: list[AffectedRun]
    runs_left: int  # to be examined on later pages; not all of them need have used the source
    incomplete: list[str]  # why runs or writes may be missing even after the last page
    notes: list[str]
    next_cursor: str | None
    sampled_out_runs: int = 0  # that may have used the source, and can no longer be listed
