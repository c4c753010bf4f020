"""The memory revisions that hold what a source held."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from butfor.contract import attributes
from butfor.server.analysis.blast.values import Values, union, values_of
from butfor.server.analysis.graph.steps import Step
from butfor.server.analysis.graph.task_graph import graph_of
from butfor.server.analysis.graph.values import leaves, structured
from butfor.server.model.blast_radius import Rewrite
from butfor.server.model.span import SpanRef
from butfor.server.model.task import Task
from butfor.server.model.time import moment

_VALUES_SHOWN = 3
_VALUE_CHARACTERS = 200

Place = tuple[str, str, str]  # tenant, key and revision


def tenant_of(step: Step, task: Task) -> str:
    """A batch worker's spans may each have their own."""
    stated: Step | None = step
    while stated and not stated.span.tenant:
        stated = stated.parent
    return stated.span.tenant if stated else next((t.tenant for t in task.traces if t.tenant), "")


def revision_name(key: str, revision: str | None) -> str:
    return f"revision {revision} of {key}" if revision else f"the memory {key}"


@dataclass(frozen=True)
class Access:
    """One read or write of memory, without the rest of its task."""

    is_write: bool
    tenant: str
    key: str
    revision: str
    previous: str
    content: Any
    ref: SpanRef
    start_ns: int
    position: int

    @property
    def place(self) -> Place:
        return self.tenant, self.key, self.revision

    @cached_property
    def values(self) -> Values:
        return values_of(self.content)


def accesses(task: Task) -> Iterator[tuple[Step, Access]]:
    for step in graph_of(task).steps:
        operation, key = step.detail(attributes.MEMORY_OPERATION).lower(), step.detail(attributes.MEMORY_KEY)
        if key and operation in ("read", "write") and step.span.status == "ok":
            payload = step.content.input if operation == "write" else step.content.output
            access = Access(
                is_write=operation == "write",
                tenant=tenant_of(step, task),
                key=key,
                revision=step.detail(attributes.MEMORY_REVISION),
                previous=step.detail(attributes.MEMORY_PREVIOUS_REVISION),
                content=step.content.evidence.get(attributes.MEMORY_CONTENT, payload),
                ref=step.ref,
                start_ns=step.span.start_ns,
                position=step.position,
            )
            yield step, access


@dataclass(frozen=True, slots=True)
class Taint:
    """What a revision or a document holds of the source. No values means that they were not recorded."""

    name: str
    values: Values
    since_ns: int = 0

    def passed_to(self, access: Access) -> Values | None:
        """Where the content of either is not known, it may have been passed on."""
        if self.values and access.content is not None:
            return self.values.found_in(access.values) or None
        return self.values


@dataclass(frozen=True, slots=True)
class Trail:
    """A task's accesses in order, and where among them it was shown the source itself."""

    accesses: list[Access]
    shown: Sequence[tuple[int, Taint]] = ()


@dataclass(slots=True)
class Lineage:
    taints: dict[Place, Taint] = field(default_factory=dict)
    rewrites: dict[Place, Rewrite] = field(default_factory=dict)
    _by_key: dict[tuple[str, str], Taint] = field(default_factory=dict)  # over all of a key's revisions

    def add(self, place: Place, taint: Taint) -> None:
        self.taints[place] = taint
        known = self._by_key.get(place[:2], taint)
        self._by_key[place[:2]] = Taint(
            known.name, known.values | taint.values, min(known.since_ns, taint.since_ns)
        )

    def read_by(self, read: Access) -> Taint | None:
        """A read that names no revision is judged by its time and its content."""
        if read.revision:
            return self.taints.get(read.place)
        taint = self._by_key.get(read.place[:2])
        if taint and read.start_ns >= taint.since_ns and taint.passed_to(read) is not None:
            return Taint(revision_name(read.key, None), taint.values)
        return None

    def follow(self, trails: Sequence[Trail]) -> None:
        """Oldest first, one pass finds nearly all. Further passes serve tasks that overlap in time."""
        known = -1
        while known < len(self.taints):
            known = len(self.taints)
            for write, passed in (found for trail in trails for found in self._new_heirs(trail)):
                self._inherit(write, passed)

    def missed_in(self, trail: Trail) -> list[Access]:
        return [write for write, _ in self._new_heirs(trail)]

    def _new_heirs(self, trail: Trail) -> Iterator[tuple[Access, dict[str, Values]]]:
        """Writes that are not in the lineage yet, with what each took over, by the name of its giver."""
        read: dict[str, dict[Values, Taint]] = {}
        for access in trail.accesses:
            if not access.is_write:
                if taint := self.read_by(access):
                    read.setdefault(access.tenant, {})[taint.values] = taint
            elif access.place not in self.taints:
                shown = (taint for position, taint in trail.shown if position < access.position)
                givers = [*self._replaced(access), *read.get(access.tenant, {}).values(), *shown]
                passed = {g.name: values for g in givers if (values := g.passed_to(access)) is not None}
                if passed:
                    yield access, passed

    def _replaced(self, write: Access) -> list[Taint]:
        """A later revision of the same key may keep a value without any read being recorded."""
        if replaced := self.taints.get((write.tenant, write.key, write.previous)):
            return [replaced]
        earlier = self._by_key.get(write.place[:2])
        if earlier is None or write.start_ns <= earlier.since_ns:
            return []
        is_comparable = earlier.values and write.content is not None
        return [earlier] if is_comparable or not write.previous else []

    def _inherit(self, write: Access, passed: dict[str, Values]) -> None:
        values = union(passed.values())
        self.add(write.place, Taint(revision_name(write.key, write.revision), values, write.start_ns))
        held = (leaf.value for leaf in leaves(structured(write.content)))
        shown = [str(value)[:_VALUE_CHARACTERS] for value in held if values.found_in(values_of(value))]
        self.rewrites[write.place] = Rewrite(
            key=write.key,
            revision=write.revision or None,
            tenant=write.tenant or None,
            written=write.ref,
            written_at=moment(write.start_ns),
            taken_from=next(iter(passed)),
            values=shown[:_VALUES_SHOWN],
        )
