"""A span's input and output, read according to the span's kind."""

from typing import Any

from butfor.contract.kinds import Kind
from butfor.contract.shapes.content import Content, Document, Message, ToolDefinition
from butfor.contract.shapes.messages import (
    opened,
    read_messages,
    read_request,
    read_response,
    role_named,
)
from butfor.contract.shapes.parts import result_value
from butfor.contract.shapes.values import as_list, as_object, dig, first, number, payload, text

_NOT_PARAMETERS = frozenset(
    {"messages", "contents", "input", "prompt", "prompts", "system", "instructions", "system_instruction"}
    | {"tools", "functions", "model", "model_name", "config", "id"}
)
_WRAPPER_KEYS = frozenset({"args", "kwargs", "sanitize_inputs_outputs"})


def read_payloads(kind: Kind, sent_input: Any, sent_output: Any) -> Content:
    if sent_input is None and sent_output is None:
        return Content()
    given, returned = read_arguments(sent_input), payload(sent_output)
    if kind == "tool":
        return Content(given, read_result(returned))
    if kind == "llm":
        return _read_model_call(given, returned)
    if kind == "retrieval":
        query = first(as_object(given), "query", "query_str") or dig(given, "query_bundle", "query_str")
        return Content(query or given, returned, documents=read_documents(returned))
    asked, answered = _state_messages(given), _state_messages(returned)
    if answered[: len(asked)] == asked:  # a graph returns its whole state, input included
        answered = answered[len(asked) :]
    return Content(given, returned, asked, answered)


def _read_model_call(request: Any, response: Any) -> Content:
    asked, answered = read_request(request), read_response(response)
    fields = as_object(request) | as_object(dig(request, "config"))
    return Content(
        None if asked else request,
        None if answered else response,
        asked,
        answered,
        tool_definitions=read_definitions(
            first(fields, "tools", "functions") or _listed_as_messages(request)
        ),
        parameters=read_parameters(fields) if asked and "role" not in fields else {},
    )


def _listed_as_messages(request: Any) -> list[Any]:
    """Langfuse puts the definitions of tools among a request's messages."""
    contents = (dig(item, "content") for item in as_list(request) if dig(item, "role") == "tool")
    return [content for content in contents if dig(content, "type") == "function"]


def _state_messages(state: Any) -> list[Message]:
    if isinstance(state, dict):
        return read_messages(state.get("messages"))
    return read_messages(state) if dig(state, 0, "role") else []


def read_parameters(value: Any) -> dict[str, Any]:
    settings = as_object(value).items()
    return {
        name: setting for name, setting in settings if setting is not None and name not in _NOT_PARAMETERS
    }


def read_arguments(value: Any) -> Any:
    """A function's arguments without a decorator's wrapping. A lone unnamed argument stands bare."""
    value = payload(value)
    if not isinstance(value, dict):
        return value
    if "input_str" in value and "kwargs" in value:
        return value.get("inputs") or payload(value["input_str"])
    if value.keys() == {"input_args"}:
        return value["input_args"]
    positional, named = value.get("args", []), value.get("kwargs")
    if value.keys() <= _WRAPPER_KEYS and isinstance(positional, list) and isinstance(named, dict):
        if not positional:
            return named
        if named:
            return {str(place): argument for place, argument in enumerate(positional)} | named
        return positional[0] if len(positional) == 1 else positional
    return value


def read_result(value: Any) -> Any:
    """A tool's result without the envelope of LangChain, LlamaIndex or MCP."""
    value = payload(value)
    if isinstance(value, dict):
        fields = opened(value)
        if role_named(fields.get("type")) == "tool" and "content" in fields:
            value = fields["content"]
        elif "raw_output" in fields and "tool_name" in fields:
            value = fields["raw_output"]
        elif "content" in fields and first(fields, "isError", "is_error") is False:
            value = first(fields, "structuredContent", "structured_content", "content")
    return result_value(value)


def read_document(item: Any) -> Document:
    if not isinstance(item, dict):
        return Document(content=str(item))
    fields = opened(item) | as_object(first(item, "node", "document"))
    metadata = payload(first(fields, "metadata", "meta")) or None
    content = first(fields, "content", "page_content", "pageContent", "text")
    return Document(
        text(first(fields, "id", "id_", "doc_id")) or text(dig(metadata, "id")) or None,
        number(first(as_object(metadata) | {"stated": fields.get("score")}, "stated", "score")),
        None if content is None else str(content),
        metadata,
    )


def read_documents(value: Any) -> list[Document]:
    items = as_list(value) or as_list(first(as_object(value), "documents", "results", "output"))
    return [document for item in items if (document := read_document(item)) != Document()]


def read_definitions(value: Any) -> list[ToolDefinition]:
    if not value:
        return []
    items = [as_object(item) for item in as_list(value)]
    declared = [
        as_object(one)
        for item in items
        for one in as_list(first(item, "function_declarations", "functionDeclarations")) or [item]
    ]
    return [definition for item in declared if (definition := _read_definition(item)).name]


def _read_definition(item: dict[str, Any]) -> ToolDefinition:
    fields = item | as_object(first(item, "function", "toolSpec", "data"))
    schema = first(fields, "parameters", "input_schema", "inputSchema", "parameters_json_schema")
    description = fields.get("description")
    return ToolDefinition(
        text(fields.get("name")),
        description if isinstance(description, str) else "",
        payload(schema),
        as_object(fields.get("annotations")),
    )
