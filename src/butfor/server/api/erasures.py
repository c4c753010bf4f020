"""Routes for erasing a person. No reply and no record holds the person's identifiers."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Template
from pydantic import AfterValidator, ConfigDict, Field, StringConstraints

from butfor.redaction import redact_text
from butfor.server.analysis.report.templates import template
from butfor.server.analysis.wording import counted
from butfor.server.api.downloads import gives_file, saved_as
from butfor.server.api.inputs import Body
from butfor.server.api.logged import note_made
from butfor.server.api.paging import Limit, NumberCursor
from butfor.server.api.reading import only_reads
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import OwnScope, Served, Services
from butfor.server.model.run import Page
from butfor.server.model.scope import Scope
from butfor.server.model.time import moment
from butfor.server.privacy import eraser, erasures
from butfor.server.privacy.erasures import Amounts, Step
from butfor.server.privacy.masking import length_of

router = APIRouter()

MAX_IDENTIFIERS = 20


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is blank")
    return text


def _long_enough(text: str) -> str:
    if length_of(text) < 3:
        raise ValueError("it must have at least 3 characters")
    return text


UserId = Annotated[str, StringConstraints(min_length=1, max_length=512), AfterValidator(_not_blank)]
Identifier = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=256), AfterValidator(_long_enough)
]


class PersonRequest(Body):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    user_id: UserId
    identifiers: list[Identifier] = Field([], max_length=MAX_IDENTIFIERS)
    tenant: Annotated[str, StringConstraints(min_length=1, max_length=512)] | None = None

    def asked(self) -> eraser.Request:
        return eraser.Request(self.user_id, self.identifiers, self.tenant or "")


class ErasureRequest(PersonRequest):
    reference: Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)] | None = None


@dataclass(frozen=True, slots=True)
class Kept:
    hold_id: str
    reason: str
    amounts: Amounts


@dataclass(frozen=True, slots=True)
class ErasurePreview:
    removed: Amounts
    kept: list[Kept]
    searched_mentions: bool


@dataclass(frozen=True, slots=True)
class Erasure:
    id: str
    status: Literal["running", "complete"]
    step: Step
    obstacle: str | None  # why the last attempt failed; the job tries again
    reference: str | None
    is_of_one_tenant: bool
    requested_at: datetime
    requested_by: str
    requested_by_name: str
    completed_at: datetime | None
    removed: Amounts
    masked: int  # records of others in which an identifier was replaced
    kept: list[Kept]
    searched_mentions: bool  # false if the user id is too short to be looked for in the text of others
    cases: int  # of datasets, that came from their runs or mentioned them
    unreadable_parts: int  # damaged files of the span store, which may still hold the person's data


def _kept(services: Services, scope: Scope, kept: list[erasures.Kept]) -> list[Kept]:
    holds = services.privacy.holds
    return [Kept(one.hold_id, holds.get(scope, one.hold_id).reason, one.amounts) for one in kept]


def _views(services: Services, scope: Scope, found: list[erasures.Erasure]) -> list[Erasure]:
    names = services.access.log_search.names(scope.project)
    return [
        Erasure(
            id=one.id,
            status="complete" if one.step == "done" else "running",
            step=one.step,
            obstacle=None if one.step == "done" else services.privacy.eraser.obstacles.of(one.id),
            reference=one.reference or None,
            is_of_one_tenant=bool(one.tenant),
            requested_at=moment(one.requested_ns),
            requested_by=one.requested_by,
            requested_by_name=names.get(one.requested_by, one.requested_by),
            completed_at=moment(one.completed_ns) if one.completed_ns else None,
            removed=one.outcome.removed,
            masked=one.outcome.masked,
            kept=_kept(services, scope, one.outcome.kept),
            searched_mentions=one.outcome.searched_mentions,
            cases=one.outcome.cases,
            unreadable_parts=one.outcome.unreadable_parts,
        )
        for one in found
    ]


@router.post("/erasures/preview", response_model=ErasurePreview, dependencies=needs("govern"))
@only_reads
def preview_erasure(person: PersonRequest, scope: OwnScope, services: Served) -> Response:
    """What is the person's own. Mentions of them in what belongs to others are not counted."""
    found = services.privacy.eraser.preview(scope, person.asked())
    return JsonReply(
        ErasurePreview(found.removed, _kept(services, scope, found.kept), found.searched_mentions)
    )


@router.post("/erasures", response_model=Erasure, status_code=202, dependencies=needs("govern"))
def create_erasure(asked: ErasureRequest, request: Request, scope: OwnScope, services: Served) -> Response:
    """Starts the job. `identifiers` are others of the same person, and `tenant` confines it to one tenant."""
    erasure = services.privacy.eraser.request(scope, asked.asked(), redact_text(asked.reference or ""))
    note_made(request, erasure.id)
    return JsonReply(_views(services, scope, [erasure])[0], 202)


@router.get("/erasures", response_model=Page[Erasure], dependencies=needs("audit"))
def list_erasures(
    scope: OwnScope,
    services: Served,
    cursor: NumberCursor,
    user_id: Annotated[str | None, Query(max_length=512)] = None,
    limit: Limit = 50,
) -> Response:
    """Newest first. Whoever knows a user id can find the erasures of that person."""
    before_ns = cursor or None
    if user_id:
        every = services.privacy.eraser.of_person(scope, user_id)
        found = [one for one in every if not before_ns or one.requested_ns < before_ns]
    else:
        found = services.privacy.eraser.records.newest_first(scope, before_ns, limit + 1)
    next_cursor = str(found[limit - 1].requested_ns) if len(found) > limit else None
    return JsonReply(Page(_views(services, scope, found[:limit]), next_cursor))


def _record(services: Services, scope: Scope, erasure_id: str) -> Erasure:
    return _views(services, scope, [services.privacy.eraser.records.get(scope, erasure_id)])[0]


@router.get("/erasures/{erasure_id}", response_model=Erasure, dependencies=needs("audit"))
def get_erasure(erasure_id: str, scope: OwnScope, services: Served) -> Response:
    return JsonReply(_record(services, scope, erasure_id))


@cache
def _template() -> Template:
    return template("butfor.server.privacy", "record.html", counted=counted)


@router.get("/erasures/{erasure_id}/export", dependencies=needs("audit", "export"), **gives_file("html"))
def export_erasure(erasure_id: str, scope: OwnScope, services: Served) -> Response:
    """The record as a page to hand over, which has no script and loads nothing."""
    erasure = _record(services, scope, erasure_id)
    page = _template().render(erasure=erasure, project=scope.project, made_at=datetime.now(UTC))
    return HTMLResponse(page.encode(errors="replace"), headers=saved_as(f"butfor-erasure-{erasure.id}.html"))
