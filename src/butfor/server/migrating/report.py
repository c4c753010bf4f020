"""What a migration tells of itself."""

from collections.abc import Callable
from dataclasses import dataclass

from butfor.server.ledger.reports import Audit

# What is being copied or checked, how many of it are done, and how many there are.
Progress = Callable[[str, int, int], None]


class CannotMigrate(Exception):  # noqa: N818
    """The message says why, for the person who asked."""


@dataclass(frozen=True, slots=True)
class Counts:
    """Rows by table."""

    records: dict[str, int]
    span_store: dict[str, int]
    blobs: int

    def differences(self, found: "Counts") -> list[str]:
        ours, theirs = (one.records | one.span_store | {"blobs": one.blobs} for one in (self, found))
        return [
            f"{theirs[name]:,} {name} of {count:,}" for name, count in ours.items() if theirs[name] != count
        ]


@dataclass(frozen=True, slots=True)
class Migrated:
    data_dir: str
    is_encrypted: bool
    counts: Counts  # equal in the folder and in the cluster
    unreadable_parts: list[str]  # of the folder's span store, which had put them aside
    audits: dict[str, Audit]  # by project
    passed: bool
    was_done_before: bool = False
