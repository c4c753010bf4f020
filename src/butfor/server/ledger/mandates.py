"""Whether anyone asked for a removal. The server would also carry out one planted in its tables."""

from dataclasses import dataclass

from butfor.server.ledger.stored import LATEST, Stored
from butfor.server.store.tables import journal

_DAY_NS = 86_400 * 10**9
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


def _sampling_policies(stored: Stored) -> dict[str, _Sampling]:
    """Those that were on, by version."""
    settings = stored.entries(journal.c.kind == "sampling", journal.c.action == "set")
    ends = [entry["at_ns"] for entry in settings[1:]] + [LATEST]
    return {
        entry["target"]: _Sampling(
            entry["at_ns"],
            until_ns,
            _number(facts.get("since_ns")),
            _number(facts.get("grace_seconds")) * 10**9,
        )
        for entry, until_ns in zip(settings, ends, strict=False)
        if isinstance(facts := entry["facts"], dict) and facts.get("enabled") is True
    }


def _period(days: object) -> float:
    return days * _DAY_NS if isinstance(days, int | float) and days > 0 else float("inf")


class Mandates:
    """From the journal, whose entries the audit checks too."""

    def __init__(self, stored: Stored) -> None:
        requests = stored.entries(journal.c.kind == "erasure", journal.c.action == "request")
        self.erasures = {entry["target"] for entry in requests}
        requests = stored.entries(journal.c.kind == "remapping", journal.c.action == "request")
        self.remappings = {entry["target"] for entry in requests}
        settings = stored.entries(journal.c.kind == "expiry", journal.c.action == "set")
        ends = [entry["at_ns"] for entry in settings[1:]] + [LATEST]
        self._samplings = _sampling_policies(stored)
        self._retentions = []
        for entry, until_ns in zip(settings, ends, strict=False):
            facts = entry["facts"] if isinstance(entry["facts"], dict) else {}
            periods = [_period(facts.get(f"{name}_days")) for name in ("evidence", "traces", "content")]
            self._retentions.append(_Retention(entry["at_ns"], until_ns, periods[0], min(periods)))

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
