"""A run's input and output, as short texts."""

import json
from collections.abc import Sequence
from typing import Any

from butfor.server.model.content import Content, Message
from butfor.server.model.trace import Trace

PREVIEW_LENGTH = 240

_QUESTIONS = ("input", "query", "question", "prompt", "task", "request", "message", "user_msg", "text")
_ANSWERS = ("output", "answer", "result", "response", "final_output", "content", "text")


def preview_spans(trace: Trace) -> list[str]:
    """The root and the outermost agent, then the first and the last model call, or else tool call."""
    nodes = [node for node in trace.nodes if not node.duplicate_of] or trace.nodes
    agents = [node for node in nodes if node.span.kind in ("agent", "workflow") and node.depth]
    outer = [nodes[0].span, *([min(agents, key=lambda node: node.depth).span] if agents else [])]
    calls = [node.span for node in nodes if node.span.kind == "llm" and node.span.status != "error"]
    calls = calls or [node.span for node in nodes if node.span.kind in ("llm", "tool")]
    if calls:
        outer += [min(calls, key=lambda span: span.start_ns), max(calls, key=lambda span: span.end_ns)]
    return list(dict.fromkeys(span.span_id for span in outer))


def previews(contents: Sequence[Content]) -> tuple[str | None, str | None]:
    """From the contents of `preview_spans`, in that order. Words are preferred to data."""
    # Only the last model call can hold the run's answer, so the first is asked last.
    answering = [*contents[:-2], *reversed(contents[-2:])] if _both_model_calls(contents[-2:]) else contents
    asked = next(filter(None, map(question, contents)), None) or _data([one.input for one in contents])
    answered = next(filter(None, map(answer, answering)), None) or _data([one.output for one in answering])
    return _shortened(asked), _shortened(answered)


def _both_model_calls(contents: Sequence[Content]) -> bool:
    return len(contents) == 2 and all(one.input_messages for one in contents) and contents[0].output is None


def question(content: Content) -> str:
    return _last_text(content.input_messages, "user") or _words(content.input, _QUESTIONS)


def answer(content: Content) -> str:
    return _last_text(content.output_messages, "assistant") or _words(content.output, _ANSWERS)


def _last_text(messages: list[Message], role: str) -> str:
    return next((message.text for message in reversed(messages) if message.role == role and message.text), "")


def _words(value: Any, names: tuple[str, ...]) -> str:
    if isinstance(value, dict):
        value = next((value[name] for name in names if isinstance(value.get(name), str)), None)
    return value if isinstance(value, str) and not _is_repr(value) else ""


def _is_repr(text: str) -> bool:
    """Such as `StopEvent(result=...)`, which frameworks record for objects that they cannot serialize."""
    name, bracket, rest = text[:200].partition("(")
    return bool(bracket) and name.isidentifier() and "=" in rest


def _data(values: list[Any]) -> str:
    value = next((value for value in values if value not in (None, "", {}, [])), "")
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _shortened(text: str) -> str | None:
    line = " ".join(text[: 8 * PREVIEW_LENGTH].split())
    return line[: PREVIEW_LENGTH - 1] + "…" if len(line) > PREVIEW_LENGTH else line or None
