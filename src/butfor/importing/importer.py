"""Reads each file by its kind, and hands what it finds to the uploader."""

import gzip
import io
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from butfor.importing import otlp_json, otlp_protobuf, transcripts
from butfor.importing.json_documents import Bracket, Broken, JsonDocuments
from butfor.importing.messages import as_object, is_message
from butfor.importing.report import Report, UnreadableError
from butfor.importing.sources import STANDARD_INPUT, opened
from butfor.importing.transcript_spans import STEP_NS, otlp_request
from butfor.importing.transcripts import Transcript
from butfor.importing.upload import Destination, Uploader

_CONVERSATIONS_PER_LOOKUP = 50


class Importer:
    """Bad input goes into `report`. Only the server's failure raises, as `ButforError`."""

    def __init__(
        self,
        client: Destination,
        workflow: str | None = None,
        on_read: Callable[[int], None] = lambda _: None,
    ) -> None:
        self.report = Report()
        self._client = client
        self._workflow = workflow
        self._on_read = on_read
        self._uploader = Uploader(client, self.report)
        self._waiting: list[Transcript] = []
        self._seen: set[str] = set()
        self._last_start_ns = 0

    def add(self, path: Path) -> None:
        name = "standard input" if path == STANDARD_INPUT else str(path)
        self.report.files += 1
        with self._refusing(name), opened(path, self._on_read) as stream:
            if isinstance(stream, io.TextIOWrapper):
                self._add_json(stream, name)
            else:
                for piece in otlp_protobuf.pieces(stream, name, self.report):
                    self._uploader.add(piece)

    def finish(self) -> Report:
        self._send_conversations()
        self._uploader.flush()
        return self.report

    @contextmanager
    def _refusing(self, place: str) -> Iterator[None]:
        try:
            yield
        except UnreadableError as error:
            self.report.refuse(place, str(error))
        except RecursionError:
            self.report.refuse(place, "The JSON nests too deep.")
        except (EOFError, gzip.BadGzipFile, zlib.error):
            self.report.refuse(
                place, "The gzip data is cut short or damaged. What follows the damage is left out."
            )
        except UnicodeError:
            self.report.refuse(place, "This is neither UTF-8 JSON nor OTLP protobuf.")
        except OSError as error:
            self.report.refuse(place, f"The file cannot be read: {error.strerror or error}.")

    def _add_json(self, stream: TextIO, name: str) -> None:
        """Messages that stand alone, in one list or one to a line, make one conversation."""
        messages: list[Any] = []
        began, in_list, is_damaged = name, False, False
        read = events = 0
        for found in JsonDocuments(stream):
            read += 1
            if isinstance(found, Broken):
                self.report.refuse(f"{name}:{found.line}", found.reason)
                is_damaged = is_damaged or in_list
            elif isinstance(found, Bracket):
                self._add_messages(messages, began, is_damaged=is_damaged)
                messages, in_list, is_damaged = [], found is Bracket.OPEN, False
            elif _stands_alone(found.value) or (messages and in_list):
                began = began if messages else f"{name}:{found.line}"
                messages.append(found.value)
            elif in_list or not _is_log_event(found.value):
                self._add_document(
                    found.value, f"{name}:{found.line}" + f", item {found.item}" * bool(found.item)
                )
            else:
                events += 1
        self._add_messages(messages, began, is_damaged=is_damaged)
        if read == events:
            raise UnreadableError(
                "The file holds neither OTLP nor messages." if read else "The file is empty."
            )
        self.report.skipped_events += events

    def _add_messages(self, messages: list[Any], place: str, *, is_damaged: bool) -> None:
        """Part of a list would become a run of its own, beside the whole one once the file is mended."""
        if messages and not is_damaged:
            self._add_document(messages, place)

    def _add_document(self, value: Any, place: str) -> None:
        if (request := otlp_json.as_request(value)) is not None:
            self.report.skipped_metrics += otlp_json.holds_metrics(request)
            with self._refusing(place):
                self._add_request(request, place)
            return
        conversations = transcripts.split(value)
        for number, conversation in enumerate(conversations, 1):
            within = f"{place}, conversation {number}" if len(conversations) > 1 else place
            with self._refusing(within):
                self._waiting.append(transcripts.read_transcript(conversation, self._workflow, within))
            if len(self._waiting) == _CONVERSATIONS_PER_LOOKUP:
                self._send_conversations()

    def _add_request(self, request: dict[str, Any], place: str) -> None:
        for piece in otlp_json.pieces(request, place):
            self._uploader.add(piece)

    def _send_conversations(self) -> None:
        waiting, self._waiting = self._waiting, []
        stored = self._stored_starts([transcript.trace_id for transcript in waiting])
        for transcript in waiting:
            trace_id = transcript.trace_id
            self.report.conversations += 1
            self.report.known_conversations += trace_id in stored or trace_id in self._seen
            if trace_id not in self._seen:
                self._seen.add(trace_id)
                start_ns = transcript.start_ns or stored.get(trace_id) or self._next_start()
                with self._refusing(transcript.place):
                    self._add_request(otlp_request(transcript, start_ns), transcript.place)

    def _stored_starts(self, trace_ids: list[str]) -> dict[str, int]:
        """A transcript without times starts at its first import, so that a second sends equal spans."""
        if not trace_ids:
            return {}
        starts = self._client.imports.starts(trace_ids)
        return {trace_id: milliseconds * STEP_NS for trace_id, milliseconds in starts.items()}

    def _next_start(self) -> int:
        self._last_start_ns = max(time.time_ns() // STEP_NS * STEP_NS, self._last_start_ns + STEP_NS)
        return self._last_start_ns


def _stands_alone(value: Any) -> bool:
    return is_message(value) and "messages" not in as_object(value)


def _is_log_event(value: Any) -> bool:
    """An agent's log has lines of other types between its messages: a summary, a checkpoint."""
    return "type" in as_object(value) and not transcripts.holds_messages(value)
