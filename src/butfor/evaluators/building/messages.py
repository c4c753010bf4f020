"""What only a model's messages show: calls of tools that have no span, and the words of a run."""

from collections.abc import Iterator
from typing import Any

from butfor.contract.shapes.content import Part
from butfor.evaluators.building.contents import call_outcome
from butfor.evaluators.building.seen import has_holes
from butfor.evaluators.trajectory import TrajectoryStep


def parts_of(messages: Any, part_type: str, role: str | None = None) -> Iterator[Part]:
    for message in messages if isinstance(messages, list) else ():
        if isinstance(message, dict) and role in (None, message.get("role")):
            parts = message.get("parts")
            for part in parts if isinstance(parts, list) else ():
                if isinstance(part, dict) and part.get("type") == part_type:
                    yield part


def last_words(messages: Any, role: str) -> str | None:
    for message in reversed(messages) if isinstance(messages, list) else ():
        if texts := [str(part.get("content", "")) for part in parts_of([message], "text", role)]:
            return "\n".join(texts)
    return None


def _asked_for(part: Part, model_call: TrajectoryStep) -> TrajectoryStep:
    arguments = part.get("arguments")
    is_whole = arguments is not None and not has_holes(arguments)
    return TrajectoryStep(
        "tool",
        str(part.get("name") or "a tool"),
        model_call.trace_id,
        model_call.span_id,
        model_call.parent_id,
        input=arguments,
        unrecorded=[] if is_whole else ["input"],
        outcome="held",
        call_id=str(part["id"]) if part.get("id") else None,
        from_messages=True,
    )


def _answer(waiting: list[TrajectoryStep], messages: Any) -> None:
    """With no ids to go by, a request's last results are those of the calls that were just asked for."""
    results = list(parts_of(messages, "tool_call_response"))
    by_id = {str(part["id"]): part for part in results if part.get("id")}
    in_turn = results[-len(waiting) :] if len(results) >= len(waiting) else []
    for place, call in enumerate(waiting):
        result = by_id.get(call.call_id) if call.call_id and by_id else in_turn[place] if in_turn else None
        if result is not None:
            call.output = result.get("response")
            call.outcome = call_outcome(None, call.output)
            if call.output is None or has_holes(call.output):
                call.unrecorded.append("output")


def with_unspanned_calls(steps: list[TrajectoryStep]) -> list[TrajectoryStep]:
    """Where other tools have spans, a call that got no result is a hand-off or an answer, and is left out."""
    spanned = [step for step in steps if step.kind in ("tool", "action")]
    names, call_ids = {step.name for step in spanned}, {step.call_id for step in spanned} - {None}
    all_steps: list[TrajectoryStep] = []
    waiting: dict[str, list[TrajectoryStep]] = {}  # by the step above; "" takes those of every agent
    for step in steps:
        all_steps.append(step)
        if step.kind != "llm":
            continue
        for above in {step.parent_id, ""}:
            if calls := [call for call in waiting.pop(above, ()) if call.outcome == "held"]:
                _answer(calls, step.input)
        asked = [_asked_for(part, step) for part in parts_of(step.output, "tool_call")]
        asked = [call for call in asked if call.name not in names and call.call_id not in call_ids]
        waiting[""] = waiting[step.parent_id] = asked
        all_steps += asked
    return [step for step in all_steps if not (spanned and step.from_messages and step.outcome == "held")]
