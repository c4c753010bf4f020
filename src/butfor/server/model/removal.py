"""Changes to the stored record that the project asked for, as against tampering."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, Literal


@dataclass(frozen=True, slots=True)
class Removal:
    """Rows of the table `spans` are named by `received_ns`, which no two of them share."""

    reason: Literal["erasure", "expiry", "sampling", "remapping"]
    reference: str  # the id of the erasure, sweep or remapping, or the version of the sampling policy
    removed: Sequence[int] = ()
    # Rows that stay, each with the columns that change, as a SELECT will give them afterwards.
    changed: Mapping[int, Mapping[str, Any]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Cutoffs:
    """What arrived before these times has expired. Content never outlasts its trace, nor that the rest."""

    content: int = 0
    traces: int = 0
    evidence: int = 0
    metrics: int = 0


class Expiry(IntEnum):
    """How much of a row or a run has expired. The column `expired` holds it."""

    NOTHING = 0
    CONTENT = 1
    TRACE = 2  # but evidence hangs on it, so its outline stays
    ALL = 3  # of a run: only its figures are left


# A detail of a span that retention has thinned: "content", or "trace" where spans around it may be gone.
# No sender can set it, since it lacks the contract's prefix.
EXPIRED = "expired"
ERASED = "[erased]"
