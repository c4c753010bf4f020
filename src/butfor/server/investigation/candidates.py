"""Finds the runs from which a task's good runs are chosen: those of its workflow that nobody marked bad.

In a busy workflow no two tasks have the same nearest runs, and reading and vetting those is most of the work.
So there a task gets a few of its nearest, and a sample that it shares with all the tasks of its period.
What is kept in memory only saves work: the choice is the same without it. Only where the background explains
many tasks at once may their sample be some seconds old.
"""

import threading
import time
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from hashlib import sha256
from typing import Any, TypeVar

from cachetools import LRUCache

from butfor.server.analysis.baselines import Standing, standings
from butfor.server.analysis.effects import ToolEffects
from butfor.server.investigation.readable import readable
from butfor.server.investigation.run_index import RunIndex
from butfor.server.investigation.tasks import Tasks
from butfor.server.investigation.vicinity import Vicinity
from butfor.server.model.filter import AllOf, AnyOf, AnyTrace, Filter, Not, RuledOut, where
from butfor.server.model.scope import Scope
from butfor.server.model.signals import Merit, merit_of
from butfor.server.model.task import Task
from butfor.server.model.time import SECOND
from butfor.server.store.runs import NearRun
from butfor.server.store.sampled_out import SampledOut
from butfor.server.store.stores import Stores

MAX_CANDIDATES = 40
NEAREST_WHEN_BUSY = 6
PERIOD_NS = 15 * 60 * SECOND
LASTING_SECONDS = 15
_SAMPLE = MAX_CANDIDATES - NEAREST_WHEN_BUSY
_MIN_CANDIDATES = 3
_MAX_CANDIDATE_SPANS = 20_000
_MOST_TRACES_TO_SHARE = 10  # a task of more could be much of the sample itself
_RESULTS_KEPT = 512
_WEIGHED_A_PLACE = 3  # so many of the nearest runs compete for each place with their scores and feedback

Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class Found:
    tasks: list[Task]  # those marked good first, then by nearness in time
    vetted: dict[str, Standing] = field(default_factory=dict)  # by trace id, as far as that is known
    passed_over: list[Merit] = field(default_factory=list)  # of near runs that scores or feedback rule out


@dataclass(frozen=True, slots=True)
class _Search:
    eligible: Filter
    good: tuple[str, ...]  # the runs that are marked so
    around_ns: int
    limit: int
    tolerance_ns: int = 0


def _affordable(runs: Iterable[NearRun]) -> list[str]:
    affordable: list[str] = []
    spans_left = _MAX_CANDIDATE_SPANS
    for run in list(dict.fromkeys(runs))[:MAX_CANDIDATES]:
        spans_left -= run.spans
        if spans_left >= 0 or len(affordable) < _MIN_CANDIDATES:
            affordable.append(run.trace_id)
    return affordable


def _distinct(tasks: Iterable[Task]) -> list[Task]:
    return list({task.trace_id: task for task in tasks}.values())


def _rivals(tasks: Iterable[Task], task: Task) -> list[Task]:
    def rank(other: Task) -> tuple[bool, bool, int, str]:
        run = other.traces[0]
        distance = abs(run.start_ns - task.traces[0].start_ns)
        return other.review != "good", run.status != "ok", distance, run.trace_id

    rivals = (
        other for other in _distinct(tasks) if other.trace_id != task.trace_id and other.review != "bad"
    )
    return sorted(rivals, key=rank)


def _unread(merits: dict[str, Merit], tasks: dict[str, Task]) -> list[Merit]:
    return [merit for trace_id, merit in merits.items() if trace_id not in tasks]


def _outside(task: Task, eligible: Filter) -> Filter:
    first = task.traces[0]
    conditions: list[Filter] = [eligible, Not(AnyTrace(tuple(trace.trace_id for trace in task.traces)))]
    if first.task_id:  # a task that is over the limit has more traces than it holds
        conditions.append(Not(AllOf((where("task", "=", first.task_id), where("tenant", "=", first.tenant)))))
    return AllOf(tuple(conditions))


class Candidates:
    def __init__(self, stores: Stores, tasks: Tasks, index: RunIndex) -> None:
        self._stores = stores
        self._tasks = tasks
        self._index = index
        self._kept: LRUCache[Hashable, Any] = LRUCache(_RESULTS_KEPT)
        self._lock = threading.Lock()

    def forget(self) -> None:
        with self._lock:
            self._kept = LRUCache(_RESULTS_KEPT)

    def of(
        self,
        scope: Scope,
        task: Task,
        effects: ToolEffects,
        unlisted: Sequence[Task],
        vicinity: Vicinity | None,
    ) -> Found:
        """`unlisted` are tasks of any workflow that the table of runs may not have."""
        first, preferences = task.traces[0], self._stores.preferences
        bad, good = (tuple(preferences.reviewed_as(scope, outcome)) for outcome in ("bad", "good"))
        period_ns = first.start_ns - first.start_ns % PERIOD_NS
        usual = AnyOf(
            (SampledOut(self._stores).representative(scope, first.workflow, period_ns), AnyTrace(good))
        )
        eligible = AllOf((where("workflow", "=", first.workflow), Not(AnyTrace(bad)), usual))
        also = [other for other in unlisted if other.traces[0].workflow == first.workflow]
        own = _Search(_outside(task, eligible), good, first.start_ns, MAX_CANDIDATES)
        near = None
        if vicinity:
            find = partial(self._near_runs, scope, eligible, good)
            near = vicinity.nearest((eligible, good), find, task, good, own.limit * _WEIGHED_A_PLACE)
        nearest, ruled_out = self._find(scope, own, near)
        at_hand = vicinity.at_hand if vicinity else {}
        is_busy = len(nearest) == MAX_CANDIDATES and abs(nearest[-1].start_ns - first.start_ns) < PERIOD_NS
        if not is_busy or len(task.traces) > _MOST_TRACES_TO_SHARE:
            wanted = _affordable(self._with_release(scope, own, nearest, first.release))
            tasks = self._read(scope, wanted, also, at_hand)
            return Found(_rivals(tasks.values(), task), {}, _unread(ruled_out, tasks))
        # It reaches back a whole period, so that a period's first tasks have earlier runs too.
        shared = _Search(eligible, good, period_ns, _SAMPLE, PERIOD_NS)
        sample = self._sample(scope, shared, first.release, may_be_old=vicinity is not None)
        wanted = _affordable([*nearest[:NEAREST_WHEN_BUSY], *sample])
        if vicinity and shared not in vicinity.searches:
            # Through the cache, since the sample's vetting is kept for as long as its tasks are there.
            at_hand |= self._readable(scope, [run.trace_id for run in sample if run.trace_id in wanted])
            vicinity.searches.add(shared)
        tasks = self._read(scope, wanted, also, at_hand)
        rivals, passed_over = _rivals(tasks.values(), task), _unread(ruled_out, tasks)
        if not all(run.trace_id in tasks for run in sample):
            return Found(rivals, {}, passed_over)
        vetted = self._vetted(scope, _distinct(tasks[run.trace_id] for run in sample), effects)
        return Found(rivals, vetted, passed_over)

    def _readable(self, scope: Scope, trace_ids: list[str]) -> dict[str, Task]:
        return readable(partial(self._tasks.of_traces, scope), trace_ids)

    def _read(
        self, scope: Scope, trace_ids: list[str], also: Sequence[Task], at_hand: Mapping[str, Task]
    ) -> dict[str, Task]:
        unread = [key for key in trace_ids if key not in at_hand]
        read = self._readable(scope, unread) if unread else {}
        tasks = {key: task for key in trace_ids if (task := read.get(key) or at_hand.get(key))}
        tasks |= {other.trace_id: other for other in also}
        signals = self._stores.signals.of(
            scope, {key for task in tasks.values() for key in task.own_trace_ids}
        )
        for trace_id, task in tasks.items():
            if own := [signals[key] for key in task.own_trace_ids if key in signals]:
                tasks[trace_id] = replace(task, merit=merit_of(own))
        return tasks

    def _find(
        self, scope: Scope, search: _Search, near: list[NearRun] | None = None
    ) -> tuple[list[NearRun], dict[str, Merit]]:
        """Runs that are ruled out get only the places that stay free. Also gives their merits."""
        runs, merits = self._nearest(scope, search, search.eligible, near)
        good = set(search.good)
        out = {key for key, merit in merits.items() if merit.rules_out and key not in good}
        ruled_out = {
            run.trace_id: merits[run.trace_id] for run in runs[: search.limit] if run.trace_id in out
        }
        if len(runs) == search.limit * _WEIGHED_A_PLACE and len(runs) - len(out) < search.limit:
            # Going through every run's signals is slow, so it is kept for when most near runs are bad.
            self._index.catch_up_signals(scope)
            further, their_merits = self._nearest(scope, search, AllOf((search.eligible, Not(RuledOut()))))
            runs, merits = list(dict.fromkeys(runs + further)), merits | their_merits

        def rank(run: NearRun) -> tuple[bool, bool, bool, int]:
            merit = merits.get(run.trace_id)
            return (
                run.trace_id not in good,
                run.status != "ok",
                run.trace_id in out,
                -merit.rank if merit else 0,
            )

        return sorted(runs, key=rank)[: search.limit], ruled_out

    def _nearest(
        self, scope: Scope, search: _Search, eligible: Filter, runs: list[NearRun] | None = None
    ) -> tuple[list[NearRun], dict[str, Merit]]:
        if runs is None:
            limit = search.limit * _WEIGHED_A_PLACE
            runs = self._near_runs(scope, eligible, search.good, search.around_ns, limit, search.tolerance_ns)
        signals = self._stores.signals.of(scope, [run.trace_id for run in runs])
        return runs, {trace_id: merit_of([one]) for trace_id, one in signals.items()}

    def _near_runs(
        self,
        scope: Scope,
        chosen: Filter,
        good: tuple[str, ...],
        at_ns: int,
        limit: int,
        tolerance_ns: int = 0,
    ) -> list[NearRun]:
        prefer = AnyTrace(good), where("status", "=", "ok")
        return self._stores.runs.nearest(scope, chosen, at_ns, prefer, limit, tolerance_ns)

    def _with_release(
        self, scope: Scope, search: _Search, runs: list[NearRun], release: str
    ) -> list[NearRun]:
        """Up to half the places are kept for runs of the same release, which may be few among the others."""
        half = search.limit // 2
        if len(runs) < search.limit or sum(run.release == release for run in runs) >= half:
            return runs
        of_release = AllOf((search.eligible, where("release", "=", release)))
        alike, _ = self._find(scope, replace(search, eligible=of_release, limit=half))
        return list(dict.fromkeys(alike + runs))[: search.limit]

    def _sample(self, scope: Scope, search: _Search, release: str, may_be_old: bool) -> list[NearRun]:
        # A digest, because the search names every run that was ever reviewed.
        asked = sha256(repr((search, release)).encode()).digest()
        versions: Hashable = self._index.version(scope), self._stores.signals.version(scope)
        if may_be_old:  # under heavy traffic runs are written all the time, and seldom enter the sample
            versions = time.monotonic() // LASTING_SECONDS
        return self._once(
            (scope.project, scope.tenant, scope.hides_causes, versions, asked),
            lambda: self._with_release(scope, search, self._find(scope, search)[0], release),
        )

    def _vetted(self, scope: Scope, sample: list[Task], effects: ToolEffects) -> dict[str, Standing]:
        readings = tuple((task.reading, task.review, task.merit.rules_out) for task in sample)
        key = scope.project, scope.tenant, readings, frozenset(effects.declared.items())
        return self._once(key, lambda: standings(sample, effects))

    def _once(self, key: Hashable, work: Callable[[], Result]) -> Result:
        with self._lock:
            kept = self._kept  # if it is forgotten meanwhile, the result goes with it
            result: Result | None = kept.get(key)
        if result is None:
            result = work()
            with self._lock:
                kept[key] = result
        return result
