"""The spans that read or wrote a memory key, in the order in which they ran."""

from collections.abc import Collection

from butfor.server.model.scope import Scope
from butfor.server.model.span import Span
from butfor.server.store import rows
from butfor.server.store.engine import Engine
from butfor.server.store.query import Query
from butfor.server.store.withheld import span_for

Place = tuple[int, str]


def place_of(span: Span) -> Place:
    return span.start_ns, span.trace_id + span.span_id


class MemoryUses:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def before(
        self, scope: Scope, tags: Collection[str], tenant: str, place: Place | None, limit: int
    ) -> list[Span]:
        """Latest first. Tags ignore case, and a span that states no tenant may be any tenant's."""
        query = Query(self._engine, scope)
        order = "start_ns, concat(trace_id, span_id)"
        source = query.spans(
            query.carries(map(rows.id_token, tags)),
            f"tenant IN {query.texts(['', tenant])}",
            f"({order}) < ({query.integer(place[0])}, {query.text(place[1])})" if place else "1",
            rows.IS_SPAN,
        )
        found = query.rows(
            f"SELECT argMin(mapped, received_ns) {source} GROUP BY {order} "
            f"ORDER BY ({order}) DESC LIMIT {limit:d}"
        )
        return [span_for(scope, mapped) for (mapped,) in found]
