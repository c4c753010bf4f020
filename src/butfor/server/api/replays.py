"""Routes for but-for replays. The user's own process runs the trials."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field, StringConstraints

from butfor.replay.change import MAX_REPEATS, Change, ChangeKind
from butfor.server.api.inputs import Body, HexId
from butfor.server.api.logged import note_made
from butfor.server.api.paging import Items, Limit
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import Scoped, Served
from butfor.server.evaluation.replays.service import ReplayPlan, ReplayResult
from butfor.server.model.replay import ArmName, Replay, ReplayTrial, TrialOutcome

router = APIRouter()

Name = Annotated[str, StringConstraints(max_length=2000)]
Words = Annotated[str, StringConstraints(max_length=4000)]
Code = Annotated[str, StringConstraints(pattern="^[a-z_]{1,40}$")]
Calls = Annotated[int, Field(ge=0, le=2**31)]


class NewChange(Body):
    kind: ChangeKind
    name: Name
    span_id: Name = ""
    original: Name | None = None
    version: Name | None = None
    value: Any = Field(None, description="It is checked, and not kept.")
    absent: bool = False


class NewReplayTrial(Body):
    arm: ArmName
    outcome: TrialOutcome
    reason: Words = ""
    answer: Words = ""
    writes: list[Words] = Field(default_factory=list, max_length=100)
    notes: list[Words] = Field(default_factory=list, max_length=100)
    live_calls: Calls = 0
    recorded_calls: Calls = 0


class NewReplay(Body):
    change: NewChange
    trials: list[NewReplayTrial] = Field(max_length=2 * MAX_REPEATS)
    criteria: list[Words] = Field(default_factory=list, max_length=1000)
    has_own_criteria: bool = Field(False, description="They are not those of the plan.")
    notes: list[Code] = Field(default_factory=list, max_length=100)
    entry: Name = ""
    release: Name = ""
    models: list[Name] = Field(default_factory=list, max_length=100)
    attach: bool = Field(True, description="If false, the verdict is worked out and nothing is kept.")


@router.get(
    "/traces/{trace_id}/replay-plan",
    response_model=ReplayPlan,
    dependencies=needs("traces", "evidence", "content"),
)
def get_replay_plan(
    trace_id: HexId,
    scope: Scoped,
    services: Served,
    kind: Annotated[ChangeKind | None, Query(description="With `name`, the suspect.")] = None,
    name: Name = "",
    to: Annotated[
        Name | None, Query(description="The revision, version or model to put in its place.")
    ] = None,
) -> Response:
    """The recording, the criteria, and what to change: by default the root cause's source."""
    return JsonReply(services.evaluation.replays.plan(scope, trace_id, kind, name, to))


@router.post(
    "/traces/{trace_id}/replays",
    response_model=Replay,
    status_code=201,
    dependencies=needs("judge", "traces", "evidence", "content"),
)
def add_replay(
    trace_id: HexId, new: NewReplay, request: Request, scope: Scoped, services: Served
) -> Response:
    """The server works the verdict out from the trials."""
    trials = [ReplayTrial(**dict(trial)) for trial in new.trials]
    facts = new.model_dump(exclude={"change", "trials", "attach"})
    result = ReplayResult(Change(**dict(new.change)), trials, **facts)
    replay = services.evaluation.replays.judge(scope, trace_id, result, new.attach)
    note_made(request, replay.id)
    return JsonReply(replay, 201)


@router.get(
    "/traces/{trace_id}/replays", response_model=Items[Replay], dependencies=needs("traces", "evidence")
)
def list_replays(trace_id: HexId, scope: Scoped, services: Served, limit: Limit = 50) -> Response:
    """Of the trace's task, newest first and without their trials."""
    return JsonReply(Items(services.evaluation.replays.of_trace(scope, trace_id, limit)))


@router.get("/replays/{replay_id}", response_model=Replay, dependencies=needs("traces", "evidence"))
def get_replay(replay_id: HexId, scope: Scoped, services: Served) -> Response:
    return JsonReply(services.evaluation.replays.get(scope, replay_id))
