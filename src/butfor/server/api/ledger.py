"""Routes of the ledger: its health, its checkpoints, audits, and a task's bundle."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response
from fastapi.responses import PlainTextResponse

from butfor.server.api.downloads import MEDIA_TYPES, gives_file, saved_as
from butfor.server.api.inputs import HexId
from butfor.server.api.reading import only_reads
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import OwnScope, Scoped, Served
from butfor.server.investigation.errors import BadQuestionError, NotFoundError
from butfor.server.ledger.bundles import UnprovableError
from butfor.server.ledger.reports import Audit, Consistency, LedgerHealth
from butfor.server.model.task import Task

router = APIRouter()


@router.get("/ledger", response_model=LedgerHealth, dependencies=needs("audit"))
def get_ledger(scope: OwnScope, services: Served) -> Response:
    """The log's latest checkpoint, what is not sealed yet, and the last audit."""
    return JsonReply(services.ledger.health(scope))


@router.get("/ledger/key", response_class=PlainTextResponse, dependencies=needs("evidence"))
def get_ledger_key(services: Served) -> Response:
    """The installation's public key, which `butfor verify` takes."""
    return PlainTextResponse(f"{services.ledger.key}\n", headers=saved_as("ledger.key"))


@router.get("/ledger/checkpoint", response_class=PlainTextResponse, dependencies=needs("audit"))
def get_checkpoint(scope: OwnScope, services: Served) -> Response:
    """The signed size and root of the project's log, with all that has been acknowledged in it."""
    return PlainTextResponse(services.ledger.checkpoint(scope), headers=saved_as("checkpoint.txt"))


@router.get("/ledger/consistency", response_model=Consistency, dependencies=needs("audit"))
def get_consistency(
    old_size: Annotated[int, Query(alias="from", ge=0)],
    size: Annotated[int, Query(alias="to", ge=0)],
    scope: OwnScope,
    services: Served,
) -> Response:
    """The RFC 9162 proof that the log at one size begins with the log at a smaller one."""
    if not (found := services.ledger.consistency(scope, old_size, size)):
        raise BadQuestionError("`from` must not exceed `to`, nor `to` the size of the log.")
    return JsonReply(found)


@router.post("/ledger/audits", status_code=202, response_model=Audit, dependencies=needs("audit"))
@only_reads
def start_audit(scope: OwnScope, services: Served) -> Response:
    """Begin to compare all that the project stores with its log."""
    return JsonReply(services.ledger.start_audit(scope), 202)


@router.get("/ledger/audits/{audit_id}", response_model=Audit, dependencies=needs("audit"))
def get_audit(audit_id: HexId, scope: OwnScope, services: Served) -> Response:
    if not (audit := services.ledger.audit(scope, audit_id)):
        raise NotFoundError("There is no such audit. The last ten are kept.")
    return JsonReply(audit)


@router.get(
    "/traces/{trace_id}/bundle", dependencies=needs("traces", "evidence", "export"), **gives_file("zip")
)
def get_bundle(trace_id: HexId, scope: Scoped, own: OwnScope, services: Served) -> Response:
    """The evidence of the trace's task with its proofs, as a zip that `butfor verify` checks."""
    if scope.project != own.project:
        raise NotFoundError("A drill's made-up runs are in no ledger.")

    def read_task() -> Task:
        if not (task := services.tasks.of_traces(scope, [trace_id]).get(trace_id)):
            raise NotFoundError(f"No trace has the id {trace_id}.")
        return task

    try:
        bundle = services.ledger.bundle(scope, read_task)
    except UnprovableError as error:
        raise HTTPException(409, f"{error} `butfor audit` tells more.") from error
    return Response(bundle, 200, saved_as(f"butfor-evidence-{trace_id[:8]}.zip"), MEDIA_TYPES["zip"])
