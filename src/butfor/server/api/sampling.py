"""Routes for tail sampling: the policy, its preview, and what was kept and why."""

from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import Field, StringConstraints

from butfor.server.analysis.norms import ENOUGH_RUNS
from butfor.server.api.inputs import Body, HexId
from butfor.server.api.paging import Limit
from butfor.server.api.reading import only_reads
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import OwnScope, Scoped, Served
from butfor.server.model.run import Page
from butfor.server.model.sampling import (
    DEFAULT_GOOD_RUNS,
    DEFAULT_GRACE_SECONDS,
    Policy,
    Reason,
    SamplingRule,
)
from butfor.server.sampling.views import DecidedRun, RunSampling, SamplingPreview, SamplingState

router = APIRouter()

MAX_RULES = 50
MAX_GOOD_RUNS = 100_000
MAX_GRACE_SECONDS = 366 * 86_400

Share = Annotated[float, Field(ge=0, le=1, strict=True)]


class SamplingRuleRequest(Body):
    """Ordinary tasks with a run that the filter chooses are kept at this rate."""

    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
    filter: Annotated[
        str, StringConstraints(strip_whitespace=True, min_length=1), Field(examples=["tenant = acme"])
    ]
    rate: Share = 1.0


class SamplingPreviewRequest(Body):
    rate: Share
    good_runs: Annotated[int, Field(ge=ENOUGH_RUNS, le=MAX_GOOD_RUNS, strict=True)] = DEFAULT_GOOD_RUNS
    rules: Annotated[list[SamplingRuleRequest], Field(max_length=MAX_RULES)] = Field([])

    def policy(self, enabled: bool = True, grace_seconds: float = 0) -> Policy:
        rules = tuple(SamplingRule(**rule.model_dump()) for rule in self.rules)
        return Policy(enabled, self.rate, grace_seconds, self.good_runs, rules)


class SamplingRequest(SamplingPreviewRequest):
    """Runs that were stored before sampling was turned on are left alone, unless `include_stored` is set."""

    enabled: bool = Field(strict=True)
    grace_seconds: Annotated[float, Field(ge=1, le=MAX_GRACE_SECONDS, strict=True)] = DEFAULT_GRACE_SECONDS
    include_stored: bool = Field(False, strict=True)


@router.get("/sampling", response_model=SamplingState, dependencies=needs("audit"))
def get_sampling(scope: OwnScope, services: Served) -> Response:
    """The policy, its backlog, and counts by reason. Rules' filters take the right to content."""
    return JsonReply(services.sampling.state(scope))


@router.put("/sampling", response_model=SamplingState, dependencies=needs("govern"))
def put_sampling(asked: SamplingRequest, scope: OwnScope, services: Served) -> Response:
    """Replaces the policy. What it drops cannot be brought back."""
    services.sampling.set(scope, asked.policy(asked.enabled, asked.grace_seconds), asked.include_stored)
    return JsonReply(services.sampling.state(scope))


@router.post(
    "/sampling/preview",
    response_model=SamplingPreview,
    dependencies=needs("audit", "traces", "evidence", "content"),
)
@only_reads
def preview_sampling(asked: SamplingPreviewRequest, scope: OwnScope, services: Served) -> Response:
    """What a policy would have kept of the latest stored runs. Nothing changes."""
    return JsonReply(services.sampling.preview(scope, asked.policy()))


@router.get(
    "/sampling/kept", response_model=Page[DecidedRun], dependencies=needs("audit", "traces", "evidence")
)
def list_kept_runs(
    scope: OwnScope,
    services: Served,
    reason: Reason | None = None,
    cursor: str | None = None,
    limit: Limit = 50,
) -> Response:
    """The latest decisions first."""
    return JsonReply(services.sampling.kept(scope, reason, cursor, limit))


@router.get(
    "/traces/{trace_id}/sampling", response_model=RunSampling, dependencies=needs("traces", "evidence")
)
def get_run_sampling(trace_id: HexId, scope: Scoped, services: Served) -> Response:
    """Why sampling kept the run, or when it will decide."""
    return JsonReply(services.sampling.of_run(scope, trace_id))
