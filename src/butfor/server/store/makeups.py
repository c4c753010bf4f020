"""A row for each trace with what its agents were made of. It holds names and digests, and no text.

Most runs of a release are made alike. So a row has a few long strings that other rows repeat, and a query
counts those before it takes them apart. Their lines hold a part's key, a fact's name and its value.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import orjson

from butfor.server.model.makeup import CHECKED_TOOL, DIGEST, Makeup
from butfor.server.model.removal import Expiry
from butfor.server.model.scope import Scope
from butfor.server.store.alterations import Alterations
from butfor.server.store.engine import Engine
from butfor.server.store.query import Query

# Facts beside those of a PartUse. The agent itself is the part "".
USED, VERSION, ROLE, PARENT = "", "version", "role", "parent"
MOST_VALUES = 20  # of one fact of one part, the most common

_MOST_FACTS = 50_000
_SEPARATORS = str.maketrans("\t\n", "  ")
_COLUMNS = (
    *("project", "trace_id", "derived_ns", "start_ns", "tenant", "tenant_count"),
    *("agents", "releases", "bundles"),
)


@dataclass(frozen=True, slots=True)
class DerivedRun:
    derived_ns: int
    trace_id: str
    spans: int
    start_ns: int
    tenant: str
    tenant_count: int
    expired: int = Expiry.NOTHING
    received_ns: int = 0


@dataclass(frozen=True, slots=True)
class Sighting:
    value: str
    runs: int
    first_ns: int
    last_ns: int
    trace_id: str  # of the latest run


@dataclass(frozen=True, slots=True)
class Fact:
    """The values that one fact of one part has had in a release."""

    agent: str
    release: str
    part: str
    name: str
    values: list[Sighting]
    distinct: int
    lone_runs: int  # the runs that had a value which no other had


def line(part: str, fact: str, value: str) -> str:
    joined = f"{part}\t{fact}\t{value}"
    if "\n" not in joined and joined.count("\t") == 2:
        return joined
    return "\t".join(piece.translate(_SEPARATORS) for piece in (part, fact, value))


def _bundles(makeup: Makeup) -> Iterator[str]:
    """Apart, since they change at different rates: the agent, what it offered, its prompts, and the rest."""
    own = {line("", USED, ""), *(line("", PARENT, parent) for parent in makeup.parents)}
    own.update([line("", ROLE, makeup.role)] if makeup.role else ())
    offers: set[str] = set()
    prompts: set[str] = set()
    rest: set[str] = set()
    for use in makeup.parts:
        is_offered = "offered" in use.facts
        facts = use.facts | ({} if use.version in ("", use.facts.get(DIGEST)) else {VERSION: use.version})
        for fact, value in (facts | {USED: ""}).items():
            if fact in (USED, DIGEST, "offered") and is_offered:
                bundle = offers
            else:
                bundle = prompts if fact == DIGEST and use.type == "prompt" else rest
            bundle.add(line(use.key, fact, value))
        rest.update(line(use.key, CHECKED_TOOL, tool) for tool in use.checked_tools)
    return ("\n" + "\n".join(sorted(lines)) + "\n" for lines in (own, offers, prompts, rest) if lines)


class MakeupStore:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def put(self, project: Scope, found: Sequence[tuple[DerivedRun, list[Makeup]]]) -> None:
        rows = []
        for run, makeups in found:
            items = [(one.agent, one.release, bundle) for one in makeups for bundle in _bundles(one)]
            place = project.project, run.trace_id, run.derived_ns, run.start_ns, run.tenant, run.tenant_count
            rows.append(orjson.dumps((*place, *([item[at] for item in items] for at in range(3)))))
        if rows:
            self._engine.insert("makeups", _COLUMNS, b"\n".join(rows))

    def runs_derived_after(self, project: Scope, after_ns: int, limit: int) -> list[DerivedRun]:
        """In that order. Runs that were derived together come together, even beyond the limit."""
        query = Query(self._engine, project)
        source = query.unmerged_runs(f"derived_ns > {query.integer(after_ns)}", f"expired < {Expiry.ALL:d}")
        with self._engine.between_inserts("runs", project.project):
            found = query.rows(
                "SELECT derived_ns, trace_id, spans, start_ns, tenant, tenant_count, expired, received_ns "
                f"{source} ORDER BY derived_ns LIMIT {limit:d} WITH TIES"
            )
        return [DerivedRun(*row) for row in found]

    def present(self, project: Scope, trace_ids: Collection[str]) -> set[str]:
        if not trace_ids:
            return set()
        query = Query(self._engine, project)
        source = query.makeup_rows(f"trace_id IN {query.texts(trace_ids)}")
        return {trace_id for (trace_id,) in query.rows(f"SELECT trace_id {source}")}

    def newer_than(self, project: Scope, runs: Sequence[DerivedRun], since_ns: int) -> set[DerivedRun]:
        """Those that have a row which was made after they were derived, and after that time."""
        query = Query(self._engine, project)
        since = query.integer(max(since_ns, min(run.derived_ns for run in runs)))
        source = query.makeup_rows(
            f"derived_ns > {since}", f"trace_id IN {query.texts(run.trace_id for run in runs)}"
        )
        made = {row[0]: row[1] for row in query.rows(f"SELECT trace_id, max(derived_ns) {source} GROUP BY 1")}
        return {run for run in runs if made.get(run.trace_id, 0) > run.derived_ns}

    def delete(self, project: Scope, trace_ids: Collection[str]) -> None:
        Alterations(self._engine).delete_derived(project, "makeups", self.present(project, trace_ids))

    def of_agents(self, scope: Scope, agent: str | None = None) -> list[Fact]:
        """The facts about the agents themselves, in each release."""
        query = Query(self._engine, scope)
        conditions = [r"startsWith(bundle, '\n\t')"]
        if agent is not None:
            conditions.append(f"agent = {query.text(agent)}")
        return self._facts(query, conditions)

    def of_releases(self, scope: Scope, agent: str, releases: Sequence[str]) -> list[Fact]:
        query = Query(self._engine, scope)
        return self._facts(query, [f"agent = {query.text(agent)}", f"release IN {query.texts(releases)}"])

    def _facts(self, query: Query, conditions: list[str]) -> list[Fact]:
        bundles = (
            "SELECT agent, release, bundle, count() AS n, min(start_ns) AS first, "
            f"max((start_ns, trace_id)) AS last {query.makeups(*conditions)} GROUP BY agent, release, bundle"
        )
        values = rf"""
            SELECT agent, release, splitByChar('\t', line) AS cells,
                sum(n) AS runs, min(first) AS first_ns, max(last) AS latest
            FROM ({bundles}) ARRAY JOIN splitByChar('\n', bundle) AS line WHERE line != ''
            GROUP BY agent, release, line"""
        found = query.rows(f"""
            SELECT agent, release, cells[1] AS part, cells[2] AS fact,
                groupArraySorted({MOST_VALUES})((-toInt64(runs), -latest.1, cells[3], first_ns, latest.2)),
                count(), uniqExactIf(latest.2, runs = 1)
            FROM ({values}) GROUP BY agent, release, part, fact
            ORDER BY part != '', sum(runs) DESC LIMIT {_MOST_FACTS}""")
        return [_fact(row) for row in found]


def _fact(row: Sequence[Any]) -> Fact:
    agent, release, part, name, seen, distinct, lone_runs = row
    values = [Sighting(value, -runs, first, -last, trace_id) for runs, last, value, first, trace_id in seen]
    return Fact(agent, release, part, name, values, distinct, lone_runs)
