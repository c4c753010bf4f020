"""Routes for scores."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal, Self

from fastapi import APIRouter, Depends, Query, Response
from pydantic import Field, StringConstraints, field_validator, model_validator

from butfor.evaluators.result import Outcome, Result, Target
from butfor.server.api.downloads import RowFormat, gives_file, rows_file
from butfor.server.api.inputs import AnyName, Body, HexId
from butfor.server.api.paging import Items, Limit
from butfor.server.api.reading import only_reads
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import Scoped, Served
from butfor.server.evaluation.scores.model import Among, NewScore, Score, ScoreQuestion, ScoreSummary, Source
from butfor.server.evaluation.scores.names import EvaluatorName, References, SentId
from butfor.server.evaluation.scores.service import Repetition, RunScores
from butfor.server.evaluation.scores.store import Grouping
from butfor.server.model.run import Page

router = APIRouter()

MAX_SCORES_A_REQUEST = 1000
MAX_VALUE = 1e15

Short = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)]
Long = Annotated[str, StringConstraints(max_length=20_000)]
Identifier = Annotated[str, StringConstraints(pattern=r"^[0-9A-Za-z_.:/+=@#-]*$", max_length=200)]


class GivenScore(Body):
    """With no span it is on the trace's root. With no outcome, a value or a label makes it `scored`."""

    trace_id: SentId
    evaluator: EvaluatorName
    outcome: Outcome | None = Field(None, examples=["pass"])
    span_id: SentId | None = None
    target: Target | None = Field(None, description="Default: `step` with a span, and else `trajectory`.")
    value: float | None = Field(None, ge=-MAX_VALUE, le=MAX_VALUE, allow_inf_nan=False)
    label: Short | None = None
    reason: Long = ""
    cited: list[SentId] = Field(default_factory=list, max_length=1000, examples=[[]])
    source: Literal["function", "person"] = "function"
    evaluator_version: Identifier = Field("", examples=["1"])
    rubric: Long | None = None
    judge_model: Identifier | None = Field(None, examples=["gpt-4o-mini"])

    @field_validator("label")
    @classmethod
    def _none_if_blank(cls, label: str | None) -> str | None:
        return label or None

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        is_measured = self.value is not None or self.label is not None
        if self.outcome == "unscored" and is_measured:
            raise ValueError("what could not be scored has no value and no label")
        if self.outcome in (None, "scored") and not is_measured:
            raise ValueError("a score needs a value, a label, or the outcome pass, fail or unscored")
        if self.target == "step" and not self.span_id:
            raise ValueError("the score of a step needs its span_id")
        return self

    def new(self) -> NewScore:
        result = Result(
            outcome=self.outcome or "scored",
            reason=self.reason,
            value=self.value,
            label=self.label,
            target=self.target or ("step" if self.span_id else "trajectory"),
            trace_id=self.trace_id,
            span_id=self.span_id or "",
            cited=self.cited,
        )
        return NewScore(
            self.evaluator, self.source, result, self.evaluator_version, self.rubric, self.judge_model
        )


class GivenScores(Body):
    scores: list[GivenScore] = Field(min_length=1, max_length=MAX_SCORES_A_REQUEST)


class ChosenEvaluators(Body):
    evaluators: References


@dataclass(slots=True)
class Retried:
    queued: int


async def _question(
    evaluator: AnyName = None,
    evaluator_version: AnyName = None,
    source: Source | None = None,
    outcome: Outcome | None = None,
    release: AnyName = None,
    rule_id: AnyName = None,
    trace_id: AnyName = None,
    since: datetime | None = None,
    until: datetime | None = None,
    among: Among = "standing",
) -> ScoreQuestion:
    return ScoreQuestion(
        evaluator=evaluator,
        evaluator_version=evaluator_version,
        source=source,
        outcome=outcome,
        release=release,
        rule_id=rule_id,
        trace_ids=(trace_id.lower(),) if trace_id else None,
        since=since,
        until=until,
        among=among,
    )


Asked = Annotated[ScoreQuestion, Depends(_question)]


@router.post("/scores", response_model=Items[Score], status_code=201, dependencies=needs("judge", "evidence"))
def add_scores(given: GivenScores, scope: Scoped, services: Served) -> Response:
    """Store all of them or none. Each takes the place of its evaluator's earlier score of the run or step."""
    return JsonReply(Items(services.evaluation.scores.add(scope, [one.new() for one in given.scores])), 201)


@router.get("/scores", response_model=Page[Score], dependencies=needs("traces", "evidence"))
def list_scores(
    question: Asked, scope: Scoped, services: Served, cursor: str | None = None, limit: Limit = 50
) -> Response:
    """Newest first. `among=versions` adds the latest of each other version, and `all` the replaced too."""
    return JsonReply(services.evaluation.scores.store.page(scope, question, cursor, limit))


@router.get("/scores/summary", response_model=Page[ScoreSummary], dependencies=needs("traces", "evidence"))
def summarise_scores(
    question: Asked,
    scope: Scoped,
    services: Served,
    by: Annotated[list[Grouping], Query(default_factory=list)],
) -> Response:
    """For each evaluator. By version, each version's latest score of a run counts."""
    return JsonReply(Page(services.evaluation.scores.store.summary(scope, question, by)))


@router.get(
    "/scores/export", dependencies=needs("traces", "evidence", "export"), **gives_file("csv", "jsonl")
)
def export_scores(question: Asked, scope: Scoped, services: Served, format: RowFormat = "csv") -> Response:
    """Every score that matches."""
    pages = services.evaluation.scores.store.pages(scope, question)
    return rows_file(pages, Score, "scores", format)


@router.post("/scores/retry", response_model=Retried, dependencies=needs("judge", "content", "evidence"))
def retry_scores(question: Asked, scope: Scoped, services: Served) -> Response:
    """Ask the judges again about what matches and could not be scored for a cause that may have passed."""
    return JsonReply(Retried(services.evaluation.scores.retry(scope, question)))


@router.post(
    "/scores/{score_id}/repeat", response_model=Repetition, dependencies=needs("judge", "content", "evidence")
)
@only_reads
async def repeat_score(score_id: HexId, scope: Scoped, services: Served) -> Response:
    """Run the same version on the same run, and say whether it agrees. Nothing is stored."""
    evaluation = services.evaluation
    return JsonReply(await evaluation.judges.apart(lambda: evaluation.scores.repeat(scope, score_id)))


@router.get("/traces/{trace_id}/scores", response_model=RunScores, dependencies=needs("traces", "evidence"))
def get_run_scores(trace_id: HexId, scope: Scoped, services: Served) -> Response:
    """Every score of the run's task, and what the run's own telemetry claims."""
    return JsonReply(services.evaluation.scores.of_run(scope, trace_id))


@router.post(
    "/traces/{trace_id}/scores",
    response_model=Items[Score],
    status_code=201,
    dependencies=needs("judge", "content", "evidence"),
)
async def evaluate_run(
    trace_id: HexId, chosen: ChosenEvaluators, scope: Scoped, services: Served
) -> Response:
    """Run saved evaluators now, and store their scores."""
    scores, judges = services.evaluation.scores, services.evaluation.judges
    return JsonReply(
        Items(await judges.apart(lambda: scores.evaluate(scope, trace_id, chosen.evaluators))), 201
    )
