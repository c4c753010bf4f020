"""What one replayed run has met so far, and how it is stopped."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, Literal, NoReturn

from opentelemetry import context as otel

from butfor.contract.masks import MASKS, is_masked
from butfor.evaluators.building.seen import has_holes, is_cut_json
from butfor.replay.change import MASKED, Change
from butfor.sdk.values import as_text

Replies = Literal["auto", "recorded", "live"]
Policy = Literal["recorded", "live"]
StopCode = Literal["no_answer", "no_content", "needs_model", "not_replayable", "outside_sdk", "over"]

# In the OpenTelemetry context, which already follows a step through streams and coroutines.
PERMIT = otel.create_key("butfor.replay.permit")
Permit = Literal["anything", "network"]

_LONGEST_QUOTE = 200


class ReplayStopped(BaseException):
    """Not an `Exception`, so that an agent's handlers let it pass. The run stops even if one does not."""

    def __init__(self, code: StopCode, reason: str) -> None:
        super().__init__(reason)
        self.code = code


@dataclass(frozen=True, slots=True)
class Note:
    """Where a run departed from the record."""

    code: str
    text: str


@dataclass(slots=True)
class State:
    replies: Replies
    policy: Policy
    live: tuple[str, ...]
    change: Change | None
    package: str  # the entry's
    stopped: ReplayStopped | None = None
    is_over: bool = False
    has_diverged: bool = False  # no recorded reply fits from here on
    has_read_change: bool = False
    notes: dict[Note, None] = field(default_factory=dict)
    live_calls: int = 0
    recorded_calls: int = 0
    live_models: set[str] = field(default_factory=set)
    prompts: set[str] = field(default_factory=set)  # the names of those that the agent asked for
    model_failures: dict[object, str] = field(default_factory=dict)  # by request, until a retry succeeds
    scratch: list[str] = field(default_factory=list)  # temporary files and folders that the run made
    at_work: list[Callable[[], bool]] = field(default_factory=list)  # asks each thread, job and task
    lock: threading.RLock = field(default_factory=threading.RLock)

    def stop(self, code: StopCode, reason: str) -> NoReturn:
        self.check()
        self.stopped = ReplayStopped(code, reason)
        raise self.stopped

    def check(self) -> None:
        if self.stopped is not None:
            raise ReplayStopped(self.stopped.code, str(self.stopped))
        if self.is_over:
            raise ReplayStopped("over", "The replay that started this thread or task has ended.")

    def note(self, code: str, text: str) -> None:
        self.notes[Note(code, text)] = None

    @property
    def is_busy(self) -> bool:
        return any(is_running() for is_running in self.at_work)

    def lacks(self, what: str) -> NoReturn:
        self.stop(
            "no_content", f"The record lacks {what}: it was not captured, or is masked, cut or withheld."
        )

    def make_do_with(self, value: Any, what: str, is_suspect: bool = False) -> None:
        """For a value that the record does not hold whole.

        A mask is the same with the change and without it, so it cannot fake a difference, unless the
        change removes it.
        """
        if is_suspect or not is_only_masked(value):
            self.lacks(what)
        self.note(MASKED, f"A part of {what} is masked in the record. The agent got it with the mask.")

    def may_read_live(self, name: str) -> bool:
        return is_permitted() or any(fnmatchcase(name, pattern) for pattern in self.live)

    def read_change(self) -> None:
        self.has_read_change = self.has_diverged = True

    def model_answered(self, request: object, error: str | None) -> None:
        if error is None:
            self.model_failures.pop(request, None)
        else:
            self.model_failures[request] = error


STATE: ContextVar[State | None] = ContextVar("butfor.replay.state", default=None)


def is_only_masked(value: Any) -> bool:
    """Whether masks are all that it lacks, and something is left beside them."""
    text = as_text(value)
    is_all_mask = text.startswith(MASKS) and text.find("]") in (-1, len(text) - 1)
    for mask in MASKS:
        text = text.replace(mask, "")
    return is_masked(value) and not (is_all_mask or has_holes(text) or is_cut_json(value))


def is_permitted(*, beyond_network: bool = False) -> bool:
    """Whether the code that is running may reach outside the process."""
    permit = otel.get_value(PERMIT)
    return permit == "anything" if beyond_network else bool(permit)


@contextmanager
def permitted() -> Iterator[None]:
    token = otel.attach(otel.set_value(PERMIT, "anything"))
    try:
        yield
    finally:
        otel.detach(token)


def quoted(value: object) -> str:
    text = as_text(value)
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}…"
