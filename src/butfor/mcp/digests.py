"""The API's replies without what an agent would only have to read past."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

from butfor.client.blast_radius import BlastRadius
from butfor.client.explanations import Comparison
from butfor.client.replies import Run, SampledOutRun, Span, SpanRow, Trace

_RUN_FIELDS = (
    *("trace_id", "workflow", "status", "started_at", "duration_ms", "errors", "release", "tenant", "keys"),
    *("review", "cause", "input_preview", "output_preview"),
)
_AS_SENT = ("attributes", "resource")


def _stated(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}


def run_digest(run: Run) -> dict[str, Any]:
    marked = {"tenant_verified": run["tenant_verified"]} if run["tenant"] else {}
    lost = {"sampled_out_spans": run["sampled_out_spans"]} if run["sampled_out_spans"] else {}
    return _stated({name: run.get(name) for name in _RUN_FIELDS}) | marked | lost


def sampled_out_digest(run: SampledOutRun) -> dict[str, Any]:
    return _stated({name: run.get(name) for name in (*_RUN_FIELDS, "sampled_out_at", "spans", "usage")})


def _span_line(span: SpanRow) -> dict[str, Any]:
    return _stated(
        {
            **{name: span.get(name) for name in ("span_id", "depth", "kind", "name", "error", "links")},
            "status": None if span["status"] == "ok" else span["status"],
            "ms": round(span["duration_ms"]),
        }
    )


def trace_digest(trace: Trace, only: Collection[str] | None) -> dict[str, Any]:
    spans = [span for span in trace["spans"] if not span["duplicate_of"]]
    shown = spans if only is None else [span for span in trace["spans"] if span["span_id"] in only]
    head = {name: value for name, value in trace.items() if name != "spans"}
    failed = [span["span_id"] for span in spans if span["status"] == "error"]
    return _stated(head | {"span_count": len(spans), "failed_spans": failed}) | {
        "spans": [*map(_span_line, shown)]
    }


def span_digest(span: Span, *, as_sent: bool) -> dict[str, Any]:
    """A tool's payloads are its arguments and result over again."""
    if as_sent:
        return {name: span.get(name) for name in _AS_SENT}
    repeated = (*_AS_SENT, *(("input", "output") if span["tool"] else ()))
    return _stated({name: value for name, value in span.items() if name not in repeated})


def comparison_digest(comparison: Comparison, *, all_steps: bool) -> dict[str, Any]:
    if all_steps:
        return dict(comparison)
    steps = [
        _stated({**step, "differences": unusual})
        for step in comparison["steps"]
        if (unusual := [difference for difference in step["differences"] if not difference["expected"]])
        or step["first_divergence"]
        or (step["change"] in ("extra", "missing") and not step["expected"])
    ]
    differences = [difference for difference in comparison["differences"] if not difference["expected"]]
    return {**comparison, "differences": differences, "steps": steps, "step_count": len(comparison["steps"])}


def blast_radius_digest(radius: BlastRadius) -> dict[str, Any]:
    writes = [write for run in radius["runs"] for write in run["writes"]]
    totals = {
        "runs": len(radius["runs"]),
        "writes": len(writes),
        "by_influence": Counter(write["influence"] for write in writes),
        "by_final_state": Counter(write["final_state"] for write in writes),
    }
    runs = [_stated({**run, "writes": [*map(_stated, run["writes"])]}) for run in radius["runs"]]
    head = {name: radius.get(name) for name in ("description", "incomplete", "notes", "rewrites")}
    return _stated(head) | {"totals_of_this_page": totals, "runs": runs}
