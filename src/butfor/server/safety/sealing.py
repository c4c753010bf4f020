"""The ledger's checkpoint, and the claim that the evidence is sealed under it."""

from butfor.server.guardrails.figures import Census
from butfor.server.ledger.service import Ledger
from butfor.server.model.guarding import ActivationFacts
from butfor.server.model.scope import Scope
from butfor.server.safety.claims import Doubt, weigh
from butfor.server.safety.model import LedgerEvidence, SafetyClaim
from butfor.server.safety.writes import Writes

_MOST_ROWS_SEALED_FOR_A_READER = 10_000
_COMMANDS = [
    "butfor audit --checkpoint checkpoint.txt",
    "butfor bundle RUN -o evidence.zip",
    "butfor verify evidence.zip --key ledger.key",
]
_AUDIT_FAILED = "The last audit found that stored evidence differs from the ledger"
_STATEMENT = "The evidence is sealed in the ledger, so a later change would show."


def _sees_audits(scope: Scope) -> bool:
    return scope.may("audit") and not scope.tenant


def ledger_evidence(ledger: Ledger, scope: Scope) -> LedgerEvidence | None:
    """Whoever may export a bundle gets a checkpoint in it. Call it after the evidence was read."""
    if not (scope.may("export") or scope.may("audit")):
        return None
    health = ledger.health(scope)
    is_sealed = health.unsealed <= _MOST_ROWS_SEALED_FOR_A_READER
    if health.unsealed and is_sealed:
        ledger.checkpoint(scope)
        health = ledger.health(scope)
    audit = health.last_audit if _sees_audits(scope) else None
    return LedgerEvidence(
        key=health.key,
        checkpoint=health.checkpoint,
        leaves=health.leaves,
        signed_at=health.signed_at,
        is_sealed=is_sealed,
        disowned_leaves=health.disowned_leaves,
        timestamped_at=health.timestamping.latest_at if health.timestamping else None,
        audited_at=audit.at if audit else None,
        discrepancies=audit.discrepancies if audit else None,
        commands=_COMMANDS,
    )


def claim(
    scope: Scope, ledger: LedgerEvidence | None, writes: Writes, activations: Census[ActivationFacts]
) -> SafetyClaim:
    if not ledger:
        reason = "The ledger's checkpoint takes the right to export or to audit, which you lack."
        return SafetyClaim("evidence_sealed", _STATEMENT, "unsupported", reason)
    if ledger.disowned_leaves or ledger.discrepancies:
        found = "The ledger was changed behind the server's back" if ledger.disowned_leaves else _AUDIT_FAILED
        return SafetyClaim(
            "evidence_sealed", _STATEMENT, "contradicted", f"{found}. `butfor audit` tells more."
        )
    stock = writes.where(basis=("declared", "annotation", "name"))
    audited = (
        "The last audit found nothing amiss."
        if ledger.audited_at
        else "An audit would show whether any has changed."
    )
    return weigh(
        "evidence_sealed",
        _STATEMENT,
        support=[
            writes.where(basis="action").figure("basis.action", "recorded as actions"),
            activations.figure("activations", "of guardrails"),
        ],
        doubts=[
            *([] if ledger.is_sealed else [Doubt("the newest evidence is not sealed yet")]),
            *([] if _sees_audits(scope) else [Doubt("you may not see what audits of the ledger found")]),
            Doubt(
                "the ledger does not seal plain tool calls",
                stock.figure("basis.stock", "with no action around the call", "warn"),
            ),
        ],
        if_supported=f"Actions, decisions, guardrails and observations are under the checkpoint. {audited}",
        if_unsupported="No action or guardrail of this agent is on record, and only those are sealed.",
    )
