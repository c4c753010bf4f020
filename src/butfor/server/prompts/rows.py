"""One prompt's rows, within a transaction. What is not there is named, beside what is."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Table, func, select

from butfor.server.access.errors import ForbiddenError
from butfor.server.investigation.errors import NotFoundError
from butfor.server.model.errors import ConflictError
from butfor.server.model.scope import Scope
from butfor.server.store.records import Records
from butfor.server.store.tables.prompts import prompt_label_moves as moves
from butfor.server.store.tables.prompts import prompt_versions as versions
from butfor.server.store.tables.prompts import prompts
from butfor.templates import LATEST, Template
from butfor.templates.names import version_or_label

_NAMED_IN_A_MESSAGE = 20

IS_STANDING = versions.c.deleted_ns.is_(None)


def require_whole_project(scope: Scope) -> None:
    if scope.tenant:
        raise ForbiddenError("Prompts belong to the whole project, and you are confined to one tenant.")


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _NAMED_IN_A_MESSAGE
    return ", ".join(names[:_NAMED_IN_A_MESSAGE]) + (f" and {more} more" if more > 0 else "")


class PromptRows:
    def __init__(self, connection: Connection, scope: Scope, name: str) -> None:
        self.connection = connection
        self.scope = scope
        self.name = name

    @property
    def key(self) -> dict[str, str]:
        return {"project": self.scope.project, "name": self.name}

    def within(self, table: Table) -> ColumnElement[bool]:
        return (table.c.project == self.scope.project) & (table.c.name == self.name)

    def find(self) -> Row[Any] | None:
        return self.connection.execute(select(prompts).where(self.within(prompts))).first()

    def prompt(self) -> Row[Any]:
        if row := self.find():
            return row
        of_project = select(prompts.c.name).where(prompts.c.project == self.scope.project)
        names = list(self.connection.scalars(of_project.order_by(prompts.c.name)))
        asked = self.name[:120]
        names.sort(key=get_close_matches(asked, names).__contains__, reverse=True)
        known = f"The project has {_listed(names)}." if names else "The project has none yet."
        raise NotFoundError(f"No prompt is called “{asked}”. {known}")

    def require_not_archived(self) -> None:
        if self.prompt().archived:
            raise ConflictError(f"“{self.name}” is archived. Restore it before you change it.")

    def touch(self, **values: Any) -> int:
        """The time of this change, which is after that of the last even if the clock was set back."""
        now_ns = max(time.time_ns(), int(self.prompt().changed_ns) + 1)
        self.connection.execute(prompts.update().where(self.within(prompts)), {"changed_ns": now_ns} | values)
        return now_ns

    def latest(self) -> int:
        """0 where there is none."""
        chosen = select(versions.c.version).where(self.within(versions), IS_STANDING)
        return self.connection.scalar(chosen.order_by(versions.c.version.desc()).limit(1)) or 0

    def last_number(self) -> int:
        return self.connection.scalar(select(func.max(versions.c.version)).where(self.within(versions))) or 0

    def stands(self, version: int) -> bool:
        this = self.within(versions), versions.c.version == version, IS_STANDING
        return self.connection.scalar(select(versions.c.version).where(*this)) is not None

    def version(self, reference: int | str, *columns: Any) -> Row[Any]:
        """With no `columns`, all of them."""
        number = self._number(version_or_label(reference))
        chosen = select(*(columns or versions.c)).where(self.within(versions), versions.c.version == number)
        if row := self.connection.execute(chosen.where(IS_STANDING)).first():
            return row
        self.prompt()
        if 0 < number <= self.last_number():
            fault = f"Version {number} of “{self.name}” was deleted."
        else:
            fault = f"“{self.name}” has no version {number}."
        raise NotFoundError(f"{fault} Its latest is {self.latest()}.")

    def template(self, reference: int | str) -> Template:
        return Template.from_json(self.version(reference, versions.c.content).content)

    def _number(self, reference: int | str) -> int:
        if isinstance(reference, int):
            return reference
        if reference == LATEST:
            return self.latest()
        if (last := self.last_move(reference)) and last.to_version:
            return int(last.to_version)
        raise self.unknown_label(reference)

    def unknown_label(self, label: str) -> NotFoundError:
        self.prompt()
        known = [f"{LATEST} (version {self.latest()})"]
        known += [f"{move.label} (version {move.to_version})" for move in self.labels()]
        return NotFoundError(f"“{self.name}” has no label “{label[:120]}”. It has {_listed(known)}.")

    def last_move(self, label: str) -> Row[Any] | None:
        chosen = select(moves).where(self.within(moves), moves.c.label == label)
        return self.connection.execute(chosen.order_by(moves.c.sequence.desc()).limit(1)).first()

    def labels(self) -> Sequence[Row[Any]]:
        """The last move of each label that is set."""
        last = select(func.max(moves.c.sequence)).where(self.within(moves)).group_by(moves.c.label)
        chosen = select(moves).where(self.within(moves), moves.c.sequence.in_(last.correlate(None)))
        return self.connection.execute(chosen.where(moves.c.to_version > 0).order_by(moves.c.label)).all()

    def rollback_target(self, last: Row[Any]) -> Row[Any] | None:
        """The move to return to: the nearest that led to another version, which still exists."""
        move = last
        while move.back_to:
            earlier = select(moves).where(self.within(moves), moves.c.sequence == move.back_to)
            move = self.connection.execute(earlier).one()
            if move.to_version not in (None, last.to_version) and self.stands(move.to_version):
                return move
        return None


@contextmanager
def reading(records: Records, scope: Scope, name: str) -> Iterator[PromptRows]:
    require_whole_project(scope)
    with records.reading_one_moment() as connection:
        yield PromptRows(connection, scope, name)


@contextmanager
def writing(records: Records, scope: Scope, name: str) -> Iterator[PromptRows]:
    require_whole_project(scope)
    with records.writing() as connection:
        yield PromptRows(connection, scope, name)
