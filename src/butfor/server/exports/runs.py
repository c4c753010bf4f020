"""A row for each run."""

from statistics import fmean

from butfor.server.exports.table import ColumnType, Row
from butfor.server.model.removal import Expiry
from butfor.server.model.run import Run
from butfor.server.model.signals import Signals
from butfor.server.store.runs import RunRow

COLUMNS: dict[str, ColumnType] = {
    "trace_id": "text",
    "started_at": "time",
    **dict.fromkeys(("name", "workflow", "status"), "text"),
    "duration_ms": "number",
    **dict.fromkeys(("spans", "errors", "input_tokens", "output_tokens", "cached_input_tokens"), "integer"),
    "cost": "number",
    **dict.fromkeys(("models", "tools"), "texts"),
    **dict.fromkeys(("service", "release", "environment"), "text"),
    **dict.fromkeys(("task_id", "session_id", "user_id", "tenant"), "text"),
    "tenant_verified": "flag",
    "keys": "text_map",
    "artifacts": "texts",
    "final_states": "texts",
    **dict.fromkeys(("cause", "severity", "incident_id", "review", "feedback"), "text"),
    "evaluations": "text_map",
    "scores": "number_map",
    **dict.fromkeys(("input_preview", "output_preview", "storage"), "text"),
}


def _storage(row: RunRow) -> str:
    return "sampled_out" if row.dropped else "expired" if row.expired == Expiry.ALL else "stored"


def _mean_values(signals: Signals) -> dict[str, float]:
    values: dict[str, list[float]] = {}
    for evaluator, value in signals.values:
        values.setdefault(evaluator, []).append(value)
    return {evaluator: fmean(its) for evaluator, its in values.items()}


def run_row(row: RunRow, run: Run, signals: Signals) -> Row:
    cause = (run.cause.category, run.cause.severity, run.cause.incident_id) if run.cause else (None,) * 3
    return (
        *(run.trace_id, run.started_at, run.name, run.workflow, run.status, run.duration_ms),
        *(run.spans, run.errors, row.input_tokens, row.output_tokens, row.cached_input_tokens, row.cost),
        *(run.models, run.tools, run.service, run.release, run.environment),
        *(run.task_id, run.session_id, run.user_id, run.tenant, run.tenant_verified, run.keys),
        [f"{name}@{version}" for name, versions in row.artifacts.items() for version in versions],
        *(run.final_states, *cause, run.review, run.feedback, signals.outcomes, _mean_values(signals)),
        *(run.input_preview, run.output_preview, _storage(row)),
    )
