"""The playground's batches, so that any process can watch and stop one."""

from sqlalchemy import BigInteger, Column, String, Table

from butfor.server.store.sealed import SealedText
from butfor.server.store.tables.core import metadata, project_column

# A row for each model of a batch.
batch_parts = Table(
    "batch_parts",
    metadata,
    project_column(),
    Column("batch_id", String, primary_key=True),
    Column("position", BigInteger, primary_key=True, autoincrement=False),
    Column("provider", String, nullable=False),
    Column("model", String, nullable=False),
    Column("experiment_id", String, nullable=False),
    Column("process_id", String, nullable=False),  # that runs it
    Column("created_ns", BigInteger, nullable=False),
    Column("state", String, nullable=False),  # running, stopping, finished or stopped
    Column("problem", SealedText, nullable=False),  # an endpoint's complaint may quote a case
)
