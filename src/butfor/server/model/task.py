"""A unit of business work with all that is known of it: the input of an explanation."""

from dataclasses import dataclass, field
from typing import Any, Literal

from butfor.server.model.content import Content
from butfor.server.model.span import SpanRef
from butfor.server.model.trace import Trace

Review = Literal["good", "bad"]


@dataclass(slots=True)
class Observation:
    """What the source of truth held for an action. No records means that there were none."""

    action_id: str
    source: str
    records: list[Any]
    observed_ns: int
    tenant: str = ""  # needed only where tenants share action ids


@dataclass(slots=True)
class Task:
    traces: list[Trace]  # oldest first
    contents: dict[SpanRef, Content]  # one for every span; a span's includes that of its duplicates
    review: Review | None = None
    observations: list[Observation] = field(default_factory=list)  # of its actions, never the agent's own
    memory_writers: list["Task"] = field(default_factory=list)  # tasks that wrote a memory key that it reads
    # What analysis has worked out from `traces` and `contents` alone.
    derived: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)

    @property
    def trace_id(self) -> str:
        """The trace that stands for the task."""
        return self.traces[0].trace_id
