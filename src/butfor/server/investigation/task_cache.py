"""Tasks that were read before, because the same good runs are compared with many others.

Every query costs about 10 ms. Reading a task takes two or more, and learning that it has not changed takes
one for any number of tasks, or none while nothing arrives.
"""

import threading
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass

from cachetools import LRUCache

from butfor.server.investigation.recent_rows import RecentRows
from butfor.server.model.scope import Scope
from butfor.server.model.task import Task
from butfor.server.store.spans import Footprint

_CAPACITY = 12_000_000  # characters; with what the analysis derives, each takes about twelve bytes


@dataclass(slots=True)
class CachedTask:
    task: Task
    characters: int
    footprint: Footprint  # a row that has none of these cannot change the task
    current_through_ns: int


def _reach(scope: Scope) -> tuple[str, str]:
    """Who asks makes no difference to which rows are read, so pages and background jobs share entries."""
    return scope.project, scope.tenant


class TaskCache:
    """`variant` is whatever else a task was built from, such as the prices."""

    def __init__(self, recent: RecentRows) -> None:
        self._recent = recent
        self._entries: LRUCache[Hashable, CachedTask] = LRUCache(_CAPACITY, lambda entry: entry.characters)
        self._lock = threading.Lock()
        self.era = 0  # what was read in an earlier one is not kept

    def forget(self) -> None:
        with self._lock:
            self.era += 1
            self._entries.clear()

    def unchanged(
        self, scope: Scope, variant: Hashable, trace_ids: Iterable[str], through_ns: int
    ) -> dict[str, Task]:
        reach = _reach(scope)
        with self._lock:
            found = {key: entry for key in trace_ids if (entry := self._entries.get((reach, variant, key)))}
        if doubtful := {key: entry for key, entry in found.items() if entry.current_through_ns < through_ns}:
            all_footprints = Footprint(
                set().union(*(entry.footprint.trace_ids for entry in doubtful.values())),
                set().union(*(entry.footprint.ids for entry in doubtful.values())),
            )
            since_ns = min(entry.current_through_ns for entry in doubtful.values())
            touched = self._recent.last_touched(scope, all_footprints, since_ns)
            for key, entry in doubtful.items():
                marks = (*entry.footprint.trace_ids, *entry.footprint.ids)
                if any(touched.get(mark, 0) > entry.current_through_ns for mark in marks):
                    del found[key]
                else:
                    entry.current_through_ns = through_ns
        return {key: entry.task for key, entry in found.items()}

    def keep(self, scope: Scope, variant: Hashable, entries: Mapping[str, CachedTask], era: int) -> None:
        reach = _reach(scope)
        with self._lock:
            for trace_id, entry in entries.items():
                if era == self.era and entry.characters <= _CAPACITY:
                    self._entries[reach, variant, trace_id] = entry
