"""Alerts with their rules and mutes, and the outbox of notices with its destinations."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Index, String, Table

from butfor.server.store.sealed import SealedJson, SealedText
from butfor.server.store.tables.core import metadata, project_column

alert_rules = Table(
    "alert_rules",
    metadata,
    project_column(),
    Column("id", String, primary_key=True),
    Column("name", SealedText, nullable=False),
    Column("condition", SealedJson, nullable=False),
    Column("destinations", JSON, nullable=False),
    Column("group_seconds", BigInteger, nullable=False),
    Column("clear_seconds", BigInteger, nullable=False),
    Column("is_paused", Boolean, nullable=False),
    Column("actor", String, nullable=False),
    Column("created_ns", BigInteger, nullable=False),
    Column("started_ns", BigInteger, nullable=False),  # when it was made or last resumed
    Column("changed_ns", BigInteger, nullable=False),  # that, or when its condition last changed
    Column("looked_ns", BigInteger),
    Column("outages", JSON, nullable=False),  # pairs of times, between which the server did not watch
    Column("note", SealedText, nullable=False),  # why its last look could not judge
)

alerts = Table(
    "alerts",
    metadata,
    project_column(),
    Column("id", String, primary_key=True),
    Column("cause", String, nullable=False),  # an incident's id, or a keyed hash
    Column("state", String, nullable=False),  # pending, firing or resolved
    Column("rule_ids", JSON, nullable=False),  # the first gives its kind and its words
    Column("facts", SealedJson, nullable=False),
    Column("began_ns", BigInteger, nullable=False),
    Column("fired_ns", BigInteger),
    Column("clearing_ns", BigInteger),  # since when no rule has seen its cause
    Column("resolved_ns", BigInteger),
    Column("resolution", String),
    Column("resolved_by", String, nullable=False),
    Column("through_ns", BigInteger, nullable=False),  # what fell due until then raises no other alert
    Column("relapses", BigInteger, nullable=False),  # alerts of its cause in the day before
    Column("told", JSON, nullable=False),  # by destination, what it last heard
    Index("ix_alerts_state", "project", "state", "began_ns", "id"),
    Index("ix_alerts_cause", "project", "cause"),
)

# An alert's evidence. A duplicated write stays here after its alert has gone, so that it raises no other.
alert_runs = Table(
    "alert_runs",
    metadata,
    project_column(),
    Column("alert_id", String, primary_key=True),
    Column("trace_id", String, primary_key=True),
    Column("start_ns", BigInteger, nullable=False),
    Column("is_duplicated", Boolean, nullable=False),
    Index("ix_alert_runs_trace_id", "project", "trace_id"),
)

alert_mutes = Table(
    "alert_mutes",
    metadata,
    project_column(),
    Column("id", String, primary_key=True),
    Column("rule_id", String),
    Column("labels", SealedJson, nullable=False),
    Column("reason", SealedText, nullable=False),
    Column("until_ns", BigInteger, nullable=False),
    Column("actor", String, nullable=False),
    Column("created_ns", BigInteger, nullable=False),
)

alert_destinations = Table(
    "alert_destinations",
    metadata,
    project_column(),
    Column("name", String, primary_key=True),
    Column("kind", String, nullable=False),
    Column("settings", SealedJson, nullable=False),
    Column("is_paused", Boolean, nullable=False),
    Column("delivered_ns", BigInteger),
    Column("error", SealedText, nullable=False),  # of the last attempt, or empty
    Column("created_ns", BigInteger, nullable=False),
)

alert_deliveries = Table(
    "alert_deliveries",
    metadata,
    project_column(),
    Column("id", String, primary_key=True),
    Column("destination", String, nullable=False),
    Column("alert_ids", String, nullable=False),  # with spaces between
    Column("notice", SealedJson, nullable=False),
    Column("state", String, nullable=False),  # waiting, delivered or failed
    Column("queued_ns", BigInteger, nullable=False),  # its place in its destination's queue
    Column("due_ns", BigInteger, nullable=False),
    Column("attempts", BigInteger, nullable=False),
    Column("error", SealedText, nullable=False),
    Column("ended_ns", BigInteger),
    Index("ix_alert_deliveries_state", "state", "project", "destination", "queued_ns"),
    Index("ix_alert_deliveries_queued_ns", "project", "queued_ns", "id"),
)
