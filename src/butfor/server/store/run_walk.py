"""Going through the runs that match, a page at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from butfor.server.model.filter import AllOf, AnyTrace, Condition, Filter
from butfor.server.model.run import RunOrder
from butfor.server.model.scope import Scope
from butfor.server.store.engine import Engine
from butfor.server.store.filter_sql import condition
from butfor.server.store.query import IS_STORED, Query
from butfor.server.store.run_ranking import Order, Ranked, Ranking

WINDOW_RUNS = 10_000

Position = tuple[int, str]

# Each is a whole number that falls along the list, so that one kind of cursor serves them all.
_SORT_KEYS: dict[RunOrder, str] = {
    "newest": "start_ns",
    "oldest": "-start_ns",
    "slowest": "toInt64(least(duration_ms * 1e3, 9e18))",
    "costliest": "toInt64(least(ifNull(cost, -1) * 1e9, 9e18))",
}
_BY_START = {"newest": "start_ns DESC, trace_id DESC", "oldest": "start_ns, trace_id DESC"}


@dataclass(frozen=True, slots=True)
class Listing:
    chosen: Filter
    order: RunOrder = "newest"
    after: Position | None = None
    all_traffic: bool = False  # includes the runs of which only the figures are left

    def in_sql(self, query: Query) -> Order:
        key = _SORT_KEYS[self.order]
        conditions = [condition(query, self.chosen), "1" if self.all_traffic else IS_STORED]
        if self.after:
            number, trace_id = self.after
            conditions.append(f"({key}, trace_id) < ({query.integer(number)}, {query.text(trace_id)})")
            if self.order == "newest":  # only so written does it narrow what is read
                conditions.append(f"start_ns <= {query.integer(number)}")
            elif self.order == "oldest":
                conditions.append(f"start_ns >= {query.integer(-number)}")
        return Order(conditions, (key, "trace_id"), _BY_START.get(self.order, ""))


class Walked(NamedTuple):
    start_ns: int
    trace_id: str
    spans: int


def _names_traces(chosen: Filter) -> bool:
    if isinstance(chosen, AllOf):
        return any(map(_names_traces, chosen.parts))
    if isinstance(chosen, Condition):
        return (chosen.field.name, chosen.operator) == ("trace", "=")
    return isinstance(chosen, AnyTrace)


def listed(
    engine: Engine, scope: Scope, columns: Sequence[str], listing: Listing, limit: int
) -> list[Ranked]:
    ranking = Ranking(engine, scope, columns, listing.in_sql)
    return ranking.merged(limit) if _names_traces(listing.chosen) else ranking.first(limit)


def walk(
    engine: Engine, scope: Scope, chosen: Filter, all_traffic: bool = False, window: int = WINDOW_RUNS
) -> Iterator[Walked]:
    """Newest first, with few of them in memory."""
    after: Position | None = None
    while True:
        found = listed(engine, scope, ["spans"], Listing(chosen, "newest", after, all_traffic), window)
        yield from (Walked(*run.rank, *run.values) for run in found)
        if len(found) < window:
            return
        after = found[-1].rank
