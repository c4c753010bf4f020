"""What only a task's messages and results show of its tools. Sampling reads no content, and goes by this."""

from collections.abc import Iterator

from butfor.contract.jsontext import decoded
from butfor.contract.kinds import Effect
from butfor.language.verbs import hands_to_a_person
from butfor.server.analysis.effects import ToolEffects
from butfor.server.analysis.graph.calls import error_in, hinted_effects
from butfor.server.model.content import Content, Part
from butfor.server.model.sampling import Reason
from butfor.server.model.task import Task

_LONGEST_NAME = 200


def _name(part: Part) -> str:
    return str(part.get("name") or "")[:_LONGEST_NAME]


def _fresh_results(content: Content) -> Iterator[tuple[str, object]]:
    """Those that the model is given for the first time, with their tools. The others are of earlier turns."""
    messages = content.input_messages
    last = max((place for place, one in enumerate(messages) if one.role == "assistant"), default=0)
    parts = [part for message in messages[last:] for part in message.parts]
    asked = {str(part.get("id")): part for part in parts if part.get("type") == "tool_call"}
    for part in parts:
        if part.get("type") == "tool_call_response":
            yield _name(asked.get(str(part.get("id")), part)), part.get("response")


def tool_signs(task: Task, effects: ToolEffects) -> dict[Reason, str]:
    """A tool for each reason. Without a span around them, a call and its result lie in different traces."""
    hints: dict[str, Effect] = {}
    named: dict[str, None] = {}
    results: list[tuple[str, object]] = []
    with_spans: set[str] = set()
    for span in (node.span for trace in task.traces for node in trace.nodes):
        content = task.contents[span.ref]
        if span.kind == "tool":
            with_spans.add(span.tool or span.name)
            results.append((span.tool or span.name, content.output))
        if content.tool_definitions:
            hints |= hinted_effects(content)
        if span.kind == "llm":
            said = (part for message in content.output_messages for part in message.parts)
            named.update((_name(part), None) for part in said if part.get("type") == "tool_call")
            for name, result in _fresh_results(content):
                named[name] = None
                results.append((name or "a tool", result))
    signs: dict[Reason, str] = {}
    for name in (name for name in named if name and name not in with_spans):
        if hands_to_a_person(name):
            signs.setdefault("escalation", name)
        if effects.of(name, hints.get(name))[0] == "write":
            signs.setdefault("write", name)
        elif effects.is_unknown(name, hints.get(name)):
            signs.setdefault("unknown_effect", name)
    if failed := next((name for name, result in results if error_in(decoded(result))), None):
        signs["error"] = failed
    return signs
