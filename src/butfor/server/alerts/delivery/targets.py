"""Where and how a destination is reached. All of it is sealed in the store."""

from dataclasses import dataclass, field

from butfor.server.outgoing.relay import Relay


@dataclass(frozen=True, slots=True, repr=False)
class Target:
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    secret: str = ""
    former_secret: str = ""  # it signs too for a while, so that the receiver can change over
    former_until_ns: int = 0
    recipients: list[str] = field(default_factory=list)
    relay: Relay | None = None
