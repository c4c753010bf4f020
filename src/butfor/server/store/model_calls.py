"""The spans of model calls, in order of arrival."""

import logging
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from msgspec import DecodeError

from butfor.server.model.scope import Scope
from butfor.server.model.span import Span, SpanRef
from butfor.server.store.engine import Engine
from butfor.server.store.query import Query
from butfor.server.store.withheld import span_for

logger = logging.getLogger(__name__)

_IS_MODEL_CALL = """position(mapped, '"kind":"llm"') AND expired = 0"""


@dataclass(frozen=True, slots=True)
class ArrivedCalls:
    spans: list[Span]
    added_to: list[Span]  # earlier ones, for which a log record has come; it may hold their messages
    through_ns: int


def _decoded(scope: Scope, readings: Iterable[str]) -> Iterator[Span]:
    for mapped in filter(None, readings):
        try:
            yield span_for(scope, mapped)
        except DecodeError:  # one damaged row must not hold up the others for good
            logger.exception("A stored model call could not be read, and is passed over")


class ModelCalls:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def arrived(self, scope: Scope, after_ns: int, through_ns: int, limit: int) -> ArrivedCalls:
        query = Query(self._engine, scope)
        source = query.spans(
            query.arrived(after_ns, through_ns),
            f"({_IS_MODEL_CALL}) OR (record = 'log' AND span_id != '')",
        )
        found = query.rows(
            f"SELECT received_ns, trace_id, span_id, mapped {source} ORDER BY received_ns LIMIT {limit:d}"
        )
        spans = {span.ref: span for span in _decoded(scope, (mapped for *_, mapped in found))}
        logged = {SpanRef(trace_id, span_id) for _, trace_id, span_id, mapped in found if not mapped}
        return ArrivedCalls(
            [span for span in spans.values() if span.kind == "llm"],
            list(self.among(scope, logged - spans.keys()).values()),
            found[-1][0] if len(found) == limit else through_ns,
        )

    def among(self, scope: Scope, refs: Collection[SpanRef]) -> dict[SpanRef, Span]:
        """Those that are model calls, and whose content has not expired."""
        if not refs:
            return {}
        query = Query(self._engine, scope)
        source = query.spans(
            f"trace_id IN {query.texts({ref.trace_id for ref in refs})}",
            f"has({query.texts({ref.span_id for ref in refs})}, span_id)",
            _IS_MODEL_CALL,
        )
        spans = _decoded(scope, (mapped for (mapped,) in query.rows(f"SELECT mapped {source}")))
        return {span.ref: span for span in spans if span.kind == "llm" and span.ref in refs}
