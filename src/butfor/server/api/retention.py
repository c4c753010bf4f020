"""Routes for how long each class of data is kept, and for legal holds."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field, StringConstraints

from butfor.redaction import redact_text
from butfor.server.api.inputs import Body
from butfor.server.api.logged import note_made
from butfor.server.api.paging import Limit, page_by_id
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import OwnScope, Served, Services
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.model.run import Page
from butfor.server.model.scope import Scope
from butfor.server.model.time import moment
from butfor.server.privacy import holds
from butfor.server.privacy.holds import HoldKind
from butfor.server.privacy.retention import Periods
from butfor.server.privacy.thinning import Tally

router = APIRouter()

MAX_DAYS = 36_500

HoldState = Literal["active", "released"]
Days = Annotated[float, Field(gt=0, le=MAX_DAYS, strict=True)]
AskedDays = Annotated[float | None, Query(gt=0, le=MAX_DAYS)]
Target = Annotated[str, StringConstraints(min_length=1, max_length=512)]


class RetentionRequest(Body):
    """Days from arrival. A class that is null or left out is kept for good."""

    content_days: Days | None = None
    traces_days: Days | None = None
    evidence_days: Days | None = None
    metrics_days: Days | None = None


class HoldRequest(Body):
    """With one of the three ids. A trace stands for the task that it belongs to."""

    task_id: Target | None = None
    trace_id: Target | None = None
    incident_id: Target | None = None
    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]


@dataclass(frozen=True, slots=True)
class Retention:
    content_days: float | None
    traces_days: float | None
    evidence_days: float | None
    metrics_days: float | None
    next_sweep_at: datetime | None  # in the past while it runs
    last_sweep_at: datetime | None
    last_sweep: Tally | None
    obstacle: str | None  # why the last attempt failed; the job tries again


@dataclass(frozen=True, slots=True)
class RetentionPreview:
    expires: Tally
    is_partial: bool  # there is more than could be counted in 20 seconds


@dataclass(frozen=True, slots=True)
class Hold:
    id: str
    state: HoldState
    kind: HoldKind
    target: str
    reason: str
    traces: int
    trace_id: str | None  # one of those that it holds
    placed_at: datetime
    placed_by: str
    placed_by_name: str
    released_at: datetime | None
    released_by: str | None
    released_by_name: str | None


def _retention(services: Services, scope: Scope) -> Response:
    setting = services.privacy.retention.setting(scope)
    view = Retention(
        **asdict(setting.periods),
        next_sweep_at=moment(setting.due_ns) if setting.due_ns else None,
        last_sweep_at=moment(setting.swept_ns) if setting.swept_ns else None,
        last_sweep=setting.swept,
        obstacle=services.privacy.retention.obstacles.of(scope.project) if setting.due_ns else None,
    )
    return JsonReply(view)


@router.get("/retention", response_model=Retention, dependencies=needs("audit"))
def get_retention(scope: OwnScope, services: Served) -> Response:
    """How long each class of data is kept, and what the last sweep removed."""
    return _retention(services, scope)


@router.put("/retention", response_model=Retention, dependencies=needs("govern"))
def put_retention(asked: RetentionRequest, scope: OwnScope, services: Served) -> Response:
    """Replaces all four periods. A sweep begins at once, and what it removes cannot be brought back."""
    services.privacy.retention.set(scope, Periods(**asked.model_dump()))
    return _retention(services, scope)


@router.get("/retention/preview", response_model=RetentionPreview, dependencies=needs("audit"))
def preview_retention(
    scope: OwnScope,
    services: Served,
    content_days: AskedDays = None,
    traces_days: AskedDays = None,
    evidence_days: AskedDays = None,
    metrics_days: AskedDays = None,
) -> Response:
    """What these periods would remove now. Nothing changes."""
    periods = Periods(content_days, traces_days, evidence_days, metrics_days)
    forecast = services.privacy.retention.preview(scope, periods)
    return JsonReply(RetentionPreview(forecast.tally, forecast.is_partial))


def _state(hold: holds.Hold) -> HoldState:
    return "released" if hold.released_ns else "active"


def _holds(services: Services, scope: Scope, found: list[holds.Hold]) -> list[Hold]:
    names, traces = services.access.log_search.names(scope.project), services.privacy.holds.traces(scope)
    return [
        Hold(
            id=one.id,
            state=_state(one),
            kind=one.kind,
            target=one.target,
            reason=one.reason,
            traces=len(traces.get(one.id, ())),
            trace_id=min(traces.get(one.id, ()), default=None),
            placed_at=moment(one.placed_ns),
            placed_by=one.placed_by,
            placed_by_name=names.get(one.placed_by, one.placed_by),
            released_at=moment(one.released_ns) if one.released_ns else None,
            released_by=one.released_by,
            released_by_name=one.released_by and names.get(one.released_by, one.released_by),
        )
        for one in found
    ]


@router.get("/holds", response_model=Page[Hold], dependencies=needs("audit"))
def list_holds(
    scope: OwnScope,
    services: Served,
    state: HoldState | None = None,
    cursor: str | None = None,
    limit: Limit = 100,
) -> Response:
    """Newest first."""
    every = services.privacy.holds.newest_first(scope)
    page = page_by_id(every, lambda hold: state in (None, _state(hold)), cursor, limit)
    return JsonReply(Page(_holds(services, scope, page.items), page.next_cursor))


@router.post("/holds", response_model=Hold, status_code=201, dependencies=needs("govern"))
def place_hold(asked: HoldRequest, request: Request, scope: OwnScope, services: Served) -> Response:
    """From when this answers, nothing of the task or of the incident's tasks expires or is erased."""
    given: dict[HoldKind, str | None] = {
        "task": asked.task_id,
        "trace": asked.trace_id and asked.trace_id.lower(),
        "incident": asked.incident_id and asked.incident_id.lower(),
    }
    named = [(kind, target) for kind, target in given.items() if target]
    if len(named) != 1:
        raise BadQuestionError("Give one of task_id, trace_id and incident_id.")
    hold = services.privacy.holds.place(scope, *named[0], redact_text(asked.reason))
    note_made(request, hold.id)
    return JsonReply(_holds(services, scope, [hold])[0], 201)


@router.delete("/holds/{hold_id}", status_code=204, dependencies=needs("govern"))
def release_hold(hold_id: str, scope: OwnScope, services: Served) -> None:
    """What it kept from an erasure or from expiry is removed now. The hold stays in the list."""
    services.privacy.release(scope, services.privacy.holds.get(scope, hold_id).id)
