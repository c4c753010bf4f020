"""Routes for runs as evaluators see them."""

from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from butfor.evaluators import EvaluatorType, Trajectory, catalogue
from butfor.server import otlp
from butfor.server.api.inputs import HexId
from butfor.server.api.reading import only_reads
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import Scoped, Served
from butfor.server.model.run import Page

router = APIRouter()

_STATUSES = {otlp.Malformed: 400, otlp.NewerContract: 422, otlp.TooLarge: 413, otlp.Unsupported: 415}
_SPAN = {
    "traceId": "1" * 32,
    "spanId": "1" * 16,
    "name": "answer",
    "startTimeUnixNano": "1",
    "endTimeUnixNano": "2",
}
_OTLP_BODY = {
    "required": True,
    "content": {
        otlp.Encoding.JSON.value: {
            "schema": {
                "type": "object",
                "examples": [{"resourceSpans": [{"scopeSpans": [{"spans": [_SPAN]}]}]}],
            }
        },
        otlp.Encoding.PROTOBUF.value: {"schema": {"type": "string", "format": "binary"}},
    },
}


@router.get(
    "/traces/{trace_id}/trajectory", response_model=Trajectory, dependencies=needs("traces", "evidence")
)
def get_trajectory(trace_id: HexId, scope: Scoped, services: Served) -> Response:
    """The trace's task as evaluators see it, which is also the recording that a replay answers from."""
    return JsonReply(services.evaluation.trajectories.of_trace(scope, trace_id))


@router.get(
    "/traces/{trace_id}/criteria",
    response_model=Page[dict[str, Any]],
    dependencies=needs("traces", "evidence", "content"),
)
def get_criteria(trace_id: HexId, scope: Scoped, services: Served) -> Response:
    """Specs that this run fails and a right one passes, as far as its findings tell."""
    return JsonReply(Page(services.evaluation.trajectories.criteria(scope, trace_id)))


@router.post(
    "/trajectories",
    response_model=Trajectory,
    dependencies=needs("judge"),
    openapi_extra={"requestBody": _OTLP_BODY},
)
@only_reads
async def map_trajectory(request: Request, scope: Scoped, services: Served) -> Response:
    """The trajectory of the spans in an OTLP request, with their prices. Nothing is stored."""
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    try:
        if not (encoding := next((one for one in otlp.Encoding if one.value == media_type), None)):
            raise otlp.Unsupported("Content-Type must be application/x-protobuf or application/json.")
        inflater = otlp.Inflater(request.headers.get("content-encoding", ""), otlp.MAX_BODY_BYTES)
        async for chunk in request.stream():
            inflater.feed(chunk)
        mapped = services.evaluation.trajectories.of_otlp
        return JsonReply(await run_in_threadpool(mapped, scope, inflater.finish(), encoding))
    except (otlp.Malformed, otlp.TooLarge, otlp.Unsupported) as error:
        raise HTTPException(_STATUSES[type(error)], str(error)) from None


@router.get("/evaluator-types", response_model=Page[EvaluatorType], dependencies=needs("traces"))
def list_evaluator_types() -> Response:
    """The types of deterministic evaluator, and the fields of each."""
    return JsonReply(Page(catalogue()))
