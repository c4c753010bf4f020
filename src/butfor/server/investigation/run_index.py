"""Keeps the table `runs` in step with the spans, in the background and whenever a reader needs it."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence

from butfor.server.investigation.summaries import summarise
from butfor.server.investigation.traces import Traces, assemble_stored
from butfor.server.model.scope import Scope
from butfor.server.model.time import SECOND
from butfor.server.store.errors import StoreUnavailableError
from butfor.server.store.runs import RunRow
from butfor.server.store.stores import Stores

logger = logging.getLogger(__name__)

# Cursors over times of arrival. Rows up to the first have their runs. The second walks over those again,
# as far as the third, after a change that can alter old runs.
_INDEXED, _REDONE, _REDO_THROUGH = "runs.indexed", "runs.redone", "runs.redo_through"

_STEP_ROWS = 5_000
_MAX_ROWS_FOR_A_READER = 30_000
_FEW_TRACES = 12


class RunIndex:
    def __init__(self, stores: Stores, traces: Traces) -> None:
        self._stores = stores
        self._cursors = stores.cursors
        self._traces = traces
        self._lock = threading.RLock()
        self._derived_ns = 0

    def work(self, project: Scope) -> Iterator[None]:
        through_ns = self._stores.writer.committed_through(project)
        while self._index_new(project, through_ns) or self._redo_old(project):
            yield

    def indexed_through(self, scope: Scope) -> int:
        return self._cursors.get(scope, _INDEXED)

    def catch_up(self, scope: Scope) -> float:
        """Bring the table up to date unless that would take long. Gives its lag in seconds."""
        project = Scope(scope.project, "admin")
        through_ns = self._stores.writer.committed_through(project)
        if self._cursors.get(project, _INDEXED) >= through_ns and not self._is_redoing(project):
            return 0
        backlog = self._stores.spans.backlog(project, self._cursors.get(project, _INDEXED))
        if backlog.rows <= _MAX_ROWS_FOR_A_READER:
            try:
                while self._index_new(project, through_ns):
                    pass
                self._redo_if_short(project)
                return 0
            except StoreUnavailableError:  # a full disk must not stop reading
                logger.debug("The run list could not be brought up to date", exc_info=True)
        return max((time.time_ns() - backlog.oldest_ns) / SECOND, 0.001) if backlog.rows else 0

    def not_yet_listed(self, scope: Scope) -> list[str]:
        """The traces that the table does not reflect, if they are few. If they are many, it catches up."""
        position = self.indexed_through(scope)
        if position >= self._stores.writer.committed_through(scope):
            return []
        trace_ids = self._stores.spans.traces_since(scope, position, _FEW_TRACES + 1)
        if len(trace_ids) <= _FEW_TRACES:
            return sorted(trace_ids)
        self.catch_up(scope)
        return []

    def current(self, scope: Scope, trace_ids: Sequence[str]) -> dict[str, RunRow]:
        """Up-to-date rows for a few traces, however far the table trails."""
        is_indexed = self._cursors.get(scope, _INDEXED) >= self._stores.writer.committed_through(scope)
        if is_indexed and not self._is_redoing(scope):
            return self._stores.runs.get(scope, trace_ids)
        stored = self._stores.spans.traces(scope, trace_ids)
        traces = self._traces.assembled(scope, stored)
        return {key: summarise(trace, 0, stored[key].last_received_ns) for key, trace in traces.items()}

    def redo(self, scope: Scope) -> None:
        """Derive all the project's runs again, as after a change of prices."""
        with self._lock:
            self._cursors.set(scope, _REDONE, 0)
            self._cursors.set(scope, _REDO_THROUGH, self._cursors.get(scope, _INDEXED))

    def _is_redoing(self, project: Scope) -> bool:
        return self._cursors.get(project, _REDONE) < self._cursors.get(project, _REDO_THROUGH)

    def _redo_if_short(self, project: Scope) -> None:
        if self._is_redoing(project):
            left = self._stores.spans.backlog(project, self._cursors.get(project, _REDONE))
            while left.rows <= _MAX_ROWS_FOR_A_READER and self._redo_old(project):
                pass

    def _index_new(self, project: Scope, through_ns: int) -> bool:
        return self._advance(project, _INDEXED, through_ns)

    def _redo_old(self, project: Scope) -> bool:
        return self._advance(project, _REDONE, self._cursors.get(project, _REDO_THROUGH))

    def _advance(self, project: Scope, cursor: str, through_ns: int) -> bool:
        """Do one step of the work, if there is any."""
        with self._lock:
            if (position := self._cursors.get(project, cursor)) >= through_ns:
                return False
            self._stores.writer.require_room()
            arrivals = self._stores.spans.arrivals(project, position, through_ns, _STEP_ROWS)
            others = self._derive(project, arrivals.trace_ids)
            self._derive(project, others)
            self._cursors.set(project, cursor, arrivals.through_ns)
            return True

    def _derive(self, project: Scope, trace_ids: list[str]) -> list[str]:
        """Gives the other traces that share a model call with these, and so may have changed too."""
        if not trace_ids:
            return []
        stored = self._stores.spans.traces(project, trace_ids)
        prices, twins = self._traces.price_book(project), self._traces.twins(project, stored)
        self._derived_ns = max(self._derived_ns + 1, time.time_ns())
        rows = []
        for trace_id, found in stored.items():
            try:
                trace = assemble_stored(found, prices, twins.get(trace_id, ()))
                rows.append(summarise(trace, self._derived_ns, found.last_received_ns))
            except Exception:  # one odd trace must not hold up the list for good
                logger.exception("Trace %s is left out of the run list", trace_id)
        self._stores.runs.put(project, rows)
        return list({span.trace_id for spans in twins.values() for span in spans} - stored.keys())
