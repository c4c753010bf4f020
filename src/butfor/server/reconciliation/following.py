"""Follows arriving spans, and queues a check for each attempt that some reconciler is declared for."""

import time
from collections.abc import Callable, Sequence

from butfor.reconcilers.work import Declaration
from butfor.server.capture.service import Capture
from butfor.server.investigation.tasks import Tasks
from butfor.server.model.scope import Scope
from butfor.server.model.time import SECOND
from butfor.server.reconciliation.checks import open_checks, trace_ids_of
from butfor.server.reconciliation.schedule import MAX_AGE_NS
from butfor.server.store.checks import QueuedCheck
from butfor.server.store.peers import Lock
from butfor.server.store.stores import Stores

LOOK_BACK_NS = 86_400 * SECOND

# Cursors over times of arrival. The second walks as far as the third, for a reconciler that is new.
_FOLLOWED, _REDONE, _REDO_THROUGH = "checks.followed", "checks.redone", "checks.redo_through"

_STEP_SPANS = 500
_MAX_RELATED_SPANS = 20_000
_SHARE_DURING_INGEST = 0.2


class Follower:
    """It has no thread: it advances when a reconciler asks for work."""

    def __init__(
        self, stores: Stores, tasks: Tasks, capture: Capture, ingest_is_busy: Callable[[], bool]
    ) -> None:
        self._stores = stores
        self._cursors = stores.cursors
        self._tasks = tasks
        self._capture = capture
        self._ingest_is_busy = ingest_is_busy
        self._resume = 0.0

    def turn(self, project: Scope) -> Lock:
        """Whoever has it knows that no step is made, in any process."""
        return self._stores.peers.lock(f"follow checks {project.project}")

    def look_back(self, project: Scope, *, is_first: bool) -> None:
        with self.turn(project):
            since_ns = time.time_ns() - LOOK_BACK_NS
            if self._cursors.get(project, _FOLLOWED) < since_ns and is_first:
                self._cursors.set(project, _FOLLOWED, since_ns)
            self._cursors.set(project, _REDONE, since_ns)
            self._cursors.set(project, _REDO_THROUGH, self._cursors.get(project, _FOLLOWED))

    def advance(self, project: Scope, declared: Callable[[Scope], Sequence[Declaration]]) -> bool:
        """One step over new spans and one over old. Gives whether another should follow at once."""
        if self._ingest_is_busy() and time.monotonic() < self._resume:
            return False
        if not self._has_work(project):
            return False
        with self.turn(project):
            began, declarations = time.thread_time(), declared(project)
            committed_ns = self._stores.writer.committed_through(project)
            is_behind = self._step(project, declarations, _FOLLOWED, committed_ns)
            is_behind |= self._step(project, declarations, _REDONE, self._cursors.get(project, _REDO_THROUGH))
            self._resume = time.monotonic() + (time.thread_time() - began) / _SHARE_DURING_INGEST
        return is_behind

    def _has_work(self, project: Scope) -> bool:
        followed, redone, redo_through = (
            self._cursors.get(project, name) for name in (_FOLLOWED, _REDONE, _REDO_THROUGH)
        )
        return followed < self._stores.writer.committed_through(project) or redone < redo_through

    def _step(
        self, project: Scope, declarations: Sequence[Declaration], cursor: str, through_ns: int
    ) -> bool:
        if (position := self._cursors.get(project, cursor)) >= through_ns:
            return False
        tools = [declaration.name for declaration in declarations if declaration.target == "tool"]
        arrivals = self._stores.action_spans.arrivals(project, tools, position, through_ns, _STEP_SPANS)
        # A batch worker's trace is no part of the tasks that it serves, so they are found by their actions.
        related = self._stores.spans.spans_with_ids(
            project, arrivals.action_ids, arrivals.trace_ids, _MAX_RELATED_SPANS
        )
        self._enqueue(project, declarations, [*{*arrivals.trace_ids, *(span.trace_id for span in related)}])
        self._cursors.set(project, cursor, arrivals.through_ns)
        return arrivals.through_ns < through_ns

    def _enqueue(self, project: Scope, declarations: Sequence[Declaration], trace_ids: list[str]) -> None:
        tasks = self._tasks.of_traces(project, trace_ids) if trace_ids else {}
        kept = self._capture.kept_of(project, trace_ids_of(tasks.values()))
        found = [
            (trace_id, check)
            for trace_id, task in tasks.items()
            for declaration in declarations
            for check in open_checks(task, declaration, kept)
        ]
        found.sort(key=lambda entry: len(entry[1].action.steps))
        fullest = {(check.declaration.key, check.attempt): (trace_id, check) for trace_id, check in found}
        now = time.time_ns()
        self._stores.checks.add(
            project,
            [
                QueuedCheck(key, attempt, trace_id, due_ns=now)
                for (key, attempt), (trace_id, check) in fullest.items()
                if now < check.postcondition.deadline_ns + MAX_AGE_NS
            ],
        )
