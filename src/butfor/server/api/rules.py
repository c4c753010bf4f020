"""Routes for the rules that run evaluators."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Request, Response
from pydantic import Field, StringConstraints

from butfor.server.api.inputs import Body, HexId, RuleName
from butfor.server.api.logged import note_made
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import WholeProject, needs
from butfor.server.api.services import Scoped, Served
from butfor.server.evaluation.scores.names import References
from butfor.server.evaluation.scores.rules import ChosenState, Rule, RuleKind
from butfor.server.model.run import Page

router = APIRouter()

RunFilter = Annotated[str, StringConstraints(strip_whitespace=True), Field(examples=["spans > 0"])]
Rate = Annotated[float, Field(gt=0, le=1, description="The share of the matching runs.", examples=[0.5])]


class NewRule(Body):
    """A live rule takes the runs that arrive from now on. A history ends now unless `until` is given."""

    evaluators: References
    kind: RuleKind = "live"
    name: RuleName = ""
    filter: RunFilter = ""
    rate: Rate = 1
    since: datetime | None = None
    until: datetime | None = None


class RuleChange(Body):
    """What is left out stays. Of a history, only the name and the state can change."""

    state: ChosenState | None = None
    name: RuleName | None = None
    evaluators: References | None = None
    filter: RunFilter | None = None
    rate: Rate | None = None


@router.get("/evaluation-rules", response_model=Page[Rule], dependencies=needs("traces", "evidence"))
def list_evaluation_rules(scope: WholeProject, services: Served) -> Response:
    """Newest first."""
    return JsonReply(Page(services.evaluation.scores.rules.all(scope)))


@router.post(
    "/evaluation-rules",
    response_model=Rule,
    status_code=201,
    dependencies=needs("configure", "content", "evidence"),
)
def create_evaluation_rule(new: NewRule, request: Request, scope: Scoped, services: Served) -> Response:
    rule = services.evaluation.scores.rules.create(scope, **new.model_dump())
    note_made(request, rule.id)
    return JsonReply(rule, 201)


@router.get("/evaluation-rules/{rule_id}", response_model=Rule, dependencies=needs("traces", "evidence"))
def get_evaluation_rule(rule_id: HexId, scope: WholeProject, services: Served) -> Response:
    return JsonReply(services.evaluation.scores.rules.get(scope, rule_id))


@router.patch(
    "/evaluation-rules/{rule_id}", response_model=Rule, dependencies=needs("configure", "content", "evidence")
)
def change_evaluation_rule(rule_id: HexId, change: RuleChange, scope: Scoped, services: Served) -> Response:
    """A rule that is resumed goes on where it stopped. One that is cancelled cannot be resumed."""
    values = change.model_dump(exclude_none=True)
    return JsonReply(services.evaluation.scores.rules.change(scope, rule_id, values))


@router.delete("/evaluation-rules/{rule_id}", status_code=204, dependencies=needs("configure"))
def delete_evaluation_rule(rule_id: HexId, scope: Scoped, services: Served) -> None:
    """Its scores stay."""
    services.evaluation.scores.rules.remove(scope, rule_id)
