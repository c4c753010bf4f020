"""What guardrails did: in sum for each version, and activation by activation."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from butfor.contract import attributes
from butfor.server import dialects
from butfor.server.analysis.guarding.activations import facts_of
from butfor.server.guardrails.figures import Census, Runs, Site, among, having_any, joined, period_filter
from butfor.server.guardrails.summaries import GuardrailSummary, summaries
from butfor.server.investigation.cursors import cursor_number, cursor_position
from butfor.server.investigation.filter_language import parse_filter
from butfor.server.investigation.run_lists import Selection
from butfor.server.model.filter import AllOf, AnyOf, Filter
from butfor.server.model.guarding import ActivationFacts, Enforced, Mode, Target, Verdict
from butfor.server.model.run import Page
from butfor.server.model.scope import Scope
from butfor.server.model.span import Span
from butfor.server.model.time import milliseconds_between, moment
from butfor.server.parts import Parts
from butfor.server.store.guarding import GuardingStore
from butfor.server.store.runs import Position

_RUNS_AT_ONCE = 50


@dataclass(slots=True)
class GuardrailList:
    items: list[GuardrailSummary]  # the most active first
    omitted: int  # further versions, beyond the most that are listed
    lag_seconds: float  # above 0 while some runs have not been counted yet


@dataclass(slots=True)
class GuardrailActivation:
    trace_id: str
    span_id: str
    at: datetime
    duration_ms: float
    name: str
    version: str | None
    mode: Mode
    target: Target
    subject: str | None  # the tool, action or source that it examined
    verdict: Verdict
    enforced: Enforced
    reason: str | None = None  # it takes the right to content


def _listed(span: Span) -> GuardrailActivation:
    facts = facts_of(span)
    return GuardrailActivation(
        trace_id=span.trace_id,
        span_id=span.span_id,
        at=moment(span.start_ns),
        duration_ms=milliseconds_between(span.start_ns, span.end_ns),
        name=facts.name,
        version=facts.version or None,
        mode=facts.mode,
        target=facts.target,
        subject=span.details.get(attributes.GUARDRAIL_SUBJECT),
        verdict=facts.verdict,
        enforced=facts.enforced,
    )


def _place(cursor: str | None) -> tuple[Position | None, int]:
    """The last run that was listed whole, and how many activations of the next were."""
    skipped, _, position = (cursor or "0.").partition(".")
    return cursor_position(position), cursor_number(skipped)


def _cursor(after: Position | None, skipped: int) -> str:
    return f"{skipped}.{after[0]}_{after[1].encode().hex()}" if after else f"{skipped}."


def _enclosed(given: str) -> str:
    """The filter, spelled so that a further `and` leaves its meaning alone."""
    if "guardrail." in given.lower():  # `and` would tie these conditions to the activation that is counted
        return f"not (not ({given}))"
    return f"({given})" if isinstance(parse_filter(given), AnyOf) else given


class Activations:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._store = GuardingStore(parts.stores.engine)

    def census(self, scope: Scope, chosen: Filter, runs: Runs) -> Census[ActivationFacts]:
        return Census(self._store.activations(scope, chosen), runs, "guardrail", "activation")

    def guardrails(self, scope: Scope, selection: Selection, site: Site) -> GuardrailList:
        lag_seconds = max(self._parts.run_index.catch_up(scope), self._parts.verdict_index.lag_seconds(scope))
        chosen, given = self._parts.run_lists.filter(scope, selection), _enclosed(selection.filter.strip())
        runs = Runs(joined(given, period_filter(selection.since, selection.until)), site)
        return GuardrailList(*summaries(self.census(scope, chosen, runs)), lag_seconds)

    def page(
        self, scope: Scope, selection: Selection, wanted: Mapping[str, str], cursor: str | None, limit: int
    ) -> Page[GuardrailActivation]:
        """Those of the newest run first. `wanted` holds values of `ActivationFacts`, by field."""
        after, skipped = _place(cursor)
        tests = [among(f"guardrail.{field}", [value]) for field, value in wanted.items()]
        has_one = joined(*tests) or having_any("guardrail")
        chosen = AllOf((self._parts.run_lists.filter(scope, selection), parse_filter(has_one)))
        self._parts.run_index.catch_up(scope)
        found = list(islice(self._spans(scope, chosen, wanted, after), skipped, skipped + limit + 1))
        spans = [span for span, _ in found[:limit]]
        return Page(self._with_reasons(scope, spans), found[limit][1] if len(found) > limit else None)

    def _spans(
        self, scope: Scope, chosen: Filter, wanted: Mapping[str, str], after: Position | None
    ) -> Iterator[tuple[Span, str]]:
        """Each with the cursor of a page that begins with it."""
        stores = self._parts.stores
        while runs := stores.runs.page(scope, chosen, "newest", after, _RUNS_AT_ONCE):
            traces = stores.spans.traces(scope, [row.trace_id for _, row in runs])
            for position, row in runs:
                spans = traces[row.trace_id].spans if row.trace_id in traces else []
                own = [
                    span
                    for span in spans
                    if span.kind == "guardrail" and wanted.items() <= facts_of(span)._asdict().items()
                ]
                own.sort(key=lambda span: (span.start_ns, span.span_id), reverse=True)
                yield from ((span, _cursor(after, place)) for place, span in enumerate(own))
                after = position

    def _with_reasons(self, scope: Scope, spans: list[Span]) -> list[GuardrailActivation]:
        trace_ids = {span.trace_id for span in spans if scope.may("content")}
        raws = self._parts.stores.spans.raw_spans(scope, trace_ids, {span.span_id for span in spans})
        activations = list(map(_listed, spans))
        for activation, span in zip(activations, spans, strict=True):
            if raw := raws.get(span.ref):
                reason = dialects.read_content(raw, span).evidence.get(attributes.GUARDRAIL_REASON)
                activation.reason = None if reason is None else str(reason)
        return activations
