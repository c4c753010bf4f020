"""What orchestrators and scrapers ask."""

from typing import Literal

from fastapi import APIRouter, Request, Response

from butfor.server.access.errors import ForbiddenError, UnauthenticatedError
from butfor.server.access.gate import presented_key
from butfor.server.api.problems import RETRY_SOON, problem
from butfor.server.api.replies import JsonReply
from butfor.server.api.services import Served

router = APIRouter(include_in_schema=False)

_WHO_MAY = "The metrics take BUTFOR_METRICS_KEY as a bearer token, or else the server's admin key."


@router.api_route("/healthz", methods=["GET", "HEAD"])
async def get_health(services: Served, probe: Literal["ready", "live"] = "ready") -> Response:
    if probe == "ready" and (obstacle := services.health.readiness.obstacle()):
        return problem(503, obstacle, RETRY_SOON)
    return JsonReply({"status": "ok"})


@router.get("/metrics")
async def get_metrics(request: Request, services: Served) -> Response:
    if not services.health.is_metrics_key(presented_key(request.headers)):
        try:
            scope = services.gate.scope(request.headers)
        except UnauthenticatedError:
            raise UnauthenticatedError(_WHO_MAY) from None
        if not scope.manages_server:
            raise ForbiddenError(_WHO_MAY)
    return Response(services.health.metrics(), media_type="text/plain; version=0.0.4")
