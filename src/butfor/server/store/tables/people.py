"""People, their memberships, invitations and sessions. A person is the server's, and not one project's."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, ForeignKey, String, Table

from butfor.server.store.sealed import SealedText
from butfor.server.store.tables.core import metadata, project_column

people = Table(
    "people",
    metadata,
    Column("id", String, primary_key=True),
    Column("email", SealedText, nullable=False),
    Column("name", SealedText, nullable=False),
    Column("password_hash", SealedText),
    Column("issuer", SealedText),
    Column("subject", SealedText),
    Column("manages_server", Boolean, nullable=False),
    Column("reset_digest", String),
    Column("reset_expires_ns", BigInteger),
    Column("created_ns", BigInteger, nullable=False),
    Column("signed_in_ns", BigInteger),
    Column("disabled_ns", BigInteger),
    Column("removed_ns", BigInteger),
)

memberships = Table(
    "memberships",
    metadata,
    project_column(),
    Column("person_id", String, ForeignKey("people.id"), primary_key=True),
    Column("role", String, nullable=False),
    Column("tenant", SealedText, nullable=False),
    Column("withheld", JSON, nullable=False),
    Column("by_rule", Boolean, nullable=False),
)

invitations = Table(
    "invitations",
    metadata,
    project_column(),
    Column("id", String, primary_key=True),
    Column("digest", String, nullable=False, unique=True),
    Column("email", SealedText, nullable=False),
    Column("role", String, nullable=False),
    Column("tenant", SealedText, nullable=False),
    Column("withheld", JSON, nullable=False),
    Column("manages_server", Boolean, nullable=False),
    Column("created_ns", BigInteger, nullable=False),
    Column("created_by", String, nullable=False),
    Column("expires_ns", BigInteger, nullable=False),
)

browser_sessions = Table(
    "browser_sessions",
    metadata,
    Column("id", String, primary_key=True),
    Column("digest", String, nullable=False, unique=True),
    Column("method", String, nullable=False),
    Column("holder_id", String, nullable=False),  # of a key where that is the method, else of a person
    Column("address", SealedText, nullable=False),
    Column("browser", SealedText, nullable=False),
    Column("created_ns", BigInteger, nullable=False),
    Column("expires_ns", BigInteger, nullable=False),
)

# Filled only in a cluster. A lone server counts in its memory.
sign_in_failures = Table(
    "sign_in_failures",
    metadata,
    Column("counter", String, primary_key=True),  # a keyed hash of an address, an account or both
    Column("until_ns", BigInteger, primary_key=True, autoincrement=False, index=True),
)
