"""Prompts, their versions and labels."""

from sqlalchemy import BigInteger, Boolean, Column, Index, String, Table

from butfor.server.store.sealed import SealedJson, SealedText
from butfor.server.store.tables.core import metadata, project_column

prompts = Table(
    "prompts",
    metadata,
    project_column(),
    Column("name", String, primary_key=True),
    Column("description", SealedText, nullable=False),
    Column("archived", Boolean, nullable=False),
    Column("created_ns", BigInteger, nullable=False),
    Column("changed_ns", BigInteger, nullable=False),
)

# A deleted version keeps its row and loses its words, so that its number is never given again.
prompt_versions = Table(
    "prompt_versions",
    metadata,
    project_column(),
    Column("name", String, primary_key=True),
    Column("version", BigInteger, primary_key=True, autoincrement=False),
    Column("created_ns", BigInteger, nullable=False),
    Column("deleted_ns", BigInteger),
    Column("actor", String, nullable=False),
    Column("type", String, nullable=False),
    Column("masked", Boolean, nullable=False),  # by an erasure
    Column("digest", SealedText),
    Column("note", SealedText),
    Column("warnings", SealedJson),
    Column("content", SealedJson),
)

# A label points where its last move took it.
prompt_label_moves = Table(
    "prompt_label_moves",
    metadata,
    project_column(),
    Column("name", String, primary_key=True),
    Column("sequence", BigInteger, primary_key=True, autoincrement=False),
    Column("label", String, nullable=False),
    Column("action", String, nullable=False),
    Column("from_version", BigInteger),
    Column("to_version", BigInteger),
    Column("back_to", BigInteger),  # the sequence of the move that a rollback would return to
    Column("moved_ns", BigInteger, nullable=False),
    Column("actor", String, nullable=False),
    Column("note", SealedText, nullable=False),
    Index("ix_prompt_label_moves_label", "project", "name", "label", "sequence"),
)
