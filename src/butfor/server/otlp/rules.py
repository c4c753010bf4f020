"""What makes a record valid, whichever encoding it came in."""

import math
from base64 import b64encode

from butfor.contract.integers import MAX_INT64
from butfor.redaction import redact_bytes
from butfor.server.model.raw import Attributes
from butfor.server.otlp.outcomes import BadRecordError

TRACE_ID_BYTES = 16
SPAN_ID_BYTES = 8
MAX_UINT32 = 2**32 - 1
SPAN_KINDS = range(6)
STATUS_CODES = range(3)
SEVERITIES = range(25)

BAD_TRACE_ID = "the trace id is missing, all zeros or not 16 bytes (32 hex digits)"
BAD_SPAN_ID = "the span id is missing, all zeros or not 8 bytes (16 hex digits)"
BAD_TIME = "a time is not a count of nanoseconds from 1970 to 2262"


def hex_id(raw: bytes, size: int) -> str:
    """The id in lower-case hex, or "" if it is not valid."""
    return raw.hex() if len(raw) == size and any(raw) else ""


def require_ids(trace_id: str, span_id: str) -> None:
    if not trace_id:
        raise BadRecordError(BAD_TRACE_ID)
    if not span_id:
        raise BadRecordError(BAD_SPAN_ID)


def checked_time(nanoseconds: int) -> int:
    if not 0 <= nanoseconds <= MAX_INT64:
        raise BadRecordError(BAD_TIME)
    return nanoseconds


def json_number(number: float) -> float | str:
    if math.isfinite(number):
        return number
    return "NaN" if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"


def bytes_as_text(data: bytes) -> str:
    """Redacted now, because base64 hides a secret from all that comes later."""
    return b64encode(redact_bytes(data)).decode()


def event_name(name: str, attributes: Attributes) -> str:
    """Before log records had a field for it, the name was an attribute."""
    older = attributes.get("event.name")
    return name or (older if isinstance(older, str) else "")
