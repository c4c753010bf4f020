"""A task's agents, and who handed work to whom."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from butfor.contract import attributes
from butfor.language.verbs import name_words
from butfor.server.analysis import wording
from butfor.server.analysis.causes.detector import Suspicion
from butfor.server.analysis.graph.steps import Step
from butfor.server.analysis.graph.task_graph import TaskGraph
from butfor.server.model.causal_graph import Agent, Handoff

_MOST_AGENTS = 30


def _name(step: Step) -> str:
    return step.agent.span.agent if step.agent else ""


def _delegators(graph: TaskGraph) -> Iterator[tuple[str, Step]]:
    """The one that an agent names, else the one that handed off to it, contains it or is linked from it."""
    by_ref = {step.ref: step for step in graph.steps}
    handed: dict[tuple[str, ...], str] = {}  # by the words of the target's name, as in transfer_to_billing
    for step in graph.steps:
        if target := step.detail(attributes.HANDOFF_TARGET):
            handed[tuple(name_words(target))] = _name(step.parent or step)
        parts = (part for message in step.content.output_messages for part in message.parts)
        for words in (name_words(str(part.get("name"))) for part in parts if part.get("type") == "tool_call"):
            if "to" in words and step.span.kind == "llm":
                handed[tuple(words[words.index("to") + 1 :])] = _name(step)
        if step.span.kind == "agent":
            around = _name(step.parent) if step.parent else ""
            links = (*step.span.links, *(step.parent.span.links if step.parent else ()))
            linked = next((_name(by_ref[link]) for link in links if link in by_ref), "")
            yield (
                step.detail(attributes.DELEGATION_BY)
                or handed.pop(tuple(name_words(_name(step))), "")
                or around
                or linked,
                step,
            )


def _spelled(scope: Any) -> str:
    if isinstance(scope, dict):
        return "; ".join(f"{name}: {_spelled(value)}" for name, value in scope.items())
    return ", ".join(map(_spelled, scope)) if isinstance(scope, list) else str(scope)


def _scope(step: Step) -> str | None:
    scope = step.content.evidence.get(attributes.DELEGATION_SCOPE)
    return wording.shortened(_spelled(scope)) if scope else None


def agents_and_handoffs(graph: TaskGraph, causes: list[Suspicion]) -> tuple[list[Agent], list[Handoff]]:
    calls = Counter(_name(call.step) for call in graph.calls)
    agents: dict[str, Agent] = {}
    handoffs: dict[tuple[str, str], Handoff] = {}
    for source, step in _delegators(graph):
        target = _name(step)
        is_handoff = source not in ("", target)
        for name in (source, target) if is_handoff else (target,):
            if name not in agents and len(agents) < _MOST_AGENTS:
                blamed = [place for place, cause in enumerate(causes) if _name(cause.step) == name]
                agents[name] = Agent(name, step.ref, calls[name], blamed)
        if is_handoff and source in agents and target in agents:
            handoffs.setdefault(
                (source, target), Handoff(source, target, step.ref, 0, _scope(step))
            ).count += 1
    return list(agents.values()), list(handoffs.values())
