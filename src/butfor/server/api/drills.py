"""Routes for drills. They concern the key's own project, also within a drill."""

from typing import Annotated, Self

from fastapi import APIRouter, HTTPException, Response
from pydantic import Field, StringConstraints, model_validator

from butfor.server.api.inputs import Body, HexId
from butfor.server.api.paging import Limit
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import OwnScope, Scoped, Served
from butfor.server.drills.taking import shown
from butfor.server.model.drill import (
    Component,
    Drill,
    DrillAnswer,
    DrillDraft,
    DrillSource,
    EvidenceKind,
    RecordedEvidence,
    Scoreboard,
)
from butfor.server.model.explanation import Category, Explanation, FinalState
from butfor.server.model.run import Page

router = APIRouter()

Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)]
Words = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)]


class DrillCorrections(Body):
    """What is left out stays as the run's draft has it."""

    symptom: Annotated[Words, Field(min_length=1)] | None = None
    components: Annotated[list[Component], Field(min_length=1, max_length=20)] | None = None
    authority: Annotated[list[Annotated[Name, Field(min_length=1)]], Field(max_length=20)] | None = None
    final_state: FinalState | None = None
    cause: Words | None = None


class NewDrill(Body):
    source: DrillSource = "generated"
    category: Category | None = None
    trace_id: HexId | None = None
    corrections: DrillCorrections | None = None
    target_seconds: int = Field(600, ge=1, le=86_400)

    @model_validator(mode="after")
    def _fits_its_source(self) -> Self:
        if self.source == "generated" and self.trace_id:
            raise ValueError("a drill on a run has the source `reviewed`")
        if self.source == "reviewed" and self.category:
            raise ValueError("only a generated drill takes a category")
        if self.corrections and not self.trace_id:
            raise ValueError("corrections need the trace_id of the run that they are about")
        return self


class DrillStart(Body):
    participant: Name | None = None


class GivenAnswer(Body):
    """What is left out counts as wrong. The authority is a name, a decision's id, or `nobody`."""

    component: Component | None = None
    authority: Name | None = None
    final_state: FinalState | None = None
    missing: list[EvidenceKind] = Field(default_factory=list, max_length=100)
    note: Words = ""


@router.post(
    "/drills", response_model=Drill, status_code=201, dependencies=needs("judge", "content", "evidence")
)
def create_drill(new: NewDrill, scope: OwnScope, services: Served) -> Response:
    """Set a drill. Its clock starts, and its symptom shows, when someone starts it."""
    if new.source == "generated":
        row = services.drill_setter.generated(scope, new.category, new.target_seconds)
    else:
        corrections = new.corrections.model_dump(exclude_none=True) if new.corrections else {}
        row = services.drill_setter.reviewed(scope, new.trace_id, corrections, new.target_seconds)
    return JsonReply(shown(row), 201)


@router.get("/drills", response_model=Page[Drill], dependencies=needs("judge", "content", "evidence"))
def list_drills(scope: OwnScope, services: Served, cursor: str | None = None, limit: Limit = 50) -> Response:
    """Newest first."""
    return JsonReply(services.drills.page(scope, cursor, limit))


@router.get(
    "/drills/scoreboard", response_model=Scoreboard, dependencies=needs("judge", "content", "evidence")
)
def get_scoreboard(scope: OwnScope, services: Served, source: DrillSource | None = None) -> Response:
    """Results in all, by week and by participant, and which evidence was missing."""
    return JsonReply(services.drills.scoreboard(scope, source))


@router.get("/drills/{drill_id}", response_model=Drill, dependencies=needs("judge", "content", "evidence"))
def get_drill(drill_id: HexId, scope: OwnScope, services: Served) -> Response:
    return JsonReply(services.drills.get(scope, drill_id))


@router.post(
    "/drills/{drill_id}/start", response_model=Drill, dependencies=needs("judge", "content", "evidence")
)
def start_drill(drill_id: HexId, start: DrillStart, scope: OwnScope, services: Served) -> Response:
    """Requests with the header `Butfor-Drill: ID` then reach the drill's runs, with causes hidden."""
    return JsonReply(services.drills.start(scope, drill_id, start.participant))


@router.post(
    "/drills/{drill_id}/answer", response_model=Drill, dependencies=needs("judge", "content", "evidence")
)
def answer_drill(drill_id: HexId, answer: GivenAnswer, scope: OwnScope, services: Served) -> Response:
    """Stop the clock and mark the answer. The reply holds the right one."""
    return JsonReply(services.drills.answer(scope, drill_id, DrillAnswer(**answer.model_dump())))


@router.get(
    "/drills/{drill_id}/explanation",
    response_model=Explanation,
    dependencies=needs("judge", "content", "evidence"),
)
def get_drill_explanation(drill_id: HexId, scope: OwnScope, services: Served) -> Response:
    """The explanation of an answered drill's run."""
    if not (result := services.drills.get(scope, drill_id).result):
        raise HTTPException(423, "This is hidden until you have answered the drill.")
    within = services.drills.scope_within(scope, drill_id)
    return JsonReply(services.explanations.explain(within, result.trace_id, []))


@router.delete("/drills/{drill_id}", status_code=204, dependencies=needs("judge", "content", "evidence"))
def delete_drill(drill_id: HexId, scope: OwnScope, services: Served) -> None:
    services.drills.remove(scope, drill_id)


@router.get(
    "/traces/{trace_id}/drill-draft",
    response_model=DrillDraft,
    dependencies=needs("judge", "content", "evidence"),
)
def get_drill_draft(trace_id: HexId, scope: Scoped, services: Served) -> Response:
    """The symptom and the answers that a drill on this bad run would have, from its explanation."""
    return JsonReply(services.drill_setter.draft(scope, trace_id))


@router.get(
    "/traces/{trace_id}/recorded-evidence",
    response_model=RecordedEvidence,
    dependencies=needs("traces", "evidence", "content"),
)
def get_recorded_evidence(trace_id: HexId, scope: Scoped, services: Served) -> Response:
    """The task's traces, and what each action should have left beside what was seen. No judgement."""
    return JsonReply(services.drill_evidence.of_trace(scope, trace_id))
