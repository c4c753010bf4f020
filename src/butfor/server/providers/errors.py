from typing import Literal

Cause = Literal[
    "not_configured",
    "over_cap",
    "timeout",
    "rate_limited",
    "unavailable",
    "rejected",
    "bad_reply",
    "stopping",
]


class ProviderError(Exception):
    """The message is a sentence for a project's users. It holds no address and no key."""

    def __init__(self, cause: Cause, message: str, retry_seconds: float | None = None) -> None:
        super().__init__(message)
        self.cause: Cause = cause
        self.retry_seconds = retry_seconds  # when it is worth asking again, where that is known


def too_large(most_bytes: int) -> ProviderError:
    return ProviderError("bad_reply", f"The model's reply is larger than {most_bytes >> 20} MiB.")
