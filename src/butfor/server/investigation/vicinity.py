"""The runs around many tasks that are explained together. One query then serves nearly all their searches."""

from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass

from butfor.server.model.task import Task
from butfor.server.store.near_runs import NearRun

FindNearest = Callable[[int, int], list[NearRun]]  # by time and number


@dataclass(frozen=True, slots=True)
class _Pool:
    runs: list[NearRun]
    middle_ns: int
    is_all: bool


class Vicinity:
    """It goes out of date, so it serves one batch and no more."""

    def __init__(self, tasks: Mapping[str, Task]) -> None:
        self.at_hand = dict(tasks)  # by trace id; these need no reading
        self.searches: set[Hashable] = set()  # those whose runs have been added to them
        self._firsts = [task.traces[0] for task in tasks.values()]
        self._pools: dict[Hashable, _Pool] = {}

    def nearest(
        self, search: Hashable, find: FindNearest, task: Task, good: Collection[str], limit: int
    ) -> list[NearRun] | None:
        """What a search of the task's own would give, if the runs at hand are sure to show it."""
        first, own = task.traces[0], {trace.trace_id for trace in task.traces}
        if (pool := self._pools.get(search)) is None:
            starts = sorted(one.start_ns for one in self._firsts if one.workflow == first.workflow)
            middle_ns, wanted = starts[len(starts) // 2], len(starts) + 3 * limit
            runs = find(middle_ns, wanted)
            pool = self._pools[search] = _Pool(runs, middle_ns, len(runs) < wanted)
        others, marked = [run for run in pool.runs if run.trace_id not in own], set(good)
        if first.task_id and any(run.task_id.casefold() == first.task_id.casefold() for run in others):
            return None

        def standing(run: NearRun) -> tuple[bool, bool]:
            return run.trace_id not in marked, run.status != "ok"

        found = sorted(others, key=lambda run: (standing(run), abs(run.start_ns - first.start_ns), -run.lot))
        if pool.is_all:
            return found[:limit]
        if len(found) < limit:
            return None
        # Of the runs that stand as its last does, the pool has only those within some time of its middle.
        last, edge = found[limit - 1], pool.runs[-1]
        reach_ns = abs(first.start_ns - pool.middle_ns) + abs(last.start_ns - first.start_ns)
        is_sure = standing(last) < standing(edge) or reach_ns < abs(edge.start_ns - pool.middle_ns)
        return found[:limit] if is_sure else None
