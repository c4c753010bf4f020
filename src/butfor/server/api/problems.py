"""Errors of the API, as RFC 9457 problem documents."""

import logging
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import partial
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
from butfor.server.attestation.issuers import IssuerError, UnknownIssuerError
from butfor.server.investigation.errors import BadQuestionError, FilterError, NotFoundError, SampledOutError
from butfor.server.model.errors import ConflictError
from butfor.server.model.run import SampledOutRun
from butfor.server.people import errors as people
from butfor.server.prompts.writer import SecretError
from butfor.server.store.errors import OWN_FAULT, StoreUnavailableError

logger = logging.getLogger(__name__)

PROBLEM_MEDIA_TYPE = "application/problem+json"
RETRY_SOON = {"Retry-After": "1"}
ASK_FOR_KEY = {"WWW-Authenticate": "Bearer"}
ONE_LINE = r"^[^\x00-\x1f]*$"  # a field's pattern, which a refusal puts in words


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
    return JsonReply(members, status, headers, PROBLEM_MEDIA_TYPE)


# Of the errors whose message says it all. A class that is not named has the status of its base.
_STATUSES: dict[type[Exception], int] = {
    BadQuestionError: 400,
    IssuerError: 400,
    people.UnfitPasswordError: 400,
    ForbiddenError: 403,
    NotFoundError: 404,
    UnknownIssuerError: 404,
    UnknownProjectError: 404,
    people.UnknownError: 404,
    ConflictError: 409,
    SecretError: 422,
}
_WITH_MORE_TO_SAY = (
    *(FilterError, RequestValidationError, UnauthenticatedError, RateLimitedError),
    *(SampledOutError, HTTPException, StoreUnavailableError, Exception),
)


def _fault(found: Mapping[str, Any]) -> str:
    place = ".".join(map(str, found["loc"][1:] or found["loc"]))
    if found.get("ctx", {}).get("pattern") == ONE_LINE:
        return f"{place}: Take out the line break, tab or other control character."
    return f"{place}: {found['msg'].removeprefix('Value error, ').removesuffix('.')}."


async def _answer_with(status: int, _: Request, error: Exception) -> Response:
    return problem(status, str(error))


async def _answer(_: Request, error: Exception) -> Response:
    match error:
        case FilterError():
            return problem(400, str(error), position=error.position, length=error.length)
        case RequestValidationError():
            return problem(400, " ".join(map(_fault, error.errors()[:5])))
        case UnauthenticatedError():
            return problem(401, str(error), ASK_FOR_KEY)
        case RateLimitedError():
            return problem(429, str(error), {"Retry-After": str(error.retry_seconds)})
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
    for error_type, status in _STATUSES.items():
        app.add_exception_handler(error_type, partial(_answer_with, status))
    for error_type in _WITH_MORE_TO_SAY:
        app.add_exception_handler(error_type, _answer)
