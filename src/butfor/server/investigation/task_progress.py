"""The runs that make up a task, and how far its plans and workflows came."""

from butfor.server.analysis.assembly import assemble
from butfor.server.analysis.progress import progress
from butfor.server.investigation.errors import NotFoundError
from butfor.server.investigation.task_members import MAX_TASK_TRACES, Neighbourhood
from butfor.server.investigation.tasks import Tasks
from butfor.server.investigation.traces import Traces
from butfor.server.model.progress import Progress, TaskRun, TaskRuns
from butfor.server.model.scope import Scope
from butfor.server.model.span import SpanRef
from butfor.server.model.time import milliseconds_between, moment
from butfor.server.model.trace import Trace
from butfor.server.store.stores import Stores


def _run(trace: Trace, shared: bool) -> TaskRun:
    return TaskRun(
        trace_id=trace.trace_id,
        span_id=trace.nodes[0].span.span_id,
        name=trace.name,
        service=trace.service or None,
        status=trace.status,
        started_at=moment(trace.start_ns),
        duration_ms=milliseconds_between(trace.start_ns, trace.end_ns),
        shared=shared,
    )


class TaskProgress:
    def __init__(self, stores: Stores, traces: Traces, tasks: Tasks) -> None:
        self._stores = stores
        self._traces = traces
        self._tasks = tasks

    def runs(self, scope: Scope, trace_id: str) -> TaskRuns:
        """Reads no bodies, because every run's page asks."""
        around = Neighbourhood(self._stores.spans, scope)
        around.explore([trace_id])
        if trace_id not in around.traces:
            raise NotFoundError(f"No trace has the id {trace_id}.")
        members, prices = around.members(trace_id), self._traces.price_book(scope)
        traces = [assemble(spans, prices, ()) for spans in members.values()]
        traces.sort(key=lambda trace: (trace.start_ns, trace.trace_id))
        shared = {key for key, spans in members.items() if len(spans) < len(around.traces[key].spans)}
        served = sorted(around.served_by(trace_id))
        around.load(served[:MAX_TASK_TRACES])
        return TaskRuns(
            task_id=None if served else next((trace.task_id for trace in traces if trace.task_id), None),
            runs=[_run(trace, trace.trace_id in shared) for trace in traces],
            truncated=max(len(members), len(served)) >= MAX_TASK_TRACES,
            serves=[key for key in served if key in around.traces],
        )

    def of_span(self, scope: Scope, span: SpanRef) -> Progress:
        task = self._tasks.of_traces(scope, [span.trace_id]).get(span.trace_id)
        if not task or not (found := progress(task, span)):
            raise NotFoundError(f"Trace {span.trace_id} has no plan or workflow with the id {span.span_id}.")
        return found
