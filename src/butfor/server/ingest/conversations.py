"""Which of a request's records send a history again, and whose conversation each belongs to."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache, partial
from itertools import dropwhile
from typing import NamedTuple

import orjson

from butfor.server import dialects
from butfor.server.model.raw import Attributes, Event, RawLog, RawSpan
from butfor.server.model.scope import Scope
from butfor.server.model.span import Span
from butfor.server.store import bodies, histories
from butfor.server.store.blobs import Blob
from butfor.server.store.query import Query
from butfor.server.store.rows import IS_SPAN, Outside, is_evidence
from butfor.server.store.stores import Stores

_WITHOUT_HISTORY = frozenset({"tool", "retrieval", "embedding"})
_SIGNS_OF_A_TURN = (b"role", b"assistant", b"human", b"user:", b"user-prompt")
_FEWEST_TURNS = 8


class _Whose(NamedTuple):
    tenant: str
    subject: str
    session_id: str

    def completed_by(self, others: Iterable["_Whose"]) -> "_Whose":
        """With what the rest of its trace agrees on."""
        stated = [set(values) - {""} for values in zip(self, *others, strict=True)]
        return self if any(len(values) > 1 for values in stated) else _Whose(*map("".join, stated))


def owner_of_files(scope: Scope, span: Span, subject: str) -> str:
    """A picture in a history is sent with every turn too."""
    whose = subject or (span.session_id and f"session:{span.session_id}")
    return f"{scope.tenant or span.tenant}\n{whose}".lstrip("\n") if whose else span.trace_id


def _has_history(serialised: bytes, is_model_call: bool) -> bool:
    """A long prompt of few turns stays in its row, where it costs no second insert and filters see it all."""
    if is_model_call and len(serialised) > bodies.MAX_INLINE_BYTES:
        return True
    text = serialised.lower()
    return any(text.count(sign) >= _FEWEST_TURNS for sign in _SIGNS_OF_A_TURN)


class Conversations:
    """For one request. `store` must be called before its rows are written."""

    def __init__(self, stores: Stores, scope: Scope, records: Sequence[RawSpan] | Sequence[RawLog]) -> None:
        self._stores, self._scope, self._records = stores, scope, records
        self._splitter = histories.Splitter()
        self._mark = lru_cache(None)(partial(stores.subjects.mark, scope))
        self._sent: dict[str, set[_Whose]] = {}  # by trace

    def span(self, raw: RawSpan, span: Span, serialised: bytes, outside: Outside, is_sifted: bool) -> bool:
        """Arranges for its history to be shared and its other large values kept. True if it has changed.

        Under a capture policy the ids of other spans are not used, since the policy may forbid them.
        """
        whose = _Whose(span.tenant, self._mark(span.user_id), span.session_id)
        owner = owner_of_files(self._scope, span, whose.subject)
        may_share = not (is_evidence(span) or span.kind in _WITHOUT_HISTORY)
        if not (may_share and _has_history(serialised, span.kind == "llm")):
            return self._move_out(owner, raw.attributes, raw.events, serialised, outside)
        if not (is_sifted or whose.subject):
            whose = whose.completed_by(self._of_sent_spans(raw.trace_id))
        self._share(whose, raw.trace_id, None, outside)
        staying = list(dropwhile(lambda event: histories.may_move(event.name), raw.events))
        return self._move_out(owner, raw.attributes, staying, serialised, outside)

    def log(self, log: RawLog, subject: str, serialised: bytes, outside: Outside) -> bool:
        """As `span`."""
        event, owner = log.event, log.trace_id
        whose = _Whose(self._scope.tenant, subject, dialects.said_in_log(log, "session_id"))
        has_one = histories.is_message(event.name) or _has_history(
            serialised, event.name.startswith("gen_ai.")
        )
        if not (has_one and (owner or whose.subject or whose.session_id)):
            return self._move_out(owner, {}, [event], serialised, outside)
        if not (whose.subject or whose.session_id):
            whose = whose.completed_by(self._stored.get(owner, ()))
        self._share(whose, owner, event.name, outside)
        return self._move_out(owner, event.attributes, [], serialised, outside)

    def store(self) -> None:
        self._stores.passages.put(self._scope, self._splitter.passages)

    def _share(self, whose: _Whose, trace_id: str, log_name: str | None, outside: Outside) -> None:
        name = orjson.dumps([*whose, "" if whose.subject or whose.session_id else trace_id]).decode()
        conversation = int(self._mark(name)[:16], 16)
        outside.split = partial(self._splitter.split, conversation, log_name)

    def _move_out(
        self, owner: str, attributes: Attributes, events: list[Event], serialised: bytes, outside: Outside
    ) -> bool:
        if len(serialised) <= bodies.MAX_INLINE_BYTES:
            return False

        def put(blob: Blob) -> str:
            return self._stores.blobs.put(self._scope, owner, blob)

        among = frozenset(attributes)
        unshared = {
            key: value
            for key, value in attributes.items()
            if not (outside.split and dialects.is_content(key, among))
        }
        bodies.move_out(unshared, events, outside, put)
        attributes.update(unshared)
        return bool(outside.blobs)

    @cached_property
    def _by_trace(self) -> dict[str, list[RawSpan]]:
        traces = defaultdict(list)
        for record in self._records:
            if isinstance(record, RawSpan):
                traces[record.trace_id].append(record)
        return traces

    def _of_sent_spans(self, trace_id: str) -> set[_Whose]:
        """Often only the root names the user and the session."""
        if trace_id not in self._sent:
            self._sent[trace_id] = {
                _Whose(self._scope.tenant or span.tenant, self._mark(span.user_id), span.session_id)
                for span in map(dialects.map_span, self._by_trace[trace_id])
            }
        return self._sent[trace_id]

    @cached_property
    def _stored(self) -> dict[str, list[_Whose]]:
        """A log record seldom names either."""
        query = Query(self._stores.engine, self._scope)
        trace_ids = {record.trace_id for record in self._records}
        source = query.spans(f"trace_id IN {query.texts(trace_ids - {''})}", IS_SPAN)
        found = defaultdict(list)
        sql = f"SELECT DISTINCT trace_id, tenant, subject, JSONExtractString(mapped, 'session_id') {source}"
        for trace_id, *whose in query.rows(sql):
            found[trace_id].append(_Whose(*whose))
        return found
