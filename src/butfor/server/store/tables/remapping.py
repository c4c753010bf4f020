"""The latest remapping of each project, and its latest dry run."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Integer, String, Table

from butfor.server.store.tables.core import metadata, project_column

remappings = Table(
    "remappings",
    metadata,
    project_column(),
    Column("is_dry_run", Boolean, primary_key=True),
    Column("id", String, nullable=False),
    Column("version", Integer, nullable=False),
    Column("step", String, nullable=False),
    Column("total", BigInteger, nullable=False),
    # Times of arrival: where it ends, how far it has come, and how far its tally reaches.
    Column("through_ns", BigInteger, nullable=False),
    Column("position", BigInteger, nullable=False),
    Column("tallied_ns", BigInteger, nullable=False),
    Column("tally", JSON, nullable=False),  # counts and Butfor's own words
    Column("started_ns", BigInteger, nullable=False),
    Column("ended_ns", BigInteger),
)
