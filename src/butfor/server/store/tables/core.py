"""Projects, what people set in them, and what jobs remember."""

from sqlalchemy import JSON, BigInteger, Column, Double, ForeignKey, Index, MetaData, String, Table

from butfor.server.store.sealed import SealedBytes, SealedJson, SealedText

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
    }
)


_MAX_KEY_BYTES = 2400  # PostgreSQL indexes 2,700, and a key has other parts


def fit_in_a_key(*texts: str) -> bool:
    joined = "".join(texts)
    return len(joined.encode()) + joined.count("\0") + joined.count("\x01") <= _MAX_KEY_BYTES


def project_column() -> Column[str]:
    return Column("project", String, ForeignKey("projects.id"), primary_key=True)


projects = Table(
    "projects",
    metadata,
    Column("id", String, primary_key=True),
    Column("name", String, nullable=False),
    Column("created_ns", BigInteger, nullable=False),
    Column("sandbox_of", String),  # set where the project holds only the made-up runs of another's drill
)

installation_keys = Table(
    "installation_keys",
    metadata,
    Column("purpose", String, primary_key=True),
    Column("id", String, nullable=False),
    Column("secret", SealedBytes, nullable=False),
)

journal = Table(
    "journal",
    metadata,
    project_column(),
    Column("sequence", BigInteger, primary_key=True, autoincrement=False),
    Column("at_ns", BigInteger, nullable=False),
    Column("kind", String, nullable=False),
    Column("actor", String, nullable=False),
    Column("action", String, nullable=False),
    Column("target", String, nullable=False),
    Column("facts", JSON, nullable=False),
    Index("ix_journal_target", "project", "target"),
)

reviews = Table(
    "reviews",
    metadata,
    project_column(),
    Column("trace_id", String, primary_key=True),
    Column("outcome", String, nullable=False),
    Column("reviewed_ns", BigInteger, nullable=False),
    Column("actor", String, nullable=False),
)

prices = Table(
    "prices",
    metadata,
    project_column(),
    Column("model", String, primary_key=True),
    Column("input", Double, nullable=False),
    Column("output", Double, nullable=False),
    Column("cache_read", Double),
    Column("cache_write", Double),
)

tool_effects = Table(
    "tool_effects",
    metadata,
    project_column(),
    Column("tool", String, primary_key=True),
    Column("effect", String, nullable=False),
)

reopened_traces = Table(
    "reopened_traces",
    metadata,
    project_column(),
    Column("trace_id", String, primary_key=True),
    Column("reopened_ns", BigInteger, nullable=False),
)

incidents = Table(
    "incidents",
    metadata,
    project_column(),
    Column("id", String, primary_key=True),
    Column("owner", SealedText),
    Column("resolved_ns", BigInteger),
)

cursors = Table(
    "cursors",
    metadata,
    project_column(),
    Column("name", String, primary_key=True),
    Column("position", BigInteger, nullable=False),
)

reconcilers = Table(
    "reconcilers",
    metadata,
    project_column(),
    Column("key", String, primary_key=True),
    Column("declaration", String, nullable=False),
    Column("place", String, nullable=False),
    Column("seen_ns", BigInteger, nullable=False),
    Column("succeeded_ns", BigInteger, nullable=False),
    Column("failed_ns", BigInteger, nullable=False),
    Column("error", SealedText, nullable=False),
)

checks = Table(
    "checks",
    metadata,
    project_column(),
    Column("reconciler", String, primary_key=True),
    Column("trace_id", String, primary_key=True),
    Column("span_id", String, primary_key=True),
    Column("task_trace_id", String, nullable=False),
    Column("due_ns", BigInteger, nullable=False, index=True),
    Column("polls", BigInteger, nullable=False),
    Column("leased_until_ns", BigInteger, nullable=False),
)

drills = Table(
    "drills",
    metadata,
    project_column(),
    Column("id", String, primary_key=True),
    Column("tenant", String, nullable=False),  # a keyed hash, or empty
    Column("created_ns", BigInteger, nullable=False),
    Column("sandbox", String),
    Column("trace_id", String, nullable=False),
    Column("symptom", SealedText, nullable=False),
    Column("answer_key", SealedJson, nullable=False),
    Column("evidence_gaps", SealedJson, nullable=False),
    Column("target_seconds", BigInteger, nullable=False),
    Column("participant", SealedText),
    Column("started_ns", BigInteger),
    Column("answered_ns", BigInteger),
    Column("answer", SealedJson),
    Column("marks", JSON),
)
