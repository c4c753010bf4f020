"""Routes by which auditors read the access log."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Annotated

import orjson
from fastapi import APIRouter, Depends, Query, Response

from butfor.server.access.log import EntryType
from butfor.server.access.log_search import AccessEntry, Question
from butfor.server.api.downloads import gives_file, streamed
from butfor.server.api.inputs import SearchText
from butfor.server.api.paging import Limit, NumberCursor
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import OwnScope, Served
from butfor.server.model.run import Page
from butfor.server.spreadsheet import csv_heading, csv_lines

router = APIRouter()

COLUMNS = (
    *("sequence", "at", "actor", "actor_name", "role", "address"),
    *("type", "action", "target", "target_name", "outcome", "details"),
)

Word = Annotated[str, Query(max_length=300)]


def _question(
    scope: OwnScope,
    services: Served,
    actor: Word = "",
    type: EntryType | None = None,
    action: Word = "",
    target: Word = "",
    identifier: SearchText = "",
    since: datetime | None = None,
    until: datetime | None = None,
) -> Question:
    _, *pseudonyms = services.capture.stored_spellings(scope, identifier.strip())
    return Question(actor, type, action, target, identifier, since, until, pseudonyms)


Asked = Annotated[Question, Depends(_question)]


@router.get("/access-log", response_model=Page[AccessEntry], dependencies=needs("audit"))
def list_access_log(
    question: Asked, scope: OwnScope, services: Served, cursor: NumberCursor, limit: Limit = 50
) -> Response:
    """Newest first. `identifier` finds the requests that named it, and the reads of runs that hold it."""
    return JsonReply(services.access.log_search.page(scope, question, cursor or None, limit))


def _row(entry: AccessEntry) -> tuple[str | None, ...]:
    return (
        *(str(entry.sequence), entry.at.isoformat(), entry.actor, entry.actor_name, entry.role),
        *(entry.address, entry.type, entry.action, entry.target, entry.target_name, entry.outcome),
        orjson.dumps(entry.details).decode() if entry.details else None,
    )


def _as_csv(pages: Iterable[list[AccessEntry]]) -> Iterator[bytes]:
    yield csv_heading(COLUMNS)
    for page in pages:
        yield csv_lines(map(_row, page))


@router.get("/access-log/export", dependencies=needs("audit", "export"), **gives_file("csv"))
def export_access_log(question: Asked, scope: OwnScope, services: Served) -> Response:
    """Every entry that matches, as CSV."""
    return streamed(_as_csv(services.access.log_search.pages(scope, question)), "access-log.csv")
