"""The agents that the traces show."""

from collections.abc import Iterator

from butfor.server.model.scope import Scope
from butfor.server.parts import Parts


class Registry:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts

    def work(self, project: Scope) -> Iterator[None]:
        return self._parts.run_index.makeups.work(project)
