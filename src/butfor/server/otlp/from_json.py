"""OTLP in JSON. Keys may be lowerCamelCase, as OTLP says, or snake_case, as protobuf's names are."""

import json
from collections.abc import Iterator
from typing import Any

import orjson

from butfor.contract.jsontext import whole_characters
from butfor.server.model.raw import Attributes, Event, Link, Origin, RawLog, RawSpan
from butfor.server.otlp import json_scalars as scalars
from butfor.server.otlp import rules
from butfor.server.otlp.limits import MAX_DEPTH, MAX_VALUES, TOO_DEEP, Budget, too_many
from butfor.server.otlp.outcomes import BadRecordError, Malformed
from butfor.server.otlp.rules import SPAN_ID_BYTES, TRACE_ID_BYTES

Object = dict[str, Any]

NOT_AN_OBJECT = "a span, log record, event, link, status, resource or scope is not a JSON object"
NOT_A_LIST = "attributes, events, links or an array's values are not a JSON list"
NOT_TEXT = "a name, message or string value is not text"
BAD_ATTRIBUTE = 'an attribute is not of the form {"key": "name", "value": {"stringValue": "text"}}'

# For each signal, the names of the lists of resources, scopes and records, with their other and older names.
_LISTS = {
    "traces": (
        ("resourceSpans", "resource_spans"),
        ("scopeSpans", "scope_spans", "instrumentationLibrarySpans", "instrumentation_library_spans"),
        ("spans",),
    ),
    "logs": (
        ("resourceLogs", "resource_logs"),
        ("scopeLogs", "scope_logs", "instrumentationLibraryLogs", "instrumentation_library_logs"),
        ("logRecords", "log_records"),
    ),
    "metrics": (("resourceMetrics", "resource_metrics"), ("scopeMetrics", "scope_metrics"), ("metrics",)),
}
_SCOPE = ("scope", "instrumentationLibrary", "instrumentation_library")
_MAX_CONTAINERS = 2 * MAX_VALUES


def _load(body: bytes) -> Any:
    if len(body) > _MAX_CONTAINERS and body.count(b"{") + body.count(b"[") > _MAX_CONTAINERS:
        raise too_many(_MAX_CONTAINERS, "JSON objects and lists")
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError:
        return _load_leniently(body) if body.strip() else {}


def _load_leniently(body: bytes) -> Any:
    """Half a character, a bare NaN or a raw line break in one string must not cost the whole request."""
    decoder = json.JSONDecoder(strict=False)
    try:
        document = decoder.decode(body.decode("utf-8-sig", "replace"))
        return decoder.decode(whole_characters(json.dumps(document, ensure_ascii=False)))
    except RecursionError:
        raise Malformed(f"The JSON nests too deep. A value may nest {MAX_DEPTH} levels.") from None
    except json.JSONDecodeError as error:
        if body.startswith(b"\x1f\x8b"):
            hint = " It looks like gzip: send that with Content-Encoding: gzip."
        elif body.startswith(b"\n") and not body.lstrip().startswith(b"{"):
            hint = " It looks like protobuf: send that as Content-Type: application/x-protobuf."
        else:
            hint = ""
        place = f"line {error.lineno}, column {error.colno}"
        raise Malformed(f"The body is not JSON: {error.msg.removesuffix(' at')} at {place}.{hint}") from None
    except ValueError:
        raise Malformed("The JSON holds a number with thousands of digits.") from None


def _first(holder: Object, names: tuple[str, ...]) -> Any:
    return next((holder[name] for name in names if holder.get(name) is not None), None)


def _members(holder: Object, names: tuple[str, ...], *, objects: bool = True) -> list[Any]:
    members = _first(holder, names)
    if members is None:
        return []
    if type(members) is not list or (objects and not all(type(member) is dict for member in members)):
        raise Malformed(f'"{names[0]}" is not a list of objects.')
    return members


def _object(value: Any) -> Object:
    if type(value) is dict:
        return value
    if value is None:
        return {}
    raise BadRecordError(NOT_AN_OBJECT)


def _text(value: Any) -> str:
    if type(value) is str:
        return value
    if isinstance(value, dict | list):
        raise BadRecordError(NOT_TEXT)
    return "" if value is None else json.dumps(value)


def _ids(holder: Object) -> tuple[str, str]:
    return (
        scalars.identifier(holder.get("traceId") or holder.get("trace_id"), TRACE_ID_BYTES),
        scalars.identifier(holder.get("spanId") or holder.get("span_id"), SPAN_ID_BYTES),
    )


def _time(holder: Object) -> int:
    return scalars.time(holder.get("timeUnixNano") or holder.get("time_unix_nano"))


class JsonReader:
    def __init__(self, body: bytes, signal: str, budget: Budget) -> None:
        self._body = body
        self._signal = signal
        self._budget = budget

    def resources(self) -> Iterator[tuple[Any, list[tuple[Any, list[Any]]]]]:
        resources, scopes, records = _LISTS[self._signal]
        request = _load(self._body)
        if type(request) is not dict:
            raise Malformed(f'The body is not a JSON object with the key "{resources[0]}".')
        if _first(request, resources) is None:
            for signal, (names, _, _) in _LISTS.items():
                if _first(request, names):
                    raise Malformed(f"The body holds {signal}. Send those to /v1/{signal}.")
        for group in _members(request, resources):
            yield (
                group.get("resource"),
                [
                    (_first(scope, _SCOPE), _members(scope, records, objects=False))
                    for scope in _members(group, scopes)
                ],
            )

    def resource(self, data: Any) -> Attributes:
        return self._attributes(_object(data).get("attributes"))

    def origin(self, resource: Attributes, data: Any) -> Origin:
        scope = _object(data)
        attributes = self._attributes(scope.get("attributes"))
        return Origin(resource, _text(scope.get("name")), _text(scope.get("version")), attributes)

    def span(self, data: Any, origin: Origin) -> RawSpan:
        get = _object(data).get
        trace_id, span_id = _ids(data or {})
        rules.require_ids(trace_id, span_id)
        start = scalars.time(get("startTimeUnixNano") or get("start_time_unix_nano"))
        end = scalars.time(get("endTimeUnixNano") or get("end_time_unix_nano"))
        status, events, links = _object(get("status")), get("events"), get("links")
        dropped = (
            scalars.count(get("droppedAttributesCount") or get("dropped_attributes_count"))
            + scalars.count(get("droppedEventsCount") or get("dropped_events_count"))
            + scalars.count(get("droppedLinksCount") or get("dropped_links_count"))
        )
        return RawSpan(
            trace_id,
            span_id,
            scalars.identifier(get("parentSpanId") or get("parent_span_id"), SPAN_ID_BYTES),
            _text(get("name")),
            start or end,
            end or start,
            self._attributes(get("attributes")),
            origin,
            scalars.enum(get("kind"), scalars.SPAN_KINDS),
            scalars.enum(status.get("code"), scalars.STATUS_CODES),
            _text(status.get("message")),
            self._events(events) if events else [],
            self._links(links) if links else [],
            _text(get("traceState") or get("trace_state")),
            dropped and min(dropped, rules.MAX_UINT32),
        )

    def log(self, data: Any, origin: Origin) -> RawLog:
        log = _object(data)
        trace_id, span_id = _ids(log)
        if not (trace_id and span_id):
            trace_id = span_id = ""
        attributes = self._attributes(log.get("attributes"))
        name = rules.event_name(_text(log.get("eventName") or log.get("event_name")), attributes)
        time = _time(log) or scalars.time(
            log.get("observedTimeUnixNano") or log.get("observed_time_unix_nano")
        )
        severity = scalars.enum(log.get("severityNumber") or log.get("severity_number"), scalars.SEVERITIES)
        event = Event(name, time, attributes, self._value(log.get("body"), 0))
        return RawLog(trace_id, span_id, event, origin, severity)

    def _list(self, value: Any) -> list[Any]:
        if type(value) is list:
            self._budget.spend(len(value))
            return value
        if value:
            raise BadRecordError(NOT_A_LIST)
        return []

    def _events(self, events: Any) -> list[Event]:
        return [
            Event(_text(event.get("name")), _time(event), self._attributes(event.get("attributes")))
            for event in map(_object, self._list(events))
        ]

    def _links(self, links: Any) -> list[Link]:
        return [
            Link(*ids, self._attributes(link.get("attributes")))
            for link in map(_object, self._list(links))
            if all(ids := _ids(link))
        ]

    def _attributes(self, pairs: Any, depth: int = 0) -> Attributes:
        attributes = {}
        for pair in self._list(pairs):
            if type(pair) is not dict or type(key := pair.get("key", "")) is not str:
                raise BadRecordError(BAD_ATTRIBUTE)
            value = pair.get("value")
            text = value.get("stringValue") if type(value) is dict else None
            attributes[key] = text if type(text) is str else self._value(value, depth)
        return attributes

    def _value(self, value: Any, depth: int) -> Any:
        if type(value) is not dict:
            if value is None:
                return None
            raise BadRecordError(BAD_ATTRIBUTE)
        for kind, content in value.items():
            if content is None:
                continue
            match kind:
                case "intValue" | "int_value":
                    return scalars.integer_value(content)
                case "doubleValue" | "double_value":
                    return scalars.double_value(content)
                case "stringValue" | "string_value":
                    return _text(content)
                case "bytesValue" | "bytes_value":
                    return scalars.bytes_value(content)
                case "boolValue" | "bool_value":
                    if content not in (True, False, "true", "false"):
                        raise BadRecordError(BAD_ATTRIBUTE)
                    return content in (True, "true")
                case "arrayValue" | "array_value":
                    return [self._value(item, depth + 1) for item in self._list(_inside(content, depth))]
                case "kvlistValue" | "kvlist_value":
                    return self._attributes(_inside(content, depth), depth + 1)
        return None


def _inside(container: Any, depth: int) -> Any:
    if depth == MAX_DEPTH:
        raise BadRecordError(TOO_DEEP)
    return container.get("values") if type(container) is dict else container
