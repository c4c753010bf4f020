"""Routes for alerts, their rules and mutes."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field, StringConstraints

from butfor.server.alerts.conditions import DAY_SECONDS, AlertCondition
from butfor.server.alerts.model import Alert, AlertList, AlertPreview, AlertRule, AlertState, Mute
from butfor.server.api.inputs import Body, HexId, RuleName
from butfor.server.api.logged import note_made
from butfor.server.api.paging import Limit
from butfor.server.api.reading import only_reads
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import WholeProject, needs
from butfor.server.api.services import Scoped, Served
from butfor.server.model.metrics import Split
from butfor.server.model.run import Page

router = APIRouter()

States = Annotated[list[AlertState], Query(default_factory=list)]
DestinationNames = Annotated[list[Annotated[str, StringConstraints(max_length=100)]], Field(max_length=50)]
GroupSeconds = Annotated[int, Field(ge=0, le=3600, description="How long a first notice waits for more.")]
ClearSeconds = Annotated[
    int, Field(ge=0, le=DAY_SECONDS, description="How long a cause must be gone before its alert resolves.")
]
LabelValue = Annotated[str, StringConstraints(max_length=1000)]

_TO_READ = needs("traces", "evidence")
# A filter can ask about content, and an alert would give the answer away.
_TO_WRITE = needs("configure", "content", "evidence")


class NewAlertRule(Body):
    """It raises no alert for what happened before it was made."""

    condition: AlertCondition
    name: RuleName = ""
    destinations: DestinationNames = Field([])
    group_seconds: GroupSeconds = 60
    clear_seconds: ClearSeconds = 300


class AlertRuleChange(Body):
    """What is left out stays. A condition replaces the whole of the last."""

    condition: AlertCondition | None = None
    name: RuleName | None = None
    destinations: DestinationNames | None = None
    group_seconds: GroupSeconds | None = None
    clear_seconds: ClearSeconds | None = None
    paused: bool | None = None


class AlertPreviewRequest(Body):
    condition: AlertCondition
    days: Annotated[int, Field(ge=1, le=31)] = 7
    clear_seconds: ClearSeconds = 300


class NewMute(Body):
    """It covers the alerts of that rule which have all those labels. With neither, it covers all."""

    until: datetime
    rule_id: HexId | None = None
    labels: dict[Split | Literal["incident"], LabelValue] = Field({})
    reason: Annotated[str, StringConstraints(strip_whitespace=True, max_length=500)] = ""


@router.get("/alerts", response_model=AlertList, dependencies=_TO_READ)
def list_alerts(
    state: States, scope: WholeProject, services: Served, cursor: str | None = None, limit: Limit = 50
) -> Response:
    """Newest first."""
    return JsonReply(services.alerts.board.page(scope, state, cursor, limit))


@router.get("/alerts/{alert_id}", response_model=Alert, dependencies=_TO_READ)
def get_alert(alert_id: HexId, scope: WholeProject, services: Served) -> Response:
    return JsonReply(services.alerts.board.get(scope, alert_id))


@router.post("/alerts/{alert_id}/resolve", response_model=Alert, dependencies=needs("judge", "evidence"))
def resolve_alert(alert_id: HexId, scope: Scoped, services: Served) -> Response:
    """One about runs or about silence. Its incident is resolved with it."""
    return JsonReply(services.alerts.board.resolve(scope, alert_id))


@router.get("/alert-rules", response_model=Page[AlertRule], dependencies=_TO_READ)
def list_alert_rules(scope: WholeProject, services: Served) -> Response:
    """Oldest first."""
    return JsonReply(Page(services.alerts.rules.all(scope)))


@router.post("/alert-rules", response_model=AlertRule, status_code=201, dependencies=_TO_WRITE)
def create_alert_rule(new: NewAlertRule, request: Request, scope: Scoped, services: Served) -> Response:
    rule = services.alerts.rules.create(scope, new.condition, new.model_dump(exclude={"condition"}))
    note_made(request, rule.id)
    return JsonReply(rule, 201)


@router.post("/alert-rules/preview", response_model=AlertPreview, dependencies=_TO_WRITE)
@only_reads
def preview_alert_rule(asked: AlertPreviewRequest, scope: Scoped, services: Served) -> Response:
    """The alerts that the condition would have raised in the last days. Nothing is stored or sent."""
    return JsonReply(services.alerts.rules.preview(scope, asked.condition, asked.days, asked.clear_seconds))


@router.get("/alert-rules/{rule_id}", response_model=AlertRule, dependencies=_TO_READ)
def get_alert_rule(rule_id: HexId, scope: WholeProject, services: Served) -> Response:
    return JsonReply(services.alerts.rules.get(scope, rule_id))


@router.patch("/alert-rules/{rule_id}", response_model=AlertRule, dependencies=_TO_WRITE)
def change_alert_rule(rule_id: HexId, change: AlertRuleChange, scope: Scoped, services: Served) -> Response:
    """Pausing resolves its alerts, and what happens meanwhile raises none."""
    given = {"is_paused" if name == "paused" else name: value for name, value in change}
    values = {name: value for name, value in given.items() if value is not None}
    return JsonReply(services.alerts.rules.change(scope, rule_id, values))


@router.delete("/alert-rules/{rule_id}", status_code=204, dependencies=needs("configure"))
def delete_alert_rule(rule_id: HexId, scope: Scoped, services: Served) -> None:
    """Its alerts are resolved, and stay on the list."""
    services.alerts.rules.remove(scope, rule_id)


@router.get("/alert-mutes", response_model=Page[Mute], dependencies=_TO_READ)
def list_mutes(scope: WholeProject, services: Served) -> Response:
    return JsonReply(Page(services.alerts.mutes.all(scope)))


@router.post("/alert-mutes", response_model=Mute, status_code=201, dependencies=needs("configure"))
def create_mute(new: NewMute, request: Request, scope: Scoped, services: Served) -> Response:
    labels = {str(name): value for name, value in new.labels.items()}
    mute = services.alerts.mutes.add(scope, new.rule_id, labels, new.until, new.reason)
    note_made(request, mute.id)
    return JsonReply(mute, 201)


@router.delete("/alert-mutes/{mute_id}", status_code=204, dependencies=needs("configure"))
def end_mute(mute_id: HexId, scope: Scoped, services: Served) -> None:
    """What still fires is told."""
    services.alerts.mutes.end(scope, mute_id)
