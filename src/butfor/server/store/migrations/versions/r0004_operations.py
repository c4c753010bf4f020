"""The tables of dashboards, alerts, sampling, forwarding, remapping and backups."""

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
    String,
    UniqueConstraint,
)

revision = "0004"
down_revision = "0003"


def _project() -> Column[str]:
    return Column("project", String, ForeignKey("projects.id"), primary_key=True)


def upgrade() -> None:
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
        "backups",
        Column("id", String, primary_key=True),
        Column("taken_ns", BigInteger, nullable=False),
        Column("sent_ns", BigInteger, nullable=False),
        Column("bytes", BigInteger, nullable=False),
    )
    op.create_table(
        "erasure_notes",
        _project(),
        Column("erasure", String, primary_key=True),
        Column("step", BigInteger, nullable=False),
        Column("note", LargeBinary, nullable=False),
    )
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
        "sampled_out_reads",
        _project(),
        Column("key", String, primary_key=True),
        Column("revision", String, primary_key=True),
        Column("trace_id", String, primary_key=True),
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
