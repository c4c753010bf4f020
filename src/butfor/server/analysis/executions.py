"""Tie each tool span to the call that a model proposed."""

import json
from collections import defaultdict, deque
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

from butfor.server.model.content import Content, Part
from butfor.server.model.span import Span, SpanRef
from butfor.server.model.trace import Trace


@dataclass(slots=True)
class Proposal:
    call: Part
    response: Any = None  # what the model was told in its next request
    executed: bool = False


def fingerprint(value: Any) -> str:
    return value.strip() if isinstance(value, str) else json.dumps(value, sort_keys=True, default=str)


def calls_in_order(trace: Trace) -> list[Span]:
    spans = (node.span for node in trace.nodes if not _is_local_duplicate(trace, node.duplicate_of))
    calls = [span for span in spans if span.kind in ("llm", "tool")]
    return sorted(calls, key=lambda span: span.start_ns)


def _is_local_duplicate(trace: Trace, duplicate_of: SpanRef | None) -> bool:
    return duplicate_of is not None and duplicate_of.trace_id == trace.trace_id


def _unnamed(arguments: Any) -> str:
    """Arguments as an emitter that drops their names would send them."""
    if isinstance(arguments, dict):
        values = list(arguments.values())
        arguments = values[0] if len(values) == 1 else sorted(map(fingerprint, values))
    elif isinstance(arguments, list):
        arguments = sorted(map(fingerprint, arguments))
    return fingerprint(arguments)


def same_values(one: Any, other: Any) -> bool:
    return _unnamed(one) == _unnamed(other)


class _OpenProposals:
    def __init__(self) -> None:
        self._waiting: defaultdict[Hashable, deque[Proposal]] = defaultdict(deque)
        self._unanswered: dict[str, Proposal] = {}

    def propose(self, calls: list[Part]) -> None:
        for name in {call.get("name") for call in calls}:  # a later turn's calls supersede those never run
            self._waiting.pop(("name", name), None)
        for call in calls:
            proposal, name = Proposal(call), call.get("name")
            self._waiting["name", name].append(proposal)
            self._waiting["values", name, _unnamed(call.get("arguments"))].append(proposal)
            if call.get("id"):
                self._waiting["id", call["id"]] = deque([proposal])
                self._unanswered[call["id"]] = proposal

    def answer(self, response: Part) -> None:
        if proposal := self._unanswered.pop(response.get("id") or "", None):
            proposal.response = response.get("response")

    def take(self, span: Span, arguments: Any) -> Proposal | None:
        for key in (
            ("id", span.tool_call_id),
            ("values", span.tool, _unnamed(arguments)),
            ("name", span.tool),
        ):
            waiting = self._waiting.get(key)
            while waiting:
                proposal = waiting.popleft()
                if not proposal.executed:
                    proposal.executed = True
                    return proposal
        return None


def pair_executions(trace: Trace, contents: Mapping[SpanRef, Content]) -> dict[str, Proposal]:
    """By the tool span's id. A call's id decides, then its name and arguments, then its name and turn."""
    answers = (message for content in contents.values() for message in content.output_messages)
    if not any(part.get("type") == "tool_call" for message in answers for part in message.parts):
        return {}
    proposals, pairs = _OpenProposals(), {}
    for span in calls_in_order(trace):
        content = contents.get(span.ref) or Content()
        if span.kind == "tool":
            if proposal := proposals.take(span, content.input):
                pairs[span.span_id] = proposal
            continue
        for message in reversed(content.input_messages):
            for part in message.parts:
                if part.get("type") == "tool_call_response":
                    proposals.answer(part)
        said = [part for message in content.output_messages for part in message.parts]
        proposals.propose([part for part in said if part.get("type") == "tool_call"])
    return pairs
