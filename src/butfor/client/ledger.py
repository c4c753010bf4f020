"""The ledger from Python, as `Client.ledger`."""

import time
from typing import BinaryIO, Literal, TypedDict

from butfor.client.errors import ButforError
from butfor.client.section import Section

Harm = Literal["altered", "removed", "inserted", "rolled_back"]

_LONGEST_PAUSE_SECONDS = 2


class Discrepancy(TypedDict):
    kind: Harm
    place: Literal["evidence", "journal", "review", "log"]
    message: str
    trace_id: str | None
    span_id: str | None
    action_id: str | None
    received_at: str | None
    sequence: int | None


class LawfulChanges(TypedDict):
    removed: int
    reduced: int


class RemappedEvidence(TypedDict):
    changed: int
    sealed_late: int


class Audit(TypedDict):
    id: str
    started_at: str
    status: Literal["running", "passed", "failed", "interrupted"]
    error: str | None
    ended_at: str | None
    checkpoint: str
    leaves: int
    evidence: int
    journal_entries: int
    timestamps: int
    erasure: LawfulChanges
    expiry: LawfulChanges
    sampling: LawfulChanges
    remapping: RemappedEvidence
    counts: dict[Harm, int]
    discrepancies: list[Discrepancy]


class LastAudit(TypedDict):
    id: str
    at: str
    discrepancies: int


class Timestamping(TypedDict):
    authority: str
    is_verified: bool
    leaves: int
    latest_at: str | None
    error: str | None


class LedgerHealth(TypedDict):
    key: str
    is_key_encrypted: bool
    checkpoint: str
    signed_at: str
    leaves: int
    disowned_leaves: int
    unsealed: int
    lag_seconds: float
    timestamping: Timestamping | None
    last_audit: LastAudit | None


def _as_printed(note: str) -> str:
    """Without the white space that an editor, a mail or a terminal has put around its lines."""
    return "".join(f"{line.strip()}\n" for line in note.strip().splitlines())


class Ledger(Section):
    def health(self) -> LedgerHealth:
        health: LedgerHealth = self._get("ledger")
        return health

    def key(self) -> str:
        """The installation's public key, as `butfor verify` takes it."""
        return self._response("GET", "ledger", "key").text

    def checkpoint(self) -> str:
        """The signed state of the project's log. Keep it where the server's operator cannot change it."""
        return self._response("GET", "ledger", "checkpoint").text

    def bundle(self, trace_id: str, file: BinaryIO) -> None:
        """Write the evidence of the trace's task with its proofs, as a zip."""
        self._download(file, "traces", trace_id, "bundle")

    def audit(self, checkpoint: str | None = None) -> Audit:
        """Check what is stored against the log, and the log against a checkpoint that was kept elsewhere."""
        audit: Audit = self._reply("POST", "ledger", "audits")
        pause = 0.05
        while audit["status"] == "running":
            time.sleep(pause := min(pause * 1.5, _LONGEST_PAUSE_SECONDS))
            audit = self._reply("GET", "ledger", "audits", audit["id"])
        if audit["status"] == "interrupted":
            raise ButforError(f"The audit broke off. {audit['error']}")
        if checkpoint is not None and (harm := self._compare(_as_printed(checkpoint), audit["checkpoint"])):
            kind, message = harm
            found = Discrepancy(
                kind=kind, place="log", message=message,
                trace_id=None, span_id=None, action_id=None, received_at=None, sequence=None,
            )  # fmt: skip
            audit["discrepancies"].insert(0, found)
            audit["counts"][kind] = audit["counts"].get(kind, 0) + 1
            audit["status"] = "failed"
        return audit

    def _compare(self, kept_note: str, audited_note: str) -> tuple[Harm, str] | None:
        """Worked out here from signatures and proofs, so that it does not rest on the server's word."""
        from butfor.proofs.errors import OtherKeyError, ProofError
        from butfor.proofs.merkle import is_consistent
        from butfor.proofs.notes import Checkpoint, PublicKey, from_base64

        try:
            key = PublicKey.parse(self.key())
            audited = Checkpoint.open(audited_note, key, "The server's checkpoint")
            kept = Checkpoint.open(kept_note, key, "Your checkpoint")
            if kept.origin != audited.origin:
                raise ButforError(
                    f"Your checkpoint is of the log {kept.origin}, and this is {audited.origin}."
                )
            sizes = {"from": min(kept.size, audited.size), "to": audited.size}
            proof = [*map(from_base64, self._get("ledger", "consistency", **sizes)["proof"])]
        except OtherKeyError as error:
            return "altered", f"{error} It is another server's, or this one's key was replaced."
        except (ProofError, ValueError) as error:
            raise ButforError(str(error)) from None
        if kept.size > audited.size:
            return (
                "rolled_back",
                f"Your checkpoint has {kept.size:,} leaves, and the log only {audited.size:,}.",
            )
        if not is_consistent(kept.size, kept.root, proof, audited.size, audited.root):
            return "rolled_back", f"The log does not begin with the {kept.size:,} leaves of your checkpoint."
        return None
