"""What OTLP over HTTP and over gRPC share: from a request's headers to its scope, or a logged refusal."""

from collections.abc import Mapping
from http import HTTPStatus

from butfor.server.access.errors import (
    EndedKeyError,
    UnauthenticatedError,
    UnknownProjectError,
    WrongProjectError,
)
from butfor.server.api.in_cluster import obstacle_in_cluster
from butfor.server.api.logged import log_refused_key
from butfor.server.api.services import Services
from butfor.server.health.requests import STOPPING
from butfor.server.ingest.receiver import Export, RefusedError
from butfor.server.otlp import Rejection

_ACTION = "send_spans"


async def receive(services: Services, headers: Mapping[str, str], export: Export) -> list[Rejection]:
    """Raises RefusedError."""
    count = services.receiver.refusals.export
    if services.health.requests.are_refused:
        count("stopping")
        raise RefusedError(HTTPStatus.SERVICE_UNAVAILABLE, STOPPING)
    if obstacle := await obstacle_in_cluster(services, "ingest"):
        raise RefusedError(*obstacle)
    try:
        scope = services.gate.scope(headers)
    except (EndedKeyError, WrongProjectError) as error:
        await log_refused_key(services, error.scope, _ACTION, error.reason)
        status = HTTPStatus.UNAUTHORIZED if isinstance(error, EndedKeyError) else HTTPStatus.FORBIDDEN
        count("unauthenticated" if isinstance(error, EndedKeyError) else "forbidden", error.scope, str(error))
        raise RefusedError(status, str(error)) from None
    except UnauthenticatedError as error:
        count("unauthenticated", example=str(error))
        raise RefusedError(HTTPStatus.UNAUTHORIZED, str(error)) from None
    except UnknownProjectError as error:
        count("unknown_project", example="Check the header Butfor-Project.")
        raise RefusedError(HTTPStatus.NOT_FOUND, str(error)) from None
    try:
        return await services.receiver.receive(scope, export)
    except RefusedError as error:
        if error.status == HTTPStatus.FORBIDDEN:
            await log_refused_key(services, scope, _ACTION, str(error))
        raise
