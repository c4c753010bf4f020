"""OTLP over gRPC. Messages stay bytes, so they take the same way as those sent over HTTP."""

import logging
import time
from collections.abc import AsyncIterator
from functools import partial
from http import HTTPStatus
from typing import NoReturn, TypeAlias

import grpc
from google.rpc import code_pb2, error_details_pb2, status_pb2

from butfor.server import otlp
from butfor.server.api.otlp_admission import receive
from butfor.server.api.problems import RETRY_SOON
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
    HTTPStatus.UNPROCESSABLE_ENTITY: grpc.StatusCode.FAILED_PRECONDITION,
    HTTPStatus.SERVICE_UNAVAILABLE: grpc.StatusCode.UNAVAILABLE,
}
_OPTIONS = [
    ("grpc.max_receive_message_length", otlp.MAX_BODY_BYTES),
    ("grpc.so_reuseport", 0),
    # Or gRPC would take in megabytes of each message that still waits for room.
    ("grpc.http2.bdp_probe", 0),
]

_Context: TypeAlias = "grpc.aio.ServicerContext[bytes, bytes]"


async def _only_message(messages: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    if (message := await anext(messages, None)) is None:
        raise otlp.Malformed(f"The call has no message, or one of more than {otlp.MAX_BODY_BYTES:,} bytes.")
    yield message


async def _refuse(context: _Context, status: HTTPStatus, message: str) -> NoReturn:
    metadata: tuple[tuple[str, bytes], ...] = ()
    if status == HTTPStatus.SERVICE_UNAVAILABLE:
        retry = error_details_pb2.RetryInfo(retry_delay={"seconds": int(RETRY_SOON["Retry-After"])})
        details = status_pb2.Status(code=code_pb2.UNAVAILABLE, message=message)
        details.details.add().Pack(retry)
        # The specification asks for the first, and Python's exporter reads the second.
        metadata = (
            ("grpc-status-details-bin", details.SerializeToString()),
            ("google.rpc.retryinfo-bin", retry.SerializeToString()),
        )
    await context.abort(_CODES.get(status, grpc.StatusCode.INVALID_ARGUMENT), message, metadata)


async def _export(
    services: Services, signal: Signal, messages: AsyncIterator[bytes], context: _Context
) -> bytes:
    headers = {name: value for name, value in context.invocation_metadata() or () if isinstance(value, str)}
    requests, began, status = services.health.requests, time.monotonic(), HTTPStatus.OK
    try:
        export = Export(signal, otlp.Encoding.PROTOBUF, _only_message(messages))
        with services.background.serving(is_export=True), requests.in_hand():
            rejections = await receive(services, headers, export)
    except RefusedError as error:
        status = error.status
        await _refuse(context, status, str(error))
    except Exception:
        status = HTTPStatus.SERVICE_UNAVAILABLE
        logger.exception("An export failed")
        await _refuse(context, status, "Butfor met an error of its own.")
    finally:
        requests.note(Answer("otlp_grpc", signal, int(status), time.monotonic() - began))
    return otlp.export_reply(signal, rejections, otlp.Encoding.PROTOBUF)


async def start_grpc(services: Services, address: str, certificate: Certificate | None) -> grpc.aio.Server:
    """Raises RuntimeError when the address cannot be listened on."""
    server = grpc.aio.server(options=_OPTIONS)
    for signal, name in _SERVICES.items():
        # On the wire a stream of one is a unary call, but its message is read only when it is asked for.
        handler: grpc.RpcMethodHandler[bytes, bytes] = grpc.stream_unary_rpc_method_handler(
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
