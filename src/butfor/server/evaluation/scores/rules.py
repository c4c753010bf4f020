"""Rules: which evaluators run on which runs, and how far each rule has come."""

import hashlib
import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import Connection, func, select

from butfor.server.investigation.errors import NotFoundError
from butfor.server.model.scope import Scope
from butfor.server.model.time import SECOND, moment
from butfor.server.store.journal import add_entry
from butfor.server.store.records import Records
from butfor.server.store.tables.scores import evaluation_rules as rules
from butfor.server.store.tables.scores import scores, waiting_judgements

RuleKind = Literal["live", "history"]
ChosenState = Literal["running", "paused", "cancelled"]
RuleState = Literal["running", "paused", "cancelled", "done"]

_JOURNALLED = ("kind", "evaluators", "rate", "state", "since_ns", "until_ns")


@dataclass(slots=True)
class RuleRow:
    id: str
    name: str
    kind: RuleKind
    evaluators: list[str]
    filter: str
    rate: float
    since_ns: int | None  # live: the last arrival before it was made. History: of the runs' starts
    until_ns: int | None
    actor: str
    created_ns: int
    state: ChosenState = "running"
    position: int = 0  # live: a time of explaining. History: with the next, a place in the list of runs
    position_id: str = ""
    signals_position: int = 0
    is_swept: bool = False
    total: int | None = None
    seen: int = 0
    known: int = 0

    @property
    def follows_traffic(self) -> bool:
        return self.kind == "live" and self.state != "cancelled"


@dataclass(slots=True)
class RuleProgress:
    total: int | None  # of a history: the runs that match, once they are counted
    seen: int | None  # of those, whether or not the rate chose them
    known: int | None  # scores that it found already given, and did not give again
    waiting: int  # for a judge
    lag_seconds: float | None  # of a live rule: how long the oldest run that it has yet to take has waited
    passed: int
    failed: int
    scored: int
    unscored: int
    retryable: int


@dataclass(slots=True)
class Rule:
    id: str
    name: str
    kind: RuleKind
    evaluators: list[str]
    filter: str | None  # takes the right to content
    rate: float
    since: datetime | None
    until: datetime | None
    state: RuleState
    progress: RuleProgress
    actor: str
    created_at: datetime


def is_sampled(trace_id: str, rate: float) -> bool:
    """The same for every rule, so that a lower rate chooses among the runs of a higher one."""
    return int.from_bytes(hashlib.sha256(trace_id.encode()).digest()[:8]) < rate * 2**64


def advance(connection: Connection, scope: Scope, rule_id: str, **progress: Any) -> bool:
    """False if the rule has been paused, cancelled or removed meanwhile."""
    running = rules.update().filter_by(project=scope.project, id=rule_id, state="running")
    return bool(connection.execute(running.values(progress)).rowcount)


def _shown(scope: Scope, row: RuleRow, counts: Counter[str], oldest_ns: int | None) -> Rule:
    is_history = row.kind == "history"
    is_done = row.is_swept and not counts["waiting"] and row.state != "cancelled"
    lag_seconds = max((time.time_ns() - oldest_ns) / SECOND, 0.001) if oldest_ns else 0
    return Rule(
        id=row.id,
        name=row.name,
        kind=row.kind,
        evaluators=row.evaluators,
        filter=row.filter if scope.may("content") else None,
        rate=row.rate,
        since=moment(row.since_ns) if is_history and row.since_ns is not None else None,
        until=None if row.until_ns is None else moment(row.until_ns),
        state="done" if is_done else row.state,
        progress=RuleProgress(
            total=row.total,
            seen=row.seen if is_history else None,
            known=row.known if is_history else None,
            waiting=counts["waiting"],
            lag_seconds=lag_seconds if row.follows_traffic else None,
            passed=counts["pass"],
            failed=counts["fail"],
            scored=counts["scored"],
            unscored=counts["unscored"],
            retryable=counts["retryable"],
        ),
        actor=row.actor,
        created_at=moment(row.created_ns),
    )


class RuleStore:
    def __init__(self, records: Records) -> None:
        self._records = records

    def rows(self, scope: Scope, *conditions: Any) -> list[RuleRow]:
        """Newest first."""
        found = [
            RuleRow(**{name: getattr(row, name) for name in RuleRow.__dataclass_fields__})
            for row in self._records.rows(scope, rules, *conditions)
        ]
        return sorted(found, key=lambda row: row.created_ns, reverse=True)

    def with_work(self, scope: Scope) -> list[RuleRow]:
        return self.rows(scope, rules.c.state == "running", ~rules.c.is_swept)

    def row(self, scope: Scope, rule_id: str) -> RuleRow:
        if not (found := self.rows(scope, rules.c.id == rule_id)):
            raise NotFoundError(f"No rule has the id {rule_id}.")
        return found[0]

    def shown(self, scope: Scope, rows: Sequence[RuleRow], unseen_ns: Mapping[str, int]) -> list[Rule]:
        """`unseen_ns` has, for each rule that trails, the time since when a run has waited for it.

        The waiting are counted first: a judgement that ends in between must not be missing from both.
        """
        oldest_ns = dict(unseen_ns)
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        queue = waiting_judgements.c
        waiting = select(queue.rule_id, func.count(), func.min(queue.queued_ns)).filter_by(
            project=scope.project
        )
        kinds = scores.c.rule_id, scores.c.outcome, scores.c.retryable
        given = select(*kinds, func.count()).where(
            scores.c.project == scope.project,
            scores.c.rule_id.in_([row.id for row in rows]),
            scores.c.standing != "replaced",
        )
        with self._records.reading() as connection:
            for rule_id, count, queued_ns in connection.execute(waiting.group_by(queue.rule_id)):
                counts[rule_id]["waiting"] = count
                oldest_ns[rule_id] = min(oldest_ns.get(rule_id, queued_ns), queued_ns)
            for rule_id, outcome, retryable, count in connection.execute(given.group_by(*kinds)):
                counts[rule_id].update({outcome: count, "retryable": count * retryable})
        return [_shown(scope, row, counts[row.id], oldest_ns.get(row.id)) for row in rows]

    def add(self, scope: Scope, row: RuleRow) -> None:
        with self._records.writing() as connection:
            connection.execute(rules.insert().values(project=scope.project, **asdict(row)))
            _journal(connection, scope, "add_rule", row.id, asdict(row))

    def change(self, scope: Scope, rule_id: str, values: Mapping[str, Any]) -> None:
        with self._records.writing() as connection:
            connection.execute(rules.update().filter_by(project=scope.project, id=rule_id).values(**values))
            if values.get("state") == "cancelled":
                _drop_waiting(connection, scope, rule_id)
            _journal(connection, scope, "change_rule", rule_id, values)

    def remove(self, scope: Scope, rule_id: str) -> None:
        with self._records.writing() as connection:
            connection.execute(rules.delete().filter_by(project=scope.project, id=rule_id))
            _drop_waiting(connection, scope, rule_id)
            _journal(connection, scope, "remove_rule", rule_id, {})


def _drop_waiting(connection: Connection, scope: Scope, rule_id: str) -> None:
    connection.execute(waiting_judgements.delete().filter_by(project=scope.project, rule_id=rule_id))


def _journal(
    connection: Connection, scope: Scope, action: str, rule_id: str, values: Mapping[str, Any]
) -> None:
    """A filter may name a person, so the entry only says that one was set."""
    facts = {name: values[name] for name in _JOURNALLED if name in values}
    facts |= {"has_filter": bool(values["filter"])} if "filter" in values else {}
    add_entry(connection, scope, "evaluation", action, rule_id, facts)
