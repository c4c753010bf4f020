"""Routes for experiments. The user's own process runs the cases and sends each result."""

from typing import Annotated, Any, Self

from fastapi import APIRouter, Query, Request, Response
from pydantic import ConfigDict, Field, StringConstraints, model_validator

from butfor.contract.jsontext import nests_too_deep
from butfor.evaluators.result import Outcome
from butfor.experiments.comparison import ExperimentComparison
from butfor.experiments.results import MAX_CASES, MAX_REPEATS, ExperimentSetup, Trial, Verdict
from butfor.server.api.inputs import Body, HexId
from butfor.server.api.logged import note_made
from butfor.server.api.paging import Limit
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import Scoped, Served
from butfor.server.evaluation.experiments.service import ExperimentResults, ExperimentSummary
from butfor.server.model.run import Page

router = APIRouter()

Name = Annotated[str, StringConstraints(max_length=500)]
Words = Annotated[str, StringConstraints(max_length=2**20)]
Digest = Annotated[str, StringConstraints(pattern="^[0-9a-f]{0,64}$"), Field(examples=["9f2c41d07be3a655"])]
Amount = Annotated[float, Field(ge=0, le=1e12)]


class _Body(Body):
    model_config = ConfigDict(allow_inf_nan=False)


class NewExperiment(_Body):
    name: Annotated[Name, Field(min_length=1)]
    cases: int = Field(ge=1, le=MAX_CASES)
    repeats: int = Field(1, ge=1, le=MAX_REPEATS)
    release: Name = ""
    entry: Name = ""
    dataset: Name = ""
    dataset_version: int | None = Field(None, ge=0, le=2**31)
    fingerprint: Digest = ""
    prompts: list[Name] = Field(default_factory=list, max_length=100)


class NewCriterionResult(_Body):
    name: Words
    outcome: Outcome
    reason: Words = ""
    value: float | None = Field(None, ge=-1e100, le=1e100)
    label: Words | None = None
    span_id: Digest = ""
    version: Name = ""
    judge_model: Name | None = None


class NewExperimentTrial(_Body):
    case_id: Annotated[Words, Field(min_length=1)]
    position: int = Field(ge=0, examples=[0])
    outcome: Verdict
    repeat: int = Field(0, ge=0, examples=[0])
    case_digest: Digest = ""
    reason: Words = ""
    criteria: list[NewCriterionResult] = Field(default_factory=list, max_length=1000)
    notes: list[Words] = Field(default_factory=list, max_length=1000)
    release: Name = ""
    cost: Amount | None = None
    duration_ms: Amount | None = None
    source_trace_id: HexId | None = None
    input: Any = None
    expected: Any = None
    output: Any = None
    trajectory: dict[str, Any] | None = None
    prompts: list[Name] = Field(default_factory=list, max_length=100)

    @model_validator(mode="after")
    def _is_shallow(self) -> Self:
        if nests_too_deep([self.input, self.expected, self.output, self.trajectory]):
            raise ValueError("the content nests too deeply")
        return self


class NewExperimentTrials(_Body):
    trials: list[NewExperimentTrial] = Field(max_length=1000)


@router.post(
    "/experiments", response_model=ExperimentSummary, status_code=201, dependencies=needs("judge", "content")
)
def create_experiment(new: NewExperiment, request: Request, scope: Scoped, services: Served) -> Response:
    """Your own process runs the cases, and then sends their trials."""
    made = services.evaluation.experiments.create(scope, ExperimentSetup(**new.model_dump()))
    note_made(request, made.id)
    return JsonReply(made, 201)


@router.get("/experiments", response_model=Page[ExperimentSummary], dependencies=needs("content"))
def list_experiments(
    scope: Scoped,
    services: Served,
    name: str | None = None,
    dataset: str | None = None,
    cursor: str | None = None,
    limit: Limit = 50,
) -> Response:
    """Newest first."""
    return JsonReply(services.evaluation.experiments.page(scope, name, dataset, cursor, limit))


@router.get("/experiments/{experiment_id}", response_model=ExperimentSummary, dependencies=needs("content"))
def get_experiment(experiment_id: HexId, scope: Scoped, services: Served) -> Response:
    return JsonReply(services.evaluation.experiments.get(scope, experiment_id))


@router.delete("/experiments/{experiment_id}", status_code=204, dependencies=needs("judge", "content"))
def delete_experiment(experiment_id: HexId, scope: Scoped, services: Served) -> None:
    services.evaluation.experiments.remove(scope, experiment_id)


@router.post("/experiments/{experiment_id}/trials", status_code=204, dependencies=needs("judge", "content"))
def add_trials(experiment_id: HexId, new: NewExperimentTrials, scope: Scoped, services: Served) -> None:
    """Sending a trial again changes nothing, unless it could not be scored before."""
    trials = [Trial.from_json(trial.model_dump()) for trial in new.trials]
    services.evaluation.experiments.add_trials(scope, experiment_id, trials)


@router.get("/experiments/{experiment_id}/trials", response_model=Page[Trial], dependencies=needs("content"))
def list_trials(
    experiment_id: HexId,
    scope: Scoped,
    services: Served,
    position: Annotated[int | None, Query(ge=0, le=MAX_CASES)] = None,
    brief: Annotated[bool, Query(description="Leave out input, expected, output and trajectory.")] = False,
    cursor: str | None = None,
    limit: Limit = 50,
) -> Response:
    """Each run of each case, or of the case at `position`."""
    experiments = services.evaluation.experiments
    return JsonReply(experiments.trials(scope, experiment_id, position, not brief, cursor, limit))


@router.get(
    "/experiments/{experiment_id}/results", response_model=ExperimentResults, dependencies=needs("content")
)
def get_experiment_results(experiment_id: HexId, scope: Scoped, services: Served) -> Response:
    """Each case over its repeats, and each criterion over the cases."""
    return JsonReply(services.evaluation.experiments.results(scope, experiment_id))


@router.get(
    "/experiments/{experiment_id}/comparison",
    response_model=ExperimentComparison,
    dependencies=needs("content"),
)
def compare_experiments(
    experiment_id: HexId, baseline_id: HexId, scope: Scoped, services: Served
) -> Response:
    """This experiment, as the candidate, against another."""
    return JsonReply(services.evaluation.experiments.compare(scope, baseline_id, experiment_id))
