"""Erasing, expiring and auditing through the API."""

import time

from support.spans import otlp_attributes, otlp_value

SECOND = 1 / 86_400  # in days
AT_ONCE = SECOND / 1000  # a period that has passed for whatever has been acknowledged


def until(read, is_done, pause=0.1):
    deadline = time.monotonic() + 180
    while not is_done(found := read()):
        assert time.monotonic() < deadline, found
        time.sleep(pause)
    return found


def completed(admin, erasure):
    """Asks seldom, since jobs give way to requests."""
    path = f"/erasures/{erasure['id']}"
    return until(lambda: admin.get(path), lambda now: now["status"] == "complete", pause=0.3)


def settle(admin):
    until(lambda: admin.get("/incidents")["lag_seconds"], lambda lag: not lag, pause=0.3)


def swept(admin, **periods):
    """What the sweep that these periods set off has removed."""
    before = admin.put("/retention", periods).json()["last_sweep_at"]
    return until(lambda: admin.get("/retention"), lambda now: now["last_sweep_at"] != before)["last_sweep"]


def audit(admin):
    started = admin.post("/ledger/audits")
    return until(lambda: admin.get(f"/ledger/audits/{started['id']}"), lambda now: now["status"] != "running")


def observe(admin, action_id, *records, **more):
    admin.post("/observations", {"action_id": action_id, "source": "books", "records": records} | more)


def log(admin, span, body, attributes=None, time_ns=None):
    """With no span, a record that belongs to none."""
    record = {"body": otlp_value(body), "attributes": otlp_attributes(attributes or {})}
    record["timeUnixNano"] = str(time_ns or span.start_ns)
    record |= {"traceId": span.trace_id, "spanId": span.span_id} if span else {}
    request = {"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]}
    admin.http.post("/v1/logs", json=request).raise_for_status()


def spans_of(admin, trace_id):
    """The names of those that are stored."""
    reply = admin.request("GET", f"/traces/{trace_id}")
    return (
        []
        if reply.status_code == 404
        else [span["name"] for span in reply.raise_for_status().json()["spans"]]
    )
