"""Scans over all of a project's runs, also those of which only the figures are left."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

from butfor.server.model.filter import AllOf, Filter, where
from butfor.server.model.guarding import WriteFacts
from butfor.server.model.metrics import ReleaseMark
from butfor.server.model.scope import Scope
from butfor.server.model.time import moment
from butfor.server.store.call_sql import any_call, call_test, items_in
from butfor.server.store.engine import Engine
from butfor.server.store.filter_sql import condition, has_failed
from butfor.server.store.guarding_sql import write_test
from butfor.server.store.measures import HAS_FAILED, Key, Level, Sought
from butfor.server.store.query import Query
from butfor.server.store.run_ranges import RunRanges, derived_since

MAX_RELEASES = 100

_OF_A_WRITE = re.compile(rf"\bwrite_({'|'.join(WriteFacts._fields)})\b")


@dataclass(frozen=True, slots=True)
class Rows:
    """What a scan reads."""

    level: Level
    runs: Filter
    starts: tuple[int, ...]  # of the buckets
    until_ns: int
    items: tuple[Filter, ...] = ()  # which of those runs' calls or writes
    evaluator: str | None = None
    derived_from_ns: int = 0  # no run of the range has an older row


class Cell(NamedTuple):
    value: float | None
    samples: int
    unpriced: int


class Rest(Enum):
    """Series that are of no single value."""

    OTHERS = auto()
    ALL = auto()


Place = tuple[str | Rest, int | None]  # a series, and the number of a bucket or None for the whole range


def _in_range(query: Query, since_ns: int, until_ns: int) -> str:
    return f"start_ns >= {query.integer(since_ns)} AND start_ns < {query.integer(until_ns)}"


def _source(query: Query, rows: Rows, selected: str, among: str = "1") -> str:
    """The rows of the level, with whatever `selected` names of them. Only those `among` must be there."""
    failed = f", {has_failed(query)} AS {HAS_FAILED}" if HAS_FAILED in selected else ""
    source = query.metrics(
        _in_range(query, rows.starts[0], rows.until_ns),
        derived_since(query, rows.derived_from_ns),
        condition(query, rows.runs),
        any_call(among) if rows.level == "calls" and among != "1" else "1",
    )
    runs = f"(SELECT *, {_bucket(rows.starts)} AS bucket{failed} {source}) AS chosen"

    def joined(columns: str, source: str) -> str:
        return f"FROM {runs} JOIN (SELECT trace_id, {columns} {source}) AS items USING trace_id"

    match rows.level:
        case "runs":
            return f"FROM {runs}"
        case "calls":
            test = call_test(query, AllOf(rows.items))
            items = ", ".join(f"`calls.{item}` AS call_{item}" for item in items_in(f"{selected} {test}"))
            return f"FROM {runs} ARRAY JOIN {items} WHERE {test}"
        case "writes":
            test = f"write_outcome = 'sent' AND {write_test(query, rows.items)}"
            members = sorted(set(_OF_A_WRITE.findall(f"{selected} {test}")))
            columns = ", ".join(f"writes.{member} AS writes_{member}" for member in members)
            items = ", ".join(f"writes_{member} AS write_{member}" for member in members)
            explained = f"(SELECT trace_id, write_counts, {columns} {query.verdicts()})"
            return joined(
                ", ".join(("times", *(f"write_{member}" for member in members))),
                f"FROM {explained} ARRAY JOIN {items}, write_counts AS times WHERE {test}",
            )
        case "scores":
            columns = (
                "arrayJoin(mapKeys(outcomes)) AS evaluator, outcomes[evaluator] AS outcome, "
                "arrayFilter((one, of) -> of = evaluator, score_values, valued) AS scored"
            )
            which = "1" if rows.evaluator is None else f"evaluator = {query.text(rows.evaluator)}"
            return joined(columns, query.signals(which))
        case "ratings":
            return joined("arrayJoin(ratings) AS rating", query.signals())
        case "feedback":
            return joined("arrayJoin(kinds) AS kind", query.signals())


def _values(sought: Sequence[Sought]) -> list[str]:
    """The percentiles of one measure come from one sorting, since the engine merges equal aggregates."""
    values = []
    for measure, percentile in sought:
        if percentile is None:
            values.append(measure.value)
        else:
            levels = sorted({one.percentile or 0 for one in sought if one.measure == measure})
            fractions = ", ".join(f"{level / 100:.9f}" for level in levels)
            values.append(measure.value.format(levels=fractions, place=levels.index(percentile) + 1))
    return values


def _bucket(starts: Sequence[int]) -> str:
    """Its number. Dividing is the quicker way, and will do unless the clocks changed."""
    widths = {later - earlier for earlier, later in pairwise(starts[1:])}
    if len(widths) == 1 and starts[1] - starts[0] <= (width := widths.pop()):
        return f"intDiv(start_ns - {starts[1] - width:d}, {width:d})"
    edges = f"CAST({list(starts)}, 'Array(Int64)')"  # or a shard would take them for unsigned
    return f"transform(roundDown(start_ns, {edges}), {edges}, range({len(starts):d}), 0)"


def _label(query: Query, key: Key, keys: Sequence[str] | None) -> str:
    """NULL for all but the keys, if they are given."""
    if keys is None:
        return f"arrayJoin({_or_none(key)})" if key.is_list else key.sql
    listed = query.texts(keys)
    if not key.is_list:
        return f"if({key.sql} IN {listed}, toString({key.sql}), NULL)"
    own = f"arrayFilter(one -> one IN {listed}, {_or_none(key)})"
    return f"arrayJoin(if(empty({own}), [NULL], {own}))"


def _or_none(key: Key) -> str:
    return f"if(empty({key.sql}), [''], arrayDistinct({key.sql}))"


class MetricStore:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._ranges = RunRanges(engine)

    def derived_from(self, scope: Scope, since_ns: int, until_ns: int) -> int | None:
        """For `Rows`. None if no run began in the range."""
        in_range = where("started", ">=", since_ns), where("started", "<", until_ns)
        return self._ranges.derived_from(scope, AllOf(in_range))

    def largest(
        self, scope: Scope, rows: Rows, key: Key, weights: Sequence[tuple[str, str]], limit: int
    ) -> list[list[str]]:
        """For each pair of aggregates, the key's values with most of the first, then of the second."""
        query = Query(self._engine, scope)
        sums = ", ".join(
            f"toFloat64({first}) AS a{n}, {second} AS b{n}" for n, (first, second) in enumerate(weights)
        )
        selected = f"{_label(query, key, None)} AS label, {sums}"
        ranked = ", ".join(
            f"arrayMap(one -> one.3, groupArraySortedIf({limit:d})"
            f"((-ifNull(a{n}, 0), -toFloat64(b{n}), toString(label)), ifNull(a{n} != 0, 1) AND b{n} > 0))"
            for n in range(len(weights))
        )
        [found] = query.rows(
            f"SELECT {ranked} FROM (SELECT {selected} {_source(query, rows, selected)} GROUP BY label) "
            + self._ranges.settings()
        )
        return list(found)

    def cells(
        self,
        scope: Scope,
        rows: Rows,
        sought: Sequence[Sought],
        key: Key | None = None,
        keys: Sequence[str] | None = None,
        limit: int | None = None,
    ) -> dict[Sought, dict[Place, Cell]] | None:
        """By every value of the key, or by those of `keys` and the others. None if that is over the limit."""
        query = Query(self._engine, scope)
        figures = ", ".join(
            f"toFloat64({value}), {measure.samples}, {measure.unpriced}"
            for value, (measure, _) in zip(_values(sought), sought, strict=True)
        )
        label = f"{_label(query, key, keys)} AS label, grouping(label)" if key else "NULL, 1"
        selected = f"{label}, bucket, grouping(bucket), {figures}"
        counted = {measure.among for measure, _ in sought}
        source = _source(query, rows, selected, counted.pop() if len(counted) == 1 else "1")
        found = query.rows(
            f"SELECT {selected} {source} GROUP BY {'label, ' if key else ''}bucket "
            f"WITH CUBE {f'LIMIT {limit + 1:d}' if limit else ''} {self._ranges.settings()}"
        )
        if limit and len(found) > limit:
            return None
        cells: dict[Sought, dict[Place, Cell]] = {one: {} for one in sought}
        for value, is_of_all, bucket, is_of_all_buckets, *numbers in found:
            if is_of_all and key and key.is_list:
                continue
            series = Rest.ALL if is_of_all else Rest.OTHERS if value is None else value
            for at, own in enumerate(cells.values()):
                if numbers[3 * at + 1]:
                    own[series, None if is_of_all_buckets else bucket] = Cell(*numbers[3 * at : 3 * at + 3])
        return cells

    def releases(self, scope: Scope, chosen: Filter, since_ns: int, until_ns: int) -> list[ReleaseMark]:
        """Those that were first seen in the range and have a run there that matches. The oldest first."""
        query = Query(self._engine, scope)
        matching = f"{_in_range(query, since_ns, until_ns)} AND ({condition(query, chosen)})"
        source = query.run_versions("release != ''")
        found = query.rows(
            f"SELECT service, release, min(start_ns) AS first {source} GROUP BY service, release "
            f"HAVING first >= {query.integer(since_ns)} AND countIf({matching}) > 0 "
            f"ORDER BY first DESC, service, release LIMIT {MAX_RELEASES:d}"
        )
        return [ReleaseMark(service, release, moment(first)) for service, release, first in reversed(found)]
