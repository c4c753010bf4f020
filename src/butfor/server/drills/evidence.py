"""The facts of a task that no span holds, and that pages otherwise show only within the explanation."""

from butfor.server.analysis.baselines import named_baselines
from butfor.server.investigation.errors import NotFoundError
from butfor.server.investigation.explanations import Explanations
from butfor.server.investigation.tasks import Tasks
from butfor.server.model.drill import ActionRecords, RecordedEvidence, SourceReading, TaskTrace
from butfor.server.model.explanation import Action
from butfor.server.model.scope import Scope
from butfor.server.model.time import moment


def _records(action: Action) -> ActionRecords:
    readings = [SourceReading(o.source, o.at, o.records, o.error) for o in action.observations if o.verified]
    return ActionRecords(action.id, action.name, action.span, action.expected, action.deadline_at, readings)


class DrillEvidence:
    def __init__(self, tasks: Tasks, explanations: Explanations) -> None:
        self._tasks = tasks
        self._explanations = explanations

    def of_trace(self, scope: Scope, trace_id: str) -> RecordedEvidence:
        if not (task := self._tasks.of_traces(scope, [trace_id]).get(trace_id)):
            raise NotFoundError(f"No trace has the id {trace_id}.")
        actions = self._explanations.explain_task(scope, task, named_baselines([])).actions
        traces = [TaskTrace(t.trace_id, t.name, t.service, moment(t.start_ns)) for t in task.traces]
        return RecordedEvidence(traces, [_records(action) for action in actions])
