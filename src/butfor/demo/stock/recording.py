"""Spans from the stock OpenTelemetry SDK, timed by the demo's clock."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from opentelemetry import trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.sampling import ALWAYS_ON

from butfor.contract.attributes import ENVIRONMENT, RELEASE, SERVICE
from butfor.demo.stock.clock import Clock


class Recorder:
    def __init__(self, release: str, clock: Clock, processor: SpanProcessor) -> None:
        resource = Resource({SERVICE: "larkspur-chat", RELEASE: release, ENVIRONMENT: "demo"})
        provider = TracerProvider(ALWAYS_ON, resource, shutdown_on_exit=False)
        provider.add_span_processor(processor)
        self._tracer = provider.get_tracer("butfor.demo")
        self._clock = clock

    @contextmanager
    def span(self, operation: str, subject: str, attributes: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
        """One GenAI operation. What the caller adds to the dictionary is recorded when it ends."""
        recorded = {"gen_ai.operation.name": operation, **attributes}
        kind = trace.SpanKind.CLIENT if operation == "chat" else trace.SpanKind.INTERNAL
        span = self._tracer.start_span(f"{operation} {subject}", kind=kind, start_time=self._clock.now_ns())
        try:
            with trace.use_span(span, record_exception=False):
                yield recorded
        except Exception as error:
            recorded["error.type"] = type(error).__name__
            span.record_exception(error, timestamp=self._clock.now_ns())
            raise
        finally:
            for name, value in recorded.items():
                span.set_attribute(name, json.dumps(value) if isinstance(value, dict | list) else value)
            span.end(self._clock.now_ns())
