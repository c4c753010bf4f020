"""Who waits for a read, so that it can be given up when they leave."""

import logging
import secrets
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

from butfor.server.store.engine import Engine, Parameters
from butfor.server.store.errors import StoreUnavailableError

logger = logging.getLogger(__name__)

# Most queries end sooner by themselves. One that was just sent may not be known to the engine yet.
_CANCEL_EVERY_SECONDS = 0.05

Result = TypeVar("Result")
Other = TypeVar("Other")


class AskerLeft(BaseException):
    """Like `asyncio.CancelledError`, it is no failure, and passes whatever handles those."""


class Asker:
    def __init__(self) -> None:
        self._label = secrets.token_hex(8)
        self._lock = threading.Lock()
        self.came_at = time.monotonic()
        self.has_left = False
        self._running: list[Engine] = []  # once for each query

    def leave(self) -> None:
        """Does not wait."""
        with self._lock:
            self.has_left = True
            if self._running:
                threading.Thread(target=self._cancel, name="cancel a query", daemon=True).start()

    def _cancel(self) -> None:
        while True:
            time.sleep(_CANCEL_EVERY_SECONDS)
            if not (engines := set(self._running)):
                return
            try:
                for engine in engines:
                    engine.cancel(self._label)
            except StoreUnavailableError as error:
                logger.warning("A query whose client has left could not be cancelled. %s.", error)
                return

    def rows(self, engine: Engine, sql: str, parameters: Parameters) -> Sequence[Sequence[Any]]:
        with self._lock:
            if self.has_left:
                raise AskerLeft
            self._running.append(engine)
        try:
            return engine.rows(sql, parameters, self._label)
        except StoreUnavailableError:
            if self.has_left:
                raise AskerLeft from None
            raise
        finally:
            self._running.remove(engine)


_asker: ContextVar[Asker | None] = ContextVar("asker", default=None)


@contextmanager
def asked_by(asker: Asker | None) -> Iterator[None]:
    earlier = _asker.set(asker)
    try:
        yield
    finally:
        _asker.reset(earlier)


@contextmanager
def to_its_end() -> Iterator[None]:
    """Around work that others share, or that writes. It also serves as a decorator."""
    with asked_by(None):
        yield


def seconds_waited() -> float | None:
    """None where nobody waits, as in a job."""
    return time.monotonic() - asker.came_at if (asker := _asker.get()) else None


def stop_if_left() -> None:
    if (asker := _asker.get()) and asker.has_left:
        raise AskerLeft


def rows_for_the_asker(engine: Engine, sql: str, parameters: Parameters) -> Sequence[Sequence[Any]]:
    asker = _asker.get()
    return asker.rows(engine, sql, parameters) if asker else engine.rows(sql, parameters)


def side_by_side(calls: Sequence[Callable[[], Result]], at_once: int) -> list[Result]:
    """For calls that mostly wait for the engine. They have the caller's asker."""
    if len(calls) < 2:
        return [call() for call in calls]
    with ThreadPoolExecutor(at_once) as pool:
        futures = [pool.submit(copy_context().run, call) for call in calls]
        return [future.result() for future in futures]


def beside(first: Callable[[], Result], second: Callable[[], Other]) -> tuple[Result, Other]:
    """Likewise for two. The first runs in this thread."""
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(copy_context().run, second)
        return first(), other.result()
