"""What was turned away. Exporters rarely show it, so the metrics, the log and the status page do."""

import logging
import math
import time
from collections import Counter as Tally
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Literal, get_args

import msgspec
from prometheus_client import Counter

from butfor.redaction import redact_text
from butfor.server.model.scope import Scope
from butfor.server.otlp import Rejection
from butfor.server.store.peers import Peers

logger = logging.getLogger(__name__)

Reason = Literal[
    "malformed",
    "too_large",
    "unsupported",
    "newer_contract",
    "unauthenticated",
    "forbidden",
    "unknown_project",
    "rate_limited",
    "overloaded",
    "store_failed",
    "stopping",
]

_SHOWN_AS: dict[Reason, str] = {
    "malformed": "A request could not be read",
    "too_large": "A request was over a limit",
    "unsupported": "A request had an unknown encoding",
    "newer_contract": "A request was of a newer contract than this server reads",
    "unauthenticated": "A request had no valid key",
    "unknown_project": "A request named a project that does not exist",
    "forbidden": "A key sent spans to a project where it may not",
    "rate_limited": "A sender was asked to retry: its key was over the rate limit",
    "overloaded": "A sender was asked to retry: too much was waiting",
    "store_failed": "A sender was asked to retry: the store failed",
}
_REPORT = "refusals"
_NO_PROJECT = ""
_MAX_EXAMPLE_CHARACTERS = 300
_LOG_EVERY_SECONDS = 10
_RECORDS = Counter("butfor_records_refused", "Spans and log records left out of an accepted export.")
_EXPORTS = Counter("butfor_exports_refused", "Exports that were refused whole.", ["reason"])
_EXPORTS_FOR = {reason: _EXPORTS.labels(reason) for reason in get_args(Reason)}


@dataclass(frozen=True, slots=True)
class Refusal:
    reason: str
    count: int
    last_at: datetime
    example: str


def _add(refusals: dict[str, Refusal], new: Refusal) -> None:
    if known := refusals.get(new.reason):
        new = replace(max(new, known, key=lambda one: one.last_at), count=known.count + new.count)
    refusals[new.reason] = new


class Refusals:
    """Each process remembers its own since it started, and tells the others."""

    def __init__(self, peers: Peers) -> None:
        self._peers = peers
        self._by_project: dict[str, dict[str, Refusal]] = {}
        self._unlogged: Tally[str] = Tally()
        self._logged_at: dict[str, float] = {}
        peers.report(_REPORT, self._report)

    def export(self, reason: Reason, scope: Scope | None = None, example: str = "") -> None:
        """With an example, it is shown on the status page too: without a scope, to who manages the server."""
        _EXPORTS_FOR[reason].inc()
        self._log("export_refused", "An export was refused.", reason, scope, 1)
        if example:
            self._remember(scope.project if scope else _NO_PROJECT, _SHOWN_AS[reason], example, 1)

    def records(self, scope: Scope, rejections: Sequence[Rejection]) -> None:
        examples = {rejection.reason: rejection.example for rejection in rejections}
        for reason, count in Tally(rejection.reason for rejection in rejections).items():
            _RECORDS.inc(count)
            self._log("records_refused", "Records of an export were refused.", reason, scope, count)
            self._remember(scope.project, f"A record was refused: {reason}", examples[reason], count)

    def _log(self, event: str, message: str, reason: str, scope: Scope | None, count: int) -> None:
        """A sender that is refused goes on sending, so one line stands for many."""
        self._unlogged[reason] += count
        if (now := time.monotonic()) >= self._logged_at.get(reason, -math.inf) + _LOG_EVERY_SECONDS:
            self._logged_at[reason] = now
            fields = {"event": event, "reason": reason, "count": self._unlogged.pop(reason)}
            sender = {"project": scope.project, "key_id": scope.key_id or None} if scope else {}
            logger.warning(message, extra=fields | sender)

    def _remember(self, project: str, reason: str, example: str, count: int) -> None:
        """`reason` is one of a few fixed texts."""
        refusal = Refusal(reason, count, datetime.now(UTC), redact_text(example)[:_MAX_EXAMPLE_CHARACTERS])
        _add(self._by_project.setdefault(project, {}), refusal)

    def _report(self) -> dict[str, list[Refusal]]:
        return {project: list(refusals.values()) for project, refusals in list(self._by_project.items())}

    def forget(self, scope: Scope) -> None:
        """In this process."""
        self._by_project.pop(scope.project, None)

    def latest_first(self, scope: Scope) -> list[Refusal]:
        if scope.tenant:
            return []
        projects = [scope.project, _NO_PROJECT] if scope.manages_server else [scope.project]
        by_reason: dict[str, Refusal] = {}
        for report in (self._report(), *self._peers.reports(_REPORT).values()):
            for project in projects:
                for refusal in msgspec.convert(report.get(project, []), list[Refusal]):
                    _add(by_reason, refusal)
        shown = (one if scope.may("content") else replace(one, example="") for one in by_reason.values())
        return sorted(shown, key=lambda refusal: refusal.last_at, reverse=True)
