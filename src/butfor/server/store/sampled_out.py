"""What others must know of sampling: how many runs an answer lacks, and which runs still speak for all."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial

from sqlalchemy import Connection, select

from butfor.contract.attributes import MEMORY_KEY, MEMORY_OPERATION, MEMORY_REVISION
from butfor.server.model.filter import AllOf, AnyOf, AnyTrace, Arrived, Condition, Field, Filter, Not
from butfor.server.model.scope import Scope
from butfor.server.model.span import Span
from butfor.server.store.filter_sql import condition
from butfor.server.store.query import Query
from butfor.server.store.runs import HAS_LOST_SPANS, RunRow
from butfor.server.store.source_uses import Wanted, uses_condition
from butfor.server.store.stores import Stores
from butfor.server.store.tables.sampling import kept_runs, sampled_out_reads
from butfor.server.store.upserts import insert

_MAX_READERS = 200_000
_REPRESENTATIVES_A_SIDE = 120


def _possibly(chosen: Filter, holds: bool = True) -> Filter:
    """Nothing says any more what the spans held, so a condition on them counts either way."""
    match chosen:
        case AllOf(parts) | AnyOf(parts):
            return type(chosen)(tuple(_possibly(part, holds) for part in parts))
        case Not(part):
            return Not(_possibly(part, not holds))
        case Condition(field=Field(name="text" | "attr.")):
            return AllOf() if holds else AnyOf(())
        case _:
            return chosen


class SampledOut:
    def __init__(self, stores: Stores) -> None:
        self._stores = stores

    def note_reads(self, connection: Connection, project: Scope, spans: Iterable[Span]) -> None:
        mark = partial(self._stores.subjects.mark, project)
        reads = [
            {"project": project.project, "trace_id": span.trace_id}
            | {"key": mark(key.lower()), "revision": mark(span.details.get(MEMORY_REVISION, "").lower())}
            for span in spans
            if (key := span.details.get(MEMORY_KEY)) and span.details.get(MEMORY_OPERATION) == "read"
        ]
        if reads:
            connection.execute(insert(sampled_out_reads).on_conflict_do_nothing(), reads)

    def note_thinned(self, project: Scope, runs: Iterable[RunRow]) -> None:
        arrivals = defaultdict(list)
        for run in runs:
            arrivals[run.workflow].append(run.received_ns)
        cursors = self._stores.cursors
        for workflow, times in arrivals.items():
            first, last = self._thinned_cursors(project, workflow)
            if not 0 < cursors.get(project, first) <= min(times):
                cursors.set(project, first, min(times))
            cursors.set(project, last, max(cursors.get(project, last), *times))

    def representative(self, scope: Scope, workflow: str, around_ns: int) -> Filter:
        """Where a workflow has been thinned, most of what is left is unusual, and must not set the norm."""
        if not self._stores.cursors.get(scope, HAS_LOST_SPANS):
            return AllOf()
        first_ns, last_ns = (
            self._stores.cursors.get(scope, name) for name in self._thinned_cursors(scope, workflow)
        )
        if not last_ns:
            return AllOf()
        start = kept_runs.c.start_ns
        ours = select(kept_runs.c.trace_id).filter_by(
            project=scope.project, workflow=self._stores.subjects.mark(scope, workflow)
        )
        sides = (
            ours.where(start <= around_ns).order_by(start.desc()),
            ours.where(start > around_ns).order_by(start),
        )
        with self._stores.records.reading() as connection:
            near = {key for side in sides for key in connection.scalars(side.limit(_REPRESENTATIVES_A_SIDE))}
        return AnyOf((Not(Arrived(first_ns, last_ns)), AnyTrace(tuple(sorted(near)))))

    def _thinned_cursors(self, scope: Scope, workflow: str) -> tuple[str, str]:
        """Times of arrival, of its first and its last run that was dropped."""
        mark = self._stores.subjects.mark(scope, workflow)
        return f"sampling.first.{mark}", f"sampling.last.{mark}"

    def among(self, scope: Scope, chosen: Filter) -> int:
        """Those that the filter chooses, or may have chosen."""
        if not self._stores.cursors.get(scope, HAS_LOST_SPANS):
            return 0
        return self._count(Query(self._stores.engine, scope), chosen, "dropped")

    def using(self, scope: Scope, wanted: Wanted, chosen: Filter) -> int:
        """Those that may have used a source. Any run may have used a document."""
        if not self._stores.cursors.get(scope, HAS_LOST_SPANS):
            return 0
        query, source = Query(self._stores.engine, scope), wanted.source
        readers = self._readers(scope, wanted)
        has_read = f"trace_id IN {query.texts(readers)}" if len(readers) < _MAX_READERS else "1"
        if wanted.tenants is not None:
            has_read += f" AND tenant IN {query.texts({*wanted.tenants, ''})}"
        has_used = "1" if source and source.kind == "document" else uses_condition(query, source)
        return self._count(
            query, chosen, "sampled_out_ns > 0 AND missing_spans > 0", f"({has_used}) OR ({has_read})"
        )

    def _count(self, query: Query, chosen: Filter, *conditions: str) -> int:
        source = query.metrics(*conditions, condition(query, _possibly(chosen)))
        count: int = query.rows(f"SELECT count() {source}")[0][0]
        return count

    def _readers(self, scope: Scope, wanted: Wanted) -> set[str]:
        """A read that states no revision may have been of any."""
        mark, table = partial(self._stores.subjects.mark, scope), sampled_out_reads
        found: set[str] = set()
        with self._stores.records.reading() as connection:
            for operation, key, revision in wanted.accesses:
                if operation == "read" and len(found) < _MAX_READERS:
                    of_key = select(table.c.trace_id).filter_by(project=scope.project, key=mark(key.lower()))
                    revisions = [table.c.revision.in_((mark(revision.lower()), ""))] if revision else []
                    found.update(connection.scalars(of_key.where(*revisions).limit(_MAX_READERS)))
        return found
