"""Routes for a project's capture policy and its capture report."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from butfor.server.api.inputs import Body
from butfor.server.api.reading import only_reads
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs, require_whole_project
from butfor.server.api.services import OwnScope, Served, Services
from butfor.server.capture.budgets import BudgetUse
from butfor.server.capture.policy import Policy
from butfor.server.capture.report import CaptureReport
from butfor.server.capture.rules import warnings_about
from butfor.server.capture.service import try_out
from butfor.server.capture.versions import PolicyVersion
from butfor.server.investigation.errors import NotFoundError
from butfor.server.model.run import Page
from butfor.server.model.scope import Scope

router = APIRouter()

MAX_TRIED_CHARACTERS = 100_000


class SavedPolicy(BaseModel):
    version: int  # 0 until one is saved
    policy: Policy
    saved_at: datetime | None
    saved_by: str | None


class PolicyInForce(SavedPolicy):
    warnings: list[str]
    budgets: list[BudgetUse]
    kept_actions: int  # whose real values are kept, encrypted, for a reconciler


class PolicyTrial(Body):
    policy: Policy
    text: str = Field("", max_length=MAX_TRIED_CHARACTERS)


@dataclass(frozen=True, slots=True)
class TriedPolicy:
    text: str
    found: list[str]
    warnings: list[str]


def _saved(one: PolicyVersion) -> SavedPolicy:
    return SavedPolicy(version=one.version, policy=one.policy, saved_at=one.saved_at, saved_by=one.saved_by)


def _in_force(scope: Scope, services: Services) -> Response:
    latest = services.capture.versions.all(scope)[-1]
    reply = PolicyInForce(
        **dict(_saved(latest)),
        warnings=warnings_about(latest.policy),
        budgets=services.capture.budget_use(scope),
        kept_actions=services.capture.kept.count(scope),
    )
    return JsonReply(reply.model_dump())


@router.get("/capture/policy", response_model=PolicyInForce, dependencies=needs("traces", "content"))
def get_capture_policy(scope: OwnScope, services: Served) -> Response:
    """What the project lets into its record, and how much of each budget is used."""
    require_whole_project(scope)
    return _in_force(scope, services)


@router.put("/capture/policy", response_model=PolicyInForce, dependencies=needs("govern"))
def put_capture_policy(
    policy: Policy, scope: OwnScope, services: Served, replaces: Annotated[int | None, Query(ge=0)] = None
) -> Response:
    """Replace the policy, for all that arrives from now on. 409 if `replaces` is not the version in force."""
    services.capture.versions.save(scope, policy, replaces)
    services.stores.writer.drain()  # nothing is written under the old policy after the reply
    return _in_force(scope, services)


@router.get(
    "/capture/policy/versions", response_model=Page[SavedPolicy], dependencies=needs("traces", "content")
)
def list_capture_policies(scope: OwnScope, services: Served) -> Response:
    """Every saved policy, newest first. A changed span names its own in `butfor.capture.policy`."""
    require_whole_project(scope)
    saved = services.capture.versions.all(scope)[:0:-1]
    return JsonReply(Page([_saved(one).model_dump() for one in saved]))


@router.post("/capture/trials", response_model=TriedPolicy, dependencies=needs("govern"))
@only_reads
def try_capture_policy(trial: PolicyTrial) -> Response:
    """Check a policy without saving it, and see what it finds in a text. The pseudonyms are examples."""
    text, found = try_out(trial.policy, trial.text)
    return JsonReply(TriedPolicy(text, found, warnings_about(trial.policy)))


@router.delete("/capture/budgets", status_code=204, dependencies=needs("govern"))
def reset_capture_budget(name: str, scope: OwnScope, services: Served) -> None:
    """Forget which values a budget has let in, so that the next ones fill it."""
    if name not in (budget.name for budget in services.capture.budget_use(scope)):
        raise NotFoundError(f"The policy has no budget {name}.")
    services.capture.budgets.clear(scope, name)


@router.get("/capture/report", response_model=CaptureReport, dependencies=needs("traces", "content"))
def get_capture_report(scope: OwnScope, services: Served) -> Response:
    """For each instrumentation library, which attributes arrive and which hold personal data or secrets."""
    require_whole_project(scope)
    return JsonReply(services.capture.report(scope))


@router.delete("/capture/report", status_code=204, dependencies=needs("govern"))
def reset_capture_report(scope: OwnScope, services: Served) -> None:
    """Start the report afresh, as after a change to the instrumentation."""
    services.capture.restart_report(scope)
