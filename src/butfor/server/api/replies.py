"""JSON replies. Routes state their shape for the OpenAPI document, and skip a second pass to validate it."""

from typing import Any

import orjson
from fastapi import Response


def _exact(value: Any) -> Any:
    """orjson stops at 64 bits, and ids inside a tool's arguments do not."""
    if isinstance(value, int) and not -(2**63) <= value < 2**64:
        return orjson.Fragment(str(value))
    if isinstance(value, dict):
        return {key: _exact(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_exact(item) for item in value]
    if hasattr(value, "__dataclass_fields__"):
        return {name: _exact(getattr(value, name)) for name in value.__dataclass_fields__}
    return value


class JsonReply(Response):
    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        options = orjson.OPT_UTC_Z | orjson.OPT_NON_STR_KEYS
        try:
            return orjson.dumps(content, option=options)
        except orjson.JSONEncodeError:
            return orjson.dumps(_exact(content), default=str, option=options)
