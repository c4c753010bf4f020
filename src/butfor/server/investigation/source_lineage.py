"""Reads the tasks that may have saved something of a source in memory, and follows it from key to key."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from butfor.server.analysis.blast.lineage import Access, Lineage, Taint, Trail, accesses, revision_name
from butfor.server.analysis.blast.uses import trail
from butfor.server.analysis.blast.values import values_of
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.investigation.tasks import Tasks
from butfor.server.model.blast_radius import Source
from butfor.server.model.scope import Scope
from butfor.server.model.task import Task
from butfor.server.model.time import SECOND
from butfor.server.store.source_uses import Candidate, SourceUses, Wanted

MAX_LINEAGE_RUNS = 2000
MAX_HOPS = 20
_BATCH_SPANS = 20_000
_BATCH_RUNS = 200
_OTHER_RUNS = 100  # that write no memory themselves, but may be linked to a trace that does
_CLOCK_SKEW_NS = 3600 * SECOND
_TENANTS_NAMED = 10
_OPERATIONS = ("read", "write")


@dataclass(slots=True)
class Spread:
    """Where in memory a source has got to."""

    source: Source
    lineage: Lineage = field(default_factory=Lineage)
    incomplete: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def wanted(self) -> Wanted:
        places = set(self.lineage.taints)
        if self.source.kind == "memory":
            places.add((self.source.tenant or "", self.source.name, self.source.version or ""))
        reads = [("read", key, revision) for _, key, revision in places]
        return Wanted(self.source, reads, {tenant for tenant, _, _ in places})


def first_batch(candidates: Sequence[Candidate]) -> Sequence[Candidate]:
    """As many as can be held with their content at one time."""
    spans = 0
    for count, candidate in enumerate(candidates[:_BATCH_RUNS], 1):
        if (spans := spans + candidate.spans) >= _BATCH_SPANS:
            return candidates[:count]
    return candidates[:_BATCH_RUNS]


class SourceLineage:
    def __init__(self, store: SourceUses, tasks: Tasks) -> None:
        self._store = store
        self._tasks = tasks

    def spread(self, scope: Scope, source: Source) -> Spread:
        spread = Spread(source)
        if source.kind == "memory":
            self._settle_tenant(scope, spread)
            self._seed(scope, spread)
        if source.kind in ("memory", "document"):
            self._follow(scope, spread)
        return spread

    def _load(self, scope: Scope, candidates: Sequence[Candidate]) -> Iterator[tuple[str, Task]]:
        while batch := first_batch(candidates):
            yield from self._tasks.of_traces(scope, [candidate.trace_id for candidate in batch]).items()
            candidates = candidates[len(batch) :]

    def _settle_tenant(self, scope: Scope, spread: Spread) -> None:
        source = spread.source
        if source.tenant:
            return
        wanted = Wanted(
            accesses=[(operation, source.name, source.version or "") for operation in _OPERATIONS]
        )
        samples = self._store.one_of_each_tenant(scope, wanted, _TENANTS_NAMED + 1)
        tenants = set(samples) - {""}
        for task in self._tasks.of_traces(scope, [samples[""]] if "" in samples else []).values():
            tenants |= {access.tenant for _, access in accesses(task) if access.key == source.name}
        named = ", ".join(sorted(tenants - {""})[:_TENANTS_NAMED])
        if len(tenants) == 1:
            spread.source = replace(source, tenant=named or None)
        elif "" in tenants:
            spread.notes.append(
                f"These runs have no tenant. Tenants have such a memory of their own: {named}."
            )
        elif tenants:
            raise BadQuestionError(f"Several tenants have this memory. Name one of them, such as: {named}.")

    def _known(self, scope: Scope, source: Source, revision: str) -> Access | None:
        """The write of a revision, or else a read that shows what it held."""
        place = (source.tenant or "", source.name, revision)
        found: list[Access] = []
        for operation in reversed(_OPERATIONS):
            wanted = Wanted(accesses=[(operation, source.name, revision)], tenants=place[:1])
            for _, task in self._load(scope, self._store.first(scope, wanted, 10)):
                found += [access for _, access in accesses(task) if access.place == place]
            found.sort(key=lambda access: (not access.is_write, access.start_ns))
            if shown := next((access for access in found if access.content is not None), None):
                return replace(found[0], content=shown.content)
        return found[0] if found else None

    def _seed(self, scope: Scope, spread: Spread) -> None:
        """Of a revision, only what it changed is followed: the rest is also in those that put it right."""
        source = spread.source
        if not source.version or not (known := self._known(scope, source, source.version)):
            return
        values = values_of(source.value) if source.value else known.values
        if not source.value and known.previous and (before := self._known(scope, source, known.previous)):
            values = (values - before.values) or values
        since_ns = known.start_ns if known.is_write else known.start_ns - 1
        spread.lineage.add(known.place, Taint(revision_name(source.name, source.version), values, since_ns))

    def _follow(self, scope: Scope, spread: Spread) -> None:
        source, lineage = spread.source, spread.lineage
        trails: dict[str, tuple[int, Trail]] = {}
        followed: set[tuple[str, str]] = set()
        keys = {(source.tenant or "", source.name)} if source.kind == "memory" else set()
        for hop in range(MAX_HOPS):
            followed |= keys
            earliest_ns = min((taint.since_ns for taint in lineage.taints.values()), default=0)
            wanted = Wanted(
                source=None if hop else source,
                accesses=[(operation, key, "") for _, key in keys for operation in _OPERATIONS],
                tenants={tenant for tenant, _ in keys},
                accessed_since_ns=earliest_ns - _CLOCK_SKEW_NS if source.version else 0,
            )
            writers, count = self._store.memory_writers(scope, wanted, MAX_LINEAGE_RUNS)
            others = self._store.first(scope, wanted, _OTHER_RUNS)
            fresh = list({c.trace_id: c for c in (*writers, *others) if c.trace_id not in trails}.values())
            room = MAX_LINEAGE_RUNS + _OTHER_RUNS - len(trails)
            for trace_id, task in self._load(scope, fresh[:room]):
                trails[trace_id] = task.traces[0].start_ns, trail(task, source)
            lineage.follow([found for _, found in sorted(trails.values(), key=lambda entry: entry[0])])
            if count > len(writers) or len(fresh) > room:
                reason = f"Rewrites were looked for in the oldest {MAX_LINEAGE_RUNS:,} runs only."
                break
            if not (keys := {place[:2] for place in lineage.taints} - followed):
                return
        else:
            reason = f"Rewrites were followed from one key to another {MAX_HOPS} times, and go on."
        spread.incomplete.append(f"{reason} Ask again from the last rewrite.")
