"""What stands in the place of a value that an emitter, or redaction, took out."""

from typing import Any

MASKS = ("[Scrubbed due to", "__REDACTED__", "<elided>", "[REDACTED", "redacted-by-litellm")


def is_masked(value: Any) -> bool:
    """Whether any part of the value was taken out."""
    if isinstance(value, dict | list):
        return any(map(is_masked, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and any(mask in value for mask in MASKS)
