"""A request's records, each read on its own so that a bad one costs only itself."""

from collections.abc import Callable
from typing import Any

from butfor.contract.attributes import CONTRACT_VERSION, LATEST_VERSION
from butfor.contract.shapes.values import number
from butfor.server.model.raw import Attributes, Origin, RawLog, RawSpan
from butfor.server.otlp.from_json import JsonReader
from butfor.server.otlp.from_protobuf import ProtobufReader
from butfor.server.otlp.limits import MAX_RECORDS, Budget, too_many
from butfor.server.otlp.outcomes import BadRecordError, Decoded, Encoding, NewerContract, Record, Rejection

Reader = JsonReader | ProtobufReader

_BAD_VERSION = f"{CONTRACT_VERSION} is not a whole number from 1 up"
_NEWER = f"{CONTRACT_VERSION} is above {LATEST_VERSION}, the latest that this server reads. Upgrade it"


def decode_traces(body: bytes, encoding: Encoding) -> Decoded[RawSpan]:
    """Raises Malformed or TooLarge if the request as a whole is refused."""
    budget = Budget()
    reader = _reader(body, encoding, "traces", budget)
    return _decode(reader, reader.span, budget, "span")


def decode_logs(body: bytes, encoding: Encoding) -> Decoded[RawLog]:
    """Raises Malformed or TooLarge if the request as a whole is refused."""
    budget = Budget()
    reader = _reader(body, encoding, "logs", budget)
    return _decode(reader, reader.log, budget, "log record")


def check_metrics(body: bytes, encoding: Encoding) -> None:
    """Raises Malformed or TooLarge unless the body has the outline of a metrics request."""
    list(_reader(body, encoding, "metrics", Budget()).resources())


def _reader(body: bytes, encoding: Encoding, signal: str, budget: Budget) -> Reader:
    return JsonReader(body, signal, budget) if encoding is Encoding.JSON else ProtobufReader(body, budget)


def _check_version(attributes: Attributes) -> None:
    """Version 1 is taken off, since it says no more than none does, and would be stored with each record."""
    stated = attributes.get(CONTRACT_VERSION)
    version = 1.0 if stated is None else number(stated)
    if version is None or version < 1 or not version.is_integer():
        raise BadRecordError(_BAD_VERSION)
    if version > LATEST_VERSION:
        raise BadRecordError(_NEWER)
    if version == 1:
        attributes.pop(CONTRACT_VERSION, None)


def _decode(
    reader: Reader, read: Callable[[Any, Origin], Record], budget: Budget, noun: str
) -> Decoded[Record]:
    resources: list[tuple[Any, list[tuple[Any, list[Any]]]]] = list(reader.resources())
    total = sum(len(records) for _, scopes in resources for _, records in scopes)
    if total > MAX_RECORDS:
        raise too_many(MAX_RECORDS, f"{noun}s")
    decoded: Decoded[Record] = Decoded()

    def reject(reason: str, count: int) -> None:
        first = len(decoded.records) + len(decoded.rejections) + 1
        decoded.rejections += (
            Rejection(reason, f"{noun} {n} of {total}") for n in range(first, first + count)
        )

    for resource_data, scopes in resources:
        try:
            budget.start_record()
            resource = reader.resource(resource_data)
            _check_version(resource)
        except BadRecordError as error:
            reject(f"in its resource, {error}", sum(len(records) for _, records in scopes))
            continue
        for scope_data, records in scopes:
            try:
                budget.start_record()
                origin = reader.origin(resource, scope_data)
                _check_version(origin.scope_attributes)
            except BadRecordError as error:
                reject(f"in its scope, {error}", len(records))
                continue
            for record in records:
                try:
                    budget.start_record()
                    decoded.records.append(read(record, origin))
                except BadRecordError as error:
                    reject(str(error), 1)
    # A sender drops what a partial success leaves out, and seldom says so. A refusal it logs, and may keep.
    if total and not decoded.records and all(one.reason.endswith(_NEWER) for one in decoded.rejections):
        raise NewerContract(f"The {noun}s are of a newer contract: {_NEWER}.")
    return decoded
