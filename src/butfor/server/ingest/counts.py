"""What was taken, for the metrics."""

from prometheus_client import Counter

ACCEPTED = {
    "traces": Counter("butfor_spans_accepted", "Spans that were stored and acknowledged."),
    "logs": Counter("butfor_log_records_accepted", "Log records that were stored and acknowledged."),
}
ACCEPTED_BYTES = Counter("butfor_accepted_bytes", "Of the exports that were stored, once decompressed.")
