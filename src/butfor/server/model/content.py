"""The bodies of a span, in one shape whatever the dialect, and a run's conversation."""

from dataclasses import dataclass

from butfor.contract.shapes.content import (
    MEDIA_PREFIX,
    Content,
    Document,
    Message,
    Part,
    ToolDefinition,
    is_repr,
)

__all__ = ["MEDIA_PREFIX", "Content", "Document", "Message", "Part", "ToolDefinition", "Turn", "is_repr"]


@dataclass(slots=True)
class Turn:
    """One message of a run's conversation, and the span that produced or first recorded it."""

    role: str
    parts: list[Part]
    span_id: str
