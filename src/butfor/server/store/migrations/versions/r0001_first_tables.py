"""The tables of the first release. It never changes: `store/tables` does, with a further revision."""

from alembic import op
from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Integer,
    LargeBinary,
    SmallInteger,
    String,
    UniqueConstraint,
)

revision = "0001"
down_revision = None


def _project() -> Column[str]:
    return Column("project", String, ForeignKey("projects.id"), primary_key=True)


def upgrade() -> None:
    op.create_table(
        "people",
        Column("id", String, primary_key=True),
        Column("email", LargeBinary, nullable=False),
        Column("name", LargeBinary, nullable=False),
        Column("password_hash", LargeBinary),
        Column("issuer", LargeBinary),
        Column("subject", LargeBinary),
        Column("manages_server", Boolean, nullable=False),
        Column("reset_digest", String),
        Column("reset_expires_ns", BigInteger),
        Column("created_ns", BigInteger, nullable=False),
        Column("signed_in_ns", BigInteger),
        Column("disabled_ns", BigInteger),
        Column("removed_ns", BigInteger),
    )
    op.create_table(
        "projects",
        Column("id", String, primary_key=True),
        Column("name", String, nullable=False),
        Column("created_ns", BigInteger, nullable=False),
        Column("sandbox_of", String),
    )
    op.create_table(
        "alert_deliveries",
        _project(),
        Column("id", String, primary_key=True),
        Column("destination", String, nullable=False),
        Column("alert_ids", String, nullable=False),
        Column("notice", LargeBinary, nullable=False),
        Column("state", String, nullable=False),
        Column("queued_ns", BigInteger, nullable=False),
        Column("due_ns", BigInteger, nullable=False),
        Column("attempts", BigInteger, nullable=False),
        Column("error", LargeBinary, nullable=False),
        Column("ended_ns", BigInteger),
    )
    op.create_index("ix_alert_deliveries_queued_ns", "alert_deliveries", ["project", "queued_ns", "id"])
    op.create_index(
        "ix_alert_deliveries_state", "alert_deliveries", ["state", "project", "destination", "queued_ns"]
    )
    op.create_table(
        "alert_destinations",
        _project(),
        Column("name", String, primary_key=True),
        Column("kind", String, nullable=False),
        Column("settings", LargeBinary, nullable=False),
        Column("is_paused", Boolean, nullable=False),
        Column("delivered_ns", BigInteger),
        Column("error", LargeBinary, nullable=False),
        Column("created_ns", BigInteger, nullable=False),
    )
    op.create_table(
        "alert_mutes",
        _project(),
        Column("id", String, primary_key=True),
        Column("rule_id", String),
        Column("labels", LargeBinary, nullable=False),
        Column("reason", LargeBinary, nullable=False),
        Column("until_ns", BigInteger, nullable=False),
        Column("actor", String, nullable=False),
        Column("created_ns", BigInteger, nullable=False),
    )
    op.create_table(
        "alert_rules",
        _project(),
        Column("id", String, primary_key=True),
        Column("name", LargeBinary, nullable=False),
        Column("condition", LargeBinary, nullable=False),
        Column("destinations", JSON, nullable=False),
        Column("group_seconds", BigInteger, nullable=False),
        Column("clear_seconds", BigInteger, nullable=False),
        Column("is_paused", Boolean, nullable=False),
        Column("actor", String, nullable=False),
        Column("created_ns", BigInteger, nullable=False),
        Column("started_ns", BigInteger, nullable=False),
        Column("changed_ns", BigInteger, nullable=False),
        Column("looked_ns", BigInteger),
        Column("outages", JSON, nullable=False),
        Column("note", LargeBinary, nullable=False),
    )
    op.create_table(
        "alert_runs",
        _project(),
        Column("alert_id", String, primary_key=True),
        Column("trace_id", String, primary_key=True),
        Column("start_ns", BigInteger, nullable=False),
        Column("is_duplicated", Boolean, nullable=False),
    )
    op.create_index("ix_alert_runs_trace_id", "alert_runs", ["project", "trace_id"])
    op.create_table(
        "alerts",
        _project(),
        Column("id", String, primary_key=True),
        Column("cause", String, nullable=False),
        Column("state", String, nullable=False),
        Column("rule_ids", JSON, nullable=False),
        Column("facts", LargeBinary, nullable=False),
        Column("began_ns", BigInteger, nullable=False),
        Column("fired_ns", BigInteger),
        Column("clearing_ns", BigInteger),
        Column("resolved_ns", BigInteger),
        Column("resolution", String),
        Column("resolved_by", String, nullable=False),
        Column("through_ns", BigInteger, nullable=False),
        Column("relapses", BigInteger, nullable=False),
        Column("told", JSON, nullable=False),
    )
    op.create_index("ix_alerts_cause", "alerts", ["project", "cause"])
    op.create_index("ix_alerts_state", "alerts", ["project", "state", "began_ns", "id"])
    op.create_table(
        "api_keys",
        _project(),
        Column("id", String, primary_key=True),
        Column("digest", String, nullable=False, unique=True),
        Column("hint", String, nullable=False),
        Column("name", LargeBinary, nullable=False),
        Column("role", String, nullable=False),
        Column("tenant", LargeBinary, nullable=False),
        Column("withheld", JSON, nullable=False),
        Column("created_ns", BigInteger, nullable=False),
        Column("created_by", String, nullable=False),
        Column("expires_ns", BigInteger),
        Column("revoked_ns", BigInteger),
        Column("used_ns", BigInteger),
    )
    op.create_table(
        "backups",
        Column("id", String, primary_key=True),
        Column("taken_ns", BigInteger, nullable=False),
        Column("sent_ns", BigInteger, nullable=False),
        Column("bytes", BigInteger, nullable=False),
    )
    op.create_table(
        "batch_parts",
        _project(),
        Column("batch_id", String, primary_key=True),
        Column("position", BigInteger, primary_key=True),
        Column("provider", String, nullable=False),
        Column("model", String, nullable=False),
        Column("experiment_id", String, nullable=False),
        Column("process_id", String, nullable=False),
        Column("created_ns", BigInteger, nullable=False),
        Column("state", String, nullable=False),
        Column("problem", LargeBinary, nullable=False),
    )
    op.create_table(
        "browser_sessions",
        Column("id", String, primary_key=True),
        Column("digest", String, nullable=False, unique=True),
        Column("method", String, nullable=False),
        Column("holder_id", String, nullable=False),
        Column("address", LargeBinary, nullable=False),
        Column("browser", LargeBinary, nullable=False),
        Column("created_ns", BigInteger, nullable=False),
        Column("expires_ns", BigInteger, nullable=False),
    )
    op.create_table(
        "budgeted_values",
        _project(),
        Column("budget", String, primary_key=True),
        Column("mark", String, primary_key=True),
    )
    op.create_table(
        "capture_policies",
        _project(),
        Column("version", BigInteger, primary_key=True),
        Column("policy", LargeBinary, nullable=False),
        Column("saved_ns", BigInteger, nullable=False),
        Column("actor", String, nullable=False),
    )
    op.create_table("capture_tallies", _project(), Column("tally", LargeBinary, nullable=False))
    op.create_table(
        "changed_signals",
        _project(),
        Column("trace_id", String, primary_key=True),
        Column("changed_ns", BigInteger, nullable=False),
    )
    op.create_index("ix_changed_signals_changed_ns", "changed_signals", ["project", "changed_ns"])
    op.create_table(
        "checks",
        _project(),
        Column("reconciler", String, primary_key=True),
        Column("trace_id", String, primary_key=True),
        Column("span_id", String, primary_key=True),
        Column("task_trace_id", String, nullable=False),
        Column("due_ns", BigInteger, nullable=False),
        Column("polls", BigInteger, nullable=False),
        Column("leased_until_ns", BigInteger, nullable=False),
    )
    op.create_index("ix_checks_due_ns", "checks", ["due_ns"])
    op.create_table(
        "cursors",
        _project(),
        Column("name", String, primary_key=True),
        Column("position", BigInteger, nullable=False),
    )
    op.create_table(
        "dataset_cases",
        _project(),
        Column("dataset_id", String, primary_key=True),
        Column("position", BigInteger, primary_key=True),
        Column("since", BigInteger, primary_key=True),
        Column("until", BigInteger),
        Column("key", String, nullable=False),
        Column("digest", String, nullable=False),
        Column("source_trace_id", String),
        Column("steps", BigInteger),
        Column("body", LargeBinary, nullable=False),
        Column("recording", LargeBinary),
    )
    op.create_index("ix_dataset_cases_key", "dataset_cases", ["project", "dataset_id", "key"])
    op.create_index("ix_dataset_cases_source_trace_id", "dataset_cases", ["project", "source_trace_id"])
    op.create_index("ix_dataset_cases_until", "dataset_cases", ["project", "dataset_id", "until", "since"])
    op.create_table(
        "dataset_versions",
        _project(),
        Column("dataset_id", String, primary_key=True),
        Column("version", BigInteger, primary_key=True),
        Column("created_ns", BigInteger, nullable=False),
        Column("actor", String, nullable=False),
        Column("action", String, nullable=False),
        Column("note", LargeBinary, nullable=False),
        Column("added", BigInteger, nullable=False),
        Column("edited", BigInteger, nullable=False),
        Column("removed", BigInteger, nullable=False),
        Column("cases", BigInteger, nullable=False),
    )
    op.create_table(
        "datasets",
        _project(),
        Column("id", String, primary_key=True),
        Column("name", String, nullable=False),
        Column("description", LargeBinary, nullable=False),
        Column("version", BigInteger, nullable=False),
        Column("created_ns", BigInteger, nullable=False),
        Column("changed_ns", BigInteger, nullable=False),
    )
    op.create_index("ix_datasets_name", "datasets", ["project", "name"], unique=True)
    op.create_table(
        "drills",
        _project(),
        Column("id", String, primary_key=True),
        Column("tenant", String, nullable=False),
        Column("created_ns", BigInteger, nullable=False),
        Column("sandbox", String),
        Column("trace_id", String, nullable=False),
        Column("symptom", LargeBinary, nullable=False),
        Column("answer_key", LargeBinary, nullable=False),
        Column("evidence_gaps", LargeBinary, nullable=False),
        Column("target_seconds", BigInteger, nullable=False),
        Column("participant", LargeBinary),
        Column("started_ns", BigInteger),
        Column("answered_ns", BigInteger),
        Column("answer", LargeBinary),
        Column("marks", JSON),
    )
    op.create_table(
        "erasure_notes",
        _project(),
        Column("erasure", String, primary_key=True),
        Column("step", BigInteger, nullable=False),
        Column("note", LargeBinary, nullable=False),
    )
    op.create_table(
        "erasures",
        _project(),
        Column("id", String, primary_key=True),
        Column("subjects", JSON, nullable=False),
        Column("tenant", String, nullable=False),
        Column("reference", LargeBinary, nullable=False),
        Column("requested_ns", BigInteger, nullable=False),
        Column("requested_by", String, nullable=False),
        Column("step", String, nullable=False),
        Column("completed_ns", BigInteger),
        Column("outcome", JSON, nullable=False),
        Column("work", LargeBinary),
    )
    op.create_index("ix_erasures_step", "erasures", ["step"])
    op.create_table(
        "evaluation_rules",
        _project(),
        Column("id", String, primary_key=True),
        Column("name", LargeBinary, nullable=False),
        Column("kind", String, nullable=False),
        Column("evaluators", JSON, nullable=False),
        Column("filter", LargeBinary, nullable=False),
        Column("rate", Double, nullable=False),
        Column("since_ns", BigInteger),
        Column("until_ns", BigInteger),
        Column("state", String, nullable=False),
        Column("position", BigInteger, nullable=False),
        Column("position_id", String, nullable=False),
        Column("signals_position", BigInteger, nullable=False),
        Column("is_swept", Boolean, nullable=False),
        Column("total", BigInteger),
        Column("seen", BigInteger, nullable=False),
        Column("known", BigInteger, nullable=False),
        Column("actor", String, nullable=False),
        Column("created_ns", BigInteger, nullable=False),
    )
    op.create_table(
        "evaluator_versions",
        _project(),
        Column("name", String, primary_key=True),
        Column("version", BigInteger, primary_key=True),
        Column("spec", LargeBinary, nullable=False),
        Column("actor", String, nullable=False),
        Column("created_ns", BigInteger, nullable=False),
    )
    op.create_table(
        "evaluators",
        _project(),
        Column("name", String, primary_key=True),
        Column("version", BigInteger, nullable=False),
        Column("description", LargeBinary, nullable=False),
        Column("archived", Boolean, nullable=False),
    )
    op.create_table(
        "experiment_trials",
        _project(),
        Column("experiment_id", String, primary_key=True),
        Column("position", BigInteger, primary_key=True),
        Column("repeat", BigInteger, primary_key=True),
        Column("tenant", String, nullable=False),
        Column("source_trace_id", String),
        Column("outcome", String, nullable=False),
        Column("cost", Double),
        Column("duration_ms", Double),
        Column("created_ns", BigInteger, nullable=False),
        Column("summary", LargeBinary, nullable=False),
        Column("content", LargeBinary, nullable=False),
    )
    op.create_index(
        "ix_experiment_trials_source_trace_id", "experiment_trials", ["project", "source_trace_id"]
    )
    op.create_table(
        "experiments",
        _project(),
        Column("id", String, primary_key=True),
        Column("tenant", String, nullable=False),
        Column("setup", LargeBinary, nullable=False),
        Column("actor", String, nullable=False),
        Column("created_ns", BigInteger, nullable=False),
    )
    op.create_table(
        "expired_sources",
        _project(),
        Column("subject", String, primary_key=True),
        Column("tenant", String, primary_key=True),
        Column("source", String, primary_key=True),
        Column("received_ns", BigInteger, nullable=False),
    )
    op.create_table(
        "feedback",
        _project(),
        Column("id", String, primary_key=True),
        Column("target", String, nullable=False),
        Column("trace_id", String, nullable=False),
        Column("span_id", String, nullable=False),
        Column("session", String, nullable=False),
        Column("tenant", String, nullable=False),
        Column("sender_tenant", String, nullable=False),
        Column("subject", String, nullable=False),
        Column("run_start_ns", BigInteger),
        Column("kind", String, nullable=False),
        Column("rating", Double),
        Column("text", LargeBinary),
        Column("user_id", LargeBinary),
        Column("source", String, nullable=False),
        Column("actor", String, nullable=False),
        Column("given_ns", BigInteger, nullable=False),
        Column("received_ns", BigInteger, nullable=False),
    )
    op.create_index("ix_feedback_given_ns", "feedback", ["project", "given_ns", "id"])
    op.create_index("ix_feedback_run_start_ns", "feedback", ["project", "run_start_ns"])
    op.create_index("ix_feedback_session", "feedback", ["project", "session"])
    op.create_index("ix_feedback_trace_id", "feedback", ["project", "trace_id"])
    op.create_table(
        "forwarded_runs",
        _project(),
        Column("trace_id", String, primary_key=True),
        Column("backend_id", String, primary_key=True),
        Column("next_ns", BigInteger, nullable=False),
        Column("waiting", BigInteger, nullable=False),
        Column("is_queued", Boolean, nullable=False),
    )
    op.create_index(
        "ix_forwarded_runs_queue", "forwarded_runs", ["project", "backend_id", "is_queued", "next_ns"]
    )
    op.create_table(
        "forwarding_backends",
        _project(),
        Column("id", String, primary_key=True),
        Column("name", String, nullable=False),
        Column("url", LargeBinary, nullable=False),
        Column("protocol", String, nullable=False),
        Column("headers", LargeBinary, nullable=False),
        Column("filter", LargeBinary, nullable=False),
        Column("content", String, nullable=False),
        Column("logs", Boolean, nullable=False),
        Column("max_backlog_spans", BigInteger, nullable=False),
        Column("max_backlog_hours", Double, nullable=False),
        Column("paused", Boolean, nullable=False),
        Column("created_ns", BigInteger, nullable=False),
        Column("revision", BigInteger, nullable=False),
        Column("epoch", BigInteger, nullable=False),
        Column("since_ns", BigInteger, nullable=False),
        Column("position", BigInteger, nullable=False),
        Column("verdicts_position", BigInteger, nullable=False),
        Column("signals_position", BigInteger, nullable=False),
        Column("sent", BigInteger, nullable=False),
        Column("trimmed", BigInteger, nullable=False),
        Column("refused", BigInteger, nullable=False),
        Column("skipped", BigInteger, nullable=False),
        Column("oldest_skipped_ns", BigInteger),
        Column("sent_ns", BigInteger),
        Column("failures", BigInteger, nullable=False),
        Column("failure", LargeBinary, nullable=False),
        Column("stalled_ns", BigInteger),
        Column("retry_ns", BigInteger),
        Column("loss", LargeBinary, nullable=False),
        Column("lost_ns", BigInteger),
        UniqueConstraint("project", "name"),
    )
    op.create_table(
        "held_traces",
        _project(),
        Column("hold", String, primary_key=True),
        Column("trace", String, primary_key=True),
    )
    op.create_table(
        "holds",
        _project(),
        Column("id", String, primary_key=True),
        Column("kind", String, nullable=False),
        Column("target", LargeBinary, nullable=False),
        Column("reason", LargeBinary, nullable=False),
        Column("placed_ns", BigInteger, nullable=False),
        Column("placed_by", String, nullable=False),
        Column("released_ns", BigInteger),
        Column("released_by", String),
    )
    op.create_table(
        "incidents",
        _project(),
        Column("id", String, primary_key=True),
        Column("owner", LargeBinary),
        Column("resolved_ns", BigInteger),
    )
    op.create_table(
        "installation_keys",
        Column("purpose", String, primary_key=True),
        Column("id", String, nullable=False),
        Column("secret", LargeBinary, nullable=False),
    )
    op.create_table(
        "invitations",
        _project(),
        Column("id", String, primary_key=True),
        Column("digest", String, nullable=False, unique=True),
        Column("email", LargeBinary, nullable=False),
        Column("role", String, nullable=False),
        Column("tenant", LargeBinary, nullable=False),
        Column("withheld", JSON, nullable=False),
        Column("manages_server", Boolean, nullable=False),
        Column("created_ns", BigInteger, nullable=False),
        Column("created_by", String, nullable=False),
        Column("expires_ns", BigInteger, nullable=False),
    )
    op.create_table(
        "issuers",
        _project(),
        Column("name", String, primary_key=True),
        Column("iss", String, nullable=False),
        Column("vouches_for", LargeBinary, nullable=False),
        Column("public_keys", LargeBinary, nullable=False),
        Column("created_ns", BigInteger, nullable=False),
        UniqueConstraint("project", "iss"),
    )
    op.create_table(
        "journal",
        _project(),
        Column("sequence", BigInteger, primary_key=True),
        Column("at_ns", BigInteger, nullable=False),
        Column("kind", String, nullable=False),
        Column("actor", String, nullable=False),
        Column("action", String, nullable=False),
        Column("target", String, nullable=False),
        Column("facts", JSON, nullable=False),
    )
    op.create_index("ix_journal_target", "journal", ["project", "target"])
    op.create_table(
        "kept_runs",
        _project(),
        Column("trace_id", String, primary_key=True),
        Column("reason", String, primary_key=True),
        Column("detail", LargeBinary, nullable=False),
        Column("span", String, nullable=False),
        Column("is_foremost", Boolean, nullable=False),
        Column("task", String, nullable=False),
        Column("quota", String, nullable=False),
        Column("workflow", String, nullable=False),
        Column("start_ns", BigInteger, nullable=False),
        Column("version", BigInteger, nullable=False),
        Column("decided_ns", BigInteger, nullable=False),
    )
    op.create_index("ix_kept_runs_decided_ns", "kept_runs", ["project", "decided_ns", "trace_id"])
    op.create_index("ix_kept_runs_quota", "kept_runs", ["project", "quota"])
    op.create_index("ix_kept_runs_reason", "kept_runs", ["project", "reason", "is_foremost"])
    op.create_index("ix_kept_runs_workflow", "kept_runs", ["project", "workflow", "start_ns"])
    op.create_table(
        "kept_values",
        _project(),
        Column("trace_id", String, primary_key=True),
        Column("slot", String, primary_key=True),
        Column("action", String, nullable=False),
        Column("encrypted", LargeBinary, nullable=False),
        Column("received_ns", BigInteger, nullable=False),
        Column("is_attempt", Boolean, nullable=False),
        Column("allowed_ns", BigInteger),
    )
    op.create_index("ix_kept_values_action", "kept_values", ["project", "action"])
    op.create_table(
        "late_traces",
        _project(),
        Column("trace", String, primary_key=True),
        Column("erasure", String, nullable=False),
    )
    op.create_table(
        "ledger_audits",
        _project(),
        Column("id", String, primary_key=True),
        Column("started_ns", BigInteger, nullable=False),
        Column("process", String, nullable=False),
        Column("report", LargeBinary, nullable=False),
        Column("tag", LargeBinary, nullable=False),
    )
    op.create_table(
        "ledger_heads",
        _project(),
        Column("checkpoint", String, nullable=False),
        Column("signed_ns", BigInteger, nullable=False),
        Column("evidence_through", BigInteger, nullable=False),
        Column("journal_through", BigInteger, nullable=False),
        Column("is_stopped", Boolean, nullable=False),
        Column("tag", LargeBinary, nullable=False),
    )
    op.create_table(
        "ledger_leaves",
        _project(),
        Column("position", BigInteger, primary_key=True),
        Column("leaf", LargeBinary, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "ledger_nodes",
        _project(),
        Column("height", SmallInteger, primary_key=True),
        Column("position", BigInteger, primary_key=True),
        Column("hash", LargeBinary, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "ledger_pending",
        _project(),
        Column("sequence", BigInteger, primary_key=True),
        Column("leaf", LargeBinary, nullable=False),
        Column("secret", LargeBinary, nullable=False),
        Column("tag", LargeBinary, nullable=False),
    )
    op.create_table(
        "ledger_plans",
        _project(),
        Column("plan", LargeBinary, nullable=False),
        Column("tag", LargeBinary, nullable=False),
    )
    op.create_table(
        "ledger_salts",
        _project(),
        Column("source", String, primary_key=True),
        Column("number", BigInteger, primary_key=True),
        Column("position", BigInteger, nullable=False),
        Column("secret", LargeBinary, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "ledger_timestamps",
        _project(),
        Column("size", BigInteger, primary_key=True),
        Column("checkpoint", LargeBinary, nullable=False),
        Column("reply", LargeBinary, nullable=False),
    )
    op.create_table(
        "manifests",
        _project(),
        Column("release", String, primary_key=True),
        Column("agent", String, primary_key=True),
        Column("revision", BigInteger, primary_key=True),
        Column("declared_ns", BigInteger, nullable=False),
        Column("actor", String, nullable=False),
        Column("note", LargeBinary, nullable=False),
        Column("content", LargeBinary),
    )
    op.create_table(
        "memberships",
        _project(),
        Column("person_id", String, ForeignKey("people.id"), primary_key=True),
        Column("role", String, nullable=False),
        Column("tenant", LargeBinary, nullable=False),
        Column("withheld", JSON, nullable=False),
        Column("by_rule", Boolean, nullable=False),
    )
    op.create_table(
        "model_spend",
        _project(),
        Column("day", String, primary_key=True),
        Column("provider", String, primary_key=True),
        Column("model", String, primary_key=True),
        Column("purpose", String, primary_key=True),
        Column("calls", BigInteger, nullable=False),
        Column("tokens", BigInteger, nullable=False),
        Column("unpriced_tokens", BigInteger, nullable=False),
        Column("nanodollars", BigInteger, nullable=False),
    )
    op.create_table(
        "part_owners",
        _project(),
        Column("agent", String, primary_key=True),
        Column("part", String, primary_key=True),
        Column("owner", LargeBinary, nullable=False),
    )
    op.create_table(
        "prices",
        _project(),
        Column("model", String, primary_key=True),
        Column("input", Double, nullable=False),
        Column("output", Double, nullable=False),
        Column("cache_read", Double),
        Column("cache_write", Double),
    )
    op.create_table(
        "prompt_hits",
        _project(),
        Column("trace_id", String, primary_key=True),
        Column("mark", String, primary_key=True),
        Column("prompt", String, primary_key=True),
        Column("version", String, primary_key=True),
        Column("span_id", String, nullable=False),
        Column("tenant", String, nullable=False),
        Column("start_ns", BigInteger, nullable=False),
        Column("sign", String, nullable=False),
        Column("rule", String, nullable=False),
        Column("place", String, nullable=False),
        Column("passage", Integer, nullable=False),
        Column("from_character", Integer, nullable=False),
        Column("to_character", Integer, nullable=False),
    )
    op.create_index("ix_prompt_hits_start_ns", "prompt_hits", ["project", "prompt", "start_ns"])
    op.create_table(
        "prompt_label_moves",
        _project(),
        Column("name", String, primary_key=True),
        Column("sequence", BigInteger, primary_key=True),
        Column("label", String, nullable=False),
        Column("action", String, nullable=False),
        Column("from_version", BigInteger),
        Column("to_version", BigInteger),
        Column("back_to", BigInteger),
        Column("moved_ns", BigInteger, nullable=False),
        Column("actor", String, nullable=False),
        Column("note", LargeBinary, nullable=False),
    )
    op.create_index(
        "ix_prompt_label_moves_label", "prompt_label_moves", ["project", "name", "label", "sequence"]
    )
    op.create_table(
        "prompt_monitors",
        _project(),
        Column("enabled", Boolean, nullable=False),
        Column("through_ns", BigInteger, nullable=False),
        Column("spans_read", BigInteger, nullable=False),
        Column("spans_without_content", BigInteger, nullable=False),
    )
    op.create_table(
        "prompt_versions",
        _project(),
        Column("name", String, primary_key=True),
        Column("version", BigInteger, primary_key=True),
        Column("created_ns", BigInteger, nullable=False),
        Column("deleted_ns", BigInteger),
        Column("actor", String, nullable=False),
        Column("type", String, nullable=False),
        Column("masked", Boolean, nullable=False),
        Column("digest", LargeBinary),
        Column("note", LargeBinary),
        Column("warnings", LargeBinary),
        Column("content", LargeBinary),
    )
    op.create_table(
        "prompts",
        _project(),
        Column("name", String, primary_key=True),
        Column("description", LargeBinary, nullable=False),
        Column("archived", Boolean, nullable=False),
        Column("created_ns", BigInteger, nullable=False),
        Column("changed_ns", BigInteger, nullable=False),
    )
    op.create_table(
        "reconcilers",
        _project(),
        Column("key", String, primary_key=True),
        Column("declaration", String, nullable=False),
        Column("place", String, nullable=False),
        Column("seen_ns", BigInteger, nullable=False),
        Column("succeeded_ns", BigInteger, nullable=False),
        Column("failed_ns", BigInteger, nullable=False),
        Column("error", LargeBinary, nullable=False),
    )
    op.create_table(
        "remappings",
        _project(),
        Column("is_dry_run", Boolean, primary_key=True),
        Column("id", String, nullable=False),
        Column("version", Integer, nullable=False),
        Column("step", String, nullable=False),
        Column("total", BigInteger, nullable=False),
        Column("through_ns", BigInteger, nullable=False),
        Column("position", BigInteger, nullable=False),
        Column("tallied_ns", BigInteger, nullable=False),
        Column("tally", JSON, nullable=False),
        Column("started_ns", BigInteger, nullable=False),
        Column("ended_ns", BigInteger),
    )
    op.create_table(
        "reopened_traces",
        _project(),
        Column("trace_id", String, primary_key=True),
        Column("reopened_ns", BigInteger, nullable=False),
    )
    op.create_table(
        "replays",
        _project(),
        Column("id", String, primary_key=True),
        Column("trace_id", String, nullable=False),
        Column("tenant", String, nullable=False),
        Column("verdict", String, nullable=False),
        Column("finding", String, nullable=False),
        Column("summary", LargeBinary, nullable=False),
        Column("trials", LargeBinary, nullable=False),
        Column("actor", String, nullable=False),
        Column("created_ns", BigInteger, nullable=False),
    )
    op.create_index("ix_replays_trace_id", "replays", ["project", "trace_id", "created_ns"])
    op.create_table(
        "retention",
        _project(),
        Column("content_days", Double),
        Column("traces_days", Double),
        Column("evidence_days", Double),
        Column("metrics_days", Double),
        Column("due_ns", BigInteger, nullable=False),
        Column("swept_ns", BigInteger),
        Column("swept", JSON),
    )
    op.create_table(
        "calibration_labels",
        _project(),
        Column("evaluator", String, primary_key=True),
        Column("trace_id", String, primary_key=True),
        Column("span_id", String, primary_key=True),
        Column("labeller", String, primary_key=True),
        Column("actor", String, nullable=False),
        Column("name", LargeBinary, nullable=False),
        Column("label", LargeBinary),
        Column("note", LargeBinary, nullable=False),
        Column("created_ns", BigInteger, nullable=False),
    )
    op.create_index("ix_calibration_labels_trace_id", "calibration_labels", ["project", "trace_id"])
    op.create_table(
        "reviews",
        _project(),
        Column("trace_id", String, primary_key=True),
        Column("outcome", String, nullable=False),
        Column("reviewed_ns", BigInteger, nullable=False),
        Column("actor", String, nullable=False),
    )
    op.create_table(
        "sampled_out_reads",
        _project(),
        Column("key", String, primary_key=True),
        Column("revision", String, primary_key=True),
        Column("trace_id", String, primary_key=True),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_sampled_out_reads_trace_id", "sampled_out_reads", ["project", "trace_id"])
    op.create_table(
        "sampling_drops",
        _project(),
        Column("trace", String, primary_key=True),
        Column("task", String, nullable=False),
        Column("through_ns", BigInteger, nullable=False),
        Column("row_count", BigInteger, nullable=False),
        Column("bytes", BigInteger, nullable=False),
    )
    op.create_table(
        "sampling_policies",
        _project(),
        Column("version", BigInteger, nullable=False),
        Column("enabled", Boolean, nullable=False),
        Column("rate", Double, nullable=False),
        Column("grace_seconds", Double, nullable=False),
        Column("good_runs", BigInteger, nullable=False),
        Column("rules", LargeBinary, nullable=False),
        Column("since_ns", BigInteger, nullable=False),
        Column("decided_ns", BigInteger, nullable=False),
        Column("due_ns", BigInteger, nullable=False),
        Column("swept_ns", BigInteger),
        Column("waiting_for", String, nullable=False),
        Column("obstacle", String, nullable=False),
        Column("is_dropping", Boolean, nullable=False),
        Column("dropped_bytes", BigInteger, nullable=False),
    )
    op.create_table(
        "saved_views",
        _project(),
        Column("id", String, primary_key=True),
        Column("kind", String, nullable=False),
        Column("shared", Boolean, nullable=False),
        Column("actor", String, nullable=False),
        Column("revision", BigInteger, nullable=False),
        Column("saved_ns", BigInteger, nullable=False),
        Column("name", LargeBinary, nullable=False),
        Column("content", LargeBinary, nullable=False),
    )
    op.create_table(
        "scores",
        _project(),
        Column("id", String, primary_key=True),
        Column("trace_id", String, nullable=False),
        Column("span_id", String, nullable=False),
        Column("task_trace_id", String, nullable=False),
        Column("target", String, nullable=False),
        Column("tenant", String, nullable=False),
        Column("evaluator", String, nullable=False),
        Column("evaluator_version", String, nullable=False),
        Column("source", String, nullable=False),
        Column("outcome", String, nullable=False),
        Column("value", Double),
        Column("label", LargeBinary),
        Column("reason", LargeBinary, nullable=False),
        Column("cited", JSON, nullable=False),
        Column("release", LargeBinary, nullable=False),
        Column("release_mark", String, nullable=False),
        Column("rubric", LargeBinary),
        Column("judge_model", String),
        Column("cost", Double),
        Column("retryable", Boolean, nullable=False),
        Column("run_mark", String, nullable=False),
        Column("standing", String, nullable=False),
        Column("rule_id", String),
        Column("actor", String, nullable=False),
        Column("created_ns", BigInteger, nullable=False),
    )
    op.create_index("ix_scores_created_ns", "scores", ["project", "created_ns", "id"])
    op.create_index("ix_scores_evaluator", "scores", ["project", "evaluator", "created_ns"])
    op.create_index("ix_scores_rule_id", "scores", ["project", "rule_id", "standing", "outcome", "retryable"])
    op.create_index("ix_scores_task_trace_id", "scores", ["project", "task_trace_id"])
    op.create_index("ix_scores_trace_id", "scores", ["project", "trace_id"])
    op.create_table(
        "second_opinions",
        _project(),
        Column("id", String, primary_key=True),
        Column("trace_id", String, nullable=False),
        Column("tenant", String, nullable=False),
        Column("provider", String, nullable=False),
        Column("model", String, nullable=False),
        Column("category", String),
        Column("span", JSON),
        Column("cited", JSON, nullable=False),
        Column("reasoning", LargeBinary, nullable=False),
        Column("cut", String),
        Column("cost", Double),
        Column("actor", String, nullable=False),
        Column("created_ns", BigInteger, nullable=False),
    )
    op.create_index("ix_second_opinions_trace_id", "second_opinions", ["project", "trace_id"])
    op.create_table(
        "sign_in_failures",
        Column("counter", String, primary_key=True),
        Column("until_ns", BigInteger, primary_key=True),
    )
    op.create_index("ix_sign_in_failures_until_ns", "sign_in_failures", ["until_ns"])
    op.create_table(
        "tombstones",
        _project(),
        Column("mark", String, primary_key=True),
        Column("erasure", String, nullable=False),
        Column("erased_ns", BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "tool_effects",
        _project(),
        Column("tool", String, primary_key=True),
        Column("effect", String, nullable=False),
    )
    op.create_table(
        "waiting_judgements",
        _project(),
        Column("trace_id", String, primary_key=True),
        Column("evaluator", String, primary_key=True),
        Column("version", BigInteger, primary_key=True),
        Column("rule_id", String, primary_key=True),
        Column("is_history", Boolean, nullable=False),
        Column("queued_ns", BigInteger, nullable=False),
        Column("taken_by", String),
    )
    op.create_index(
        "ix_waiting_judgements_queued_ns", "waiting_judgements", ["project", "is_history", "queued_ns"]
    )
    op.create_index("ix_waiting_judgements_taken_by", "waiting_judgements", ["project", "taken_by"])
    op.create_table(
        "withdrawals",
        _project(),
        Column("traces", JSON, nullable=False),
    )
