"""Removes secrets and card numbers. `docs/capture.md` says what goes and what stays."""

from butfor.redaction.text import might_hold_secret
from butfor.redaction.values import redact_bytes, redact_text, redact_value

__all__ = ["might_hold_secret", "redact_bytes", "redact_text", "redact_value"]
