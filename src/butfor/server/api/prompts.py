"""Routes for prompts, their versions and labels."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from fastapi import APIRouter, Header, Request, Response

from butfor.server.api.logged import note_result
from butfor.server.api.paging import Limit, NumberCursor
from butfor.server.api.prompt_requests import (
    ExpectedInQuery,
    From,
    LabelRollback,
    LabelTarget,
    NewPromptVersion,
    PromptDraft,
    PromptUpdate,
    Reference,
    To,
    VersionInPath,
    VersionInQuery,
)
from butfor.server.api.reading import only_reads
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import Scoped, Served
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.model.run import Page
from butfor.server.prompts.model import (
    FetchedPrompt,
    LabelChange,
    LabelMove,
    Prompt,
    PromptCheck,
    PromptDiff,
    PromptVersion,
    PromptVersionSummary,
    SavedPrompt,
)
from butfor.templates import DEFAULT_LABEL, LATEST, TemplateError

router = APIRouter()

_READS = needs("content")
_CHANGES = needs("configure", "content")


@contextmanager
def _refusing() -> Iterator[None]:
    """A template, a name or a label that is unfit."""
    try:
        yield
    except TemplateError as error:
        raise BadQuestionError(str(error)) from None


def _logged(request: Request, change: LabelChange) -> Response:
    """The log's entry has what was asked. Its outcome says where the label was, and where it went."""
    note_result(request, from_version=change.from_version, to_version=change.to_version)
    return JsonReply(change)


@router.get(
    "/prompts/{name}/template",
    response_model=FetchedPrompt,
    responses={304: {"description": "The version is the one that `If-None-Match` names."}},
    dependencies=needs("prompts"),
)
def fetch_prompt(
    name: str,
    scope: Scoped,
    services: Served,
    label: str | None = None,
    version: VersionInQuery = None,
    if_none_match: Annotated[str, Header()] = "",
) -> Response:
    """For applications. With neither a label nor a version, it is the one labelled `production`."""
    if label and version is not None:
        raise BadQuestionError("Ask for a label or for a version, not for both.")
    reference = label or DEFAULT_LABEL if version is None else version
    tag, fetched = services.prompts.fetch(scope, name, reference, lambda tag: f'"{tag}"' in if_none_match)
    headers = {"ETag": f'"{tag}"', "Cache-Control": "private, no-cache"}
    return JsonReply(fetched, headers=headers) if fetched else Response(status_code=304, headers=headers)


@router.get("/prompts", response_model=Page[Prompt], dependencies=_READS)
def list_prompts(scope: Scoped, services: Served, archived: bool = False) -> Response:
    """All of them, the last to have changed first. With `archived`, those too."""
    return JsonReply(Page(services.prompts.all(scope, archived)))


@router.get("/prompts/{name}", response_model=Prompt, dependencies=_READS)
def get_prompt(name: str, scope: Scoped, services: Served) -> Response:
    return JsonReply(services.prompts.get(scope, name))


@router.patch("/prompts/{name}", response_model=Prompt, dependencies=_CHANGES)
def update_prompt(name: str, update: PromptUpdate, scope: Scoped, services: Served) -> Response:
    """An archived prompt is still served, and gets no new versions or moves."""
    services.prompts.writer.update(scope, name, update.description, update.archived)
    return JsonReply(services.prompts.get(scope, name))


@router.get("/prompts/{name}/versions", response_model=Page[PromptVersionSummary], dependencies=_READS)
def list_prompt_versions(
    name: str, scope: Scoped, services: Served, cursor: NumberCursor, limit: Limit = 50
) -> Response:
    """Newest first."""
    return JsonReply(services.prompts.versions(scope, name, cursor, limit))


@router.post("/prompts/{name}/versions", response_model=SavedPrompt, status_code=201, dependencies=_CHANGES)
def save_prompt(
    name: str, new: NewPromptVersion, request: Request, scope: Scoped, services: Served
) -> Response:
    """It makes the prompt if need be. 200 if the latest version has this content; 422 for a secret."""
    with _refusing():
        saved = services.prompts.writer.save(
            scope, name, new.template(), new.note, new.description, new.base_version, new.allow_secrets
        )
    note_result(request, saved_version=saved.version.version, created=saved.created)
    return JsonReply(saved, 201 if saved.created else 200)


@router.get("/prompts/{name}/versions/{version}", response_model=PromptVersion, dependencies=_READS)
def get_prompt_version(name: str, version: Reference, scope: Scoped, services: Served) -> Response:
    return JsonReply(services.prompts.version(scope, name, version))


@router.get("/prompts/{name}/diff", response_model=PromptDiff, dependencies=_READS)
def diff_prompt(name: str, scope: Scoped, services: Served, before: From, to: To = LATEST) -> Response:
    return JsonReply(services.prompts.diff(scope, name, before, to))


@router.get("/prompts/{name}/label-moves", response_model=Page[LabelMove], dependencies=_READS)
def list_label_moves(
    name: str, scope: Scoped, services: Served, cursor: NumberCursor, label: str = "", limit: Limit = 50
) -> Response:
    """Newest first."""
    return JsonReply(services.prompts.moves(scope, name, label, cursor, limit))


@router.put("/prompts/{name}/labels/{label}", response_model=LabelChange, dependencies=_CHANGES)
def move_prompt_label(
    name: str, label: str, to: LabelTarget, request: Request, scope: Scoped, services: Served
) -> Response:
    """409 if `expected_version` is not where the label is."""
    with _refusing():
        change = services.prompts.labels.move(scope, name, label, to.version, to.expected_version, to.note)
    return _logged(request, change)


@router.post("/prompts/{name}/labels/{label}/rollbacks", response_model=LabelChange, dependencies=_CHANGES)
def roll_back_prompt_label(
    name: str, label: str, asked: LabelRollback, request: Request, scope: Scoped, services: Served
) -> Response:
    """Undo the label's last move that has not been undone."""
    with _refusing():
        change = services.prompts.labels.roll_back(scope, name, label, asked.expected_version, asked.note)
    return _logged(request, change)


@router.delete("/prompts/{name}/labels/{label}", response_model=LabelChange, dependencies=_CHANGES)
def remove_prompt_label(
    name: str,
    label: str,
    request: Request,
    scope: Scoped,
    services: Served,
    expected_version: ExpectedInQuery = None,
) -> Response:
    with _refusing():
        return _logged(request, services.prompts.labels.remove(scope, name, label, expected_version))


@router.delete("/prompts/{name}/versions/{version}", status_code=204, dependencies=_CHANGES)
def delete_prompt_version(name: str, version: VersionInPath, scope: Scoped, services: Served) -> None:
    """One that has no label. Its number is never given again."""
    with _refusing():
        services.prompts.writer.delete(scope, name, version)


@router.delete("/prompts/{name}", status_code=204, dependencies=_CHANGES)
def delete_prompt(name: str, scope: Scoped, services: Served) -> None:
    """One that has no labels, with all its versions. A new prompt of this name goes on counting."""
    with _refusing():
        services.prompts.writer.delete(scope, name)


@router.post("/prompt-checks", response_model=PromptCheck, dependencies=_READS)
@only_reads
def check_prompt(draft: PromptDraft, scope: Scoped, services: Served) -> Response:
    """What saving this would refuse or warn of. Nothing is stored."""
    try:
        template = draft.template()
    except TemplateError as error:
        return JsonReply(PromptCheck(str(error)))
    return JsonReply(services.prompts.check(scope, template, draft.values, draft.compare_with))
