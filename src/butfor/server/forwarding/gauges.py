"""What Prometheus is told, of all backends together."""

from prometheus_client import Counter, Gauge

from butfor.server.forwarding.model import Tally

BACKLOG = Gauge("butfor_forwarding_backlog_spans", "Spans and log records that wait, summed over backends.")
LAG = Gauge("butfor_forwarding_lag_seconds", "How long ago the oldest that waits for any backend arrived.")
FAILING = Gauge("butfor_forwarding_failing_backends", "Backends whose last attempt failed.")

_FORWARDED = Counter("butfor_forwarded_spans", "Spans and log records, by what became of them.", ["outcome"])
_BY_OUTCOME = {outcome: _FORWARDED.labels(outcome) for outcome in ("sent", "refused", "skipped")}


def count(tally: Tally) -> None:
    for outcome, counter in _BY_OUTCOME.items():
        counter.inc(getattr(tally, outcome))
