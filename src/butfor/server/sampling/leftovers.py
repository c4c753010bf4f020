"""Deletes the files and passages that only dropped runs had.

Finding them reads all of a project's rows, however few were dropped. So the longer it takes, the longer the
next search waits, and one serves all the drops until then.
"""

import time

from butfor.server.model.scope import Scope
from butfor.server.model.time import SECOND
from butfor.server.privacy.holds import Holds
from butfor.server.privacy.remover import Remover
from butfor.server.store.cursors import Cursors

_EXIST, _DUE = "sampling.leftovers", "sampling.leftovers_due"
_QUICK_NS = 2 * SECOND  # less than a drop takes in a large project
_REST_PER_TIME_TAKEN = 20


class Leftovers:
    def __init__(self, cursors: Cursors, holds: Holds, remover: Remover) -> None:
        self._cursors, self._holds, self._remover = cursors, holds, remover

    def note(self, project: Scope) -> None:
        self._cursors.set(project, _EXIST, 1)

    def delete_if_due(self, project: Scope) -> None:
        if not self._cursors.get(project, _EXIST) or time.time_ns() < self._cursors.get(project, _DUE):
            return
        with self._holds.lock:
            began_ns = time.monotonic_ns()
            self._remover.delete_unused_blobs(project)
            taken_ns = time.monotonic_ns() - began_ns
        if taken_ns > _QUICK_NS:
            self._cursors.set(project, _DUE, time.time_ns() + _REST_PER_TIME_TAKEN * taken_ns)
        self._cursors.set(project, _EXIST, 0)
