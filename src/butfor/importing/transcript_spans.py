"""A conversation as an OTLP request: an agent's span, with a child for each reply and each tool result."""

import hashlib
import json
from collections import OrderedDict, defaultdict
from typing import Any

from butfor.contract import attributes as names
from butfor.importing.messages import Message, Object, as_object
from butfor.importing.transcripts import Transcript

SCOPE = "butfor.import"
METADATA_PREFIX = "transcript."
STEP_NS = 1_000_000
# A reply's input is all that came before. Past this size it is only what is new, to keep the cost linear.
MAX_HISTORY_CHARACTERS = 128 * 1024

_STATUS_ERROR = 2
_NOT_METADATA = ("system", "instructions", "model", "workflow", "response", "output")
_LONGEST_METADATA = 256


def otlp_request(transcript: Transcript, start_ns: int) -> Object:
    resource = {"attributes": _attributes({names.SERVICE: transcript.workflow})}
    scope = {"scope": {"name": SCOPE}, "spans": _Spans(transcript, start_ns).build()}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [scope]}]}


class _Unanswered:
    """The tool calls of one reply that have no result yet."""

    def __init__(self, calls: list[Object]) -> None:
        self._calls = OrderedDict(enumerate(calls))
        self._places: defaultdict[tuple[str, str | None], list[int]] = defaultdict(list)
        for place, call in reversed(self._calls.items()):
            for key in ("id", "name"):
                self._places[key, _text(call.get(key))].append(place)

    def take(self, result: Object) -> Object:
        """By id, or else by name, or else in order. Some transcripts give every call the same id, or none."""
        for key in ("id", "name"):
            places = self._places[key, _text(result[key])] if result.get(key) else []
            while places:
                if call := self._calls.pop(places.pop(), None):
                    return call
        first = next(iter(self._calls.values()), None)
        return (
            self._calls.popitem(last=False)[1] if first and not (result.get("id") and first.get("id")) else {}
        )


class _Spans:
    def __init__(self, transcript: Transcript, start_ns: int) -> None:
        self._transcript = transcript
        self._start_ns = self._now_ns = start_ns
        self._spans: list[Object] = []
        self._history: list[str] = []
        self._history_size = 0
        self._unseen_from = 0
        self._unanswered = _Unanswered([])

    def build(self) -> list[Object]:
        for message in self._transcript.messages:
            began = self._now_ns
            self._now_ns = max(message.time_ns or 0, began + STEP_NS)
            if message.role == "assistant":
                self._add_reply(message, began)
            elif message.role == "tool":
                self._add_tool_call(message.parts[0], began)
            self._history.append(_written(message))
            self._history_size += len(self._history[-1])
        return [self._root(), *self._spans]

    def _span_id(self, position: int) -> str:
        return hashlib.sha256(f"{self._transcript.trace_id}/{position}".encode()).hexdigest()[:16]

    def _span(self, position: int, name: str, began: int, attributes: Object) -> Object:
        return {
            "traceId": self._transcript.trace_id,
            "spanId": self._span_id(position),
            "parentSpanId": self._span_id(0) if position else "",
            "name": name,
            "startTimeUnixNano": str(began),
            "endTimeUnixNano": str(self._now_ns),
            "attributes": _attributes(attributes),
        }

    def _add_reply(self, message: Message, began: int) -> None:
        fields, response = self._transcript.fields, message.response
        model = _model(fields) or _model(response)
        is_short = self._history_size <= MAX_HISTORY_CHARACTERS
        tools = fields.get("tools") or fields.get("functions")
        attributes = {
            "gen_ai.operation.name": "chat",
            "gen_ai.request.model": model,
            "gen_ai.response.model": _model(response),
            "gen_ai.response.finish_reasons": _text(
                response.get("finish_reason") or response.get("stop_reason")
            ),
            "gen_ai.input.messages": _listed(self._history[0 if is_short else self._unseen_from :]),
            "gen_ai.output.messages": _listed([_written(message)]),
            "gen_ai.tool.definitions": _json(tools) if tools and not self._unseen_from else None,
            **_usage(as_object(response.get("usage"))),
        }
        self._spans.append(self._span(len(self._spans) + 1, f"chat {model or ''}".strip(), began, attributes))
        self._unseen_from = len(self._history) + 1
        if calls := [part for part in message.parts if part["type"] == "tool_call"]:
            self._unanswered = _Unanswered(calls)

    def _add_tool_call(self, result: Object, began: int) -> None:
        call = self._unanswered.take(result)
        name = _text(call.get("name")) or _text(result.get("name")) or "unknown"
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": name,
            "gen_ai.tool.call.id": _text(call.get("id")) or _text(result.get("id")),
            "gen_ai.tool.call.arguments": _json(call.get("arguments")),
            "gen_ai.tool.call.result": _json(result.get("response")),
        }
        span = self._span(len(self._spans) + 1, f"execute_tool {name}", began, attributes)
        if result.get("is_error"):
            span["status"] = {"code": _STATUS_ERROR, "message": _json(result.get("response")) or ""}
        self._spans.append(span)

    def _root(self) -> Object:
        transcript = self._transcript
        asked = next((message for message in transcript.messages if message.role == "user"), None)
        # What follows the last reply is in no model call's input, so the last reply and the rest stand here.
        answered = self._history[self._unseen_from - 1 :] if self._unseen_from else []
        attributes = {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.agent.name": transcript.workflow,
            names.WORKFLOW: transcript.workflow,
            "gen_ai.input.messages": _listed(
                [_written(asked)] if asked and answered else [] if answered else self._history
            ),
            "gen_ai.output.messages": _listed(answered),
            **_context(transcript.fields),
        }
        return self._span(0, f"invoke_agent {transcript.workflow}", self._start_ns, attributes)


def _context(fields: Object) -> Object:
    about = as_object(fields.get("metadata")) | fields

    def first(*keys: str) -> str | None:
        return next((text for key in keys if (text := _text(about.get(key)))), None)

    identities = ("session_id", "conversation_id", "thread_id"), ("user_id", "user")
    return {
        names.SESSION_ID: first(*identities[0]),
        names.USER_ID: first(*identities[1]),
        f"{names.KEY_PREFIX}transcript": first("id", "custom_id"),
    } | {
        METADATA_PREFIX + key: value
        for key, value in about.items()
        if key not in (*_NOT_METADATA, *identities[0], *identities[1])
        and (isinstance(value, int | float) or (isinstance(value, str) and len(value) <= _LONGEST_METADATA))
    }


def _usage(usage: Object) -> Object:
    def count(holder: Any, *keys: str) -> int | None:
        return next((value for key in keys if type(value := as_object(holder).get(key)) is int), None)

    read, written = count(usage, "cache_read_input_tokens"), count(usage, "cache_creation_input_tokens")
    total = count(usage, "prompt_tokens")
    if total is None and (uncached := count(usage, "input_tokens")) is not None:
        total = uncached + (read or 0) + (written or 0)  # Anthropic's count leaves cached tokens out
    inputs = usage.get("prompt_tokens_details") or usage.get("input_tokens_details")
    outputs = usage.get("completion_tokens_details") or usage.get("output_tokens_details")
    return {
        "gen_ai.usage.input_tokens": total,
        "gen_ai.usage.output_tokens": count(usage, "completion_tokens", "output_tokens"),
        "gen_ai.usage.cache_read.input_tokens": read or count(inputs, "cached_tokens"),
        "gen_ai.usage.cache_write.input_tokens": written,
        "gen_ai.usage.reasoning.output_tokens": count(outputs, "reasoning_tokens"),
    }


def _text(value: Any) -> str | None:
    return str(value) if isinstance(value, str | int) and value != "" else None


def _model(fields: Object) -> str | None:
    """Cut short, since every reply repeats it."""
    return (name := _text(fields.get("model"))) and name[:_LONGEST_METADATA]


def _json(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _written(message: Message) -> str:
    return json.dumps({"role": message.role, "parts": message.parts}, ensure_ascii=False)


def _listed(messages: list[str]) -> str | None:
    return f"[{', '.join(messages)}]" if messages else None


def _attributes(values: Object) -> list[Object]:
    kinds = {str: "stringValue", bool: "boolValue", int: "intValue", float: "doubleValue"}
    return [
        {"key": key, "value": {kinds[type(value)]: str(value) if type(value) is int else value}}
        for key, value in values.items()
        if value is not None
    ]
