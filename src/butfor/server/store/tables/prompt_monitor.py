"""Where the prompt monitor found something, and how far it has come. No row holds content."""

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, String, Table

from butfor.server.store.tables.core import metadata, project_column

# A hit has a row whose prompt is empty, for the project's list, and one for each version that was given it.
prompt_hits = Table(
    "prompt_hits",
    metadata,
    project_column(),
    Column("trace_id", String, primary_key=True),
    Column("mark", String, primary_key=True),  # a keyed hash, equal where a later call repeats the text
    Column("prompt", String, primary_key=True),
    Column("version", String, primary_key=True),
    Column("span_id", String, nullable=False),
    Column("tenant", String, nullable=False),  # a keyed hash, or empty
    Column("start_ns", BigInteger, nullable=False),
    Column("sign", String, nullable=False),
    Column("rule", String, nullable=False),
    Column("place", String, nullable=False),
    Column("passage", Integer, nullable=False),
    Column("from_character", Integer, nullable=False),
    Column("to_character", Integer, nullable=False),
    Index("ix_prompt_hits_start_ns", "project", "prompt", "start_ns"),
)

prompt_monitors = Table(
    "prompt_monitors",
    metadata,
    project_column(),
    Column("enabled", Boolean, nullable=False),
    Column("through_ns", BigInteger, nullable=False),
    Column("spans_read", BigInteger, nullable=False),
    Column("spans_without_content", BigInteger, nullable=False),
)
