"""Many tasks that were read to be explained, for the other jobs that would read the same bodies."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from butfor.server.investigation.summaries import expiry_of
from butfor.server.model.content import Content
from butfor.server.model.span import SpanRef
from butfor.server.model.task import Task
from butfor.server.model.trace import Trace


@dataclass(frozen=True, slots=True)
class Reading:
    tasks: Collection[Task]
    arrived_ns: int  # the end of the stretch for which they were read
    through_ns: int  # they reflect all rows that arrived by then
    began_ns: int  # by the peers' clock
    forgettings: int  # of the makeups, at that time

    def plain_traces(self) -> Iterator[tuple[Trace, Mapping[SpanRef, Content]]]:
        """Those that are as they would be if read alone: whole, and with no span completed from another."""
        for task in self.tasks:
            if not (task.is_thinned or task.lends_to or task.borrowed_from):
                for trace in task.traces:
                    if not (expiry_of(trace) or any(node.duplicate_of for node in trace.nodes)):
                        yield trace, task.contents
