"""The OTLP backends that a project forwards to, and how far each has come."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, String, Table, UniqueConstraint

from butfor.server.store.sealed import SealedJson, SealedText
from butfor.server.store.tables.core import metadata, project_column

forwarding_backends = Table(
    "forwarding_backends",
    metadata,
    project_column(),
    Column("id", String, primary_key=True),
    Column("name", String, nullable=False),
    Column("url", SealedText, nullable=False),
    Column("protocol", String, nullable=False),
    Column("headers", SealedJson, nullable=False),
    Column("filter", SealedText, nullable=False),
    Column("content", String, nullable=False),
    Column("logs", Boolean, nullable=False),
    Column("max_backlog_spans", BigInteger, nullable=False),
    Column("max_backlog_hours", Double, nullable=False),
    Column("paused", Boolean, nullable=False),
    Column("created_ns", BigInteger, nullable=False),
    Column("revision", BigInteger, nullable=False),  # rises with every change of its settings
    Column("epoch", BigInteger, nullable=False),  # rises when its queue is set anew
    Column("since_ns", BigInteger, nullable=False),
    # A time of arrival. Rows up to it were sent or, under a filter, their runs were judged.
    Column("position", BigInteger, nullable=False),
    Column("verdicts_position", BigInteger, nullable=False),
    Column("signals_position", BigInteger, nullable=False),
    Column("sent", BigInteger, nullable=False),
    Column("trimmed", BigInteger, nullable=False),
    Column("refused", BigInteger, nullable=False),
    Column("skipped", BigInteger, nullable=False),
    Column("oldest_skipped_ns", BigInteger),  # a time of arrival, until it is sent from before that
    Column("sent_ns", BigInteger),
    Column("failures", BigInteger, nullable=False),  # in a row
    Column("failure", SealedText, nullable=False),
    Column("stalled_ns", BigInteger),  # since when it has been failing or paused
    Column("retry_ns", BigInteger),
    Column("loss", SealedText, nullable=False),
    Column("lost_ns", BigInteger),
    UniqueConstraint("project", "name"),
)

# The runs that a backend's filter has chosen.
forwarded_runs = Table(
    "forwarded_runs",
    metadata,
    project_column(),
    Column("trace_id", String, primary_key=True),
    Column("backend_id", String, primary_key=True),
    Column("next_ns", BigInteger, nullable=False),  # its rows that arrived before this were sent
    Column("waiting", BigInteger, nullable=False),  # how many rows
    Column("is_queued", Boolean, nullable=False),
    Index("ix_forwarded_runs_queue", "project", "backend_id", "is_queued", "next_ns"),
)
