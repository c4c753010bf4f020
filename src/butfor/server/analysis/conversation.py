"""A run's contents, completed from each other and read as one chat."""

from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import replace
from itertools import takewhile

from butfor.contract.attributes import HANDOFF_TARGET
from butfor.server.analysis.executions import (
    Proposal,
    calls_in_order,
    fingerprint,
    pair_executions,
    same_values,
)
from butfor.server.analysis.previews import answer, question
from butfor.server.model.content import Content, Message, Part, Turn
from butfor.server.model.span import Span, SpanRef
from butfor.server.model.trace import Trace


def merge_contents(trace: Trace, contents: Mapping[SpanRef, Content]) -> dict[SpanRef, Content]:
    """Complete each call from its duplicates, and each tool from the model calls around it.

    `contents` may hold any of the trace's spans, and is left as it is.
    """
    merged = dict(contents)
    for node in trace.nodes:
        if (kept := node.duplicate_of) and kept.trace_id == trace.trace_id and node.span.ref in contents:
            merged[kept] = replace(merged.get(kept) or Content())
            merged[kept].complete_from(contents[node.span.ref])
    for span_id, proposal in pair_executions(trace, merged).items():
        ref = SpanRef(trace.trace_id, span_id)
        content = merged[ref] = replace(merged.get(ref) or Content())
        proposed = proposal.call.get("arguments")
        # Where the tool was given other values than the model proposed, the difference is evidence.
        if content.input is None or (
            not isinstance(content.input, dict) and same_values(content.input, proposed)
        ):
            content.input = proposed
        if content.output is None:
            content.output = proposal.response
    return merged


def conversation(trace: Trace, contents: Mapping[SpanRef, Content]) -> list[Turn]:
    """Each message once, though every request to a model repeats the history. `contents` are merged."""
    chat, proposals = _Chat(), pair_executions(trace, contents)
    calls = [(span, contents.get(span.ref) or Content()) for span in calls_in_order(trace)]
    outer = [
        (node.span, contents[node.span.ref])
        for node in sorted(trace.nodes, key=lambda node: node.depth)
        if node.span.ref in contents and _speaks_for_the_run(node.span, node.depth)
    ]
    models_spoke = any(content.input_messages or content.output_messages for _, content in calls)
    if not models_spoke and outer:
        chat.hear(outer[0][0], outer[0][1].input_messages)
    for span, content in calls:
        if span.kind == "tool":
            chat.execute(span, content, proposals.get(span.span_id))
        else:
            chat.hear(span, content.input_messages)
            chat.say(span, content.output_messages)
    if not models_spoke and outer:
        chat.hear(outer[0][0], outer[0][1].output_messages)
    return _framed(chat.turns, outer)


def _speaks_for_the_run(span: Span, depth: int) -> bool:
    return span.kind in ("agent", "workflow") or (depth == 0 and span.kind in ("task", "other"))


def _framed(turns: list[Turn], outer: list[tuple[Span, Content]]) -> list[Turn]:
    """Add the run's own question and answer, where no model call holds them."""

    def told(role: str, text: str) -> bool:
        words = text.strip()
        return any(words in Message(role, turn.parts).text for turn in turns if turn.role == role)

    asked = next(((span, text) for span, content in outer if (text := question(content))), None)
    if asked and not told("user", asked[1]):
        opening = next((place for place, turn in enumerate(turns) if turn.role != "system"), len(turns))
        turns.insert(opening, Turn("user", [{"type": "text", "content": asked[1]}], asked[0].span_id))
    answered = next(((span, text) for span, content in outer if (text := answer(content))), None)
    if answered and not told("assistant", answered[1]):
        turns.append(Turn("assistant", [{"type": "text", "content": answered[1]}], answered[0].span_id))
    for span, content in outer[:1]:
        messages = max(content.output_messages, content.input_messages, key=len)
        turns += [Turn("user", last.parts, span.span_id) for last in _unanswered(messages, turns)]
    return turns


def _unanswered(messages: list[Message], turns: list[Turn]) -> list[Message]:
    """What the user said after the last reply, which no model call holds."""
    trailing = list(takewhile(lambda message: message.role == "user", reversed(messages)))[::-1]
    before = messages[: len(messages) - len(trailing)]
    if not before or not turns or turns[-1].role == "user":
        return []
    is_last_reply = before[-1].text == Message(turns[-1].role, turns[-1].parts).text
    return trailing if is_last_reply else []


def _marks(role: str, part: Part) -> list[Hashable]:
    """What a part is known by when it comes again, perhaps through another layer's encoding."""
    kind = part.get("type")
    if kind == "tool_call":
        value: Hashable = (part.get("name"), fingerprint(part.get("arguments") or {}))
    elif kind == "tool_call_response":
        value = fingerprint(part.get("response"))
    else:
        return [(role, kind, fingerprint(part.get("content", part)))]
    return [(kind, value), (kind, "id", part["id"])] if part.get("id") else [(kind, value)]


class _Chat:
    """A part of a request is new when the request holds it more often than the chat does."""

    def __init__(self) -> None:
        self.turns: list[Turn] = []
        self._known: Counter[Hashable] = Counter()
        self._unreported: list[Part] = []  # results of tool spans that no request has held yet

    def _add(self, role: str, parts: list[Part], span: Span) -> None:
        if parts:
            self.turns.append(Turn(role, parts, span.span_id))
            self._known.update(mark for part in parts for mark in _marks(role, part))

    def hear(self, span: Span, messages: list[Message]) -> None:
        self._know_reworded_results(messages)
        heard: Counter[Hashable] = Counter()
        for place, message in enumerate(messages):
            new = []
            for part in message.parts:
                marks = _marks(message.role, part)
                heard.update(marks)
                if all(heard[mark] > self._known[mark] for mark in marks):
                    new.append(part)
            if not new and place == len(messages) - 1 and self._replies_to_last_turn(messages):
                new = message.parts
            self._add(message.role, new, span)

    def _know_reworded_results(self, messages: list[Message]) -> None:
        """With no id to go by, a request's last results are those of the tools that have just run."""
        if not self._unreported or not messages:
            return
        parts = (part for message in messages for part in message.parts)
        results = [part for part in parts if part.get("type") == "tool_call_response"]
        for shown, told in zip(reversed(self._unreported), reversed(results), strict=False):
            if not (shown["id"] and told.get("id")):
                self._known.update(set(_marks("tool", told)) - set(_marks("tool", shown)))
        self._unreported.clear()

    def _replies_to_last_turn(self, messages: list[Message]) -> bool:
        """A second "yes" is new even when the first has been trimmed from the history."""
        if len(messages) < 2 or messages[-1].role != "user" or not self.turns:
            return False
        last = self.turns[-1]
        return last.role == messages[-2].role == "assistant" and last.parts == messages[-2].parts

    def say(self, span: Span, messages: list[Message]) -> None:
        for message in messages:
            self._add(message.role, message.parts, span)

    def execute(self, span: Span, content: Content, proposal: Proposal | None) -> None:
        call_id = (proposal and proposal.call.get("id")) or span.tool_call_id or None
        if proposal is None and HANDOFF_TARGET in span.details:
            return  # the model's own call, under another name, is already in the chat
        if proposal is None:
            call = {"type": "tool_call", "id": call_id, "name": span.tool, "arguments": content.input}
            self._add("assistant", [call], span)
        response = content.output
        if response is None and span.status == "error":
            response = span.error or "error"
        result = {"type": "tool_call_response", "id": call_id, "response": response}
        self._add("tool", [result], span)
        self._unreported.append(result)
