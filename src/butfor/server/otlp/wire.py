"""Protobuf's framing, so that each record of a request is parsed, and can fail, on its own."""

from collections.abc import Iterator
from typing import Any, TypeVar

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import DecodeError, Message

from butfor.server.otlp.limits import MAX_DEPTH, MAX_RECORD_VALUES, TOO_DEEP, TOO_MANY_VALUES, Budget
from butfor.server.otlp.outcomes import BadRecordError

M = TypeVar("M", bound=Message)

VARINT, DELIMITED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}
_MAX_NESTED_MESSAGES = 3 * MAX_DEPTH + 3
# Below this size a record cannot hold too many values, as each takes two bytes or more.
_SMALL_RECORD_BYTES = 2 * MAX_RECORD_VALUES

CORRUPT = "it is not valid protobuf"


def _varint(data: memoryview, at: int) -> tuple[int, int]:
    if (low := data[at]) < 0x80:
        return low, at + 1
    if (high := data[at + 1]) < 0x80:  # nearly every span's length takes two bytes
        return low & 0x7F | high << 7, at + 2
    value = 0
    for shift in range(0, 70, 7):
        byte = data[at]
        at += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, at
    raise DecodeError("a number runs over ten bytes")


def _encoded_varint(value: int) -> bytes:
    groups = bytearray()
    while value > 0x7F:
        groups.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes(groups) + bytes([value])


def fields(data: memoryview) -> Iterator[tuple[int, int, memoryview]]:
    """Each field's number, wire type and payload."""
    at, size = 0, len(data)
    try:
        while at < size:
            if (tag := data[at]) < 0x80:
                at += 1
            else:
                tag, at = _varint(data, at)
            wire_type = tag & 7
            if wire_type == DELIMITED:
                length, at = _varint(data, at)
                end = at + length
            elif wire_type == VARINT:
                _, end = _varint(data, at)
            elif wire_type in _FIXED_SIZES:
                end = at + _FIXED_SIZES[wire_type]
            else:
                raise DecodeError("a field has an unknown wire type")
            if tag < 8:
                raise DecodeError("a field has the number 0")
            if end > size:
                raise DecodeError("it ends in the middle of a field")
            yield tag >> 3, wire_type, data[at:end]
            at = end
    except IndexError:
        raise DecodeError("it ends in the middle of a field") from None


def parse(message_type: type[M], data: memoryview, budget: Budget) -> M:
    """Parse one record. Text that is not UTF-8, as when a sender cuts it by bytes, gets U+FFFD."""
    try:
        if len(data) < _SMALL_RECORD_BYTES:
            try:
                return message_type.FromString(data)  # type: ignore[arg-type]
            except DecodeError:
                pass
        return message_type.FromString(_Inspection(budget).mended(data, message_type.DESCRIPTOR, 0))
    except DecodeError:
        raise BadRecordError(CORRUPT) from None


class _Inspection:
    """The slow way through a record that is very large or that protobuf refused."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._values_left = MAX_RECORD_VALUES

    def mended(self, data: memoryview, descriptor: Any, depth: int) -> bytes:
        if depth > _MAX_NESTED_MESSAGES:
            raise BadRecordError(TOO_DEEP)
        known = descriptor.fields_by_number
        pieces: list[bytes | memoryview] = []
        for number, wire_type, payload in fields(data):
            field = known.get(number)
            self._count(field)
            if field is None:
                continue
            pieces.append(_encoded_varint(number << 3 | wire_type))
            content: bytes | memoryview = payload
            if wire_type == DELIMITED:
                if field.type == FieldDescriptor.TYPE_STRING:
                    content = str(payload, "utf-8", "replace").encode()
                elif field.type == FieldDescriptor.TYPE_MESSAGE and payload:
                    content = self.mended(payload, field.message_type, depth + 1)
                pieces.append(_encoded_varint(len(content)))
            pieces.append(content)
        return b"".join(pieces)

    def _count(self, field: Any) -> None:
        self._budget.inspect_field()
        self._values_left -= field is not None and field.is_repeated
        if self._values_left < 0:
            self._budget.spend(MAX_RECORD_VALUES)
            raise BadRecordError(TOO_MANY_VALUES)
