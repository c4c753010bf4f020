"""A unit of business work with all that is known of it: the input of an explanation."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from butfor.server.model.content import Content
from butfor.server.model.manifest import Declared
from butfor.server.model.signals import Merit
from butfor.server.model.span import SpanRef
from butfor.server.model.trace import Trace

Review = Literal["good", "bad"]


@dataclass(slots=True)
class Expectation:
    """What the source of truth should hold after an action. None means not stated."""

    fields: Any = None  # of every record
    count: int | None = None
    condition: str | None = None  # CEL
    deadline_seconds: float | None = None

    def overruled_by(self, other: "Expectation | None") -> "Expectation":
        stated = {name: getattr(other, name, None) for name in self.__dataclass_fields__}
        return replace(self, **{name: value for name, value in stated.items() if value is not None})


@dataclass(slots=True)
class Observation:
    """What the source of truth held for an action. No records means that there were none."""

    action_id: str
    source: str
    records: list[Any]
    observed_ns: int
    tenant: str = ""  # needed only where tenants share action ids
    error: str = ""  # why the source could not be read; the records then mean nothing
    truncated: bool = False  # it held more records than these
    expectation: Expectation | None = None  # as far as the reconciler states one
    calls: list[SpanRef] = field(default_factory=list)  # the stock tool spans that stand for the action


@dataclass(slots=True)
class Task:
    traces: list[Trace]  # oldest first
    contents: dict[SpanRef, Content]  # one for every span; a span's includes that of its duplicates
    review: Review | None = None
    observations: list[Observation] = field(default_factory=list)  # of its actions, never the agent's own
    memory_writers: list["Task"] = field(default_factory=list)  # tasks that wrote a memory key that it reads
    declared: Declared = field(default_factory=Declared)  # known only of a task that is being explained
    borrowed_from: set[str] = field(default_factory=set)  # traces of which only some spans are its own
    lends_to: set[str] = field(default_factory=set)  # for a batch worker's trace, those that it served
    is_cut: bool = False  # more traces belong to it than are read as one task
    is_thinned: bool = False  # sampling dropped some of it before the rest arrived
    reading: int = field(default=0, compare=False)  # equal only for copies of one read from the store
    characters: int = field(default=0, compare=False)  # its size, where it was read from the store
    merit: Merit = field(default_factory=Merit)  # known only of a candidate for a good run
    # What analysis has worked out from `traces` and `contents` alone.
    derived: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)

    @property
    def trace_id(self) -> str:
        """The trace that stands for the task."""
        return self.traces[0].trace_id

    @property
    def own_trace_ids(self) -> set[str]:
        """A judgement of a batch worker's trace is about none of the tasks that it lends spans to."""
        return {trace.trace_id for trace in self.traces} - self.borrowed_from
