"""Spans as they were sent."""

from typing import Any, TypedDict


class RawEvent(TypedDict):
    name: str
    time_ns: int
    attributes: dict[str, Any]
    body: Any


class RawLink(TypedDict):
    trace_id: str
    span_id: str
    attributes: dict[str, Any]


class RawOrigin(TypedDict):
    resource: dict[str, Any]
    scope_name: str
    scope_version: str
    scope_attributes: dict[str, Any]


class RawSpan(TypedDict):
    """Its log records are among its events."""

    trace_id: str
    span_id: str
    parent_id: str
    name: str
    start_ns: int
    end_ns: int
    attributes: dict[str, Any]
    origin: RawOrigin
    otel_kind: int
    status_code: int
    status_message: str
    events: list[RawEvent]
    links: list[RawLink]
    trace_state: str
    dropped: int
