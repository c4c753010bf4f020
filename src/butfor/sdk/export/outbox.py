"""Feedback that waits to be sent: in memory, and in the spool once sending has failed."""

import json
import threading
from collections import deque
from itertools import islice
from pathlib import Path

from butfor.contract.feedback import MAX_BATCH
from butfor.sdk.export.spool import Spool
from butfor.sdk.export.transport import Answer, Transport
from butfor.sdk.faults import warn

MAX_WAITING_BYTES = 16 * 2**20

_BATCH_BYTES = 2**19


def _is_whole(payload: bytes) -> bool:
    try:
        return isinstance(json.loads(payload), dict)
    except ValueError:
        return False


class Outbox:
    def __init__(self, folder: Path) -> None:
        self._folder = folder / "feedback"
        self._items: deque[bytes] = deque()
        self._added_bytes = self._sent_bytes = 0
        self._has_read_spool = False
        self._saving = threading.Lock()

    def add(self, item: dict[str, object]) -> None:
        if self._added_bytes - self._sent_bytes >= MAX_WAITING_BYTES:
            warn("Butfor is dropping feedback, because %d MiB wait to be sent.", MAX_WAITING_BYTES >> 20)
            return
        self._items.append(encoded := json.dumps(item, ensure_ascii=False).encode())
        self._added_bytes += len(encoded)

    def send(self, transport: Transport) -> bool:
        """False if some is left. The server keeps one copy of what it is sent twice."""
        if not (self._has_read_spool or self._send_spool(transport)):
            return False
        while batch := _first_batch(list(self._items)):
            if transport.send_feedback(_as_request(batch)) is Answer.LATER:
                return False
            with self._saving:
                self._forget(batch)
        return True

    def save(self) -> None:
        """For a later try, or the next process that sends to the same server with the same key."""
        with self._saving:
            spool = Spool(self._folder, MAX_WAITING_BYTES) if self._items else None
            while spool and (batch := _first_batch(list(self._items))) and spool.put(_as_request(batch), 1):
                self._has_read_spool = False
                self._forget(batch)

    def _forget(self, batch: list[bytes]) -> None:
        """At exit, another thread may have saved what this one was sending."""
        for item in batch:
            if self._items and self._items[0] is item:
                self._sent_bytes += len(self._items.popleft())

    def _send_spool(self, transport: Transport) -> bool:
        try:
            spool = Spool(self._folder, MAX_WAITING_BYTES)
            for entry in spool.entries():
                if (
                    _is_whole(payload := spool.read(entry))
                    and transport.send_feedback(payload) is Answer.LATER
                ):
                    return False
                spool.remove(entry)
        except OSError as error:
            warn("Butfor cannot read its spool (%s).", error)
        self._has_read_spool = True
        return True


def _first_batch(items: list[bytes]) -> list[bytes]:
    batch: list[bytes] = []
    size = 0
    for item in islice(items, MAX_BATCH):
        if (size := size + len(item)) > _BATCH_BYTES and batch:
            break
        batch.append(item)
    return batch


def _as_request(items: list[bytes]) -> bytes:
    return b'{"items":[' + b",".join(items) + b"]}"
