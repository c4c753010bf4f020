"""OTLP in protobuf."""

from collections.abc import Iterator, Sequence
from typing import Any

from google.protobuf.message import DecodeError
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, InstrumentationScope, KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from butfor.server.model.raw import Attributes, Event, Link, Origin, RawLog, RawSpan
from butfor.server.otlp import rules, wire
from butfor.server.otlp.limits import MAX_DEPTH, MAX_RECORDS, TOO_DEEP, Budget, too_many
from butfor.server.otlp.outcomes import BadRecordError, Malformed
from butfor.server.otlp.rules import SPAN_ID_BYTES, TRACE_ID_BYTES, checked_time, hex_id

# Any signal's request lists resources, which list scopes, which list records. Field 1 of each is its header.
_RESOURCES, _HEADER, _MEMBERS = 1, 1, 2
_MAX_ENVELOPE_FIELDS = 4 * MAX_RECORDS
_ABSENT = memoryview(b"")


class ProtobufReader:
    def __init__(self, body: bytes, budget: Budget) -> None:
        self._body = memoryview(body)
        self._budget = budget
        self._envelope_fields = 0

    def resources(self) -> Iterator[tuple[memoryview, list[tuple[memoryview, list[memoryview]]]]]:
        try:
            for group in self._envelope(self._body, _RESOURCES)[1]:
                resource, scopes = self._envelope(group, _MEMBERS)
                yield resource, [self._envelope(scope, _MEMBERS) for scope in scopes]
        except DecodeError as error:
            if self._body[:64].tobytes().lstrip().startswith(b"{"):
                hint = " It looks like JSON: send that as Content-Type: application/json."
            elif self._body[:2].tobytes() == b"\x1f\x8b":
                hint = " It looks like gzip: send that with Content-Encoding: gzip."
            else:
                hint = ""
            raise Malformed(f"The body is not OTLP protobuf: {error}.{hint}") from None

    def _envelope(self, data: memoryview, members_number: int) -> tuple[memoryview, list[memoryview]]:
        header = _ABSENT
        members: list[memoryview] = []
        for number, wire_type, payload in wire.fields(data):
            self._envelope_fields += 1
            if self._envelope_fields > _MAX_ENVELOPE_FIELDS or len(members) > MAX_RECORDS:
                raise too_many(MAX_RECORDS, "records, scopes or resources")
            if wire_type == wire.DELIMITED:
                if number == members_number:
                    members.append(payload)
                elif number == _HEADER:
                    header = payload
        return header, members

    def resource(self, data: memoryview) -> Attributes:
        return self._attributes(wire.parse(Resource, data, self._budget).attributes)

    def origin(self, resource: Attributes, data: memoryview) -> Origin:
        scope = wire.parse(InstrumentationScope, data, self._budget)
        return Origin(resource, scope.name, scope.version, self._attributes(scope.attributes))

    def span(self, data: memoryview, origin: Origin) -> RawSpan:
        span = wire.parse(Span, data, self._budget)
        trace_id, span_id = hex_id(span.trace_id, TRACE_ID_BYTES), hex_id(span.span_id, SPAN_ID_BYTES)
        rules.require_ids(trace_id, span_id)
        start, end = checked_time(span.start_time_unix_nano), checked_time(span.end_time_unix_nano)
        kind, status, events, links = span.kind, span.status, span.events, span.links
        code = status.code
        dropped = span.dropped_attributes_count + span.dropped_events_count + span.dropped_links_count
        return RawSpan(
            trace_id,
            span_id,
            hex_id(span.parent_span_id, SPAN_ID_BYTES),
            span.name,
            start or end,
            end or start,
            self._attributes(span.attributes),
            origin,
            kind if kind in rules.SPAN_KINDS else 0,
            code if code in rules.STATUS_CODES else 0,
            status.message,
            self._events(events) if events else [],
            self._links(links) if links else [],
            span.trace_state,
            dropped and min(dropped, rules.MAX_UINT32),
        )

    def log(self, data: memoryview, origin: Origin) -> RawLog:
        log = wire.parse(LogRecord, data, self._budget)
        trace_id, span_id = hex_id(log.trace_id, TRACE_ID_BYTES), hex_id(log.span_id, SPAN_ID_BYTES)
        if not (trace_id and span_id):
            trace_id = span_id = ""
        attributes = self._attributes(log.attributes)
        time = checked_time(log.time_unix_nano or log.observed_time_unix_nano)
        event = Event(
            rules.event_name(log.event_name, attributes), time, attributes, self._value(log.body, 0)
        )
        severity = log.severity_number
        return RawLog(trace_id, span_id, event, origin, severity if severity in rules.SEVERITIES else 0)

    def _events(self, events: Sequence[Span.Event]) -> list[Event]:
        self._budget.spend(len(events))
        return [
            Event(event.name, checked_time(event.time_unix_nano), self._attributes(event.attributes))
            for event in events
        ]

    def _links(self, links: Sequence[Span.Link]) -> list[Link]:
        self._budget.spend(len(links))
        return [
            Link(trace_id, span_id, self._attributes(link.attributes))
            for link in links
            if (trace_id := hex_id(link.trace_id, TRACE_ID_BYTES))
            and (span_id := hex_id(link.span_id, SPAN_ID_BYTES))
        ]

    def _attributes(self, pairs: Sequence[KeyValue], depth: int = 0) -> Attributes:
        self._budget.spend(len(pairs))
        # Slicing makes a list in one call. Iterating the field itself ends in an IndexError, which is slow.
        return {
            pair.key: (value := pair.value).string_value or value.int_value or self._value(value, depth)
            for pair in pairs[:]
        }

    def _value(self, value: AnyValue, depth: int) -> Any:
        kind = value.WhichOneof("value")
        if kind in ("int_value", "bool_value", "string_value"):
            return getattr(value, kind)
        if kind == "double_value":
            return rules.json_number(value.double_value)
        if kind == "bytes_value":
            return rules.bytes_as_text(value.bytes_value)
        if kind not in ("array_value", "kvlist_value"):
            return None
        if depth == MAX_DEPTH:
            raise BadRecordError(TOO_DEEP)
        if kind == "kvlist_value":
            return self._attributes(value.kvlist_value.values, depth + 1)
        items = value.array_value.values
        self._budget.spend(len(items))
        return [item.string_value or self._value(item, depth + 1) for item in items[:]]
