"""What reading a request can end in."""

from dataclasses import dataclass, field
from enum import Enum
from typing import Generic, TypeVar

Record = TypeVar("Record")


class Encoding(Enum):
    PROTOBUF = "application/x-protobuf"
    JSON = "application/json"


@dataclass(frozen=True, slots=True)
class Rejection:
    """One refused record. `reason` is one of a few fixed texts; `example` locates it and holds no content."""

    reason: str
    example: str


@dataclass(slots=True)
class Decoded(Generic[Record]):
    records: list[Record] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)


class Malformed(Exception):  # noqa: N818
    """The request as a whole cannot be read."""


class NewerContract(Malformed):
    """All its records are of a version of the contract that a later server may read."""


class TooLarge(Exception):  # noqa: N818
    """The request as a whole is over a limit."""


class Unsupported(Exception):  # noqa: N818
    """The request is in an encoding that the server does not read."""


class BadRecordError(Exception):
    """One span or log record is refused, for the reason in the message. The others stand."""
