"""Who answers for what agents are made of."""

from sqlalchemy import Column, String, Table

from butfor.server.store.sealed import SealedText
from butfor.server.store.tables.core import metadata, project_column

part_owners = Table(
    "part_owners",
    metadata,
    project_column(),
    Column("agent", String, primary_key=True),
    Column("part", String, primary_key=True),  # "" for the agent itself
    Column("owner", SealedText, nullable=False),
)
