"""Projects, their keys, and the log of what is done with them."""

from dataclasses import replace

from butfor.server.access.errors import WrongProjectError
from butfor.server.access.keys import Keys
from butfor.server.access.log import AccessLog
from butfor.server.access.log_search import LogSearch
from butfor.server.access.projects import Projects
from butfor.server.model.scope import Scope
from butfor.server.store.stores import Stores


class Access:
    def __init__(self, stores: Stores) -> None:
        self.projects = Projects(stores.records)
        self.keys = Keys(stores.records)
        self.log = AccessLog(stores.journal)
        self.log_search = LogSearch(stores, self.keys)

    def has_been_guarded(self) -> bool:
        """An open server has one project, and makes no keys."""
        first, *others = self.projects.all()
        return bool(others or self.keys.newest_first(first.id))

    def in_project(self, scope: Scope, project_id: str | None) -> Scope:
        """The scope of a key in the project that its request names, if it names one."""
        if not project_id or project_id == scope.project:
            return scope
        if not scope.manages_server:
            raise WrongProjectError(scope)
        return replace(scope, project=self.projects.get(project_id).id)
