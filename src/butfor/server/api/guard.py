"""What holds for every request: it comes from no other site, and its reply is safe in a browser.

The one exception takes feedback from applications' pages. It heeds a token in its body, and no key or cookie.
"""

import re
from contextlib import suppress

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from butfor.server.access.errors import (
    EndedKeyError,
    ForbiddenError,
    UnauthenticatedError,
    UnknownProjectError,
)
from butfor.server.access.gate import Gate
from butfor.server.access.loopback import foreign_host, foreign_origin, foreign_write
from butfor.server.api import otlp_http
from butfor.server.api.in_cluster import obstacle_in_cluster
from butfor.server.api.problems import ASK_FOR_KEY, RETRY_SOON, problem
from butfor.server.api.watch import PROBES

MAX_API_BODY_BYTES = 2**20
MAX_BROWSER_BODY_BYTES = 2**17
MAX_RECORDING_BODY_BYTES = 16 * 2**20
MAX_FILE_BODY_BYTES = 256 * 2**20
BROWSER_FEEDBACK = "/api/v1/feedback/browser"
DOCUMENT_PATH = "/api/v1/openapi.json"

_BODY_LIMITS = {
    re.compile(BROWSER_FEEDBACK): MAX_BROWSER_BODY_BYTES,
    # These two read a file of cases only once rights are checked.
    re.compile(r"/api/v1/datasets/[^/]+/(imports|import-previews)"): MAX_FILE_BODY_BYTES,
    re.compile(r"/api/v1/(prompts/[^/]+/versions|prompt-checks|playground/.+)"): MAX_RECORDING_BODY_BYTES,
    re.compile(r"/api/v1/(datasets|experiments)/.+"): MAX_RECORDING_BODY_BYTES,
    re.compile(
        r"/api/v1/(evaluators/try|trajectories|traces/[^/]+/(case|replays))"
    ): MAX_RECORDING_BODY_BYTES,
}
_SAFETY_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: blob:; media-src 'self' data: blob:; "
        "font-src 'self' data:; style-src 'self' 'unsafe-inline'; object-src 'none'; base-uri 'none'; "
        "form-action 'self'; frame-ancestors 'self'"  # the pages read a refused download from a frame
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_FOR_ANY_SITE = {
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Expose-Headers": "Retry-After",
    "Cross-Origin-Resource-Policy": "cross-origin",
}
_PREFLIGHT = {
    "Access-Control-Allow-Methods": "POST",
    "Access-Control-Allow-Headers": "Content-Type, traceparent, tracestate, baggage",
    "Access-Control-Max-Age": "7200",
}


def _limited(receive: Receive, path: str, stated_length: str) -> Receive:
    """A body that says it is too large is refused at its first part, before it takes any memory."""
    most = next((size for paths, size in _BODY_LIMITS.items() if paths.fullmatch(path)), MAX_API_BODY_BYTES)
    received, stated = 0, int(stated_length) if stated_length.isdecimal() else 0

    async def receive_within_limit() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if max(received, stated) > most:
            raise HTTPException(413, f"The body is larger than {most:,} bytes.")
        return message

    return receive_within_limit


def _takes_a_key(path: str) -> bool:
    return path.startswith("/api/v1/") and not f"{path}/".startswith("/api/v1/sign-in/")


def _refusal_of_a_stranger(gate: Gate, headers: Headers, is_document: bool) -> ASGIApp | None:
    """FastAPI reads a body before a route asks who sent it, and the OpenAPI document never asks.

    A route refuses an ended key itself, since it logs that.
    """
    try:
        with suppress(ForbiddenError, UnknownProjectError, *(() if is_document else (EndedKeyError,))):
            gate.scope(headers)
    except UnauthenticatedError as error:
        return problem(401, str(error), ASK_FOR_KEY)
    return None


def _foreign_page(origin: str | None) -> str | None:
    """An open server checks no token's signature, so it takes feedback only from this machine's pages."""
    if origin is not None and foreign_host(origin.partition("://")[2]):
        return "A server without sign-in takes feedback only from pages on localhost or 127.0.0.1."
    return None


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_from_any_site = scope["path"] == BROWSER_FEEDBACK

        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                reply_headers = MutableHeaders(scope=message)
                for name, value in (_SAFETY_HEADERS | (_FOR_ANY_SITE if is_from_any_site else {})).items():
                    reply_headers.setdefault(name, value)
            await send(message)

        headers = Headers(scope=scope)
        is_export = scope["path"] in otlp_http.SIGNALS_BY_PATH
        app = self._app
        services, host = scope["app"].state.services, headers.get("host", "")
        reason = foreign_host(host) if services.gate.is_open else None
        if not is_from_any_site:
            reason = reason or foreign_origin(headers.get("origin"), host, services.public_url)
            reason = reason or foreign_write(scope["method"], headers.get("sec-fetch-site"))
        elif services.gate.is_open:
            reason = reason or _foreign_page(headers.get("origin"))
        if reason:
            app = otlp_http.refusal(403, reason, headers) if is_export else problem(403, reason)
        elif (
            not is_export
            and scope["path"] not in PROBES
            and (obstacle := await obstacle_in_cluster(services, "web"))
        ):
            app = problem(*obstacle, RETRY_SOON)
        elif is_from_any_site:
            if scope["method"] != "POST":
                is_preflight = scope["method"] == "OPTIONS"
                app = (
                    Response(None, 204, _PREFLIGHT)
                    if is_preflight
                    else problem(405, "Use POST.", {"Allow": "POST"})
                )
        elif _takes_a_key(scope["path"]):
            is_document = scope["path"] == DOCUMENT_PATH
            app = _refusal_of_a_stranger(services.gate, headers, is_document) or app
        if not is_export:
            receive = _limited(receive, scope["path"], headers.get("content-length", ""))
        with services.background.serving(is_export):
            await app(scope, receive, send_safely)
