"""Reading stored spans. Every copy that arrived is a row; readers see the first."""

import secrets
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import itemgetter
from typing import Any

from msgspec import json

from butfor.contract.integers import MAX_INT64, within_64_bits
from butfor.server.model.raw import Event, RawSpan
from butfor.server.model.scope import Scope
from butfor.server.model.span import Span, SpanRef
from butfor.server.store import bodies, rows
from butfor.server.store.blobs import Blob, BlobStore
from butfor.server.store.engine import Engine
from butfor.server.store.passages import with_histories
from butfor.server.store.query import BY_INDEX, Query
from butfor.server.store.withheld import raw_span_for, span_for


@dataclass(slots=True)
class StoredTrace:
    spans: list[Span] = field(default_factory=list)
    resent_differently: set[str] = field(default_factory=set)
    last_received_ns: int = 0  # changes whenever the trace gains a span or a log record


@dataclass(frozen=True, slots=True)
class Counts:
    spans: int
    traces: int


@dataclass(frozen=True, slots=True)
class Arrivals:
    trace_ids: list[str]
    through_ns: int


@dataclass(frozen=True, slots=True)
class Backlog:
    rows: int
    oldest_ns: int


@dataclass(frozen=True, slots=True)
class Footprint:
    trace_ids: set[str]
    ids: set[str]  # as `rows.id_token` gives them


@dataclass(frozen=True, slots=True)
class Tied:
    spans: list[Span]
    may_be_observed: bool  # if not, no observation has one of the ids
    is_cut: bool = False  # there may be more spans


_COUNTING_BYTES = 128 * 2**20
_DISK_LEFT_BY_COUNTING = 256 * 2**20

InFull = tuple[dict[str, StoredTrace], dict[SpanRef, RawSpan]]
_Rows = Iterable[Sequence[Any]]
_TRACE_COLUMNS = ("trace_id", "span_id", "digest", "received_ns", "mapped")
_BODY_COLUMNS = (
    f"record, trace_id, span_id, digest, tenant, name, start_ns, blobs, data_class, {rows.RAW_COLUMNS}"
)
_ALL_COLUMNS = ", ".join((*_TRACE_COLUMNS, _BODY_COLUMNS))
_BLOBS_PLACE = _ALL_COLUMNS.split(", ").index("blobs")
_arrival = itemgetter(_TRACE_COLUMNS.index("received_ns"))  # sorting a few rows is quicker here
_NAMES_PLACE = rows.RAW_COLUMNS.split(", ").index("attribute_names")


def _traces(scope: Scope, found: _Rows) -> dict[str, StoredTrace]:
    traces: dict[str, StoredTrace] = {}
    first_digests: dict[tuple[str, str], int] = {}
    for trace_id, span_id, digest, received_ns, mapped in found:
        trace = traces.get(trace_id) or traces.setdefault(trace_id, StoredTrace())
        trace.last_received_ns = received_ns
        if not mapped:  # a log record
            continue
        if (first := first_digests.get((trace_id, span_id))) is None:
            first_digests[trace_id, span_id] = digest
            trace.spans.append(span_for(scope, mapped))
        elif first != digest:
            trace.resent_differently.add(span_id)
    return {trace_id: trace for trace_id, trace in traces.items() if trace.spans}


def _first_copies(scope: Scope, in_order_of_arrival: Iterable[str]) -> list[Span]:
    spans: dict[SpanRef, Span] = {}
    for mapped in in_order_of_arrival:
        span = span_for(scope, mapped)
        spans.setdefault(span.ref, span)
    return list(spans.values())


class SpanStore:
    def __init__(self, engine: Engine, blobs: BlobStore) -> None:
        self._engine = engine
        self._blobs = blobs

    def traces(self, scope: Scope, trace_ids: Collection[str]) -> dict[str, StoredTrace]:
        """Those of the traces that have a span, without bodies."""
        return _traces(scope, self._of_traces(scope, trace_ids, ", ".join(_TRACE_COLUMNS)))

    def traces_in_full(self, scope: Scope, trace_ids: Collection[str]) -> InFull:
        """What `traces` and `raw_spans` give, for the price of one query."""
        return self._in_full(scope, self._of_traces(scope, trace_ids, _ALL_COLUMNS))

    def short_traces_in_full(self, scope: Scope, trace_ids: Collection[str], most_rows: int) -> InFull | None:
        """Likewise, unless they have more rows than that, or a large value."""
        found = self._of_traces(scope, trace_ids, _ALL_COLUMNS, f"LIMIT {most_rows + 1:d}")
        is_short = len(found) <= most_rows and not any(row[_BLOBS_PLACE] for row in found)
        return self._in_full(scope, found) if is_short else None

    def _in_full(self, scope: Scope, found: Sequence[Sequence[Any]]) -> InFull:
        cut = len(_TRACE_COLUMNS)
        traces = _traces(scope, (row[:cut] for row in found))
        return traces, self._raw_spans(scope, (row[cut:] for row in found))

    def trace_and_linking(
        self, scope: Scope, trace_id: str, limit: int
    ) -> tuple[StoredTrace | None, list[Span]]:
        """With the latest spans of other traces that link to it. Nearly always that takes one query."""
        query, tag = Query(self._engine, scope), rows.LINK_TAG + trace_id
        source = query.spans(f"trace_id = {query.text(trace_id)} OR {query.carries([rows.id_token(tag)])}")
        found = query.rows(f"SELECT {', '.join(_TRACE_COLUMNS)} {source} LIMIT {limit:d} {BY_INDEX}")
        if len(found) == limit:
            linking = self.spans_with_ids(scope, [tag], [trace_id], limit)
            return self.traces(scope, [trace_id]).get(trace_id), linking
        traces = _traces(scope, sorted(found, key=_arrival))
        return traces.pop(trace_id, None), [span for other in traces.values() for span in other.spans]

    def _of_traces(
        self, scope: Scope, trace_ids: Collection[str], columns: str, limit: str = ""
    ) -> Sequence[Sequence[Any]]:
        if not trace_ids:
            return []
        query = Query(self._engine, scope)
        source = query.spans(f"trace_id IN {query.texts(trace_ids)}")
        return sorted(query.rows(f"SELECT {columns} {source} {limit} {BY_INDEX}"), key=_arrival)

    def raw_spans(
        self, scope: Scope, trace_ids: Collection[str], span_ids: Collection[str] | None = None
    ) -> dict[SpanRef, RawSpan]:
        """Spans as they were sent, with their log records among their events."""
        if not trace_ids:
            return {}
        query = Query(self._engine, scope)
        conditions = [f"trace_id IN {query.texts(trace_ids)}"]
        if span_ids is not None:
            conditions.append(f"has({query.texts([*span_ids, ''])}, span_id)")
        found = query.rows(f"SELECT received_ns, {_BODY_COLUMNS} {query.spans(*conditions)} {BY_INDEX}")
        return self._raw_spans(scope, (row[1:] for row in sorted(found, key=itemgetter(0))))

    def _raw_spans(self, scope: Scope, found: _Rows) -> dict[SpanRef, RawSpan]:
        get_blob = partial(self._blobs.get, scope)
        spans: dict[SpanRef, RawSpan] = {}
        logs: dict[tuple[SpanRef, str, int, int], Event] = {}
        tenants: dict[SpanRef, str] = {}
        is_restricted = not (scope.may("content") and scope.may("evidence"))
        restricted: dict[SpanRef, tuple[set[str], bool]] = {}
        found = with_histories(self._engine, scope, _BODY_COLUMNS.split(", "), found)
        for record, trace_id, span_id, digest, tenant, name, start_ns, blobs, data_class, *columns in found:
            ref = SpanRef(trace_id, span_id)
            if record == "log":
                event = rows.decode_log(name, start_ns, columns)
                event = logs.setdefault((ref, tenant, start_ns, digest), event)
                if blobs:
                    bodies.bring_back({}, [event], blobs, get_blob)
            elif ref not in spans:
                raw = spans[ref] = rows.decode_raw_span(trace_id, span_id, name, columns)
                tenants[ref] = tenant
                if blobs:
                    bodies.bring_back(raw.attributes, raw.events, blobs, get_blob)
                if is_restricted:
                    _, _, content_names = json.decode(columns[_NAMES_PLACE])
                    restricted[ref] = set(content_names), data_class == "evidence"
        roots = {ref.trace_id: ref for ref, raw in spans.items() if not raw.parent_id} if logs else {}
        for (ref, tenant, _, _), event in sorted(logs.items(), key=lambda log: log[1].time_ns):
            owner = ref if ref.span_id else roots.get(ref.trace_id, ref)
            # One tenant's key must not put words into another's conversation.
            if owner in spans and (not tenant or tenants[owner] in ("", tenant)):
                spans[owner].events.append(event)
        return spans | {ref: raw_span_for(scope, spans[ref], *facts) for ref, facts in restricted.items()}

    def spans_with_ids(
        self,
        scope: Scope,
        ids: Collection[str],
        outside: Collection[str],
        limit: int,
        started_by_ns: int = MAX_INT64,
    ) -> list[Span]:
        """The latest spans that carry one of the ids, ignoring case, and are in no trace of `outside`."""
        in_time = f"start_ns <= {within_64_bits(started_by_ns):d}"
        return _first_copies(scope, self._latest_with_ids(scope, "mapped", ids, outside, limit, in_time))

    def with_responses(
        self, scope: Scope, response_ids: Collection[str], outside: Collection[str], limit: int
    ) -> list[Span]:
        """Likewise. A damaged row is left out, as its whole trace is from the lists."""
        tags = [rows.RESPONSE_TAG + response_id for response_id in response_ids]
        found = self._latest_with_ids(scope, "mapped", tags, outside, limit, "isValidJSON(mapped)")
        return _first_copies(scope, found)

    def _latest_with_ids(
        self,
        scope: Scope,
        column: str,
        ids: Collection[str],
        outside: Collection[str],
        limit: int,
        condition: str = "1",
    ) -> list[str]:
        """In order of arrival."""
        if not ids:
            return []
        query = Query(self._engine, scope)
        source = query.spans(
            query.carries(map(rows.id_token, ids)),
            f"trace_id NOT IN {query.texts(outside)}",
            condition,
            rows.IS_SPAN,
        )
        latest = query.rows(f"SELECT {column} {source} ORDER BY received_ns DESC LIMIT {limit:d} {BY_INDEX}")
        return [value for (value,) in reversed(latest)]

    def first_traces_with_id(self, scope: Scope, any_id: str, limit: int) -> list[str]:
        query = Query(self._engine, scope)
        source = query.spans(query.carries([rows.id_token(any_id)]))
        first = f"SELECT trace_id {source} GROUP BY trace_id ORDER BY min(received_ns) LIMIT {limit:d}"
        return [trace_id for (trace_id,) in query.rows(first)]

    def tied(self, scope: Scope, ids: Collection[str], outside: Collection[str], limit: int) -> Tied:
        """As `spans_with_ids`, and whether looking for observations under the ids is worth a query."""
        if not ids:
            return Tied([], may_be_observed=False)
        query = Query(self._engine, scope)
        source = query.spans(
            query.carries(map(rows.id_token, ids)),
            f"trace_id NOT IN {query.texts(outside)}",
            f"{rows.IS_SPAN} OR {rows.IS_OBSERVATION}",
        )
        found = query.rows(f"SELECT received_ns, mapped {source} LIMIT {limit:d} {BY_INDEX}")
        if len(found) == limit:  # observations may have taken the places of spans, or lie beyond them
            return Tied(self.spans_with_ids(scope, ids, outside, limit), may_be_observed=True, is_cut=True)
        spans = [mapped for _, mapped in sorted(found, key=itemgetter(0)) if mapped]
        return Tied(_first_copies(scope, spans), may_be_observed=len(spans) < len(found))

    def blob(self, scope: Scope, blob_id: str) -> Blob | None:
        """A blob that some row in the scope refers to."""
        query = Query(self._engine, scope)
        source = query.spans(query.carries([blob_id]), f"has(blobs, {query.text(blob_id)})")
        return self._blobs.get(scope, blob_id) if query.rows(f"SELECT 1 {source} LIMIT 1") else None

    def counts(self, scope: Scope) -> Counts:
        """Telling copies apart takes room for each span. What spills to disk is only salted hashes."""
        query = Query(self._engine, scope)
        salt = query.text(secrets.token_hex(16))
        spans = (
            f"SELECT sipHash128({salt}, trace_id) AS trace {query.spans(rows.IS_SPAN)} "
            f"GROUP BY trace, sipHash64({salt}, span_id)"
        )
        traces = f"SELECT count() AS its_spans FROM ({spans}) GROUP BY trace"
        settings = (
            f"max_bytes_before_external_group_by = {_COUNTING_BYTES:d}, "
            f"min_free_disk_space_for_temporary_data = {_DISK_LEFT_BY_COUNTING:d}"
        )
        return Counts(*query.rows(f"SELECT sum(its_spans), count() FROM ({traces}) SETTINGS {settings}")[0])

    def arrivals(self, scope: Scope, after_ns: int, through_ns: int, limit: int) -> Arrivals:
        """The traces that the next `limit` rows belong to or observe, and how far those rows reach."""
        query = Query(self._engine, scope)
        source = query.spans(query.arrived(after_ns, through_ns))
        ((trace_ids, observed, count, last),) = query.rows(
            "SELECT groupUniqArrayIf(trace_id, trace_id != ''), "
            f"groupUniqArrayIf(ids[1], {rows.IS_OBSERVATION}), count(), max(received_ns) "
            f"FROM (SELECT trace_id, ids, record, received_ns {source} ORDER BY received_ns LIMIT {limit:d})"
        )
        # No span is decoded, so a damaged one cannot keep the jobs from learning what has arrived.
        acted = set(self._latest_with_ids(scope, "trace_id", observed, trace_ids, 20 * limit))
        return Arrivals([*trace_ids, *acted], last if count == limit else through_ns)

    def received_since(
        self, scope: Scope, trace_ids: Collection[str], since_ns: int, through_ns: int = MAX_INT64
    ) -> set[str]:
        query = Query(self._engine, scope)
        source = query.spans(
            query.arrived(since_ns, through_ns),
            f"trace_id IN {query.texts(trace_ids)}",
        )
        return {trace_id for (trace_id,) in query.rows(f"SELECT DISTINCT trace_id {source}")}

    def traces_since(self, scope: Scope, since_ns: int, limit: int) -> list[str]:
        query = Query(self._engine, scope)
        source = query.spans(f"received_ns > {query.integer(since_ns)}", "trace_id != ''")
        return [trace_id for (trace_id,) in query.rows(f"SELECT DISTINCT trace_id {source} LIMIT {limit:d}")]

    def last_touched(self, scope: Scope, footprint: Footprint, since_ns: int) -> dict[str, int]:
        """When the latest row since then arrived, by each trace id and id that rows in the footprint have."""
        query = Query(self._engine, scope.with_every_tenant())
        is_in_footprint = f"trace_id IN {query.texts(footprint.trace_ids)} OR {query.carries(footprint.ids)}"
        source = query.spans(f"received_ns > {query.integer(since_ns)}", is_in_footprint)
        sql = (
            f"SELECT arrayJoin(arrayPushBack(ids, trace_id)) AS mark, max(received_ns) {source} GROUP BY mark"
        )
        return {row[0]: row[1] for row in query.rows(sql)}

    def marks(self, scope: Scope, after_ns: int, through_ns: int, limit: int) -> Sequence[Sequence[Any]]:
        """The time of arrival, the trace id and the other ids of each of the next rows."""
        query = Query(self._engine, scope)
        source = query.spans(query.arrived(after_ns, through_ns))
        return query.rows(f"SELECT received_ns, trace_id, ids {source} ORDER BY received_ns LIMIT {limit:d}")

    def backlog(self, scope: Scope, after_ns: int) -> Backlog:
        query = Query(self._engine, scope)
        source = query.spans(f"received_ns > {query.integer(after_ns)}")
        return Backlog(*query.rows(f"SELECT count(), min(received_ns) {source}")[0])
