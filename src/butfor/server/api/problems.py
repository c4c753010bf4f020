"""Errors of the API, as RFC 9457 problem documents."""

import logging
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from butfor.server.access.errors import (
    ForbiddenError,
    RateLimitedError,
    UnauthenticatedError,
    UnknownProjectError,
)
from butfor.server.api.replies import JsonReply
from butfor.server.investigation.errors import BadQuestionError, FilterError, NotFoundError, SampledOutError
from butfor.server.model.run import SampledOutRun
from butfor.server.store.errors import OWN_FAULT, StoreUnavailableError

logger = logging.getLogger(__name__)

RETRY_SOON = {"Retry-After": "1"}
ASK_FOR_KEY = {"WWW-Authenticate": "Bearer"}


@dataclass(frozen=True, slots=True)
class Problem:
    title: str
    status: int
    detail: str
    position: int | None = None  # of the mistake in a filter, in characters from 0
    length: int | None = None
    sampled_out: SampledOutRun | None = None  # with the status 410


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None, **more: Any) -> Response:
    document = asdict(Problem(HTTPStatus(status).phrase, status, detail, **more))
    members = {name: value for name, value in document.items() if value is not None}
    return JsonReply(members, status, headers, "application/problem+json")


async def _answer(_: Request, error: Exception) -> Response:
    match error:
        case FilterError():
            return problem(400, str(error), position=error.position, length=error.length)
        case BadQuestionError():
            return problem(400, str(error))
        case RequestValidationError():
            faults = [f"{'.'.join(map(str, f['loc'][1:] or f['loc']))}: {f['msg']}." for f in error.errors()]
            return problem(400, " ".join(faults[:5]))
        case UnauthenticatedError():
            return problem(401, str(error), ASK_FOR_KEY)
        case ForbiddenError():
            return problem(403, str(error))
        case RateLimitedError():
            return problem(429, str(error), {"Retry-After": str(error.retry_seconds)})
        case NotFoundError() | UnknownProjectError():
            return problem(404, str(error))
        case SampledOutError():
            return problem(410, str(error), sampled_out=error.run)
        case HTTPException():
            return problem(error.status_code, error.detail, error.headers)
        case StoreUnavailableError():
            logger.warning("A request was asked to retry. %s.", error, extra={"event": "store_unavailable"})
            return problem(503, f"{error}.", RETRY_SOON)
        case _:
            return problem(500, OWN_FAULT)


def answer_errors_as_problems(app: FastAPI) -> None:
    known = (BadQuestionError, RequestValidationError, NotFoundError, HTTPException, StoreUnavailableError)
    of_access = (UnauthenticatedError, ForbiddenError, RateLimitedError, UnknownProjectError)
    for error_type in (*known, *of_access, SampledOutError, Exception):
        app.add_exception_handler(error_type, _answer)
