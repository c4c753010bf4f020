"""The table of replays."""

from collections.abc import Collection
from typing import Any

from msgspec import convert, to_builtins
from sqlalchemy import Select, false, select

from butfor.server.access.actors import actor_names
from butfor.server.access.keys import Keys
from butfor.server.investigation.errors import NotFoundError
from butfor.server.model.replay import Replay, ReplayedFinding, ReplayTrial, ReplayVerdict
from butfor.server.model.scope import Scope
from butfor.server.model.time import nanoseconds
from butfor.server.store.journal import add_entry
from butfor.server.store.stores import Stores
from butfor.server.store.tables.replays import replays
from butfor.server.store.tombstones import standing_marks, trace_mark


def finding_key(finding: ReplayedFinding | None) -> str:
    return f"{finding.code}:{finding.span_id}" if finding else ""


class ReplayStore:
    def __init__(self, stores: Stores) -> None:
        self._records = stores.records
        self._mark = stores.subjects.mark

    def add(self, scope: Scope, replay: Replay, tenant: str) -> None:
        summary = to_builtins(replay)
        row = {
            "project": scope.project,
            "id": replay.id,
            "trace_id": replay.trace_id,
            "tenant": self._mark(scope, tenant),
            "verdict": replay.verdict,
            "finding": finding_key(replay.finding),
            "trials": summary.pop("trials"),
            "summary": summary,
            "actor": scope.actor,
            "created_ns": nanoseconds(replay.at),
        }
        counts = {
            name: [arm.failed, arm.scored, arm.unscored]
            for name, arm in (("recorded", replay.recorded), ("changed", replay.changed))
        }
        facts = {name: row[name] for name in ("id", "verdict", "finding")} | {"kind": replay.kind, **counts}
        with self._records.writing() as connection:
            if standing_marks(connection, scope, [trace_mark(replay.trace_id)]):
                raise NotFoundError(f"No trace has the id {replay.trace_id}.")
            connection.execute(replays.insert(), row)
            add_entry(connection, scope, "evaluation", "add_replay", replay.trace_id, facts)

    def _visible(self, scope: Scope, *columns: Any) -> Select[Any]:
        chosen = select(*columns).where(replays.c.project == scope.project)
        if scope.tenant:
            chosen = chosen.where(replays.c.tenant == self._mark(scope, scope.tenant))
        return chosen.where(false()) if scope.hides_causes else chosen.order_by(replays.c.created_ns.desc())

    def latest(self, scope: Scope, trace_ids: Collection[str], limit: int) -> list[Replay]:
        chosen = self._visible(scope, replays.c.summary, replays.c.actor).where(
            replays.c.trace_id.in_(trace_ids)
        )
        with self._records.reading() as connection:
            rows = connection.execute(chosen.limit(limit)).all()
        names = self._names(scope) if rows else {}
        return [convert(row.summary | {"ran_by": names.get(row.actor, row.actor)}, Replay) for row in rows]

    def get(self, scope: Scope, replay_id: str) -> Replay:
        chosen = self._visible(scope, replays.c.summary, replays.c.actor, replays.c.trials)
        with self._records.reading() as connection:
            row = connection.execute(chosen.where(replays.c.id == replay_id)).first()
        if row is None:
            raise NotFoundError(f"No replay has the id {replay_id}.")
        replay = convert(row.summary | {"ran_by": self._names(scope).get(row.actor, row.actor)}, Replay)
        replay.trials = convert(row.trials, list[ReplayTrial])
        return replay

    def standing(self, scope: Scope, trace_ids: Collection[str]) -> dict[str, ReplayVerdict]:
        """By finding: the latest verdict, except that an inconclusive one displaces no other."""
        chosen = self._visible(scope, replays.c.finding, replays.c.verdict).where(
            replays.c.trace_id.in_(trace_ids)
        )
        verdicts: dict[str, ReplayVerdict] = {}
        with self._records.reading() as connection:
            for row in connection.execute(chosen):
                if verdicts.get(row.finding, "inconclusive") == "inconclusive":
                    verdicts[row.finding] = row.verdict
        return verdicts

    def _names(self, scope: Scope) -> dict[str, str]:
        """Without the address or the key's hint, which are for auditors."""
        names = actor_names(self._records, Keys(self._records), scope.project)
        return {actor: name.rsplit(" (", 1)[0] for actor, name in names.items()}
