"""The runs that may have used a source. Only their content shows which of them did."""

from collections.abc import Collection
from dataclasses import dataclass

from butfor.contract.attributes import MEMORY_OPERATION, MEMORY_REVISION
from butfor.server.model.blast_radius import Source
from butfor.server.model.filter import AllOf, Condition, Filter, field_named
from butfor.server.model.makeup import is_digest
from butfor.server.model.scope import Scope
from butfor.server.store.engine import Engine
from butfor.server.store.filter_sql import condition, has_span
from butfor.server.store.query import Query
from butfor.server.store.rows import id_token, memory_tag
from butfor.server.store.runs import Position
from butfor.server.store.schema import WORDS
from butfor.server.store.search import matches
from butfor.server.store.words import search_terms


@dataclass(frozen=True, slots=True)
class Wanted:
    """Runs that used the source itself, or made one of the accesses to memory."""

    source: Source | None = None
    # Operation, key and revision. With no revision, any.
    accesses: Collection[tuple[str, str, str]] = ()
    tenants: Collection[str] | None = None  # of the memories
    accessed_since_ns: int = 0


@dataclass(frozen=True, slots=True)
class Candidate:
    position: Position
    spans: int

    @property
    def trace_id(self) -> str:
        return self.position[1]


def uses_condition(query: Query, source: Source | None) -> str:
    if source is None or source.kind == "memory":
        return "0"
    name = query.text(source.name)
    if source.kind == "release":
        return f"has(releases, {name})"
    if source.kind == "artifact" and source.version:
        stated = f"has(artifacts[{name}], {query.text(source.version)})"
        derived = Condition(field_named("part."), source.name, "=", (source.version,))
        return f"{stated} OR {condition(query, derived)}" if is_digest(source.version) else stated
    if source.kind == "artifact":
        return f"mapContains(artifacts, {name})"
    return has_span(query, matches(query, source.name)) if search_terms(source.name) else "1"


def _accesses(query: Query, wanted: Wanted) -> str:
    if not wanted.accesses:
        return "0"
    exact = query.texts({id_token(memory_tag(*access)) for access in wanted.accesses})
    any_revision = {id_token(memory_tag(*access[:2])) for access in wanted.accesses}
    found = (
        query.carries(any_revision),
        f"hasAny(ids, {exact}) OR NOT position(mapped, {query.text(MEMORY_REVISION)})",
        f"start_ns >= {query.integer(wanted.accessed_since_ns)}",
    )
    if wanted.tenants is None:
        return has_span(query, *found)
    # A span with no tenant has its run's, and a run with none has its task's.
    stated = has_span(query, *found, f"tenant IN {query.texts(set(wanted.tenants) - {''})}")
    inherited = has_span(query, *found, "tenant = ''")
    return f"{stated} OR (tenant IN {query.texts({*wanted.tenants, ''})} AND {inherited})"


def _condition(query: Query, wanted: Wanted) -> str:
    return f"({uses_condition(query, wanted.source)}) OR ({_accesses(query, wanted)})"


def _writes_memory(query: Query) -> str:
    operation = query.text(f'"{MEMORY_OPERATION}":"write"')
    writers = has_span(
        query, f"hasAllTokens({WORDS}, ['write'])", f"positionCaseInsensitive(mapped, {operation})"
    )
    tasks = query.runs(writers, "task_id != ''")
    return f"{writers} OR task_id IN (SELECT task_id {tasks})"


class SourceUses:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def page(
        self, scope: Scope, wanted: Wanted, chosen: Filter, after: Position | None, limit: int
    ) -> tuple[list[Candidate], int]:
        """Oldest first, and how many there are from the first of them on."""
        query = Query(self._engine, scope)
        conditions = [_condition(query, wanted), condition(query, chosen)]
        if after:
            conditions.append(f"(start_ns, trace_id) > ({query.integer(after[0])}, {query.text(after[1])})")
        return self._oldest(query, conditions, limit)

    def memory_writers(self, scope: Scope, wanted: Wanted, limit: int) -> tuple[list[Candidate], int]:
        """As `page`, of the runs that write memory themselves or share a task id with one that does."""
        query = Query(self._engine, scope)
        return self._oldest(query, [_condition(query, wanted), _writes_memory(query)], limit)

    def first(self, scope: Scope, wanted: Wanted, limit: int) -> list[Candidate]:
        return self.page(scope, wanted, AllOf(), None, limit)[0]

    def one_of_each_tenant(self, scope: Scope, wanted: Wanted, limit: int) -> dict[str, str]:
        """A trace id for each tenant."""
        query = Query(self._engine, scope)
        found = query.rows(
            f"SELECT tenant, argMin(trace_id, start_ns) {query.runs(_condition(query, wanted))} "
            f"GROUP BY tenant ORDER BY tenant LIMIT {limit:d}"
        )
        return {row[0]: row[1] for row in found}

    def _oldest(self, query: Query, conditions: list[str], limit: int) -> tuple[list[Candidate], int]:
        found = query.rows(
            f"SELECT start_ns, trace_id, spans, count() OVER () {query.runs(*conditions)} "
            f"ORDER BY start_ns, trace_id LIMIT {limit:d}"
        )
        candidates = [Candidate((start_ns, trace_id), spans) for start_ns, trace_id, spans, _ in found]
        return candidates, found[0][3] if found else 0
