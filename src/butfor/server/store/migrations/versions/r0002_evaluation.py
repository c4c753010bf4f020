"""The tables of evaluation."""

from alembic import op
from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, ForeignKey, LargeBinary, String

revision = "0002"
down_revision = "0001"


def _project() -> Column[str]:
    return Column("project", String, ForeignKey("projects.id"), primary_key=True)


def upgrade() -> None:
    op.create_table(
        "changed_signals",
        _project(),
        Column("trace_id", String, primary_key=True),
        Column("changed_ns", BigInteger, nullable=False),
    )
    op.create_index("ix_changed_signals_changed_ns", "changed_signals", ["project", "changed_ns"])
    op.create_table(
        "dataset_cases",
        _project(),
        Column("dataset_id", String, primary_key=True),
        Column("position", BigInteger, primary_key=True, autoincrement=False),
        Column("since", BigInteger, primary_key=True, autoincrement=False),
        Column("until", BigInteger),
        Column("key", String, nullable=False),
        Column("digest", String, nullable=False),
        Column("source_trace_id", String),
        Column("steps", BigInteger),
        Column("body", LargeBinary, nullable=False),
        Column("recording", LargeBinary),
    )
    op.create_index("ix_dataset_cases_key", "dataset_cases", ["project", "dataset_id", "key"])
    op.create_index("ix_dataset_cases_source_trace_id", "dataset_cases", ["project", "source_trace_id"])
    op.create_index("ix_dataset_cases_until", "dataset_cases", ["project", "dataset_id", "until", "since"])
    op.create_table(
        "dataset_versions",
        _project(),
        Column("dataset_id", String, primary_key=True),
        Column("version", BigInteger, primary_key=True, autoincrement=False),
        Column("created_ns", BigInteger, nullable=False),
        Column("actor", String, nullable=False),
        Column("action", String, nullable=False),
        Column("note", LargeBinary, nullable=False),
        Column("added", BigInteger, nullable=False),
        Column("edited", BigInteger, nullable=False),
        Column("removed", BigInteger, nullable=False),
        Column("cases", BigInteger, nullable=False),
    )
    op.create_table(
        "datasets",
        _project(),
        Column("id", String, primary_key=True),
        Column("name", String, nullable=False),
        Column("description", LargeBinary, nullable=False),
        Column("version", BigInteger, nullable=False),
        Column("created_ns", BigInteger, nullable=False),
        Column("changed_ns", BigInteger, nullable=False),
    )
    op.create_index("ix_datasets_name", "datasets", ["project", "name"], unique=True)
    op.create_table(
        "evaluation_rules",
        _project(),
        Column("id", String, primary_key=True),
        Column("name", LargeBinary, nullable=False),
        Column("kind", String, nullable=False),
        Column("evaluators", JSON, nullable=False),
        Column("filter", LargeBinary, nullable=False),
        Column("rate", Double, nullable=False),
        Column("since_ns", BigInteger),
        Column("until_ns", BigInteger),
        Column("state", String, nullable=False),
        Column("position", BigInteger, nullable=False),
        Column("position_id", String, nullable=False),
        Column("signals_position", BigInteger, nullable=False),
        Column("is_swept", Boolean, nullable=False),
        Column("total", BigInteger),
        Column("seen", BigInteger, nullable=False),
        Column("known", BigInteger, nullable=False),
        Column("actor", String, nullable=False),
        Column("created_ns", BigInteger, nullable=False),
    )
    op.create_table(
        "evaluator_versions",
        _project(),
        Column("name", String, primary_key=True),
        Column("version", BigInteger, primary_key=True, autoincrement=False),
        Column("spec", LargeBinary, nullable=False),
        Column("actor", String, nullable=False),
        Column("created_ns", BigInteger, nullable=False),
    )
    op.create_table(
        "evaluators",
        _project(),
        Column("name", String, primary_key=True),
        Column("version", BigInteger, nullable=False),
        Column("description", LargeBinary, nullable=False),
        Column("archived", Boolean, nullable=False),
    )
    op.create_table(
        "experiment_trials",
        _project(),
        Column("experiment_id", String, primary_key=True),
        Column("position", BigInteger, primary_key=True),
        Column("repeat", BigInteger, primary_key=True),
        Column("tenant", String, nullable=False),
        Column("source_trace_id", String),
        Column("outcome", String, nullable=False),
        Column("cost", Double),
        Column("duration_ms", Double),
        Column("created_ns", BigInteger, nullable=False),
        Column("summary", LargeBinary, nullable=False),
        Column("content", LargeBinary, nullable=False),
    )
    op.create_index(
        "ix_experiment_trials_source_trace_id", "experiment_trials", ["project", "source_trace_id"]
    )
    op.create_table(
        "experiments",
        _project(),
        Column("id", String, primary_key=True),
        Column("tenant", String, nullable=False),
        Column("setup", LargeBinary, nullable=False),
        Column("actor", String, nullable=False),
        Column("created_ns", BigInteger, nullable=False),
    )
    op.create_table(
        "expired_sources",
        _project(),
        Column("subject", String, primary_key=True),
        Column("tenant", String, primary_key=True),
        Column("source", String, primary_key=True),
        Column("received_ns", BigInteger, nullable=False),
    )
    op.create_table(
        "feedback",
        _project(),
        Column("id", String, primary_key=True),
        Column("target", String, nullable=False),
        Column("trace_id", String, nullable=False),
        Column("span_id", String, nullable=False),
        Column("session", String, nullable=False),
        Column("tenant", String, nullable=False),
        Column("sender_tenant", String, nullable=False),
        Column("subject", String, nullable=False),
        Column("run_start_ns", BigInteger),
        Column("kind", String, nullable=False),
        Column("rating", Double),
        Column("text", LargeBinary),
        Column("user_id", LargeBinary),
        Column("source", String, nullable=False),
        Column("actor", String, nullable=False),
        Column("given_ns", BigInteger, nullable=False),
        Column("received_ns", BigInteger, nullable=False),
    )
    op.create_index("ix_feedback_given_ns", "feedback", ["project", "given_ns", "id"])
    op.create_index("ix_feedback_run_start_ns", "feedback", ["project", "run_start_ns"])
    op.create_index("ix_feedback_session", "feedback", ["project", "session"])
    op.create_index("ix_feedback_trace_id", "feedback", ["project", "trace_id"])
    op.create_table(
        "model_spend",
        _project(),
        Column("day", String, primary_key=True),
        Column("provider", String, primary_key=True),
        Column("model", String, primary_key=True),
        Column("purpose", String, primary_key=True),
        Column("calls", BigInteger, nullable=False),
        Column("tokens", BigInteger, nullable=False),
        Column("unpriced_tokens", BigInteger, nullable=False),
        Column("nanodollars", BigInteger, nullable=False),
    )
    op.create_table(
        "replays",
        _project(),
        Column("id", String, primary_key=True),
        Column("trace_id", String, nullable=False),
        Column("tenant", String, nullable=False),
        Column("verdict", String, nullable=False),
        Column("finding", String, nullable=False),
        Column("summary", LargeBinary, nullable=False),
        Column("trials", LargeBinary, nullable=False),
        Column("actor", String, nullable=False),
        Column("created_ns", BigInteger, nullable=False),
    )
    op.create_index("ix_replays_trace_id", "replays", ["project", "trace_id", "created_ns"])
    op.create_table(
        "review_labels",
        _project(),
        Column("evaluator", String, primary_key=True),
        Column("trace_id", String, primary_key=True),
        Column("span_id", String, primary_key=True),
        Column("reviewer", String, primary_key=True),
        Column("actor", String, nullable=False),
        Column("name", LargeBinary, nullable=False),
        Column("label", LargeBinary),
        Column("note", LargeBinary, nullable=False),
        Column("created_ns", BigInteger, nullable=False),
    )
    op.create_index("ix_review_labels_trace_id", "review_labels", ["project", "trace_id"])
    op.create_table(
        "scores",
        _project(),
        Column("id", String, primary_key=True),
        Column("trace_id", String, nullable=False),
        Column("span_id", String, nullable=False),
        Column("task_trace_id", String, nullable=False),
        Column("target", String, nullable=False),
        Column("tenant", String, nullable=False),
        Column("evaluator", String, nullable=False),
        Column("evaluator_version", String, nullable=False),
        Column("source", String, nullable=False),
        Column("outcome", String, nullable=False),
        Column("value", Double),
        Column("label", LargeBinary),
        Column("reason", LargeBinary, nullable=False),
        Column("cited", JSON, nullable=False),
        Column("release", LargeBinary, nullable=False),
        Column("release_mark", String, nullable=False),
        Column("rubric", LargeBinary),
        Column("judge_model", String),
        Column("cost", Double),
        Column("retryable", Boolean, nullable=False),
        Column("run_mark", String, nullable=False),
        Column("standing", String, nullable=False),
        Column("rule_id", String),
        Column("actor", String, nullable=False),
        Column("created_ns", BigInteger, nullable=False),
    )
    op.create_index("ix_scores_created_ns", "scores", ["project", "created_ns", "id"])
    op.create_index("ix_scores_evaluator", "scores", ["project", "evaluator", "created_ns"])
    op.create_index("ix_scores_rule_id", "scores", ["project", "rule_id", "standing", "outcome", "retryable"])
    op.create_index("ix_scores_task_trace_id", "scores", ["project", "task_trace_id"])
    op.create_index("ix_scores_trace_id", "scores", ["project", "trace_id"])
    op.create_table(
        "second_opinions",
        _project(),
        Column("id", String, primary_key=True),
        Column("trace_id", String, nullable=False),
        Column("tenant", String, nullable=False),
        Column("provider", String, nullable=False),
        Column("model", String, nullable=False),
        Column("category", String),
        Column("span", JSON),
        Column("cited", JSON, nullable=False),
        Column("reasoning", LargeBinary, nullable=False),
        Column("cut", String),
        Column("cost", Double),
        Column("actor", String, nullable=False),
        Column("created_ns", BigInteger, nullable=False),
    )
    op.create_index("ix_second_opinions_trace_id", "second_opinions", ["project", "trace_id"])
    op.create_table(
        "waiting_judgements",
        _project(),
        Column("trace_id", String, primary_key=True),
        Column("evaluator", String, primary_key=True),
        Column("version", BigInteger, primary_key=True, autoincrement=False),
        Column("rule_id", String, primary_key=True),
        Column("is_history", Boolean, nullable=False),
        Column("queued_ns", BigInteger, nullable=False),
    )
    op.create_index(
        "ix_waiting_judgements_queued_ns", "waiting_judgements", ["project", "is_history", "queued_ns"]
    )
