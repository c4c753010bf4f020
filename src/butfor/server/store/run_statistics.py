"""Totals and groupings over the table `runs`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

import orjson

from butfor.contract.integers import MAX_INT64
from butfor.contract.kinds import Effect
from butfor.server.model.calls import CALL_FIELDS
from butfor.server.model.filter import OF_MAKEUPS, Field, Filter
from butfor.server.model.guarding import GUARDING_FIELDS
from butfor.server.model.run import Bucket, Overview, RunGroup
from butfor.server.model.scope import Scope
from butfor.server.model.time import SECOND, moment
from butfor.server.model.trace import Usage
from butfor.server.store.call_sql import call_values
from butfor.server.store.engine import Engine
from butfor.server.store.filter_sql import column, condition, has_failed
from butfor.server.store.guarding_sql import common_values
from butfor.server.store.makeup_sql import makeup_values
from butfor.server.store.query import IS_STORED, Query
from butfor.server.store.run_ranges import RunRanges, derived_since
from butfor.server.store.runs import Position
from butfor.server.store.spans import Counts

# A tuple with a Bool in it is compared wrongly where one shard's result meets another's.
_STORED_THEN_BY_START = "(if(dropped, 1, 0), start_ns)"

Grouping = Literal["session_id", "user_id"]

_USAGE = "sum(input_tokens), sum(output_tokens), sum(cached_input_tokens), sum(cost)"
_MAX_BUCKETS = 80
_HOUR, _DAY = 3600, 86400
_BUCKET_SECONDS = (1, 5, 15, 60, 300, 900, _HOUR, 3 * _HOUR, 12 * _HOUR, _DAY, 7 * _DAY, 30 * _DAY)


@dataclass(frozen=True, slots=True)
class Sender:
    service: str
    emitter: str
    dialect: str
    spans: int
    last_at: datetime


@dataclass(frozen=True, slots=True)
class ToolUse:
    name: str
    annotated: Effect | None
    runs: int


@dataclass(frozen=True, slots=True)
class GroupRow:
    position: Position
    group: RunGroup
    first_trace_id: str


def _failed(query: Query) -> str:
    return f"countIf({has_failed(query)})"


class RunStatistics:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._ranges = RunRanges(engine)

    def overview(self, scope: Scope, chosen: Filter, since_ns: int | None, until_ns: int | None) -> Overview:
        query = Query(self._engine, scope)
        source, settings = query.metrics(*self._matching(query, scope, chosen)), self._ranges.settings()
        ((runs, stored, dropped, failed, first, last, (median, p95), *usage),) = query.rows(
            f"SELECT count(), countIf({IS_STORED}), countIf(dropped), {_failed(query)}, "
            "min(start_ns), max(start_ns), "
            f"quantilesExactInclusive(0.5, 0.95)(duration_ms), {_USAGE} {source} {settings}"
        )
        if not runs:
            return Overview(0, 0, Usage(), None, None, _BUCKET_SECONDS[0], [], 0)
        first = first if since_ns is None else max(since_ns, 0)
        last = last if until_ns is None else min(until_ns, MAX_INT64)
        needed = (last - first) / SECOND / _MAX_BUCKETS
        seconds = next((s for s in _BUCKET_SECONDS if s >= needed), math.ceil(needed / _DAY) * _DAY)
        width = seconds * SECOND
        counted = query.rows(
            f"SELECT intDiv(start_ns, {width:d}) AS n, count(), {_failed(query)} {source} "
            f"GROUP BY n {settings}"
        )
        counts = {number: (runs, failed) for number, runs, failed in counted}
        numbers = range(first // width, last // width + 1)
        buckets = [Bucket(moment(number * width), *counts.get(number, (0, 0))) for number in numbers]
        return Overview(
            runs, failed, Usage(*usage), median, p95, seconds, buckets, 0, dropped, runs - stored - dropped
        )

    def _matching(self, query: Query, scope: Scope, chosen: Filter) -> tuple[str, str]:
        return condition(query, chosen), derived_since(query, self._ranges.derived_from(scope, chosen))

    def count(self, scope: Scope, chosen: Filter) -> int:
        query = Query(self._engine, scope)
        return int(query.rows(f"SELECT count() {query.runs(condition(query, chosen))}")[0][0])

    def counts(self, scope: Scope) -> Counts:
        """Far cheaper than counting the spans themselves, and as far behind as the table is."""
        query = Query(self._engine, scope)
        return Counts(*query.rows(f"SELECT sum(spans - missing_spans), count() {query.runs()}")[0])

    def groups(
        self, scope: Scope, by: Grouping, chosen: Filter, after: Position | None, limit: int
    ) -> list[GroupRow]:
        """Sessions or users, the most recently active first."""
        query = Query(self._engine, scope)
        source = query.unexpired_runs(*self._matching(query, scope, chosen), f"{by} != ''")
        later_page = (
            f"HAVING (last, id) < ({query.integer(after[0])}, {query.text(after[1])})" if after else ""
        )
        found = query.rows(
            f"SELECT {by} AS id, count(), {_failed(query)}, min(start_ns), max(start_ns) AS last, "
            "uniqExactIf(session_id, session_id != ''), argMaxIf(user_id, start_ns, user_id != ''), "
            f"argMin(trace_id, {_STORED_THEN_BY_START}), countIf(dropped), {_USAGE} {source} "
            f"GROUP BY id {later_page} "
            f"ORDER BY last DESC, id DESC LIMIT {limit:d} {self._ranges.settings()}"
        )
        return [_group_row(row) for row in found]

    def values(self, scope: Scope, field: Field, member: str, prefix: str, limit: int) -> list[str]:
        """The most common values of a field, or the most common members of a prefix field."""
        query = Query(self._engine, scope)
        if field.name in GUARDING_FIELDS:
            return common_values(query, field.name, prefix, limit)
        if field.name in OF_MAKEUPS:
            return makeup_values(query, field, member, prefix, limit)
        values = column(query, field, member)
        if field.name.endswith(".") and not member:
            values = f"arrayJoin(mapKeys({values}))"
        elif field.name in CALL_FIELDS:
            values = f"arrayJoin({call_values(query, field.name)})"
        elif field.type == "list" or field.name == "artifact.":
            values = f"arrayJoin({values})"
        source = query.unexpired_runs("value != ''", query.begins("value", prefix))
        sql = f"SELECT {values} AS value {source} GROUP BY value ORDER BY count() DESC, value LIMIT {limit:d}"
        return [value for (value,) in query.rows(sql)]

    def tools(self, scope: Scope, limit: int) -> list[ToolUse]:
        query = Query(self._engine, scope)
        found = query.rows(
            "SELECT arrayJoin(tools) AS tool, "
            "argMaxIf(tool_effects[tool], start_ns, mapContains(tool_effects, tool)), "
            f"count() AS uses {query.unexpired_runs()} "
            f"GROUP BY tool ORDER BY uses DESC, tool LIMIT {limit:d}"
        )
        return [ToolUse(name, annotated or None, runs) for name, annotated, runs in found]

    def senders(self, scope: Scope, limit: int) -> list[Sender]:
        query = Query(self._engine, scope)
        found = query.rows(
            "SELECT arrayJoin(mapKeys(senders)) AS sender, sum(senders[sender]), max(received_ns) AS last "
            f"{query.unexpired_runs()} GROUP BY sender ORDER BY last DESC, sender LIMIT {limit:d}"
        )
        senders = []
        for sender, spans, last in found:
            service, emitter, dialect = orjson.loads(sender)
            senders.append(Sender(service, emitter, dialect, spans, moment(last)))
        return senders

    def unpriced_models(self, scope: Scope, limit: int) -> list[str]:
        query = Query(self._engine, scope)
        found = query.rows(
            f"SELECT arrayJoin(unpriced_models) AS model {query.unexpired_runs()} "
            f"GROUP BY model ORDER BY count() DESC, model LIMIT {limit:d}"
        )
        return [model for (model,) in found]


def _group_row(row: Sequence[Any]) -> GroupRow:
    group_id, runs, failed, first, last, sessions, user_id, first_trace_id, dropped, *usage = row
    group = RunGroup(
        group_id, runs, failed, moment(first), moment(last), Usage(*usage), sessions, user_id or None, None
    )
    group.sampled_out = dropped
    return GroupRow((last, group_id), group, first_trace_id)
