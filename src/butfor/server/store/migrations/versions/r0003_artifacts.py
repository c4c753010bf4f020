"""The tables of prompts, manifests and owners."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, ForeignKey, Integer, LargeBinary, String

revision = "0003"
down_revision = "0002"


def _project() -> Column[str]:
    return Column("project", String, ForeignKey("projects.id"), primary_key=True)


def upgrade() -> None:
    op.create_table(
        "manifests",
        _project(),
        Column("release", String, primary_key=True),
        Column("agent", String, primary_key=True),
        Column("revision", BigInteger, primary_key=True, autoincrement=False),
        Column("declared_ns", BigInteger, nullable=False),
        Column("actor", String, nullable=False),
        Column("note", LargeBinary, nullable=False),
        Column("content", LargeBinary),
    )
    op.create_table(
        "part_owners",
        _project(),
        Column("agent", String, primary_key=True),
        Column("part", String, primary_key=True),
        Column("owner", LargeBinary, nullable=False),
    )
    op.create_table(
        "prompt_hits",
        _project(),
        Column("trace_id", String, primary_key=True),
        Column("mark", String, primary_key=True),
        Column("prompt", String, primary_key=True),
        Column("version", String, primary_key=True),
        Column("span_id", String, nullable=False),
        Column("tenant", String, nullable=False),
        Column("start_ns", BigInteger, nullable=False),
        Column("sign", String, nullable=False),
        Column("rule", String, nullable=False),
        Column("place", String, nullable=False),
        Column("passage", Integer, nullable=False),
        Column("from_character", Integer, nullable=False),
        Column("to_character", Integer, nullable=False),
    )
    op.create_index("ix_prompt_hits_start_ns", "prompt_hits", ["project", "prompt", "start_ns"])
    op.create_table(
        "prompt_label_moves",
        _project(),
        Column("name", String, primary_key=True),
        Column("sequence", BigInteger, primary_key=True, autoincrement=False),
        Column("label", String, nullable=False),
        Column("action", String, nullable=False),
        Column("from_version", BigInteger),
        Column("to_version", BigInteger),
        Column("back_to", BigInteger),
        Column("moved_ns", BigInteger, nullable=False),
        Column("actor", String, nullable=False),
        Column("note", LargeBinary, nullable=False),
    )
    op.create_index(
        "ix_prompt_label_moves_label", "prompt_label_moves", ["project", "name", "label", "sequence"]
    )
    op.create_table(
        "prompt_monitors",
        _project(),
        Column("enabled", Boolean, nullable=False),
        Column("through_ns", BigInteger, nullable=False),
        Column("spans_read", BigInteger, nullable=False),
        Column("spans_without_content", BigInteger, nullable=False),
    )
    op.create_table(
        "prompt_versions",
        _project(),
        Column("name", String, primary_key=True),
        Column("version", BigInteger, primary_key=True, autoincrement=False),
        Column("created_ns", BigInteger, nullable=False),
        Column("deleted_ns", BigInteger),
        Column("actor", String, nullable=False),
        Column("type", String, nullable=False),
        Column("masked", Boolean, nullable=False),
        Column("digest", LargeBinary),
        Column("note", LargeBinary),
        Column("warnings", LargeBinary),
        Column("content", LargeBinary),
    )
    op.create_table(
        "prompts",
        _project(),
        Column("name", String, primary_key=True),
        Column("description", LargeBinary, nullable=False),
        Column("archived", Boolean, nullable=False),
        Column("created_ns", BigInteger, nullable=False),
        Column("changed_ns", BigInteger, nullable=False),
    )
