"""Routes about all that one source touched."""

from itertools import chain
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Response

from butfor.server.access.errors import ForbiddenError
from butfor.server.api.downloads import gives_file, streamed
from butfor.server.api.inputs import Selected
from butfor.server.api.paging import Limit
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import Scoped, Served
from butfor.server.investigation import repair_list
from butfor.server.model.blast_radius import BlastRadius, Source, SourceKind
from butfor.server.store.search import MAX_SEARCH_CHARACTERS

router = APIRouter()

Name = Annotated[str, Query(min_length=1, max_length=MAX_SEARCH_CHARACTERS)]
Detail = Annotated[str, Query(max_length=MAX_SEARCH_CHARACTERS)]


async def _source(
    scope: Scoped, kind: SourceKind, name: Name, version: Detail = "", tenant: Detail = "", value: Detail = ""
) -> Source:
    if (kind == "document" or value) and not scope.may("content"):
        raise ForbiddenError("Following a document or a value takes the right “content”, which you lack.")
    return Source(kind, name, version or None, tenant or None, value or None)


Named = Annotated[Source, Depends(_source)]


def _encode(value: Any) -> bytes:
    return bytes(JsonReply(value).body)


@router.get("/blast-radius", response_model=BlastRadius, dependencies=needs("traces", "evidence"))
def get_blast_radius(
    source: Named,
    selection: Selected,
    scope: Scoped,
    services: Served,
    cursor: str | None = None,
    limit: Limit = 50,
) -> Response:
    """The runs that used a memory, a document, an artifact or a release, with the writes that followed."""
    return JsonReply(services.blast_radii.page(scope, source, selection, cursor, limit))


@router.get(
    "/blast-radius/export", dependencies=needs("traces", "evidence", "export"), **gives_file("csv", "json")
)
def export_blast_radius(
    source: Named,
    selection: Selected,
    scope: Scoped,
    services: Served,
    format: Literal["csv", "json"] = "csv",
) -> Response:
    """All pages as one file: the list to repair."""
    pages = services.blast_radii.pages(scope, source, selection)
    first = next(pages)  # while a refusal can still have its status
    if format == "json":
        return streamed(repair_list.as_json(first, pages, _encode), "blast-radius.json")
    return streamed(repair_list.as_csv(chain([first], pages), _encode), "blast-radius.csv")
