"""Routes for the playground. The models on offer are those of `GET /judges/models`."""

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field, StringConstraints
from starlette import types as asgi

from butfor.server.api.downloads import MEDIA_TYPES
from butfor.server.api.inputs import Body, HexId
from butfor.server.api.logged import note_made
from butfor.server.api.prompt_requests import PromptContent
from butfor.server.api.reading import only_reads
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import Scoped, Served, Services
from butfor.server.background import Background
from butfor.server.evaluation.judges.spec import Name
from butfor.server.evaluation.scores.names import Reference
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.playground.batches import MAX_MODELS, BatchOrder
from butfor.server.playground.cases import Filler
from butfor.server.playground.filling import conversation_of
from butfor.server.playground.model import Batch, BatchPreview, PlaygroundEvent, RecordedCall
from butfor.templates import Template, TemplateError

router = APIRouter()

_PROMPT = {"text": "Say hello."}


class ChosenModel(Body):
    """Names from `GET /judges/models`. With neither, the prompt's own model, or else the first there."""

    provider: Name | None = Field(None, examples=[None])
    model: Name | None = Field(None, examples=[None])

    def among(self, services: Services, template: Template) -> tuple[str, str]:
        own = None if self.provider else template.model
        return services.playground.choose(self.provider, self.model or own)


class NewPlaygroundRun(ChosenModel):
    prompt: PromptContent = Field(examples=[_PROMPT])
    variables: dict[str, Any] = Field(default_factory=dict)
    continuation: list[dict[str, Any]] = Field(
        default_factory=list,
        description="Messages that follow the prompt's, such as a tool call and its result.",
    )


class NewBatch(Body):
    prompt: PromptContent = Field(examples=[_PROMPT])
    dataset: Name
    models: list[ChosenModel] = Field(min_length=1, max_length=MAX_MODELS, examples=[[{}]])
    dataset_version: int | None = Field(None, ge=0, le=2**31, examples=[None])
    limit: int | None = Field(None, ge=1, le=2**31, description="Only the first so many cases.")
    evaluators: list[Reference] = Field(default_factory=list, max_length=50, examples=[[]])
    variables: dict[str, Any] = Field(
        default_factory=dict, description="For those that a case does not fill."
    )
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)] = (
        "Playground"
    )

    def order(self, services: Services) -> BatchOrder:
        try:
            filler = Filler(self.prompt.template(), self.variables)
        except TemplateError as error:
            raise BadQuestionError(str(error)) from None
        models = list(dict.fromkeys(one.among(services, filler.template) for one in self.models))
        return BatchOrder(
            self.name, filler, models, self.dataset, self.dataset_version, self.limit, self.evaluators
        )


class _Lines(StreamingResponse):
    media_type = MEDIA_TYPES["jsonl"]


class _EventLines(_Lines):
    """An empty line now and then keeps proxies from cutting a silence short."""

    def __init__(self, events: AsyncGenerator[PlaygroundEvent | None], background: Background) -> None:
        lines = (f"{json.dumps(asdict(event)) if event else ''}\n" async for event in events)
        super().__init__(lines, headers={"X-Accel-Buffering": "no"})
        self._events, self._jobs = events, background

    async def __call__(self, scope: asgi.Scope, receive: asgi.Receive, send: asgi.Send) -> None:
        async with aclosing(self._events):
            with self._jobs.waiting():
                await super().__call__(scope, receive, send)


@router.get(
    "/traces/{trace_id}/spans/{span_id}/playground",
    response_model=RecordedCall,
    dependencies=needs("traces", "evidence", "content"),
)
def get_recorded_call(trace_id: HexId, span_id: HexId, scope: Scoped, services: Served) -> Response:
    """A model call as a prompt to run again, with its answer and what the run's tools gave."""
    return JsonReply(services.playground.recorded_call(scope, trace_id, span_id))


@router.post(
    "/playground/runs",
    response_class=_Lines,
    responses={200: {"model": PlaygroundEvent, "description": "JSON Lines: each line is empty or an event"}},
    dependencies=needs("judge", "content"),
)
@only_reads
def run_in_playground(new: NewPlaygroundRun, scope: Scoped, services: Served) -> Response:
    """Streams one model's answer. Nothing is stored but what it spends. Hanging up ends the call."""
    try:
        template = new.prompt.template()
        conversation = conversation_of(template, new.variables, new.continuation)
    except TemplateError as error:
        raise BadQuestionError(str(error)) from None
    provider, model = new.among(services, template)
    return _EventLines(services.playground.stream(scope, provider, model, conversation), services.background)


@router.post(
    "/playground/batch-previews", response_model=BatchPreview, dependencies=needs("judge", "content")
)
@only_reads
def preview_batch(new: NewBatch, scope: Scoped, services: Served) -> Response:
    """How many calls the batch would make. No model is asked."""
    return JsonReply(services.playground.batches.preview(scope, new.order(services)))


@router.post(
    "/playground/batches", response_model=Batch, status_code=201, dependencies=needs("judge", "content")
)
def start_batch(new: NewBatch, request: Request, scope: Scoped, services: Served) -> Response:
    """Runs a prompt over a dataset in the background, as an experiment for each model."""
    batch = services.playground.batches.start(scope, new.order(services))
    note_made(request, batch.id)
    return JsonReply(batch, 201)


@router.get("/playground/batches/{batch_id}", response_model=Batch, dependencies=needs("content"))
def get_batch(batch_id: HexId, scope: Scoped, services: Served) -> Response:
    return JsonReply(services.playground.batches.get(scope, batch_id))


@router.delete("/playground/batches/{batch_id}", status_code=204, dependencies=needs("judge", "content"))
def stop_batch(batch_id: HexId, scope: Scoped, services: Served) -> None:
    """Ends the calls under way. The results so far stay."""
    services.playground.batches.stop(scope, batch_id)
