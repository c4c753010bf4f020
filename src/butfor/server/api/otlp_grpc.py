"""OTLP over gRPC. Messages stay bytes, so they take the same way as those sent over HTTP."""

import logging
import time
from collections.abc import AsyncIterator
from functools import partial
from http import HTTPStatus

import grpc

from butfor.server import otlp
from butfor.server.api.otlp_admission import receive
from butfor.server.api.services import Services
from butfor.server.health.requests import Answer
from butfor.server.ingest.receiver import Export, RefusedError
from butfor.server.otlp.replies import Signal
from butfor.server.safeguards import Certificate

logger = logging.getLogger(__name__)

_SERVICES: dict[Signal, str] = {
    "traces": "opentelemetry.proto.collector.trace.v1.TraceService",
    "logs": "opentelemetry.proto.collector.logs.v1.LogsService",
    "metrics": "opentelemetry.proto.collector.metrics.v1.MetricsService",
}
_CODES = {
    HTTPStatus.UNAUTHORIZED: grpc.StatusCode.UNAUTHENTICATED,
    HTTPStatus.NOT_FOUND: grpc.StatusCode.NOT_FOUND,
    HTTPStatus.FORBIDDEN: grpc.StatusCode.PERMISSION_DENIED,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE: grpc.StatusCode.RESOURCE_EXHAUSTED,
    HTTPStatus.SERVICE_UNAVAILABLE: grpc.StatusCode.UNAVAILABLE,
}


async def _whole(body: bytes) -> AsyncIterator[bytes]:
    yield body


async def _export(
    services: Services, signal: Signal, body: bytes, context: "grpc.aio.ServicerContext[bytes, bytes]"
) -> bytes:
    headers = {name: value for name, value in context.invocation_metadata() or () if isinstance(value, str)}
    requests, began, status = services.health.requests, time.monotonic(), HTTPStatus.OK
    try:
        export = Export(signal, otlp.Encoding.PROTOBUF, _whole(body))
        with services.background.serving(), requests.in_hand():
            rejections = await receive(services, headers, export)
    except RefusedError as error:
        status = error.status
        await context.abort(_CODES.get(error.status, grpc.StatusCode.INVALID_ARGUMENT), str(error))
    except Exception:
        status = HTTPStatus.SERVICE_UNAVAILABLE
        logger.exception("An export failed")
        await context.abort(grpc.StatusCode.UNAVAILABLE, "Butfor met an error of its own.")
    finally:
        requests.note(Answer("otlp_grpc", signal, int(status), time.monotonic() - began))
    return otlp.export_reply(signal, rejections, otlp.Encoding.PROTOBUF)


async def start_grpc(services: Services, address: str, certificate: Certificate | None) -> grpc.aio.Server:
    """Raises RuntimeError when the address cannot be listened on."""
    options = [("grpc.max_receive_message_length", otlp.MAX_BODY_BYTES), ("grpc.so_reuseport", 0)]
    server = grpc.aio.server(options=options)
    for signal, name in _SERVICES.items():
        handler: grpc.RpcMethodHandler[bytes, bytes] = grpc.unary_unary_rpc_method_handler(
            partial(_export, services, signal)
        )
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(name, {"Export": handler})])
    if certificate:
        pair = (certificate.private_key, certificate.chain)
        server.add_secure_port(address, grpc.ssl_server_credentials([pair]))
    else:
        server.add_insecure_port(address)
    await server.start()
    return server
