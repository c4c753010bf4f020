"""Keeps prompts. The routes check rights; all but `fetch` is refused here to a tenant's scope."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Row, select

from butfor.contract.jsontext import parse_json
from butfor.server.model.run import Page
from butfor.server.model.scope import Scope
from butfor.server.parts import Parts
from butfor.server.prompts.labels import Labels
from butfor.server.prompts.model import (
    FetchedPrompt,
    LabelMove,
    Prompt,
    PromptCheck,
    PromptDiff,
    PromptVersion,
    PromptVersionSummary,
)
from butfor.server.prompts.rows import IS_STANDING, PromptRows, reading, require_whole_project
from butfor.server.prompts.views import Views
from butfor.server.prompts.writer import PromptWriter
from butfor.server.store.tables.prompts import prompt_label_moves as moves
from butfor.server.store.tables.prompts import prompt_versions as versions
from butfor.server.store.tables.prompts import prompts
from butfor.templates import LATEST, Template, check, compare


def _diff(old: Row[Any], new: Template, version: int) -> PromptDiff:
    found = compare(Template.from_json(old.content), new)
    return PromptDiff(
        *(old.name, old.version, version, found.sections),
        *(found.added_variables, found.removed_variables, found.warnings),
    )


class Prompts:
    def __init__(self, parts: Parts) -> None:
        self._records = parts.stores.records
        self._actor_names = parts.actor_names
        self.writer = PromptWriter(self._records, self._names)
        self.labels = Labels(self._records)

    def all(self, scope: Scope, archived: bool = False) -> list[Prompt]:
        """The last to have changed comes first. With `archived`, those are among them."""
        require_whole_project(scope)
        chosen = select(prompts.c.name).where(prompts.c.project == scope.project)
        chosen = chosen if archived else chosen.where(~prompts.c.archived)
        names = self._names(scope)
        with self._records.reading_one_moment() as connection:
            found = connection.scalars(chosen.order_by(prompts.c.changed_ns.desc())).all()
            return [Views(PromptRows(connection, scope, name), names).prompt() for name in found]

    def get(self, scope: Scope, name: str) -> Prompt:
        with self._viewing(scope, name) as (_, views):
            return views.prompt()

    def version(self, scope: Scope, name: str, reference: int | str) -> PromptVersion:
        with self._viewing(scope, name) as (rows, views):
            return views.version(rows.version(reference))

    def template(self, scope: Scope, name: str, reference: int | str) -> Template:
        with reading(self._records, scope, name) as rows:
            return rows.template(reference)

    def fetch(
        self, scope: Scope, name: str, reference: int | str, is_held: Callable[[str], bool]
    ) -> tuple[str, FetchedPrompt | None]:
        """A tag for the version as it is now, and the version unless the caller holds it under that tag."""
        with self._records.reading_one_moment() as connection:
            rows = PromptRows(connection, scope, name)
            found = rows.version(reference, versions.c.version, versions.c.digest)
            version, digest = found.version, found.digest
            if is_held(tag := f"{version}-{digest}"):
                return tag, None
            return tag, FetchedPrompt(name, version, digest, **rows.version(version).content)

    def versions(
        self, scope: Scope, name: str, before: int = 0, limit: int = 50
    ) -> Page[PromptVersionSummary]:
        with self._viewing(scope, name) as (rows, views):
            chosen = select(versions).where(rows.within(versions), IS_STANDING)
            chosen = chosen.where(versions.c.version < before) if before else chosen
            stored = rows.connection.execute(chosen.order_by(versions.c.version.desc()).limit(limit + 1))
            found = list(map(views.summary, stored))
        return Page(found[:limit], str(found[limit - 1].version) if len(found) > limit else None)

    def moves(
        self, scope: Scope, name: str, label: str = "", before: int = 0, limit: int = 50
    ) -> Page[LabelMove]:
        with self._viewing(scope, name) as (rows, views):
            if label and not rows.last_move(label):
                raise rows.unknown_label(label)
            chosen = select(moves).where(rows.within(moves))
            chosen = chosen.where(moves.c.label == label) if label else chosen
            chosen = chosen.where(moves.c.sequence < before) if before else chosen
            found = rows.connection.execute(chosen.order_by(moves.c.sequence.desc()).limit(limit + 1)).all()
        cursor = str(found[limit - 1].sequence) if len(found) > limit else None
        return Page(list(map(views.move, found[:limit])), cursor)

    def diff(self, scope: Scope, name: str, before: int | str, after: int | str) -> PromptDiff:
        with reading(self._records, scope, name) as rows:
            old, new = rows.version(before), rows.version(after)
        return _diff(old, Template.from_json(new.content), new.version)

    def check(
        self, scope: Scope, template: Template, values: Mapping[str, Any] | None, compare_with: str | None
    ) -> PromptCheck:
        require_whole_project(scope)
        variables, placeholders = list(template.variables), list(template.placeholders)
        found = PromptCheck(None, template.digest, variables, placeholders, check(template))
        try:
            if values is not None:
                found.rendered = template.render_messages(parse_json(json.dumps(values)))
        except ValueError as error:
            found.render_problem = str(error)
        if compare_with:
            with reading(self._records, scope, compare_with) as rows:
                latest = rows.version(LATEST) if rows.find() else None
            found.diff = _diff(latest, template, 0) if latest else None
        return found

    @contextmanager
    def _viewing(self, scope: Scope, name: str) -> Iterator[tuple[PromptRows, Views]]:
        names = self._names(scope)
        with reading(self._records, scope, name) as rows:
            rows.prompt()
            yield rows, Views(rows, names)

    def _names(self, scope: Scope) -> dict[str, str]:
        return self._actor_names(scope.project)
