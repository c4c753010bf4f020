"""The traces that were explained since a time: when their task settled, or after late evidence."""

from dataclasses import dataclass

from butfor.server.model.scope import Scope
from butfor.server.store.query import Query
from butfor.server.store.stores import Stores

_AT_ONCE = 300


@dataclass(frozen=True, slots=True)
class Settled:
    trace_ids: list[str]
    through_ns: int


class _UnmergedQuery(Query):
    def explained(self, *conditions: str) -> str:
        """Replaced rows do no harm here, and leaving them out would mean merging the whole table."""
        return self._source("verdicts", conditions)


def settled_after(stores: Stores, project: Scope, after_ns: int) -> Settled:
    """Traces that were explained together share one time, so a step never ends among them."""
    query = _UnmergedQuery(stores.engine, project)
    source = query.explained(f"explained_ns > {query.integer(after_ns)}")
    found = query.rows(
        f"SELECT explained_ns, trace_id {source} ORDER BY explained_ns LIMIT {_AT_ONCE:d} WITH TIES"
    )
    return Settled(list({trace_id for _, trace_id in found}), found[-1][0] if found else after_ns)
