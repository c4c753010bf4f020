"""Recording spans in memory, to assert on them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, overload

from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.trace import StatusCode, format_span_id, format_trace_id

from butfor.contract import attributes as names
from butfor.contract.jsontext import decoded
from butfor.sdk.content import Aside, ContentPolicy
from butfor.sdk.export.cleaning import Cleaner, Mask
from butfor.sdk.lifecycle import provider_to_join
from butfor.sdk.runtime import Nowhere, Runtime


class _WithSource:
    __slots__ = ("span",)
    span: ReadableSpan  # no field, so that `asdict` gives plain data


@dataclass(frozen=True, slots=True)
class RecordedSpan(_WithSource):
    """A span as the server would receive it. `span[name]` is an attribute, parsed if it is JSON."""

    name: str
    kind: str
    stage: str | None
    trace_id: str
    span_id: str
    parent_id: str | None
    links: list[str]
    error: str | None
    attributes: Mapping[str, Any]
    events: list[tuple[str, Mapping[str, Any]]]

    def __getitem__(self, attribute: str) -> Any:
        return decoded(self.attributes[attribute])

    def __contains__(self, attribute: str) -> bool:
        return attribute in self.attributes


def _recorded(span: ReadableSpan) -> RecordedSpan:
    attributes: dict[str, Any] = dict(span.attributes or {})
    failed = span.status.status_code is StatusCode.ERROR
    recorded = RecordedSpan(
        span.name,
        attributes.get(names.KIND, "other"),
        attributes.get(names.ACTION_STAGE),
        format_trace_id(span.context.trace_id),
        format_span_id(span.context.span_id),
        format_span_id(span.parent.span_id) if span.parent else None,
        [format_span_id(link.context.span_id) for link in span.links],
        (span.status.description or "error") if failed else None,
        attributes,
        [(event.name, dict(event.attributes or {})) for event in span.events],
    )
    object.__setattr__(recorded, "span", span)
    return recorded


class RecordedSpans(Sequence[RecordedSpan]):
    """The spans that have ended, in that order."""

    def __init__(self) -> None:
        self._spans: list[RecordedSpan] = []

    @overload
    def __getitem__(self, index: int) -> RecordedSpan: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[RecordedSpan]: ...
    def __getitem__(self, index: int | slice) -> RecordedSpan | Sequence[RecordedSpan]:
        return self._spans[index]

    def __len__(self) -> int:
        return len(self._spans)

    def __repr__(self) -> str:
        return f"<RecordedSpans {[span.name for span in self]}>"

    def all(
        self, name: str | None = None, *, kind: str | None = None, stage: str | None = None
    ) -> list[RecordedSpan]:
        return [
            s for s in self if name in (None, s.name) and kind in (None, s.kind) and stage in (None, s.stage)
        ]

    def one(
        self, name: str | None = None, *, kind: str | None = None, stage: str | None = None
    ) -> RecordedSpan:
        found = self.all(name, kind=kind, stage=stage)
        if len(found) != 1:
            raise AssertionError(f"{len(found)} spans match {name=}, {kind=}, {stage=} in {self!r}")
        return found[0]

    def clear(self) -> None:
        self._spans.clear()


class _InMemory(Nowhere):
    def __init__(self, cleaner: Cleaner, spans: RecordedSpans) -> None:
        self._cleaner, self._spans = cleaner, spans._spans

    def add(self, span: ReadableSpan, aside: Aside | None) -> None:
        self._spans.append(_recorded(self._cleaner.clean(span, aside)))

    add_evidence = add

    def reset(self) -> None:
        self._spans.clear()


@contextmanager
def record_spans(*, content: bool = True, mask: Mask | None = None) -> Iterator[RecordedSpans]:
    """Keep spans in memory and send nothing. Inside it, the application's own `init` has no effect."""
    policy = ContentPolicy("testing" if content else "", b"testing")
    cleaner, spans, before = Cleaner(policy, mask, {}), RecordedSpans(), Runtime.active
    provider = before.provider if before else provider_to_join(None, {})
    Runtime.active = Runtime(provider, policy, cleaner, _InMemory(cleaner, spans))
    try:
        yield spans
    finally:
        Runtime.active = before
