"""OTLP requests into raw spans and log records, and OTLP's replies. No I/O."""

from butfor.server.otlp.decoding import check_metrics, decode_logs, decode_traces
from butfor.server.otlp.inflating import Inflater
from butfor.server.otlp.limits import LIMITS, MAX_BODY_BYTES
from butfor.server.otlp.outcomes import (
    Decoded,
    Encoding,
    Malformed,
    NewerContract,
    Rejection,
    TooLarge,
    Unsupported,
)
from butfor.server.otlp.replies import error_reply, export_reply

__all__ = [
    "LIMITS",
    "MAX_BODY_BYTES",
    "Decoded",
    "Encoding",
    "Inflater",
    "Malformed",
    "NewerContract",
    "Rejection",
    "TooLarge",
    "Unsupported",
    "check_metrics",
    "decode_logs",
    "decode_traces",
    "error_reply",
    "export_reply",
]
