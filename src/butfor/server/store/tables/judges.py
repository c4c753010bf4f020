"""What judges have spent, and their second opinions."""

from sqlalchemy import JSON, BigInteger, Column, Double, Index, String, Table

from butfor.server.store.sealed import SealedText
from butfor.server.store.tables.core import metadata, project_column

# A call is entered at the most that it can cost before it is made, and put right when it ends.
model_spend = Table(
    "model_spend",
    metadata,
    project_column(),
    Column("day", String, primary_key=True),  # in UTC, as 2026-01-31
    Column("provider", String, primary_key=True),
    Column("model", String, primary_key=True),
    Column("purpose", String, primary_key=True),
    Column("calls", BigInteger, nullable=False),
    Column("tokens", BigInteger, nullable=False),
    Column("unpriced_tokens", BigInteger, nullable=False),
    Column("nanodollars", BigInteger, nullable=False),
)

second_opinions = Table(
    "second_opinions",
    metadata,
    project_column(),
    Column("id", String, primary_key=True),
    Column("trace_id", String, nullable=False),  # the first of the task
    Column("tenant", String, nullable=False),  # a keyed hash, or empty
    Column("provider", String, nullable=False),
    Column("model", String, nullable=False),
    Column("category", String),  # none where the model finds no fault
    Column("span", JSON),  # where it went wrong: trace_id and span_id
    Column("cited", JSON, nullable=False),
    Column("reasoning", SealedText, nullable=False),
    Column("cut", String),  # how much the model was not shown
    Column("cost", Double),
    Column("actor", String, nullable=False),
    Column("created_ns", BigInteger, nullable=False),
    Index("ix_second_opinions_trace_id", "project", "trace_id"),
)
