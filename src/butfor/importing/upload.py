"""Sends pieces of OTLP in batches, and traces each refusal back to its place in a file."""

from collections.abc import Iterable, Iterator, Sequence
from http import HTTPStatus
from typing import Literal, NamedTuple, Protocol

from butfor.client import ButforError
from butfor.importing.report import Report

Signal = Literal["traces", "logs"]

PROTOBUF = "application/x-protobuf"
JSON = "application/json"
JSON_RESOURCES = {"traces": "resourceSpans", "logs": "resourceLogs"}

_FAULTS_OF_THE_INPUT = (
    HTTPStatus.BAD_REQUEST,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    HTTPStatus.UNPROCESSABLE_ENTITY,
)
BATCH_BYTES = 4 * 2**20
BATCH_RECORDS = 5000


class KnownStarts(Protocol):
    def starts(self, trace_ids: Sequence[str]) -> dict[str, int]: ...


class Destination(Protocol):
    """A `Client`, or something that takes a server's place."""

    @property
    def imports(self) -> KnownStarts: ...
    def send_otlp(self, signal: Signal, body: bytes, content_type: str) -> tuple[int, str]: ...


class Piece(NamedTuple):
    """Records under one resource and scope. `body` is one item of a request's list of resources."""

    signal: Signal
    content_type: str
    body: bytes
    records: int
    place: str


def portions(records: Iterable[bytes], place: str) -> Iterator[tuple[list[bytes], str]]:
    """The records in portions that fit a batch, each with its place."""
    portion: list[bytes] = []
    size = done = 0
    for record in records:
        if portion and (size + len(record) > BATCH_BYTES or len(portion) == BATCH_RECORDS):
            yield portion, f"{place}, records {done + 1} to {done + len(portion)}"
            portion, size, done = [], 0, done + len(portion)
        portion.append(record)
        size += len(record)
    if portion:
        yield portion, f"{place}, records {done + 1} to {done + len(portion)}" if done else place


class Uploader:
    def __init__(self, client: Destination, report: Report) -> None:
        self._client = client
        self._report = report
        self._waiting: dict[tuple[Signal, str], list[Piece]] = {}
        self._bytes = self._records = 0

    def add(self, piece: Piece) -> None:
        if self._bytes + len(piece.body) > BATCH_BYTES or self._records + piece.records > BATCH_RECORDS:
            self.flush()
        self._waiting.setdefault((piece.signal, piece.content_type), []).append(piece)
        self._bytes += len(piece.body)
        self._records += piece.records

    def flush(self) -> None:
        waiting, self._waiting, self._bytes, self._records = self._waiting, {}, 0, 0
        for pieces in waiting.values():
            self._send(pieces)

    def _send(self, pieces: list[Piece]) -> None:
        """A batch with refusals is sent again in halves. The server keeps one copy of what it gets twice."""
        first, records = pieces[0], sum(piece.records for piece in pieces)
        try:
            rejected, reason = self._client.send_otlp(first.signal, _request(pieces), first.content_type)
        except ButforError as error:
            if error.status not in _FAULTS_OF_THE_INPUT:
                raise
            rejected, reason = records, str(error)
        if rejected and len(pieces) > 1:
            self._send(pieces[: len(pieces) // 2])
            self._send(pieces[len(pieces) // 2 :])
            return
        if rejected:
            self._report.refuse(first.place, reason, rejected)
        if first.signal == "traces":
            self._report.spans += records - rejected
        else:
            self._report.log_records += records - rejected


def _request(pieces: list[Piece]) -> bytes:
    bodies = [piece.body for piece in pieces]
    if pieces[0].content_type == PROTOBUF:
        return b"".join(bodies)
    return b'{"%s":[%s]}' % (JSON_RESOURCES[pieces[0].signal].encode(), b",".join(bodies))
