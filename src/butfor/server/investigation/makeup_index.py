"""Keeps the table `makeups` in step with the runs.

It has to read bodies, which the run list does without. So it follows the table `runs` as a job of its own,
and holds up neither ingest nor lists. Under heavy traffic it takes most runs from the explanations, which
have just read the same bodies.
"""

import logging
import time
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice, takewhile

from butfor.server import dialects
from butfor.server.analysis.assembly import assemble
from butfor.server.analysis.makeup.parts import bodies_to_read, makeups
from butfor.server.analysis.pricing import PriceBook
from butfor.server.investigation.catching_up import catch_up
from butfor.server.investigation.readable import readable
from butfor.server.investigation.readings import Reading
from butfor.server.investigation.stretches import Stretches
from butfor.server.investigation.summaries import tenant_count
from butfor.server.model.content import Content
from butfor.server.model.makeup import Makeup
from butfor.server.model.scope import Scope
from butfor.server.model.span import SpanRef
from butfor.server.model.time import SECOND
from butfor.server.model.trace import Trace
from butfor.server.store.askers import to_its_end
from butfor.server.store.errors import StoreUnavailableError
from butfor.server.store.makeups import DerivedRun
from butfor.server.store.peers import Lock
from butfor.server.store.stores import Stores

logger = logging.getLogger(__name__)

# A cursor over the times at which runs were derived. A new number has every row derived again.
_REGISTERED = "makeups.1.registered"
_TAKEN_SINCE = "makeups.1.taken_since"  # rows that were made before are of an earlier number

_RUNS_AHEAD = 20_000
_STEP_SPANS = 2_000
_STEP_RUNS = 2_000
_HEAVY_SPANS = 5_000
_PATIENCE_NS = 600 * SECOND
_MAX_SPANS_FOR_A_READER = 15_000
_NO_PRICES = PriceBook()

Bodies = dict[SpanRef, Content]


@dataclass(slots=True)
class _Queue:
    """It holds until another process moves the cursor, or any forgets a run."""

    position: int = 0
    forgettings: int = 0
    runs: deque[DerivedRun] = field(default_factory=deque)
    whole_at: int | None = None  # a version of the runs at which there was none beyond these


class MakeupIndex:
    def __init__(
        self, stores: Stores, catch_up_runs: Callable[[Scope], float], version_of_runs: Callable[[Scope], int]
    ) -> None:
        self._catch_up_runs, self._version_of_runs = catch_up_runs, version_of_runs
        self._stores, self._stretches = stores, Stretches(stores)
        self._queues: dict[str, _Queue] = defaultdict(_Queue)  # by project

    def work(self, project: Scope) -> Iterator[None]:
        while self._step(project, is_patient=True):
            yield

    def due_since(self, project: Scope) -> int | None:
        """When the next run that waits was derived, as far as the job has seen."""
        with suppress(IndexError):
            return self._queues[project.project].runs[0].derived_ns
        return None

    def forgettings(self, project: Scope) -> int:
        return self._stores.peers.version(f"makeups forgotten in {project.project}")

    def take(self, project: Scope, reading: Reading) -> Iterator[None]:
        if self.registered_through(project) >= reading.arrived_ns:
            return
        found = []
        for trace, contents in reading.plain_traces():
            facts = len(trace.nodes), trace.start_ns, trace.tenant, tenant_count(trace)
            wanted = bodies_to_read(trace)
            bodies = {ref: contents[ref] for ref in (SpanRef(trace.trace_id, span_id) for span_id in wanted)}
            found += _made(DerivedRun(reading.began_ns, trace.trace_id, *facts), trace, bodies)
            yield
        with self._lock(project):
            if reading.forgettings == self.forgettings(project):
                if not self._stores.cursors.get(project, _TAKEN_SINCE):
                    self._stores.cursors.set(project, _TAKEN_SINCE, reading.began_ns - 1)
                self._stores.makeups.put(project, found)

    def registered_through(self, project: Scope) -> int:
        """A time at which runs were derived."""
        return self._stores.cursors.get(project, _REGISTERED)

    def catch_up(self, scope: Scope) -> float:
        """Bring the runs and then this table up to date, unless that takes long. Gives the lag in seconds."""
        return max(self._catch_up_runs(scope), self._catch_up(Scope(scope.project, "admin")))

    def _catch_up(self, project: Scope) -> float:
        for _ in range(2):  # those that wait already, and those that came since
            with self._lock(project), to_its_end():
                waiting = list(self._next(project))
            if not waiting:
                return 0
            spans, step = sum(run.spans for run in waiting), partial(self._step_to, project, waiting[-1])
            try:
                if spans <= _MAX_SPANS_FOR_A_READER and catch_up(
                    self._stores, project, spans, self._lock(project), step
                ):
                    continue
            except StoreUnavailableError:  # a full disk must not stop reading
                logger.debug("The registry could not be brought up to date", exc_info=True)
            return max((time.time_ns() - waiting[0].derived_ns) / SECOND, 0.001)
        return 0

    def _step_to(self, project: Scope, last: DerivedRun) -> bool:
        return self.registered_through(project) < last.derived_ns and self._step(project)

    def forget(self, project: Scope, trace_ids: Collection[str]) -> None:
        """A run that is derived again after this is registered again."""
        with self._lock(project):
            self._queues.pop(project.project, None)
            self._stores.peers.announce(f"makeups forgotten in {project.project}")
            self._stores.makeups.delete(project, trace_ids)

    def read(self, scope: Scope, trace_ids: Collection[str]) -> Iterator[tuple[Trace, Bodies]]:
        """Each trace, with the bodies that show its prompts and schemas."""
        traces, sent = [], {}
        for trace_id, stored in self._stores.spans.traces(scope, trace_ids).items():
            try:
                traces.append(assemble(stored.spans, _NO_PRICES))
                sent[trace_id] = {span.span_id: span for span in stored.spans}
            except Exception:  # one odd trace must not hold up the others for good
                logger.exception("Trace %s is left out of the registry", trace_id)
        wanted = {trace.trace_id: bodies_to_read(trace) for trace in traces}
        raws = self._stores.spans.raw_spans(
            scope, [key for key, span_ids in wanted.items() if span_ids], set(chain(*wanted.values()))
        )
        for trace in traces:
            spans = (sent[trace.trace_id][span_id] for span_id in wanted[trace.trace_id])
            read = {s.ref: dialects.read_content(raws[s.ref], s) for s in spans if s.ref in raws}
            yield trace, _completed(trace, read)

    def _lock(self, project: Scope) -> Lock:
        return self._stores.peers.lock(f"makeups of {project.project}")

    def _next(self, project: Scope) -> deque[DerivedRun]:
        position, queue = self.registered_through(project), self._queues[project.project]
        forgettings = self.forgettings(project)
        if (queue.position, queue.forgettings) != (position, forgettings):
            queue = self._queues[project.project] = _Queue(position, forgettings)
        if not queue.runs and queue.whole_at != (version := self._version_of_runs(project)):
            queue.runs += self._stores.makeups.runs_derived_after(project, position, _RUNS_AHEAD)
            queue.whole_at = version if len(queue.runs) < _RUNS_AHEAD else None
        return queue.runs

    def _due(self, project: Scope, waiting: deque[DerivedRun], is_patient: bool) -> list[DerivedRun]:
        runs = list(islice(waiting, _STEP_RUNS))
        if not is_patient or sum(run.spans for run in runs) < _HEAVY_SPANS:
            return runs
        explained_ns, overdue_ns = self._stretches.done_through(project), time.time_ns() - _PATIENCE_NS
        return list(
            takewhile(lambda run: run.received_ns <= explained_ns or run.derived_ns < overdue_ns, runs)
        )

    def _step(self, project: Scope, is_patient: bool = False) -> bool:
        with self._lock(project):
            if not (due := self._due(project, waiting := self._next(project), is_patient)):
                return False
            self._stores.writer.require_room()
            since_ns = self._stores.cursors.get(project, _TAKEN_SINCE)
            done = self._stores.makeups.newer_than(project, due, since_ns) if since_ns else set()
            taken: list[DerivedRun] = []
            spans = 0
            for run in due:
                if taken and run not in done and (spans := spans + run.spans) > _STEP_SPANS:
                    break
                taken.append(run)
            self._register(project, {run.trace_id: run for run in taken if run not in done})
            for _ in taken:
                waiting.popleft()
            # Runs that were derived together share their time, so the cursor stays before those that wait.
            position = waiting[0].derived_ns - 1 if waiting else taken[-1].derived_ns
            self._stores.cursors.set(project, _REGISTERED, position)
            self._queues[project.project].position = position
            return True

    def _register(self, project: Scope, runs: dict[str, DerivedRun]) -> None:
        # The digests of content that has expired could not be found again.
        thinned = self._stores.makeups.present(project, [key for key, run in runs.items() if run.expired])

        def made(trace_ids: list[str]) -> dict[DerivedRun, list[Makeup]]:
            read = self.read(project, trace_ids)
            return {runs[trace.trace_id]: makeups(trace, bodies) for trace, bodies in read}

        self._stores.makeups.put(project, list(readable(made, runs.keys() - thinned).items()))


def _made(run: DerivedRun, trace: Trace, bodies: Bodies) -> list[tuple[DerivedRun, list[Makeup]]]:
    try:
        return [(run, makeups(trace, bodies))]
    except Exception:
        logger.exception("Trace %s is left out of the registry", trace.trace_id)
        return []


def _completed(trace: Trace, read: Mapping[SpanRef, Content]) -> Bodies:
    bodies = dict(read)
    for node in trace.nodes:
        if node.duplicate_of and node.span.ref in read:
            bodies.setdefault(node.duplicate_of, Content()).complete_from(read[node.span.ref])
    return bodies
