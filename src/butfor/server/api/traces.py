"""Routes about one run."""

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from butfor.server.access.errors import ForbiddenError
from butfor.server.api.downloads import saved_as
from butfor.server.api.inputs import BaselineIds, Body, HexId, SearchText
from butfor.server.api.presenters import span_view, trace_view
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import Scoped, Served, Services
from butfor.server.api.views import SpanView, TraceView
from butfor.server.investigation.errors import NotFoundError
from butfor.server.model.content import Turn
from butfor.server.model.explanation import Comparison, Explanation
from butfor.server.model.raw import RawSpan
from butfor.server.model.run import Page
from butfor.server.model.scope import Scope
from butfor.server.model.task import Review

router = APIRouter()


# Anything else, such as HTML or SVG, could run code when opened, and is served as a download.
_SHOWN_INLINE = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/avif", "audio/", "video/")


class NewReview(Body):
    outcome: Review


@router.get("/traces/{trace_id}", response_model=TraceView, dependencies=needs("traces"))
def get_trace(trace_id: HexId, scope: Scoped, services: Served) -> Response:
    """The tree of spans, without bodies."""
    trace, linked_from = services.traces.linked_trace(scope, trace_id)
    review = services.stores.preferences.reviews(scope, [trace_id]).get(trace_id)
    return JsonReply(trace_view(trace, linked_from, review))


@router.get("/traces/{trace_id}/spans/{span_id}", response_model=SpanView, dependencies=needs("traces"))
def get_span(trace_id: HexId, span_id: HexId, scope: Scoped, services: Served) -> Response:
    """One span with its bodies."""
    full = services.traces.span(scope, trace_id, span_id)
    return JsonReply(span_view(full, full.linked_from, scope))


@router.get(
    "/traces/{trace_id}/raw-spans",
    response_model=Page[RawSpan],
    dependencies=needs("traces", "evidence", "content", "export"),
)
def list_raw_spans(trace_id: HexId, scope: Scoped, services: Served) -> Response:
    """The run's spans as they were sent, less what redaction and the capture policy took."""
    services.traces.stored(scope, trace_id)
    return JsonReply(Page(list(services.stores.spans.raw_spans(scope, [trace_id]).values())))


@router.get(
    "/traces/{trace_id}/conversation", response_model=Page[Turn], dependencies=needs("traces", "content")
)
def get_conversation(trace_id: HexId, scope: Scoped, services: Served) -> Response:
    """The run as one chat, without the history that each model call sends again."""
    return JsonReply(Page(services.traces.conversation(scope, trace_id)))


@router.get("/traces/{trace_id}/matches", response_model=Page[str], dependencies=needs("traces"))
def get_matches(trace_id: HexId, q: SearchText, scope: Scoped, services: Served) -> Response:
    """The ids of the run's spans that a search finds."""
    if not (span_ids := services.run_lists.matching_spans(scope, trace_id, q)):
        services.traces.stored(scope, trace_id)
    return JsonReply(Page(span_ids))


@router.get(
    "/traces/{trace_id}/explanation", response_model=Explanation, dependencies=needs("traces", "evidence")
)
def get_explanation(trace_id: HexId, baseline: BaselineIds, scope: Scoped, services: Served) -> Response:
    """Why the trace's task went as it did, against the runs named or else good runs of its workflow."""
    explanation = services.explanations.explain(scope, trace_id, baseline)
    return JsonReply(services.evaluation.replays.attached(scope, trace_id, explanation))


@router.get(
    "/traces/{trace_id}/comparison", response_model=Comparison, dependencies=needs("traces", "evidence")
)
def get_comparison(trace_id: HexId, baseline: BaselineIds, scope: Scoped, services: Served) -> Response:
    """The task's steps beside those of the nearest good run."""
    return JsonReply(services.explanations.compare(scope, trace_id, baseline))


@router.get(
    "/traces/{trace_id}/report",
    response_class=HTMLResponse,
    dependencies=needs("traces", "evidence", "content", "export"),
)
def get_report(trace_id: HexId, baseline: BaselineIds, scope: Scoped, services: Served) -> Response:
    """The explanation and the comparison as one HTML file that has no script and loads nothing."""
    replays = services.evaluation.replays.shown(scope, trace_id)
    report = services.explanations.report(scope, trace_id, baseline, replays)
    return HTMLResponse(
        report.encode(errors="replace"), headers=saved_as(f"butfor-report-{trace_id[:8]}.html")
    )


def _require_own_run(services: Services, scope: Scope, trace_id: str) -> None:
    """A run has one review, so one span in it must not let a tenant judge another's."""
    services.traces.stored(scope, trace_id)
    spans = services.traces.stored(scope.with_every_tenant(), trace_id).spans if scope.tenant else ()
    if any(span.tenant not in ("", scope.tenant) for span in spans):
        raise ForbiddenError("This run has spans of several tenants, and you are confined to one.")


@router.put("/traces/{trace_id}/review", status_code=204, dependencies=needs("judge"))
def put_review(trace_id: HexId, review: NewReview, scope: Scoped, services: Served) -> None:
    """Record a person's judgement of the run."""
    _require_own_run(services, scope, trace_id)
    services.stores.preferences.set_review(scope, trace_id, review.outcome)
    services.verdict_index.review_changed(scope, trace_id)


@router.delete("/traces/{trace_id}/review", status_code=204, dependencies=needs("judge"))
def delete_review(trace_id: HexId, scope: Scoped, services: Served) -> None:
    _require_own_run(services, scope, trace_id)
    services.stores.preferences.remove_review(scope, trace_id)
    services.verdict_index.review_changed(scope, trace_id)


@router.get("/media/{media_id}", response_class=Response, dependencies=needs("content"))
def get_media(media_id: HexId, scope: Scoped, services: Served) -> Response:
    """The file that `butfor-media:ID` in a span stands for."""
    if not (blob := services.stores.spans.blob(scope, media_id)):
        raise NotFoundError(f"No stored file has the id {media_id}.")
    is_inline = blob.media_type.startswith(_SHOWN_INLINE) and "+" not in blob.media_type
    headers = {
        "Content-Security-Policy": "default-src 'none'; media-src 'self'; sandbox",
        "Content-Disposition": "inline" if is_inline else "attachment",
        "Cache-Control": "private, no-cache",
    }
    return Response(blob.data, headers=headers, media_type=blob.media_type)
