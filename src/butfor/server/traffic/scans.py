"""Gets the cells that many questions need from as few scans as it can.

A scan by every value of a split gives the largest values, their sum for the others, and the figures without
a split as well. Only where the others cannot be added up, or the values are many, does it take a second.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from butfor.server.model.metrics import MAX_TOP, Statistic
from butfor.server.model.scope import Scope
from butfor.server.store.askers import side_by_side
from butfor.server.store.measures import Key, Sought
from butfor.server.store.metrics import Cell, MetricStore, Place, Rest, Rows

_SIDE_BY_SIDE = 2
_SLOWEST_FIRST = {"calls": 0, "writes": 1, "runs": 2}  # so that the threads end together
_MOST_CELLS = 10_000  # of a scan by every value


@dataclass(eq=False, slots=True)
class Table:
    """What one question needs, and then what was found."""

    rows: Rows
    sought: Sought
    statistic: Statistic
    key: Key | None = None
    top: int = 0
    keys: list[str] = field(default_factory=list)  # that get a series, the largest first
    others: list[str] = field(default_factory=list)  # the next largest
    cells: dict[Place, Cell] = field(default_factory=dict)

    def take(self, ranked: list[str]) -> None:
        self.keys, self.others = ranked[: self.top], ranked[self.top :]


def fill(store: MetricStore, scope: Scope, tables: Sequence[Table]) -> None:
    # A run may be in several series of a list, so their sum is not the whole.
    wholes = {
        one: Table(one.rows, one.sought, one.statistic) for one in tables if one.key and one.key.is_list
    }
    alike: dict[Rows, dict[Key | None, list[Table]]] = defaultdict(lambda: defaultdict(list))
    for table in (*tables, *wholes.values()):
        alike[table.rows][table.key].append(table)
    scans: list[Callable[[], None]] = []
    for rows in sorted(alike, key=lambda rows: _SLOWEST_FIRST.get(rows.level, len(_SLOWEST_FIRST))):
        by_key = alike[rows]
        host = next((key for key in by_key if key and not key.is_list and not key.has_many_values), None)
        if host and None in by_key:
            by_key[host] += by_key.pop(None)
        scans += (partial(_Scan(store, scope, key).fill, group) for key, group in by_key.items())
    side_by_side(scans, _SIDE_BY_SIDE)
    for table, whole in wholes.items():
        table.cells |= whole.cells


class _Scan:
    """For tables that read the same rows, and have this key or none."""

    def __init__(self, store: MetricStore, scope: Scope, key: Key | None) -> None:
        self._store, self._scope, self._key = store, scope, key

    def fill(self, tables: list[Table]) -> None:
        if self._key is None:
            self._read(tables, None)
            return
        split = [table for table in tables if table.key]
        if not self._key.has_many_values and self._read(tables, self._key, limit=_MOST_CELLS):
            unfinished = [table for table in split if not _finish(table)]
        else:
            self._rank(split, self._key)
            self._read([table for table in tables if not table.key], None)
            unfinished = split
        alike: dict[frozenset[str], list[Table]] = defaultdict(list)
        for table in unfinished:
            alike[frozenset(table.keys)].append(table)
        for keys, group in alike.items():
            self._read(group, self._key, sorted(keys))

    def _read(
        self, tables: list[Table], key: Key | None, keys: list[str] | None = None, limit: int | None = None
    ) -> bool:
        """Tells whether the cells were within the limit."""
        if not tables:
            return True
        sought = list(dict.fromkeys(table.sought for table in tables))
        if (found := self._store.cells(self._scope, tables[0].rows, sought, key, keys, limit)) is None:
            return False
        for table in tables:
            table.cells = dict(found[table.sought])
        return True

    def _rank(self, tables: list[Table], key: Key) -> None:
        weights = {
            table: (measure.value if table.statistic == "sum" else measure.samples, measure.samples)
            for table in tables
            for measure in [table.sought.measure]
        }
        distinct, limit = list(dict.fromkeys(weights.values())), max(one.top for one in tables) + MAX_TOP
        largest = self._store.largest(self._scope, tables[0].rows, key, distinct, limit)
        for table in tables:
            table.take(largest[distinct.index(weights[table])])


def _finish(table: Table) -> bool:
    """From the cells of every value. Tells whether that was enough."""
    ranks = [
        (-(weight or 0), -cell.samples, label)
        for (label, bucket), cell in table.cells.items()
        if bucket is None and isinstance(label, str)
        if (weight := cell.value if table.statistic == "sum" else cell.samples) != 0
    ]
    table.take([label for *_, label in sorted(ranks)])
    if not table.others:
        return True
    if table.statistic == "percentile" or (table.key and table.key.is_list):
        return False
    own, others = {*table.keys, Rest.ALL}, defaultdict(list)
    for (label, bucket), cell in table.cells.items():
        if label not in own:
            others[bucket].append(cell)
    for bucket, cells in others.items():
        table.cells[Rest.OTHERS, bucket] = _together(cells, table.statistic)
    return True


def _together(cells: Sequence[Cell], statistic: Statistic) -> Cell:
    samples, unpriced = sum(cell.samples for cell in cells), sum(cell.unpriced for cell in cells)
    if statistic != "sum":
        return Cell(sum((cell.value or 0) * cell.samples for cell in cells) / samples, samples, unpriced)
    total = sum(cell.value or 0 for cell in cells)
    return Cell(None if unpriced and not total else total, samples, unpriced)
