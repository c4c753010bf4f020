"""What was taken and what was refused, for the metrics and the log."""

import logging
import math
import time
from collections import Counter as Tally
from typing import Literal, get_args

from prometheus_client import Counter

from butfor.server.model.scope import Scope

logger = logging.getLogger(__name__)

Reason = Literal[
    "malformed",
    "too_large",
    "unsupported",
    "unauthenticated",
    "forbidden",
    "unknown_project",
    "rate_limited",
    "overloaded",
    "store_failed",
    "stopping",
]

ACCEPTED = {
    "traces": Counter("butfor_spans_accepted", "Spans that were stored and acknowledged."),
    "logs": Counter("butfor_log_records_accepted", "Log records that were stored and acknowledged."),
}
ACCEPTED_BYTES = Counter("butfor_accepted_bytes", "Of the exports that were stored, once decompressed.")
REFUSED_RECORDS = Counter("butfor_records_refused", "Spans and log records left out of an accepted export.")

_LOG_EVERY_SECONDS = 10
_REFUSED = Counter("butfor_exports_refused", "Exports that were refused whole.", ["reason"])
_REFUSED_FOR = {reason: _REFUSED.labels(reason) for reason in get_args(Reason)}


class RefusalLog:
    """A sender that is refused goes on sending, so one line stands for many."""

    def __init__(self) -> None:
        self._unlogged: Tally[str] = Tally()
        self._logged_at: dict[str, float] = {}

    def export(self, reason: Reason, scope: Scope | None) -> None:
        _REFUSED_FOR[reason].inc()
        self._log("export_refused", "An export was refused.", reason, scope, 1)

    def records(self, reason: str, scope: Scope, count: int) -> None:
        REFUSED_RECORDS.inc(count)
        self._log("records_refused", "Records of an export were refused.", reason, scope, count)

    def _log(self, event: str, message: str, reason: str, scope: Scope | None, count: int) -> None:
        self._unlogged[reason] += count
        if (now := time.monotonic()) >= self._logged_at.get(reason, -math.inf) + _LOG_EVERY_SECONDS:
            self._logged_at[reason] = now
            fields = {"event": event, "reason": reason, "count": self._unlogged.pop(reason)}
            sender = {"project": scope.project, "key_id": scope.key_id or None} if scope else {}
            logger.warning(message, extra=fields | sender)
