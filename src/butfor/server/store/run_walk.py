"""Going through every run that matches, with few of them in memory."""

from collections.abc import Iterator
from typing import NamedTuple

from butfor.server.model.filter import Filter
from butfor.server.model.scope import Scope
from butfor.server.store.engine import Engine
from butfor.server.store.filter_sql import condition
from butfor.server.store.query import Query

# Each query reads the keys of all the project's runs, so there should be few.
WINDOW_RUNS = 20_000


class Walked(NamedTuple):
    start_ns: int
    trace_id: str
    spans: int


def walk(
    engine: Engine, scope: Scope, chosen: Filter, all_traffic: bool = False, window: int = WINDOW_RUNS
) -> Iterator[Walked]:
    """Newest first. All traffic includes the runs of which only the figures are left."""
    last: Walked | None = None
    while True:
        query = Query(engine, scope)
        conditions = [condition(query, chosen)]
        if last:
            position = f"({query.integer(last.start_ns)}, {query.text(last.trace_id)})"
            conditions.append(f"(start_ns, trace_id) < {position}")
        source = (query.metrics if all_traffic else query.runs)(*conditions)
        found = query.rows(
            f"SELECT start_ns, trace_id, spans {source} "
            f"ORDER BY start_ns DESC, trace_id DESC LIMIT {window:d}"
        )
        yield from map(Walked._make, found)
        if len(found) < window:
            return
        last = Walked._make(found[-1])
