"""The backups that were taken, and what lets a restore repeat the erasures made since."""

from sqlalchemy import BigInteger, Column, LargeBinary, String, Table

from butfor.server.store.tables.core import metadata, project_column

# Those that were sent to their end. They are the server's, and not one project's.
backups = Table(
    "backups",
    metadata,
    Column("id", String, primary_key=True),
    Column("taken_ns", BigInteger, nullable=False),
    Column("sent_ns", BigInteger, nullable=False),
    Column("bytes", BigInteger, nullable=False),
)

erasure_notes = Table(
    "erasure_notes",
    metadata,
    project_column(),
    Column("erasure", String, primary_key=True),
    Column("step", BigInteger, nullable=False),
    # Encrypted already, with a key that only earlier backups can derive. It is read without the folder's key.
    Column("note", LargeBinary, nullable=False),
)
