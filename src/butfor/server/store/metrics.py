"""Scans over all of a project's runs, also those of which only the figures are left."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from butfor.server.model.filter import AllOf, Filter
from butfor.server.model.metrics import ReleaseMark
from butfor.server.model.scope import Scope
from butfor.server.model.time import moment
from butfor.server.store.call_sql import call_test, items_in
from butfor.server.store.engine import Engine
from butfor.server.store.filter_sql import condition, has_failed
from butfor.server.store.guarding_sql import write_test
from butfor.server.store.measures import HAS_FAILED, Key, Level, Sought
from butfor.server.store.query import Query

MAX_RELEASES = 100


@dataclass(frozen=True, slots=True)
class Rows:
    """What a scan reads."""

    level: Level
    runs: Filter
    since_ns: int
    until_ns: int
    items: tuple[Filter, ...] = ()  # which of those runs' calls or writes
    evaluator: str | None = None


class Cell(NamedTuple):
    value: float | None
    samples: int
    unpriced: int


# A series and the start of a bucket. None stands for all of them.
Place = tuple[int | None, int | None]


def _in_range(query: Query, rows: Rows) -> str:
    return f"start_ns >= {query.integer(rows.since_ns)} AND start_ns < {query.integer(rows.until_ns)}"


def _source(query: Query, rows: Rows, selected: str) -> str:
    """The rows of the level, with whatever `selected` names of them."""
    failed = f", {has_failed(query)} AS {HAS_FAILED}" if HAS_FAILED in selected else ""
    runs = (
        f"(SELECT *{failed} {query.metrics(_in_range(query, rows), condition(query, rows.runs))}) AS chosen"
    )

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
            return (
                f"{joined('writes, write_counts', query.verdicts('notEmpty(writes)'))} "
                "ARRAY JOIN writes AS item, write_counts AS times "
                f"WHERE item.outcome = 'sent' AND {write_test(query, rows.items)}"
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


def _series_number(query: Query, key: Key, keys: Sequence[str]) -> str:
    """From 1. After the keys come the others, and then, where series overlap, all rows once more."""
    listed, other = query.texts(keys), len(keys) + 1
    if not key.is_list:
        return f"transform(toString({key.sql}), {listed}, range(1, {other:d}), toUInt64({other:d}))"
    own = f"arrayFilter(n -> n > 0, arrayMap(one -> indexOf({listed}, one), {_or_none(key)}))"
    return f"arrayJoin(arrayPushBack(if(empty({own}), [{other:d}], {own}), {other + 1:d}))"


def _or_none(key: Key) -> str:
    return f"if(empty({key.sql}), [''], arrayDistinct({key.sql}))"


class MetricStore:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def largest(
        self, scope: Scope, rows: Rows, key: Key, weights: Sequence[tuple[str, str]], limit: int
    ) -> list[list[str]]:
        """For each pair of aggregates, the key's values with most of the first, then of the second."""
        query = Query(self._engine, scope)
        value = f"arrayJoin({_or_none(key)})" if key.is_list else key.sql
        sums = ", ".join(
            f"toFloat64({first}) AS a{n}, {second} AS b{n}" for n, (first, second) in enumerate(weights)
        )
        selected = f"{value} AS label, {sums}"
        ranked = ", ".join(
            f"arrayMap(one -> one.3, groupArraySortedIf({limit:d})"
            f"((-ifNull(a{n}, 0), -toFloat64(b{n}), toString(label)), ifNull(a{n} != 0, 1) AND b{n} > 0))"
            for n in range(len(weights))
        )
        [found] = query.rows(
            f"SELECT {ranked} FROM (SELECT {selected} {_source(query, rows, selected)} GROUP BY label)"
        )
        return list(found)

    def cells(
        self,
        scope: Scope,
        rows: Rows,
        starts: Sequence[int],
        key: Key | None,
        keys: Sequence[str],
        sought: Sequence[Sought],
    ) -> dict[Place, list[Cell]]:
        """A cell for each that is sought, wherever there are rows. The others' series follows the keys'."""
        query = Query(self._engine, scope)
        aggregates = ", ".join(
            f"toFloat64({value}), toFloat64({measure.samples}), toFloat64({measure.unpriced})"
            for value, (measure, _) in zip(_values(sought), sought, strict=True)
        )
        groups = {"bucket": f"roundDown(start_ns, [{', '.join(f'{start:d}' for start in starts)}]) + 1"}
        groups = {"series": _series_number(query, key, keys), **groups} if key else groups
        selected = f"{', '.join(f'{sql} AS {name}' for name, sql in groups.items())}, [{aggregates}]"
        source = _source(query, rows, selected)
        found = {}
        whole = len(keys) + 2 if key and key.is_list else 0
        for *place, figures in query.rows(
            f"SELECT {selected} {source} GROUP BY {', '.join(groups)} WITH ROLLUP"
        ):
            series, bucket = place if key else (0, *place)
            if series or not whole:
                triples = zip(figures[::3], figures[1::3], figures[2::3], strict=True)
                found[None if series == whole else series - 1, bucket - 1 if bucket else None] = [
                    Cell(value, int(samples), int(unpriced)) for value, samples, unpriced in triples
                ]
        return found

    def releases(self, scope: Scope, chosen: Filter, since_ns: int, until_ns: int) -> list[ReleaseMark]:
        """Those that were first seen in the range and have a run there that matches. The oldest first."""
        query = Query(self._engine, scope)
        in_range = _in_range(query, Rows("runs", chosen, since_ns, until_ns))
        source = query.metrics("release != ''")
        found = query.rows(
            f"SELECT service, release, min(start_ns) AS first {source} GROUP BY service, release "
            f"HAVING first >= {query.integer(since_ns)} "
            f"AND countIf({in_range} AND ({condition(query, chosen)})) > 0 "
            f"ORDER BY first DESC, service, release LIMIT {MAX_RELEASES:d}"
        )
        return [ReleaseMark(service, release, moment(first)) for service, release, first in reversed(found)]
