"""Reads the access log for an auditor, newest first."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ColumnElement, Row, Text, and_, cast, false, or_, select

from butfor.contract.integers import within_64_bits
from butfor.server.access.actors import actor_names
from butfor.server.access.keys import Keys
from butfor.server.access.log import OUTCOME, EntryType, outcome_target
from butfor.server.access.marks import marks
from butfor.server.model.run import Page
from butfor.server.model.scope import Scope
from butfor.server.model.time import moment, nanoseconds
from butfor.server.store.stores import Stores
from butfor.server.store.tables import journal

Outcome = Literal["done", "failed", "refused", "unknown"]

MAX_RUNS_OF_AN_IDENTIFIER = 1000

_MAX_WORDS = 20
_MAX_ACTORS = 1000
_EXPORT_PAGE = 1000
_FACTS = cast(journal.c.facts, Text)


@dataclass(frozen=True, slots=True)
class Question:
    """What is left empty matches every entry."""

    actor: str = ""
    type: EntryType | None = None
    action: str = ""
    target: str = ""
    identifier: str = ""
    since: datetime | None = None
    until: datetime | None = None
    pseudonyms: Sequence[str] = ()  # under which runs may hold the identifier


@dataclass(frozen=True, slots=True)
class AccessEntry:
    sequence: int
    at: datetime
    actor: str
    actor_name: str
    role: str | None
    address: str | None
    type: EntryType
    action: str
    target: str | None
    target_name: str | None  # of a key or a person
    trace_id: str | None
    details: dict[str, Any]
    outcome: Outcome


def _stored_time(when: datetime) -> int:
    return within_64_bits(nanoseconds(when))


def _entry(row: Row[Any], ending: dict[str, Any] | None, names: dict[str, str]) -> AccessEntry:
    details = row.facts.get("details", {}) | (ending or {}).get("result", {})
    outcome: Outcome = "refused" if row.facts["type"] == "refusal" else "done"
    if row.facts["type"] == "change":
        outcome = "unknown" if ending is None else "done" if ending["done"] else "failed"
    target = (ending or {}).get("made") or row.target
    target_name = names.get(f"key:{target}") or names.get(f"person:{target}")
    if outcome != "done":
        target_name = None  # it may be another project's person
    if target_name:
        details = {name: value for name, value in details.items() if name != "name"}  # only its hash
    return AccessEntry(
        sequence=row.sequence,
        at=moment(row.at_ns),
        actor=row.actor,
        actor_name=names.get(row.actor, row.actor),
        role=row.facts.get("role"),
        address=row.facts.get("address"),
        type=row.facts["type"],
        action=row.action,
        target=target or None,
        target_name=target_name,
        trace_id=row.target if row.target and row.target == details.get("trace_id") else None,
        details=details,
        outcome=outcome,
    )


def _is_about(scope: Scope, target: str) -> ColumnElement[bool]:
    """The request named it, or made it."""
    endings = journal.alias()
    makers = select(endings.c.facts["entry"].as_integer()).where(
        *(endings.c.project == scope.project, endings.c.kind == "access", endings.c.action == OUTCOME),
        endings.c.facts["made"].as_string().in_([target, target.lower()]),
    )
    return or_(_FACTS.icontains(json.dumps(target), autoescape=True), journal.c.sequence.in_(makers))


class LogSearch:
    def __init__(self, stores: Stores, keys: Keys) -> None:
        self._stores = stores
        self._keys = keys

    def names(self, project_id: str) -> dict[str, str]:
        return actor_names(self._stores.records, self._keys, project_id)

    def page(self, scope: Scope, question: Question, before: int | None, limit: int) -> Page[AccessEntry]:
        names = self.names(scope.project)
        found = self._entries(scope, self._conditions(scope, question, names), before, limit + 1, names)
        return Page(found[:limit], str(found[limit - 1].sequence) if len(found) > limit else None)

    def pages(self, scope: Scope, question: Question) -> Iterator[list[AccessEntry]]:
        names, before = self.names(scope.project), None
        conditions = self._conditions(scope, question, names)
        while found := self._entries(scope, conditions, before, _EXPORT_PAGE, names):
            yield found
            before = found[-1].sequence

    def _entries(
        self,
        scope: Scope,
        conditions: Sequence[ColumnElement[bool]],
        before: int | None,
        limit: int,
        names: dict[str, str],
    ) -> list[AccessEntry]:
        of_log = select(journal).where(journal.c.project == scope.project, journal.c.kind == "access")
        chosen = of_log.where(journal.c.action != OUTCOME, *conditions)
        if before is not None:
            chosen = chosen.where(journal.c.sequence < before)
        with self._stores.records.reading() as connection:
            rows = connection.execute(chosen.order_by(journal.c.sequence.desc()).limit(limit)).all()
            changes = [outcome_target(row.sequence) for row in rows if row.facts["type"] == "change"]
            of_changes = of_log.where(journal.c.target.in_(changes), journal.c.action == OUTCOME)
            endings = {row.target: row.facts for row in connection.execute(of_changes)} if changes else {}
        return [_entry(row, endings.get(outcome_target(row.sequence)), names) for row in rows]

    def _conditions(
        self, scope: Scope, question: Question, names: dict[str, str]
    ) -> list[ColumnElement[bool]]:
        conditions: list[ColumnElement[bool]] = []
        if actor := question.actor.strip():
            named = [id for id, name in names.items() if actor.casefold() in name.casefold()][:_MAX_ACTORS]
            conditions.append(journal.c.actor.in_([actor, f"key:{actor}", f"person:{actor}", *named]))
        if question.type:
            conditions.append(journal.c.facts["type"].as_string() == question.type)
        if action := "_".join(question.action.lower().split()):
            conditions.append(journal.c.action.contains(action, autoescape=True))
        if target := question.target.strip():
            conditions.append(_is_about(scope, target))
        if identifier := question.identifier.strip():
            conditions.append(self._concerns(scope, identifier, question.pseudonyms))
        if question.since:
            conditions.append(journal.c.at_ns >= _stored_time(question.since))
        if question.until:
            conditions.append(journal.c.at_ns < _stored_time(question.until))
        return conditions

    def _concerns(self, scope: Scope, identifier: str, pseudonyms: Sequence[str]) -> ColumnElement[bool]:
        """The request named it, or was about a run that holds it."""
        hashes = marks(self._stores.subjects, scope, identifier, _MAX_WORDS)
        is_named = and_(*map(_FACTS.contains, hashes)) if hashes else false()
        if not scope.may("traces"):
            return is_named
        hits = self._stores.search.traces(scope, identifier, None, MAX_RUNS_OF_AN_IDENTIFIER, pseudonyms)
        return or_(is_named, journal.c.target.in_([hit.trace_id for hit in hits]))
