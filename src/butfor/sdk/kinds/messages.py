"""Chat messages in the form of the OpenTelemetry GenAI conventions."""

from typing import Any

from butfor.sdk.values import plain


def _message(value: Any, role: str) -> Any:
    return {"role": role, "parts": [{"type": "text", "content": value}]} if isinstance(value, str) else value


def as_messages(value: Any, role: str) -> list[Any]:
    """Text becomes one message. The server reads a provider's own messages as they are."""
    simple = plain(value)
    return [_message(item, role) for item in (simple if isinstance(simple, list) else [simple])]


def usage_in(response: Any) -> dict[str, Any]:
    """The fields of a model call, from a reply in the form of OpenAI's or Anthropic's API."""

    def at(*path: str) -> Any:
        node = response
        for name in path:
            node = node.get(name) if isinstance(node, dict) else getattr(node, name, None)
        return node if isinstance(node, str | int) else None

    def count(*paths: str) -> Any:
        return next((n for path in paths if isinstance(n := at("usage", *path.split(".")), int)), None)

    given = count("input_tokens", "prompt_tokens")
    if given is None:
        return {}
    # Anthropic counts cached tokens apart from the input.
    read, written = count("cache_read_input_tokens"), count("cache_creation_input_tokens")
    return {
        "response_model": at("model"),
        "response_id": at("id"),
        "input_tokens": given + (read or 0) + (written or 0),
        "output_tokens": count("output_tokens", "completion_tokens"),
        "cached_input_tokens": read
        or count("input_tokens_details.cached_tokens", "prompt_tokens_details.cached_tokens"),
        "cache_write_tokens": written,
        "reasoning_tokens": count(
            "output_tokens_details.reasoning_tokens", "completion_tokens_details.reasoning_tokens"
        ),
    }
