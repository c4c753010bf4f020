"""The one thing that `butfor import` has to read, which a key that only sends may ask too."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query, Response

from butfor.contract.emitters import IMPORTER
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import OwnScope, Served
from butfor.server.model.run import Page

router = APIRouter()

MAX_TRACES = 100


@dataclass(frozen=True, slots=True)
class ImportedStart:
    trace_id: str
    start_ms: int  # since 1970


@router.get("/imports/starts", response_model=Page[ImportedStart], dependencies=needs("ingest"))
def list_imported_starts(
    trace_id: Annotated[list[str], Query(max_length=MAX_TRACES)], scope: OwnScope, services: Served
) -> Response:
    """When imported transcripts start. Other traces are left out.

    A transcript's trace id is a hash of its text, so only who has the text learns anything.
    """
    starts = [
        ImportedStart(found_id, min(span.start_ns for span in trace.spans) // 1_000_000)
        for found_id, trace in services.stores.spans.traces(scope, trace_id).items()
        if all(span.emitter == IMPORTER for span in trace.spans)
    ]
    return JsonReply(Page(starts))
