"""Keeps the table `runs` in step with the spans, in the background and whenever a reader needs it."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from butfor.server.investigation import catching_up, large_traces
from butfor.server.investigation.lost_spans import carried_on, is_whole
from butfor.server.investigation.makeup_index import MakeupIndex
from butfor.server.investigation.readable import readable
from butfor.server.investigation.recent_rows import RecentRows
from butfor.server.investigation.summaries import summarise
from butfor.server.investigation.traces import Traces, assemble_stored
from butfor.server.investigation.twin_search import MAX_TWINS, find_twins
from butfor.server.model.removal import Expiry
from butfor.server.model.scope import Scope
from butfor.server.model.time import SECOND
from butfor.server.model.trace import Trace
from butfor.server.store.alterations import Alterations
from butfor.server.store.askers import to_its_end
from butfor.server.store.batches import in_batches
from butfor.server.store.errors import StoreUnavailableError
from butfor.server.store.peers import Lock
from butfor.server.store.rows import RESPONSE_TAG
from butfor.server.store.runs import HAS_LOST_SPANS, RunRow
from butfor.server.store.spans import StoredTrace
from butfor.server.store.stores import Stores

logger = logging.getLogger(__name__)

# Cursors over times of arrival. Rows up to the first have their runs. The second walks over those again,
# as far as the third, after a change that can alter old runs.
_INDEXED, _REDONE, _REDO_THROUGH = "runs.indexed", "runs.redone", "runs.redo_through"
_OWED = "runs.owed"  # if not 0, the runs of large traces may lack rows that arrived from this time on
# Raise the number when rows that are stored lack something, and they are derived again.
_FORM, _PRESENT_FORM = "runs.form", 2

_STEP_ROWS = 5_000
_LOOK_AHEAD_NS = 60 * SECOND  # or each step through a backlog would search all of it
_MAX_ROWS_FOR_A_READER = 30_000
_FEW_TRACES = 12
_CONSTANTS_KEPT = 10_000
_SIGNAL_STEPS = 5  # at a time, so that a rule that goes through history holds up no list
_TIDY_EVERY_SECONDS = 600

Revision = Callable[[RunRow], RunRow | None]


class RunIndex:
    def __init__(self, stores: Stores, traces: Traces) -> None:
        self._stores = stores
        self._cursors = stores.cursors
        self._traces = traces
        self.makeups = MakeupIndex(stores, self.catch_up, self.version)
        self._alterations = Alterations(stores.engine)
        self._peers = stores.peers
        self._large: dict[str, large_traces.LargeTraces] = defaultdict(large_traces.LargeTraces)
        self._far_behind_at: dict[str, int] = {}  # by project, a position too far back for a reader
        self._constants: set[int] = set()  # hashes of those that have been seen to
        self._tidy_at: dict[str, float] = {}

    def work(self, project: Scope) -> Iterator[None]:
        self._renew(project)
        through_ns = self._stores.writer.committed_through(project)
        while self._index_new(project, through_ns) or self._redo_old(project):
            yield
        if self._pay(project, only_if_due=True):
            yield
        for _ in range(_SIGNAL_STEPS):
            if not self._stores.signals.copy_changes(project):
                break
            yield
        if time.monotonic() >= self._tidy_at.get(project.project, 0):
            self._tidy_at[project.project] = time.monotonic() + _TIDY_EVERY_SECONDS
            self._stores.feedback.drop_unclaimed(project)

    def indexed_through(self, scope: Scope) -> int:
        return self._cursors.get(scope, _INDEXED)

    def version(self, scope: Scope) -> int:
        """Changes whenever runs of the project have been written."""
        return self._peers.version(f"runs of {scope.project}")

    def catch_up(self, scope: Scope) -> float:
        """Bring the table up to date unless that would take long. Gives its lag in seconds."""
        project = Scope(scope.project, "admin")
        through_ns = self._stores.writer.committed_through(project)
        if self._is_current(project, through_ns):
            return 0
        backlog = self._stores.spans.backlog(project, self._cursors.get(project, _INDEXED))
        if backlog.rows <= _MAX_ROWS_FOR_A_READER:
            try:
                if self._advance_for_a_reader(project, _INDEXED, through_ns, backlog.rows):
                    self._pay(project, only_if_due=False)
                    self._redo_if_short(project)
                    return 0
            except StoreUnavailableError:  # a full disk must not stop reading
                logger.debug("The run list could not be brought up to date", exc_info=True)
        return max((time.time_ns() - backlog.oldest_ns) / SECOND, 0.001) if backlog.rows else 0

    def catch_up_signals(self, scope: Scope) -> None:
        """Likewise for scores and feedback, before a reader filters by them."""
        try:
            for _ in range(_SIGNAL_STEPS):
                if not self._stores.signals.copy_changes(scope):
                    return
        except StoreUnavailableError:
            logger.debug("Scores and feedback could not be brought up to date", exc_info=True)

    def not_yet_listed(self, scope: Scope, recent: RecentRows) -> list[str]:
        """The traces that the table does not reflect, if they are few. If they are many, it catches up."""
        position = self.indexed_through(scope)
        if position >= self._stores.writer.committed_through(scope):
            return []
        if not scope.tenant and self._far_behind_at.get(scope.project) == position:
            return []
        trace_ids = recent.traces_since(scope, position, _FEW_TRACES + 1)
        if len(trace_ids) <= _FEW_TRACES:
            return sorted(trace_ids)
        if self.catch_up(scope) and not scope.tenant:
            self._far_behind_at[scope.project] = position
        return []

    def current(self, scope: Scope, trace_ids: Sequence[str]) -> dict[str, RunRow]:
        """Up-to-date rows for a few traces, however far the table trails."""
        if self._is_current(scope, self._stores.writer.committed_through(scope)):
            return self._stores.runs.get(scope, trace_ids)
        return self.derived(scope, self._stores.spans.traces(scope, trace_ids))

    def derived(self, scope: Scope, stored: Mapping[str, StoredTrace]) -> dict[str, RunRow]:
        """The rows that the table has, or will have, for these traces."""
        traces = self._traces.assembled(scope, stored)
        rows = [summarise(trace, 0, stored[key].last_received_ns) for key, trace in traces.items()]
        rows = self._carried_on(scope, rows, traces)
        return {row.trace_id: row for row in rows if row.is_stored}

    def only_copies(self, project: Scope, trace_ids: Collection[str]) -> set[str]:
        """Those that were sampled out or have expired, and of which nothing new is stored."""
        if not self._cursors.get(project, HAS_LOST_SPANS):
            return set()
        lost = self._stores.runs.with_lost_spans(project, trace_ids)
        gone = [trace_id for trace_id, row in lost.items() if not row.is_stored]
        return set(gone) - self.current(project, gone).keys() if gone else set()

    def redo(self, scope: Scope) -> None:
        """Derive all the project's runs again, as after a change of prices."""
        with self._lock(scope):
            self._cursors.set(scope, _REDONE, 0)
            self._cursors.set(scope, _REDO_THROUGH, self._cursors.get(scope, _INDEXED))

    def replace(
        self, project: Scope, trace_ids: Collection[str], revised: Revision = lambda row: row
    ) -> None:
        """After rows of these traces were removed or changed: nothing stays of their earlier runs.

        A run that has lost spans cannot be derived again. It goes on as `revised` gives it, if at all.
        """
        with self._lock(project):
            self.makeups.forget(project, trace_ids)
            stale_ns = self._peers.now_ns()
            for batch in in_batches(trace_ids, _STEP_ROWS):
                lost = self._stores.runs.with_lost_spans(project, batch).values()
                version = self._peers.now_ns()
                kept = [replace(row, derived_ns=version) for row in filter(None, map(revised, lost))]
                self._stores.runs.put(project, kept)
                self._derive(project, batch)
            self._alterations.delete_derived(project, "runs", trace_ids, f"derived_ns <= {stale_ns:d}")
            self._stores.signals.forget(
                project, set(trace_ids) - self._stores.runs.seen(project, trace_ids).keys()
            )
            self._note_written(project)

    def expire(self, project: Scope, trace_ids: Collection[str], expiry: Expiry) -> None:
        with self._lock(project):
            if expiry >= Expiry.TRACE:
                self._note_lost_spans(project)
            self._alterations.expire_runs(project, trace_ids, expiry)
            self._stores.signals.forget(project, trace_ids if expiry == Expiry.ALL else ())
            self.makeups.forget(project, trace_ids if expiry == Expiry.ALL else ())
            self._note_written(project)

    def sample_out(self, project: Scope, judged: Mapping[str, int]) -> set[str]:
        """Marks runs as dropped, before their spans are deleted. Gives those that are marked now.

        `judged` gives the arrival of the last row of each trace that the decision saw. A run that does not
        reflect just that is left as it is, and rows that arrived later must stay.
        """
        if not judged:
            return set()
        with self._lock(project):
            self._note_lost_spans(project)
            try:
                return self._stores.runs.drop(project, judged, self._peers.now_ns())
            finally:
                self._note_written(project)

    def bring_back(self, project: Scope, trace_ids: Collection[str]) -> None:
        """Undoes `sample_out` for those of the runs whose spans are all stored."""
        with self._lock(project):
            earlier = self._stores.runs.with_lost_spans(project, trace_ids)
            stored = self._stores.spans.traces(project, [key for key, row in earlier.items() if row.dropped])
            version = self._peers.now_ns()
            rows = (
                summarise(trace, version, stored[key].last_received_ns)
                for key, trace in self._traces.assembled(project, stored).items()
            )
            self._stores.runs.put(project, [row for row in rows if is_whole(earlier[row.trace_id], row)])
            self._note_written(project)

    def _renew(self, project: Scope) -> None:
        if self._cursors.get(project, _FORM) != _PRESENT_FORM:
            self.redo(project)
            self._cursors.set(project, _FORM, _PRESENT_FORM)

    def _is_current(self, scope: Scope, through_ns: int) -> bool:
        is_indexed = self._cursors.get(scope, _INDEXED) >= through_ns
        return is_indexed and not self.is_redoing(scope) and not self._cursors.get(scope, _OWED)

    def is_redoing(self, project: Scope) -> bool:
        return self._cursors.get(project, _REDONE) < self._cursors.get(project, _REDO_THROUGH)

    def _redo_if_short(self, project: Scope) -> None:
        if self.is_redoing(project):
            left = self._stores.spans.backlog(project, self._cursors.get(project, _REDONE))
            if left.rows <= _MAX_ROWS_FOR_A_READER:
                through_ns = self._cursors.get(project, _REDO_THROUGH)
                self._advance_for_a_reader(project, _REDONE, through_ns, left.rows)

    def _advance_for_a_reader(self, project: Scope, cursor: str, through_ns: int, rows: int) -> bool:
        """The first step is short, since it may be all that the reader has time for."""
        sizes = iter([catching_up.FEW_ROWS])
        return catching_up.catch_up(
            self._stores,
            project,
            rows,
            self._lock(project),
            lambda: self._advance(project, cursor, through_ns, next(sizes, _STEP_ROWS)),
        )

    def _index_new(self, project: Scope, through_ns: int) -> bool:
        return self._advance(project, _INDEXED, through_ns)

    def _redo_old(self, project: Scope) -> bool:
        return self._advance(project, _REDONE, self._cursors.get(project, _REDO_THROUGH))

    @to_its_end()
    def _advance(self, project: Scope, cursor: str, through_ns: int, rows: int = _STEP_ROWS) -> bool:
        """Do one step of the work, if there is any."""
        with self._lock(project):
            if (position := self._cursors.get(project, cursor)) >= through_ns:
                return False
            self._stores.writer.require_room()
            if cursor == _INDEXED:
                self._renew(project)
            arrivals = self._stores.spans.arrivals(project, position, through_ns, rows)
            trace_ids = set(arrivals.trace_ids)
            if arrivals.through_ns < through_ns:  # a trace is read whole, so only its last step counts
                ahead_ns = min(through_ns, arrivals.through_ns + _LOOK_AHEAD_NS)
                trace_ids -= self._stores.spans.received_since(
                    project, trace_ids, arrivals.through_ns, ahead_ns
                )
            if cursor == _INDEXED:
                trace_ids -= self._put_off(project, trace_ids, position)
            self._derive(project, trace_ids)
            self._cursors.set(project, cursor, arrivals.through_ns)
            return True

    def _put_off(self, project: Scope, trace_ids: set[str], position: int) -> set[str]:
        self._pay_for_another(project)
        large = self._large[project.project]
        resting = large.put_off(trace_ids)
        if resting and not self._cursors.get(project, _OWED):
            large.owed_from_ns = position + 1
            self._cursors.set(project, _OWED, large.owed_from_ns)
        return resting

    def _pay_for_another(self, project: Scope) -> None:
        """Only the process that put traces off knows which. Any other takes all that it can have been."""
        if (owed_ns := self._cursors.get(project, _OWED)) not in (
            0,
            self._large[project.project].owed_from_ns,
        ):
            self._stores.writer.require_room()
            large = self._stores.runs.with_spans(project, large_traces.LARGE_SPANS)
            grown = self._stores.spans.received_since(project, large, owed_ns - 1)
            self._derive(project, grown)
            self._cursors.set(project, _OWED, 0)

    @to_its_end()
    def _pay(self, project: Scope, only_if_due: bool) -> bool:
        """Derive the runs that were put off, if there are any."""
        large = self._large[project.project]
        if not (large.owed or self._cursors.get(project, _OWED)):
            return False
        with self._lock(project):
            self._pay_for_another(project)
            if trace_ids := large.due() if only_if_due else set(large.owed):
                self._stores.writer.require_room()
                self._derive(project, trace_ids)
                large.owed -= trace_ids
            if not large.owed:
                self._cursors.set(project, _OWED, 0)
            return bool(trace_ids)

    def _derive(self, project: Scope, trace_ids: Collection[str]) -> None:
        twins = self._derive_only(project, trace_ids)
        self._derive_only(project, twins)

    def _derive_only(self, project: Scope, trace_ids: Collection[str]) -> list[str]:
        """Gives the other traces that share a model call with these, and so may have changed too."""
        if not trace_ids:
            return []
        stored = readable(partial(self._stores.spans.traces, project), trace_ids)
        prices, twins = self._traces.price_book(project), find_twins(self._stores.spans, project, stored)
        version, rows, traces = self._peers.now_ns(), [], {}
        for trace_id, found in stored.items():
            try:
                trace = traces[trace_id] = assemble_stored(found, prices, twins.by_trace.get(trace_id, ()))
                rows.append(summarise(trace, version, found.last_received_ns))
            except Exception:  # one odd trace must not hold up the list for good
                logger.exception("Trace %s is left out of the run list", trace_id)
        rows = self._carried_on(project, rows, traces)
        self._stores.runs.put(project, rows)
        self._note_written(project)
        self._stores.feedback.place(project, rows)
        self._large[project.project].derived({row.trace_id: row.spans for row in rows})
        others = {span.trace_id for spans in twins.by_trace.values() for span in spans}
        return list(others.union(self._once_twins(project, twins.constants)) - stored.keys())

    def _once_twins(self, project: Scope, constants: set[str]) -> Iterator[str]:
        """The traces that may have been listed before a response id turned out to be a constant."""
        for constant in constants:
            if (key := hash((project.project, constant))) not in self._constants:
                yield from self._stores.spans.first_traces_with_id(
                    project, RESPONSE_TAG + constant, MAX_TWINS
                )
                self._constants.add(key)
        if len(self._constants) > _CONSTANTS_KEPT:
            self._constants.clear()

    def _carried_on(self, scope: Scope, rows: list[RunRow], traces: Mapping[str, Trace]) -> list[RunRow]:
        if not self._cursors.get(scope, HAS_LOST_SPANS):
            return rows
        earlier = self._stores.runs.with_lost_spans(scope, [row.trace_id for row in rows])
        return [
            carried_on(earlier[row.trace_id], row, traces[row.trace_id]) if row.trace_id in earlier else row
            for row in rows
        ]

    def _note_lost_spans(self, project: Scope) -> None:
        if not self._cursors.get(project, HAS_LOST_SPANS):
            self._cursors.set(project, HAS_LOST_SPANS, 1)

    def _lock(self, project: Scope) -> Lock:
        """Rows get their versions under it, so they appear in that order."""
        return self._peers.lock(f"runs of {project.project}")

    def _note_written(self, project: Scope) -> None:
        self._peers.announce(f"runs of {project.project}")
