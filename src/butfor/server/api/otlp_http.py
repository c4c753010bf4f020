"""OTLP over HTTP. The paths of Langfuse and LangSmith serve too, so that their users change only a URL."""

import asyncio
import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress

from fastapi import Request, Response
from starlette.requests import ClientDisconnect
from starlette.routing import Route

from butfor.server import otlp
from butfor.server.api.otlp_admission import receive
from butfor.server.api.problems import RETRY_SOON
from butfor.server.api.services import Services
from butfor.server.ingest.receiver import Export, RefusedError
from butfor.server.ingest.room import OverloadedError
from butfor.server.otlp.replies import Signal
from butfor.server.store.errors import OWN_FAULT

logger = logging.getLogger(__name__)

_SIGNALS: tuple[Signal, ...] = ("traces", "logs", "metrics")
SIGNALS_BY_PATH: dict[str, Signal] = {
    f"{prefix}/v1/{signal}{slash}": signal
    for prefix in ("", "/api/public/otel", "/otel")
    for signal in _SIGNALS
    for slash in ("", "/")
}
_ENCODINGS = {encoding.value: encoding for encoding in otlp.Encoding} | {
    "application/protobuf": otlp.Encoding.PROTOBUF
}


def _encoding(headers: Mapping[str, str]) -> otlp.Encoding | None:
    return _ENCODINGS.get(headers.get("content-type", "").partition(";")[0].strip().lower())


def refusal(status: int, message: str, request_headers: Mapping[str, str]) -> Response:
    encoding = _encoding(request_headers) or otlp.Encoding.JSON
    headers = {503: RETRY_SOON, 405: {"Allow": "POST"}, 401: {"WWW-Authenticate": "Bearer"}}.get(status)
    return Response(otlp.error_reply(message, status, encoding), status, headers, encoding.value)


async def _export(request: Request) -> Response:
    headers = request.headers
    if request.method != "POST":
        return refusal(405, "Send OTLP with POST.", headers)
    services: Services = request.app.state.services
    signal, encoding = SIGNALS_BY_PATH[request.scope["path"]], _encoding(headers)
    chunks = request.stream()
    try:
        length = int(headers["content-length"]) if "content-length" in headers else None
        export = Export(signal, encoding, chunks, headers.get("content-encoding", ""), length)
        rejections = await receive(services, headers, export)
    except RefusedError as error:
        status, message = int(error.status), str(error)
        if isinstance(error.__cause__, OverloadedError) and _stays_connected(request):
            return refusal(status, message, headers)  # uvicorn skips the body at half the cost
    except ClientDisconnect:
        return Response(status_code=400)
    except Exception:
        # Exporters drop a batch that gets a 500, and send it again after a 503.
        logger.exception("An export failed")
        status, message = 503, OWN_FAULT
    else:
        assert encoding
        return Response(otlp.export_reply(signal, rejections, encoding), media_type=encoding.value)
    await _discard(chunks)
    return refusal(status, message, headers)


def _stays_connected(request: Request) -> bool:
    is_kept_alive = request.headers.get("connection", "keep-alive").lower() == "keep-alive"
    return is_kept_alive and request.scope["http_version"] == "1.1" and "expect" not in request.headers


async def _discard(chunks: AsyncIterator[bytes]) -> None:
    """A sender that is still writing when the connection closes sees a reset, and never our answer."""
    left = 2 * otlp.MAX_BODY_BYTES
    with suppress(ClientDisconnect, TimeoutError):
        async with asyncio.timeout(5):
            while left > 0 and (chunk := await anext(chunks, None)) is not None:
                left -= len(chunk)


routes = [
    Route(path, _export, methods=["GET", "POST", "PUT"], include_in_schema=False) for path in SIGNALS_BY_PATH
]
