"""Runs one evaluator on one run, whether it is a check or a judge."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import orjson
from msgspec import json

from butfor import evaluators as checks
from butfor.evaluators.result import Result
from butfor.evaluators.specs import parse
from butfor.evaluators.trajectory import Trajectory
from butfor.server.evaluation.judges.service import Judges
from butfor.server.evaluation.scores.evaluators import Evaluator, Spec
from butfor.server.evaluation.scores.model import NewScore
from butfor.server.evaluation.scores.rows import RowMaker, ScoreRow, own_trace_ids, span_ids
from butfor.server.evaluation.scores.standing import Scoring
from butfor.server.evaluation.trajectories.service import Trajectories
from butfor.server.investigation.errors import BadQuestionError, NotFoundError
from butfor.server.investigation.summaries import expiry_of
from butfor.server.model.scope import Scope
from butfor.server.model.task import Task
from butfor.server.parts import Parts
from butfor.server.providers.errors import ProviderError
from butfor.server.store.errors import OWN_FAULT, StoreUnavailableError

logger = logging.getLogger(__name__)


@dataclass(slots=True)
class Answer:
    result: Result
    judge_model: str | None = None
    cost: float | None = None
    retryable: bool = False
    rest_seconds: float = 0  # that the model's provider asked for


@dataclass(slots=True)
class StoredRun:
    task: Task
    trajectory: Trajectory | None  # None where a fault of ours kept it from being built
    trace_ids: list[str]
    mark: str  # changes with what the run says, but not with the prices

    @property
    def has_expired(self) -> bool:
        return any(map(expiry_of, self.task.traces))

    def latest_by(self, evaluator: Evaluator, stored: Sequence[ScoreRow]) -> ScoreRow | None:
        """None also where traces that were scored apart have turned out to be one task."""
        wanted = evaluator.name, str(evaluator.version), evaluator.source
        found = [row for row in stored if (row.evaluator, row.evaluator_version, row.source) == wanted]
        return found[0] if len(found) == 1 else None

    def is_new_to(self, evaluator: Evaluator, earlier: ScoreRow | None) -> bool:
        """A run whose content has expired is not new: its score rests on more than is left."""
        if not earlier:
            return True
        may_differ = evaluator.source == "check" or earlier.run_mark != self.mark
        return may_differ and not self.has_expired


class Runner:
    def __init__(self, parts: Parts, trajectories: Trajectories, judges: Judges, rows: RowMaker) -> None:
        self._tasks = parts.tasks
        self._traces = parts.traces
        self._mark = parts.stores.subjects.mark
        self._trajectories = trajectories
        self._judges = judges
        self._rows = rows

    def validate(self, spec: Spec) -> Spec:
        """As a version holds it. The name and the description are the evaluator's, and make no version."""
        try:
            spec = checks.validate({key: spec[key] for key in spec if key not in ("name", "description")})
        except checks.SpecError as error:
            raise BadQuestionError(str(error)) from None
        try:
            orjson.dumps(spec)
        except orjson.JSONEncodeError as error:
            raise BadQuestionError(f"The spec cannot be stored: {error}.") from None
        return self._judges.validate(spec) if spec["type"] == "judge" else spec

    def require_fit_for_rules(self, evaluator: Evaluator) -> None:
        """Or a rule would fill the project with scores that say "could not score"."""
        spec, check = parse(evaluator.spec)
        if check.needs_case if check else spec.get("use_expected"):
            raise BadQuestionError(
                f"“{evaluator.name}” compares with what a case expects, so only an experiment can run it."
            )
        if not check:
            try:
                self._judges.providers.choose(spec.get("provider"), spec.get("model"))
            except ProviderError as error:
                raise BadQuestionError(f"“{evaluator.name}” cannot be run. {error}") from None

    def runs(self, scope: Scope, trace_ids: Sequence[str]) -> dict[str, StoredRun]:
        runs = {}
        tasks = self._tasks.of_traces(scope, trace_ids)
        for trace_id, trajectory in self._trajectories.of_tasks(scope, tasks).items():
            mark = self._mark(scope, _digest(trajectory))
            runs[trace_id] = StoredRun(tasks[trace_id], trajectory, own_trace_ids(tasks[trace_id]), mark)
        return runs

    def run(self, scope: Scope, trace_id: str) -> StoredRun:
        if not (found := self.runs(scope, [trace_id]).get(trace_id)):
            raise NotFoundError(f"No trace has the id {trace_id}.")
        return found

    def each_run(self, project: Scope, trace_ids: Sequence[str]) -> dict[str, StoredRun]:
        """One odd run must neither hold up a rule for good, nor go missing from its counts."""
        try:
            return self.runs(project, trace_ids)
        except StoreUnavailableError:
            raise
        except Exception:
            if len(trace_ids) <= 1:
                logger.exception("Trace %s could not be read for its evaluators", "".join(trace_ids))
                return {one: run for one in trace_ids if (run := self._unreadable(project, one))}
        half = len(trace_ids) // 2
        return self.each_run(project, trace_ids[:half]) | self.each_run(project, trace_ids[half:])

    def _unreadable(self, project: Scope, trace_id: str) -> StoredRun | None:
        """Enough of it to hold a score: its task, or failing that its own trace."""
        readers: list[Callable[[], Task]] = [
            lambda: self._tasks.of_traces(project, [trace_id])[trace_id],
            lambda: Task([self._traces.trace(project, trace_id)], {}),
        ]
        for read in readers:
            try:
                task = read()
                return StoredRun(task, None, own_trace_ids(task), mark="")
            except StoreUnavailableError:
                raise
            except Exception:
                continue
        return None

    def answer(self, scope: Scope, spec: Spec, trajectory: Trajectory | None, expected: Any = None) -> Answer:
        if trajectory is None:
            return Answer(Result("unscored", f"The run could not be read. {OWN_FAULT}"))
        try:
            if spec["type"] != "judge":
                return Answer(checks.evaluate(spec, trajectory, expected=expected))
            judged = self._judges.judge(scope, spec, trajectory, expected)
        except StoreUnavailableError:
            raise
        except Exception:
            logger.exception(
                "An evaluator of the type %s failed on trace %s", spec["type"], trajectory.trace_id
            )
            return Answer(Result("unscored", OWN_FAULT))
        rest_seconds = judged.retry_seconds if judged.cause == "rate_limited" else None
        is_retryable = judged.cause not in (None, "nothing_to_judge")
        return Answer(judged.result, judged.model, judged.cost, is_retryable, rest_seconds or 0)

    def scoring(
        self, scope: Scope, run: StoredRun, evaluator: Evaluator, answer: Answer, rule_id: str | None = None
    ) -> Scoring:
        new = NewScore(
            evaluator=evaluator.name,
            source=evaluator.source,
            result=_within(run.task, answer.result),
            evaluator_version=str(evaluator.version),
            judge_model=answer.judge_model,
            cost=answer.cost,
            retryable=answer.retryable,
            rule_id=rule_id,
        )
        return Scoring(self._rows.row(scope, run.task, new, run.mark), run.trace_ids)


def _digest(trajectory: Trajectory) -> str:
    unpriced = [replace(step, cost=None) for step in trajectory.steps]
    same_for_each_trace = replace(trajectory, trace_id="", cost=None, steps=unpriced)
    return hashlib.sha256(json.encode(same_for_each_trace, enc_hook=repr)).hexdigest()


def _within(task: Task, result: Result) -> Result:
    """On a span of the task, and in that span's trace. Where it names none, it is on the root."""
    traces = sorted(task.traces, key=lambda trace: trace.trace_id != result.trace_id)
    home = next((trace.trace_id for trace in traces if result.span_id in span_ids([trace])), "")
    known = span_ids(task.traces) if result.cited else ()
    cited = [span_id for span_id in result.cited if span_id in known]
    return replace(result, trace_id=home, span_id=result.span_id if home else "", cited=cited)
