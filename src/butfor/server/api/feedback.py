"""Routes for feedback: from applications, browsers and the team, and to read it."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool

from butfor.contract.feedback import MAX_ID_CHARACTERS, FeedbackKind, Sentiment
from butfor.contract.jsontext import parse_json
from butfor.server.api.downloads import RowFormat, gives_file, rows_file
from butfor.server.api.paging import Items, Limit
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import Scoped, Served
from butfor.server.evaluation.feedback.given import BrowserFeedback, FeedbackBatch, NewFeedback
from butfor.server.evaluation.feedback.service import Question
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.model.feedback import FeedbackItem, FeedbackSummary
from butfor.server.model.run import Page

router = APIRouter()

_BROWSER_BODY = {
    "required": True,
    "content": {"application/json": {"schema": BrowserFeedback.model_json_schema()}},
}

Identifier = Annotated[str | None, Query(max_length=MAX_ID_CHARACTERS)]


async def _question(
    trace_id: Identifier = None,
    session_id: Identifier = None,
    kind: FeedbackKind | None = None,
    rating: Sentiment | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> Question:
    return Question(trace_id, session_id, kind, rating, since, until)


Asked = Annotated[Question, Depends(_question)]


@router.post("/feedback/ingest", status_code=204, dependencies=needs("ingest"))
def ingest_feedback(batch: FeedbackBatch, scope: Scoped, services: Served) -> None:
    """An application's users' feedback. It may come before its run, and may be sent twice."""
    services.evaluation.feedback.from_application(scope, batch.items)


@router.post("/feedback/browser", status_code=204, openapi_extra={"requestBody": _BROWSER_BODY})
async def post_browser_feedback(request: Request, services: Served) -> None:
    """From any site's page, with a feedback token and no key. The body may be labelled as plain text."""
    try:
        said = BrowserFeedback.model_validate(parse_json((await request.body()).decode()))
    except ValidationError as error:
        faults = [{**fault, "loc": ("body", *fault["loc"])} for fault in error.errors()]
        raise RequestValidationError(faults) from None
    except ValueError as error:
        raise BadQuestionError(f"The body is not JSON: {error}.") from None
    feedback, gate = services.evaluation.feedback, services.gate
    allowed = await run_in_threadpool(feedback.tokens.admit, said.token, gate.signer, gate.is_open)
    await run_in_threadpool(feedback.from_browser, allowed, said)


@router.post(
    "/feedback", status_code=201, response_model=Items[FeedbackItem], dependencies=needs("judge", "evidence")
)
def add_feedback(item: NewFeedback, scope: Scoped, services: Served) -> Response:
    """The team's own, on a run or session that is stored."""
    return JsonReply(Items(services.evaluation.feedback.from_team(scope, item)), 201)


@router.get("/feedback", response_model=Page[FeedbackItem], dependencies=needs("traces", "evidence"))
def list_feedback(
    question: Asked, scope: Scoped, services: Served, cursor: str | None = None, limit: Limit = 50
) -> Response:
    """Newest first. `session_id` gives that of the session and of its runs."""
    return JsonReply(services.evaluation.feedback.page(scope, question, cursor, limit))


@router.get("/feedback/summary", response_model=FeedbackSummary, dependencies=needs("traces", "evidence"))
def get_feedback_summary(question: Asked, scope: Scoped, services: Served) -> Response:
    """Counts of what matches, by sentiment and by kind."""
    return JsonReply(services.evaluation.feedback.summary(scope, question))


@router.get(
    "/feedback/export", dependencies=needs("traces", "evidence", "export"), **gives_file("csv", "jsonl")
)
def export_feedback(question: Asked, scope: Scoped, services: Served, format: RowFormat = "csv") -> Response:
    """Every item that matches."""
    pages = services.evaluation.feedback.pages(scope, question)
    return rows_file(pages, FeedbackItem, "feedback", format)


@router.delete("/feedback/{feedback_id}", status_code=204, dependencies=needs("judge", "evidence"))
def delete_feedback(feedback_id: str, scope: Scoped, services: Served) -> None:
    """For spam or a mistake."""
    services.evaluation.feedback.remove(scope, feedback_id.lower())
