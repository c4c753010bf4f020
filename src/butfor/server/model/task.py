"""A unit of business work with all that is known of it: the input of an explanation."""

from dataclasses import dataclass
from typing import Literal

from butfor.server.model.content import Content
from butfor.server.model.span import SpanRef
from butfor.server.model.trace import Trace

Review = Literal["good", "bad"]


@dataclass(slots=True)
class Task:
    traces: list[Trace]  # oldest first
    contents: dict[SpanRef, Content]  # one for every span; a span's includes that of its duplicates
    review: Review | None = None

    @property
    def trace_id(self) -> str:
        """The trace that stands for the task."""
        return self.traces[0].trace_id
