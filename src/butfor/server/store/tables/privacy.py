"""Retention, holds and erasures."""

from sqlalchemy import JSON, BigInteger, Column, Double, String, Table

from butfor.server.store.sealed import SealedJson, SealedText
from butfor.server.store.tables.core import metadata, project_column

retention = Table(
    "retention",
    metadata,
    project_column(),
    Column("content_days", Double),
    Column("traces_days", Double),
    Column("evidence_days", Double),
    Column("metrics_days", Double),
    Column("due_ns", BigInteger, nullable=False),  # of the next sweep
    Column("swept_ns", BigInteger),
    Column("swept", JSON),
)

holds = Table(
    "holds",
    metadata,
    project_column(),
    Column("id", String, primary_key=True),
    Column("kind", String, nullable=False),
    Column("target", SealedText, nullable=False),
    Column("reason", SealedText, nullable=False),
    Column("placed_ns", BigInteger, nullable=False),
    Column("placed_by", String, nullable=False),
    Column("released_ns", BigInteger),
    Column("released_by", String),
)

# A trace stays held when a new explanation takes it out of the incident.
held_traces = Table(
    "held_traces",
    metadata,
    project_column(),
    Column("hold", String, primary_key=True),
    Column("trace", String, primary_key=True),
)

erasures = Table(
    "erasures",
    metadata,
    project_column(),
    Column("id", String, primary_key=True),
    Column("subjects", JSON, nullable=False),  # keyed hashes of the person's identifiers
    Column("tenant", String, nullable=False),  # a keyed hash, or empty for all tenants
    Column("reference", SealedText, nullable=False),
    Column("requested_ns", BigInteger, nullable=False),
    Column("requested_by", String, nullable=False),
    Column("step", String, nullable=False, index=True),
    Column("completed_ns", BigInteger),
    Column("outcome", JSON, nullable=False),
    # The identifiers themselves, and what was found under them. It lasts while there is something to remove.
    Column("work", SealedJson),
)

# What may not be stored again: a keyed hash of an identifier, or the id of a trace or a span.
tombstones = Table(
    "tombstones",
    metadata,
    project_column(),
    Column("mark", String, primary_key=True),
    Column("erasure", String, nullable=False),
    Column("erased_ns", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

# Traces that turned out to be an erased person's only when a late span named them.
late_traces = Table(
    "late_traces",
    metadata,
    project_column(),
    Column("trace", String, primary_key=True),
    Column("erasure", String, nullable=False),
)

# Whose words a run's cases hold, where the run no longer says: it has expired, or another user corrected it.
expired_sources = Table(
    "expired_sources",
    metadata,
    project_column(),
    Column("subject", String, primary_key=True),  # this and the next: a keyed hash
    Column("tenant", String, primary_key=True),
    Column("source", String, primary_key=True),
    Column("received_ns", BigInteger, nullable=False),
)
