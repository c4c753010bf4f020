"""Since when rows have waited for the jobs that follow their arrival."""

import time
from collections.abc import Callable

from butfor.server.model.scope import Scope
from butfor.server.model.time import SECOND
from butfor.server.store.stores import Stores

_NEARLY_NOW_NS = 5 * SECOND


class Backlog:
    """Of one job, which has come as far as `position` says, and lets rows settle for some seconds."""

    def __init__(
        self, stores: Stores, position: Callable[[Scope], int | None], settle_seconds: float = 0
    ) -> None:
        self._stores, self._position, self._settle_ns = stores, position, int(settle_seconds * SECOND)
        self._next_rows: dict[str, tuple[int, int]] = {}  # by project, a position and the arrival after it

    def due_since(self, project: Scope) -> int | None:
        position, through_ns = self._position(project), self._stores.writer.committed_through(project)
        due_ns = time.time_ns() - self._settle_ns
        if position is None or position >= min(through_ns, due_ns - _NEARLY_NOW_NS):
            return None
        if self._next_rows.get(project.project, (None,))[0] != position:
            if not (rows := self._stores.spans.marks(project, position, through_ns, 1)):
                return None
            self._next_rows[project.project] = position, rows[0][0]
        return self._next_rows[project.project][1] + self._settle_ns
