"""Datasets, their versions and their cases."""

from sqlalchemy import BigInteger, Column, Index, String, Table

from butfor.server.store.sealed import SealedText
from butfor.server.store.tables.core import metadata, project_column

datasets = Table(
    "datasets",
    metadata,
    project_column(),
    Column("id", String, primary_key=True),
    Column("name", String, nullable=False),
    Column("description", SealedText, nullable=False),
    Column("version", BigInteger, nullable=False),  # the latest; 0 until the first change
    Column("created_ns", BigInteger, nullable=False),
    Column("changed_ns", BigInteger, nullable=False),
    Index("ix_datasets_name", "project", "name", unique=True),
)

dataset_versions = Table(
    "dataset_versions",
    metadata,
    project_column(),
    Column("dataset_id", String, primary_key=True),
    Column("version", BigInteger, primary_key=True, autoincrement=False),
    Column("created_ns", BigInteger, nullable=False),
    Column("actor", String, nullable=False),
    Column("action", String, nullable=False),
    Column("note", SealedText, nullable=False),
    Column("added", BigInteger, nullable=False),
    Column("edited", BigInteger, nullable=False),
    Column("removed", BigInteger, nullable=False),
    Column("cases", BigInteger, nullable=False),
)

# A row is a case as it stands from the version `since` up to, and not in, the version `until`.
# `body` and `recording` are JSON, held as text because the ids in a tool's arguments can exceed 64 bits.
dataset_cases = Table(
    "dataset_cases",
    metadata,
    project_column(),
    Column("dataset_id", String, primary_key=True),
    Column("position", BigInteger, primary_key=True, autoincrement=False),
    Column("since", BigInteger, primary_key=True, autoincrement=False),
    Column("until", BigInteger),
    Column("key", String, nullable=False),  # a keyed hash of the case's id
    Column("digest", String, nullable=False),  # a keyed hash of all that it holds
    Column("source_trace_id", String),
    Column("steps", BigInteger),  # of the recording
    Column("body", SealedText, nullable=False),
    Column("recording", SealedText),
    Index("ix_dataset_cases_key", "project", "dataset_id", "key"),
    Index("ix_dataset_cases_until", "project", "dataset_id", "until", "since"),
    Index("ix_dataset_cases_source_trace_id", "project", "source_trace_id"),
)
