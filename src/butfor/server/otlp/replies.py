"""The bodies of OTLP's replies, in the encoding of the request."""

from collections.abc import Sequence
from http import HTTPStatus
from typing import Any, Literal

import orjson
from google.protobuf.json_format import MessageToDict
from google.rpc import code_pb2, error_details_pb2, status_pb2
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceResponse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from butfor.contract.jsontext import whole_characters
from butfor.server.otlp.outcomes import Encoding, Rejection

Signal = Literal["traces", "logs", "metrics"]

_REPLIES: dict[str, tuple[Any, str, str]] = {
    "traces": (ExportTraceServiceResponse, "rejected_spans", "rejectedSpans"),
    "logs": (ExportLogsServiceResponse, "rejected_log_records", "rejectedLogRecords"),
    "metrics": (ExportMetricsServiceResponse, "rejected_data_points", "rejectedDataPoints"),
}
_CODES: dict[int, int] = {
    HTTPStatus.UNAUTHORIZED: code_pb2.UNAUTHENTICATED,
    HTTPStatus.FORBIDDEN: code_pb2.PERMISSION_DENIED,
    HTTPStatus.NOT_FOUND: code_pb2.NOT_FOUND,
    HTTPStatus.METHOD_NOT_ALLOWED: code_pb2.UNIMPLEMENTED,
    HTTPStatus.REQUEST_TIMEOUT: code_pb2.DEADLINE_EXCEEDED,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE: code_pb2.RESOURCE_EXHAUSTED,
    HTTPStatus.UNPROCESSABLE_ENTITY: code_pb2.FAILED_PRECONDITION,
    HTTPStatus.TOO_MANY_REQUESTS: code_pb2.RESOURCE_EXHAUSTED,
    HTTPStatus.SERVICE_UNAVAILABLE: code_pb2.UNAVAILABLE,
}
_MAX_MESSAGE_CHARACTERS = 4_000


def export_reply(signal: Signal, rejections: Sequence[Rejection], encoding: Encoding) -> bytes:
    if not rejections:
        return b"{}" if encoding is Encoding.JSON else b""
    reply_type, field, json_field = _REPLIES[signal]
    message = _summary(rejections)[:_MAX_MESSAGE_CHARACTERS]
    if encoding is Encoding.JSON:
        return orjson.dumps({"partialSuccess": {json_field: str(len(rejections)), "errorMessage": message}})
    reply = reply_type(partial_success={field: len(rejections), "error_message": message})
    return bytes(reply.SerializeToString())


def _summary(rejections: Sequence[Rejection]) -> str:
    examples: dict[str, list[str]] = {}
    for rejection in rejections:
        examples.setdefault(rejection.reason, []).append(rejection.example)
    return " ".join(
        f"Refused {found[0]}{f' and {len(found) - 1:,} more' if len(found) > 1 else ''}: {reason}."
        for reason, found in examples.items()
    )


def error_reply(message: str, http_status: int, encoding: Encoding) -> bytes:
    """A google.rpc.Status."""
    message = whole_characters(message[:_MAX_MESSAGE_CHARACTERS])
    code = _CODES.get(http_status, code_pb2.INVALID_ARGUMENT if http_status < 500 else code_pb2.INTERNAL)
    status = status_pb2.Status(code=code, message=message)
    if http_status == HTTPStatus.BAD_REQUEST:
        status.details.add().Pack(error_details_pb2.BadRequest(field_violations=[{"description": message}]))
    if encoding is Encoding.JSON:
        return orjson.dumps(MessageToDict(status))
    return bytes(status.SerializeToString())
