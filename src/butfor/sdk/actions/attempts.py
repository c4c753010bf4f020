"""One try at carrying an action out, and what the adapter learned of it."""

import uuid
from contextvars import ContextVar
from dataclasses import dataclass, field

from butfor.contract.kinds import ExecutionOutcome, ExecutionTransport

_BROKEN_CONNECTION = ("Connect", "Network", "Transport", "Disconnected")


@dataclass(slots=True)
class Attempt:
    """One try at an action. Unless told otherwise, a return means `committed` and an exception `unknown`."""

    number: int = 1
    id: str = field(default_factory=lambda: f"try-{uuid.uuid4().hex}")
    transport: ExecutionTransport | None = None
    outcome: ExecutionOutcome | None = None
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


def settle(attempt: Attempt, error: BaseException | None) -> None:
    if error is None:
        attempt.transport, attempt.outcome = attempt.transport or "ok", attempt.outcome or "committed"
    else:
        attempt.transport = "timeout" if _is_named(error, ("Timeout",)) else "error"
        attempt.outcome = attempt.outcome or "unknown"


def _is_named(error: BaseException, words: tuple[str, ...]) -> bool:
    """Each HTTP and database library has exceptions of its own, with no common base."""
    return any(word in kind.__name__ for kind in type(error).__mro__ for word in words)


def went_unanswered(error: BaseException) -> bool:
    return _is_named(error, ("Timeout", *_BROKEN_CONNECTION))


running: ContextVar[Attempt] = ContextVar("butfor.attempt")


def current_attempt() -> Attempt:
    """The attempt that the calling action is making. Outside any, one that is not recorded."""
    return running.get(None) or Attempt()
