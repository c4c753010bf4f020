"""Locks among processes: PostgreSQL's advisory locks, which end with the session that holds them."""

import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

import psycopg

from butfor.server.store.cluster.coordination import Coordination, Session
from butfor.server.store.errors import StoreUnavailableError

_KEY = "hashtextextended(%s, 0)"


class _OfThisThread(threading.local):
    session: Session | None = None
    held = 0

    def __init__(self) -> None:
        self.lending = ExitStack()


class LockSessions:
    """All locks of a thread are in one session, so that PostgreSQL can see a deadlock and end it."""

    def __init__(self, coordination: Coordination) -> None:
        self._coordination = coordination
        self._thread = _OfThisThread()

    def take(self, name: str, blocking: bool) -> bool:
        thread, is_taken = self._thread, False
        if thread.session is None:
            thread.session = thread.lending.enter_context(self._coordination.session())
        try:
            function = "pg_advisory_lock" if blocking else "pg_try_advisory_lock"
            is_taken = self._ask(f"SELECT {function}({_KEY})", name) is not False
            thread.held += is_taken
            return is_taken
        finally:
            self._return_if_unused()

    def give_back(self, name: str) -> None:
        self._thread.held -= 1
        with suppress(StoreUnavailableError):  # then it has gone with the session
            self._ask(f"SELECT pg_advisory_unlock({_KEY})", name)
        self._return_if_unused()

    def require_held(self) -> None:
        if self._thread.session is not None:
            self._ask("SELECT 1")

    def _ask(self, sql: str, *values: str) -> Any:
        session = self._thread.session
        assert session is not None
        try:
            return session.execute(sql, values).fetchall()[0][0]
        except psycopg.Error:
            session.close()
            raise StoreUnavailableError("The record store failed: a lock was lost") from None

    def _return_if_unused(self) -> None:
        if not self._thread.held:
            self._thread.session = None
            self._thread.lending.close()


class SharedLock:
    def __init__(self, name: str, sessions: LockSessions, on_taken: Callable[[], None]) -> None:
        self._name = name.encode("unicode_escape").decode()  # PostgreSQL's text cannot hold NUL
        self._sessions = sessions
        self._on_taken = on_taken
        self._in_process = threading.RLock()  # so that threads wait without a connection each
        self._depth = 0

    def acquire(self, blocking: bool = True) -> bool:
        if not self._in_process.acquire(blocking):
            return False
        with ExitStack() as undo:
            undo.callback(self._in_process.release)
            if not self._depth:
                if not self._sessions.take(self._name, blocking):
                    return False
                undo.callback(self._sessions.give_back, self._name)
                self._on_taken()
            self._depth += 1
            undo.pop_all()
        return True

    def release(self) -> None:
        self._depth -= 1
        if not self._depth:
            self._sessions.give_back(self._name)
        self._in_process.release()

    def __enter__(self) -> None:
        self.acquire()

    def __exit__(self, *_: object) -> None:
        self.release()
