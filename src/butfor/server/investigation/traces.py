"""Stored spans as assembled, priced traces, with their content."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from butfor.server import dialects
from butfor.server.analysis.assembly import assemble
from butfor.server.analysis.conversation import conversation, merge_contents
from butfor.server.analysis.pricing import PriceBook
from butfor.server.investigation.errors import NotFoundError
from butfor.server.investigation.summaries import expiry_of, span_number
from butfor.server.investigation.twin_search import find_twins
from butfor.server.model.content import Content, Turn
from butfor.server.model.raw import RawSpan
from butfor.server.model.removal import Expiry
from butfor.server.model.scope import Scope
from butfor.server.model.span import Span, SpanRef
from butfor.server.model.trace import Node, Trace, TraceWarning
from butfor.server.store.dropped_runs import Owned
from butfor.server.store.runs import HAS_LOST_SPANS, RunRow
from butfor.server.store.spans import StoredTrace
from butfor.server.store.stores import Stores
from butfor.server.store.withdrawals import Withdrawals

MAX_RELATED_SPANS = 20_000

LinkedFrom = dict[str, list[SpanRef]]  # by the id of each span of a trace, the spans that link to it

_price_book = lru_cache(64)(PriceBook)


@dataclass(frozen=True, slots=True)
class SpanInFull:
    trace: Trace
    node: Node
    raw: RawSpan
    content: Content
    linked_from: LinkedFrom


def contents_of(
    trace: Trace, spans: Collection[Span], raws: Mapping[SpanRef, RawSpan]
) -> dict[SpanRef, Content]:
    """Content for every span of the trace: empty for those with no entry in `raws`."""
    read = {}
    for span in spans:
        raw = raws.get(ref := span.ref)
        read[ref] = dialects.read_content(raw, span) if raw else Content()
    return merge_contents(trace, read)


def _resend_warning(span_ids: set[str]) -> TraceWarning:
    which = f"Span {min(span_ids)} was" if len(span_ids) == 1 else f"{len(span_ids):,} spans were"
    return TraceWarning("differing_resend", f"{which} sent again with other content. The first copy stands.")


def take_lost_context(trace: Trace, run: RunRow | Owned) -> None:
    """The spans that said whose run it is may be the ones that are gone."""
    trace.workflow = run.workflow
    for fact in "task_id", "session_id", "user_id", "tenant":
        setattr(trace, fact, getattr(trace, fact) or getattr(run, fact))


def _warn_of_lost_spans(trace: Trace, run: RunRow) -> None:
    if not run.sampled_out_ns and expiry_of(trace) == Expiry.TRACE:
        return  # an outline says so itself, and has kept its context
    if lost := len(set(run.span_ids).difference(span_number(node.span.span_id) for node in trace.nodes)):
        code, fate = (
            ("sampled_out", "sampled out") if run.sampled_out_ns else ("expired", "removed by retention")
        )
        which = "1 other span was" if lost == 1 else f"{lost:,} other spans were"
        message = f"This is only a part of the run: {which} {fate}. Lists and metrics still count the whole."
        others = (warning for warning in trace.warnings if warning.code != "missing_parent")
        trace.warnings = [TraceWarning(code, message), *others]
        take_lost_context(trace, run)
        trace.keys = run.keys | trace.keys


def _linked_from(trace: Trace, others: Sequence[Span]) -> LinkedFrom:
    sources: LinkedFrom = {}
    for span in [*(node.span for node in trace.nodes), *others]:
        for link in span.links:
            if link.trace_id == trace.trace_id:
                sources.setdefault(link.span_id, []).append(span.ref)
    return sources


def assemble_stored(stored: StoredTrace, prices: PriceBook, twins: Sequence[Span]) -> Trace:
    trace = assemble(stored.spans, prices, twins)
    if stored.resent_differently:
        trace.warnings.append(_resend_warning(stored.resent_differently))
    return trace


class Traces:
    def __init__(self, stores: Stores) -> None:
        self._stores = stores
        self.withdrawals = Withdrawals(stores.records)

    def is_withdrawn(self, scope: Scope, trace_id: str) -> bool:
        return self.withdrawals.has(scope, trace_id)

    def price_book(self, scope: Scope) -> PriceBook:
        return _price_book(self._stores.preferences.prices(scope))

    def stored(self, scope: Scope, trace_id: str) -> StoredTrace:
        return self._required(scope, trace_id, self._stores.spans.traces(scope, [trace_id]).get(trace_id))

    def _required(self, scope: Scope, trace_id: str, found: StoredTrace | None) -> StoredTrace:
        if not found or self.is_withdrawn(scope, trace_id):
            raise NotFoundError(f"No trace has the id {trace_id}.")
        return found

    def twins(self, scope: Scope, stored: Mapping[str, StoredTrace]) -> dict[str, list[Span]]:
        """For each trace, the spans of other traces that may have recorded one of its model calls."""
        return find_twins(self._stores.spans, scope, stored).by_trace

    def assembled(self, scope: Scope, stored: Mapping[str, StoredTrace]) -> dict[str, Trace]:
        prices, twins = self.price_book(scope), self.twins(scope, stored)
        return {key: assemble_stored(found, prices, twins.get(key, ())) for key, found in stored.items()}

    def trace(self, scope: Scope, trace_id: str) -> Trace:
        return self._with_warnings(scope, trace_id, self.stored(scope, trace_id))

    def linked_trace(self, scope: Scope, trace_id: str) -> tuple[Trace, LinkedFrom]:
        stored, linking = self._with_linking(scope, trace_id)
        trace = self._with_warnings(scope, trace_id, stored)
        return trace, _linked_from(trace, linking)

    def _with_linking(self, scope: Scope, trace_id: str) -> tuple[StoredTrace, list[Span]]:
        found, linking = self._stores.spans.trace_and_linking(scope, trace_id, MAX_RELATED_SPANS)
        return self._required(scope, trace_id, found), linking

    def _with_warnings(self, scope: Scope, trace_id: str, stored: StoredTrace) -> Trace:
        trace = self.assembled(scope, {trace_id: stored})[trace_id]
        if self._stores.cursors.get(scope, HAS_LOST_SPANS):
            for run in self._stores.runs.with_lost_spans(scope, [trace_id]).values():
                _warn_of_lost_spans(trace, run)
        return trace

    def span(self, scope: Scope, trace_id: str, span_id: str) -> SpanInFull:
        stored, linking = self._with_linking(scope, trace_id)
        trace = self.assembled(scope, {trace_id: stored})[trace_id]
        place = next((at for at, node in enumerate(trace.nodes) if node.span.span_id == span_id), None)
        if place is None:
            raise NotFoundError(f"Trace {trace_id} has no span with the id {span_id}.")
        node = trace.nodes[place]
        raws = self._stores.spans.raw_spans(scope, [trace_id], _neighbourhood(trace, place))
        content = contents_of(trace, stored.spans, raws)[node.span.ref]
        return SpanInFull(trace, node, raws[node.span.ref], content, _linked_from(trace, linking))

    def conversation(self, scope: Scope, trace_id: str) -> list[Turn]:
        stored = self.stored(scope, trace_id)
        trace = self.assembled(scope, {trace_id: stored})[trace_id]
        raws = self._stores.spans.raw_spans(scope, [trace_id])
        return conversation(trace, contents_of(trace, stored.spans, raws))


def _neighbourhood(trace: Trace, place: int) -> set[str]:
    """The spans that may complete one's content: its duplicates and, for a tool, the calls around it."""
    span = trace.nodes[place].span
    wanted = {span.span_id}
    if span.kind == "tool":
        for side in (reversed(trace.nodes[:place]), trace.nodes[place + 1 :]):
            calls = [n.span.span_id for n in side if n.span.kind == "llm" and not n.duplicate_of]
            wanted.update(calls[:3])
    duplicates = {n.span.span_id for n in trace.nodes if n.duplicate_of and n.duplicate_of.span_id in wanted}
    return wanted | duplicates
