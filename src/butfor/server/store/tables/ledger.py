"""Each project's Merkle log, and what is kept beside it."""

from sqlalchemy import BigInteger, Boolean, Column, LargeBinary, SmallInteger, String, Table

from butfor.server.store.sealed import SealedBytes
from butfor.server.store.tables.core import metadata, project_column


def _number(name: str) -> Column[int]:
    return Column(name, BigInteger, primary_key=True, autoincrement=False)


# A `tag` is a keyed hash of its row, by which the server knows that the row is its own.
heads = Table(
    "ledger_heads",
    metadata,
    project_column(),
    Column("checkpoint", String, nullable=False),
    Column("signed_ns", BigInteger, nullable=False),
    Column("evidence_through", BigInteger, nullable=False),
    Column("journal_through", BigInteger, nullable=False),
    Column("is_stopped", Boolean, nullable=False),
    Column("tag", LargeBinary, nullable=False),
)

leaves = Table(
    "ledger_leaves",
    metadata,
    project_column(),
    _number("position"),
    Column("leaf", LargeBinary, nullable=False),
    sqlite_with_rowid=False,
)

nodes = Table(
    "ledger_nodes",
    metadata,
    project_column(),
    Column("height", SmallInteger, primary_key=True, autoincrement=False),
    _number("position"),
    Column("hash", LargeBinary, nullable=False),
    sqlite_with_rowid=False,
)

# A row here is all that ties a leaf to what it seals, and goes when that goes.
salts = Table(
    "ledger_salts",
    metadata,
    project_column(),
    Column("source", String, primary_key=True),
    _number("number"),  # a row's time of arrival, or an entry's place in the journal
    Column("position", BigInteger, nullable=False),
    Column("secret", SealedBytes, nullable=False),  # the salts, and then what to call the row if it is lost
    sqlite_with_rowid=False,
)

# The leaves of journal entries, made as each is written, until they are appended.
pending = Table(
    "ledger_pending",
    metadata,
    project_column(),
    _number("sequence"),
    Column("leaf", LargeBinary, nullable=False),
    Column("secret", SealedBytes, nullable=False),
    Column("tag", LargeBinary, nullable=False),
)

# What an erasure or expiry that is under way has announced.
plans = Table(
    "ledger_plans",
    metadata,
    project_column(),
    Column("plan", SealedBytes, nullable=False),
    Column("tag", LargeBinary, nullable=False),
)

timestamps = Table(
    "ledger_timestamps",
    metadata,
    project_column(),
    _number("size"),
    Column("checkpoint", LargeBinary, nullable=False),
    Column("reply", LargeBinary, nullable=False),  # the authority's, in DER
)

# A project's latest audits, so that any process can tell of them.
audits = Table(
    "ledger_audits",
    metadata,
    project_column(),
    Column("id", String, primary_key=True),
    Column("started_ns", BigInteger, nullable=False),
    Column("process", String, nullable=False),
    Column("report", SealedBytes, nullable=False),
    Column("tag", LargeBinary, nullable=False),
)
