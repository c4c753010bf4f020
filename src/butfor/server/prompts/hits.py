"""The prompt monitor's hits, as they are stored and as the API gives them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, func, select, tuple_

from butfor.contract.integers import within_64_bits
from butfor.server.investigation.cursors import cursor_position, next_cursor
from butfor.server.model.scope import Scope
from butfor.server.model.time import nanoseconds
from butfor.server.prompts.signs import Place, Sign, SignRule
from butfor.server.store.stores import Stores
from butfor.server.store.tables.prompt_monitor import prompt_hits as hits
from butfor.server.store.upserts import insert

MAX_VERSIONS = 1000


@dataclass(frozen=True, slots=True)
class HitQuestion:
    prompt: str = ""
    version: str = ""
    since: datetime | None = None
    until: datetime | None = None


@dataclass(slots=True)
class HitExcerpt:
    before: str
    found: str
    after: str


@dataclass(slots=True)
class PromptHit:
    """One text in one run, at the first model call that held it. `prompts` gives versions by name."""

    sign: Sign
    rule: SignRule
    place: Place
    summary: str
    trace_id: str
    span_id: str
    at: datetime
    prompts: dict[str, str]
    excerpt: HitExcerpt | None


@dataclass(slots=True)
class HitCounts:
    injection: int = 0
    secret: int = 0
    system_prompt: int = 0


@dataclass(slots=True)
class VersionHits:
    prompt: str
    version: str
    hits: HitCounts


class StoredHits(NamedTuple):
    rows: Sequence[Row[Any]]
    prompts: dict[str, dict[str, str]]  # by a row's mark
    next_cursor: str | None


def add_hits(connection: Connection, rows: Sequence[dict[str, Any]]) -> None:
    """Of the calls that hold one text, the earliest stands."""
    statement = insert(hits)
    replacing = statement.on_conflict_do_update(
        index_elements=hits.primary_key,
        set_={column.name: statement.excluded[column.name] for column in hits.c if not column.primary_key},
        where=statement.excluded.start_ns < hits.c.start_ns,
    )
    if rows:
        connection.execute(replacing, rows)


class Hits:
    def __init__(self, stores: Stores) -> None:
        self._records, self._subjects = stores.records, stores.subjects

    def counts(self, scope: Scope, question: HitQuestion) -> HitCounts:
        counted = select(hits.c.sign, func.count()).where(*self._asked(scope, question))
        with self._records.reading() as connection:
            return HitCounts(**dict(connection.execute(counted.group_by(hits.c.sign)).all()))

    def by_version(self, scope: Scope, question: HitQuestion) -> list[VersionHits]:
        """Those with the most hits first."""
        chosen = self._asked(scope, question) if question.prompt else self._within(scope, question)
        signs = (func.count().filter(hits.c.sign == sign) for sign in HitCounts.__dataclass_fields__)
        version = hits.c.prompt, hits.c.version
        counted = select(*version, *signs).where(*chosen, hits.c.prompt > "").group_by(*version)
        with self._records.reading() as connection:
            found = connection.execute(counted.order_by(func.count().desc(), *version).limit(MAX_VERSIONS))
            return [VersionHits(name, version, HitCounts(*counts)) for name, version, *counts in found]

    def page(
        self, scope: Scope, question: HitQuestion, sign: Sign | None, cursor: str | None, limit: int
    ) -> StoredHits:
        chosen = self._asked(scope, question) + ([hits.c.sign == sign] if sign else [])
        tie = hits.c.mark + hits.c.version
        if position := cursor_position(cursor):
            chosen.append(tuple_(hits.c.start_ns, tie) < (within_64_bits(position[0]), position[1]))
        newest = select(hits).where(*chosen).order_by(hits.c.start_ns.desc(), tie.desc())
        with self._records.reading() as connection:
            rows = connection.execute(newest.limit(limit + 1)).all()
        prompts: dict[str, dict[str, str]] = {row.mark: {} for row in rows}
        same = hits.c.trace_id.in_({row.trace_id for row in rows}), hits.c.mark.in_(prompts)
        for row in self._records.rows(scope, hits, *same):
            if row.prompt:
                prompts[row.mark][row.prompt] = row.version
        positions = [(row.start_ns, row.mark + row.version) for row in rows]
        return StoredHits(rows[:limit], prompts, next_cursor(positions, limit))

    def remove(self, project: Scope, trace_ids: Collection[str]) -> None:
        if trace_ids:
            self._records.delete(project, hits, hits.c.trace_id.in_(trace_ids))

    def _asked(self, scope: Scope, question: HitQuestion) -> list[ColumnElement[bool]]:
        chosen = [*self._within(scope, question), hits.c.prompt == question.prompt]
        return chosen + ([hits.c.version == question.version] if question.version else [])

    def _within(self, scope: Scope, question: HitQuestion) -> list[ColumnElement[bool]]:
        chosen = [hits.c.project == scope.project]
        if scope.tenant:
            chosen.append(hits.c.tenant == self._subjects.mark(scope, scope.tenant))
        if question.since:
            chosen.append(hits.c.start_ns >= within_64_bits(nanoseconds(question.since)))
        if question.until:
            chosen.append(hits.c.start_ns < within_64_bits(nanoseconds(question.until)))
        return chosen
