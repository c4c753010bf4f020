"""The tasks that a trial goes through, each once, with what is known of how they went."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from butfor.contract import attributes as names
from butfor.contract.shapes.content import Content
from butfor.guardrails.past import Stated
from butfor.server.analysis.previews import question
from butfor.server.evaluation.trajectories.building import SDK_EMITTER
from butfor.server.investigation.cursors import cursor_position, next_cursor
from butfor.server.investigation.run_lists import Selection
from butfor.server.model.filter import AllOf, AnyTrace, Filter
from butfor.server.model.scope import Scope
from butfor.server.model.signals import Merit, merit_of
from butfor.server.model.task import Task
from butfor.server.model.time import moment
from butfor.server.parts import Parts
from butfor.server.store.runs import RunRow
from butfor.server.store.verdicts import VerdictRow

_SPANS_AT_ONCE = 1_000

Known = Literal["good", "bad", "neither"]


@dataclass(slots=True)
class PastRun:
    trace_id: str
    name: str
    started_at: datetime
    known_as: Known
    because: str | None  # why it is known as that
    incident_id: str | None


@dataclass(frozen=True, slots=True)
class Reached:
    found: tuple[PastRun, Task] | None  # None for a trace whose task is counted at another
    next_cursor: str | None


class PastRuns:
    def __init__(self, parts: Parts) -> None:
        self._parts, self._stores = parts, parts.stores

    def after(self, scope: Scope, selection: Selection, cursor: str | None, limit: int) -> Iterator[Reached]:
        """The traces that match, newest first. They are read a few at a time, as they are asked for."""
        chosen = self._parts.run_lists.filter(scope, selection)
        self._parts.run_index.catch_up(scope)
        listed = self._stores.runs.page(scope, chosen, "newest", cursor_position(cursor), limit + 1)
        positions, place = [position for position, _ in listed], 0
        for batch in _batches([row for _, row in listed[:limit]]):
            found = self._tasks(scope, chosen, batch)
            for row in batch:
                place += 1
                yield Reached(found.get(row.trace_id), next_cursor(positions, place))

    def _tasks(self, scope: Scope, chosen: Filter, rows: list[RunRow]) -> dict[str, tuple[PastRun, Task]]:
        """A task is counted at its oldest trace that matches, and a batch worker's steps in their tasks."""
        tasks = self._parts.tasks.of_traces(scope, [row.trace_id for row in rows])
        members = {one for task in tasks.values() for one in task.own_trace_ids}
        matching = {row.trace_id for row in rows}
        if others := tuple(members - matching):
            also = self._stores.runs.page(
                scope, AllOf((chosen, AnyTrace(others))), "newest", None, len(others)
            )
            matching.update(row.trace_id for _, row in also)
        verdicts = self._stores.verdicts.get(scope, members)
        signals = self._stores.signals.of(scope, list(members))
        found = {}
        for row in rows:
            if (task := tasks.get(row.trace_id)) is None or task.lends_to:
                continue
            own = [trace.trace_id for trace in task.traces if trace.trace_id not in task.borrowed_from]
            if row.trace_id == next((one for one in own if one in matching), row.trace_id):
                incident = next(
                    (verdicts[one] for one in own if one in verdicts and verdicts[one].incident_id), None
                )
                known = _known(task, incident, merit_of([signals[one] for one in own if one in signals]))
                incident_id = incident.incident_id if incident and known[0] == "bad" else None
                found[row.trace_id] = (
                    PastRun(row.trace_id, row.name, moment(row.start_ns), *known, incident_id),
                    task,
                )
        return found


def _batches(rows: Sequence[RunRow]) -> Iterator[list[RunRow]]:
    batch: list[RunRow] = []
    for row in rows:
        batch.append(row)
        if sum(one.spans for one in batch) >= _SPANS_AT_ONCE:
            yield batch
            batch = []
    if batch:
        yield batch


def _known(task: Task, incident: VerdictRow | None, merit: Merit) -> tuple[Known, str | None]:
    """A person's judgement outweighs the rest."""
    signs: list[tuple[object, Known, str]] = [
        (task.review == "good", "good", "Marked good"),
        (incident, "bad", incident.headline if incident else ""),
        (task.review == "bad", "bad", "Marked bad"),
        (merit.has_failed, "bad", "Failed an evaluation"),
        (merit.feedback == "bad", "bad", "Bad feedback"),
        (merit.feedback == "good", "good", "Good feedback"),
        (merit.has_passed, "good", "Passed an evaluation"),
    ]
    return next(((known, why) for sign, known, why in signs if sign), ("neither", None))


def stated_in(task: Task) -> dict[str, Stated]:
    stated = {}
    for span in (node.span for trace in task.traces for node in trace.nodes):
        content, is_foreign = task.contents.get(span.ref, Content()), span.emitter != SDK_EMITTER
        evidence = content.evidence
        stated[span.span_id] = Stated(
            writes=None if span.effect is None else span.effect == "write",
            cost=span.reported_cost,
            goal=evidence.get(names.AGENT_GOAL, evidence.get(names.PLAN_GOAL)),
            plan=evidence.get(names.PLAN_STEPS),
            is_foreign=is_foreign,
            question=question(content) if is_foreign and span.kind in ("agent", "task", "workflow") else "",
        )
    return stated
