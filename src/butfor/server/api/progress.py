"""Routes about the task that a run is part of."""

from fastapi import APIRouter, Response

from butfor.server.api.inputs import HexId
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import Scoped, Served
from butfor.server.model.progress import Progress, TaskRuns
from butfor.server.model.span import SpanRef

router = APIRouter()


@router.get("/traces/{trace_id}/task", response_model=TaskRuns, dependencies=needs("traces"))
def get_task(trace_id: HexId, scope: Scoped, services: Served) -> Response:
    """The runs that form one task with this one, oldest first."""
    return JsonReply(services.task_progress.runs(scope, trace_id))


@router.get(
    "/traces/{trace_id}/spans/{span_id}/progress",
    response_model=Progress,
    dependencies=needs("traces", "content"),
)
def get_progress(trace_id: HexId, span_id: HexId, scope: Scoped, services: Served) -> Response:
    """The steps of a plan or the tasks of a workflow, each with the calls that carried it out."""
    return JsonReply(services.task_progress.of_span(scope, SpanRef(trace_id, span_id)))
