"""Telemetry as it was sent, before any dialect is read into it."""

from dataclasses import dataclass, field
from typing import Any

# Values are JSON values: OTLP bytes arrive as base64 text, and NaN and infinities as their names.
Attributes = dict[str, Any]

STATUS_ERROR = 2


@dataclass(slots=True)
class Event:
    """A span event, or a log record that belongs to the span. Only log records have a body."""

    name: str
    time_ns: int
    attributes: Attributes
    body: Any = None


@dataclass(slots=True)
class Link:
    trace_id: str
    span_id: str
    attributes: Attributes = field(default_factory=dict)


@dataclass(slots=True)
class Origin:
    """The resource and instrumentation scope, shared by all spans that were sent under them."""

    resource: Attributes = field(default_factory=dict)
    scope_name: str = ""
    scope_version: str = ""
    scope_attributes: Attributes = field(default_factory=dict)


@dataclass(slots=True)
class RawSpan:
    """Ids are lower-case hex. A root, or a span with an invalid parent id, has the parent ""."""

    trace_id: str
    span_id: str
    parent_id: str
    name: str
    start_ns: int
    end_ns: int
    attributes: Attributes
    origin: Origin
    otel_kind: int = 0
    status_code: int = 0
    status_message: str = ""
    events: list[Event] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    trace_state: str = ""
    dropped: int = 0  # attributes, events and links that the sender discarded


@dataclass(slots=True)
class RawLog:
    """A log record. Its ids are "" when it belongs to no span."""

    trace_id: str
    span_id: str
    event: Event
    origin: Origin
    severity: int = 0
