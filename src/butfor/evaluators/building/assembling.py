"""A task's spans as a trajectory."""

from collections.abc import Callable
from typing import Any

from butfor.contract import attributes as names
from butfor.contract.shapes.content import Content, is_repr
from butfor.evaluators.building.actions import action_step, working_ms
from butfor.evaluators.building.contents import completed
from butfor.evaluators.building.messages import last_words, parts_of, with_unspanned_calls
from butfor.evaluators.building.seen import SeenSpan, has_holes
from butfor.evaluators.trajectory import Side, Trajectory, TrajectoryStep

# The question or the answer within a framework's state, or "".
Words = Callable[[Content, Side], str]

_CALLS = ("tool", "action", "llm", "embedding", "retrieval", "memory", "guardrail")


def assemble(spans: list[SeenSpan], words: Words = lambda content, side: "") -> Trajectory:
    """`spans` are in the order in which they began, and name the nearest of them above as their parent."""
    run = Trajectory(steps=with_unspanned_calls(_steps(spans)))
    if not spans:
        run.incomplete = True
        return run
    run.trace_id, run.duration_ms = spans[0].step.trace_id, working_ms(spans)
    run.agent = next((step.name for step in run.steps if step.kind == "agent"), "")
    run.context = {fact: value for seen in reversed(spans) for fact, value in seen.context.items() if value}
    if keys := {key: value for seen in reversed(spans) for key, value in seen.keys.items() if value}:
        run.context["keys"] = keys
    tops = [seen.step for seen in spans if not seen.step.parent_id]
    run.error = tops[-1].error if tops else None
    stock = {seen.step.span_id: seen.content for seen in spans if not seen.is_sdk}

    def said(step: TrajectoryStep, side: Side) -> Any:
        value = getattr(step, side)
        if step.kind == "llm":
            return last_words(value, "user" if side == "input" else "assistant")
        return (words(stock[step.span_id], side) or value) if step.span_id in stock else value

    _take_words(run, _speakers(run.steps), said, stock.keys().__contains__)
    return run


def _steps(spans: list[SeenSpan]) -> list[TrajectoryStep]:
    """An agent's own `evaluation` spans are claims, which no evaluator is to be swayed by."""
    groups: dict[object, list[SeenSpan]] = {}
    standing_for: dict[str, str] = {}
    for seen in spans:
        step = seen.step
        step.parent_id = standing_for.get(step.parent_id, step.parent_id)
        action_id = seen.fact(names.ACTION_ID)
        if step.kind == "evaluation":
            standing_for[step.span_id] = step.parent_id
        elif step.kind == "action" or (action_id and step.kind in ("tool", "other") and step.parent_id):
            group = groups.setdefault(action_id or id(seen), [])
            group.append(seen)
            standing_for[step.span_id] = group[0].step.span_id
        else:
            groups[id(seen)] = [seen]
    claims = [seen for seen in spans if seen.fact(names.CLAIM) and id(seen) in groups]
    for seen in claims:
        groups.get(seen.fact(names.ACTION_ID), []).append(seen)
    return [
        action_step(group) if isinstance(key, str) or group[0].step.kind == "action" else completed(group[0])
        for key, group in groups.items()
    ]


def _speakers(steps: list[TrajectoryStep]) -> list[list[TrajectoryStep]]:
    """For each top step, those that may speak for it: itself, the outermost agent, and the model calls."""
    top_of: dict[str, list[TrajectoryStep] | None] = {}
    groups: list[list[TrajectoryStep]] = []
    for step in steps:
        if step.from_messages:
            continue
        is_top = step.parent_id not in top_of
        if is_top:
            groups.append([])
        group = groups[-1] if is_top else top_of[step.parent_id]
        top_of[step.span_id] = None if step.kind in _CALLS else group
        is_outer = is_top or step.kind in ("agent", "workflow")
        if group is not None and (step.kind == "llm" or (is_outer and step.kind not in _CALLS)):
            group.append(step)
    return [group for group in groups if group]


def _take_words(
    run: Trajectory,
    groups: list[list[TrajectoryStep]],
    said: Callable[[TrajectoryStep, Side], Any],
    is_stock: Callable[[str], bool],
) -> None:
    def first_of(steps: list[TrajectoryStep], side: Side) -> tuple[TrajectoryStep, Any] | None:
        """Of a framework's spans, words are preferred to its state."""
        found = [(s, said(s, side)) for s in steps]
        found = [(s, value) for s, value in found if value is not None or side in s.unrecorded]
        if found and is_stock(found[0][0].span_id):
            worded = (one for one in found if isinstance(one[1], str) and one[1] and not is_repr(one[1]))
            return next(worded, found[0])
        return found[0] if found else None

    def outer(group: list[TrajectoryStep]) -> list[TrajectoryStep]:
        return [step for step in group if step.kind != "llm"][:2]

    def model_calls(group: list[TrajectoryStep]) -> list[TrajectoryStep]:
        return [step for step in group if step.kind == "llm"]

    def answering(group: list[TrajectoryStep]) -> list[TrajectoryStep]:
        last = [step for step in model_calls(group)[-1:] if not any(parts_of(step.output, "tool_call"))]
        return group[:1] if group[0].error else outer(group) + last

    asked = next(filter(None, (first_of(outer(g) + model_calls(g)[:1], "input") for g in groups)), None)
    answered = next(filter(None, (first_of(answering(g), "output") for g in reversed(groups))), None)
    if asked:
        run.input = asked[1]
    if answered:
        run.output, run.answer_span_id = answered[1], answered[0].span_id
    if _lacks(asked, "input"):
        run.unrecorded.append("input")
    if _lacks(answered, "output") and not (run.error and run.output is None):
        run.unrecorded.append("output")


def _lacks(found: tuple[TrajectoryStep, Any] | None, side: Side) -> bool:
    """Words that were picked out of a larger value are whole, whatever else was masked in it."""
    if found is None or found[1] is None or has_holes(found[1]):
        return True
    return side in found[0].unrecorded and found[1] is getattr(found[0], side)
