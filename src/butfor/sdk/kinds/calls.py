"""Steps that call something: tools, models and retrievers."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Self, Unpack, overload

from opentelemetry.trace import SpanKind

from butfor.contract import attributes as names
from butfor.contract.kinds import Effect, Kind
from butfor.sdk.content import Aside, Attributes, Reference
from butfor.sdk.faults import Contained
from butfor.sdk.fields import (
    COMMON,
    StepFields,
    Writer,
    Writers,
    content,
    fact,
    label,
    members,
    outline,
    structure,
)
from butfor.sdk.kinds.messages import as_messages, usage_in
from butfor.sdk.stamping import uses
from butfor.sdk.steps import P, R, Step
from butfor.sdk.wrapping import made

_ARGUMENTS, _RESULT = "gen_ai.tool.call.arguments", "gen_ai.tool.call.result"
_reading = Contained("read the usage in a model's reply")


class ToolFields(StepFields, total=False):
    effect: Effect | None
    version: object
    configuration: object
    provider: str | None
    call_id: str | None
    stand_in: object


class ToolStep(Step):
    kind = "tool"
    captured: ClassVar[Mapping[str, str]] = {"input": _ARGUMENTS, "output": _RESULT}
    writers: ClassVar[Writers] = {
        **COMMON,
        "input": content(_ARGUMENTS),
        "output": content(_RESULT),
        "effect": label(names.ACTION_EFFECT),
        "version": label(names.TOOL_VERSION),
        "configuration": structure(names.TOOL_CONFIGURATION),
        "provider": label(names.TOOL_PROVIDER),
        "call_id": label("gen_ai.tool.call.id"),
    }

    def set(self, **fields: Unpack[ToolFields]) -> Self:
        return self.record(fields)

    @staticmethod
    def input_of(arguments: dict[str, Any]) -> object:
        return arguments

    def describe(self, attributes: Attributes) -> str:
        attributes["gen_ai.operation.name"] = "execute_tool"
        attributes["gen_ai.tool.name"] = name = self.name or self.kind
        return name


@overload
def tool(name: Callable[P, R], /) -> Callable[P, R]: ...
@overload
def tool(name: str | None = None, /, **fields: Unpack[ToolFields]) -> ToolStep: ...
def tool(name: Any = None, /, **fields: Any) -> Any:
    """A tool call. For one that changes something, `action` records much more."""
    return made(ToolStep, name, fields)


def _write_finish_reason(attributes: Attributes, reason: Any, _: Aside) -> None:
    attributes["gen_ai.response.finish_reasons"] = [str(reason)]


class LlmFields(StepFields, total=False):
    model: str | None
    base_model: str | None
    provider: str | None
    endpoint: str | None
    parameters: Mapping[str, object] | None
    messages: object
    tools: Sequence[object] | Reference | None
    reply: object
    response_model: str | None
    response_id: str | None
    input_tokens: int | None
    output_tokens: int | None
    cached_input_tokens: int | None
    cache_write_tokens: int | None
    reasoning_tokens: int | None
    finish_reason: str | None
    output_type: str | None
    retries: int | None


class LlmStep(Step):
    kind: ClassVar[Kind] = "llm"
    span_kind = SpanKind.CLIENT
    operation = "chat"
    _began = 0.0
    writers: ClassVar[Writers] = {
        **COMMON,
        "model": label("gen_ai.request.model"),
        "base_model": label(names.LLM_BASE_MODEL),
        "provider": label("gen_ai.provider.name"),
        "endpoint": structure(names.LLM_ENDPOINT),
        "parameters": members("gen_ai.request."),
        "messages": content("gen_ai.input.messages", lambda value: as_messages(value, "user")),
        "tools": content("gen_ai.tool.definitions"),
        "reply": content("gen_ai.output.messages", lambda value: as_messages(value, "assistant")),
        "response_model": label("gen_ai.response.model"),
        "response_id": label("gen_ai.response.id"),
        "input_tokens": fact("gen_ai.usage.input_tokens"),
        "output_tokens": fact("gen_ai.usage.output_tokens"),
        "cached_input_tokens": fact("gen_ai.usage.cache_read.input_tokens"),
        "cache_write_tokens": fact("gen_ai.usage.cache_write.input_tokens"),
        "reasoning_tokens": fact("gen_ai.usage.reasoning.output_tokens"),
        "finish_reason": _write_finish_reason,
        "output_type": label("gen_ai.output.type"),
        "retries": fact(names.LLM_RETRIES),
    }

    def set(self, **fields: Unpack[LlmFields]) -> Self:
        return self.record(fields)

    def describe(self, attributes: Attributes) -> str:
        self._began = time.monotonic()
        attributes["gen_ai.operation.name"] = self.operation
        return self.name or f"{self.operation} {self.fields.get('model') or ''}".strip()

    def start(self) -> Self:
        if not self._is_started:
            super().start()
            uses.was_given(self.span, (self.fields.get("messages"), self.fields.get("input")))
        return self

    def record(self, fields: Mapping[str, Any]) -> Self:
        uses.was_given(self.span, (fields.get("messages"), fields.get("input")))
        return super().record(fields)

    def capture(self, field: str, value: object) -> None:
        if field == "input":
            uses.was_given(self.span, value)
        super().capture(field, value)

    def returned(self, result: object) -> None:
        with _reading:
            self.record(usage_in(result))
        super().returned(result)

    def first_chunk(self) -> None:
        self.span.set_attribute("gen_ai.response.time_to_first_chunk", time.monotonic() - self._began)


@overload
def llm(name: Callable[P, R], /) -> Callable[P, R]: ...
@overload
def llm(name: str | None = None, /, **fields: Unpack[LlmFields]) -> LlmStep: ...
def llm(name: Any = None, /, **fields: Any) -> Any:
    """A call of a language model. Decorating, it reads the usage of an OpenAI or Anthropic reply."""
    return made(LlmStep, name, fields)


class EmbeddingStep(LlmStep):
    kind = "embedding"
    operation = "embeddings"

    def returned(self, result: object) -> None:
        """Vectors are large, and tell a reader nothing."""
        with _reading:
            self.record(usage_in(result))


@overload
def embedding(name: Callable[P, R], /) -> Callable[P, R]: ...
@overload
def embedding(name: str | None = None, /, **fields: Unpack[LlmFields]) -> EmbeddingStep: ...
def embedding(name: Any = None, /, **fields: Any) -> Any:
    """A call of an embedding model."""
    return made(EmbeddingStep, name, fields)


class RetrievalFields(StepFields, total=False):
    query: object
    filters: object
    documents: Sequence[object] | Reference | None
    index: object
    embedder: object
    reranker: object


class RetrievalStep(Step):
    kind = "retrieval"
    writers: ClassVar[Writers] = {
        **COMMON,
        "query": content("gen_ai.retrieval.query.text"),
        "filters": content(names.RETRIEVAL_FILTERS),
        "documents": outline("gen_ai.retrieval.documents", "content", ("id", "score")),
    }

    def set(self, **fields: Unpack[RetrievalFields]) -> Self:
        return self.record(fields)

    def describe(self, attributes: Attributes) -> str:
        attributes["gen_ai.operation.name"] = "retrieval"
        attributes["gen_ai.data_source.id"] = name = self.name or self.kind
        return name

    def writer_of(self, field: str) -> Writer | None:
        if field in ("index", "embedder", "reranker"):
            return label(f"{names.ARTIFACT_PREFIX}{field}.{self.name or self.kind}")
        return super().writer_of(field)

    def returned(self, result: object) -> None:
        if isinstance(result, list | tuple) and not self.has("documents"):
            self.record({"documents": result})
        else:
            super().returned(result)


@overload
def retrieval(name: Callable[P, R], /) -> Callable[P, R]: ...
@overload
def retrieval(name: str | None = None, /, **fields: Unpack[RetrievalFields]) -> RetrievalStep: ...
def retrieval(name: Any = None, /, **fields: Any) -> Any:
    """A search of the data source `name`. Its documents' ids and scores are sent even with content off."""
    return made(RetrievalStep, name, fields)
