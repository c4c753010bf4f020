"""The tables of what processes share."""

from alembic import op
from sqlalchemy import JSON, BigInteger, Column, ForeignKey, LargeBinary, String

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "sign_in_failures",
        Column("counter", String, primary_key=True),
        Column("until_ns", BigInteger, primary_key=True, autoincrement=False),
    )
    op.create_index("ix_sign_in_failures_until_ns", "sign_in_failures", ["until_ns"])
    op.create_table(
        "ledger_audits",
        Column("project", String, ForeignKey("projects.id"), primary_key=True),
        Column("id", String, primary_key=True),
        Column("started_ns", BigInteger, nullable=False),
        Column("process", String, nullable=False),
        Column("report", LargeBinary, nullable=False),
        Column("tag", LargeBinary, nullable=False),
    )
    op.create_table(
        "withdrawals",
        Column("project", String, ForeignKey("projects.id"), primary_key=True),
        Column("traces", JSON, nullable=False),
    )
    op.add_column("waiting_judgements", Column("taken_by", String))
    op.create_index("ix_waiting_judgements_taken_by", "waiting_judgements", ["project", "taken_by"])
    op.create_table(
        "batch_parts",
        Column("project", String, ForeignKey("projects.id"), primary_key=True),
        Column("batch_id", String, primary_key=True),
        Column("position", BigInteger, primary_key=True, autoincrement=False),
        Column("provider", String, nullable=False),
        Column("model", String, nullable=False),
        Column("experiment_id", String, nullable=False),
        Column("process_id", String, nullable=False),
        Column("created_ns", BigInteger, nullable=False),
        Column("state", String, nullable=False),
        Column("problem", LargeBinary, nullable=False),
    )
