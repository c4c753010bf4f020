"""Merging only the parts of `runs` that can hold a run of some range of time.

No run of the range has a row that is older than the oldest there. The index `by_version` skips rows by their
age alone, so never the later of two, and the engine's safeguard against that can be switched off.
"""

from typing import cast

from butfor.server.model.filter import AllOf, Condition, Filter
from butfor.server.model.scope import Scope
from butfor.server.store.engine import Engine
from butfor.server.store.filter_sql import condition
from butfor.server.store.query import BY_START, Query
from butfor.server.store.table_length import TableLength

_SETTINGS = "SETTINGS use_skip_indexes_if_final_exact_mode = 0"
# Up to about this many rows, sharing the merging among threads costs more than it saves.
_FEW_ROWS = 1_000_000
_FOR_FEW_ROWS = "split_intersecting_parts_ranges_into_layers_final = 0, max_block_size = 16384"


def _on_time(chosen: Filter) -> list[Filter]:
    if isinstance(chosen, AllOf):
        return [one for part in chosen.parts for one in _on_time(part)]
    return [chosen] if isinstance(chosen, Condition) and chosen.field.name == "started" else []


def derived_since(query: Query, derived_from_ns: int | None) -> str:
    if derived_from_ns is None:
        return "0"
    return f"derived_ns >= {query.integer(derived_from_ns)}" if derived_from_ns else "1"


class RunRanges:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._length = TableLength(engine)

    def derived_from(self, scope: Scope, chosen: Filter) -> int | None:
        """No run that matches has an older row. None if no run began in the filter's range."""
        if not (times := _on_time(chosen)) or self._length.is_short():
            return 0
        query = Query(self._engine, scope)
        source = query.unmerged_runs(condition(query, AllOf(tuple(times))))
        return cast(int | None, query.rows(f"SELECT minOrNull(derived_ns) {source} {BY_START}")[0][0])

    def settings(self) -> str:
        """For the end of a query that has `derived_since`."""
        return f"{_SETTINGS}, {_FOR_FEW_ROWS}" if self._length.rows() < _FEW_ROWS else _SETTINGS
