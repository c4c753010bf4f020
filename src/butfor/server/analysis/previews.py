"""A run's input and output, as short texts."""

import json
from collections.abc import Sequence
from typing import Any

from butfor.contract.attributes import STREAM_ANSWER
from butfor.server.model.content import Content, Message, is_repr
from butfor.server.model.trace import Trace

PREVIEW_LENGTH = 240

_QUESTIONS = ("input", "query", "question", "prompt", "task", "request", "message", "user_msg", "text")
_ANSWERS = ("output", "answer", "result", "response", "final_output", "content", "text")


def preview_spans(trace: Trace) -> list[str]:
    """The root and the outermost agent, then the first and the last model call, or else tool call."""
    nodes = [node for node in trace.nodes if not node.duplicate_of] or trace.nodes
    chosen = [nodes[0].span]
    if agents := [node for node in nodes if node.span.kind in ("agent", "workflow") and node.depth]:
        chosen.append(min(agents, key=lambda node: node.depth).span)
    calls = [node.span for node in nodes if node.span.kind == "llm" and node.span.status != "error"]
    if calls := calls or [node.span for node in nodes if node.span.kind in ("llm", "tool")]:
        last = max(calls, key=lambda span: span.end_ns)
        if STREAM_ANSWER in last.details:  # the answer is in the call's second half
            last = next((node.span for node in trace.nodes if node.duplicate_of == last.ref), last)
        chosen += [min(calls, key=lambda span: span.start_ns), last]
    return list(dict.fromkeys(span.span_id for span in chosen))


def previews(contents: Sequence[Content]) -> tuple[str | None, str | None]:
    """From the contents of `preview_spans`, in that order. Words are preferred to data."""
    # The last call is asked for the answer before the first is.
    answering = [*contents[:-2], contents[-1], contents[-2]] if len(contents) > 2 else contents
    asked = next(filter(None, map(question, contents)), None) or _data([one.input for one in contents])
    answered = next(filter(None, map(answer, answering)), None) or _data([one.output for one in answering])
    return _shortened(asked), _shortened(
        answered or _proposal(contents[-1].output_messages if contents else [])
    )


def _proposal(messages: list[Message]) -> str:
    calls = [part for message in messages for part in message.parts if part.get("type") == "tool_call"]
    return f"{calls[-1].get('name')}({_data([calls[-1].get('arguments')])})" if calls else ""


def question(content: Content) -> str:
    return _last_text(content.input_messages, "user") or _words(content.input, _QUESTIONS)


def answer(content: Content) -> str:
    return _last_text(content.output_messages, "assistant") or _words(content.output, _ANSWERS)


def _last_text(messages: list[Message], role: str) -> str:
    return next((message.text for message in reversed(messages) if message.role == role and message.text), "")


def _words(value: Any, names: tuple[str, ...]) -> str:
    if isinstance(value, dict):
        value = next((value[name] for name in names if isinstance(value.get(name), str)), None)
    return value if isinstance(value, str) and not is_repr(value) else ""


def _data(values: list[Any]) -> str:
    value = next((value for value in values if value not in (None, "", {}, [])), "")
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _shortened(text: str) -> str | None:
    line = " ".join(text[: 8 * PREVIEW_LENGTH].split())
    return line[: PREVIEW_LENGTH - 1] + "…" if len(line) > PREVIEW_LENGTH else line or None
