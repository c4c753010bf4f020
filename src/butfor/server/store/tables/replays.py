"""The results of but-for replays."""

from sqlalchemy import BigInteger, Column, Index, String, Table

from butfor.server.store.sealed import SealedJson
from butfor.server.store.tables.core import metadata, project_column

replays = Table(
    "replays",
    metadata,
    project_column(),
    Column("id", String, primary_key=True),
    Column("trace_id", String, nullable=False),  # the first of the task
    Column("tenant", String, nullable=False),  # a keyed hash, or empty
    Column("verdict", String, nullable=False),
    Column("finding", String, nullable=False),  # the code and span of the one that it tests, or empty
    Column("summary", SealedJson, nullable=False),
    Column("trials", SealedJson, nullable=False),
    Column("actor", String, nullable=False),
    Column("created_ns", BigInteger, nullable=False),
    Index("ix_replays_trace_id", "project", "trace_id", "created_ns"),
)
