"""OTLP protobuf files, cut into pieces: a request, several end to end, or the Collector's with lengths.

Only the envelope is read, without a schema, so that a record that protobuf would refuse reaches the server.
"""

import io
from collections.abc import Iterator
from itertools import count
from typing import Any, BinaryIO

from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet
from google.protobuf.wrappers_pb2 import UInt64Value

from butfor.importing.packing import Scoped, packed
from butfor.importing.report import Report, UnreadableError
from butfor.importing.upload import PROTOBUF, Piece, Signal, portions

MAX_MESSAGE_BYTES = 2**30

_FIXED64, _DELIMITED = 1, 2
_FIRST, _SECOND = b"\x0a", b"\x12"  # the tags of fields 1 and 2, with a length
_NOT_OTLP = "This is not OTLP protobuf."
_CUT_SHORT = "The file ends in the middle of a protobuf message: it is cut short, or it is not OTLP."
_SAMPLED_RECORDS = 20


def pieces(stream: BinaryIO, name: str, report: Report) -> Iterator[Piece]:
    for number, resource in enumerate(_resources(stream), 1):
        place = f"{name}, resource {number}"
        try:
            header, scopes = _envelope(resource)
            groups = [_envelope(scope) for scope in scopes]
        except DecodeError:
            report.refuse(place, _NOT_OTLP)
            continue
        by_signal: dict[Signal, list[Scoped]] = {}
        for position, (scope, records) in enumerate(groups, 1):
            signal = _signal(records)
            if signal is None:
                report.skipped_metrics += 1
                continue
            within = f"{place}, scope {position}" if len(groups) > 1 else place
            by_signal.setdefault(signal, []).extend(
                Scoped(_field(_SECOND, scope + b"".join(portion)), len(portion), at)
                for portion, at in portions((_field(_SECOND, record) for record in records), within)
            )
        for signal, scoped in by_signal.items():
            for some in packed(scoped, len(header)):
                yield Piece(signal, PROTOBUF, _field(_FIRST, header + some.body), some.records, some.place)


def _resources(stream: BinaryIO) -> Iterator[bytes]:
    while first := stream.read(1):
        if first == _FIRST:
            yield _exactly(stream, _varint(stream))
        elif first < _FIRST:
            request = io.BytesIO(_exactly(stream, int.from_bytes(first + _exactly(stream, 3))))
            while tag := request.read(1):
                if tag != _FIRST:
                    raise UnreadableError(_NOT_OTLP)
                yield _exactly(request, _varint(request))
        else:
            raise UnreadableError(_NOT_OTLP)


def _varint(stream: BinaryIO) -> int:
    value = 0
    for shift in count(0, 7):
        (byte,) = _exactly(stream, 1)
        value |= (byte & 0x7F) << shift
        if byte < 0x80 or shift > 63:
            break
    return value


def _exactly(stream: BinaryIO, size: int) -> bytes:
    if size > MAX_MESSAGE_BYTES:
        raise UnreadableError("One protobuf message is over 1 GiB, or this is not OTLP.")
    if len(data := stream.read(size)) < size:
        raise UnreadableError(_CUT_SHORT)
    return data


def _fields(message: bytes) -> list[Any]:
    fields: Any = UnknownFieldSet(Empty.FromString(message))
    return list(fields)


def _field(tag: bytes, content: bytes) -> bytes:
    return tag + (UInt64Value(value=len(content)).SerializeToString()[1:] or b"\0") + content


def _envelope(message: bytes) -> tuple[bytes, list[bytes]]:
    """A resource's or a scope's own field, ready to send, and the scopes or records under it."""
    fields = [field for field in _fields(message) if field.wire_type == _DELIMITED]
    header = b"".join(_field(_FIRST, field.data) for field in fields if field.field_number == 1)
    return header, [field.data for field in fields if field.field_number == 2]


def _signal(records: list[bytes]) -> Signal | None:
    """A file does not say which signal it holds, but the fields of its records do. None is metrics."""
    for record in records[:_SAMPLED_RECORDS]:
        try:
            fields = {(field.field_number, field.wire_type): field.data for field in _fields(record)}
        except DecodeError:
            continue
        first, second = fields.get((1, _DELIMITED)), fields.get((2, _DELIMITED), b"")
        if (7, _FIXED64) in fields or (8, _FIXED64) in fields or (len(first or b""), len(second)) == (16, 8):
            return "traces"
        if fields:
            return None if first else "logs"
    return "traces"
