"""Spans for tests, and their OTLP/JSON form."""

import itertools
import json
import secrets
import time
from dataclasses import dataclass, field

MILLISECOND = 1_000_000
_ticks = itertools.count(time.time_ns() - 3_600_000 * MILLISECOND, 10 * MILLISECOND)


def unique(prefix):
    """A value that no other test uses, so that tests can share a server."""
    return f"{prefix}-{secrets.token_hex(4)}"


@dataclass
class TestSpan:
    """Each starts after the one made before it, unless `start_ns` says otherwise."""

    __test__ = False

    name: str
    attributes: dict = field(default_factory=dict)
    trace_id: str = field(default_factory=lambda: secrets.token_hex(16))
    span_id: str = field(default_factory=lambda: secrets.token_hex(8))
    parent_id: str = ""
    start_ns: int = field(default_factory=lambda: next(_ticks))
    duration_ms: float = 5
    error: str | None = None
    links: tuple = ()
    events: tuple = ()  # of (name, attributes)
    resource: dict = field(default_factory=lambda: {"service.name": "shop"})
    scope: str = "tests"
    kind: int = 0  # as OTLP numbers them

    @property
    def path(self):
        return f"/traces/{self.trace_id}/spans/{self.span_id}"

    @property
    def end_ns(self):
        return self.start_ns + int(self.duration_ms * MILLISECOND)

    def child(self, name, attributes=None, **fields):
        inherited = {"trace_id": self.trace_id, "parent_id": self.span_id, "resource": self.resource}
        return TestSpan(name, attributes or {}, **inherited | fields)


def say(role, text):
    return {"role": role, "parts": [{"type": "text", "content": text}]}


def _conversation(inputs, outputs):
    messages = {"gen_ai.input.messages": inputs, "gen_ai.output.messages": outputs}
    return {name: json.dumps(value) for name, value in messages.items() if value}


def agent(name, question=None, answer=None):
    kind = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name}
    return kind | _conversation(question and [say("user", question)], answer and [say("assistant", answer)])


def chat(inputs=(), outputs=(), tokens=None, model="gpt-4o-mini"):
    call = {"gen_ai.operation.name": "chat", "gen_ai.provider.name": "openai", "gen_ai.request.model": model}
    if tokens:
        call["gen_ai.usage.input_tokens"], call["gen_ai.usage.output_tokens"] = tokens
    return call | _conversation(inputs, outputs)


def tool(name, arguments, result="ok"):
    return {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.arguments": json.dumps(arguments),
        "gen_ai.tool.call.result": result if isinstance(result, str) else json.dumps(result),
    }


def otlp_value(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": otlp_attributes(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": [otlp_value(item) for item in value]}}
    field_name = {str: "stringValue", bool: "boolValue", int: "intValue", float: "doubleValue"}[type(value)]
    return {field_name: value}


def otlp_attributes(values):
    return [{"key": key, "value": otlp_value(value)} for key, value in values.items()]


def _otlp_span(span):
    events = [
        {"name": name, "timeUnixNano": str(span.end_ns), "attributes": otlp_attributes(values)}
        for name, values in span.events
    ]
    return {
        "traceId": span.trace_id,
        "spanId": span.span_id,
        "parentSpanId": span.parent_id,
        "name": span.name,
        "kind": span.kind,
        "startTimeUnixNano": str(span.start_ns),
        "endTimeUnixNano": str(span.end_ns),
        "attributes": otlp_attributes(span.attributes),
        "events": events,
        "links": [{"traceId": other.trace_id, "spanId": other.span_id} for other in span.links],
        "status": {"code": 0} if span.error is None else {"code": 2, "message": span.error},
    }


def trace_request(spans):
    groups = itertools.groupby(spans, lambda span: (span.resource, span.scope))
    return {
        "resourceSpans": [
            {
                "resource": {"attributes": otlp_attributes(resource)},
                "scopeSpans": [{"scope": {"name": scope}, "spans": [_otlp_span(span) for span in group]}],
            }
            for (resource, scope), group in groups
        ]
    }
