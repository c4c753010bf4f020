"""The dashboards and filters that users save."""

from sqlalchemy import BigInteger, Boolean, Column, String, Table

from butfor.server.store.sealed import SealedJson, SealedText
from butfor.server.store.tables.core import metadata, project_column

saved_views = Table(
    "saved_views",
    metadata,
    project_column(),
    Column("id", String, primary_key=True),
    Column("kind", String, nullable=False),  # dashboard or filter
    Column("shared", Boolean, nullable=False),
    Column("actor", String, nullable=False),  # who saved it last. One that is not shared is theirs alone
    Column("revision", BigInteger, nullable=False),
    Column("saved_ns", BigInteger, nullable=False),
    Column("name", SealedText, nullable=False),
    Column("content", SealedJson, nullable=False),
)
