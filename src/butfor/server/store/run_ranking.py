"""The first runs in some order, without merging the table `runs`.

The table is sorted by trace id, and merging it costs as much as it is long. Its projection `by_start` is
sorted by time, but also holds rows that later ones have replaced. So a few more rows than are wanted are read
there, and then held against the latest version of each. The index `by_version` spares that check old parts.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from butfor.server.model.scope import Scope
from butfor.server.store.engine import Engine
from butfor.server.store.query import BY_START, Query

_SPARE_ROWS = (50, 1000)  # for replaced ones, at the first attempt and the second


class Ranked(NamedTuple):
    rank: tuple[Any, ...]
    trace_id: str
    derived_ns: int
    values: Sequence[Any]


@dataclass(frozen=True, slots=True)
class Order:
    conditions: Sequence[str]
    rank: Sequence[str]  # the highest comes first, and no two runs have the same
    by_start: str = ""  # the same order, if it can be written so that the projection gives it


class Ranking:
    def __init__(
        self, engine: Engine, scope: Scope, columns: Sequence[str], order: Callable[[Query], Order]
    ) -> None:
        self._engine, self._scope, self._columns, self._order = engine, scope, columns, order

    def first(self, limit: int) -> list[Ranked]:
        return self.first_if_over(0, limit)[0]

    def first_if_over(self, fewest: int, limit: int) -> tuple[list[Ranked], int]:
        """None unless more rows than `fewest` match. Also gives how many do, as far as they were read."""
        for spare in _SPARE_ROWS:
            if len(found := self._read(limit + spare, is_merged=False)) <= fewest:
                return [], len(found)
            runs = self._latest(found)[:limit]
            if len(found) < limit + spare or (len(runs) == limit and runs[-1].rank >= found[-1].rank):
                return runs, len(found)
        return self.merged(limit), len(found)

    def merged(self, limit: int, among: Collection[str] | None = None) -> list[Ranked]:
        """The quicker way where the table is short, or the conditions name the traces."""
        return self._read(limit, is_merged=True, among=among)

    def _latest(self, found: list[Ranked]) -> list[Ranked]:
        """A run whose latest row is not among these may have moved, or have been derived again just now."""
        query = Query(self._engine, self._scope.with_every_tenant())
        read: dict[str, Ranked] = {run.trace_id: run for run in sorted(found, key=lambda run: run.derived_ns)}
        oldest_ns = min(run.derived_ns for run in read.values())
        source = query.unmerged_runs(
            f"trace_id IN {query.texts(read)}", f"derived_ns > {query.integer(oldest_ns)}"
        )
        later = query.rows(f"SELECT trace_id, derived_ns {source}")
        replaced = {trace_id for trace_id, derived_ns in later if derived_ns > read[trace_id].derived_ns}
        runs = [run for trace_id, run in read.items() if trace_id not in replaced]
        runs += self.merged(len(replaced), replaced) if replaced else ()
        return sorted(runs, key=lambda run: run.rank, reverse=True)

    def _read(self, limit: int, is_merged: bool, among: Collection[str] | None = None) -> list[Ranked]:
        query = Query(self._engine, self._scope)
        order = self._order(query)
        conditions = [*order.conditions, *([] if among is None else [f"trace_id IN {query.texts(among)}"])]
        source = query.metrics(*conditions) if is_merged else query.run_versions(*conditions)
        is_in_order = order.by_start and not is_merged
        sorting = order.by_start if is_in_order else ", ".join(f"{one} DESC" for one in order.rank)
        # Hoping to read in the table's own order, the engine would pass the projection over.
        settings = "" if is_merged else f"{BY_START}, optimize_read_in_order = {bool(is_in_order):d}"
        found = query.rows(
            f"SELECT ({', '.join(order.rank)}), trace_id, derived_ns, {', '.join(self._columns)} {source} "
            f"ORDER BY {sorting} LIMIT {limit:d} {settings}"
        )
        return [Ranked(row[0], row[1], row[2], row[3:]) for row in found]
