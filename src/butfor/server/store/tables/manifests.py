"""What each release should use."""

from sqlalchemy import BigInteger, Column, String, Table

from butfor.server.store.sealed import SealedJson, SealedText
from butfor.server.store.tables.core import metadata, project_column

manifests = Table(
    "manifests",
    metadata,
    project_column(),
    Column("release", String, primary_key=True),
    Column("agent", String, primary_key=True),
    Column("revision", BigInteger, primary_key=True, autoincrement=False),
    Column("declared_ns", BigInteger, nullable=False),
    Column("actor", String, nullable=False),
    Column("note", SealedText, nullable=False),
    Column("content", SealedJson),  # none in a revision that withdraws the manifest
)
