"""The record of each erasure: who asked, how far it has come, and what went."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, Literal

from msgspec import convert, to_builtins
from sqlalchemy import Connection, select

from butfor.server.investigation.errors import NotFoundError
from butfor.server.model.scope import Scope
from butfor.server.privacy.belongings import Belongings, Person
from butfor.server.store.histories import REFERENCE_MARK
from butfor.server.store.outlines import Outline
from butfor.server.store.records import Records
from butfor.server.store.tables.privacy import erasures

Step = Literal["finding", "removing", "masking", "tidying", "purging", "done"]


@dataclass(slots=True)
class Amounts:
    """A span that was sent twice counts once."""

    traces: int = 0
    spans: int = 0
    logs: int = 0
    observations: int = 0
    files: int = 0  # media and large values

    @classmethod
    def of(cls, rows: list[Outline], dropped_traces: Collection[str] = ()) -> "Amounts":
        return cls(
            len({row.trace_id for row in rows if row.record == "span"}.union(dropped_traces)),
            len({(row.trace_id, row.span_id) for row in rows if row.record == "span"}),
            sum(row.record == "log" for row in rows),
            sum(row.record == "observation" for row in rows),
            len({blob_id for row in rows for blob_id in row.blobs if not blob_id.startswith(REFERENCE_MARK)}),
        )

    def add(self, other: "Amounts", sign: int = 1) -> None:
        for name in self.__dataclass_fields__:
            setattr(self, name, getattr(self, name) + sign * getattr(other, name))


@dataclass(slots=True)
class Kept:
    hold_id: str
    amounts: Amounts


@dataclass(slots=True)
class Outcome:
    removed: Amounts = field(default_factory=Amounts)
    masked: int = 0  # records of others that mentioned the person
    cases: int = 0  # of datasets, that came from their runs or mentioned them
    kept: list[Kept] = field(default_factory=list)
    searched_mentions: bool = True  # for the user id, which may be too short for that
    unreadable_parts: int = 0  # of the span store, which could not be searched


@dataclass(slots=True)
class Work:
    """Saved before each change to the stores, since what ties the rest to the person may go first."""

    identifiers: list[str] = field(default_factory=list)  # in each spelling that may be stored
    sought: list[str] = field(default_factory=list)  # those that are looked for in what belongs to others
    belongings: Belongings = field(default_factory=Belongings)
    through_ns: int = 0  # a later observation is of a new action that has the same id
    found: Amounts = field(default_factory=Amounts)  # when this round began
    touched: set[str] = field(default_factory=set)  # traces in which something was masked
    masked: set[int] = field(default_factory=set)
    strays: set[int] = field(default_factory=set)  # rows that mention the person and belong to no span
    held_mentions: set[int] = field(default_factory=set)


@dataclass(slots=True)
class Erasure:
    id: str
    subjects: list[str]
    tenant: str
    reference: str
    requested_ns: int
    requested_by: str
    step: Step = "finding"
    completed_ns: int | None = None
    outcome: Outcome = field(default_factory=Outcome)
    work: Work | None = None

    @property
    def person(self) -> Person:
        return Person(frozenset(self.subjects), self.tenant, self.requested_ns)


class ErasureStore:
    def __init__(self, records: Records) -> None:
        self._records = records

    def add(self, connection: Connection, scope: Scope, erasure: Erasure) -> None:
        connection.execute(erasures.insert(), {"project": scope.project, **to_builtins(erasure)})

    def save(self, connection: Connection, scope: Scope, erasure: Erasure) -> None:
        this = erasures.c.project == scope.project, erasures.c.id == erasure.id
        connection.execute(erasures.update().where(*this), to_builtins(erasure))

    def get(self, scope: Scope, erasure_id: str) -> Erasure:
        if not (found := self._where(scope, [erasures.c.id == erasure_id])):
            raise NotFoundError("No erasure has that id.")
        return found[0]

    def unfinished(self, scope: Scope) -> list[Erasure]:
        return self._where(scope, [erasures.c.step != "done"])[::-1]

    def held_back(self, scope: Scope) -> list[Erasure]:
        return self._where(scope, [erasures.c.step == "done", erasures.c.work.is_not(None)])

    def newest_first(
        self, scope: Scope, before_ns: int | None = None, limit: int | None = None
    ) -> list[Erasure]:
        return self._where(scope, [erasures.c.requested_ns < before_ns] if before_ns else [], limit)

    def _where(self, scope: Scope, conditions: list[Any], limit: int | None = None) -> list[Erasure]:
        chosen = select(erasures).where(erasures.c.project == scope.project, *conditions)
        with self._records.reading() as connection:
            found = connection.execute(chosen.order_by(erasures.c.requested_ns.desc()).limit(limit)).all()
        return [convert(row, Erasure, from_attributes=True) for row in found]
