"""Routes for evaluators and their versions."""

import json
from typing import Annotated, Any, Self

from fastapi import APIRouter, Query, Response
from msgspec import ValidationError, convert
from pydantic import Field, StringConstraints, model_validator

from butfor.evaluators.trajectory import Trajectory
from butfor.server.api.inputs import Body
from butfor.server.api.reading import only_reads
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import Scoped, Served
from butfor.server.evaluation.scores.evaluators import MAX_VERSION_DIGITS, Evaluator
from butfor.server.evaluation.scores.names import MAX_DESCRIPTION, EvaluatorName, Reference, SentId
from butfor.server.evaluation.scores.service import Trial
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.model.run import Page

router = APIRouter()

_EXAMPLE = {"type": "no_error"}


class GivenEvaluator(Body):
    """With no description, the one that it has stays."""

    spec: dict[str, Any] = Field(examples=[_EXAMPLE])
    description: (
        Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_DESCRIPTION)] | None
    ) = None


class EvaluatorChange(Body):
    archived: bool


class NewEvaluatorTrial(Body):
    """A saved evaluator's name or a spec, on a stored run or on a `trajectory`."""

    evaluator: Reference | dict[str, Any] = Field(examples=[_EXAMPLE])
    trace_id: SentId | None = None
    trajectory: dict[str, Any] | None = None
    expected: Any = None

    @model_validator(mode="after")
    def _names_one_run(self) -> Self:
        if (self.trace_id is None) == (self.trajectory is None):
            raise ValueError("give either a trace_id or a trajectory")
        return self


@router.get("/evaluators", response_model=Page[Evaluator], dependencies=needs("traces"))
def list_evaluators(scope: Scoped, services: Served, archived: bool = False) -> Response:
    """The latest version of each. With `archived`, those too."""
    return JsonReply(Page(services.evaluation.scores.evaluators.all(scope, archived)))


@router.get("/evaluators/{name}", response_model=Evaluator, dependencies=needs("traces"))
def get_evaluator(
    name: str,
    scope: Scoped,
    services: Served,
    version: Annotated[int | None, Query(ge=1, lt=10**MAX_VERSION_DIGITS)] = None,
) -> Response:
    return JsonReply(services.evaluation.scores.evaluators.get(scope, name, version))


@router.get("/evaluators/{name}/versions", response_model=Page[Evaluator], dependencies=needs("traces"))
def list_evaluator_versions(name: str, scope: Scoped, services: Served) -> Response:
    """Newest first."""
    return JsonReply(Page(services.evaluation.scores.evaluators.versions(scope, name)))


@router.put("/evaluators/{name}", response_model=Evaluator, dependencies=needs("configure", "content"))
def save_evaluator(name: EvaluatorName, given: GivenEvaluator, scope: Scoped, services: Served) -> Response:
    """A spec that differs from the latest version's makes a new version."""
    return JsonReply(services.evaluation.scores.save_evaluator(scope, name, given.spec, given.description))


@router.patch("/evaluators/{name}", response_model=Evaluator, dependencies=needs("configure"))
def archive_evaluator(name: str, change: EvaluatorChange, scope: Scoped, services: Served) -> Response:
    """Its versions and its scores stay."""
    return JsonReply(services.evaluation.scores.archive_evaluator(scope, name, change.archived))


def _well_formed(value: Any) -> Any:
    """A text that was cut inside a character could not be quoted in the reply."""
    return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


def _trajectory(given: dict[str, Any]) -> Trajectory:
    try:
        return convert(_well_formed(given), Trajectory)
    except ValidationError as error:
        raise BadQuestionError(f"That is not a trajectory: {error}.") from None


@router.post("/evaluators/try", response_model=Trial, dependencies=needs("judge", "content", "evidence"))
@only_reads
async def try_evaluator(new: NewEvaluatorTrial, scope: Scoped, services: Served) -> Response:
    """No score is stored. What a judge spends is counted."""

    def trial() -> Trial:
        run = _trajectory(new.trajectory or {}) if new.trace_id is None else new.trace_id
        return services.evaluation.scores.try_out(scope, new.evaluator, run, _well_formed(new.expected))

    return JsonReply(await services.evaluation.judges.apart(trial))
