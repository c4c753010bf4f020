"""A remapping as it is stored, and as it is shown."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from butfor.server.remapping.rereading import Rereading

RemapStep = Literal["mapping", "erasing", "listing", "explaining", "done"]


@dataclass(slots=True)
class Tally:
    read: int = 0
    changed: int = 0
    left: dict[str, int] = field(default_factory=dict)
    differences: dict[str, int] = field(default_factory=dict)
    examples: dict[str, int] = field(default_factory=dict)  # of each difference, a time of arrival

    def add(self, received_ns: int, found: Rereading) -> None:
        self.read += 1
        self.changed += bool(found.columns)
        if found.left:
            self.left[found.left] = self.left.get(found.left, 0) + 1
        for difference in found.differences:
            self.differences[difference] = self.differences.get(difference, 0) + 1
            self.examples[difference] = received_ns


@dataclass(slots=True)
class RemapRow:
    is_dry_run: bool
    id: str
    version: int
    total: int
    through_ns: int
    started_ns: int
    step: RemapStep = "mapping"
    position: int = 0
    tallied_ns: int = 0
    tally: Tally = field(default_factory=Tally)
    ended_ns: int | None = None


@dataclass(frozen=True, slots=True)
class RemapChange:
    description: str
    spans: int
    trace_id: str | None  # of an example that is still stored
    span_id: str | None


@dataclass(frozen=True, slots=True)
class RemapOmission:
    reason: Literal["policy", "erased", "expired", "suspect"]
    description: str
    spans: int


@dataclass(frozen=True, slots=True)
class Remap:
    """Every count of spans takes in log records."""

    id: str
    is_dry_run: bool
    version: int
    step: RemapStep
    total: int
    read: int
    changed: int
    changes: list[RemapChange]
    left: list[RemapOmission]
    obstacle: str | None
    started_at: datetime
    ended_at: datetime | None


@dataclass(frozen=True, slots=True)
class RemappingState:
    version: int  # of this server's mapping
    outdated_spans: int  # stored under an older one, and not gone through since
    latest: Remap | None
    dry_run: Remap | None
