"""What explaining looks up around a task. For tasks that are explained together it is looked up once."""

from collections import defaultdict
from collections.abc import Collection
from functools import cache

from butfor.contract.attributes import MEMORY_KEY
from butfor.server.analysis.effects import ToolEffects
from butfor.server.investigation.declarations import Declarations
from butfor.server.investigation.memory_writers import memory_writers, reads_of
from butfor.server.investigation.tasks import Tasks
from butfor.server.model.scope import Scope
from butfor.server.model.span import Span
from butfor.server.model.task import Task
from butfor.server.store.rows import id_token, ids_of, memory_tag
from butfor.server.store.spans import Tied
from butfor.server.store.stores import Stores

_MAX_WRITES_AT_ONCE = 20_000
_MAX_WRITES_SEEN = 2000  # for one task


class Surroundings:
    """It goes out of date, so it serves one batch and no more."""

    def __init__(self, stores: Stores, tasks: Tasks, scope: Scope, batch: Collection[Task] = ()) -> None:
        self._spans, self._scope = stores.spans, scope
        self._declarations = Declarations(stores.records, scope)
        self._tasks_of = cache(lambda trace_ids: tasks.of_traces(scope, trace_ids))
        self._writes = cache(self._read_writes)
        self._expected = {id_token(memory_tag("write", read.details[MEMORY_KEY])) for read in reads_of(batch)}
        self._of_expected = cache(self._read_expected)
        self.effects = ToolEffects(stores.preferences.tool_effects(scope))

    def complete(self, task: Task) -> None:
        task.memory_writers = memory_writers(self._writes, self._tasks_of, task)
        task.declared = self._declarations.of(task)

    def _read_expected(self) -> dict[str, list[tuple[int, Span]]] | None:
        """By tag, with their places in the order of arrival. None if they may not be all."""
        found = self._spans.tied(self._scope, self._expected, (), _MAX_WRITES_AT_ONCE)
        by_tag = defaultdict(list)
        for place, span in enumerate(found.spans):
            for tag in self._expected.intersection(ids_of(span)):
                by_tag[tag].append((place, span))
        return None if found.is_cut else by_tag

    def _read_writes(self, tags: frozenset[str], started_by_ns: int | None) -> Tied:
        if started_by_ns is not None:
            spans = self._spans.spans_with_ids(self._scope, tags, (), _MAX_WRITES_SEEN, started_by_ns)
            return Tied(spans, may_be_observed=False)
        tokens = set(map(id_token, tags))
        if tokens <= self._expected and (known := self._of_expected()) is not None:
            writes = dict(one for token in tokens for one in known.get(token, ()))
            spans = [writes[place] for place in sorted(writes)[-_MAX_WRITES_SEEN:]]
            return Tied(spans, may_be_observed=False, is_cut=len(writes) >= _MAX_WRITES_SEEN)
        return self._spans.tied(self._scope, tags, (), _MAX_WRITES_SEEN)
