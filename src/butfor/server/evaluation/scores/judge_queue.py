"""Runs that wait for a judge. The queue is in the record store, and threads of its own work through it."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field

from sqlalchemy import Connection, select

from butfor.server.evaluation.scores.evaluators import Evaluator, EvaluatorStore
from butfor.server.evaluation.scores.running import Answer, Runner, StoredRun
from butfor.server.evaluation.scores.standing import Scoring
from butfor.server.evaluation.scores.store import ScoreStore, insert_scorings
from butfor.server.model.scope import Scope
from butfor.server.parts import Parts
from butfor.server.store.errors import StoreUnavailableError
from butfor.server.store.tables.scores import evaluation_rules, waiting_judgements
from butfor.server.store.upserts import insert

logger = logging.getLogger(__name__)

JUDGEMENTS_AT_ONCE = 4  # in each project, by all workers together
_REST_AFTER_FAILURE_SECONDS = 10
_REST_WITH_AN_ANSWER_SECONDS = 1
_MAX_REST_SECONDS = 30


@dataclass(frozen=True, slots=True)
class Waiting:
    """Two are equal if they ask the same of a judge, for whichever rules."""

    trace_id: str
    evaluator: str
    version: int
    rule_id: str = field(compare=False)
    is_history: bool = field(compare=False)
    queued_ns: int = field(default_factory=time.time_ns, compare=False)


_WAITING = select(*(waiting_judgements.c[name] for name in Waiting.__dataclass_fields__))


def enqueue(connection: Connection, scope: Scope, waiting: Sequence[Waiting]) -> None:
    """One that is being judged gets a new time and so stays, since its run has changed."""
    if waiting:
        statement = insert(waiting_judgements)
        later = {"queued_ns": statement.excluded.queued_ns}
        connection.execute(
            statement.on_conflict_do_update(index_elements=waiting_judgements.primary_key, set_=later),
            [{"project": scope.project, **asdict(one)} for one in waiting],
        )


class _ClosedError(Exception):
    pass


class JudgeQueue:
    """Nobody waits for these threads at shutdown. What they had in hand is still in the queue."""

    def __init__(self, parts: Parts, runner: Runner, evaluators: EvaluatorStore, store: ScoreStore) -> None:
        self._records, self._peers = parts.stores.records, parts.stores.peers
        self._is_worker = "worker" in parts.settings.roles
        self._runner = runner
        self._evaluators = evaluators
        self._store = store
        self._lock = threading.Lock()
        self._closed = parts.is_closing
        self._threads: Counter[str] = Counter()  # by project
        self._in_hand: set[tuple[str, Waiting]] = set()
        self._turn = threading.Lock()
        parts.on_close(self._finish_turn)

    def wake(self, scope: Scope) -> None:
        if not self._is_worker:  # one that is looks into the queue at each turn of its job
            return
        project = Scope(scope.project, "admin")
        with self._lock, self._records.reading() as connection:
            wanted = len(self._next(connection, project))
            for _ in range(min(wanted, JUDGEMENTS_AT_ONCE - self._threads[project.project])):
                threading.Thread(target=self._work, args=(project,), name="judge", daemon=True).start()
                self._threads[project.project] += 1

    def _finish_turn(self) -> None:
        with self._turn:
            pass

    @contextmanager
    def _stores_open(self) -> Iterator[None]:
        with self._turn:
            if self._closed.is_set():
                raise _ClosedError
            yield

    def _next(self, connection: Connection, project: Scope) -> list[Waiting]:
        """Those that may be begun now. Live traffic goes before history."""
        paused = select(evaluation_rules.c.id).filter_by(project=project.project, state="paused")
        first = (
            _WAITING.filter_by(project=project.project)
            .where(waiting_judgements.c.rule_id.not_in(paused))
            .order_by(*waiting_judgements.c["is_history", "queued_ns"])
            .limit(4 * JUDGEMENTS_AT_ONCE)
        )
        if not (found := [Waiting(*row) for row in connection.execute(first)]):
            return []
        begun = self._in_own_hand(project) | self._in_other_hands(connection, project)
        return [one for one in found if one not in begun][: max(JUDGEMENTS_AT_ONCE - len(begun), 0)]

    def _in_own_hand(self, project: Scope) -> set[Waiting]:
        return {one for project_id, one in self._in_hand.copy() if project_id == project.project}

    def _in_other_hands(self, connection: Connection, project: Scope) -> set[Waiting]:
        """What a process had when it died is free again."""
        taken_by = waiting_judgements.c.taken_by
        taken = _WAITING.filter_by(project=project.project).where(taken_by > "", taken_by != self._peers.id)
        found = connection.execute(taken.add_columns(taken_by)).all()
        return {Waiting(*row) for *row, process_id in found if self._peers.is_alive(process_id)}

    def _take(self, project: Scope) -> Waiting | None:
        """A thread that is given nothing has ended, as `wake` counts."""
        with self._stores_open(), self._lock:
            if found := self._claim(project):
                self._in_hand.add((project.project, found[0]))
                return found[0]
            self._threads[project.project] -= 1
            return None

    def _claim(self, project: Scope) -> list[Waiting]:
        """One at most. It also lets go of any that this process has given up."""
        if self._peers.is_alone:
            with self._records.reading() as connection:
                return self._next(connection, project)[:1]
        update = waiting_judgements.update().filter_by(project=project.project)
        with self._records.writing() as connection:
            found = self._next(connection, project)[:1]
            connection.execute(update.filter_by(taken_by=self._peers.id).values(taken_by=None))
            for one in (*self._in_own_hand(project), *found):
                same = update.filter_by(trace_id=one.trace_id, evaluator=one.evaluator, version=one.version)
                connection.execute(same.values(taken_by=self._peers.id))
        return found

    def _work(self, project: Scope) -> None:
        while True:
            try:
                if not (waiting := self._take(project)):
                    return
                try:
                    self._judge(project, waiting)
                finally:
                    self._in_hand.discard((project.project, waiting))
            except _ClosedError:
                return
            except Exception as error:
                is_known = isinstance(error, StoreUnavailableError)
                logger.error("A judgement has to wait", exc_info=not is_known)
                self._closed.wait(_REST_AFTER_FAILURE_SECONDS)

    def _judge(self, project: Scope, waiting: Waiting) -> None:
        with self._stores_open():
            self._peers.catch_up()
            evaluator = self._evaluators.get(project, waiting.evaluator, waiting.version)
            if not (run := self._due(project, waiting, evaluator)):
                self._finish(project, waiting, [])
                return
        answer = self._runner.answer(project, evaluator.spec or {}, run.trajectory)
        self._keep(project, waiting, run, evaluator, answer)
        self._closed.wait(min(answer.rest_seconds, _MAX_REST_SECONDS))

    def _keep(
        self, project: Scope, waiting: Waiting, run: StoredRun, evaluator: Evaluator, answer: Answer
    ) -> None:
        """The answer has been paid for, so it waits for a store that is down."""
        while True:
            try:
                with self._stores_open():
                    scoring = self._runner.scoring(project, run, evaluator, answer, waiting.rule_id or None)
                    scoring.gives_way = not waiting.rule_id
                    return self._finish(project, waiting, [scoring])
            except StoreUnavailableError:
                self._closed.wait(_REST_WITH_AN_ANSWER_SECONDS)

    def _due(self, project: Scope, waiting: Waiting, evaluator: Evaluator) -> StoredRun | None:
        """The run, unless it is gone or has been judged meanwhile."""
        if not (run := self._runner.each_run(project, [waiting.trace_id]).get(waiting.trace_id)):
            return None
        earlier = run.latest_by(evaluator, self._store.unreplaced(project, run.trace_ids))
        return run if run.is_new_to(evaluator, earlier) or (earlier and earlier.retryable) else None

    def _finish(self, project: Scope, waiting: Waiting, scorings: list[Scoring]) -> None:
        with self._records.writing() as connection:
            insert_scorings(connection, project, scorings)
            connection.execute(
                waiting_judgements.delete().filter_by(project=project.project, **asdict(waiting))
            )
