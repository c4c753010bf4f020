"""Rows without their bodies: enough to tell whose they are, and what hangs on them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from msgspec import Struct, json

from butfor.contract import attributes as names
from butfor.server.model.removal import Cutoffs, Expiry
from butfor.server.model.scope import Scope
from butfor.server.model.span import SpanRef
from butfor.server.store.batches import in_batches
from butfor.server.store.engine import Engine
from butfor.server.store.observations import call_tag
from butfor.server.store.query import Query
from butfor.server.store.rows import IS_OBSERVATION, IS_SPAN, id_token
from butfor.server.store.schema import IDS

_KEYS_A_QUERY = 5_000
_COLUMNS = f"""received_ns, record, trace_id, span_id, data_class = 'evidence', expired, start_ns, subject,
    tenant, blobs, if({IS_OBSERVATION}, envelope, mapped)"""


class Facts(Struct, gc=False):
    """The part of a mapped span, or of an observation's envelope, that ties it to others."""

    parent_id: str = ""
    task_id: str = ""
    session_id: str = ""
    keys: dict[str, str] = {}
    details: dict[str, str] = {}
    links: list[SpanRef] = []
    action_id: str = ""
    calls: list[SpanRef] = []


class Outline(Struct, gc=False, eq=False):
    received_ns: int
    record: str
    trace_id: str
    span_id: str
    is_evidence: bool
    expired: int
    start_ns: int
    subject: str
    tenant: str
    blobs: list[str]
    facts: Facts

    @property
    def action_id(self) -> str:
        return self.facts.action_id or self.facts.details.get(names.ACTION_ID, "")

    @property
    def stage(self) -> str:
        return self.facts.details.get(names.ACTION_STAGE, "")


_decode_facts = json.Decoder(Facts).decode
_NO_FACTS = Facts()


def _outline(row: Sequence[Any]) -> Outline:
    *columns, facts = row
    return Outline(*columns, facts=_decode_facts(facts) if facts else _NO_FACTS)  # type: ignore[misc]


class Outlines:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def _where_any(self, scope: Scope, condition: str, keys: Collection[str]) -> list[Outline]:
        """`condition` has a place for an array of the keys."""
        found: dict[int, Outline] = {}
        for batch in in_batches(keys, _KEYS_A_QUERY):
            query = Query(self._engine, scope)
            rows = query.rows(f"SELECT {_COLUMNS} {query.spans(condition.format(query.texts(batch)))}")
            found |= {row[0]: _outline(row) for row in rows}
        return [found[received_ns] for received_ns in sorted(found)]

    def of_traces(self, scope: Scope, trace_ids: Collection[str]) -> dict[str, list[Outline]]:
        """Every copy of their spans and log records, in order of arrival."""
        traces = defaultdict(list)
        for outline in self._where_any(scope, "trace_id IN {}", trace_ids):
            traces[outline.trace_id].append(outline)
        return dict(traces)

    def naming(self, scope: Scope, subjects: Collection[str]) -> list[Outline]:
        return self._where_any(scope, "subject IN {}", subjects)

    def observations(
        self, scope: Scope, action_ids: Collection[str], trace_ids: Collection[str]
    ) -> list[Outline]:
        """Of the actions, and of the stock tools whose first call is in one of the traces."""
        tokens = {*map(id_token, action_ids), *map(call_tag, trace_ids)}
        found = self._where_any(scope, f"hasAnyTokens({IDS}, {{}}) AND {IS_OBSERVATION}", tokens)
        return [one for one in found if one.facts.calls or one.action_id in action_ids]

    def at(self, scope: Scope, arrivals: Collection[int]) -> list[Outline]:
        found: list[Outline] = []
        for batch in in_batches(arrivals, _KEYS_A_QUERY):
            query = Query(self._engine, scope)
            found += map(_outline, query.rows(f"SELECT {_COLUMNS} {query.spans(among(batch))}"))
        return found

    def due(self, scope: Scope, cutoffs: Cutoffs, after_ns: int, limit: int) -> list[tuple[int, str]]:
        """The time of arrival and the trace of the next rows that have something to lose."""
        query = Query(self._engine, scope)
        content, traces, evidence = map(query.integer, (cutoffs.content, cutoffs.traces, cutoffs.evidence))
        source = query.spans(
            f"received_ns > {query.integer(after_ns)} AND received_ns < {content}",
            f"(expired < {Expiry.CONTENT:d} AND NOT {IS_OBSERVATION}) OR received_ns < {evidence} "
            f"OR (expired < {Expiry.TRACE:d} AND received_ns < {traces} AND data_class != 'evidence')",
        )
        found = query.rows(f"SELECT received_ns, trace_id {source} ORDER BY received_ns LIMIT {limit:d}")
        return [(received_ns, trace_id) for received_ns, trace_id in found]

    def traces_carrying(self, scope: Scope, ids: Collection[str], limit: int) -> dict[str, list[str]]:
        """By each id, up to `limit` traces with a span that can be looked up by it, ignoring case."""
        found = self._by_id(scope, ids, f"groupUniqArray({limit:d})(trace_id)", IS_SPAN)
        return {one: found.get(id_token(one), []) for one in ids}

    def last_arrivals(self, scope: Scope, ids: Collection[str]) -> dict[str, int]:
        """By each id, when the latest evidence that carries it arrived."""
        found = self._by_id(scope, ids, "max(received_ns)", "data_class = 'evidence'")
        return {one: found.get(id_token(one), 0) for one in ids}

    def _by_id(self, scope: Scope, ids: Collection[str], aggregate: str, condition: str) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for batch in in_batches(set(map(id_token, ids)), _KEYS_A_QUERY):
            query = Query(self._engine, scope)
            tokens = query.texts(batch)
            source = query.spans(f"hasAnyTokens({IDS}, {tokens})", condition, f"token IN {tokens}")
            sql = f"SELECT arrayJoin(ids) AS token, {aggregate} {source} GROUP BY token"
            found |= {row[0]: row[1] for row in query.rows(sql)}
        return found

    def with_evidence(self, scope: Scope, trace_ids: Collection[str], since_ns: int) -> dict[str, bool]:
        """Those of the traces that have evidence from that time on, and whether each names a user."""
        found: dict[str, bool] = {}
        for batch in in_batches(trace_ids, _KEYS_A_QUERY):
            query = Query(self._engine, scope)
            names_user = f"subject != '' AND {IS_SPAN}"
            is_young = f"data_class = 'evidence' AND received_ns >= {query.integer(since_ns)}"
            source = query.spans(f"trace_id IN {query.texts(batch)}")
            sql = f"SELECT trace_id, max({names_user}) {source} GROUP BY trace_id HAVING max({is_young})"
            found |= {row[0]: bool(row[1]) for row in query.rows(sql)}
        return found

    def user_ids_like(self, scope: Scope, ids: Collection[str]) -> set[str]:
        """The stored user ids that differ from these only in case."""
        query, user_id = Query(self._engine, scope), "JSONExtractString(mapped, 'user_id')"
        tokens = set(map(id_token, ids))
        source = query.spans(query.carries(tokens), "subject != ''")
        return {one for (one,) in query.rows(f"SELECT DISTINCT {user_id} {source}") if one.lower() in tokens}


def among(arrivals: Collection[int]) -> str:
    """A condition on rows. As so many literals, the numbers would cost an ALTER gigabytes of memory."""
    return f"received_ns IN CAST('[{','.join(f'{one:d}' for one in arrivals)}]', 'Array(Int64)')"
