"""Joins a tracer provider, and hands its spans on."""

from collections.abc import Mapping
from typing import Any, Protocol
from weakref import WeakSet

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.sampling import Decision, Sampler, SamplingResult

from butfor.contract import attributes as names
from butfor.sdk.content import Attributes, ContentPolicy
from butfor.sdk.export.cleaning import SCOPE_NAME, Cleaner
from butfor.sdk.faults import Contained
from butfor.sdk.scope import current_frame

_stamping = Contained("state the context on a span")
_collecting = Contained("collect a span")


class Destination(Protocol):
    def add(self, span: ReadableSpan) -> None: ...
    def add_evidence(self, span: ReadableSpan, whole: dict[str, object]) -> None: ...
    def flush(self, timeout: float) -> bool: ...
    def stop(self, timeout: float) -> bool: ...
    def reset(self) -> None: ...


def is_evidence(attributes: Mapping[str, Any]) -> bool:
    return (
        names.ACTION_ID in attributes
        or attributes.get(names.KIND) in ("guardrail", "evaluation")
        or attributes.get(names.MEMORY_OPERATION) == "write"
    )


class _RecordOnly(Sampler):
    """Leaves the sampled flag off, so that the host's sampler treats the children as it would have."""

    def should_sample(self, parent_context: Context | None, *_: Any, **__: Any) -> SamplingResult:
        parent = trace.get_current_span(parent_context).get_span_context()
        return SamplingResult(Decision.RECORD_ONLY, trace_state=parent.trace_state)

    def get_description(self) -> str:
        return "RecordOnly"


class Runtime:
    active: "Runtime | None" = None

    def __init__(
        self, provider: TracerProvider, content: ContentPolicy, cleaner: Cleaner, destination: Destination
    ) -> None:
        self.provider = provider
        self.content = content
        self.cleaner = cleaner
        self.destination = destination
        self.tracer = provider.get_tracer(SCOPE_NAME)
        # The attributes of evidence spans that are ending, by span id.
        self.evidence: dict[int, Attributes] = {}
        self._unsampled = TracerProvider(_RecordOnly(), provider.resource, shutdown_on_exit=False)
        self.unsampled_tracer = self._unsampled.get_tracer(SCOPE_NAME)
        for joined in (provider, self._unsampled):
            if joined not in _joined:
                _joined.add(joined)
                joined.add_span_processor(_Processor(joined))

    def hears(self, provider: TracerProvider) -> bool:
        return provider is self.provider or provider is self._unsampled


_joined: WeakSet[TracerProvider] = WeakSet()


class _Processor(SpanProcessor):
    """A provider cannot give a processor back, so this one serves whichever runtime is active."""

    def __init__(self, provider: TracerProvider) -> None:
        self._provider = provider

    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        if (frame := current_frame(parent_context)) is None:
            return
        scope, parent = frame.scope, span.parent
        begins = parent is None or parent.is_remote or parent.span_id == frame.anchor
        if begins or scope.artifacts:
            with _stamping:
                stated = span.attributes or {}
                inherited = {**scope.artifacts, **(scope.attributes if begins else {})}
                span.set_attributes({k: v for k, v in inherited.items() if k not in stated})

    def on_end(self, span: ReadableSpan) -> None:
        runtime = Runtime.active
        if runtime is None or not runtime.hears(self._provider):
            return
        with _collecting:
            whole = runtime.evidence.pop(span.context.span_id, None)
            scope = span.instrumentation_scope
            if (scope is None or scope.name != SCOPE_NAME) and is_evidence(span.attributes or {}):
                whole = dict(span.attributes or {})
            if whole is not None:
                runtime.destination.add_evidence(span, whole)
            elif span.context.trace_flags.sampled:
                runtime.destination.add(span)

    def force_flush(self, timeout_millis: int = 30_000) -> bool:
        runtime = Runtime.active
        return runtime is None or runtime.destination.flush(timeout_millis / 1000)
