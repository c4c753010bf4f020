"""What happened to one memory key. The API serves these as they are."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from butfor.server.model.span import SpanRef, Status

MemoryOperation = Literal["read", "write"]


@dataclass(slots=True)
class MemoryUse:
    """One read or write. Its span has the content."""

    span: SpanRef
    at: datetime
    operation: MemoryOperation
    status: Status
    revision: str | None
    previous_revision: str | None
    validation: str | None
    run_name: str


@dataclass(slots=True)
class MemoryPast:
    """What came before one read or write."""

    key: str
    tenant: str | None
    basis: MemoryUse | None  # shows the revision that it read or replaced: its write, or else a read of it
    latest_write: MemoryUse | None  # that neither failed nor was refused
