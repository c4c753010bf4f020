"""The tables of the first release."""

from alembic import op
from sqlalchemy import JSON, BigInteger, Column, Double, ForeignKey, LargeBinary, String

revision = "0001"
down_revision = None


def _project() -> Column[str]:
    return Column("project", String, ForeignKey("projects.id"), primary_key=True)


def upgrade() -> None:
    op.create_table(
        "projects",
        Column("id", String, primary_key=True),
        Column("name", String, nullable=False),
        Column("created_ns", BigInteger, nullable=False),
        Column("sandbox_of", String),
    )
    op.create_table(
        "installation_keys",
        Column("purpose", String, primary_key=True),
        Column("id", String, nullable=False),
        Column("secret", LargeBinary, nullable=False),
    )
    op.create_table(
        "reviews",
        _project(),
        Column("trace_id", String, primary_key=True),
        Column("outcome", String, nullable=False),
        Column("reviewed_ns", BigInteger, nullable=False),
        Column("api_key_id", String, nullable=False),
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
        "tool_effects",
        _project(),
        Column("tool", String, primary_key=True),
        Column("effect", String, nullable=False),
    )
    op.create_table(
        "reopened_traces",
        _project(),
        Column("trace_id", String, primary_key=True),
        Column("reopened_ns", BigInteger, nullable=False),
    )
    op.create_table(
        "incidents",
        _project(),
        Column("id", String, primary_key=True),
        Column("owner", String),
        Column("resolved_ns", BigInteger),
    )
    op.create_table(
        "cursors",
        _project(),
        Column("name", String, primary_key=True),
        Column("position", BigInteger, nullable=False),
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
        Column("error", String, nullable=False),
    )
    op.create_table(
        "checks",
        _project(),
        Column("reconciler", String, primary_key=True),
        Column("trace_id", String, primary_key=True),
        Column("span_id", String, primary_key=True),
        Column("task_trace_id", String, nullable=False),
        Column("due_ns", BigInteger, nullable=False, index=True),
        Column("polls", BigInteger, nullable=False),
        Column("leased_until_ns", BigInteger, nullable=False),
    )
    op.create_table(
        "drills",
        _project(),
        Column("id", String, primary_key=True),
        Column("tenant", String, nullable=False),
        Column("created_ns", BigInteger, nullable=False),
        Column("sandbox", String),
        Column("trace_id", String, nullable=False),
        Column("symptom", String, nullable=False),
        Column("answer_key", JSON, nullable=False),
        Column("evidence_gaps", JSON, nullable=False),
        Column("target_seconds", BigInteger, nullable=False),
        Column("participant", String),
        Column("started_ns", BigInteger),
        Column("answered_ns", BigInteger),
        Column("answer", JSON),
        Column("marks", JSON),
    )
