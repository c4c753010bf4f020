"""The projects that people have made. All are held in memory, since each request names one."""

import time
import unicodedata
from dataclasses import dataclass, replace
from itertools import count

from sqlalchemy import select

from butfor.server.access.errors import UnknownProjectError
from butfor.server.model.errors import ConflictError
from butfor.server.model.scope import Scope
from butfor.server.store.records import Records
from butfor.server.store.tables import projects

_MAX_ID_CHARACTERS = 40


@dataclass(frozen=True, slots=True)
class Project:
    id: str
    name: str
    created_ns: int


def _id_from(name: str) -> str:
    plain = unicodedata.normalize("NFKD", name.casefold()).encode("ascii", "ignore").decode()
    words = "".join(letter if letter.isalnum() else " " for letter in plain).split()
    return "-".join(words)[:_MAX_ID_CHARACTERS].rstrip("-") or "project"


class Projects:
    def __init__(self, records: Records) -> None:
        self._records = records
        self._changing = records.peers.lock("projects")
        self._load()
        records.peers.on_change(projects, self._load)

    def _load(self) -> None:
        real = select(projects.c.id, projects.c.name, projects.c.created_ns).where(
            projects.c.sandbox_of.is_(None)
        )
        with self._records.reading() as connection:
            rows = connection.execute(real.order_by(projects.c.created_ns))
            self._by_id = {row.id: Project(*row) for row in rows}

    def get(self, project_id: str) -> Project:
        if project := self._by_id.get(project_id):
            return project
        raise UnknownProjectError(project_id)

    def all(self) -> list[Project]:
        """Oldest first."""
        return list(self._by_id.values())

    def visible_to(self, scope: Scope) -> list[Project]:
        return self.all() if scope.manages_server else [self.get(scope.project)]

    def add(self, name: str) -> Project:
        stem = _id_from(name)
        with self._changing:
            self._require_free(name)
            with self._records.writing() as connection:
                taken = set(connection.scalars(select(projects.c.id).where(projects.c.id.startswith(stem))))
                candidates = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
                project = Project(next(id for id in candidates if id not in taken), name, time.time_ns())
                connection.execute(
                    projects.insert().values(id=project.id, name=name, created_ns=project.created_ns)
                )
            self._by_id[project.id] = project
        return project

    def rename(self, project_id: str, name: str) -> Project:
        with self._changing:
            project = replace(self.get(project_id), name=name)
            self._require_free(name, apart_from=project_id)
            with self._records.writing() as connection:
                connection.execute(projects.update().where(projects.c.id == project_id).values(name=name))
            self._by_id[project_id] = project
        return project

    def _require_free(self, name: str, apart_from: str = "") -> None:
        for project in self._by_id.values():
            if project.id != apart_from and project.name.casefold() == name.casefold():
                raise ConflictError("Another project already has that name.")
