"""Telemetry gathered in memory, from files, from a server or from OTLP requests."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from http import HTTPStatus
from pathlib import Path
from typing import Literal

import msgspec

from butfor.client import ButforError, Client
from butfor.client.api import OtlpResult
from butfor.contract_tests.model import ContractError
from butfor.importing import Importer, UnreadableError, find_files
from butfor.server import otlp
from butfor.server.model.raw import RawLog, RawSpan

MAX_RECORDS = 200_000


@dataclass(slots=True)
class Recording:
    """What one execution sent, or one set of files holds: any number of traces."""

    spans: list[RawSpan] = field(default_factory=list)
    logs: list[RawLog] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of_files(cls, paths: Iterable[str | Path]) -> "Recording":
        """Whatever `butfor import` reads. Raises ContractError if any of it is damaged."""
        recording, named = cls(), [Path(path) for path in paths]
        try:
            files = find_files(named)
        except (UnreadableError, OSError) as error:
            raise ContractError(str(error)) from None
        for file in files:
            importer = Importer(_Destination(recording))
            importer.add(file)
            report = importer.finish()
            if not report.refused:
                continue
            if file in named or report.spans or report.log_records or not _is_whole_json(file):
                raise ContractError(f"{report.refusals[0].place}: {report.refusals[0].reason}")
            recording.notes.append(f"Left out {file}, which holds no run.")
        return recording

    @classmethod
    def of_traces(cls, client: Client, trace_ids: Iterable[str]) -> "Recording":
        try:
            sent = [span for trace_id in trace_ids for span in client.raw_spans(trace_id)]
        except ButforError as error:
            raise ContractError(str(error)) from None
        return cls(msgspec.convert(sent, list[RawSpan]))

    def add(self, signal: str, body: bytes, encoding: otlp.Encoding) -> Sequence[otlp.Rejection]:
        """One OTLP request. Raises `otlp.Malformed` or `otlp.TooLarge`."""
        if len(self.spans) + len(self.logs) > MAX_RECORDS:
            raise otlp.TooLarge(f"A contract is for a few runs, of up to {MAX_RECORDS:,} records in all.")
        if signal == "traces":
            spans = otlp.decode_traces(body, encoding)
            self.spans += spans.records
            return spans.rejections
        logs = otlp.decode_logs(body, encoding)
        self.logs += logs.records
        return logs.rejections

    def traces(self) -> list[list[RawSpan]]:
        """As the server keeps them: the first copy of each span, with its log records among its events."""
        found: dict[str, dict[str, RawSpan]] = defaultdict(dict)
        for span in self.spans:
            found[span.trace_id].setdefault(span.span_id, replace(span, events=[*span.events]))
        roots = {span.trace_id: span.span_id for span in self.spans if not span.parent_id}
        logs = {(log.trace_id, log.span_id, repr(log.event)): log for log in self.logs}
        for log in sorted(logs.values(), key=lambda log: log.event.time_ns):
            owner = found.get(log.trace_id, {}).get(log.span_id or roots.get(log.trace_id, ""))
            if owner:
                owner.events.append(log.event)
        return [list(spans.values()) for spans in found.values()]


def _is_whole_json(file: Path) -> bool:
    """A folder of captures may well hold a note on them."""
    try:
        return isinstance(document := json.loads(file.read_bytes()), dict) and not any(
            name.startswith("resource") or name == "messages" for name in document
        )
    except (OSError, ValueError, RecursionError):
        return False


class _Destination:
    """Takes a server's place for the importer."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self.imports = self

    def starts(self, trace_ids: Sequence[str]) -> dict[str, int]:
        return {}

    def send_otlp(self, signal: Literal["traces", "logs"], body: bytes, content_type: str) -> OtlpResult:
        try:
            rejections = self._recording.add(signal, body, otlp.Encoding(content_type))
        except (otlp.Malformed, otlp.TooLarge) as error:
            raise ButforError(str(error), HTTPStatus.BAD_REQUEST) from None
        return OtlpResult(len(rejections), f"It is refused, as {rejections[0].reason}." if rejections else "")
