"""Scores, the evaluators that give them and the rules that run those."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

from butfor.evaluators.result import Result
from butfor.evaluators.trajectory import Trajectory
from butfor.server.evaluation.judges.service import Judges
from butfor.server.evaluation.scores.claimed import ClaimedScore, claimed_scores
from butfor.server.evaluation.scores.evaluators import Evaluator, EvaluatorStore, Spec
from butfor.server.evaluation.scores.judge_queue import JUDGEMENTS_AT_ONCE, JudgeQueue, Waiting, enqueue
from butfor.server.evaluation.scores.model import BY_THE_SERVER, NewScore, Score, ScoreQuestion
from butfor.server.evaluation.scores.names import MAX_DESCRIPTION
from butfor.server.evaluation.scores.rows import RowMaker, own_trace_ids
from butfor.server.evaluation.scores.rule_book import RuleBook
from butfor.server.evaluation.scores.running import Answer, Runner
from butfor.server.evaluation.scores.standing import Scoring
from butfor.server.evaluation.scores.store import ScoreStore, insert_scorings
from butfor.server.evaluation.scores.sweeps import Sweeps
from butfor.server.evaluation.trajectories.service import Trajectories
from butfor.server.investigation.errors import BadQuestionError, NotFoundError
from butfor.server.model.scope import Scope
from butfor.server.parts import Parts


@dataclass(slots=True)
class RunScores:
    scores: list[Score]  # of the whole task, newest first, the replaced ones too
    claimed: list[ClaimedScore]
    outdated: list[str]  # the ids of judges' standing scores, where the run has changed since


@dataclass(slots=True)
class Trial:
    """What an evaluator said, which is not stored."""

    evaluator: str | None
    version: int | None
    result: Result
    judge_model: str | None
    cost: float | None
    retryable: bool


@dataclass(slots=True)
class Repetition:
    trial: Trial
    agrees: bool  # in outcome, value and label
    run_has_changed: bool


def _trial(evaluator: Evaluator | None, answer: Answer) -> Trial:
    name, version = (evaluator.name, evaluator.version) if evaluator else (None, None)
    result = replace(answer.result, evaluator=name, evaluator_version=str(version)) if name else answer.result
    return Trial(name, version, result, answer.judge_model, answer.cost, answer.retryable)


class Scores:
    def __init__(self, parts: Parts, trajectories: Trajectories, judges: Judges) -> None:
        self._parts = parts
        self._rows = RowMaker(parts)
        self._runner = Runner(parts, trajectories, judges, self._rows)
        self.store = ScoreStore(parts.stores)
        self.evaluators = EvaluatorStore(parts.stores.records)
        self._queue = JudgeQueue(parts, self._runner, self.evaluators, self.store)
        self._sweeps = Sweeps(parts, self._runner, self.evaluators, self.store, self._queue)
        self.rules = RuleBook(parts, self.evaluators, self._rows, self._runner, self._sweeps.note_change)

    def work(self, project: Scope) -> Iterator[None]:
        return self._sweeps.work(project)

    def evaluated_through(self, project: Scope) -> int | None:
        return self._sweeps.evaluated_through(project)

    def add(self, scope: Scope, given: Sequence[NewScore]) -> list[Score]:
        """All of them, or none."""
        tasks = self._parts.tasks.of_traces(scope, list({new.result.trace_id for new in given}))
        scorings = []
        for new in given:
            if not (task := tasks.get(new.result.trace_id)):
                raise NotFoundError(f"No trace has the id {new.result.trace_id}.")
            scorings.append(Scoring(self._rows.row(scope, task, new), own_trace_ids(task)))
        return self._keep(scope, scorings)

    def evaluate(self, scope: Scope, trace_id: str, references: Sequence[str]) -> list[Score]:
        """Runs the evaluators now, and stores their scores."""
        named = (self.evaluators.named(scope, reference) for reference in references)
        evaluators = list({one.reference: one for one in named}.values())
        run = self._runner.run(scope, trace_id)

        def scored(evaluator: Evaluator) -> list[Score]:
            """Each is stored at once: while a judge thinks, late evidence must find a check's score."""
            answer = self._runner.answer(scope, evaluator.spec or {}, run.trajectory)
            return self._keep(scope, [self._runner.scoring(scope, run, evaluator, answer)])

        given = {one.reference: scored(one) for one in evaluators if one.source == "check"}
        judges = [one for one in evaluators if one.source == "judge"]
        with ThreadPoolExecutor(JUDGEMENTS_AT_ONCE) as pool:
            given |= zip((one.reference for one in judges), pool.map(scored, judges), strict=True)
        return [score for one in evaluators for score in given[one.reference]]

    def _keep(self, scope: Scope, scorings: Sequence[Scoring]) -> list[Score]:
        with self._parts.stores.records.writing() as connection:
            insert_scorings(connection, scope, scorings)
        return self.store.shown(scope, [scoring.row for scoring in scorings])

    def of_run(self, scope: Scope, trace_id: str) -> RunScores:
        trace = self._parts.traces.trace(scope, trace_id)
        task = self._parts.tasks.of_traces(scope, [trace_id]).get(trace_id)
        question = ScoreQuestion(trace_ids=(trace_id, *(own_trace_ids(task) if task else ())), among="all")
        raws = self._parts.stores.spans.raw_spans(scope, [trace_id])
        found = self.store.all(scope, question)
        return RunScores(found, claimed_scores(scope, trace, raws), self._outdated(scope, trace_id, found))

    def _outdated(self, scope: Scope, trace_id: str, found: Sequence[Score]) -> list[str]:
        """Checks are run again, but asking a judge again costs money."""
        judged = {one.id for one in found if one.source == "judge" and one.standing == "stands"}
        project = scope.with_every_right().with_every_tenant()  # as the judge saw it
        run = self._runner.each_run(project, [trace_id]).get(trace_id) if judged else None
        if not run or not run.trajectory or run.has_expired:
            return []
        stored = self.store.unreplaced(scope, run.trace_ids)
        return [row.id for row in stored if row.id in judged and row.run_mark != run.mark]

    def try_out(self, scope: Scope, evaluator: str | Spec, run: str | Trajectory, expected: Any) -> Trial:
        saved = self.evaluators.named(scope, evaluator) if isinstance(evaluator, str) else None
        spec = self._runner.validate(evaluator) if isinstance(evaluator, dict) else saved and saved.spec
        trajectory = self._runner.run(scope, run).trajectory if isinstance(run, str) else run
        return _trial(saved, self._runner.answer(scope, spec or {}, trajectory, expected))

    def repeat(self, scope: Scope, score_id: str) -> Repetition:
        score = self.store.row(scope, score_id)
        if score.source not in BY_THE_SERVER:
            raise BadQuestionError(
                f"That score was sent by a {score.source}, so the server cannot repeat it."
            )
        evaluator = self.evaluators.get(scope, score.evaluator, int(score.evaluator_version))
        run = self._runner.run(scope, score.task_trace_id)
        answer = self._runner.answer(scope, evaluator.spec or {}, run.trajectory)
        again = self._runner.scoring(scope, run, evaluator, answer).row
        agrees = (again.outcome, again.value, again.label) == (score.outcome, score.value, score.label)
        return Repetition(_trial(evaluator, answer), agrees, run.mark != score.run_mark)

    def retry(self, scope: Scope, question: ScoreQuestion) -> int:
        """Queues each run that a judge could not score for a cause that may have passed."""
        found = self.store.all(
            scope, replace(question, retryable=True, among="versions" if question.rule_id else question.among)
        )
        waiting = [
            Waiting(
                one.task_trace_id,
                one.evaluator,
                int(one.evaluator_version),
                one.rule_id or "",
                is_history=True,
            )
            for one in found
            if one.standing != "replaced"
        ]
        self.queue(scope, waiting)
        return len(waiting)

    def queue(self, scope: Scope, waiting: Sequence[Waiting]) -> None:
        with self._parts.stores.records.writing() as connection:
            enqueue(connection, scope, waiting)
        self._queue.wake(scope)

    def save_evaluator(self, scope: Scope, name: str, spec: Spec, description: str | None) -> Evaluator:
        valid = self._runner.validate(spec)
        self._sweeps.begin_rechecking(scope)
        if description is None and isinstance(spec.get("description"), str):
            description = spec["description"]
        if len(description or "") > MAX_DESCRIPTION:
            raise BadQuestionError(f"A description has at most {MAX_DESCRIPTION:,} characters.")
        return self.evaluators.save(scope, name, valid, description and self._rows.masked(scope, description))

    def archive_evaluator(self, scope: Scope, name: str, archived: bool) -> Evaluator:
        if archived and (rules := self.rules.using(scope, name)):
            raise BadQuestionError(f"The rule “{rules[0].name}” runs it. Cancel or change that rule first.")
        return self.evaluators.set_archived(scope, name, archived)
