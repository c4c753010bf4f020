"""Read any emitter's spans in the terms of the contract. `docs/development.md` says how to add one."""

from butfor.server.dialects.mapping import (
    attributes_of,
    is_content,
    map_span,
    read_content,
    said_in_log,
    user_of_log,
)
from butfor.server.dialects.registry import MAPPING_VERSION

__all__ = [
    "MAPPING_VERSION",
    "attributes_of",
    "is_content",
    "map_span",
    "read_content",
    "said_in_log",
    "user_of_log",
]
