"""Named evaluators. A change to a spec makes a version, and no version ever changes."""

import json
import time
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import select

from butfor.server.evaluation.scores.model import Source
from butfor.server.investigation.errors import NotFoundError
from butfor.server.model.scope import Scope
from butfor.server.model.time import moment
from butfor.server.store.journal import add_entry
from butfor.server.store.records import Records
from butfor.server.store.tables.scores import evaluator_versions as versions
from butfor.server.store.tables.scores import evaluators
from butfor.server.store.upserts import insert

Spec = dict[str, Any]

MAX_VERSION_DIGITS = 9


@dataclass(slots=True)
class Evaluator:
    """One version of an evaluator."""

    name: str
    version: int
    latest_version: int
    type: str
    spec: Spec | None  # this and the description take the right to content, in the whole project
    description: str | None
    archived: bool
    actor: str
    created_at: datetime

    @property
    def source(self) -> Source:
        return "judge" if self.type == "judge" else "check"

    @property
    def reference(self) -> str:
        return f"{self.name}@{self.version}"


def split_reference(reference: str) -> tuple[str, int | None]:
    """`tone@3` is version 3 of `tone`, and `tone` its latest."""
    name, at, version = reference.rpartition("@")
    is_pinned = at and version.isdecimal() and len(version) <= MAX_VERSION_DIGITS
    return (name, int(version)) if is_pinned else (reference, None)


class EvaluatorStore:
    def __init__(self, records: Records) -> None:
        self._records = records

    def _find(self, scope: Scope, *conditions: Any) -> list[Evaluator]:
        same = (versions.c.project == evaluators.c.project) & (versions.c.name == evaluators.c.name)
        latest = evaluators.c.version.label("latest_version")
        chosen = select(versions, latest, *evaluators.c["description", "archived"]).join(evaluators, same)
        chosen = chosen.where(versions.c.project == scope.project, *conditions)
        with self._records.reading() as connection:
            found = connection.execute(chosen.order_by(versions.c.name, versions.c.version.desc())).all()
        shown = scope.may("content") and not scope.tenant  # a spec may hold values of any tenant
        return [
            Evaluator(
                name=row.name,
                version=row.version,
                latest_version=row.latest_version,
                type=row.spec["type"],
                spec=row.spec if shown else None,
                description=row.description if shown else None,
                archived=row.archived,
                actor=row.actor,
                created_at=moment(row.created_ns),
            )
            for row in found
        ]

    def all(self, scope: Scope, archived: bool = False) -> list[Evaluator]:
        """The latest version of each. With `archived`, those too."""
        found = self._find(scope, versions.c.version == evaluators.c.version)
        return [one for one in found if archived or not one.archived]

    def versions(self, scope: Scope, name: str) -> list[Evaluator]:
        """Newest first."""
        if not (found := self._find(scope, versions.c.name == name)):
            raise NotFoundError(f"No evaluator is called “{name}”.")
        return found

    def get(self, scope: Scope, name: str, version: int | None = None) -> Evaluator:
        wanted = evaluators.c.version if version is None else version
        if found := self._find(scope, versions.c.name == name, versions.c.version == wanted):
            return found[0]
        latest = self.versions(scope, name)[0].version
        raise NotFoundError(f"“{name}” has no version {version}. Its latest is {latest}.")

    def named(self, scope: Scope, reference: str) -> Evaluator:
        return self.get(scope, *split_reference(reference))

    def save(self, scope: Scope, name: str, spec: Spec, description: str | None) -> Evaluator:
        """The same spec again makes no version. An archived evaluator is brought back."""
        key = {"project": scope.project, "name": name}
        newest = select(versions).filter_by(**key).order_by(versions.c.version.desc()).limit(1)
        with self._records.writing() as connection:
            last = connection.execute(newest).first()
            version = last.version if last else 0
            if not last or _canonical(last.spec) != _canonical(spec):
                version += 1
                made = {"version": version, "spec": spec, "actor": scope.actor, "created_ns": time.time_ns()}
                connection.execute(versions.insert().values(key | made))
                facts = {"version": version, "type": spec["type"]}
                add_entry(connection, scope, "evaluation", "save_evaluator", name, facts)
            values: dict[str, Any] = {"version": version, "archived": False}
            values |= {} if description is None else {"description": description}
            statement = insert(evaluators).values({"description": "", **key, **values})
            connection.execute(statement.on_conflict_do_update(index_elements=list(key), set_=values))
        return self.get(scope, name, version)

    def set_archived(self, scope: Scope, name: str, archived: bool) -> Evaluator:
        changed = evaluators.update().filter_by(project=scope.project, name=name, archived=not archived)
        with self._records.writing() as connection:
            if connection.execute(changed.values(archived=archived)).rowcount:
                action = "archive_evaluator" if archived else "restore_evaluator"
                add_entry(connection, scope, "evaluation", action, name, {})
        return self.get(scope, name)


def _canonical(spec: Spec) -> str:
    """To Python `true` equals `1`, and to an evaluator it does not."""
    return json.dumps(spec, sort_keys=True)
