"""The background job: it runs the rules, and checks a scored run again when late evidence comes."""

import logging
import time
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from butfor.server.evaluation.scores.evaluators import Evaluator, EvaluatorStore
from butfor.server.evaluation.scores.judge_queue import JudgeQueue, Waiting, enqueue
from butfor.server.evaluation.scores.rows import ScoreRow
from butfor.server.evaluation.scores.rules import RuleRow, RuleStore, advance, is_sampled
from butfor.server.evaluation.scores.running import Runner, StoredRun
from butfor.server.evaluation.scores.settled import Changed, names_signals, settled_after, signalled_after
from butfor.server.evaluation.scores.standing import Scoring
from butfor.server.evaluation.scores.store import ScoreStore, insert_scorings
from butfor.server.investigation.filter_language import parse_filter
from butfor.server.investigation.large_traces import LARGE_SPANS
from butfor.server.investigation.run_lists import Selection
from butfor.server.model.filter import AllOf, AnyTrace
from butfor.server.model.scope import Scope
from butfor.server.model.time import SECOND, moment
from butfor.server.parts import Parts
from butfor.server.store.batches import in_batches
from butfor.server.store.errors import StoreUnavailableError
from butfor.server.store.tables.scores import evaluation_rules

logger = logging.getLogger(__name__)

_RECHECKED = "scores.rechecked"  # a cursor over times of explaining; 0 until a project has an evaluator

_TASKS_AT_ONCE = 100
_MAX_RUNS_A_PAGE = 2_000
_SECONDS_A_TURN = 10  # and then the next project has its turn


@dataclass(slots=True)
class _Harvest:
    scorings: list[Scoring] = field(default_factory=list)
    waiting: list[Waiting] = field(default_factory=list)
    known: int = 0


class Sweeps:
    def __init__(
        self, parts: Parts, runner: Runner, evaluators: EvaluatorStore, store: ScoreStore, queue: JudgeQueue
    ) -> None:
        self._parts = parts
        self._stores = parts.stores
        self._runner = runner
        self._evaluators = evaluators
        self._store = store
        self._queue = queue
        self._rules = RuleStore(parts.stores.records)
        self._rule_changes = 0
        self._finished: dict[str, tuple[int, ...]] = {}  # the versions at which a project had no work left
        parts.stores.peers.on_change(evaluation_rules, self.note_change)

    def note_change(self) -> None:
        self._rule_changes += 1

    def begin_rechecking(self, scope: Scope) -> None:
        if not self._stores.cursors.get(scope, _RECHECKED):
            self._stores.cursors.set(scope, _RECHECKED, self._stores.peers.now_ns())

    def evaluated_through(self, project: Scope) -> int | None:
        """A time of explaining; None if there is no evaluator. A paused rule may never go on."""
        rules = [rule for rule in self._rules.rows(project) if rule.state == "running" and not rule.is_swept]
        positions = [rule.position if rule.kind == "live" else 0 for rule in rules]
        rechecked_ns = self._stores.cursors.get(project, _RECHECKED)
        return min([*positions, rechecked_ns] if rechecked_ns else positions, default=None)

    def work(self, project: Scope) -> Iterator[None]:
        if not self._stores.cursors.get(project, _RECHECKED):
            return
        self._queue.wake(project)  # another process may have queued a run, or died with one in hand
        followed = self._parts.verdict_index, self._parts.run_index, self._stores.signals
        versions = *(one.version(project) for one in followed), self._rule_changes
        if self._finished.get(project.project) == versions:
            return
        turn_ends = time.monotonic() + _SECONDS_A_TURN
        while time.monotonic() < turn_ends:
            has_moved = yield from self._recheck(project)
            rules = self._rules.with_work(project)
            for rule in rules:
                has_moved |= yield from self._step(project, rule)
            if not has_moved:
                if all(rule.kind == "live" for rule in rules):
                    self._finished[project.project] = versions
                return

    def _step(self, project: Scope, rule: RuleRow) -> Generator[None, None, bool]:
        try:
            step = self._follow_live if rule.kind == "live" else self._sweep_history
            return (yield from step(project, rule))
        except StoreUnavailableError:
            raise
        except Exception:  # one odd rule must not hold up the others for good
            logger.exception("Rule %s failed, and is paused", rule.id)
            self._keep(project, _Harvest(), rule, state="paused")
            return True

    def _recheck(self, project: Scope) -> Generator[None, None, bool]:
        """Whatever ran a check, its score must not outlast the evidence that it rested on."""
        settled = settled_after(self._stores, project, self._stores.cursors.get(project, _RECHECKED))
        checks: dict[str, dict[tuple[str, int], str | None]] = defaultdict(dict)
        for row in self._store.unreplaced(project, settled.trace_ids):
            if row.source == "check" and row.standing == "stands":
                checks[row.task_trace_id][row.evaluator, int(row.evaluator_version)] = row.rule_id
        used = {key: self._evaluators.get(project, *key) for key in set().union(*checks.values())}
        for batch in in_batches(checks.keys(), _TASKS_AT_ONCE):
            harvest = _Harvest()
            for run, stored in self._runs(project, batch):
                given = {key: rule for one in run.trace_ids for key, rule in checks.get(one, {}).items()}
                for key, rule_id in given.items():
                    self._check(project, run, used[key], run.latest_by(used[key], stored), rule_id, harvest)
                yield
            self._keep(project, harvest)
        if settled.trace_ids:
            self._stores.cursors.set(project, _RECHECKED, settled.through_ns)
        return bool(settled.trace_ids)

    def _follow_live(self, project: Scope, rule: RuleRow) -> Generator[None, None, bool]:
        """Feedback and scores come after a run has settled, so a filter on them has to look again."""
        settled = settled_after(self._stores, project, rule.position)
        signalled = Changed([], rule.signals_position)
        if names_signals(parse_filter(rule.filter)):
            signalled = signalled_after(self._stores, project, rule.signals_position)
        if not settled.trace_ids and not signalled.trace_ids:
            return False
        trace_ids = (*settled.trace_ids, *self._stores.verdicts.get(project, signalled.trace_ids))
        if not self._are_listed_whole(project, trace_ids):
            return False
        chosen = AllOf((self._parts.run_lists.filter(project, Selection(rule.filter)), AnyTrace(trace_ids)))
        found = self._stores.runs.page(project, chosen, "oldest", None, len(trace_ids))
        # Old runs are explained again too, as when a tool is declared to write.
        arrived = [row.trace_id for _, row in found if row.received_ns > (rule.since_ns or 0)]
        harvest = yield from self._score(project, rule, arrived)
        self._keep(project, harvest, rule, position=settled.through_ns, signals_position=signalled.through_ns)
        return True

    def _are_listed_whole(self, project: Scope, trace_ids: Sequence[str]) -> bool:
        """The list puts off a large trace that has grown, so it may be explained before its run is whole."""
        lack_rows = any(
            self._stores.spans.received_since(project, [run.trace_id], run.received_ns)
            for run in self._stores.runs.get(project, trace_ids).values()
            if run.spans >= LARGE_SPANS
        )
        return not (lack_rows and self._parts.run_index.catch_up(project))

    def _sweep_history(self, project: Scope, rule: RuleRow) -> Generator[None, None, bool]:
        arrived_ns = min(rule.created_ns, self._stores.writer.committed_through(project))
        if self._parts.run_index.indexed_through(project) < arrived_ns:
            return False
        since, until = (None if at is None else moment(at) for at in (rule.since_ns, rule.until_ns))
        chosen = self._parts.run_lists.filter(project, Selection(rule.filter, since, until))
        limit = int(min(_TASKS_AT_ONCE / rule.rate, _MAX_RUNS_A_PAGE))
        if rule.total is None:
            total = self._stores.statistics.overview(project, chosen, rule.since_ns, rule.until_ns).runs
            self._keep(project, _Harvest(), rule, total=total)
            return True
        after = (rule.position, rule.position_id) if rule.position_id else None
        found = self._stores.runs.page(project, chosen, "newest", after, limit)
        # Runs that were under way when the rule was made are given the usual time to end.
        settled_ns = time.time_ns() - int(self._parts.settings.settle_seconds * SECOND)
        if any(settled_ns < min(row.received_ns, rule.created_ns) for _, row in found):
            return False
        harvest = yield from self._score(project, rule, [row.trace_id for _, row in found])
        seen, is_swept = rule.seen + len(found), not found
        progress = {"seen": seen, "known": rule.known + harvest.known, "is_swept": is_swept}
        position, position_id = found[-1][0] if found else (rule.position, rule.position_id)
        total = seen if is_swept else max(rule.total, seen)
        self._keep(
            project, harvest, rule, position=position, position_id=position_id, total=total, **progress
        )
        return True

    def _score(self, project: Scope, rule: RuleRow, trace_ids: list[str]) -> Generator[None, None, _Harvest]:
        """The rate goes by a task's first trace, so only a trace that is known to be that can go unread."""
        verdicts = self._stores.verdicts.get(project, trace_ids) if rule.rate < 1 else {}
        leading = {trace_id for trace_id, verdict in verdicts.items() if verdict.leads_task}
        wanted = [one for one in trace_ids if one not in leading or is_sampled(one, rule.rate)]
        evaluators = [self._evaluators.named(project, reference) for reference in rule.evaluators]
        harvest, done = _Harvest(), set()
        for batch in in_batches(wanted, _TASKS_AT_ONCE):
            for run, stored in self._runs(project, batch):
                if (first := run.trace_ids[0]) not in done and is_sampled(first, rule.rate):
                    done.add(first)
                    for evaluator in evaluators:
                        self._apply(project, rule, run, evaluator, run.latest_by(evaluator, stored), harvest)
                yield
        return harvest

    def _runs(self, project: Scope, trace_ids: Sequence[str]) -> list[tuple[StoredRun, list[ScoreRow]]]:
        """Each task once, with its scores."""
        runs = {run.trace_ids[0]: run for run in self._runner.each_run(project, trace_ids).values()}
        stored = defaultdict(list)
        for row in self._store.unreplaced(project, {one for run in runs.values() for one in run.trace_ids}):
            stored[row.task_trace_id].append(row)
        return [(run, [row for one in run.trace_ids for row in stored[one]]) for run in runs.values()]

    def _apply(
        self,
        project: Scope,
        rule: RuleRow,
        run: StoredRun,
        evaluator: Evaluator,
        earlier: ScoreRow | None,
        harvest: _Harvest,
    ) -> None:
        is_anothers = earlier is not None and earlier.rule_id != rule.id
        is_history = rule.kind == "history"
        is_worth_retrying = is_history and is_anothers and earlier is not None and earlier.retryable
        if evaluator.source == "check":
            is_given = self._check(project, run, evaluator, earlier, rule.id, harvest)
        elif is_given := is_worth_retrying or run.is_new_to(evaluator, earlier):
            key = run.trace_ids[0], evaluator.name, evaluator.version
            harvest.waiting.append(Waiting(*key, rule.id, is_history))
        harvest.known += is_anothers and not is_given

    def _check(
        self,
        project: Scope,
        run: StoredRun,
        evaluator: Evaluator,
        earlier: ScoreRow | None,
        rule_id: str | None,
        harvest: _Harvest,
    ) -> bool:
        if not run.is_new_to(evaluator, earlier):
            return False
        answer = self._runner.answer(project, evaluator.spec or {}, run.trajectory)
        scoring = self._runner.scoring(project, run, evaluator, answer, rule_id)
        if is_news := not (earlier and scoring.row.says_the_same_as(earlier)):
            harvest.scorings.append(scoring)
        return is_news

    def _keep(self, project: Scope, harvest: _Harvest, rule: RuleRow | None = None, **progress: Any) -> None:
        """Scores and progress are one transaction, so a crash neither loses work nor repeats it."""
        self._stores.writer.require_room()
        with self._stores.records.writing() as connection:
            if rule is None or advance(connection, project, rule.id, **progress):
                insert_scorings(connection, project, harvest.scorings)
                enqueue(connection, project, harvest.waiting)
        if harvest.waiting:
            self._queue.wake(project)
