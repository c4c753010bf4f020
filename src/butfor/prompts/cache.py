"""The prompts of one server and key. One thread makes every request, so a caller can stop waiting."""

import math
import os
import random
import threading
import time
from contextvars import Context
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import httpx

from butfor.client.errors import NotFoundError, refusal
from butfor.connecting import cause_of
from butfor.errors import ButforError
from butfor.prompts.disk import Disk, Stored, Wanted
from butfor.sdk import settings
from butfor.sdk.export.sender import LONGEST_PAUSE_SECONDS, NO_FORK
from butfor.sdk.export.transport import UNREACHABLE, Transport
from butfor.sdk.faults import warn

WAIT_WITH_COPY_SECONDS = 1.0

_REQUEST_SECONDS = 10.0
_FIRST_PAUSE_SECONDS = 1.0
_AT_ONCE_SECONDS = 0.25
_FORGET_UNKNOWN_SECONDS = 3600.0

_jitter = random.SystemRandom()


class Known(NamedTuple):
    stored: Stored | None
    is_stale: bool
    failure: ButforError


@dataclass(slots=True)
class _Entry:
    wanted: Wanted
    stored: Stored | None
    etag: str = ""
    failure: ButforError | None = None
    refresh: float = math.inf
    pause: float = _FIRST_PAUSE_SECONDS
    # Times are those of `time.monotonic`.
    due: float = -math.inf
    used: float = -math.inf
    confirmed: float | None = None
    last_asked: float | None = None  # when the last request that has ended began
    is_being_asked: bool = False


class Cache:
    def __init__(self, url: str, key: str, folder: Path) -> None:
        self._address = url, key, settings.project()
        self._disk = Disk(folder, self._address)
        self._entries: dict[Wanted, _Entry] = {}
        self._begin()

    def _begin(self) -> None:
        self._transport = Transport(*self._address)
        self._changed = threading.Condition()
        self._is_running = False
        self._silent_since = math.inf

    def after_fork(self) -> None:
        """The lock, the connection and the thread were the parent's. An idle worker follows labels too."""
        self._begin()
        for entry in self._entries.values():
            if entry.is_being_asked:
                entry.due, entry.is_being_asked = -math.inf, False
        if self._entries:
            self._start()

    def forget(self) -> None:
        """Empty the memory, as a restart would. The thread ends."""
        with self._changed:
            self._entries.clear()
            self._changed.notify_all()

    def is_at_hand(self, wanted: Wanted, refresh: float, has_fallback: bool) -> bool:
        """Whether `get` answers without a look at the disk or a wait."""
        entry = self._entries.get(wanted)
        if entry is None or entry.last_asked is None or (refresh == 0 and wanted.label):
            return False
        return has_fallback or entry.stored is not None

    def get(self, wanted: Wanted, refresh: float, timeout: float, has_fallback: bool) -> Known:
        with self._changed:
            now, is_at_hand = time.monotonic(), self.is_at_hand(wanted, refresh, has_fallback)
            if (entry := self._entries.get(wanted)) is None:
                entry = self._entries[wanted] = _Entry(wanted, Stored.parse(self._disk.read(wanted)))
            entry.used = now
            if wanted.label and 0 < refresh < entry.refresh:
                entry.refresh = refresh
                self._ask_by(entry, (entry.last_asked or now) + refresh)
            if not is_at_hand:
                patience = min(timeout, WAIT_WITH_COPY_SECONDS) if entry.stored else timeout
                self._wait_for(entry, patience, refresh)
            oldest = now if refresh == 0 and wanted.label else now - entry.refresh - _REQUEST_SECONDS
            is_overdue = entry.confirmed is None or entry.confirmed < oldest
            failure = entry.failure or ButforError(f"{self._transport.where} has not answered.")
            return Known(entry.stored, is_overdue or entry.failure is not None, failure)

    def _wait_for(self, entry: _Entry, patience: float, refresh: float) -> None:
        """Patience counts from when the server fell silent, so all calls together wait for it once."""
        now = time.monotonic()
        needs_new_request = refresh == 0 or entry.last_asked is not None
        if needs_new_request or not entry.is_being_asked:
            self._ask_by(entry, -math.inf)
        self._silent_since = min(self._silent_since, now)
        self._changed.wait_for(
            lambda: entry.last_asked is not None and (entry.last_asked >= now or not needs_new_request),
            self._silent_since + patience - now,
        )

    def _ask_by(self, entry: _Entry, due: float) -> None:
        entry.due = min(entry.due, due)
        self._start()
        self._changed.notify_all()

    def _start(self) -> None:
        if not self._is_running:
            # In a context of its own it belongs to no trace, and no replay guards it.
            thread = Context().run(threading.Thread, target=self._run, name="butfor-prompts", daemon=True)
            Context().run(thread.start)
            self._is_running = True

    def _run(self) -> None:
        while entry := self._next_due():
            began = time.monotonic()
            try:
                self._ended(entry, began, *self._fetch(entry))
            except ButforError as failure:
                self._failed(entry, began, failure)
            except Exception as error:
                self._failed(entry, began, ButforError(f"The request failed ({type(error).__name__})."))

    def _next_due(self) -> _Entry | None:
        with self._changed:
            while self._entries:
                entry = min(self._entries.values(), key=lambda entry: entry.due)
                if entry.due > (now := time.monotonic()):
                    self._changed.wait(min(entry.due - now, _FORGET_UNKNOWN_SECONDS))
                elif entry.stored is None and now - entry.used > _FORGET_UNKNOWN_SECONDS:
                    del self._entries[entry.wanted]
                else:
                    entry.due, entry.is_being_asked = math.inf, True
                    self._silent_since = min(self._silent_since, now)
                    return entry
            self._is_running = False
            self._transport.close()
            return None

    def _fetch(self, entry: _Entry) -> tuple[Stored, str]:
        name, label, version = entry.wanted
        try:
            response = self._transport.request(
                "GET",
                f"/api/v1/prompts/{name}/template",
                params={"label": label} if label else {"version": version},
                headers={"if-none-match": entry.etag} if entry.etag else {},
                timeout=_REQUEST_SECONDS,
            )
        except UNREACHABLE as error:
            raise ButforError(f"{self._transport.where} cannot be reached ({cause_of(error)}).") from None
        if response.status_code == httpx.codes.NOT_MODIFIED and entry.stored:
            return entry.stored, entry.etag
        if not response.is_success:
            failure = refusal(response)
            is_butfors_word = "problem+json" in response.headers.get("content-type", "")  # and no proxy's
            if is_butfors_word and isinstance(failure, NotFoundError):
                self._disk.remove(entry.wanted)
            raise failure
        with NO_FORK:
            stored = Stored.parse(response.content)
        if stored is None:
            raise ButforError(f"The reply from {self._transport.where} is no prompt.", response.status_code)
        self._disk.keep(entry.wanted, response.content)
        return stored, response.headers.get("etag", "")

    def _ended(self, entry: _Entry, began: float, stored: Stored, etag: str) -> None:
        with self._changed:
            entry.stored, entry.etag, entry.failure, entry.pause = stored, etag, None, _FIRST_PAUSE_SECONDS
            entry.confirmed, entry.last_asked, entry.is_being_asked = began, began, False
            entry.due = min(entry.due, began + entry.refresh * _jitter.uniform(0.8, 1))
            self._silent_since = math.inf
            self._changed.notify_all()

    def _failed(self, entry: _Entry, began: float, failure: ButforError) -> None:
        if entry.stored and self._entries.get(entry.wanted) is entry:
            kept = f"version {entry.stored.version}"
            warn(f"Butfor could not refresh {entry.wanted}, and goes on with {kept}. %s", failure)
        with self._changed:
            now = time.monotonic()
            entry.failure, entry.etag, entry.last_asked, entry.is_being_asked = failure, "", began, False
            entry.due = min(entry.due, now + min(entry.pause, entry.refresh))
            entry.pause = min(entry.pause * _jitter.uniform(1.5, 2), LONGEST_PAUSE_SECONDS)
            if now - began < _AT_ONCE_SECONDS or httpx.codes.is_client_error(failure.status or 0):
                self._silent_since = math.inf
            self._changed.notify_all()


_caches: dict[tuple[str, ...], Cache] = {}


def current_cache() -> Cache:
    stated = settings.Stated.address
    url, key = settings.server_url(stated.url), settings.setting(stated.key, "KEY")
    address = url, key, settings.project(), settings.setting(stated.spool_dir, "SPOOL_DIR")
    if address not in _caches:
        _caches.setdefault(address, Cache(url, key, settings.spool_folder(stated.spool_dir, url, key)))
    return _caches[address]


def forget_all() -> None:
    while _caches:
        _caches.popitem()[1].forget()


def _after_fork() -> None:
    for cache in _caches.values():
        cache.after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
