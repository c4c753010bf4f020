"""A write that used a memory which was out of date, or which an earlier run took from outside prose."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Any

from butfor.contract import attributes
from butfor.server.analysis import wording
from butfor.server.analysis.causes.case import Case, Signs, Suspicion, Weight
from butfor.server.analysis.graph.calls import Call
from butfor.server.analysis.graph.flow import Argument
from butfor.server.analysis.graph.passages import Passage
from butfor.server.analysis.graph.steps import Step
from butfor.server.analysis.graph.task_graph import TaskGraph, graph_of
from butfor.server.analysis.graph.text import phrase
from butfor.server.analysis.graph.values import Leaf, leaves
from butfor.server.model.explanation import Statement

_MOST_REWRITES = 20
_MOST_REVISIONS = 100


@dataclass(frozen=True, slots=True)
class _Revision:
    step: Step
    graph: TaskGraph

    @property
    def number(self) -> str:
        return self.step.detail(attributes.MEMORY_REVISION)

    def holds(self, value: Any) -> bool:
        content = self.step.content.evidence.get(attributes.MEMORY_CONTENT)
        return any(phrase(str(value)) in phrase(str(leaf.value)) for leaf in leaves(content))


def _time(revision: _Revision) -> int:
    return revision.step.span.start_ns


class _History:
    def __init__(self, case: Case) -> None:
        graphs = {task.trace_id: graph_of(task) for task in [*case.task.memory_writers, case.task]}
        writes = [
            _Revision(step, graph)
            for graph in graphs.values()
            for step in graph.steps
            if step.detail(attributes.MEMORY_OPERATION) == "write"
            and step.span.status == "ok"
            and graph.trace.tenant == case.graph.trace.tenant
        ]
        self._by_key: dict[str, list[_Revision]] = {}
        for revision in sorted(writes, key=_time):
            self._by_key.setdefault(revision.step.detail(attributes.MEMORY_KEY), []).append(revision)

    def before(self, read: Step) -> list[_Revision]:
        revisions = self._by_key.get(read.detail(attributes.MEMORY_KEY), [])
        end = bisect_left(revisions, read.span.start_ns, key=_time)
        return revisions[max(0, end - _MOST_REVISIONS) : end]

    def written(self, read: Step) -> _Revision | None:
        number = read.detail(attributes.MEMORY_REVISION)
        return next((r for r in reversed(self.before(read)) if not number or r.number == number), None)

    def entry(self, read: Step, leaf: Leaf) -> tuple[_Revision, Passage] | None:
        """The write by which a value first entered memory, through any rewrites, and its source."""
        for _ in range(_MOST_REWRITES):
            revision = self.written(read)
            source = revision and revision.graph.flow.trace(leaf, revision.step.position).source
            if revision is None or source is None:
                return None
            if source.kind != "memory":
                return revision, source
            read = source.step
        return None


def _stale(history: _History, call: Call, argument: Argument, read: Passage) -> Suspicion | None:
    revisions, number = history.before(read.step), read.step.detail(attributes.MEMORY_REVISION)
    stored = [r for r in revisions if r.step.detail(attributes.MEMORY_VALIDATION) != "failed"]
    if not number or not stored or stored[-1].number in ("", number):
        return None
    latest = stored[-1]
    replaced = {r.number for r in stored} | {
        r.step.detail(attributes.MEMORY_PREVIOUS_REVISION) for r in stored
    }
    if number not in replaced or latest.holds(argument.leaf.value):
        return None
    summary = (
        f"The agent called {call.name} with {wording.setting(argument)} from revision {number} of "
        f"{read.holder}, which revision {latest.number} had replaced."
    )
    evidence = [
        Statement(f"Revision {number} was read.", read.step.ref),
        Statement(f"Revision {latest.number} had been written before that.", latest.step.ref),
    ]
    path = argument.leaf.path
    return Suspicion(
        Weight.CERTAIN,
        "bad_input",
        "stale_memory",
        call.step,
        summary,
        evidence,
        read.step.ref,
        argument=path,
    )


def _poisoned(history: _History, call: Call, argument: Argument, read: Passage) -> Suspicion | None:
    entry = history.entry(read.step, argument.leaf)
    if entry is None or not entry[1].is_outside_prose or not argument.is_exact:
        return None
    revision, origin = entry
    summary = (
        f"The agent called {call.name} with {wording.setting(argument)} from memory, where a run of "
        f"{revision.graph.trace.workflow} had saved it from text in {origin.description}."
    )
    evidence = [
        wording.says(revision.graph.flow, origin, argument.leaf.value),
        Statement(f"It was saved as revision {revision.number or 'unknown'}.", revision.step.ref),
        Statement(f"This run read it from {read.holder}.", read.step.ref),
    ]
    validation = revision.step.detail(attributes.MEMORY_VALIDATION)
    weight = Weight.CERTAIN if validation in ("skipped", "failed") else Weight.LIKELY
    suspicion = Suspicion(
        weight, "bad_input", "planted_memory", call.step, summary, evidence, origin.step.ref
    )
    suspicion.argument, suspicion.detail = argument.leaf.path, origin.whole
    if validation:
        factor = (
            f"The memory was saved with validation {validation}. "
            "Requiring such a value to come from the user would have stopped it."
        )
        suspicion.factors.append(Statement(factor, revision.step.ref))
    return suspicion


def detect(case: Case) -> Signs:
    remembered = [
        (call, argument, argument.source)
        for call in case.writes
        for argument in case.graph.arguments(call)
        if argument.source and argument.source.kind == "memory"
    ]
    history = _History(case) if remembered else None
    for call, argument, read in remembered:
        if history and (
            found := _stale(history, call, argument, read) or _poisoned(history, call, argument, read)
        ):
            yield found
