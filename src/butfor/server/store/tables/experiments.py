"""Experiments and their results."""

from sqlalchemy import BigInteger, Column, Double, Index, String, Table

from butfor.server.store.sealed import SealedJson
from butfor.server.store.tables.core import metadata, project_column

experiments = Table(
    "experiments",
    metadata,
    project_column(),
    Column("id", String, primary_key=True),
    Column("tenant", String, nullable=False),  # a keyed hash, or empty
    Column("setup", SealedJson, nullable=False),
    Column("actor", String, nullable=False),
    Column("created_ns", BigInteger, nullable=False),
)

experiment_trials = Table(
    "experiment_trials",
    metadata,
    project_column(),
    Column("experiment_id", String, primary_key=True),
    Column("position", BigInteger, primary_key=True),
    Column("repeat", BigInteger, primary_key=True),
    Column("tenant", String, nullable=False),
    Column("source_trace_id", String),
    Column("outcome", String, nullable=False),
    Column("cost", Double),
    Column("duration_ms", Double),
    Column("created_ns", BigInteger, nullable=False),
    Column("summary", SealedJson, nullable=False),  # the case's id, the reason, each criterion's result
    Column("content", SealedJson, nullable=False),  # input, expected, output and trajectory
    Index("ix_experiment_trials_source_trace_id", "project", "source_trace_id"),
)
