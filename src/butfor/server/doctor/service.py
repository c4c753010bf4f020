"""Chooses the runs to examine, within fixed bounds."""

import time

from butfor.server.analysis.effects import ToolEffects
from butfor.server.analysis.graph.task_graph import graph_of
from butfor.server.analysis.wording import counted
from butfor.server.doctor.checkup import examine
from butfor.server.doctor.model import Checkup
from butfor.server.investigation.run_lists import Selection
from butfor.server.model.filter import AllOf, Condition, Filter, Not, field_named, where
from butfor.server.model.scope import Scope
from butfor.server.model.task import Task
from butfor.server.model.time import SECOND
from butfor.server.parts import Parts
from butfor.server.store.runs import RunRow

MAX_WORKFLOWS = 25
MAX_SPANS = 10_000  # of one workflow's sample
MAX_SPANS_IN_ALL = 50_000
ARRIVING_SECONDS = 60


def _is_arriving(task: Task, row: RunRow) -> bool:
    """A root is sent last, so a run in progress looks like one that lost its spans."""
    is_recent = time.time_ns() - row.received_ns < ARRIVING_SECONDS * SECOND
    has_no_root = all(node.span.parent_id for node in task.traces[0].nodes)
    return is_recent and (has_no_root or not graph_of(task).is_connected)


class Doctor:
    def __init__(self, parts: Parts) -> None:
        self._parts, self._stores = parts, parts.stores

    def checkup(self, scope: Scope, selection: Selection, workflow: str | None, sample: int) -> Checkup:
        chosen = self._parts.run_lists.filter(scope, selection)
        if workflow is not None:
            chosen = AllOf((chosen, where("workflow", "=", workflow)))
        lag_seconds = self._parts.run_index.catch_up(scope)
        rows, notes = self._sample(scope, chosen, sample)
        tasks: dict[str, Task] = {}
        arriving: set[str] = set()
        for of_workflow in rows:
            found = self._parts.tasks.of_traces(scope, [row.trace_id for row in of_workflow])
            for row in of_workflow:
                # A batch worker's steps are examined in the tasks that they served.
                if (task := found.get(row.trace_id)) is None or task.lends_to:
                    continue
                if _is_arriving(task, row):
                    arriving.add(task.trace_id)
                else:
                    tasks[task.trace_id] = task
        if arriving:
            notes.append(f"Left out {counted(len(arriving), 'run')} whose spans may still be arriving.")
        if lag_seconds:
            notes.append("The newest runs are not listed yet.")
        effects = ToolEffects(self._stores.preferences.tool_effects(scope))
        return Checkup(examine(tasks.values(), effects, sample), sample, notes)

    def _newest(self, scope: Scope, chosen: Filter, limit: int) -> list[RunRow]:
        return [row for _, row in self._stores.runs.page(scope, chosen, "newest", None, limit)]

    def _sample(self, scope: Scope, chosen: Filter, sample: int) -> tuple[list[list[RunRow]], list[str]]:
        """Of the workflows that ran last."""
        rows: dict[str, list[RunRow]] = {}
        notes, spans, too_large = [], 0, 0
        while True:
            done = Condition(field_named("workflow"), "", "=", tuple(rows))
            newest = self._newest(scope, AllOf((chosen, Not(done))) if rows else chosen, sample)
            if not newest:
                break
            if len(rows) == MAX_WORKFLOWS or spans >= MAX_SPANS_IN_ALL:
                notes.append(f"Only the {len(rows)} workflows that ran last are examined. Name any other.")
                break
            name = newest[0].workflow
            own = [row for row in newest if row.workflow == name]
            if len(own) < len(newest) == sample:
                own = self._newest(scope, AllOf((chosen, where("workflow", "=", name))), sample)
            rows[name], room = [], MAX_SPANS
            for row in own:
                if row.spans <= room:
                    rows[name].append(row)
                    room -= row.spans
            too_large += len(own) - len(rows[name])
            spans += MAX_SPANS - room
        if too_large:
            notes.append(
                f"Left out {counted(too_large, 'run')}, to read at most {MAX_SPANS:,} spans a workflow."
            )
        return list(rows.values()), notes
