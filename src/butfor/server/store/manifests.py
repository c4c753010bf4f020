"""Every revision of every manifest, and what the runs of a release used."""

import time
from collections.abc import Callable, Collection
from dataclasses import asdict, replace
from typing import Any, NamedTuple

from sqlalchemy import Row, func, select

from butfor.server.model.makeup import CHECKED_TOOL, DIGEST
from butfor.server.model.manifest import Declaration, DeclaredGuardrail, Manifest
from butfor.server.model.scope import Scope
from butfor.server.model.time import moment
from butfor.server.store.engine import Engine
from butfor.server.store.makeups import USED, VERSION
from butfor.server.store.query import Query
from butfor.server.store.records import Records
from butfor.server.store.tables.manifests import manifests

MOST_VERSIONS = 1_000  # of one part, the most common

_MOST_ROWS = 50_000


class Seen(NamedTuple):
    part: str
    fact: str
    value: str


def manifest_of(content: dict[str, Any]) -> Manifest:
    guardrails = {name: DeclaredGuardrail(**one) for name, one in content["guardrails"].items()}
    return replace(Manifest(**content), guardrails=guardrails)


def _declaration(row: Row[Any]) -> Declaration:
    manifest = manifest_of(row.content) if row.content else None
    return Declaration(
        row.agent, row.release, row.revision, manifest, row.note, row.actor, "", moment(row.declared_ns)
    )


class ManifestStore:
    def __init__(self, records: Records) -> None:
        self._records = records

    def histories(self, scope: Scope, releases: Collection[str]) -> dict[tuple[str, str], list[Declaration]]:
        """By agent and release, oldest first."""
        found: dict[tuple[str, str], list[Declaration]] = {}
        rows = self._records.rows(scope, manifests, manifests.c.release.in_(releases))
        for row in sorted(rows, key=lambda row: row.revision):
            found.setdefault((row.agent, row.release), []).append(_declaration(row))
        return found

    def latest(self, scope: Scope) -> list[Declaration]:
        """Of each agent and release, newest first."""
        key = manifests.c.release, manifests.c.agent
        last = select(*key, func.max(manifests.c.revision).label("revision"))
        newest = last.where(manifests.c.project == scope.project).group_by(*key).subquery()
        is_newest = (manifests.c[column.name] == column for column in newest.c)
        chosen = select(manifests).where(manifests.c.project == scope.project, *is_newest)
        with self._records.reading() as connection:
            return list(
                map(_declaration, connection.execute(chosen.order_by(manifests.c.declared_ns.desc())))
            )

    def add(
        self, scope: Scope, agent: str, release: str, manifest: Manifest | None, note: str
    ) -> tuple[Declaration | None, bool]:
        """The latest revision, and whether this made it. One that would change nothing is not made."""
        ours = (
            manifests.c.project == scope.project,
            manifests.c.agent == agent,
            manifests.c.release == release,
        )
        latest = select(manifests).where(*ours).order_by(manifests.c.revision.desc()).limit(1)
        content = manifest and asdict(manifest)
        with self._records.writing() as connection:
            last = connection.execute(latest).first()
            if content == (last.content if last else None):
                return _declaration(last) if last else None, False
            values = {
                "project": scope.project,
                "agent": agent,
                "release": release,
                "actor": scope.actor,
                "note": note,
                "content": content,
                "revision": last.revision + 1 if last else 1,
                "declared_ns": max(time.time_ns(), last.declared_ns if last else 0),
            }
            connection.execute(manifests.insert(), values)
            return _declaration(connection.execute(latest).one()), True

    def mask(self, project: Scope, masked: Callable[[Any], Any]) -> None:
        """For an erasure. Only a manifest's values change, so that it can still be read."""

        def values_masked(value: Any) -> Any:
            if isinstance(value, dict):
                return {name: item if name == "mode" else values_masked(item) for name, item in value.items()}
            return masked(value) if isinstance(value, str | list) else value

        for row in self._records.rows(project, manifests):
            changed = {"note": masked(row.note), "content": values_masked(row.content)}
            if changed != {"note": row.note, "content": row.content}:
                this = (column == getattr(row, column.name) for column in manifests.primary_key)
                with self._records.writing() as connection:
                    connection.execute(manifests.update().where(*this), changed)


def parts_seen(
    engine: Engine, scope: Scope, agent: str, release: str, period_ns: tuple[int, int]
) -> list[Seen]:
    """Each part's commonest values come first."""
    query = Query(engine, scope)
    since, until = map(query.integer, period_ns)
    source = query.makeups(
        f"agent = {query.text(agent)}",
        f"release = {query.text(release)}",
        f"start_ns >= {since} AND start_ns < {until}",
    )
    facts = query.texts([USED, VERSION, DIGEST, "mode", "target", "called", CHECKED_TOOL])
    found = query.rows(rf"""
        SELECT cells[1] AS part, cells[2] AS fact, cells[3] AS value
        FROM (SELECT bundle, count() AS n {source} GROUP BY bundle)
        ARRAY JOIN arrayMap(one -> splitByChar('\t', one), splitByChar('\n', bundle)) AS cells
        WHERE part != '' AND fact IN {facts} GROUP BY part, fact, value
        ORDER BY part, fact, sum(n) DESC, value LIMIT {MOST_VERSIONS} BY part, fact LIMIT {_MOST_ROWS}""")
    return [Seen(*row) for row in found]
