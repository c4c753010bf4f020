"""What a step of each kind takes from its span, and which sides of it the record lacks."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from butfor.contract import attributes as names
from butfor.contract.kinds import Kind
from butfor.contract.shapes.content import Message
from butfor.contract.shapes.values import text
from butfor.evaluators.building.seen import SeenSpan, has_holes, is_cut_json
from butfor.evaluators.trajectory import CallOutcome, Side, TrajectoryStep

_NO_ANSWER = ("timeout", "timed out", "deadline", "connection reset", "connectionreset", "disconnected")
_SIDES: tuple[Side, ...] = ("input", "output")

Absent = dict[Side, bool]


def call_outcome(error: str | None, result: Any) -> CallOutcome:
    """Many tools return their failure instead of raising it."""
    if not error and isinstance(result, dict):
        refused = result.get("isError") is True or result.get("success") is False or result.get("ok") is False
        error = str(result.get("error") or ("refused" if refused else ""))
    if not error:
        return "done"
    return "unknown" if any(sign in error.lower() for sign in _NO_ANSWER) else "failed"


def _messages(messages: list[Message]) -> list[dict[str, Any]]:
    return [{"role": message.role, "parts": message.parts} for message in messages]


def _tool(seen: SeenSpan, step: TrajectoryStep) -> Absent:
    step.version = seen.fact(names.TOOL_VERSION)
    was_refused = (step.error or "").startswith("Guardrail") and seen.fact(
        names.EXECUTION_OUTCOME
    ) == "rejected"
    step.outcome = "held" if seen.is_paused or was_refused else call_outcome(step.error, step.output)
    returned_none = seen.is_sdk and step.input is not None
    return {"input": step.input is None, "output": step.output is None and not returned_none}


def _model_call(seen: SeenSpan, step: TrajectoryStep) -> Absent:
    content = seen.content
    step.input = _messages(content.input_messages) or content.input
    step.output = _messages(content.output_messages) or content.output
    step.tools = [asdict(definition) for definition in content.tool_definitions]
    step.parameters = dict(content.parameters)
    reasons = seen.facts.get("gen_ai.response.finish_reasons")
    step.finish_reason = text(reasons[0] if isinstance(reasons, list) and reasons else reasons) or None
    return {"input": step.input is None, "output": step.output is None}


def _retrieval(seen: SeenSpan, step: TrajectoryStep) -> Absent:
    step.name = seen.fact("gen_ai.data_source.id") or step.name
    step.version = step.versions.get(f"index.{step.name}")
    if (filters := seen.content.evidence.get(names.RETRIEVAL_FILTERS)) is not None:
        step.parameters = {"filters": filters}
    documents = [{k: v for k, v in asdict(one).items() if v is not None} for one in seen.content.documents]
    step.output = documents or (step.returned if step.output is None else step.output)
    only_ids = not seen.is_sdk and bool(documents) and not any("content" in one for one in documents)
    return {"input": step.input is None, "output": step.output is None or only_ids}


def _memory(seen: SeenSpan, step: TrajectoryStep) -> Absent:
    step.name = seen.fact(names.MEMORY_KEY) or step.name
    step.version = seen.fact(names.MEMORY_REVISION)
    step.writes = seen.fact(names.MEMORY_OPERATION) == "write"
    held = seen.content.evidence.get(names.MEMORY_CONTENT)
    if step.writes:
        step.input = step.input if held is None else held
        return {"input": step.input is None}
    step.output = step.output if held is None else held
    held_nothing = seen.is_sdk and step.version is None
    return {"output": step.output is None and not held_nothing}


def _guardrail(seen: SeenSpan, step: TrajectoryStep) -> Absent:
    step.version = step.versions.get(f"guardrail.{step.name}")
    if verdict := seen.fact(names.GUARDRAIL_VERDICT):
        reason = seen.content.evidence.get(names.GUARDRAIL_REASON)
        step.output = {"verdict": verdict, "enforced": seen.fact(names.GUARDRAIL_ENFORCED), "reason": reason}
    return {}


_READERS: dict[Kind, Callable[[SeenSpan, TrajectoryStep], Absent]] = {
    "tool": _tool,
    "llm": _model_call,
    "retrieval": _retrieval,
    "memory": _memory,
    "guardrail": _guardrail,
}


def completed(seen: SeenSpan) -> TrajectoryStep:
    step = seen.step
    step.input, step.output = seen.content.input, seen.content.output
    step.duration_ms = max(seen.end_ns - seen.start_ns, 0) / 1e6
    absent = _READERS[step.kind](seen, step) if step.kind in _READERS else {}
    if step.returned == step.output:
        step.returned = None
    lost = set(seen.lost)
    if step.output is None and (step.error or seen.is_paused):
        absent["output"] = False
        lost.discard("output")
    step.unrecorded = [
        side
        for side, value in zip(_SIDES, (step.input, step.output), strict=True)
        if absent.get(side) or side in lost or has_holes(value) or (not seen.is_sdk and is_cut_json(value))
    ]
    return step
