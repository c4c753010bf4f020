"""Saved things of one kind: who sees them, and who may change them."""

import secrets
import time
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, Row, select

from butfor.server.access.errors import ForbiddenError
from butfor.server.dashboards.model import MAX_SAVED
from butfor.server.investigation.errors import BadQuestionError, NotFoundError
from butfor.server.model.errors import ConflictError
from butfor.server.model.scope import Scope
from butfor.server.store.records import Records
from butfor.server.store.tables.dashboards import saved_views

_saved = saved_views.c


@dataclass(frozen=True, slots=True)
class Draft:
    name: str
    content: Any
    shared: bool | None = None  # unless given, a new one is shared if it may be, and an old one stays
    revision: int | None = None  # the one that was edited


def may_share(scope: Scope) -> bool:
    return scope.may("configure") and not scope.tenant


def may_change(scope: Scope, saved: Row[Any]) -> bool:
    return not saved.shared or may_share(scope)


def _require_sharing(scope: Scope, kind: str) -> None:
    if not may_share(scope):
        raise ForbiddenError(
            f"A shared {kind} takes the right “configure” in the whole project. You can save a private one."
        )


class Shelf:
    def __init__(self, records: Records, kind: Literal["dashboard", "filter"]) -> None:
        self._records, self._kind = records, kind

    def all(self, scope: Scope) -> list[Row[Any]]:
        with self._records.reading() as connection:
            return sorted(self._seen(connection, scope), key=lambda saved: (saved.name.casefold(), saved.id))

    def get(self, scope: Scope, id: str) -> Row[Any]:
        with self._records.reading() as connection:
            return self._one(connection, scope, id)

    def add(self, scope: Scope, draft: Draft) -> Row[Any]:
        id, shared = secrets.token_hex(8), may_share(scope) if draft.shared is None else draft.shared
        with self._records.writing() as connection:
            values = self._admitted(connection, scope, id, draft, shared)
            new = {"project": scope.project, "id": id, "kind": self._kind, "revision": 1}
            connection.execute(saved_views.insert().values(values | new))
            return self._one(connection, scope, id)

    def replace(self, scope: Scope, id: str, draft: Draft) -> Row[Any]:
        with self._records.writing() as connection:
            old = self._changeable(connection, scope, id)
            if draft.revision not in (None, old.revision):
                raise ConflictError(f"The {self._kind} has changed since you loaded it. Load it again.")
            shared = old.shared if draft.shared is None else draft.shared
            values = self._admitted(connection, scope, id, draft, shared) | {"revision": old.revision + 1}
            connection.execute(saved_views.update().where(_is(scope, id)).values(values))
            return self._one(connection, scope, id)

    def delete(self, scope: Scope, id: str) -> None:
        with self._records.writing() as connection:
            self._changeable(connection, scope, id)
            connection.execute(saved_views.delete().where(_is(scope, id)))

    def _seen(self, connection: Connection, scope: Scope, *conditions: Any) -> list[Row[Any]]:
        """A shared one may name any tenant's users, so whoever is confined to a tenant sees none."""
        is_own = ~_saved.shared & (_saved.actor == scope.actor)
        is_seen = is_own if scope.tenant else is_own | _saved.shared
        in_project = _saved.project == scope.project, _saved.kind == self._kind
        return list(connection.execute(select(saved_views).where(*in_project, is_seen, *conditions)))

    def _one(self, connection: Connection, scope: Scope, id: str) -> Row[Any]:
        if not (found := self._seen(connection, scope, _saved.id == id)):
            raise NotFoundError(f"There is no saved {self._kind} with that id.")
        return found[0]

    def _changeable(self, connection: Connection, scope: Scope, id: str) -> Row[Any]:
        if (saved := self._one(connection, scope, id)).shared:
            _require_sharing(scope, self._kind)
        return saved

    def _admitted(
        self, connection: Connection, scope: Scope, id: str, draft: Draft, shared: bool
    ) -> dict[str, Any]:
        if shared:
            _require_sharing(scope, self._kind)
        others = self._seen(connection, scope, _saved.shared == shared, _saved.id != id)
        which = f"{'shared' if shared else 'private'} {self._kind}"
        if any(other.name.casefold() == draft.name.casefold() for other in others):
            raise ConflictError(f"There is a {which} called “{draft.name}” already.")
        if len(others) >= MAX_SAVED:
            raise BadQuestionError(f"There can be at most {MAX_SAVED} {which}s. Delete one first.")
        saved = {"name": draft.name, "content": draft.content, "shared": shared}
        return saved | {"actor": scope.actor, "saved_ns": time.time_ns()}


def _is(scope: Scope, id: str) -> ColumnElement[bool]:
    return (_saved.project == scope.project) & (_saved.id == id)
