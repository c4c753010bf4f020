"""Feeds runs with the spans that other libraries record in this process."""

import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from weakref import WeakSet

from opentelemetry.context import Context
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanProcessor, TracerProvider
from opentelemetry.trace import StatusCode, format_span_id, get_current_span

from butfor.contract.shapes.content import Message
from butfor.contract.shapes.messages import read_message, read_messages, read_request, with_instructions
from butfor.contract.shapes.payloads import read_arguments, read_documents, read_result
from butfor.contract.shapes.values import count, first, indexed, number, payload, text, under, unquoted
from butfor.guardrails.live.run import LiveRun, Recording
from butfor.guardrails.subjects import ModelCall, Source, ToolCall, sources_in
from butfor.sdk.faults import warn
from butfor.sdk.runtime import SCOPE_NAME
from butfor.sdk.scope import current_frame

Attributes = Mapping[str, Any]

_MOST_OPEN = 50_000  # a span that is never ended must not stay for ever
_SAYS_KIND = (
    *("openinference.span.kind", "gen_ai.operation.name", "traceloop.span.kind", "llm.request.type"),
    *("langfuse.observation.type", "mlflow.spanType", "langsmith.span.kind"),
)
_KINDS = {
    **dict.fromkeys(("llm", "chat", "chat_model", "completion", "text_completion"), "llm"),
    **dict.fromkeys(("generation", "generate_content"), "llm"),
    **dict.fromkeys(("tool", "execute_tool"), "tool"),
    **dict.fromkeys(("retriever", "retrieval", "reranker"), "retrieval"),
}
_GIVEN = ("input.value", "traceloop.entity.input", "langfuse.observation.input", "mlflow.spanInputs")
_RETURNED = ("output.value", "traceloop.entity.output", "langfuse.observation.output", "mlflow.spanOutputs")
_ARGUMENTS = ("gen_ai.tool.call.arguments", "tool_arguments", "gcp.vertex.agent.tool_call_args", *_GIVEN)
_RESULTS = ("gen_ai.tool.call.result", "tool_response", "gcp.vertex.agent.tool_response", *_RETURNED)
_MODELS = (
    "gen_ai.response.model",
    "llm.model_name",
    "gen_ai.request.model",
    "langfuse.observation.model.name",
)
_INPUT_TOKENS = ("gen_ai.usage.input_tokens", "llm.token_count.prompt", "gen_ai.usage.prompt_tokens")
_OUTPUT_TOKENS = (
    "gen_ai.usage.output_tokens",
    "llm.token_count.completion",
    "gen_ai.usage.completion_tokens",
)
_COSTS = ("gen_ai.usage.cost", "llm.cost.total", "operation.cost", "gen_ai.cost.total_cost")


def _kind_of(attributes: Attributes) -> str | None:
    stated = [text(unquoted(attributes[name])).lower() for name in _SAYS_KIND if name in attributes]
    if stated:
        return next(filter(None, map(_KINDS.get, stated)), None)
    return "tool" if "gen_ai.tool.name" in attributes else "llm" if first(attributes, *_MODELS) else None


def _numbered(attributes: Attributes, prefix: str, inner: str) -> Iterator[Message]:
    for item in indexed(attributes, prefix):
        fields = under(item, inner)
        blocks = [block.get("message_content.text") for block in indexed(fields, "contents")]
        fields.setdefault("content", "\n".join(map(str, filter(None, blocks))))
        calls = [
            {
                "id": first(call, "tool_call.id", "id"),
                "name": first(call, "tool_call.function.name", "name"),
                "arguments": first(call, "tool_call.function.arguments", "arguments"),
            }
            for call in indexed(fields, "tool_calls")
        ]
        role = {"role": "tool"} if "tool_call_id" in fields else {}
        yield from read_message({**fields, **role, "tool_calls": calls}, "user")


def _in_events(span: ReadableSpan, ending: str) -> list[tuple[str, Attributes]]:
    events = (event for event in span.events if event.name.startswith("gen_ai."))
    return [(event.name, event.attributes or {}) for event in events if event.name.endswith(ending)]


def _prompt_of(span: ReadableSpan) -> list[Message]:
    attributes = {**(span.attributes or {})}
    for _, details in _in_events(span, ".details"):
        attributes = {**details, **attributes}
    messages = (
        read_messages(attributes.get("gen_ai.input.messages"), "user")
        or [*_numbered(attributes, "llm.input_messages", "message.")]
        or [*_numbered(attributes, "gen_ai.prompt", "")]
        or [
            message
            for name, body in _in_events(span, ".message")
            for message in read_message({"role": name.split(".")[1], "content": payload(body.get("content"))})
        ]
        or read_request(read_arguments(first(attributes, "gcp.vertex.agent.llm_request", *_GIVEN)))
    )
    return with_instructions(attributes.get("gen_ai.system_instructions"), messages)


def _documents_of(attributes: Attributes) -> Any:
    numbered = indexed(attributes, "retrieval.documents") or indexed(attributes, "reranker.output_documents")
    listed = [under(item, "document.") for item in numbered] or first(
        attributes, "gen_ai.retrieval.documents"
    )
    documents = [{"id": one.id, "content": one.content} for one in read_documents(listed) if one.content]
    return documents or payload(first(attributes, *_RETURNED))


@dataclass(slots=True)
class _Open:
    span: Span
    run: LiveRun
    above: "_Open | None"
    inside: str | None  # the SDK's tool or action that it lies in
    delegated: bool

    @property
    def is_delegated(self) -> bool:
        above = self.above
        while above is not None and _kind_of(above.span.attributes or {}) != "tool":
            above = above.above
        return self.delegated or above is not None


class ForeignSpans(SpanProcessor):
    def __init__(self) -> None:
        self._open: dict[int, _Open] = {}
        self._joined: WeakSet[TracerProvider] = WeakSet()
        self._lock = threading.Lock()

    def join(self, provider: object) -> None:
        if isinstance(provider, TracerProvider) and provider not in self._joined:
            with self._lock:
                if provider not in self._joined:
                    # Not its own method: some subclasses drop their default exporter when given a processor.
                    TracerProvider.add_span_processor(provider, self)
                    self._joined.add(provider)

    def around(self) -> tuple[LiveRun | None, bool]:
        """The run of the span that is current, and whether that span lies in a tool."""
        entry = self._open.get(get_current_span().get_span_context().span_id)
        if entry is None:
            return None, False
        return entry.run, entry.is_delegated or _kind_of(entry.span.attributes or {}) == "tool"

    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        if _emitter(span) == SCOPE_NAME:
            return
        frame = current_frame(parent_context) or current_frame()
        watch: Any = frame and frame.watch
        above = self._open.get(span.parent.span_id) if span.parent else None
        run = watch.run if watch else above.run if above else LiveRun()
        entry = _Open(
            span,
            run,
            above,
            watch and watch.tool_call and watch.tool_call.name,
            bool(watch and watch.delegates),
        )
        with self._lock:
            if len(self._open) >= _MOST_OPEN:
                for oldest in list(self._open)[: _MOST_OPEN // 10]:
                    if lost := self._open.pop(oldest, None):
                        lost.run.lacks("Too many spans were open to follow them all.")
            self._open[span.context.span_id] = entry

    def on_end(self, span: ReadableSpan) -> None:
        if (entry := self._open.pop(span.context.span_id, None)) is None:
            return
        try:
            self._feed(span, entry)
        except Exception as error:
            warn("Butfor could not read a span for the guardrails.", error=error)
            entry.run.lacks("A step of the run could not be read.")

    def force_flush(self, timeout_millis: int = 30_000) -> bool:
        return True

    def _feed(self, span: ReadableSpan, entry: _Open) -> None:
        attributes, run = span.attributes or {}, entry.run
        if (kind := _kind_of(attributes)) is None:
            return
        own_id, parent_id = span.context.span_id, span.parent.span_id if span.parent else 0
        recording = Recording(_emitter(span), span.start_time or 0, own_id, parent_id)
        span_id, failed = format_span_id(own_id), span.status.status_code is StatusCode.ERROR
        delegated, turn = entry.is_delegated, run.turn
        if kind == "llm":
            tokens = (count(first(attributes, *names)) for names in (_INPUT_TOKENS, _OUTPUT_TOKENS))
            model, cost = text(first(attributes, *_MODELS)), number(first(attributes, *_COSTS))
            run.model_answered(own_id, ModelCall(model, next(tokens), next(tokens), cost, failed), recording)
            run.read(lambda: sources_in(_prompt_of(span), span_id, delegated, turn))
            return
        name = text(first(attributes, "gen_ai.tool.name", "tool.name", "gen_ai.data_source.id")) or span.name
        arguments = read_arguments(first(attributes, "gen_ai.retrieval.query.text", *_ARGUMENTS))
        if kind == "retrieval":
            result = _documents_of(attributes)
        elif name == entry.inside or run.knows_tool_call(name, recording):
            return
        else:
            run.tool_called(ToolCall(name, arguments), recording)
            told = [body.get("message") for _, body in _in_events(span, ".choice")]
            result = read_result(told[0] if told else first(attributes, *_RESULTS))
        if not failed:
            source = Source(
                "tool_result" if kind == "tool" else "retrieved",
                result,
                name,
                span_id,
                delegated=delegated,
                arguments=arguments,
                turn=turn,
                partial=result is None,
            )
            run.read(lambda: [source])


def _emitter(span: ReadableSpan) -> str:
    return span.instrumentation_scope.name if span.instrumentation_scope else ""
