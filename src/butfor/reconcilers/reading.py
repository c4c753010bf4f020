"""Calls a source within its time limit, and words a failure so that it can be stored."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from typing import Any, Generic, TypeVar

from butfor.reconcilers.credentials import without
from butfor.reconcilers.errors import SourceError
from butfor.reconcilers.source import Source
from butfor.reconcilers.templates import as_text

_GRACE_SECONDS = 1  # so that a driver's own, clearer, time-out comes first
_LONGEST_MESSAGE = 300

T = TypeVar("T")


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif len(text := as_text(value)) > 2:
        yield text


def failure(source: Source[Any, Any], error: BaseException, values: Any = ()) -> str:
    """Without credentials, and without the action's values: the last error is kept apart from content."""
    message = str(error) if isinstance(error, SourceError) else f"{type(error).__name__}: {error}"
    message = without(source.credentials.out_of_message(message), list(_texts(values))[:1000], "[value]")
    line = message.strip().partition("\n")[0][:_LONGEST_MESSAGE].rstrip(".: ")
    return f"{source.name} could not be read: {line.encode(errors='replace').decode()}."


class Caller(Generic[T]):
    """A thread cannot be stopped, so a call that overruns is left behind, and only so many are."""

    def __init__(self, source: Source[Any, Any]) -> None:
        self._timeout = source.settings.timeout
        self._threads = threading.Semaphore(2 * source.settings.concurrency)

    def _run(self, call: Callable[[], T], outcome: Future[T]) -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:  # a plug-in may even call sys.exit
            outcome.set_exception(error)
        finally:
            self._threads.release()

    def together(self, calls: Sequence[Callable[[], T]]) -> list[T | BaseException]:
        outcomes: list[Future[T]] = [Future() for _ in calls]
        for call, outcome in zip(calls, outcomes, strict=True):
            if self._threads.acquire(blocking=False):
                threading.Thread(target=self._run, args=(call, outcome), daemon=True).start()
            else:
                outcome.set_exception(SourceError("earlier reads have still not returned"))
        until = time.monotonic() + self._timeout + _GRACE_SECONDS
        return [self._awaited(outcome, until) for outcome in outcomes]

    def _awaited(self, outcome: Future[T], until: float) -> T | BaseException:
        try:
            return outcome.exception(max(until - time.monotonic(), 0)) or outcome.result()
        except TimeoutError:
            return SourceError(f"no answer within {self._timeout:g} seconds")
