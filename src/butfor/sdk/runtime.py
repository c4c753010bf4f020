"""Joins a tracer provider, and hands its spans on."""

from collections.abc import Mapping
from typing import Any, Protocol
from weakref import WeakSet

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.sampling import Decision, Sampler, SamplingResult

from butfor.contract import attributes as names
from butfor.sdk.content import Aside, ContentPolicy
from butfor.sdk.export.cleaning import Cleaner
from butfor.sdk.export.sender import EXIT_SECONDS
from butfor.sdk.faults import Contained, warn
from butfor.sdk.scope import current_frame
from butfor.sdk.stamping import uses
from butfor.sdk.stamping.renderings import RENDERINGS

SCOPE_NAME = "butfor"

_stamping = Contained("state the context on a span")

# By span id, for the moment in which a step's span ends.
ENDING: dict[int, Aside] = {}


class Destination(Protocol):
    def add(self, span: ReadableSpan, aside: Aside | None) -> None: ...
    def add_evidence(self, span: ReadableSpan, aside: Aside | None) -> None: ...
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


class OwnProvider(TracerProvider):
    """The provider that `init` makes where the application has none."""

    is_shared = False

    def add_span_processor(self, span_processor: SpanProcessor) -> None:
        self.is_shared = self.is_shared or not isinstance(span_processor, _Processor)
        super().add_span_processor(span_processor)


class Nowhere:
    """For spans that something else collects."""

    def add(self, span: ReadableSpan, aside: Aside | None) -> None:
        return None

    add_evidence = add

    def flush(self, timeout: float) -> bool:
        return True

    stop = flush

    def reset(self) -> None:
        return None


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
        unsampled = TracerProvider(_RecordOnly(), provider.resource, shutdown_on_exit=False)
        self.unsampled_tracer = unsampled.get_tracer(SCOPE_NAME)
        self.providers = provider, unsampled
        for joined in self.providers:
            if joined not in _joined:
                _joined.add(joined)
                joined.add_span_processor(_Processor(joined))


_joined: WeakSet[TracerProvider] = WeakSet()


class _Processor(SpanProcessor):
    """A provider cannot give a processor back, so this one serves whichever runtime is active."""

    def __init__(self, provider: TracerProvider) -> None:
        self._provider = provider

    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        if not RENDERINGS.is_empty:
            uses.began(span, is_own=getattr(span.instrumentation_scope, "name", "") == SCOPE_NAME)
        frame = current_frame(parent_context)
        if frame is None or not ((scope := frame.scope).attributes or scope.artifacts):
            return
        parent = span.parent
        begins = parent is None or parent.is_remote or parent.span_id == frame.anchor
        if begins or scope.artifacts:
            with _stamping:
                stated = span.attributes or {}
                inherited = {**scope.artifacts, **(scope.attributes if begins else {})}
                span.set_attributes({k: v for k, v in inherited.items() if k not in stated})

    def on_end(self, span: ReadableSpan) -> None:
        runtime = Runtime.active
        if runtime is None or self._provider not in runtime.providers:
            return
        try:
            context = span.context
            aside = uses.stamped(span, ENDING.get(context.span_id), runtime.content)
            if aside.is_evidence if aside else is_evidence(span.attributes or {}):
                runtime.destination.add_evidence(span, aside)
            elif context.trace_flags.sampled:
                runtime.destination.add(span, aside)
        except Exception as error:
            warn("Butfor could not collect a span.", error=error)

    def shutdown(self) -> None:
        if (runtime := Runtime.active) is not None and self._provider in runtime.providers:
            runtime.destination.stop(EXIT_SECONDS)

    def force_flush(self, timeout_millis: int = 30_000) -> bool:
        runtime = Runtime.active
        return runtime is None or runtime.destination.flush(timeout_millis / 1000)
