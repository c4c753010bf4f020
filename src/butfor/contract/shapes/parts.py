"""A message's content blocks, in any provider's or framework's format, as GenAI parts."""

from typing import Any

from butfor.contract.jsontext import decoded
from butfor.contract.shapes.content import MEDIA_PREFIX, Part
from butfor.contract.shapes.values import as_object, dig, first, is_withheld, payload, text

_TEXT = ("text", "input_text", "output_text", "summary_text", "refusal")
_REASONING = ("reasoning", "thinking")
_CALLS = ("tool_call", "tool_use", "tool-call", "function_call", "function", "custom_tool_call")
_RESULTS = (
    "tool_call_response",
    "tool_result",
    "tool-result",
    "function_result",
    "function_call_output",
    "custom_tool_call_output",
)
_BOXES = ("json", "text", "error-text", "error-json", "content")
_MEDIA = ("image", "image_url", "input_image", "audio", "input_audio", "document", "input_file", "file")

# Gemini, Bedrock and Haystack name a block's type by its only key.
_CALL_KEYS = ("function_call", "functionCall", "toolUse", "tool_call")
_RESULT_KEYS = ("function_response", "functionResponse", "toolResult", "tool_call_result")
_MEDIA_KEYS = ("inline_data", "inlineData", "file_data", "fileData", "image")
_CALL_IDS = ("call_id", "tool_call_id", "toolCallId", "tool_use_id", "toolUseId", "id")


def text_part(content: str) -> Part:
    return {"type": "text", "content": content}


def call_part(call: dict[str, Any]) -> Part:
    function = as_object(call.get("function")) or call
    return {
        "type": "tool_call",
        "id": text(first(call, *_CALL_IDS)) or None,
        "name": text(first(function, "name", "toolName", "tool_name")),
        "arguments": payload(first(function, "arguments", "args", "input")),
    }


def result_part(call_id: Any, response: Any) -> Part:
    return {"type": "tool_call_response", "id": text(call_id) or None, "response": result_value(response)}


def result_value(value: Any) -> Any:
    """A tool's result without the text blocks or the typed box that it travels in."""
    value = payload(value)
    if isinstance(value, dict) and value.keys() == {"type", "value"} and value["type"] in _BOXES:
        value = payload(value["value"])
    if isinstance(value, list) and value and all(_is_text_block(block) for block in value):
        return payload("\n".join(block["text"] for block in value))
    if isinstance(value, list) and len(value) == 1 and as_object(value[0]).keys() == {"json"}:
        return dig(value, 0, "json")
    return value


def _is_text_block(block: Any) -> bool:
    if not isinstance(block, dict) or not isinstance(block.get("text"), str):
        return False
    return len(block) == 1 or block.get("type") in _TEXT


def are_blocks(value: Any) -> bool:
    """Whether a list that came as JSON in a message's text is its content blocks, and not what was said."""
    return isinstance(value, list) and all(_is_block(item) for item in value)


def _is_block(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    if "type" in item:
        return item["type"] in _TEXT + _REASONING + _CALLS + _RESULTS + _MEDIA
    return not item.keys().isdisjoint(("text", "reasoningContent", *_CALL_KEYS, *_RESULT_KEYS, *_MEDIA_KEYS))


def read_parts(content: Any) -> list[Part]:
    if isinstance(content, list):
        return [part for block in content for part in read_parts(block)]
    if isinstance(content, dict):
        return _read_block(content)
    if content is None or content == "" or is_withheld(content):
        return []
    return [text_part(str(content))]


def _read_block(block: dict[str, Any]) -> list[Part]:
    block_type = block.get("type")
    if block_type in _TEXT:
        return read_parts(first(block, "content", "text", "refusal"))
    if block_type in _REASONING:
        thoughts = read_parts(
            first(block, "content", "thinking", "text", "reasoning") or block.get("summary")
        )
        return [part | {"type": "reasoning"} for part in thoughts]
    if block_type in _CALLS:
        return [call_part(block)]
    if block_type in _RESULTS:
        return [_read_result(block)]
    if block_type in _MEDIA and "modality" not in block:
        return [_read_media(block, block_type)]
    if isinstance(block_type, str):
        return [block]
    return _read_keyed_block(block)


def _read_keyed_block(block: dict[str, Any]) -> list[Part]:
    if isinstance(block.get("text"), str):
        parts = read_parts(block["text"])
        return [part | {"type": "reasoning"} for part in parts] if block.get("thought") else parts
    if call := as_object(first(block, *_CALL_KEYS)):
        return [call_part(call)]
    if result := as_object(first(block, *_RESULT_KEYS)):
        return [_read_result(result)]
    if media := as_object(first(block, *_MEDIA_KEYS)):
        return [_read_media(media, "image")]
    if thought := dig(block, "reasoningContent", "reasoningText", "text"):
        return [{"type": "reasoning", "content": str(thought)}]
    return [{"type": "data", "content": block}] if block else []


def _read_result(block: dict[str, Any]) -> Part:
    call_id = first(block, *_CALL_IDS) or dig(block, "origin", "id")
    return result_part(call_id, first(block, "response", "result", "output", "content"))


def _read_media(block: dict[str, Any], block_type: str) -> Part:
    fields = block | as_object(first(block, "source", "image_url", "input_audio", "file"))
    places = ("url", "data", "base64", "bytes", "file_data", "file_uri", "fileUri", "image", "image_url")
    source = decoded(first(fields, *places, "base64_image"))
    mime_type = text(first(fields, "mime_type", "mimeType", "media_type", "mediaType")) or None
    if isinstance(source, str) and source.startswith("data:"):
        header, _, source = source.partition(",")
        mime_type = header.removeprefix("data:").partition(";")[0]
    named = f"{mime_type or block_type}"
    modality = next((name for name in ("image", "audio", "video") if name in named), "document")
    media = {"modality": modality, "mime_type": mime_type}
    if not isinstance(source, str):
        return {"type": "file", **media, "file_id": text(fields.get("file_id"))}
    if "://" in source[:16] and not source.startswith(MEDIA_PREFIX):
        return {"type": "uri", **media, "uri": source}
    return {"type": "blob", **media, "content": source}
