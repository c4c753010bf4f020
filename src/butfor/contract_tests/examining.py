"""The doctor's checkup of a recording, with no server."""

from collections import defaultdict

from butfor.contract_tests.recording import Recording
from butfor.server.analysis.assembly import assemble
from butfor.server.analysis.conversation import merge_contents
from butfor.server.analysis.effects import ToolEffects
from butfor.server.analysis.pricing import Unpriced
from butfor.server.dialects import map_span, read_content
from butfor.server.doctor.checkup import examine
from butfor.server.doctor.model import Checkup
from butfor.server.model.task import Task

_APART = "Files hold no observations, prices, reviews or declared effects of tools. A server has those."


def checkup_of(recording: Recording, workflow: str | None, sample: int) -> Checkup:
    """Traces that state the same task id are one task."""
    tasks: dict[tuple[str, str], Task] = defaultdict(lambda: Task([], {}))
    for raws in recording.traces():
        spans = [map_span(raw) for raw in raws]
        trace = assemble(spans, Unpriced())
        contents = {span.ref: read_content(raw, span) for raw, span in zip(raws, spans, strict=True)}
        task = tasks[trace.tenant, trace.task_id or trace.trace_id]
        task.traces.append(trace)
        task.contents |= merge_contents(trace, contents)
    for task in tasks.values():
        task.traces.sort(key=lambda trace: trace.start_ns)
    chosen = (task for task in tasks.values() if workflow in (None, task.traces[0].workflow))
    return Checkup(examine(chosen, ToolEffects(), sample), sample, [_APART])
