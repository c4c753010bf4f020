"""The tables of tracing, investigation and governance."""

from alembic import op
from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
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
        "installation_keys",
        Column("purpose", String, primary_key=True),
        Column("id", String, nullable=False),
        Column("secret", LargeBinary, nullable=False),
    )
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
        "memberships",
        _project(),
        Column("person_id", String, ForeignKey("people.id"), primary_key=True),
        Column("role", String, nullable=False),
        Column("tenant", LargeBinary, nullable=False),
        Column("withheld", JSON, nullable=False),
        Column("by_rule", Boolean, nullable=False),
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
        "reopened_traces",
        _project(),
        Column("trace_id", String, primary_key=True),
        Column("reopened_ns", BigInteger, nullable=False),
    )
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
        "reviews",
        _project(),
        Column("trace_id", String, primary_key=True),
        Column("outcome", String, nullable=False),
        Column("reviewed_ns", BigInteger, nullable=False),
        Column("actor", String, nullable=False),
    )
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
