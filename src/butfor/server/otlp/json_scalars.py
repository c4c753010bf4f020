"""Ids, numbers and names in OTLP/JSON, in every spelling that senders use and that has one meaning."""

from base64 import b64decode
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Any

from opentelemetry.proto.logs.v1.logs_pb2 import SeverityNumber
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from butfor.contract.integers import MAX_INT64, MIN_INT64
from butfor.server.otlp import rules
from butfor.server.otlp.outcomes import BadRecordError

BAD_NUMBER = "an intValue or doubleValue is not a number"
BAD_BYTES = "a bytesValue is not base64"

_MAX_DIGITS = 400


def _spellings(enum: Any, prefix: str) -> dict[int | str, int]:
    return {
        spelling: number
        for name, number in enum.items()
        for spelling in (number, str(number), name, name.removeprefix(prefix))
    }


SPAN_KINDS = _spellings(Span.SpanKind, "SPAN_KIND_")
STATUS_CODES = _spellings(Status.StatusCode, "STATUS_CODE_")
SEVERITIES = _spellings(SeverityNumber, "SEVERITY_NUMBER_")


def enum(value: Any, spellings: dict[int | str, int]) -> int:
    if type(value) is int:
        return spellings.get(value, 0)
    return spellings.get(value.upper(), 0) if type(value) is str else 0


def _from_base64(text: str) -> bytes:
    return b64decode(text + "=" * (-len(text) % 4), b"-_", validate=True)


def bytes_value(value: Any) -> str:
    """From base64, or from the list of numbers that JavaScript makes of bytes."""
    try:
        if type(value) is str:
            return rules.bytes_as_text(_from_base64(value))
        return rules.bytes_as_text(bytes(list(value.values() if type(value) is dict else value)))
    except (TypeError, ValueError):
        raise BadRecordError(BAD_BYTES) from None


def identifier(value: Any, size: int) -> str:
    """Hex, as OTLP says, or base64, as a stock protobuf library writes it. "" if it is not valid."""
    if not value or type(value) is not str:
        return ""
    try:
        if len(value) == 2 * size:
            return rules.hex_id(bytes.fromhex(value), size)
        return rules.hex_id(_from_base64(value), size)
    except ValueError:
        return ""


def whole_number(value: Any) -> int | None:
    """From a number or from text, never through a float that the sender did not make."""
    if type(value) is int:
        return value
    if type(value) is str and len(value) <= _MAX_DIGITS:
        try:
            return int(value)
        except ValueError:
            with suppress(InvalidOperation):
                number = Decimal(value)
                if number.is_finite() and number.adjusted() < _MAX_DIGITS and number == int(number):
                    return int(number)
    return int(value) if type(value) is float and value.is_integer() else None


def time(value: Any) -> int:
    if not value:
        return 0
    nanoseconds = whole_number(value)
    if nanoseconds is None and type(value) is dict:
        # Some releases of the JavaScript exporter wrote the two halves of a 64-bit number.
        low, high = value.get("low"), value.get("high")
        if type(low) is int and type(high) is int:
            nanoseconds = high << 32 | low & rules.MAX_UINT32
    return rules.checked_time(-1 if nanoseconds is None else nanoseconds)


def count(value: Any) -> int:
    return max(whole_number(value) or 0, 0) if value else 0


def integer_value(value: Any) -> int | float | str:
    """An integer beyond 64 bits is kept exact, as text."""
    number = whole_number(value)
    if number is None:
        return double_value(value)
    if MIN_INT64 <= number <= MAX_INT64:
        return number
    return value if type(value) is float else str(number)


def double_value(value: Any) -> float | str:
    try:
        return rules.json_number(float(value))
    except (TypeError, ValueError, OverflowError):
        raise BadRecordError(BAD_NUMBER) from None
