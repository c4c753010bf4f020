"""A fault in recording is logged, and never reaches the application."""

import logging
import time
from types import TracebackType

logger = logging.getLogger("butfor")

_QUIET_SECONDS = 60
_last_said: dict[str, float] = {}


def warn(message: str, *values: object, error: BaseException | None = None) -> None:
    """Each kind of message at most once a minute, since its cause may come with every span."""
    now = time.monotonic()
    is_news = now - _last_said.get(message, now - _QUIET_SECONDS) >= _QUIET_SECONDS
    if is_news:
        _last_said[message] = now
    logger.log(logging.WARNING if is_news else logging.DEBUG, message, *values, exc_info=error)


class Contained:
    """A `with` block whose exceptions are logged. It has no state, so one instance serves every thread."""

    __slots__ = ("_message",)

    def __init__(self, doing: str) -> None:
        self._message = f"Butfor could not {doing}."

    def __enter__(self) -> None:
        return None

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> bool:
        if not isinstance(error, Exception):
            return False
        warn(self._message, error=error)
        return True
