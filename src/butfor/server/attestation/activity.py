"""What has become of each project's tokens in the processes that are running."""

import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from msgspec import convert, to_builtins

from butfor.server.model.scope import Scope
from butfor.server.model.trust import RefusedToken, Trust
from butfor.server.store.peers import Peers

_REPORT = "tokens"

_Key = TypeVar("_Key")


@dataclass(frozen=True, slots=True)
class Tally:
    spans: int
    last_ns: int
    last_trace_id: str


@dataclass(slots=True)
class Tallies:
    accepted: dict[str, Tally] = field(default_factory=dict)  # by the id of the issuer's key
    refused: dict[RefusedToken, Tally] = field(default_factory=dict)


def _one_more(tally: Tally | None, trace_id: str) -> Tally:
    return Tally(tally.spans + 1 if tally else 1, time.time_ns(), trace_id)


def _add(tallies: dict[_Key, Tally], others: Iterable[tuple[_Key, Tally]]) -> None:
    for key, other in others:
        if own := tallies.get(key):
            later = max(own, other, key=lambda tally: tally.last_ns)
            other = Tally(own.spans + other.spans, later.last_ns, later.last_trace_id)
        tallies[key] = other


class Activity:
    def __init__(self, peers: Peers) -> None:
        self._peers = peers
        self._by_project: dict[str, Tallies] = {}
        self._lock = threading.Lock()
        peers.report(_REPORT, self._report)

    def _report(self) -> Any:
        with self._lock:
            by_project = self._by_project.items()
            return to_builtins(
                {key: ([*one.accepted.items()], [*one.refused.items()]) for key, one in by_project}
            )

    def note(self, scope: Scope, trace_id: str, trust: Trust) -> None:
        with self._lock:
            tallies = self._by_project.setdefault(scope.project, Tallies())
            for key_id in trust.issuer_key_ids:
                tallies.accepted[key_id] = _one_more(tallies.accepted.get(key_id), trace_id)
            for refusal in trust.refused:
                tallies.refused[refusal] = _one_more(tallies.refused.get(refusal), trace_id)

    def of(self, scope: Scope) -> Tallies:
        with self._lock:
            own = self._by_project.get(scope.project, Tallies())
            tallies = Tallies(dict(own.accepted), dict(own.refused))
        for report in self._peers.reports(_REPORT).values():
            accepted, refused = report.get(scope.project, ([], []))
            _add(tallies.accepted, convert(accepted, list[tuple[str, Tally]]))
            _add(tallies.refused, convert(refused, list[tuple[RefusedToken, Tally]]))
        return tallies
