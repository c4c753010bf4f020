"""Whether anyone asked for a removal. The server would also carry out one planted in its tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from butfor.server.ledger.stored import LATEST, Stored
from butfor.server.model.time import DAY
from butfor.server.store.tables import journal

_ROUNDING_NS = 10**6


@dataclass(frozen=True, slots=True)
class _Retention:
    from_ns: int
    until_ns: int
    evidence_ns: float
    content_ns: float


@dataclass(frozen=True, slots=True)
class _Sampling:
    from_ns: int
    until_ns: int
    since_ns: float
    grace_ns: float


def _number(value: object) -> float:
    return value if isinstance(value, int | float) else float("inf")


def _settings(stored: Stored, kind: str) -> Iterator[tuple[str, int, int, dict[str, Any]]]:
    """The target of each, from when until when it stood, and its facts."""
    entries = stored.entries(journal.c.kind == kind, journal.c.action == "set")
    ends = [entry["at_ns"] for entry in entries[1:]] + [LATEST]
    for entry, until_ns in zip(entries, ends, strict=False):
        facts = entry["facts"] if isinstance(entry["facts"], dict) else {}
        yield entry["target"], entry["at_ns"], until_ns, facts


def _requests(stored: Stored, kind: str) -> set[str]:
    return {
        entry["target"] for entry in stored.entries(journal.c.kind == kind, journal.c.action == "request")
    }


def _period(days: object) -> float:
    return days * DAY if isinstance(days, int | float) and days > 0 else float("inf")


class Mandates:
    """From the journal, whose entries the audit checks too."""

    def __init__(self, stored: Stored) -> None:
        self.erasures, self.remappings = _requests(stored, "erasure"), _requests(stored, "remapping")
        self._samplings = {
            version: _Sampling(
                from_ns, until_ns, _number(facts.get("since_ns")), _number(facts.get("grace_seconds")) * 10**9
            )
            for version, from_ns, until_ns, facts in _settings(stored, "sampling")
            if facts.get("enabled") is True
        }
        self._retentions = []
        for _, from_ns, until_ns, facts in _settings(stored, "expiry"):
            periods = [_period(facts.get(f"{name}_days")) for name in ("evidence", "traces", "content")]
            self._retentions.append(_Retention(from_ns, until_ns, periods[0], min(periods)))

    def had_expired(self, received_ns: int, at_ns: int, is_removed: bool) -> bool:
        return any(
            setting.from_ns <= at_ns
            and min(at_ns, setting.until_ns) - received_ns + _ROUNDING_NS
            >= (setting.evidence_ns if is_removed else setting.content_ns)
            for setting in self._retentions
        )

    def could_be_sampled_out(self, received_ns: int, at_ns: int, version: str) -> bool:
        if not (policy := self._samplings.get(version)):
            return False
        age_ns = min(at_ns, policy.until_ns) - received_ns + _ROUNDING_NS
        return policy.from_ns <= at_ns and policy.since_ns < received_ns and age_ns >= policy.grace_ns
