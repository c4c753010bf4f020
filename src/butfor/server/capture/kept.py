"""The real values that reconcilers need and the policy took, encrypted, until their deadline."""

import json
import secrets
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from sqlalchemy import Row, func, select, tuple_

from butfor.server.analysis.graph.actions import DEFAULT_DEADLINE_SECONDS
from butfor.server.model.scope import Scope
from butfor.server.model.span import SpanRef
from butfor.server.model.time import SECOND
from butfor.server.store.batches import in_batches
from butfor.server.store.records import Records
from butfor.server.store.tables.capture import kept_values
from butfor.server.store.upserts import insert

LAST_LOOKUP_NS = 600 * SECOND  # after the deadline, for the lookup that closes the check
UNATTEMPTED_NS = 7 * 86_400 * SECOND  # for an action that waits for approval
CONTEXT_NS = 3600 * SECOND  # for the ids of a trace in which no action is kept

_NONCE_BYTES = 12
_AT_ONCE = 500
_SHORTEST_PART = 4  # a shorter value is forgotten only where it stands alone
_columns = kept_values.c


@dataclass(slots=True)
class Keepsake:
    """What is kept of one span, or of one id of its trace."""

    trace_id: str
    slot: str
    facts: dict[str, Any] = field(default_factory=dict)  # by the roots of reconcilers' paths
    ids: dict[str, str] = field(default_factory=dict)  # the real one for each stored one
    user_id: str = ""  # as it is stored
    action: str = ""
    is_attempt: bool = False
    allowed_ns: int | None = None


@dataclass(slots=True)
class Kept:
    """All that is kept of some traces."""

    facts: dict[SpanRef, dict[str, Any]] = field(default_factory=dict)
    ids: dict[str, str] = field(default_factory=dict)
    compares_on_arrival: bool = False  # the policy stores no records, or no expected fields


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in chain(value, value.values()) if isinstance(value, dict) else value:
            yield from _texts(item)
    elif value is not None:
        yield str(value)


class KeptValues:
    def __init__(self, records: Records) -> None:
        self._records = records

    @cached_property
    def _cipher(self) -> AESGCM:
        return AESGCM(self._records.installation_key("kept values").secret)

    def _row(self, scope: Scope, one: Keepsake) -> dict[str, Any]:
        nonce, place = secrets.token_bytes(_NONCE_BYTES), f"{scope.project} {one.trace_id} {one.slot}"
        plain = json.dumps([one.facts, one.ids, one.user_id]).encode()
        return {
            "project": scope.project,
            "trace_id": one.trace_id,
            "slot": one.slot,
            "action": one.action,
            "encrypted": nonce + self._cipher.encrypt(nonce, plain, place.encode()),
            "received_ns": time.time_ns(),
            "is_attempt": one.is_attempt,
            "allowed_ns": one.allowed_ns,
        }

    def _opened(self, row: Row[Any]) -> Any:
        nonce, sealed = row.encrypted[:_NONCE_BYTES], row.encrypted[_NONCE_BYTES:]
        place = f"{row.project} {row.trace_id} {row.slot}"
        return json.loads(self._cipher.decrypt(nonce, sealed, place.encode()))

    def keep(self, scope: Scope, keepsakes: Sequence[Keepsake]) -> None:
        """As with spans, the first copy stands."""
        if rows := [self._row(scope, one) for one in keepsakes]:
            with self._records.writing() as connection:
                connection.execute(insert(kept_values).on_conflict_do_nothing(), rows)

    def of_traces(self, scope: Scope, trace_ids: Collection[str]) -> Kept:
        kept = Kept()
        for batch in in_batches(trace_ids, _AT_ONCE):
            for row in self._records.rows(scope, kept_values, _columns.trace_id.in_(batch)):
                facts, ids, _ = self._opened(row)
                kept.ids |= ids
                if row.action:
                    kept.facts[SpanRef(row.trace_id, row.slot)] = facts
        return kept

    def count(self, scope: Scope) -> int:
        """Of actions and tool calls."""
        actions = select(func.count(_columns.action.distinct())).where(_columns.project == scope.project)
        with self._records.reading() as connection:
            return connection.scalar(actions.where(_columns.action != "")) or 0

    def _delete(self, scope: Scope, places: Collection[tuple[str, str]]) -> None:
        for batch in in_batches(places, _AT_ONCE):
            self._records.delete(scope, kept_values, tuple_(_columns.trace_id, _columns.slot).in_(batch))

    def release(self, scope: Scope, spans: Collection[SpanRef]) -> None:
        self._delete(scope, [(span.trace_id, span.span_id) for span in spans])

    def forget_traces(self, scope: Scope, trace_ids: Collection[str]) -> None:
        for batch in in_batches(trace_ids, _AT_ONCE):
            self._records.delete(scope, kept_values, _columns.trace_id.in_(batch))

    def forget(self, scope: Scope, values: Collection[str], spellings: Callable[[str], list[str]]) -> None:
        wanted = {value.casefold() for value in values}
        parts = [value for value in wanted if len(value) >= _SHORTEST_PART]

        def holds_one(row: Row[Any]) -> bool:
            texts = {spelt.casefold() for text in set(_texts(self._opened(row))) for spelt in spellings(text)}
            joined = "\n".join(texts)
            return not wanted.isdisjoint(texts) or any(part in joined for part in parts)

        rows = self._records.rows(scope, kept_values)
        self._delete(scope, [(row.trace_id, row.slot) for row in rows if holds_one(row)])

    def expire(self, scope: Scope, now_ns: int) -> None:
        """An attempt counts from its arrival, so neither a late span nor a wrong clock moves the end."""
        ours = _columns.project == scope.project
        last_attempt = func.max(_columns.received_ns).filter(_columns.is_attempt)
        allowed = func.coalesce(func.max(_columns.allowed_ns), DEFAULT_DEADLINE_SECONDS * SECOND)
        until = func.coalesce(
            last_attempt + allowed + LAST_LOOKUP_NS, func.max(_columns.received_ns) + UNATTEMPTED_NS
        )
        of_actions = select(_columns.action).where(ours, _columns.action != "")
        busy = of_actions.with_only_columns(_columns.trace_id).correlate(None)
        for is_over in (
            _columns.action.in_(of_actions.group_by(_columns.action).having(until < now_ns).correlate(None)),
            (_columns.action == "")
            & (_columns.received_ns < now_ns - CONTEXT_NS)
            & _columns.trace_id.not_in(busy),
        ):
            with self._records.reading() as connection:
                found = connection.execute(select(_columns.trace_id, _columns.slot).where(ours, is_over))
                places = [(row.trace_id, row.slot) for row in found]
            self._delete(scope, places)
