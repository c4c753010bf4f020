"""Read any emitter's spans in the terms of the contract. `docs/frameworks.md` says how to add one."""

from typing import Final

from butfor.server.dialects.mapping import (
    attributes_of,
    is_content,
    map_span,
    read_content,
    said_in_log,
    user_of_log,
)

# Raised whenever the same raw span would map to a different Span.
MAPPING_VERSION: Final = 2

__all__ = [
    "MAPPING_VERSION",
    "attributes_of",
    "is_content",
    "map_span",
    "read_content",
    "said_in_log",
    "user_of_log",
]
