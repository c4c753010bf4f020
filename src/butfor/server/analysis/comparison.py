"""A task's steps beside those of the nearest good run, with what varies anyway marked as such."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from butfor.language.text import overlap
from butfor.server.analysis.alignment import align
from butfor.server.analysis.aspects import OPEN_ENDED, aspect_of, step_facts, summarize, write_facts
from butfor.server.analysis.baselines import Baselines
from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.causes.detector import Suspicion, Weight
from butfor.server.analysis.causes.verdict import reach_verdict
from butfor.server.analysis.causes.versions import changes
from butfor.server.analysis.effects import ToolEffects
from butfor.server.analysis.graph.calls import Call
from butfor.server.analysis.graph.steps import Step
from butfor.server.analysis.graph.task_graph import INSTRUCTIONS, TaskGraph, graph_of
from butfor.server.analysis.graph.values import canonical
from butfor.server.analysis.wording import artifact, shortened
from butfor.server.model.explanation import AlignedStep, Comparison, Difference, StepSide
from butfor.server.model.task import Task


@dataclass(frozen=True)
class _Row:
    """A step, or a call that only the model's messages record."""

    role: str
    step: Step
    call: Call | None
    has_span: bool = True

    @cached_property
    def facts(self) -> dict[str, Any]:
        call = self.call
        facts: dict[str, Any] = {
            "status": "error" if call and call.error and not call.action else self.step.span.status
        }
        if self.has_span:
            facts |= step_facts(self.step)
        if call and not call.action:
            facts |= {f"arguments.{leaf.path}".rstrip("."): leaf.value for leaf in call.leaves}
        return {name: value for name, value in facts.items() if value not in (None, "")}

    def side(self) -> StepSide:
        span = self.step.span
        duration = (span.end_ns - span.start_ns) / 1e6 if self.has_span else 0.0
        return StepSide(span.ref, self.facts["status"], duration)


def _rows(graph: TaskGraph) -> list[_Row]:
    calls: dict[Step, list[Call]] = defaultdict(list)
    for call in graph.calls:
        calls[call.step].append(call)
    rows = []
    for step in graph.steps:
        if step.span.kind == "llm":
            rows.append(_Row(step.role, step, None))
            rows += [_Row(f"tool {call.name} ", step, call, has_span=False) for call in calls[step]]
        else:
            actions = (call.name for call in graph.calls_at.get(step, ()) if call.action)
            rows.append(_Row(step.role + next(actions, ""), step, next(iter(calls[step]), None)))
    return rows


class _Variation:
    """How the good runs differ from each other."""

    def __init__(self, runs: list[list[_Row]]) -> None:
        self._runs = len(runs)
        self._counts = [Counter(row.role for row in rows) for rows in runs]
        self._values: dict[tuple[str, str], dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
        for number, rows in enumerate(runs):
            for row in rows:
                for name, value in row.facts.items():
                    self._values[row.role, name][number].add(canonical(value))
        self._varying = {
            key for key, seen in self._values.items() if len(set(map(frozenset, seen.values()))) > 1
        }

    def allows_count(self, role: str, count: int) -> bool:
        counts = [run[role] for run in self._counts]
        return min(counts) <= count <= max(counts)

    def allows_value(self, role: str, name: str, value: Any) -> bool:
        seen = self._values.get((role, name), {})
        if value is None:
            return len(seen) < self._runs
        is_open_ended = name.startswith(OPEN_ENDED) and (role, name) in self._varying
        return is_open_ended or any(canonical(value) in values for values in seen.values())


def _nearest(
    case: Case, own: list[_Row], runs: dict[TaskGraph, list[_Row]], cause: Suspicion | None
) -> TaskGraph:
    roles, twins = Counter(row.role for row in own), set(case.twins)

    witnesses = set(cause.witnesses) if cause else set()

    def closeness(run: TaskGraph) -> tuple[bool, bool, int, float]:
        theirs = Counter(row.role for row in runs[run])
        distance = (roles - theirs).total() + (theirs - roles).total()
        return (
            run in witnesses,
            run in twins,
            -distance,
            overlap(case.graph.request_words, run.request_words),
        )

    return max(runs, key=closeness)


def _differences(own: _Row, other: _Row, variation: _Variation, faulty: set[str]) -> list[Difference]:
    ours, theirs = own.facts, other.facts
    return [
        Difference(
            name,
            ours.get(name),
            theirs.get(name),
            name not in faulty and variation.allows_value(own.role, name, ours.get(name)),
            aspect_of(name),
        )
        for name in ours | theirs
        if canonical(ours.get(name)) != canonical(theirs.get(name))
    ]


def _run_differences(case: Case, nearest: TaskGraph, causes: list[Suspicion]) -> list[Difference]:
    changed = {change.name for change in changes(case)}.union(*(cause.changed for cause in causes))
    superseded = {cause.detail for cause in causes if cause.code.startswith("superseded")}
    changed |= {name for name in case.graph.versions if artifact(name) in superseded}

    def stated(run: TaskGraph) -> dict[str, str]:
        values = {name: version.value for name, version in run.versions.items()}
        if INSTRUCTIONS in values:
            values[INSTRUCTIONS] = shortened(
                next(p.text for p in run.spoken if p.kind == "instructions"), 2000
            )
        return values

    ours, theirs = stated(case.graph), stated(nearest)
    return [
        Difference(name, ours.get(name), theirs.get(name), name not in changed)
        for name in ours | theirs
        if ours.get(name) != theirs.get(name)
    ]


def _write_differences(
    own: dict[str, Any], nearest: dict[str, Any], good: list[dict[str, Any]]
) -> list[Difference]:
    """A write that only one of the two runs makes shows as a step."""
    return [
        Difference(
            name, value, nearest[name], any(facts.get(name) == value for facts in good), aspect_of(name)
        )
        for name, value in own.items()
        if name in nearest and value != nearest[name]
    ]


def _shown(case: Case, row: _Row, own: _Row | None, other: _Row | None) -> AlignedStep:
    call = row.call
    return AlignedStep(
        name=row.step.name if row.has_span or call is None else call.name,
        kind=row.step.span.kind if row.has_span else "tool",
        effect=case.norms.effects.of(call.name, call.annotated)[0] if call else None,
        depth=row.step.depth + (not row.has_span),
        change="same",
        expected=False,
        run=own.side() if own else None,
        baseline=other.side() if other else None,
        differences=[],
    )


def _mark_divergence(steps: list[AlignedStep], cause: Suspicion) -> None:
    missing = [step for step in steps if step.change == "missing" and step.name == cause.missing_step]
    blamed = [step for step in steps if step.run and step.run.span == cause.step.ref]
    for step in (missing or [step for step in blamed if step.effect == "write"] or blamed)[:1]:
        step.first_divergence, step.expected = True, False


def _merged(
    case: Case, own: list[_Row], other: list[_Row], variation: _Variation, causes: list[Suspicion]
) -> list[AlignedStep]:
    faulty: dict[Step, set[str]] = defaultdict(set)
    for cause in causes:
        faulty[cause.step].add(f"arguments.{cause.argument}")
        if cause.code.startswith("superseded"):
            user = next((step for step in case.graph.steps if step.ref == cause.source), cause.step)
            faulty[user].update(name for name in user.span.artifacts if artifact(name) == cause.detail)
        for name in cause.changed:
            faulty[case.graph.versions[name].step].add(name)
    counts, steps = Counter(row.role for row in own), []
    for here, there in align([row.role for row in own], [row.role for row in other]):
        ours, theirs = None if here is None else own[here], None if there is None else other[there]
        row = ours or other[there or 0]
        step = _shown(case, row, ours, theirs)
        if ours and theirs:
            step.differences = _differences(ours, theirs, variation, faulty.get(ours.step, set()))
            step.change = "changed" if step.differences else "same"
            step.expected = bool(step.differences) and all(d.expected for d in step.differences)
        else:
            step.change = "extra" if ours else "missing"
            step.expected = row.step not in faulty and variation.allows_count(row.role, counts[row.role])
        steps.append(step)
    return steps


def compare(task: Task, baselines: Baselines, effects: ToolEffects) -> Comparison:
    case = baselines.case(task, effects)
    own = _rows(case.graph)
    comparison = Comparison(None, baselines.trace_ids, baselines.kind, baselines.reason, [], [])
    if not case.others:
        comparison.steps = [_shown(case, row, row, None) for row in own]
        return comparison
    verdict = reach_verdict(case)
    causes = verdict.causes or [doubt for doubt in verdict.doubts if doubt.weight >= Weight.LIKELY]
    runs = {run: _rows(run) for run in case.others}
    nearest = _nearest(case, own, runs, causes[0] if causes else None)
    comparison.nearest = nearest.trace.trace_id
    writes = write_facts(case)
    good = {
        graph_of(other): write_facts(Case(other, case.norms))
        for other in baselines.tasks
        if graph_of(other) in runs
    }
    comparison.differences = _run_differences(case, nearest, causes)
    comparison.differences += _write_differences(writes, good[nearest], list(good.values()))
    comparison.steps = _merged(case, own, runs[nearest], _Variation(list(runs.values())), causes)
    if causes:
        _mark_divergence(comparison.steps, causes[0])
    recorded = {name for row in own + runs[nearest] for name in row.facts} | case.graph.versions.keys()
    recorded |= {
        name for name, value in (good[nearest] | writes).items() if value not in (None, "unverified")
    }
    comparison.aspects = summarize(comparison, sorted(recorded))
    return comparison
