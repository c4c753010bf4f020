"""Raw spans and log records as OTLP requests."""

from base64 import b64decode
from collections.abc import Iterable
from typing import Any

import orjson
from google.protobuf.json_format import MessageToDict
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from butfor.contract.attestations import ATTESTATIONS
from butfor.server.model.raw import Attributes, Origin, RawLog, RawSpan

_ID_FIELDS = ("traceId", "spanId", "parentSpanId")


def trace_request(spans: Iterable[RawSpan]) -> ExportTraceServiceRequest:
    request = ExportTraceServiceRequest()
    scopes = _Scopes(request.resource_spans, "scope_spans")
    for raw in spans:
        _write_span(raw, scopes.of(raw.origin).spans.add())
    return request


def logs_request(logs: Iterable[RawLog]) -> ExportLogsServiceRequest:
    request = ExportLogsServiceRequest()
    scopes = _Scopes(request.resource_logs, "scope_logs")
    for log in logs:
        _write_log(log, scopes.of(log.origin).log_records.add())
    return request


def as_json(request: ExportTraceServiceRequest | ExportLogsServiceRequest) -> bytes:
    """OTLP/JSON, on one line."""
    return orjson.dumps(_with_hex_ids(MessageToDict(request, use_integers_for_enums=True)))


def _with_hex_ids(value: Any) -> Any:
    if isinstance(value, list):
        return [_with_hex_ids(item) for item in value]
    if not isinstance(value, dict) or "key" in value:
        return value
    return {
        name: b64decode(item).hex() if name in _ID_FIELDS else _with_hex_ids(item)
        for name, item in value.items()
    }


class _Scopes:
    """Gives records of one resource and scope one place in the request."""

    def __init__(self, resources: Any, scopes_field: str) -> None:
        self._resources, self._scopes_field = resources, scopes_field
        self._by_resource: dict[bytes, Any] = {}
        self._by_origin: dict[bytes, Any] = {}

    def of(self, origin: Origin) -> Any:
        if (group := self._by_origin.get(key := orjson.dumps(origin))) is None:
            group = self._by_origin[key] = self._scopes_of(origin.resource).add()
            group.scope.name, group.scope.version = origin.scope_name, origin.scope_version
            _write_attributes(origin.scope_attributes, group.scope.attributes)
        return group

    def _scopes_of(self, resource: Attributes) -> Any:
        if (group := self._by_resource.get(key := orjson.dumps(resource))) is None:
            group = self._by_resource[key] = self._resources.add()
            _write_attributes(resource, group.resource.attributes)
        return getattr(group, self._scopes_field)


def _write_span(raw: RawSpan, span: Span) -> None:
    span.trace_id, span.span_id = bytes.fromhex(raw.trace_id), bytes.fromhex(raw.span_id)
    span.parent_span_id = bytes.fromhex(raw.parent_id)
    span.name, span.trace_state = raw.name, raw.trace_state
    span.kind = raw.otel_kind  # type: ignore[assignment]
    span.start_time_unix_nano, span.end_time_unix_nano = raw.start_ns, raw.end_ns
    span.dropped_attributes_count = raw.dropped
    span.status.code, span.status.message = raw.status_code, raw.status_message  # type: ignore[assignment]
    _write_attributes(raw.attributes, span.attributes)
    for event in raw.events:
        written = span.events.add(name=event.name, time_unix_nano=event.time_ns)
        body = {} if event.body is None else {"body": event.body}  # of a log record that a reader put here
        _write_attributes(body | event.attributes, written.attributes)
    for link in raw.links:
        linked = span.links.add(trace_id=bytes.fromhex(link.trace_id), span_id=bytes.fromhex(link.span_id))
        _write_attributes(link.attributes, linked.attributes)


def _write_log(log: RawLog, record: LogRecord) -> None:
    record.trace_id, record.span_id = bytes.fromhex(log.trace_id), bytes.fromhex(log.span_id)
    record.event_name, record.time_unix_nano = log.event.name, log.event.time_ns
    record.severity_number = log.severity  # type: ignore[assignment]
    _write_attributes(log.event.attributes, record.attributes)
    if log.event.body is not None:
        _write_value(log.event.body, record.body)


def _write_attributes(attributes: Attributes, pairs: Any) -> None:
    """What stands in a token's place is of use to no one else, and a Butfor would call it a bad token."""
    for key, value in attributes.items():
        if key not in ATTESTATIONS:
            _write_value(value, pairs.add(key=key).value)


def _write_value(value: Any, written: AnyValue) -> None:
    if isinstance(value, str):
        written.string_value = value
    elif isinstance(value, bool):
        written.bool_value = value
    elif isinstance(value, int):
        written.int_value = value
    elif isinstance(value, float):
        written.double_value = value
    elif isinstance(value, list):
        written.array_value.SetInParent()
        for item in value:
            _write_value(item, written.array_value.values.add())
    elif isinstance(value, dict):
        written.kvlist_value.SetInParent()
        _write_attributes(value, written.kvlist_value.values)
    else:
        written.SetInParent()
