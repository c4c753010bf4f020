"""One try at carrying an action out, and what the adapter learned of it."""

import uuid
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Literal

Transport = Literal["ok", "timeout", "error", "queued"]
Outcome = Literal["committed", "rejected", "unknown"]

_BROKEN_CONNECTION = ("Connect", "Network", "Transport", "Disconnected")


@dataclass(slots=True)
class Attempt:
    """Unless told otherwise, a return means `committed` and an exception means `unknown`."""

    number: int = 1
    id: str = field(default_factory=lambda: f"try-{uuid.uuid4().hex}")
    transport: Transport | None = None
    outcome: Outcome | None = None
    receipt: object = None
    correlation_id: object = None

    def committed(self, receipt: object = None) -> None:
        """The other system says that it took effect. `receipt` is its id for the effect."""
        self.outcome, self.receipt = "committed", receipt

    def rejected(self) -> None:
        """The other system says that it did nothing."""
        self.outcome = "rejected"

    def queued(self) -> None:
        """The other system has taken the request, and will act later."""
        self.transport, self.outcome = "queued", "unknown"

    def unknown(self) -> None:
        """The answer does not say whether it took effect."""
        self.outcome = "unknown"

    def settle(self, error: BaseException | None) -> None:
        if error is None:
            self.transport, self.outcome = self.transport or "ok", self.outcome or "committed"
        else:
            self.transport = "timeout" if _is_named(error, ("Timeout",)) else "error"
            self.outcome = self.outcome or "unknown"


def _is_named(error: BaseException, words: tuple[str, ...]) -> bool:
    """Each HTTP and database library has exceptions of its own, with no common base."""
    return any(word in kind.__name__ for kind in type(error).__mro__ for word in words)


def went_unanswered(error: BaseException) -> bool:
    return _is_named(error, ("Timeout", *_BROKEN_CONNECTION))


running: ContextVar[Attempt] = ContextVar("butfor.attempt")


def current_attempt() -> Attempt:
    """The attempt that the calling action is making. Outside any, one that is not recorded."""
    return running.get(None) or Attempt()
