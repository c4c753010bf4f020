"""From traces to their whole tasks, without content."""

from collections.abc import Collection
from dataclasses import dataclass, field

from butfor.server.investigation.task_members import MAX_TASK_TRACES, Neighbourhood
from butfor.server.model.scope import Scope
from butfor.server.store.outlines import Outlines
from butfor.server.store.spans import StoredTrace
from butfor.server.store.stores import Stores


@dataclass(slots=True)
class Gathered:
    traces: dict[str, StoredTrace] = field(default_factory=dict)
    is_shared: bool = False  # it lends or borrows spans, or is too large to be seen whole
    is_observed: bool = False


def _merged(tasks: list[Gathered]) -> list[Gathered]:
    """Seen from two of its traces, a task may have different members. All of them then share one fate."""
    homes: dict[str, Gathered] = {}
    for task in tasks:
        for other in {id(homes[key]): homes[key] for key in task.traces if key in homes}.values():
            smaller, task = sorted((task, other), key=lambda one: len(one.traces))
            task.traces |= smaller.traces
            task.is_shared |= smaller.is_shared
            task.is_observed |= smaller.is_observed
            homes |= dict.fromkeys(smaller.traces, task)
        homes |= dict.fromkeys(task.traces, task)
    return list({id(task): task for task in homes.values()}.values())


class Gatherer:
    def __init__(self, stores: Stores, project: Scope) -> None:
        self._spans = stores.spans
        self._outlines = Outlines(stores.engine)
        self._project = project

    def tasks(self, trace_ids: Collection[str]) -> list[Gathered]:
        return _merged(self._tasks(sorted(trace_ids)))

    def _tasks(self, trace_ids: list[str]) -> list[Gathered]:
        around = Neighbourhood(self._spans, self._project)
        around.explore(trace_ids)
        members = {} if around.may_lack_ties else around.members_of_each(trace_ids)
        if around.may_lack_ties:
            return self._in_parts({key: around.traces[key] for key in trace_ids if key in around.traces})
        everyone = {key for found in members.values() for key in found}
        observations = self._outlines.observations(
            self._project, (), everyone if around.may_be_observed else ()
        )
        observed = {call.trace_id for one in observations for call in one.facts.calls}
        tasks: dict[int, Gathered] = {}
        for trace_id, found in members.items():
            if id(found) not in tasks:
                own = {
                    k: around.traces[k]
                    for k, spans in found.items()
                    if len(spans) == len(around.traces[k].spans)
                }
                is_shared = (
                    len(own) < len(found) or trace_id in around.cut or bool(around.served_by(trace_id))
                )
                tasks[id(found)] = Gathered(own, is_shared, not observed.isdisjoint(found))
        return list(tasks.values())

    def _in_parts(self, traces: dict[str, StoredTrace]) -> list[Gathered]:
        """One task id on very many traces can crowd the others' ties out of a search."""
        task_ids = {key: {span.task_id for span in trace.spans} - {""} for key, trace in traces.items()}
        carriers = self._outlines.traces_carrying(
            self._project, set().union(*task_ids.values()), MAX_TASK_TRACES
        )
        vast = {task_id for task_id, found in carriers.items() if len(found) >= MAX_TASK_TRACES}
        rest = [key for key in traces if vast.isdisjoint(task_ids[key])] if len(traces) > 1 else []
        unseen = [Gathered({key: traces[key]}, is_shared=True) for key in traces.keys() - rest]
        half = len(rest) // 2
        return unseen + self._tasks(rest[:half]) + self._tasks(rest[half:])
