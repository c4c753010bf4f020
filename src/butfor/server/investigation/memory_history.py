"""The reads and writes of one tenant's memory key, across runs."""

from collections.abc import Iterator, Sequence
from itertools import islice

from butfor.contract import attributes as names
from butfor.server.investigation.errors import ForeignCursorError, NotFoundError
from butfor.server.investigation.traces import Traces
from butfor.server.model.memory import MemoryOperation, MemoryPast, MemoryUse
from butfor.server.model.run import Page
from butfor.server.model.scope import Scope
from butfor.server.model.span import Span
from butfor.server.model.time import moment
from butfor.server.store.memory_uses import Place, place_of
from butfor.server.store.rows import memory_tag
from butfor.server.store.stores import Stores

_MAX_EXAMINED = 2000  # for one answer; they may all be other tenants'
_BATCH = 50
_OPERATIONS: tuple[MemoryOperation, ...] = ("read", "write")

Examined = tuple[Place, MemoryUse | None]


class _Run:
    def __init__(self, spans: Sequence[Span]) -> None:
        self.by_id = {span.span_id: span for span in spans}
        self._tenants = {span.tenant for span in spans} - {""}
        self.name = min(spans, key=lambda span: (span.parent_id in self.by_id, span.start_ns)).name

    def tenant_of(self, span: Span) -> str | None:
        """None where the run serves several tenants and nothing above the span says which."""
        above: Span | None = span
        seen = set()
        while above and above.span_id not in seen:
            if above.tenant:
                return above.tenant
            seen.add(above.span_id)
            above = self.by_id.get(above.parent_id)
        return min(self._tenants, default="") if len(self._tenants) < 2 else None


def _use(span: Span, run: _Run) -> MemoryUse:
    return MemoryUse(
        span=span.ref,
        at=moment(span.start_ns),
        operation="write" if span.details.get(names.MEMORY_OPERATION) == "write" else "read",
        status=span.status,
        revision=span.details.get(names.MEMORY_REVISION),
        previous_revision=span.details.get(names.MEMORY_PREVIOUS_REVISION),
        validation=span.details.get(names.MEMORY_VALIDATION),
        run_name=run.name,
    )


def _took_effect(write: MemoryUse) -> bool:
    """A write that failed its validation was still stored if it made a revision."""
    return write.status != "error" and (write.validation != "failed" or write.revision is not None)


def _place(cursor: str) -> Place:
    start_ns, _, ids = cursor.partition("_")
    if not (ids and start_ns.isdecimal() and len(start_ns) <= 20):
        raise ForeignCursorError
    return int(start_ns), ids


class MemoryHistory:
    def __init__(self, stores: Stores, traces: Traces) -> None:
        self._stores = stores
        self._traces = traces

    def _examine(
        self, scope: Scope, key: str, tenant: str, tags: Sequence[str], place: Place | None
    ) -> Iterator[Examined]:
        """Every span that the index offers, latest first, with its use if it is of this key and tenant."""
        runs: dict[str, _Run] = {}
        while spans := self._stores.memory_uses.before(scope, tags, tenant, place, _BATCH):
            stored = self._stores.spans.traces(scope, {span.trace_id for span in spans} - runs.keys())
            runs |= {trace_id: _Run(trace.spans) for trace_id, trace in stored.items()}
            for span in spans:
                place, run = place_of(span), runs.get(span.trace_id)
                if run and span.details.get(names.MEMORY_KEY) == key and run.tenant_of(span) == tenant:
                    yield place, _use(span, run)
                else:
                    yield place, None
            if len(spans) < _BATCH:
                return

    def page(
        self,
        scope: Scope,
        key: str,
        tenant: str,
        operation: MemoryOperation | None,
        cursor: str | None,
        limit: int,
    ) -> Page[MemoryUse]:
        tags = [memory_tag(one, key) for one in _OPERATIONS if operation in (one, None)]
        place = _place(cursor) if cursor else None
        uses: list[MemoryUse] = []
        for count, (reached, use) in enumerate(
            self._examine(scope, key, tenant or scope.tenant, tags, place)
        ):
            if place and (count == _MAX_EXAMINED or (use and len(uses) == limit)):
                return Page(uses, f"{place[0]}_{place[1]}")
            place = reached
            uses += [use] if use else []
        return Page(uses)

    def past(self, scope: Scope, trace_id: str, span_id: str) -> MemoryPast:
        run = _Run(self._traces.stored(scope, trace_id).spans)
        span = run.by_id.get(span_id)
        if not span or not (key := span.details.get(names.MEMORY_KEY)):
            raise NotFoundError(f"Trace {trace_id} has no span with the id {span_id} and a memory key.")
        if (tenant := run.tenant_of(span)) is None:
            return MemoryPast(key, None, None, None)

        def earlier(operation: MemoryOperation, revision: str, place: Place | None) -> Iterator[MemoryUse]:
            examined = self._examine(scope, key, tenant, [memory_tag(operation, key, revision)], place)
            uses = (use for _, use in islice(examined, _MAX_EXAMINED) if use and use.span != span.ref)
            return (use for use in uses if revision in ("", use.revision) and _took_effect(use))

        here = place_of(span)
        basis = latest = next(earlier("write", "", here), None)
        is_write = span.details.get(names.MEMORY_OPERATION) == "write"
        revision = span.details.get(names.MEMORY_PREVIOUS_REVISION if is_write else names.MEMORY_REVISION)
        if revision and not (latest and latest.revision == revision):
            # By the clock of another machine, the write may seem to come later.
            basis = next(earlier("write", revision, here), None) or next(
                earlier("write", revision, None), None
            )
            if not basis and is_write:
                basis = next(earlier("read", revision, here), None)
        return MemoryPast(key, tenant or None, basis, latest)
