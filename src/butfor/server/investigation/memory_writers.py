"""Finds the tasks that wrote the memories which a task read, and those that they read in turn."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping

from butfor.contract.attributes import MEMORY_KEY, MEMORY_OPERATION, MEMORY_REVISION
from butfor.server.model.span import Span
from butfor.server.model.task import Task
from butfor.server.store.rows import memory_tag
from butfor.server.store.spans import Tied

_MAX_WRITERS = 60
_MAX_ROUNDS = 20
_LATEST_WRITES = 3  # before each read, to tell whether what it read was out of date

# The latest spans with one of these tags, that had begun by then if a time is given.
FindWrites = Callable[[frozenset[str], int | None], Tied]


def reads_of(tasks: Iterable[Task]) -> Iterator[Span]:
    spans = (node.span for task in tasks for trace in task.traces for node in trace.nodes)
    return (s for s in spans if s.details.get(MEMORY_OPERATION) == "read" and s.details.get(MEMORY_KEY))


def _writing_traces(find: FindWrites, reads: list[Span], tenant: str) -> Iterator[str]:
    """Those that wrote the revision that was read, whatever their clock said, then the latest before."""
    revisions = {(read.details[MEMORY_KEY], read.details.get(MEMORY_REVISION, "")) for read in reads}
    by_key = frozenset(memory_tag("write", key) for key, _ in revisions)
    writes = (latest := find(by_key, None)).spans
    if latest.is_cut:  # a busy key, whose latest writes may not reach back to the read
        exact = frozenset(memory_tag("write", key, revision) for key, revision in revisions if revision)
        last_read_ns = max(read.start_ns for read in reads)
        writes = find(by_key, last_read_ns).spans + find(exact, None).spans
    of_key: dict[str, list[Span]] = defaultdict(list)
    for write in sorted(writes, key=lambda write: write.start_ns, reverse=True):
        if write.tenant in ("", tenant):
            of_key[write.details[MEMORY_KEY]].append(write)
    for read in reads:
        if revision := read.details.get(MEMORY_REVISION):
            candidates = of_key[read.details[MEMORY_KEY]]
            yield from _latest([w for w in candidates if w.details.get(MEMORY_REVISION) == revision], tenant)
    for read in reads:
        yield from _latest(
            [w for w in of_key[read.details[MEMORY_KEY]] if w.start_ns <= read.start_ns], tenant
        )


def _latest(writes: list[Span], tenant: str) -> Iterator[str]:
    # Where the tenant stands only on a root span, the latest writes of a key may be other tenants'.
    count = _LATEST_WRITES if all(write.tenant == tenant for write in writes) else _MAX_WRITERS // 3
    return (write.trace_id for write in writes[:count])


def memory_writers(
    find: FindWrites, tasks_of: Callable[[tuple[str, ...]], Mapping[str, Task]], task: Task
) -> list[Task]:
    tenant = task.traces[0].tenant
    seen = {trace.trace_id for trace in task.traces}
    writers: dict[str, Task] = {}
    latest = [task]
    for _ in range(_MAX_ROUNDS):
        reads = list(
            {(r.details[MEMORY_KEY], r.details.get(MEMORY_REVISION)): r for r in reads_of(latest)}.values()
        )
        if not reads or len(writers) >= _MAX_WRITERS:
            break
        found = dict.fromkeys(_writing_traces(find, reads, tenant))
        fresh = [trace_id for trace_id in found if trace_id not in seen][:_MAX_WRITERS]
        seen.update(fresh)
        latest = [other for other in tasks_of(tuple(fresh)).values() if other.traces[0].tenant == tenant]
        writers |= {other.trace_id: other for other in latest}
    return list(writers.values())
