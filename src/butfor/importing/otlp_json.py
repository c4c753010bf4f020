"""An OTLP/JSON request, cut into pieces. The server reads the records, so that there is one reader."""

import json
from collections.abc import Iterator
from itertools import count
from typing import Any

from butfor.importing.packing import Scoped, packed
from butfor.importing.report import UnreadableError
from butfor.importing.upload import JSON, Piece, Signal, portions

# The lists of resources, scopes and records, each with its other names. Tempo calls resources batches.
_LISTS: dict[Signal, tuple[tuple[str, ...], ...]] = {
    "traces": (
        ("resourceSpans", "resource_spans", "batches"),
        ("scopeSpans", "scope_spans", "instrumentationLibrarySpans", "instrumentation_library_spans"),
        ("spans",),
    ),
    "logs": (
        ("resourceLogs", "resource_logs"),
        ("scopeLogs", "scope_logs", "instrumentationLibraryLogs", "instrumentation_library_logs"),
        ("logRecords", "log_records"),
    ),
}
_METRICS = ("resourceMetrics", "resource_metrics")
_REQUEST_KEYS = frozenset({*_LISTS["traces"][0], *_LISTS["logs"][0], *_METRICS})


def as_request(value: Any) -> dict[str, Any] | None:
    """The request that this is, or that it wraps, as the query APIs of Jaeger and Tempo do."""
    candidates = (value, value.get("result"), value.get("trace")) if isinstance(value, dict) else ()
    return next((one for one in candidates if isinstance(one, dict) and one.keys() & _REQUEST_KEYS), None)


def holds_metrics(request: dict[str, Any]) -> bool:
    return any(request.get(name) for name in _METRICS)


def dumped(value: Any) -> bytes:
    """Half a character stays the escape that it was."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode("utf-8", "backslashreplace")


def pieces(request: dict[str, Any], place: str) -> Iterator[Piece]:
    for signal, (resources, scopes, records) in _LISTS.items():
        groups = [(group.get("resource"), _objects(group, scopes)) for group in _objects(request, resources)]
        is_one_scope = sum(len(own) for _, own in groups) == 1
        places = (place if is_one_scope else f"{place}, scope {number}" for number in count(1))
        for resource, own in groups:
            opening = b'{"resource":%s,"%s":[' % (dumped(resource), scopes[0].encode())
            scoped = (one for scope in own for one in _portions_of(scope, records, next(places)))
            for some in packed(scoped, len(opening), b","):
                yield Piece(signal, JSON, opening + some.body + b"]}", some.records, some.place)


def _portions_of(scope: dict[str, Any], records: tuple[str, ...], place: str) -> Iterator[Scoped]:
    header = {key: value for key, value in scope.items() if key not in records}
    opening = b'%s,"%s":[' % (dumped({"scope": None} | header)[:-1], records[0].encode())
    for portion, at in portions(map(dumped, _list(scope, records)), place):
        yield Scoped(opening + b",".join(portion) + b"]}", len(portion), at)


def _list(holder: dict[str, Any], names: tuple[str, ...]) -> list[Any]:
    members: Any = next((holder[name] for name in names if holder.get(name)), [])
    if not isinstance(members, list):
        raise UnreadableError(f'"{names[0]}" is not a list.')
    return members


def _objects(holder: dict[str, Any], names: tuple[str, ...]) -> list[dict[str, Any]]:
    members = _list(holder, names)
    if not all(isinstance(member, dict) for member in members):
        raise UnreadableError(f'"{names[0]}" is not a list of objects.')
    return members
