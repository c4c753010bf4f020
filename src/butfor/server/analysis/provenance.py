"""The writes behind a memory that a task read, in whichever runs they were made."""

from bisect import bisect_left
from dataclasses import dataclass, field
from typing import Any

from butfor.contract import attributes
from butfor.language.text import phrase
from butfor.server.analysis.graph.flow import Argument
from butfor.server.analysis.graph.passages import Passage
from butfor.server.analysis.graph.steps import Step
from butfor.server.analysis.graph.task_graph import TaskGraph, graph_of
from butfor.server.analysis.graph.values import Leaf, leaves
from butfor.server.model.task import Task

_MOST_REWRITES = 20
_MOST_REVISIONS = 100


@dataclass(frozen=True, slots=True)
class Revision:
    step: Step
    graph: TaskGraph

    @property
    def key(self) -> str:
        return self.step.detail(attributes.MEMORY_KEY)

    @property
    def number(self) -> str:
        return self.step.detail(attributes.MEMORY_REVISION)

    @property
    def validation(self) -> str:
        return self.step.detail(attributes.MEMORY_VALIDATION)

    @property
    def content(self) -> Any:
        return self.step.content.evidence.get(attributes.MEMORY_CONTENT)

    def holds(self, value: Any) -> bool:
        return any(phrase(str(value)) in phrase(str(leaf.value)) for leaf in leaves(self.content))


@dataclass(slots=True)
class Lineage:
    """How a value reached an argument through memory."""

    read: Step
    revisions: list[Revision] = field(default_factory=list)  # the one that was read, back to the first
    origin: Passage | None = None  # where the run that first saved the value had it from


def _time(revision: Revision) -> int:
    return revision.step.span.start_ns


class MemoryHistory:
    def __init__(self, task: Task) -> None:
        self._own = graph_of(task)
        graphs = {other.trace_id: graph_of(other) for other in [*task.memory_writers, task]}
        writes = [
            Revision(step, graph)
            for graph in graphs.values()
            for step in graph.steps
            if step.detail(attributes.MEMORY_OPERATION) == "write"
            and step.span.status == "ok"
            and graph.trace.tenant in ("", self._own.trace.tenant)
        ]
        self._by_key: dict[str, list[Revision]] = {}
        self._by_number = {(revision.key, revision.number): revision for revision in writes}
        for revision in sorted(writes, key=_time):
            self._by_key.setdefault(revision.key, []).append(revision)

    def before(self, read: Step) -> list[Revision]:
        revisions = self._by_key.get(read.detail(attributes.MEMORY_KEY), [])
        end = bisect_left(revisions, read.span.start_ns, key=_time)
        return revisions[max(0, end - _MOST_REVISIONS) : end]

    def written(self, read: Step) -> Revision | None:
        """A revision's number names its write, whatever the clocks say."""
        if number := read.detail(attributes.MEMORY_REVISION):
            return self._by_number.get((read.detail(attributes.MEMORY_KEY), number))
        return next(reversed(self.before(read)), None)

    def _unseen_read(self, graph: TaskGraph, leaf: Leaf, position: int) -> Step | None:
        """A read whose content was not recorded, of a revision whose own run had seen the value."""
        for read in graph.blind_reads_before(position):
            revision = self.written(read)
            if revision and (revision.holds(leaf.value) or self._source(revision, leaf)):
                return read
        return None

    def _source(self, revision: Revision, leaf: Leaf) -> Passage | None:
        return revision.graph.flow.trace(leaf, revision.step.position).source

    def _earlier(self, revision: Revision, leaf: Leaf, source: Passage | None) -> Revision | None:
        if source:
            return self.written(source.step) if source.step.span.kind == "memory" else None
        replaced = revision.step.detail(attributes.MEMORY_PREVIOUS_REVISION)
        previous = self._by_number.get((revision.key, replaced)) if replaced else None
        if previous and (previous.content is None or previous.holds(leaf.value)):
            return previous
        read = self._unseen_read(revision.graph, leaf, revision.step.position)
        return self.written(read) if read else None

    def _traced(self, read: Step, leaf: Leaf) -> Lineage:
        lineage, revision = Lineage(read), self.written(read)
        while revision and revision not in lineage.revisions and len(lineage.revisions) < _MOST_REWRITES:
            lineage.revisions.append(revision)
            source = self._source(revision, leaf)
            lineage.origin = source if source and source.kind != "memory" else None
            revision = self._earlier(revision, leaf, source)
        return lineage

    def lineage(self, argument: Argument, position: int) -> Lineage | None:
        if source := argument.source:
            return self._traced(source.step, argument.leaf) if source.step.span.kind == "memory" else None
        reads = self._own.blind_reads_before(position) if argument.is_exact else []
        for lineage in (self._traced(read, argument.leaf) for read in reads):
            if lineage.origin or any(revision.holds(argument.leaf.value) for revision in lineage.revisions):
                return lineage
        return None
