"""What users said and did about a run."""

from sqlalchemy import BigInteger, Column, String, Table

from butfor.server.store.tables.core import metadata, project_column

# Traces whose scores or feedback the engine's table `signals` does not reflect yet.
changed_signals = Table(
    "changed_signals",
    metadata,
    project_column(),
    Column("trace_id", String, primary_key=True),
    Column("changed_ns", BigInteger, nullable=False),
)
