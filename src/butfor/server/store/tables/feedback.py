"""What users said and did about a run."""

from sqlalchemy import BigInteger, Column, Double, Index, String, Table

from butfor.server.store.sealed import SealedText
from butfor.server.store.tables.core import metadata, project_column

# The id is a keyed hash of who said what of which target, so that saying it again replaces the row.
feedback = Table(
    "feedback",
    metadata,
    project_column(),
    Column("id", String, primary_key=True),
    Column("target", String, nullable=False),  # trace, span or session
    Column("trace_id", String, nullable=False),  # for a session, its latest run by then, or empty
    Column("span_id", String, nullable=False),
    Column("session", String, nullable=False),  # this and the next three: a keyed hash, or empty
    Column("tenant", String, nullable=False),
    Column("sender_tenant", String, nullable=False),
    Column("subject", String, nullable=False),
    Column("run_start_ns", BigInteger),  # null while it waits for its run
    Column("kind", String, nullable=False),
    Column("rating", Double),
    Column("text", SealedText),
    Column("user_id", SealedText),
    Column("source", String, nullable=False),  # application, browser or team
    Column("actor", String, nullable=False),
    Column("given_ns", BigInteger, nullable=False),
    Column("received_ns", BigInteger, nullable=False),
    Index("ix_feedback_trace_id", "project", "trace_id"),
    Index("ix_feedback_session", "project", "session"),
    Index("ix_feedback_given_ns", "project", "given_ns", "id"),
    Index("ix_feedback_run_start_ns", "project", "run_start_ns"),
)

# Traces whose scores or feedback the engine's table `signals` does not reflect yet.
changed_signals = Table(
    "changed_signals",
    metadata,
    project_column(),
    Column("trace_id", String, primary_key=True),
    Column("changed_ns", BigInteger, nullable=False),
    Index("ix_changed_signals_changed_ns", "project", "changed_ns"),
)
