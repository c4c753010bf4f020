"""Writes the access log: journal entries of the kind "access"."""

import hashlib
import threading
import time
from collections import Counter, OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from butfor.server.model.scope import Scope
from butfor.server.store.journal import Journal

EntryType = Literal["read", "export", "change", "refusal"]

OUTCOME = "outcome"  # the action of the entry that says how a change ended
REPEAT_SECONDS = 60
MAX_REFUSALS_A_MINUTE = 100

_MAX_REMEMBERED = 20_000


@dataclass(frozen=True, slots=True)
class Act:
    """What a request asks for, with nothing in it that the log must not hold."""

    action: str
    target: str = ""
    details: Mapping[str, Any] = field(default_factory=dict)
    marks: list[str] = field(default_factory=list)
    address: str = ""


def outcome_target(sequence: int) -> str:
    return f"entry:{sequence}"


def fingerprint(scope: Scope, type: EntryType, *question: object) -> bytes:
    return hashlib.sha256(ascii((scope.project, scope.actor, type, question)).encode()).digest()


class AccessLog:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        # Writers that meet in SQLite sleep and try again, which takes far longer than waiting in line.
        self._writing = threading.Lock()
        self._stands_until: OrderedDict[bytes, float] = OrderedDict()
        self._refusals: Counter[tuple[str, str]] = Counter()
        self._counting_until = 0.0

    def add(self, scope: Scope, type: EntryType, act: Act) -> int:
        """Durable when it returns. Gives the entry's place."""
        role = scope.role if scope.rights else ""
        optional = {"role": role, "details": act.details, "marks": act.marks, "address": act.address}
        facts = {"type": type} | {name: fact for name, fact in optional.items() if fact}
        with self._writing:
            return self._journal.add(scope, "access", act.action, act.target, facts)

    def is_repeat(self, fingerprint: bytes) -> bool:
        """Whether a recent entry stands for this request too. It waits for nothing."""
        return time.monotonic() < self._stands_until.get(fingerprint, 0)

    def has_room_for_refusal(self, scope: Scope) -> bool:
        """On the event loop. Else any key could fill the disk with entries that can never be removed."""
        if time.monotonic() >= self._counting_until:
            self._refusals.clear()
            self._counting_until = time.monotonic() + 60
        self._refusals[scope.project, scope.actor] += 1
        return self._refusals[scope.project, scope.actor] <= MAX_REFUSALS_A_MINUTE

    def add_with_repeats(
        self, scope: Scope, type: EntryType, act: Act, fingerprint: bytes, seconds: int = REPEAT_SECONDS
    ) -> None:
        self.add(scope, type, act)
        with self._writing:
            self._stands_until[fingerprint] = time.monotonic() + seconds
            self._stands_until.move_to_end(fingerprint)
            if len(self._stands_until) > _MAX_REMEMBERED:
                self._stands_until.popitem(last=False)

    def add_outcome(
        self, scope: Scope, sequence: int, is_done: bool, made: str = "", result: dict[str, Any] | None = None
    ) -> None:
        optional = {"made": made, "result": result}
        facts = {"entry": sequence, "done": is_done} | {name: fact for name, fact in optional.items() if fact}
        with self._writing:
            self._journal.add(scope, "access", OUTCOME, outcome_target(sequence), facts)
