"""The runs that began nearest to a time. In a long table they are sought in a window that widens."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from butfor.server.model.filter import AllOf, AnyOf, AnyTrace, Filter, where
from butfor.server.model.removal import Expiry
from butfor.server.model.scope import Scope
from butfor.server.model.span import Status
from butfor.server.model.time import SECOND
from butfor.server.store.engine import Engine
from butfor.server.store.filter_sql import condition
from butfor.server.store.query import Query
from butfor.server.store.run_ranking import Order, Ranked, Ranking
from butfor.server.store.table_length import TableLength

_FIRST_REACH_NS = 3600 * SECOND
_WINDOWS = 3
_COLUMNS = ("spans", "release", "start_ns", "status", "task_id")


@dataclass(frozen=True, slots=True)
class NearRun:
    lot: int  # of equally near runs, the one with the highest comes first
    trace_id: str
    spans: int
    release: str
    start_ns: int
    status: Status
    task_id: str


@dataclass(frozen=True, slots=True)
class Around:
    chosen: Filter
    start_ns: int
    prefer: Sequence[Filter]
    tolerance_ns: int

    def in_sql(self, query: Query) -> Order:
        distance = f"abs(start_ns - {query.integer(self.start_ns)})"
        rank = [f"toUInt8({condition(query, preference)})" for preference in self.prefer]
        rank.append(f"bitNot(greatest({distance}, toUInt64({query.integer(self.tolerance_ns)})))")
        is_whole = f"expired = {Expiry.NOTHING:d} AND NOT dropped AND missing_spans = 0"
        return Order([condition(query, self.chosen), is_whole], [*rank, "bitNot(cityHash64(trace_id))"])

    def only(self, *more: Filter) -> "Around":
        return replace(self, chosen=AllOf((self.chosen, *more)))


class Nearness:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._length = TableLength(engine)
        self._reach_ns: dict[str, int] = {}  # by project, a window that would have done the last time

    def nearest(self, scope: Scope, around: Around, limit: int) -> list[NearRun]:
        if self._length.is_short():
            found = self._ranking(scope, around).merged(limit)
        else:
            found = self._in_a_window(scope, around, limit) or self._ranking(scope, around).first(limit)
        return [NearRun(run.rank[-1], run.trace_id, *run.values) for run in found]

    def _ranking(self, scope: Scope, around: Around) -> Ranking:
        return Ranking(self._engine, scope, _COLUMNS, around.in_sql)

    def _in_a_window(self, scope: Scope, around: Around, limit: int) -> list[Ranked] | None:
        """Once enough runs in it meet every other preference, only one that is named can do better."""
        named = [one for one in around.prefer if isinstance(one, AnyTrace)]
        best = around.only(*(one for one in around.prefer if one not in named))
        reach_ns = max(around.tolerance_ns, self._reach_ns.get(scope.project, _FIRST_REACH_NS))
        for _ in range(_WINDOWS):
            window = best.only(
                where("started", ">=", around.start_ns - reach_ns),
                where("started", "<=", around.start_ns + reach_ns),
            )
            found, matching = self._ranking(scope, window).first_if_over(limit - 1, limit)
            if len(found) == limit:
                break
            reach_ns *= 4 * max(limit // (matching + 1), 1)
        else:
            return None
        if not around.tolerance_ns:
            furthest_ns = max(abs(run.values[_COLUMNS.index("start_ns")] - around.start_ns) for run in found)
            self._reach_ns[scope.project] = max(4 * furthest_ns, SECOND)
        if any(one.trace_ids for one in named):
            found += self._ranking(scope, around.only(AnyOf(tuple(named)))).merged(limit)
        distinct = {run.trace_id: run for run in found}.values()
        return sorted(distinct, key=lambda run: run.rank, reverse=True)[:limit]
