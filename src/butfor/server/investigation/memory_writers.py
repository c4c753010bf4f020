"""Finds the tasks that wrote the memories which a task read, and those that they read in turn."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from butfor.contract.attributes import MEMORY_KEY, MEMORY_OPERATION, MEMORY_REVISION
from butfor.server.investigation.tasks import Tasks
from butfor.server.model.scope import Scope
from butfor.server.model.span import Span
from butfor.server.model.task import Task
from butfor.server.store.rows import memory_tag
from butfor.server.store.spans import SpanStore

_MAX_WRITERS = 60
_MAX_ROUNDS = 20
_MAX_WRITES_SEEN = 2000
_LATEST_WRITES = 3  # before each read, to tell whether what it read was out of date


def _reads(tasks: Iterable[Task]) -> Iterator[Span]:
    spans = (node.span for task in tasks for trace in task.traces for node in trace.nodes)
    return (s for s in spans if s.details.get(MEMORY_OPERATION) == "read" and s.details.get(MEMORY_KEY))


def _writing_traces(store: SpanStore, scope: Scope, reads: list[Span], tenant: str) -> Iterator[str]:
    """Those that wrote the very revisions that were read come first."""
    revisions = {(read.details[MEMORY_KEY], read.details.get(MEMORY_REVISION, "")) for read in reads}
    exact = {memory_tag("write", key, revision) for key, revision in revisions if revision}
    last_read_ns = max(read.start_ns for read in reads)
    for tags in exact, {memory_tag("write", key) for key, _ in revisions}:
        writes = store.spans_with_ids(scope, tags, (), _MAX_WRITES_SEEN, started_by_ns=last_read_ns)
        by_key: dict[str, list[Span]] = defaultdict(list)
        for write in sorted(writes, key=lambda write: write.start_ns, reverse=True):
            if write.tenant in ("", tenant):
                by_key[write.details[MEMORY_KEY]].append(write)
        for read in reads:
            earlier = [write for write in by_key[read.details[MEMORY_KEY]] if write.start_ns <= read.start_ns]
            # Where the tenant stands only on a root span, the latest writes of a key may be other tenants'.
            count = _LATEST_WRITES if all(write.tenant == tenant for write in earlier) else _MAX_WRITERS // 3
            yield from (write.trace_id for write in earlier[:count])


def memory_writers(store: SpanStore, tasks: Tasks, scope: Scope, task: Task) -> list[Task]:
    tenant = task.traces[0].tenant
    seen = {trace.trace_id for trace in task.traces}
    writers: dict[str, Task] = {}
    latest = [task]
    for _ in range(_MAX_ROUNDS):
        reads = list(
            {(r.details[MEMORY_KEY], r.details.get(MEMORY_REVISION)): r for r in _reads(latest)}.values()
        )
        if not reads or len(writers) >= _MAX_WRITERS:
            break
        found = dict.fromkeys(_writing_traces(store, scope, reads, tenant))
        fresh = [trace_id for trace_id in found if trace_id not in seen][:_MAX_WRITERS]
        seen.update(fresh)
        latest = [
            other for other in tasks.of_traces(scope, fresh).values() if other.traces[0].tenant == tenant
        ]
        writers |= {other.trace_id: other for other in latest}
    return list(writers.values())
