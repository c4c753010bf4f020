"""Lawful removal. What will change is announced first, and the log takes in that and nothing else."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec import msgpack
from sqlalchemy import select

from butfor.contract import attributes as names
from butfor.proofs.leaves import NO_LEAF, Evidence, Resealed, Sanction
from butfor.server.ledger.documents import Row
from butfor.server.ledger.log import Logs, replacing
from butfor.server.ledger.seals import Seal, Seals, new_seal, opened
from butfor.server.ledger.stored import BATCH, Stored
from butfor.server.ledger.tree import Tree, raw
from butfor.server.model.removal import Removal
from butfor.server.model.scope import Scope
from butfor.server.store.batches import in_batches
from butfor.server.store.errors import StoreUnavailableError
from butfor.server.store.rows import decode_span
from butfor.server.store.stores import Stores
from butfor.server.store.tables.ledger import plans


@dataclass(frozen=True, slots=True)
class _Change:
    replaces: int
    secret: bytes
    digests: tuple[bytes, ...]


@dataclass(slots=True)
class _Plan:
    reason: str
    reference: str
    removed: list[int] = field(default_factory=list)
    changed: dict[int, _Change] = field(default_factory=dict)
    broken: list[int] = field(default_factory=list)  # differ from the log already, which must not be hidden


def _may_be_sampled_out(row: Row) -> bool:
    """A leaf does not say what it seals, so an audit could not tell afterwards."""
    if row["record"] != "span":
        return False
    span = decode_span(row["mapped"])
    if span.kind == "action" or not span.details.keys().isdisjoint(
        (names.ACTION_ID, names.GUARDRAIL_ACTION_ID)
    ):
        return False
    return span.kind != "memory" or span.details.get(names.MEMORY_OPERATION) == "read"


class Sanctions:
    """Its scopes are whole projects, and one caller at a time works on each."""

    def __init__(self, stores: Stores, logs: Logs) -> None:
        self._stores = stores
        self._logs = logs
        self._cipher = stores.keyring.cipher

    def announce(self, scope: Scope, removal: Removal) -> None:
        plan = _Plan(removal.reason, removal.reference)
        removed = set(removal.removed)
        for times in in_batches(sorted({*removed, *removal.changed}), BATCH):
            self._plan_for(scope, times, removal, removed, plan)
        if plan.removed or plan.changed or plan.broken:
            data = msgpack.encode(plan)
            row = {"project": scope.project, "plan": data, "tag": self._logs.tag("plan", scope.project, data)}
            with self._stores.records.writing() as connection:
                connection.execute(replacing(plans), row)

    def _plan_for(
        self, scope: Scope, times: Sequence[int], removal: Removal, removed: set[int], plan: _Plan
    ) -> None:
        stored = Stored(self._stores, scope)
        signed = self._logs.open(self._logs.head(scope.project).checkpoint)
        found = stored.evidence_at(times)
        if removal.reason == "sampling" and not all(map(_may_be_sampled_out, found)):
            raise StoreUnavailableError(
                "The ledger does not let sampling remove the evidence of an action or a memory write"
            )
        rows = {row["received_ns"]: row for row in found}
        copies = Counter(row["received_ns"] for row in found)
        with self._stores.records.reading() as connection:
            seals = Seals(connection, self._cipher, scope.project, "evidence").of(times)
            proven = Tree(connection, scope.project).signed_leaves(
                [s.position for s in seals.values()], signed
            )
        for time_ns in sorted(rows.keys() | seals.keys()):
            seal = seals.get(time_ns)
            leaf = proven[seal.position].leaf if seal and seal.position in proven else None
            if not (
                seal
                and isinstance(leaf, Evidence | Resealed)
                and (leaf.time_ns, copies[time_ns]) == (time_ns, 1)
                and leaf.digests == seal.digests(stored.documents(rows[time_ns]))
            ):
                plan.broken.append(time_ns)
            elif time_ns in removed:
                plan.removed.append(time_ns)
            else:
                new = {**rows[time_ns], **removal.changed[time_ns]}
                documents = stored.documents(new)
                if seal.digests(documents) != leaf.digests:
                    # With the same salts, an audit can see that a remapping left the facts as they were.
                    salted = b"".join(seal.salts) if removal.reason == "remapping" else b""
                    plan.changed[time_ns] = _Change(seal.position, *new_seal(new, documents, salted))
        unsealed = (one for one in times if one not in rows and one not in seals)
        promoted = [one for one in unsealed if removal.changed.get(one, {}).get("data_class") == "evidence"]
        for row in stored.rows_at(promoted) if promoted else ():
            new = {**row, **removal.changed[row["received_ns"]]}
            plan.changed[row["received_ns"]] = _Change(NO_LEAF, *new_seal(new, stored.documents(new)))

    def is_unsettled(self, scope: Scope) -> bool:
        with self._stores.records.reading() as connection:
            return bool(connection.scalar(select(plans.c.project).filter_by(project=scope.project)))

    def settle(self, scope: Scope) -> None:
        """Records what became of the announced rows, if any, and destroys the salts of what is gone."""
        is_ours = plans.c.project == scope.project
        with self._stores.records.reading() as connection:
            found = connection.execute(select(raw(plans.c.plan), raw(plans.c.tag)).where(is_ours)).first()
        if not found:
            return
        stored, data = Stored(self._stores, scope), opened(self._cipher, found[0])
        if stored.is_being_changed():
            raise StoreUnavailableError("The span store is still carrying out an erasure or expiry")
        if found[1] == self._logs.tag("plan", scope.project, data):
            self._record(scope, stored, msgpack.decode(data, type=_Plan))
        self._stores.records.delete(scope, plans)

    def _record(self, scope: Scope, stored: Stored, plan: _Plan) -> None:
        """In short transactions. A row's seal says whether an attempt before a crash has dealt with it."""
        now = self._stores.peers.now_ns()
        for first in range(0, max(len(plan.removed), len(plan.broken)), BATCH):
            removed, broken = (times[first : first + BATCH] for times in (plan.removed, plan.broken))
            left = {row["received_ns"] for row in stored.evidence_at(removed)} if removed else set()
            with self._logs.appending(scope.project) as log:
                seals = Seals(log.connection, self._cipher, scope.project, "evidence")
                gone = sorted(seals.of(removed).keys() - left)
                if gone or broken:
                    log.append(Sanction(now, plan.reason, plan.reference, tuple(gone), tuple(broken)))
                seals.destroy([*gone, *broken])
        for times in in_batches(plan.changed, BATCH):
            done = {}
            for row in stored.evidence_at(times):
                change = plan.changed[row["received_ns"]]
                if Seal("evidence", 0, change.secret).digests(stored.documents(row)) == change.digests:
                    done[row["received_ns"]] = change
            with self._logs.appending(scope.project) as log:
                seals = Seals(log.connection, self._cipher, scope.project, "evidence")
                current = {time_ns: seal.position for time_ns, seal in seals.of(done).items()}
                leaves = [
                    (Resealed(time_ns, change.digests, change.replaces, now, plan.reason), change.secret)
                    for time_ns, change in done.items()
                    if current.get(time_ns, NO_LEAF) == change.replaces
                ]
                if leaves:
                    log.append(Sanction(now, plan.reason, plan.reference, (), ()))
                seals.put([(leaf.time_ns, log.append(leaf), secret) for leaf, secret in leaves])
