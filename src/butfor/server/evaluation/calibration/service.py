"""People label runs by a judge's rubric, and each version of the judge is measured against them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import Row, func, select

from butfor.server.access.errors import ForbiddenError
from butfor.server.analysis.wording import quoted
from butfor.server.evaluation.calibration import labels, report
from butfor.server.evaluation.calibration.labels import CalibrationLabel, LabelStore
from butfor.server.evaluation.calibration.queue import LabellingQueue, Take, labelling_queue
from butfor.server.evaluation.calibration.report import CalibrationReport, JudgeAnswer, LabelledRun, Subject
from butfor.server.evaluation.judges.judging import judged_place
from butfor.server.evaluation.judges.spec import JudgeSpec, read_spec
from butfor.server.evaluation.judges.whole_run import task_of
from butfor.server.evaluation.masking import masked_text
from butfor.server.evaluation.scores.evaluators import Evaluator
from butfor.server.evaluation.scores.judge_queue import Waiting
from butfor.server.evaluation.scores.model import ScoreQuestion
from butfor.server.evaluation.scores.rows import own_trace_ids
from butfor.server.evaluation.scores.service import Scores
from butfor.server.evaluation.trajectories.service import Trajectories
from butfor.server.investigation.cursors import cursor_position, next_cursor
from butfor.server.investigation.errors import BadQuestionError, NotFoundError
from butfor.server.model.run import Page
from butfor.server.model.scope import Scope
from butfor.server.parts import Parts
from butfor.server.store.tables.calibration import calibration_labels
from butfor.server.store.tables.scores import scores, waiting_judgements

Showing = Literal["disagreements", "unscored", "tied", "all"]
ActorNames = Mapping[str, str]


@dataclass(slots=True)
class Labelling:
    label: CalibrationLabel
    judge: JudgeAnswer | None  # its latest answer, which a skip does not reveal


@dataclass(frozen=True, slots=True)
class RunQuestion:
    show: Showing = "disagreements"
    people: str | None = None  # with `judge`, a cell of the matrix
    judge: str | None = None

    def takes(self, run: LabelledRun) -> bool:
        pair = run.pair
        if self.people or self.judge:
            return bool(pair and self.people in (None, pair[0]) and self.judge in (None, pair[1]))
        return {
            "disagreements": bool(pair and pair[0] != pair[1]),
            "unscored": bool(run.people and run.judge and not pair),
            "tied": not run.people and len({one.label for one in run.labels}) > 1,
            "all": True,
        }[self.show]


def _answer(spec: JudgeSpec, row: Row[Any]) -> JudgeAnswer:
    choice = None
    if row.outcome != "unscored":
        choice = spec.choice_named(f"{row.value:g}" if spec.scale else row.label or row.outcome)
    return JudgeAnswer(int(row.evaluator_version), choice, row.reason, row.judge_model)


class Calibration:
    def __init__(self, parts: Parts, trajectories: Trajectories, scores: Scores) -> None:
        self._parts = parts
        self._records = parts.stores.records
        self._trajectories = trajectories
        self._scores = scores
        self._labels = LabelStore(parts.stores)

    def queue(self, scope: Scope, name: str, labeller: str, take: Take, limit: int) -> LabellingQueue:
        judge, spec = self._judge(scope, name)
        mark = self._labels.labeller(scope, self._masked(scope, labeller))
        has_changed = any(one.choices != spec.choices for _, one in self._versions(scope, name))
        given = self._labels.given(scope, name) if has_changed else ()
        misfits = [row.created_ns for row in given if not spec.choice_named(row.label)]
        with self._records.reading() as connection:
            return labelling_queue(connection, scope, name, judge.version, spec, mark, take, limit, misfits)

    def label(
        self,
        scope: Scope,
        name: str,
        subject: Subject,
        labeller: str,
        label: str | None,
        note: str,
        names: ActorNames,
    ) -> Labelling:
        """With no label, the run is skipped."""
        _, spec = self._judge(scope, name)
        choice = None if label is None else spec.choice_named(label)
        if label is not None and choice is None:
            raise BadQuestionError(f"{quoted(label, 50)} is not one of {', '.join(spec.choices)}.")
        trace_ids, span_id = self._place(scope, spec, subject)
        labeller, note = self._masked(scope, labeller), self._masked(scope, note)
        given = labels.shown(self._labels.put(scope, name, trace_ids, span_id, labeller, choice, note), names)
        answers = self._answers(scope, name, given.trace_id) if choice else {}
        fitting = (answers[version].get((given.trace_id, given.span_id)) for version in sorted(answers)[::-1])
        return Labelling(given, next(filter(None, fitting), None))

    def remove_label(self, scope: Scope, name: str, subject: Subject, labeller: str) -> None:
        trace_ids, span_id = self._place(scope, self._judge(scope, name)[1], subject)
        self._labels.remove(scope, name, trace_ids, span_id, self._masked(scope, labeller))

    def labels(
        self, scope: Scope, name: str, cursor: str | None, limit: int, names: ActorNames
    ) -> Page[CalibrationLabel]:
        self._judge(scope, name)
        rows = self._labels.newest(scope, name, cursor_position(cursor), limit + 1)
        positions = [(row.created_ns, row.labeller) for row in rows]
        return Page([labels.shown(row, names) for row in rows[:limit]], next_cursor(positions, limit))

    def report(self, scope: Scope, name: str) -> CalibrationReport:
        _, latest = self._judge(scope, name)
        # Read first, so that a run whose judging ends meanwhile is not missing from both.
        waiting, rows = self._waiting(scope, name), self._labels.given(scope, name)
        given = [labels.shown(row, {}) for row in rows]
        subjects, answers, period = (
            report.by_subject(given),
            self._answers(scope, name),
            report.trend_period(given),
        )
        versions = []
        for judge, spec in self._versions(scope, name):
            runs = report.labelled_runs(spec, subjects, answers.get(judge.version, {}))
            in_queue = waiting.get(judge.version, 0)
            versions.append(
                report.version_calibration(judge.version, judge.created_at, spec, runs, period, in_queue)
            )
        labellers = len({row.labeller for row in rows})
        return CalibrationReport(
            name, len(subjects), labellers, report.among_labellers(latest, subjects), period, versions
        )

    def runs(
        self,
        scope: Scope,
        name: str,
        version: int | None,
        question: RunQuestion,
        cursor: str | None,
        limit: int,
        names: ActorNames,
    ) -> Page[LabelledRun]:
        after = cursor_position(cursor)
        placed = {
            (0, run.trace_id + (run.span_id or "")): run
            for run in self._labelled_runs(scope, *self._judge(scope, name, version), names)
            if question.takes(run)
        }
        positions = [position for position in sorted(placed) if not after or position > after]
        return Page([placed[position] for position in positions[:limit]], next_cursor(positions, limit))

    def judge_labelled(self, scope: Scope, name: str, version: int | None) -> int:
        """Queues the labelled runs that the version has no answer for. Gives their number."""
        judge, spec = self._judge(scope, name, version)
        runs = self._labelled_runs(scope, judge, spec, {})
        due = {run.trace_id for run in runs if run.people and not run.pair}
        self._scores.queue(scope, [Waiting(trace_id, name, judge.version, "", False) for trace_id in due])
        return len(due)

    def _judge(self, scope: Scope, name: str, version: int | None = None) -> tuple[Evaluator, JudgeSpec]:
        if scope.tenant:
            raise ForbiddenError(
                "Calibration concerns the whole project, and you are confined to one tenant."
            )
        found = self._scores.evaluators.get(scope, name, version)
        if found.type != "judge":
            raise BadQuestionError(
                f"“{name}” is a check of the type {found.type}. Only a judge is calibrated."
            )
        return found, read_spec(found.spec or {})

    def _versions(self, scope: Scope, name: str) -> list[tuple[Evaluator, JudgeSpec]]:
        every = self._scores.evaluators.versions(scope, name)
        return [(one, read_spec(one.spec or {})) for one in every if one.type == "judge"]

    def _masked(self, scope: Scope, text: str) -> str:
        return masked_text(self._parts.capture, scope, text)

    def _place(self, scope: Scope, spec: JudgeSpec, subject: Subject) -> tuple[list[str], str]:
        trace_id, span_id = subject
        trace_ids = own_trace_ids(task_of(self._parts, scope, trace_id))
        if spec.target != "step":
            if span_id:
                raise BadQuestionError("This judge is about a whole run. Leave out the span.")
            return trace_ids, ""
        run = self._trajectories.of_trace(scope, trace_id)
        place = judged_place(spec, run)
        if not (step := run.step_of(span_id) if span_id else None if place is None else run.steps[place]):
            raise NotFoundError(f"Trace {trace_id} has no such step.")
        return trace_ids, step.span_id

    def _labelled_runs(
        self, scope: Scope, judge: Evaluator, spec: JudgeSpec, names: ActorNames
    ) -> list[LabelledRun]:
        subjects = report.by_subject(
            labels.shown(row, names) for row in self._labels.given(scope, judge.name)
        )
        return report.labelled_runs(spec, subjects, self._answers(scope, judge.name).get(judge.version, {}))

    def _answers(self, scope: Scope, name: str, trace_id: str = "") -> dict[int, dict[Subject, JudgeAnswer]]:
        """By version, about that run or else about all that are labelled."""
        specs = {judge.version: spec for judge, spec in self._versions(scope, name)}
        labelled = select(calibration_labels.c.trace_id).where(labels.of_evaluator(scope, name))
        question = ScoreQuestion(evaluator=name, source="judge", among="versions")
        chosen = select(scores).where(
            *self._scores.store.conditions(scope, question),
            scores.c.task_trace_id.in_([trace_id] if trace_id else labelled),
        )
        answers: dict[int, dict[Subject, JudgeAnswer]] = {version: {} for version in specs}
        with self._records.reading() as connection:
            for row in connection.execute(chosen):
                if spec := specs.get(version := int(row.evaluator_version)):
                    subject = row.task_trace_id, row.span_id if spec.target == "step" else None
                    answers[version][subject] = _answer(spec, row)
        return answers

    def _waiting(self, scope: Scope, name: str) -> dict[int, int]:
        counts = select(waiting_judgements.c.version, func.count()).group_by(waiting_judgements.c.version)
        with self._records.reading() as connection:
            found = connection.execute(counts.filter_by(project=scope.project, evaluator=name, rule_id=""))
            return dict(found.tuples().all())
