"""Tasks with the observations of their stock tool calls, which have no action id to be found by."""

from collections import defaultdict
from collections.abc import Sequence

from butfor.server.investigation.tasks import Tasks
from butfor.server.model.scope import Scope
from butfor.server.model.span import SpanRef
from butfor.server.model.task import Observation, Task


class ObservedTasks(Tasks):
    def of_traces(self, scope: Scope, trace_ids: Sequence[str]) -> dict[str, Task]:
        tasks = super().of_traces(scope, trace_ids)
        traces = [trace for task in tasks.values() for trace in task.traces]
        with_tools = {trace.trace_id for trace in traces if any(node.span.tool for node in trace.nodes)}
        observed: dict[SpanRef, list[Observation]] = defaultdict(list)
        for observation in self._stores.observations.of_calls(scope, with_tools):
            observed[observation.calls[0]].append(observation)
        for task in tasks.values() if observed else ():
            task.observations += [o for ref in task.contents for o in observed.get(ref, ())]
        return tasks
