"""Routes for manifests and drift. An agent's name may hold a slash, so it goes in the query."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response

from butfor.server.api.logged import note_result
from butfor.server.api.manifest_requests import NewManifest, NotedManifest
from butfor.server.api.reading import only_reads
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import Scoped, Served
from butfor.server.model.manifest import Declaration, DriftReport, Manifest, SavedManifest
from butfor.server.model.run import Page
from butfor.server.registry.manifests import require_whole_project

router = APIRouter()

Agent = Annotated[str, Query(max_length=200, examples=["support"])]
Release = Annotated[
    str, Query(max_length=200, examples=["2.0"], description="Empty for runs that state none.")
]


def _of_the_project(scope: Scoped) -> None:
    require_whole_project(scope)


_READS = [*needs("traces"), Depends(_of_the_project)]
_CHANGES = [*needs("configure"), Depends(_of_the_project)]


@router.get("/manifests", response_model=Page[Declaration], dependencies=_READS)
def list_manifests(scope: Scoped, services: Served, agent: str | None = None) -> Response:
    """All that are in force, the last to be declared first."""
    return JsonReply(Page(services.manifests.all(scope, agent)))


@router.post("/manifests", response_model=SavedManifest, status_code=201, dependencies=_CHANGES)
def declare_manifest(new: NotedManifest, request: Request, scope: Scoped, services: Served) -> Response:
    """It holds for the runs that begin from now on. 200 if it is the one in force already."""
    saved = services.manifests.declare(scope, new.manifest(), new.note)
    note_result(request, revision=saved.declaration.revision)
    return JsonReply(saved, 201 if saved.created else 200)


@router.delete("/manifests", status_code=204, dependencies=_CHANGES)
def withdraw_manifest(agent: Agent, scope: Scoped, services: Served, release: Release = "") -> None:
    """Its revisions stay in the history, and so do the findings of their time."""
    services.manifests.withdraw(scope, agent, release)


@router.get("/manifests/history", response_model=Page[Declaration], dependencies=_READS)
def list_manifest_revisions(agent: Agent, scope: Scoped, services: Served, release: Release = "") -> Response:
    """All of them, newest first."""
    return JsonReply(Page(services.manifests.history(scope, agent, release)[::-1]))


@router.get("/manifests/draft", response_model=Manifest, dependencies=_READS)
def draft_manifest(
    agent: Agent,
    scope: Scoped,
    services: Served,
    release: Annotated[str | None, Query(description="By default the newest.")] = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> Response:
    """What the runs used, as a manifest. Nothing is stored."""
    return JsonReply(services.manifests.draft(scope, agent, release, since, until))


@router.get("/manifests/drift", response_model=DriftReport, dependencies=_READS)
def get_drift(
    agent: Agent,
    scope: Scoped,
    services: Served,
    release: Release = "",
    since: datetime | None = None,
    until: datetime | None = None,
) -> Response:
    """Each run against the revision of its time. Runs from before the first are held against that."""
    return JsonReply(services.manifests.drift(scope, agent, release, since, until))


@router.post("/manifests/checks", response_model=DriftReport, dependencies=_READS)
@only_reads
def check_manifest(
    manifest: NewManifest,
    scope: Scoped,
    services: Served,
    since: datetime | None = None,
    until: datetime | None = None,
) -> Response:
    """Every run of the release against this manifest. Nothing is stored."""
    return JsonReply(services.manifests.check(scope, manifest.manifest(), since, until))
