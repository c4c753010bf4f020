"""Token counts in any provider's or framework's format."""

from typing import Any

from butfor.contract.shapes.values import MAX_COUNT, as_object, count, first
from butfor.server.model.span import Tokens


def _spellings(*names: str) -> tuple[str, ...]:
    """Each name as Python's libraries and as JavaScript's spell it."""
    camels = (name[0] + name.title().replace("_", "")[1:] for name in names)
    return tuple(dict.fromkeys((*names, *camels)))


_INPUT = _spellings("input_tokens", "prompt_tokens", "prompt_token_count", "input")
_OUTPUT = _spellings("output_tokens", "completion_tokens", "candidates_token_count", "output")
_TOTAL = _spellings("total_tokens", "total_token_count", "total")
_INPUT_DETAILS = ("prompt_tokens_details", "input_tokens_details", "input_token_details")
_OUTPUT_DETAILS = ("completion_tokens_details", "output_tokens_details", "output_token_details")

# Anthropic and Bedrock count these apart from the input.
_READ_APART = _spellings("cache_read_input_tokens")
_WRITE_APART = _spellings("cache_creation_input_tokens", "cache_write_input_tokens")
_READ = (
    _spellings("cached_tokens", "cache_read", "cached_input_tokens", "cached_content_token_count")
    + _READ_APART
)
_WRITE = _spellings("cache_write_tokens", "cache_creation") + _WRITE_APART
_REASONING = _spellings("reasoning_tokens", "reasoning", "thoughts_token_count")


def _count(values: dict[str, Any], names: tuple[str, ...]) -> int:
    return next((amount for name in names if (amount := count(values.get(name)))), 0)


def read_usage(value: Any) -> Tokens | None:
    """A total, where there is one, settles whether the cache and the reasoning were counted apart."""
    usage = as_object(value)
    if count(first(usage, *_INPUT, *_OUTPUT)) is None:
        return None
    inputs = usage | as_object(first(usage, *_INPUT_DETAILS))
    outputs = usage | as_object(first(usage, *_OUTPUT_DETAILS))
    tokens = Tokens(
        _count(usage, _INPUT),
        _count(usage, _OUTPUT),
        _count(inputs, _READ),
        _count(inputs, _WRITE),
        _count(outputs, _REASONING),
    )
    cached = tokens.cache_read + tokens.cache_write
    if total := _count(usage, _TOTAL):
        uncounted = total - tokens.input - tokens.output
        if uncounted in (cached, cached + tokens.reasoning):
            tokens.input += cached
            uncounted -= cached
        if uncounted == tokens.reasoning:
            tokens.output += tokens.reasoning
    elif _count(usage, _READ_APART + _WRITE_APART) and first(usage, *_INPUT_DETAILS) is None:
        tokens.input += cached
    return tokens


def make_inclusive(tokens: Tokens) -> None:
    """A part that exceeds its whole was counted apart from it."""
    cached = tokens.cache_read + tokens.cache_write
    if cached > tokens.input:
        tokens.input += cached
    if tokens.reasoning > tokens.output:
        tokens.output += tokens.reasoning
    if tokens.input > MAX_COUNT or tokens.output > MAX_COUNT:
        tokens.input, tokens.output = min(tokens.input, MAX_COUNT), min(tokens.output, MAX_COUNT)
