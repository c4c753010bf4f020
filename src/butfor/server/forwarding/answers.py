"""What a backend's reply means, by the OTLP specification."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import re2
from google.protobuf import json_format
from google.protobuf.message import DecodeError, Message
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from butfor.redaction import redact_text
from butfor.server.outgoing.posting import Reply
from butfor.server.outgoing.retrying import retry_after

Signal = Literal["traces", "logs"]
Kind = Literal[
    "accepted",
    "busy",  # it asks to be tried again
    "broken",  # it failed, and either the data or the backend may be to blame
    "refused",  # it calls the data bad
    "too_large",
    "missing",  # it has no such endpoint
    "misconfigured",
]

_MAX_QUOTED_CHARACTERS = 300
_SHORTEST_SECRET = 6
_ABOUT_SIZE = re2.compile(r"(?i)larger than|too large|max\S* (?:message |request )?size")

_CHECK_KEY, _CHECK_ADDRESS = "Check the key in its headers.", "Check its address and protocol."
_OF_STATUS: dict[int, tuple[Kind, str]] = {
    **dict.fromkeys((429, 502, 503, 504), ("busy", "")),
    **dict.fromkeys((400, 409, 422), ("refused", "")),
    **dict.fromkeys((401, 403), ("misconfigured", _CHECK_KEY)),
    **dict.fromkeys((404, 405, 501), ("missing", _CHECK_ADDRESS)),
    408: ("broken", ""),
    413: ("too_large", ""),
}
_OF_CODE: dict[str, tuple[Kind, str]] = {
    **dict.fromkeys(("CANCELLED", "ABORTED", "OUT_OF_RANGE", "UNAVAILABLE", "DATA_LOSS"), ("busy", "")),
    **dict.fromkeys(("INVALID_ARGUMENT", "ALREADY_EXISTS"), ("refused", "")),
    **dict.fromkeys(("UNAUTHENTICATED", "PERMISSION_DENIED"), ("misconfigured", _CHECK_KEY)),
    **dict.fromkeys(("UNIMPLEMENTED", "NOT_FOUND"), ("missing", _CHECK_ADDRESS)),
}


@dataclass(frozen=True, slots=True)
class Answer:
    kind: Kind
    sentence: str = ""
    retry_seconds: float | None = None
    rejected: int = 0  # of an accepted request


def _quoted(message: str, headers: Mapping[str, str]) -> str:
    """A backend may repeat the key that it turns down."""
    secrets = {part for value in headers.values() for part in (value, *value.split())}
    for secret in sorted(secrets, key=len, reverse=True):
        message = message.replace(secret, "[header]") if len(secret) >= _SHORTEST_SECRET else message
    line = " ".join(redact_text(message).split())[:_MAX_QUOTED_CHARACTERS]
    return f"It said: “{line}”" if line else ""


def _sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))


def _read_into(message: Message, body: bytes, is_json: bool) -> None:
    with suppress(DecodeError, json_format.ParseError, UnicodeDecodeError):
        if is_json:
            json_format.Parse(body, message, ignore_unknown_fields=True)
        else:
            message.ParseFromString(body)


def of_success(signal: Signal, body: bytes, headers: Mapping[str, str], is_json: bool = False) -> Answer:
    if signal == "traces":
        _read_into(traces := ExportTraceServiceResponse(), body, is_json)
        rejected, said = traces.partial_success.rejected_spans, traces.partial_success.error_message
    else:
        _read_into(logs := ExportLogsServiceResponse(), body, is_json)
        rejected, said = logs.partial_success.rejected_log_records, logs.partial_success.error_message
    return Answer("accepted", _quoted(said, headers), rejected=max(rejected, 0))


def of_http(signal: Signal, reply: Reply, headers: Mapping[str, str]) -> Answer:
    """`headers` are those of the request."""
    media_type = reply.headers.get("content-type", "").lower()
    if reply.is_success and "html" in media_type:
        return Answer("missing", f"It answered with a web page, not as an OTLP receiver. {_CHECK_ADDRESS}")
    if reply.is_success:
        return of_success(signal, reply.body, headers, "json" in media_type)
    if "protobuf" in media_type:
        _read_into(status := Status(), reply.body, is_json=False)
        said = status.message
    else:
        said = reply.body.decode(errors="replace") if "json" in media_type or "plain" in media_type else ""
    kind, advice = _OF_STATUS.get(reply.status, ("broken" if reply.status >= 500 else "misconfigured", ""))
    return Answer(kind, _sentences(reply.refusal, advice, _quoted(said, headers)), retry_after(reply.headers))


def of_grpc(code: str, said: str, details: bytes, headers: Mapping[str, str]) -> Answer:
    """`details` is the trailer grpc-status-details-bin."""
    _read_into(status := Status(), details, is_json=False)
    retry = RetryInfo()
    is_asked = any(detail.Unpack(retry) for detail in status.details)
    kind, advice = _OF_CODE.get(code, ("broken", ""))
    if code == "RESOURCE_EXHAUSTED":
        kind = "busy" if is_asked else "too_large" if _ABOUT_SIZE.search(said) else "broken"
    sentence = _sentences(f"The call ended with the gRPC status {code}.", advice, _quoted(said, headers))
    return Answer(kind, sentence, retry.retry_delay.ToMilliseconds() / 1000 if is_asked else None)
